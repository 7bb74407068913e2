//! `berthd audit`

use std::process::ExitCode;

use anyhow::Result;
use berthd_policy::Config;
use berthd_policy::audit::Finding;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::output::Format;
use crate::report::{BAD, DIM, GOOD, PLAIN, Report, count, title};
use crate::source::SourceArgs;

/// List what is stored but breaks the rules, each with its remedy
#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 no findings, 1 findings, 2 no answer.

Examples:
  berthd audit
  berthd audit --context prod          a cluster in which berthd is not installed
  berthd audit --state dump.yaml -o json")]
pub struct Args {
    /// Only the objects in this namespace [default: all]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Look in all namespaces, as an audit does anyway
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Only the objects with these labels, such as team=search
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Only the findings with this rule id
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let filters = [
            ("namespace", self.namespace.as_deref()),
            ("labelSelector", self.selector.as_deref()),
            ("rule", self.rule.as_deref()),
        ];
        let findings = self.source.open(Config::kinds)?.list("audit", &filters)?;
        let sound = findings.is_empty();
        self.output.print(&json!({ "items": Value::Array(findings) }), |answer| {
            Ok(render(&Vec::deserialize(&answer["items"])?))
        })?;
        Ok(super::exit_code(sound))
    }
}

fn render(findings: &[Finding]) -> String {
    let mut report = Report::default();
    for finding in findings {
        let others = Some(finding.others).filter(|others| *others > 0);
        let others = others.map(|others| format!(" and {others} more")).unwrap_or_default();
        let object = title(finding.kind.kind(), &finding.namespace, &finding.name);
        report.heading(format_args!("{object}{others}: {}", finding.rule));
        report.line(1, PLAIN, &finding.message);
        report.line(1, DIM, format_args!("→ {}", finding.remedy));
    }
    report.gap();
    match findings.len() {
        0 => report.line(0, GOOD, "No findings."),
        found => report.line(0, BAD, count(found, "finding")),
    }
    report.into()
}
