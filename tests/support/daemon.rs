//! The real `berthd serve`, as a child process.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Certificate, ControlPlane, Http, Port, Process, Reply, eventually};

/// How to start a [`Daemon`].
pub struct DaemonBuilder {
    folder: TempDir,
    args: Vec<OsString>,
    env: Vec<(String, OsString)>,
    data_dir: PathBuf,
    certificate: Option<Certificate>,
    serves_files: bool,
    ports: [Port; 2],
}

/// A running daemon. It keeps its ports, certificate and data folder across restarts, and shows its log
/// if the test fails.
pub struct Daemon {
    process: Option<Process>,
    command: Command,
    query: Http,
    webhook: Http,
    certificate: Certificate,
    data_dir: PathBuf,
    ports: [Port; 2],
    folder: TempDir,
}

impl DaemonBuilder {
    /// Adds a flag and its value.
    pub fn flag(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.args.extend([name.into(), value.as_ref().to_owned()]);
        self
    }

    /// Gives it this configuration, in the file [`Daemon::config_file`].
    pub fn config(self, yaml: &str) -> Self {
        let file = self.folder.path().join("config.yaml");
        std::fs::write(&file, yaml).unwrap();
        self.flag("--config", file)
    }

    /// Serves these manifests, from the file [`Daemon::state_file`].
    pub fn state(self, yaml: &str) -> Self {
        let file = self.folder.path().join("state.yaml");
        std::fs::write(&file, yaml).unwrap();
        self.flag("--state", file)
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// Uses this data folder instead of a new one.
    pub fn data_dir(self, folder: &Path) -> Self {
        Self { data_dir: folder.to_owned(), ..self }
    }

    /// Serves this certificate instead of a new one, as replicas behind one address must.
    pub fn certificate(self, certificate: &Certificate) -> Self {
        Self { certificate: Some(certificate.clone()), ..self }
    }

    /// Gives it no certificate, so that it serves its own. [`Daemon::webhook`] does not trust that.
    pub fn without_certificate(self) -> Self {
        Self { serves_files: false, ..self }
    }

    /// Where the TLS listener will be.
    pub fn webhook_address(&self) -> std::net::SocketAddr {
        self.ports[0].address()
    }

    /// Starts the daemon and waits until it is ready.
    pub fn start(self) -> Daemon {
        let mut daemon = self.spawn();
        daemon.wait_for("/readyz");
        daemon
    }

    /// Starts the daemon and waits only until it listens.
    pub fn spawn(self) -> Daemon {
        let Self { folder, args, env, data_dir, certificate, serves_files, ports } = self;
        let certificate = certificate.unwrap_or_else(|| Certificate::generate(folder.path()));
        let [webhook, query] = ports.each_ref().map(|port| port.address().to_string());
        let mut command = Command::new(env!("CARGO_BIN_EXE_berthd"));
        command.args(["serve", "--log-format", "json", "--listen", &webhook, "--query-listen", &query]);
        if serves_files {
            command.arg("--tls-cert").arg(&certificate.cert_file).arg("--tls-key").arg(&certificate.key_file);
        }
        command.arg("--data-dir").arg(&data_dir).args(args).envs(env);
        let mut daemon = Daemon {
            process: None,
            command,
            query: Http::new(format!("http://{query}"), &certificate.pem),
            webhook: Http::new(format!("https://{webhook}"), &certificate.pem),
            certificate,
            data_dir,
            ports,
            folder,
        };
        daemon.respawn();
        daemon
    }
}

impl Daemon {
    /// A daemon with no source yet.
    pub fn builder() -> DaemonBuilder {
        let folder = tempfile::Builder::new().prefix("berthd-daemon-").tempdir().unwrap();
        DaemonBuilder {
            data_dir: folder.path().join("data"),
            folder,
            args: Vec::new(),
            env: Vec::new(),
            certificate: None,
            serves_files: true,
            ports: [Port::reserve(), Port::reserve()],
        }
    }

    /// A daemon that mirrors `cluster`, with every right.
    pub fn on(cluster: &ControlPlane) -> DaemonBuilder {
        Self::builder().flag("--kubeconfig", cluster.kubeconfig())
    }

    /// Gets a path of the query listener.
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.query.get(path)
    }

    /// A client of the query listener.
    pub fn query(&self) -> &Http {
        &self.query
    }

    /// A client of the TLS listener.
    pub fn webhook(&self) -> &Http {
        &self.webhook
    }

    /// The TLS listener's address.
    pub fn webhook_address(&self) -> std::net::SocketAddr {
        self.ports[0].address()
    }

