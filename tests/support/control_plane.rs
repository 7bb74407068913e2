//! etcd and kube-apiserver on loopback, and the controllers on request.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, Certificate, Http, Manifest, Port, Process, eventually, tool};

/// A user who may do only what a test grants. The name is also the user's token.
pub const LIMITED_USER: &str = "limited";
const ADMIN: &str = "admin";

/// A cluster without nodes, with RBAC on. Pods can be bound, but never run.
pub struct ControlPlane {
    // Fields drop in this order: the processes end before their folder and their turn go.
    controllers: Vec<Process>,
    api_server: Option<Process>,
    etcd: Process,
    api: Api,
    certificate: Certificate,
    port: Port,
    etcd_ports: [Port; 2],
    service_port: Port,
    folder: TempDir,
    _turn: Turn,
}

impl ControlPlane {
    /// Starts a cluster that has every custom kind that berthd knows.
    pub fn start() -> Self {
        let cluster = Self::start_without_definitions();
        cluster.install_definitions();
        cluster
    }

    /// Starts a cluster with only the built-in kinds.
    pub fn start_without_definitions() -> Self {
        let turn = Turn::take();
        let folder = tempfile::Builder::new().prefix("berthd-cluster-").tempdir().unwrap();
        let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
        let signer = rcgen::KeyPair::generate().unwrap();
        write("accounts.key", signer.serialize_pem());
        write("accounts.pub", signer.public_key_pem());
        write("tokens.csv", format!("{ADMIN},{ADMIN},1,system:masters\n{LIMITED_USER},{LIMITED_USER},2\n"));

        let certificate = Certificate::generate(folder.path());
        let (port, etcd_ports) = (Port::reserve(), [Port::reserve(), Port::reserve()]);
        let http = Http::new(format!("https://{}", port.address()), &certificate.pem).with_token(ADMIN);
        let mut cluster = Self {
            controllers: Vec::new(),
            api_server: None,
            etcd: start_etcd(folder.path(), &etcd_ports),
            api: Api::new(http),
            certificate,
            port,
            etcd_ports,
            service_port: Port::reserve(),
            folder,
            _turn: turn,
        };
        cluster.start_api_server();
        cluster
    }

    /// A client with every right.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The API server's address.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// Where the API server looks for a [`super::Service`].
    pub fn service_proxy(&self) -> SocketAddr {
        self.service_port.address()
    }

