//! A pod of the installed workload, as a local process.

use std::net::SocketAddr;
use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{NAMESPACE, berthd};
use crate::support::{Certificate, ControlPlane, Http, Port, Process, eventually, stdout_of};

pub struct Pod {
    process: Process,
    query: Http,
    ports: [Port; 2],
    _folder: TempDir,
}

/// A token of a service account in berthd's namespace.
pub fn token(cluster: &ControlPlane, account: &str) -> String {
    let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
    let path = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token");
    cluster.api().http().post(&path, &request).ok()["status"]["token"].as_str().unwrap().to_owned()
}

impl Pod {
    /// Runs the pod template's containers, with `host` for a hostPath, and waits until berthd is ready.
    /// Only paths, addresses and the user's id are replaced.
    pub fn start(cluster: &ControlPlane, spec: &Value, host: &Path) -> Self {
        let (folder, ports) = (tempfile::tempdir().unwrap(), [Port::reserve(), Port::reserve()]);
        let container = &spec["containers"][0];
        let mut swaps = vec![
            ("--listen=:9443".to_owned(), format!("--listen={}", ports[0].address())),
            ("127.0.0.1:9440".to_owned(), ports[1].address().to_string()),
            ("--owner=65532".to_owned(), format!("--owner={}", rustix::process::getuid().as_raw())),
        ];
        for mount in list(&container["volumeMounts"]) {
            let volume = list(&spec["volumes"]).find(|volume| volume["name"] == mount["name"]).unwrap();
            let own = folder.path().join(text(&mount["name"]));
            let place = if volume["hostPath"].is_object() { host } else { &own };
            std::fs::create_dir_all(place).unwrap();
            if let Some(name) = volume["configMap"]["name"].as_str() {
                let map = cluster
                    .api()
                    .http()
                    .get(&format!("/api/v1/namespaces/{NAMESPACE}/configmaps/{name}"))
                    .ok();
                for (file, content) in map["data"].as_object().unwrap() {
                    std::fs::write(place.join(file), text(content)).unwrap();
                }
            }
            swaps.push((text(&mount["mountPath"]).to_owned(), place.display().to_string()));
        }
        let kubeconfig = cluster.kubeconfig_as(&token(cluster, text(&spec["serviceAccountName"])));
        let command = |container: &Value| {
            let swap = |arg| swaps.iter().fold(text(arg).to_owned(), |arg, (from, to)| arg.replace(from, to));
            let args: Vec<String> = container["args"].as_array().unwrap().iter().map(swap).collect();
            let mut command = berthd();
            command.env_clear().env("KUBECONFIG", &kubeconfig).args(args);
            command
        };
        for init in list(&spec["initContainers"]) {
            stdout_of(&mut command(init));
        }
        let mut process = Process::spawn(&mut command(container), &folder.path().join("log"));
        let query =
            Http::new(format!("http://{}", ports[1].address()), &Certificate::generate(folder.path()).pem);
        process
            .wait_until("the pod", || query.answers(text(&container["readinessProbe"]["httpGet"]["path"])));
        Self { process, query, ports, _folder: folder }
    }

    /// Its TLS port.
    pub fn endpoint(&self) -> SocketAddr {
        self.ports[0].address()
    }

    pub fn status(&self) -> Value {
        self.query.get("/v1/status").ok()
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    /// Sends SIGTERM.
    pub fn begin_drain(&self) {
        self.process.signal(Signal::TERM);
        eventually("the drain to begin", || !self.query.answers("/readyz"));
    }

    /// A second signal ends the drain, so that the test does not depend on how long that is.
    pub fn end(mut self) {
        self.process.signal(Signal::TERM);
        assert!(self.process.wait().success());
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the log of the pod at {}:\n{}", self.endpoint(), self.process.log_tail());
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
