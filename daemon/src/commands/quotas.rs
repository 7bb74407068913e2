//! `berthd quotas`

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use berthd_model::quota::{DEFAULT, SYSTEM};
use berthd_model::{Accounting, Kind, KindSet, Quantity};
use serde_json::{Value, json};

use crate::output::{Format, cell, items, table};
use crate::source::SourceArgs;

/// The columns, in order.
pub const FIGURES: [&str; 6] = ["min", "guaranteed", "used", "request", "runtime", "max"];

/// Levels below this are drawn at this depth, so that the output grows only with the number of quotas.
const DEEPEST: usize = 20;

/// Show the quota tree with its figures
#[derive(clap::Args)]
#[command(after_help = "\
Columns:
  MIN         what the quota is promised
  GUARANTEED  its min or, if that is more, its bound pods and its children's guarantees
  USED        the bound pods in it and below it
  REQUEST     those and the pending pods
  RUNTIME     what it may use right now
  MAX         what it may borrow up to

Examples:
  berthd quotas
  berthd quotas --state quotas.yaml -o json")]
pub struct Args {
    /// Only the quotas that live in this namespace
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Look in all namespaces, as the tree does anyway
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Only the quotas with these labels, such as team=search
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Only the children of this quota
    #[arg(long, value_name = "NAME")]
    parent: Option<String>,
    /// Only the quotas with this tree id
    #[arg(long, value_name = "ID")]
    tree: Option<String>,
    /// tree, json or yaml
    #[arg(short, long, value_name = "FORMAT", default_value = "tree", hide_possible_values = true)]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

/// The kinds that quota figures are derived from.
pub fn sources() -> KindSet {
    [Kind::Quota, Kind::Pod, Kind::Node].into_iter().collect()
}

/// A figure as a table shows it. The built-in quotas' max is a huge number that stands for no limit.
pub fn bound(value: Quantity) -> String {
    static UNBOUNDED: LazyLock<Quantity> =
        LazyLock::new(|| Accounting::default().default_quota_max.of("cpu"));
    if value == *UNBOUNDED { "unlimited".to_owned() } else { value.to_string() }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let filters = [
            ("namespace", self.namespace.as_deref()),
            ("labelSelector", self.selector.as_deref()),
            ("parent", self.parent.as_deref()),
            ("tree", self.tree.as_deref()),
        ];
        let quotas = self.source.open(|_| sources())?.list("quotas", &filters)?;
        self.output
            .print(&json!({ "items": Value::Array(quotas) }), |answer| draw(items(&answer["items"])))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One row a quota and resource, children below their parent.
fn draw(quotas: &[Value]) -> Result<String> {
    let names: HashSet<&Value> = quotas.iter().map(|quota| &quota["name"]).collect();
    let (mut tops, mut children) = (Vec::new(), HashMap::<&Value, Vec<&Value>>::new());
    for quota in quotas {
        let linked = quota["detached"].is_null() && names.contains(&quota["parent"]);
        if linked { children.entry(&quota["parent"]).or_default() } else { &mut tops }.push(quota);
    }
    tops.sort_by_key(|quota| quota["name"] == DEFAULT || quota["name"] == SYSTEM);

    let mut rows =
        vec![["quota", "resource"].iter().chain(&FIGURES).map(|title| title.to_uppercase()).collect()];
    // Each entry: the quota, the lines to its left, its own branch and what continues below that.
    let mut pending: Vec<(&Value, String, (&str, &str))> =
        tops.into_iter().rev().map(|top| (top, String::new(), ("", ""))).collect();
    while let Some((quota, left, (branch, stem))) = pending.pop() {
        let below = children.remove(&quota["name"]).unwrap_or_default();
        let stem = if left.chars().count() < 3 * DEEPEST { format!("{left}{stem}") } else { left.clone() };
        let note = quota["detached"].as_str().map(|why| format!(" (detached: {why})")).unwrap_or_default();
        let title = format!("{left}{branch}{}{note}", cell(&quota["name"]));
        rows.extend(rows_of(quota, title, format!("{stem}{}", if below.is_empty() { "" } else { "│" })));
        let branches = std::iter::once(("└─ ", "   ")).chain(std::iter::repeat(("├─ ", "│  ")));
        pending.extend(
            below.into_iter().rev().zip(branches).map(|(child, branch)| (child, stem.clone(), branch)),
        );
    }
    table(rows)
}

fn rows_of(quota: &Value, title: String, margin: String) -> Vec<Vec<String>> {
    let mut resources: Vec<&str> = FIGURES
        .iter()
        .filter_map(|figure| quota[figure].as_object())
        .flat_map(|list| list.keys())
        .map(String::as_str)
        .collect();
    resources.sort_by_key(|resource| (resource.contains('/'), *resource));
    resources.dedup();
    if resources.is_empty() {
        resources.push("-");
    }
    let titles = std::iter::once(title).chain(std::iter::repeat(margin));
    let row = |(resource, title): (&str, String)| {
        let figures = FIGURES.iter().map(|figure| &quota[figure][resource]);
        let figures = figures.map(|value| {
            value.as_str().and_then(|text| text.parse().ok()).map_or_else(|| cell(value), bound)
        });
        [title, resource.to_owned()].into_iter().chain(figures).collect()
    };
    resources.into_iter().zip(titles).map(row).collect()
}