    /// A folder that is removed with the cluster.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A kubeconfig with every right.
    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig_via(self.address())
    }

    /// A kubeconfig with every right that reaches the API server through `address`, such as a proxy's.
    pub fn kubeconfig_via(&self, address: SocketAddr) -> PathBuf {
        self.write_kubeconfig(address, ADMIN)
    }

    /// A kubeconfig for a token: [`LIMITED_USER`], or a service account's.
    pub fn kubeconfig_as(&self, token: &str) -> PathBuf {
        self.write_kubeconfig(self.address(), token)
    }

    /// kubectl, set up for this cluster.
    pub fn kubectl(&self) -> Command {
        let mut command = self.client("kubectl");
        command.env("KUBECACHEDIR", self.folder().join("kubectl"));
        command
    }

    /// helm, set up for this cluster.
    pub fn helm(&self) -> Command {
        self.client("helm")
    }

    /// Installs every custom kind and waits until it is served.
    pub fn install_definitions(&self) {
        self.install(definitions().into_values().collect());
    }

    /// Installs the definition of one kind, waits until it is served, and returns it.
    pub fn install_definition(&self, kind: &str) -> Value {
        let definition = definitions().remove(kind).unwrap_or_else(|| panic!("no definition of {kind}"));
        self.install(vec![definition.clone()]);
        definition
    }

    /// Kills the API server. etcd goes on.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Starts the API server on its old port and waits until it is ready.
    pub fn start_api_server(&mut self) {
        let mut command = Command::new(tool("kube-apiserver"));
        command
            .current_dir(self.folder())
            // Over HTTP/2 all webhook calls would share one connection, which production never does.
            .env("DISABLE_HTTP2", "1")
            // Calls to a Service go there. Go uses no proxy for loopback.
            .env("HTTPS_PROXY", format!("http://{}", self.service_proxy()))
            .env("NO_PROXY", "localhost")
            // Collecting garbage is a good part of what a start costs.
            .env("GOGC", "400")
            .arg(format!("--etcd-servers=http://{}", self.etcd_ports[0].address()))
            .arg(format!("--secure-port={}", self.port.number()))
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
                "--disable-admission-plugins=ServiceAccount",
                "--enable-priority-and-fairness=false",
            ]);
        let process =
            self.api_server.insert(Process::spawn(&mut command, &self.folder.path().join("api.log")));
        let paths = ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"];
        process.wait_until("the API server", || paths.iter().all(|path| self.api.http().answers(path)));
    }

    /// Kills the API server and starts it again.
    pub fn restart_api_server(&mut self) {
        self.stop_api_server();
        self.start_api_server();
    }

    /// Starts kube-controller-manager with the named controllers, such as `namespace,garbagecollector`.
    pub fn start_controller_manager(&mut self, controllers: &str) {
        self.start_controller("kube-controller-manager", &[&format!("--controllers={controllers}")]);
    }

    /// Starts kube-scheduler.
    pub fn start_scheduler(&mut self) {
        self.start_controller("kube-scheduler", &[]);
    }

    fn start_controller(&mut self, name: &str, args: &[&str]) {
        let mut command = Command::new(tool(name));
        command.arg("--kubeconfig").arg(self.kubeconfig());
        command.args(["--leader-elect=false", "--secure-port=0"]).args(args);
        self.controllers.push(Process::spawn(&mut command, &self.folder().join(format!("{name}.log"))));
    }

    fn client(&self, name: &str) -> Command {
        let mut command = Command::new(tool(name));
        command.env("KUBECONFIG", self.kubeconfig());
        command
    }

    fn install(&self, definitions: Vec<Value>) {
        for definition in &definitions {
            self.api.create(definition).ok();
        }
        for definition in &definitions {
            let spec = &definition["spec"];
            let [group, version, plural] =
                [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]]
                    .map(|field| field.as_str().unwrap());
            let path = format!("/apis/{group}/{version}/{plural}");
            eventually(&format!("{path} to be served"), || self.api.http().answers(&path));
        }
    }

    fn write_kubeconfig(&self, address: SocketAddr, token: &str) -> PathBuf {
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": self.certificate.bundle()});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let file = tempfile::Builder::new().prefix("kubeconfig-").tempfile_in(self.folder()).unwrap();
        serde_json::to_writer(&file, &config).unwrap();
        file.keep().unwrap().1
    }
}

fn start_etcd(folder: &Path, ports: &[Port; 2]) -> Process {
    let [client, peer] = ports.each_ref().map(|port| format!("http://{}", port.address()));
    let mut command = Command::new(tool("etcd"));
    command.current_dir(folder).args(["--data-dir=etcd", "--unsafe-no-fsync"]).args([
        format!("--listen-client-urls={client}"),
        format!("--advertise-client-urls={client}"),
        format!("--listen-peer-urls={peer}"),
        // A lone member waits out one election before it serves.
        "--heartbeat-interval=20".to_owned(),
        "--election-timeout=100".to_owned(),
    ]);
    let mut etcd = Process::spawn(&mut command, &folder.join("etcd.log"));
    etcd.wait_until("etcd", || std::net::TcpStream::connect(ports[0].address()).is_ok());
    etcd
}

/// Our definitions by kind, with those in the folder `BERTHD_TEST_DEFINITIONS` in their place.
fn definitions() -> BTreeMap<String, Value> {
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/definitions");
    let theirs = std::env::var_os("BERTHD_TEST_DEFINITIONS").map(PathBuf::from);
    std::iter::once(ours)
        .chain(theirs)
        .flat_map(|folder| folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display())))
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_string_lossy().ends_with(".crd.yaml"))
        .map(|path| std::fs::read_to_string(path).unwrap().json())
        .map(|definition| (definition["spec"]["names"]["kind"].as_str().unwrap().to_owned(), definition))
        .collect()
}

/// The right to run a control plane. An API server takes a whole core while it starts, so there are only
/// as many turns as cores. A test must not hold two at once.
struct Turn;

static RUNNING: Mutex<usize> = Mutex::new(0);
static TURN_FREED: Condvar = Condvar::new();

impl Turn {
    fn take() -> Self {
        let limit = std::thread::available_parallelism().map_or(2, usize::from).min(8);
        let mut running = RUNNING.lock();
        TURN_FREED.wait_while(&mut running, |running| *running >= limit);
        *running += 1;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *RUNNING.lock() -= 1;
        TURN_FREED.notify_one();
    }
}
