//! `berthd review`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use berthd_api::Verdicts;
use berthd_model::{Json, Selector};
use berthd_policy::Config;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{Manifest, Text, files_in};
use crate::output::{self, Format};
use crate::report::Report;
use crate::source::{Source, SourceArgs};

/// Show what the webhooks would do to manifests, or decide an AdmissionReview
#[derive(clap::Args)]
#[command(after_help = "\
Objects are judged in order, each seeing those before it. Nothing is stored. With no source and no daemon
running, the cluster is empty.

Exit status: 0 allowed, 1 something is denied, 2 bad input.

Examples:
  berthd review quotas/
  berthd review --context prod --explain deployment.yaml
  helm template shop ./chart | berthd review -n shop --state cluster.yaml -o yaml")]
pub struct Args {
    /// Files and folders [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    manifests: ManifestArgs,
    /// For each pod, also say which profiles match and which quota it falls to
    #[arg(long)]
    explain: bool,
    /// diff; yaml for the mutated manifests; json for the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "diff", hide_possible_values = true)]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

/// How manifests are read, as by `kubectl apply`.
#[derive(clap::Args)]
pub struct ManifestArgs {
    /// The same as FILE
    #[arg(short = 'f', long, value_name = "FILE")]
    pub filename: Vec<PathBuf>,
    /// The namespace of manifests that name none [default: the context's, or `default`]
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<String>,
    /// Only the manifests with these labels, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<Selector>,
}

/// What the files hold.
pub enum Input {
    Manifests(Vec<Value>),
    /// The place and the text of each AdmissionReview.
    Reviews(Vec<(String, String)>),
}

impl ManifestArgs {
    /// Reads `files` and those of `-f`; standard input if there are none.
    pub fn read(&self, files: &[PathBuf]) -> Result<Input> {
        let mut paths = [files, &self.filename].concat();
        if paths.is_empty() {
            paths.push("-".into());
        }
        let selected = |json: &Json<'_>| {
            self.selector.as_ref().is_none_or(|selector| selector.matches(json.at(&["metadata", "labels"])))
        };
        let (mut manifests, mut reviews) = (Vec::new(), Vec::new());
        for path in &paths {
            for file in files_in(path)? {
                Text::read(&file)?.each_manifest(&mut |Manifest { json, place }| {
                    if json.get("kind").str() == "AdmissionReview" {
                        reviews.push((place.to_string(), json.to_string()));
                    } else if selected(json) {
                        manifests.push(json.to_value());
                    }
                    Ok(())
                })?;
            }
        }
        if !manifests.is_empty() && !reviews.is_empty() {
            bail!("the input mixes AdmissionReviews with manifests; review them apart");
        }
        if !reviews.is_empty() {
            return Ok(Input::Reviews(reviews));
        }
        if manifests.is_empty() {
            let cause =
                if self.selector.is_some() { "no manifest has these labels" } else { "the input is empty" };
            bail!("there is nothing to review: {cause}");
        }
        Ok(Input::Manifests(manifests))
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let input = self.manifests.read(&self.files)?;
        let source = self.source.open_or_empty(Config::kinds)?;
        let allowed = match input {
            Input::Manifests(manifests) => self.judge(&source, manifests)?,
            Input::Reviews(reviews) => self.decide(&source, reviews)?,
        };
        Ok(super::exit_code(allowed))
    }

    fn decide(&self, source: &Source, reviews: Vec<(String, String)>) -> Result<bool> {
        let format = if self.output == Format::Yaml { Format::Yaml } else { Format::Json };
        reviews.into_iter().try_fold(true, |allowed, (place, review)| {
            let answer = source.post(&["review"], &[], review).context(place)?;
            format.print(&answer, |_| Ok(String::new()))?;
            Ok(allowed && answer["response"]["allowed"] == true)
        })
    }

    fn judge(&self, source: &Source, manifests: Vec<Value>) -> Result<bool> {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests});
        let namespace = self.source.namespace(self.manifests.namespace.as_deref())?;
        let params = [("namespace", Some(namespace.as_str()))];
        let mut answer = source.post(&["review"], &params, list.to_string())?;
        let Verdicts { allowed, mut objects } = Verdicts::deserialize(&answer)?;
        let mut report = Report::default();
        if self.output == Format::Yaml {
            let mut documents = Vec::new();
            for (outcome, manifest) in
                objects.iter().zip(&manifests).filter(|(outcome, _)| outcome.judgement.allowed)
            {
                documents.push(output::yaml(outcome.object.as_ref().unwrap_or(manifest))?);
            }
            output::write(&documents.join("---\n"))?;
            // What the manifests cannot show goes beside them.
            for outcome in &mut objects {
                outcome
                    .pods
                    .iter_mut()
                    .chain([&mut outcome.judgement])
                    .for_each(|judgement| judgement.changes.clear());
            }
            objects.retain(|outcome| !outcome.passes() || !outcome.judgement.warnings.is_empty());
            report.outcomes(&objects, false)?;
            output::write_aside(String::from(report).trim_end());
        } else {
            for outcome in
                answer["objects"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)
            {
                outcome.remove("object");
            }
            self.output.print(&answer, |_| {
                report.outcomes(&objects, self.explain)?;
                report.tally(&objects);
                Ok(report.into())
            })?;
        }
        Ok(allowed)
    }
}
