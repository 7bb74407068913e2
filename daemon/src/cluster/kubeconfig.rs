//! Finding the cluster and our credentials.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use kube::config::{Config, Kubeconfig};

/// Reads `file` if given; else the files in `KUBECONFIG`, a pod's service account, or `~/.kube/config`.
pub fn load_kubeconfig(file: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let (origin, read) = match file {
        Some(file) => (file.display().to_string(), Kubeconfig::read_from(file)),
        None if is_set("KUBECONFIG") => ("that KUBECONFIG names".to_owned(), Kubeconfig::read()),
        None if is_set("KUBERNETES_SERVICE_HOST") && context.is_none() => {
            return Config::incluster()
                .map_err(|error| anyhow!("cannot use this pod's service account: {error}"));
        }
        None => match env::home_dir().map(|home| home.join(".kube/config")).filter(|file| file.exists()) {
            Some(file) => (file.display().to_string(), Kubeconfig::read_from(file)),
            None => bail!(
                "no kubeconfig: pass --kubeconfig FILE or set KUBECONFIG, or read manifests with --state PATH \
                 (`berthd demo` needs neither)"
            ),
        },
    };
    // kube's errors already quote their sources, so they go in as text.
    read.map_err(|error| anyhow!("{error}"))
        .and_then(|kubeconfig| select(kubeconfig, context))
        .with_context(|| format!("cannot use the kubeconfig {origin}"))
}

fn select(mut kubeconfig: Kubeconfig, context: Option<&str>) -> Result<Config> {
    if let Some(context) = context {
        let known: Vec<_> = kubeconfig.contexts.iter().map(|known| known.name.as_str()).collect();
        if !known.contains(&context) {
            bail!("it has no context {context:?}, only {known:?}");
        }
        kubeconfig.current_context = Some(context.to_owned());
    }
    Config::try_from(kubeconfig).map_err(|error| anyhow!("{error}"))
}
