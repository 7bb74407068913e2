//! `berthd manifests`. A test holds its objects equal to the chart's.

mod rbac;
mod workload;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::serve::{DEFAULT_NAMESPACE, namespace_name};
use crate::input::{Text, parse_config};

const NAME: &str = "berthd";
const DEFINITIONS: [&str; 2] =
    [include_str!("clustercolocationprofiles.yaml"), include_str!("elasticquotas.yaml")];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// Replicas on any nodes
    Deployment,
    /// A pod on each control-plane node, with the store on the host
    #[value(name = "daemonset")]
    DaemonSet,
    /// No pods: only what a daemon outside the cluster needs, with a token for it
    External,
}

/// Print the YAML that installs berthd in a cluster
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  berthd manifests --image registry.example/berthd:0.1.0 | kubectl apply -f -
  berthd manifests --definitions | kubectl apply -f -")]
pub struct Args {
    /// How berthd runs
    #[arg(long, value_name = "MODE", default_value = "deployment", ignore_case = true)]
    mode: Mode,
    /// Where its objects go. Any but the default must exist, so that removing berthd cannot delete it
    #[arg(long, value_name = "NS", default_value = DEFAULT_NAMESPACE, value_parser = namespace_name)]
    namespace: String,
    /// The image, built from the Dockerfile
    #[arg(long, value_name = "IMAGE", default_value = concat!("localhost/berthd:", env!("CARGO_PKG_VERSION")))]
    image: String,
    /// The configuration that the pods get
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many pods a Deployment has
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    replicas: u16,
    /// The TLS port, which the API server must be able to reach
    #[arg(long, default_value_t = 9443, value_parser = clap::value_parser!(u16).range(1024..))]
    port: u16,
    /// Use the node's network
    #[arg(long)]
    host_network: bool,
    /// Run only on nodes with this label; may be repeated [default for a DaemonSet: the control plane's]
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    node_selector: Vec<(String, String)>,
    /// Print only the definitions of ElasticQuota and ClusterColocationProfile, for a cluster without
    /// Koordinator. They come apart from the rest, so that removing berthd does not delete their objects
    #[arg(long, exclusive = true)]
    definitions: bool,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    use berthd_model::selector::{is_label_key, is_label_value};
    let pair = text.split_once('=').filter(|(key, value)| is_label_key(key) && is_label_value(value));
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected a label, such as pool=system")
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let documents: Vec<String> = if self.definitions {
            DEFINITIONS.map(String::from).into()
        } else {
            self.objects()?.iter().map(serde_saphyr::to_string).collect::<Result<_, _>>()?
        };
        std::io::stdout().write_all(documents.join("---\n").as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }

    /// kubectl deletes in this order too, so the webhooks go before whatever answers them.
    fn objects(&self) -> Result<Vec<Value>> {
        let webhooks = |kind| of_cluster("admissionregistration.k8s.io/v1", kind, NAME, json!({}));
        let mut objects =
            vec![webhooks("MutatingWebhookConfiguration"), webhooks("ValidatingWebhookConfiguration")];
        objects.extend((self.namespace == DEFAULT_NAMESPACE).then(|| self.own_namespace()));
        objects.push(self.namespaced("v1", "Secret", "berthd-certificates", json!({})));
        objects.push(self.namespaced("v1", "ConfigMap", "berthd-ca", json!({})));
        objects.extend(self.rbac());
        match self.mode {
            Mode::External if self.config.is_some() => {
                anyhow::bail!(
                    "a daemon outside the cluster reads its own file: give --config to `berthd serve`"
                )
            }
            Mode::External => objects.push(self.token()),
            Mode::Deployment | Mode::DaemonSet => objects.extend(self.workload(&self.config_text()?)),
        }
        Ok(objects)
    }

    /// The file as it was written, once it is known to be sound.
    fn config_text(&self) -> Result<String> {
        let Some(file) = &self.config else { return Ok("{}\n".to_owned()) };
        let text = Text::read(file)?;
        parse_config(&text)?;
        Ok(text.content)
    }

    fn own_namespace(&self) -> Value {
        let level =
            if self.mode == Mode::DaemonSet || self.host_network { "privileged" } else { "restricted" };
        let mut namespace = of_cluster("v1", "Namespace", &self.namespace, json!({}));
        namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = level.into();
        namespace
    }

    fn namespaced(&self, api_version: &str, kind: &str, name: &str, body: Value) -> Value {
        let mut object = of_cluster(api_version, kind, name, body);
        object["metadata"]["namespace"] = self.namespace.as_str().into();
        object
    }
}

fn of_cluster(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    body["apiVersion"] = api_version.into();
    body["kind"] = kind.into();
    body["metadata"] = json!({"name": name, "labels": labels()});
    body
}

fn labels() -> BTreeMap<&'static str, &'static str> {
    [("app.kubernetes.io/name", NAME)].into()
}
