//! `berthd whatif`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use berthd_api::{Forecast, Proposal};
use berthd_model::{Name, Quantity, ResourceList};
use berthd_policy::Config;
use berthd_policy::simulate::{FigureChange, Step};
use serde::Deserialize;
use serde_json::{Value, json};

use super::quotas::{FIGURES, bound};
use super::review::{Input, ManifestArgs};
use crate::output::Format;
use crate::report::{BOLD, DIM, PLAIN, Report};
use crate::source::SourceArgs;

/// Try quotas, pods or deletions, and see the verdicts and each figure before and after
#[derive(clap::Args)]
#[command(after_help = "\
Deletions come first, then each --max, each --min and the files, all in the order given. Nothing is stored.

Exit status: 0 allowed, 1 something is denied, 2 bad input.

Examples:
  berthd whatif --min search:cpu=32
  berthd whatif --delete quota/checkout quotas.yaml
  berthd whatif --delete pod/search/reindex --delete node/node-3")]
pub struct Args {
    /// Manifests to create or update: files and folders [default: standard input, if nothing else is proposed]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Give a quota another min, such as search:cpu=32,memory=128Gi; may be repeated
    #[arg(long, value_name = "QUOTA:RESOURCES", value_parser = resources)]
    min: Vec<(Name, ResourceList)>,
    /// Give a quota another max; may be repeated
    #[arg(long, value_name = "QUOTA:RESOURCES", value_parser = resources)]
    max: Vec<(Name, ResourceList)>,
    /// Delete KIND/NAME or KIND/NAMESPACE/NAME; may be repeated
    #[arg(long, value_name = "OBJECT", value_parser = reference)]
    delete: Vec<Value>,
    #[command(flatten)]
    manifests: ManifestArgs,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

fn resources(text: &str) -> Result<(Name, ResourceList), String> {
    const FORM: &str = "expected QUOTA:RESOURCE=QUANTITY, such as search:cpu=32,memory=128Gi";
    let (quota, list) = text.split_once(':').ok_or(FORM)?;
    let entry = |entry: &str| {
        let (resource, value) = entry.split_once('=').ok_or(FORM)?;
        let value: Quantity =
            value.parse().map_err(|_| format!("{value:?} is no quantity such as 500m or 2Gi"))?;
        Ok((Name::new(resource), value))
    };
    Ok((quota.into(), list.split(',').map(entry).collect::<Result<_, String>>()?))
}

fn reference(text: &str) -> Result<Value, String> {
    let (kind, object) = text.split_once('/').ok_or("expected KIND/NAME or KIND/NAMESPACE/NAME")?;
    let kind = super::get::kind(kind)?;
    let (namespace, name) =
        object.split_once('/').map_or((None, object), |(namespace, name)| (Some(namespace), name));
    let api_version = format!("{}/{}", kind.group(), kind.version());
    Ok(json!({
        "apiVersion": api_version.trim_start_matches('/'), "kind": kind.kind(),
        "metadata": {"namespace": namespace, "name": name},
    }))
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let none = ResourceList::new;
        let mut steps: Vec<Step> = self.delete.into_iter().map(Step::Delete).collect();
        steps.extend(self.max.into_iter().map(|(quota, max)| Step::Resize { quota, min: none(), max }));
        for (name, values) in self.min {
            // A min and a max of one quota are one write, as either alone might not fit the other.
            let pending = steps.iter_mut().find_map(|step| match step {
                Step::Resize { quota, min, .. } if *quota == name && min.is_empty() => Some(min),
                _ => None,
            });
            match pending {
                Some(min) => *min = values,
                None => steps.push(Step::Resize { quota: name, min: values, max: none() }),
            }
        }
        if steps.is_empty() || !self.files.is_empty() || !self.manifests.filename.is_empty() {
            let Input::Manifests(manifests) = self.manifests.read(&self.files)? else {
                bail!("whatif takes manifests; give an AdmissionReview to `berthd review`");
            };
            steps.extend(manifests.into_iter().map(Step::Apply));
        }
        let namespace = self.source.namespace(self.manifests.namespace.as_deref())?;
        let params = [("namespace", Some(namespace.as_str()))];
        let proposal = serde_json::to_vec(&Proposal { steps })?;
        let answer = self.source.open(Config::kinds)?.post(&["whatif"], &params, proposal)?;
        self.output.print(&answer, |answer| render(Forecast::deserialize(answer)?))?;
        Ok(super::exit_code(answer["allowed"] == true))
    }
}

fn render(Forecast { verdicts, quotas, quotas_changed }: Forecast) -> Result<String> {
    let mut report = Report::default();
    report.outcomes(&verdicts.objects, false)?;
    report.gap();
    let columns = || FIGURES[..1].iter().chain(&["allocated"]).chain(&FIGURES[1..]);
    let titles = ["quota", "resource"].iter().chain(columns()).map(|title| title.to_uppercase());
    let mut rows = vec![(BOLD, titles.collect())];
    for quota in &quotas {
        let fate = match (quota.existed, quota.exists) {
            (false, _) => " (new)",
            (_, false) => " (gone)",
            _ => "",
        };
        let mut name = format!("{}{fate}", quota.name);
        for figures in quota.figures.chunk_by(|a, b| a.resource == b.resource) {
            let cell = |column: &&str| {
                figures.iter().find(|figure| figure.figure == *column).map(cell).unwrap_or_default()
            };
            let start = [std::mem::take(&mut name), figures[0].resource.to_string()];
            rows.push((PLAIN, start.into_iter().chain(columns().map(cell)).collect()));
        }
        rows.extend((!name.is_empty()).then_some((PLAIN, vec![name, "-".into()])));
    }
    if quotas.is_empty() {
        report.line(0, PLAIN, "No quota's figures change.");
    } else {
        report.rows(0, rows)?;
    }
    if quotas_changed > quotas.len() {
        report.line(0, DIM, format_args!("and {} more quotas", quotas_changed - quotas.len()));
    }
    report.tally(&verdicts.objects);
    Ok(report.into())
}

fn cell(FigureChange { before, after, .. }: &FigureChange) -> String {
    let show = |value: &Option<Quantity>| value.map_or("-".into(), bound);
    if before == after { show(after) } else { format!("{} → {}", show(before), show(after)) }
}
