//! `berthd get`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use berthd_model::{Kind, KindSet, Selector};
use serde_json::{Value, json};

use crate::output::{Format, cell, items, table};
use crate::source::SourceArgs;

/// List or show what berthd has mirrored, or its recent decisions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  berthd get profiles
  berthd get pods -n search -l app=indexer
  berthd get namespace search -o yaml
  berthd get decisions --verdict denied")]
pub struct Args {
    #[arg(value_parser = kind_and_name, help = format!("One of {}, decisions; KIND/NAME works too", routes()))]
    kind: (Listed, Option<String>),
    /// Show only this object; NAMESPACE/NAME works too
    #[arg(conflicts_with = "selector")]
    name: Option<String>,
    /// The namespace to look in [default: all for a list, the context's or `default` for a name]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Look in all namespaces, as a list does anyway
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "name"])]
    all_namespaces: bool,
    /// Only the objects with these labels, such as app=web,tier!=batch
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    decisions: super::decisions::Filters,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Clone, Copy)]
enum Listed {
    Mirrored(Kind),
    Decisions,
}

fn kind_and_name(text: &str) -> Result<(Listed, Option<String>), String> {
    let (kind, name) = text.split_once('/').map_or((text, None), |(kind, name)| (kind, Some(name)));
    Ok((listed(kind)?, name.map(str::to_owned)))
}

fn listed(text: &str) -> Result<Listed, String> {
    match text {
        "decisions" | "decision" => Ok(Listed::Decisions),
        _ => kind(text).map(Listed::Mirrored).map_err(|error| error + ", decisions"),
    }
}

fn routes() -> String {
    Kind::ALL.map(Kind::route).join(", ")
}

/// Takes berthd's and kubectl's names for a kind, singular or plural.
pub fn kind(text: &str) -> Result<Kind, String> {
    let text = match text.to_lowercase().as_str() {
        "ns" => "namespaces".to_owned(),
        "po" => "pods".to_owned(),
        "no" => "nodes".to_owned(),
        "pc" => "priorityclasses".to_owned(),
        "eq" => "quotas".to_owned(),
        "hcp" => "hostedcontrolplanes".to_owned(),
        other => other.to_owned(),
    };
    let named = |kind: &Kind| {
        let names = [kind.route(), kind.route().trim_end_matches('s'), kind.plural(), kind.kind()];
        names.iter().any(|name| name.eq_ignore_ascii_case(&text))
    };
    Kind::ALL.into_iter().find(named).ok_or_else(|| format!("expected one of {}", routes()))
}

/// The fields that a table shows after the name, as JSON Pointers. The last step is the title.
fn columns(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Namespace => &["/terminating", "/labels"],
        Kind::Profile => &["/qosClass", "/priorityClassName", "/namespaceSelector", "/selector"],
        Kind::PriorityClass => &["/value", "/preemptionPolicy"],
        Kind::Hpa => &["/target", "/minReplicas", "/maxReplicas"],
        Kind::Hvpa => &["/target", "/deploysHpa", "/maxReplicas"],
        Kind::HostedControlPlane => &["/highlyAvailable", "/platform", "/releaseImage"],
        Kind::Quota => &["/parent", "/min", "/used", "/max"],
        Kind::QuotaProfile => &["/nodeSelector"],
        Kind::Node => &["/ready", "/unschedulable", "/allocatable"],
        Kind::Pod => &["/phase", "/node", "/spec/request"],
        Kind::ResourceQuota => &["/required"],
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (listed, name) = self.kind;
        ensure!(
            name.is_none() || (self.name.is_none() && self.selector.is_none() && !self.all_namespaces),
            "KIND/NAME is one object, and takes no other name, no -l and no -A"
        );
        let name = name.or(self.name);
        let Listed::Mirrored(kind) = listed else {
            ensure!(
                name.is_none() && self.selector.is_none(),
                "decisions have no names or labels; filter them with -n, --policy, --rule or --verdict"
            );
            self.decisions.list(
                &self.source.open(|_| KindSet::default())?,
                self.namespace.as_deref(),
                self.output,
            )?;
            return Ok(ExitCode::SUCCESS);
        };
        ensure!(
            !self.decisions.are_given(),
            "--policy, --rule, --verdict and --limit are for decisions only"
        );
        let source = self.source.open(|_| {
            if kind == Kind::Quota { super::quotas::sources() } else { KindSet::default().with(kind) }
        })?;
        let namespace = self.namespace.as_deref().filter(|_| kind.namespaced());
        if let Some(name) = &name {
            let usual = self.source.namespace(namespace)?;
            let (namespace, name) = name.split_once('/').unwrap_or((&usual, name));
            // A quota is known by its name alone.
            let path: &[&str] = if kind.namespaced() && kind != Kind::Quota {
                &[kind.route(), namespace, name]
            } else {
                &[kind.route(), name]
            };
            self.output.print(&source.get(path, &[])?, |item| render(kind, std::slice::from_ref(item)))?;
        } else {
            let found = source.list(
                kind.route(),
                &[("namespace", namespace), ("labelSelector", self.selector.as_deref())],
            )?;
            self.output.print(&json!({ "items": Value::Array(found) }), |answer| {
                render(kind, items(&answer["items"]))
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn render(kind: Kind, objects: &[Value]) -> Result<String> {
    if objects.is_empty() {
        crate::output::write_aside(&format!("No {} found.", kind.route()));
        return Ok(String::new());
    }
    let fields: Vec<&str> = ["/namespace", "/name"][usize::from(!kind.namespaced())..]
        .iter()
        .chain(columns(kind))
        .copied()
        .collect();
    let title = |field: &&str| {
        let name = field.rsplit('/').next().unwrap_or_default();
        name.chars()
            .flat_map(|c| c.is_uppercase().then_some('-').into_iter().chain(c.to_uppercase()))
            .collect()
    };
    let row = |object: &Value| {
        fields.iter().map(|field| show(field, object.pointer(field).unwrap_or(&Value::Null))).collect()
    };
    table([fields.iter().map(title).collect()].into_iter().chain(objects.iter().map(row)))
}

fn show(field: &str, value: &Value) -> String {
    if field == "/target" {
        return format!("{}/{}", cell(&value["kind"]), cell(&value["name"]));
    }
    match serde_json::from_value::<Selector>(value.clone()) {
        Ok(selector) if field.ends_with("elector") => cell(&selector.to_string().into()),
        _ => cell(value),
    }
}
