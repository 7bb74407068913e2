//! Finds Kubernetes' programs, and installs them if they are missing.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::stdout_of;

const CONDA_PACKAGES: [&str; 4] = ["kubernetes-server", "kubernetes-client", "etcd", "kubernetes-helm"];
const ENVTEST_VERSION: &str = "v1.34.1";
const ENVTEST_PROGRAMS: [&str; 3] = ["kube-apiserver", "etcd", "kubectl"];

/// The path of kube-apiserver, etcd, kubectl, kube-controller-manager, kube-scheduler or helm.
pub fn tool(name: &str) -> PathBuf {
    let in_assets = env::var_os("KUBEBUILDER_ASSETS").map(|folder| Path::new(&folder).join(name));
    in_assets.filter(|path| path.is_file()).or_else(|| on_path(name)).unwrap_or_else(|| installed(name))
}

/// The path of a program on PATH.
pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("kubernetes")
}

/// Keeps other tests from installing anything until it is dropped.
pub fn install_lock() -> File {
    std::fs::create_dir_all(cache()).unwrap();
    let lock = File::create(cache().join("lock")).unwrap();
    lock.lock().unwrap();
    lock
}

/// The folder with the programs of these conda-forge packages; `None` if there is no conda to install them.
pub fn from_conda(folder: &str, packages: &[&str]) -> Option<PathBuf> {
    let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path)?;
    let (_lock, prefix) = (install_lock(), cache().join(folder));
    install_once(&prefix, || {
        let options = ["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
        stdout_of(Command::new(conda).args(options).arg(&prefix).args(packages));
    });
    Some(prefix.join("bin"))
}

fn installed(name: &str) -> PathBuf {
    if let Some(programs) = from_conda("conda", &CONDA_PACKAGES) {
        return programs.join(name);
    }

    assert!(
        ENVTEST_PROGRAMS.contains(&name),
        "this test needs {name}: put it on PATH or in the folder that KUBEBUILDER_ASSETS names, or install \
         micromamba, with which the tests fetch it from conda-forge"
    );
    let (_lock, folder) = (install_lock(), cache().join(format!("envtest-{ENVTEST_VERSION}")));
    install_once(&folder, || download_envtest(&folder));
    folder.join(name)
}

/// Runs `install` unless an earlier run finished. What an interrupted run left is removed first.
fn install_once(folder: &Path, install: impl FnOnce()) {
    let marker = folder.join(".installed");
    if !marker.exists() {
        let _ = std::fs::remove_dir_all(folder);
        install();
        File::create(marker).unwrap();
    }
}

fn download_envtest(folder: &Path) {
    let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let url = format!(
        "https://github.com/kubernetes-sigs/controller-tools/releases/download/\
         envtest-{ENVTEST_VERSION}/envtest-{ENVTEST_VERSION}-{os}-{arch}.tar.gz"
    );
    std::fs::create_dir_all(folder).unwrap();
    let archive = folder.join("envtest.tar.gz");
    // curl knows the system's certificate authorities and proxies.
    let download = Command::new("curl").args(["-fsSL", &url, "-o"]).arg(&archive).status();
    assert!(
        download.is_ok_and(|status| status.success()),
        "cannot download {url} with curl: put kube-apiserver, etcd and kubectl on PATH or in the folder that \
         KUBEBUILDER_ASSETS names, or install micromamba"
    );
    stdout_of(Command::new("tar").arg("-xzf").arg(&archive).arg("--strip-components=2").current_dir(folder));
}