    /// The TLS listener's certificate.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// Its `--data-dir`.
    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// The file that [`DaemonBuilder::config`] wrote.
    pub fn config_file(&self) -> PathBuf {
        self.folder.path().join("config.yaml")
    }

    /// The file that [`DaemonBuilder::state`] wrote.
    pub fn state_file(&self) -> PathBuf {
        self.folder.path().join("state.yaml")
    }

    /// The running process, for its id, its log and signals.
    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("the daemon is not running")
    }

    /// What it has logged since it last started, one JSON object a line.
    pub fn log(&self) -> String {
        self.process().log()
    }

    /// Ends it with SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Ends it with SIGTERM.
    pub fn terminate(&mut self) -> ExitStatus {
        self.process().signal(Signal::TERM);
        self.process.take().unwrap().wait()
    }

    /// Kills it if it runs, starts it again and waits until it is ready.
    pub fn restart(&mut self) {
        self.respawn();
        self.wait_for("/readyz");
    }

    /// Kills it if it runs, starts it again and waits only until it listens.
    pub fn respawn(&mut self) {
        self.kill();
        self.process = Some(Process::spawn(&mut self.command, &self.folder.path().join("berthd.log")));
        self.wait_for("/healthz");
    }

    /// Waits until the query listener answers `path` with 200.
    pub fn wait_for(&mut self, path: &str) {
        let process = self.process.as_mut().expect("the daemon is not running");
        process.wait_until(&format!("berthd's {path}"), || self.query.answers(path));
    }

    /// Registers it, failing closed, for every kind that a policy reviews.
    pub fn register(&self, cluster: &ControlPlane) {
        self.register_at(cluster, self.webhook.url());
    }

    /// Like [`Self::register`], with the URL of a proxy in front of it.
    pub fn register_at(&self, cluster: &ControlPlane, url: &str) {
        cluster.register(url, &self.certificate);
    }
}

impl ControlPlane {
    /// Registers `/mutate` and `/validate` below `url`, and waits until the API server calls them.
    pub fn register(&self, url: &str, certificate: &Certificate) {
        for (kind, path) in
            [("MutatingWebhookConfiguration", "mutate"), ("ValidatingWebhookConfiguration", "validate")]
        {
            let webhook = |name: &str, path: &str, rules: Value, labels: Value| {
                json!({
                    "name": name,
                    "clientConfig": {"url": format!("{url}/{path}"), "caBundle": certificate.bundle()},
                    "rules": rules,
                    "objectSelector": {"matchLabels": labels},
                    "admissionReviewVersions": ["v1"],
                    "sideEffects": "NoneOnDryRun",
                    "timeoutSeconds": 30,
                })
            };
            let mut main = webhook(&format!("{path}.berthd.test"), path, rules(), json!({}));
            if path == "mutate" {
                main["reinvocationPolicy"] = json!("IfNeeded");
            }
            // A configuration takes effect as a whole, a moment after it is stored. A second webhook whose
            // calls fail shows that moment, whatever the policies do.
            let labels = json!({"berthd.test/probe": fastrand::u64(..).to_string()});
            let probe_rules = json!([rule("", &["configmaps"], &["CREATE"])]);
            let probe = webhook("probe.berthd.test", "no-such-path", probe_rules, labels.clone());
            let configuration = json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": {"name": "berthd-by-hand"},
                "webhooks": [main, probe],
            });
            self.api().apply(configuration).ok();
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe", "labels": labels}});
            eventually(&format!("the API server to call /{path}"), || {
                self.api().dry_run(&object).message().contains("probe.berthd.test")
            });
        }
    }
}

fn rules() -> Value {
    let writes = ["CREATE", "UPDATE"];
    json!([
        rule("", &["pods", "nodes"], &writes),
        rule("apps", &["deployments", "statefulsets", "daemonsets"], &writes),
        // As berthd registers it, so that the API server converts a write of another version.
        json!({"apiGroups": ["autoscaling"], "apiVersions": ["v2"], "resources": ["horizontalpodautoscalers"], "operations": writes}),
        rule("autoscaling.k8s.io", &["hvpas"], &writes),
        rule("scheduling.sigs.k8s.io", &["elasticquotas"], &["CREATE", "UPDATE", "DELETE"]),
    ])
}

fn rule(group: &str, resources: &[&str], operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations})
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(process) = self.process.as_ref().filter(|_| std::thread::panicking()) {
            eprintln!("the log of berthd at {}:\n{}", self.query.url(), process.log_tail());
        }
    }
}
