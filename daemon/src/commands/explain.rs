//! `berthd explain`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, bail};
use berthd_model::{Kind, KindSet};
use berthd_policy::explain::{PodExplanation, QuotaExplanation, ResourceFigures};
use serde::Deserialize;
use serde_json::{Value, json};

use super::quotas::bound;
use crate::output::{Format, cell};
use crate::report::{self, BAD, BOLD, DIM, GOOD, ODD, PLAIN, Report, amounts, title};
use crate::source::SourceArgs;

/// Say why a pod got its profiles and quota, or how a quota's figures arise and how far its min can rise
#[derive(clap::Args)]
#[command(after_help = "\
For a pod that is not stored yet, use `berthd review --explain`.

Examples:
  berthd explain pod reindex -n search
  berthd explain pods -n analytics -l app=report
  berthd explain quota search")]
pub struct Args {
    /// pod or quota; KIND/NAME works too
    kind: String,
    /// Its name; NAMESPACE/NAME works too
    name: Option<String>,
    /// The namespace to look in [default: the context's or `default` for a pod's name, all for a selector]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Explain each object with these labels, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with = "name")]
    selector: Option<String>,
    /// The most pods, children or unmatched profiles to list
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (kind, name) = match self.kind.split_once('/') {
            Some((kind, name)) if self.name.is_none() => (kind, Some(name)),
            _ => (self.kind.as_str(), self.name.as_deref()),
        };
        let Ok(kind @ (Kind::Pod | Kind::Quota)) = super::get::kind(kind) else {
            bail!(
                "{kind:?} cannot be explained; try `berthd explain pod NAME` or `berthd explain quota NAME`"
            );
        };
        if name.is_none() == self.selector.is_none() {
            bail!("say which {kind} to explain, either by its name or with -l");
        }
        let source = self.source.open(|config| -> KindSet {
            if kind == Kind::Quota { super::quotas::sources() } else { config.kinds().with(Kind::Pod) }
        })?;
        let limit = self.limit.to_string();
        let explain = |namespace: &str, name: &str| {
            let address: &[&str] = if kind == Kind::Pod { &[namespace, name] } else { &[name] };
            source.get(&[&["explain", kind.route()], address].concat(), &[("limit", Some(&limit))])
        };
        let render = |answers: &[Value]| {
            let mut report = Report::default();
            for answer in answers {
                match kind {
                    Kind::Pod => pod(&mut report, &PodExplanation::deserialize(answer)?)?,
                    _ => quota(&mut report, &QuotaExplanation::deserialize(answer)?)?,
                }
            }
            Ok(report.into())
        };
        let namespace = self.namespace.as_deref();
        if let Some(name) = name {
            let usual = self.source.namespace(namespace)?;
            let (namespace, name) = name.split_once('/').unwrap_or((&usual, name));
            self.output.print(&explain(namespace, name)?, |answer| render(std::slice::from_ref(answer)))?;
        } else {
            let filters = [("namespace", namespace), ("labelSelector", self.selector.as_deref())];
            let found = source.list(kind.route(), &filters)?;
            if found.is_empty() {
                bail!("no {kind} has these labels");
            }
            let answers = found.iter().map(|item| explain(&cell(&item["namespace"]), &cell(&item["name"])));
            let answers: Vec<Value> = answers.collect::<Result<_>>()?;
            self.output.print(&json!({ "items": answers }), |_| render(&answers))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn pod(report: &mut Report, pod: &PodExplanation) -> Result<()> {
    report.heading(format_args!(
        "{}: class {}, QoS {}",
        title("Pod", &pod.namespace, &pod.name),
        pod.class,
        pod.qos
    ));

    report.heading("Profiles");
    report.profiles(1, &pod.profiles)?;
    if pod.profiles.total == 0 && pod.notes.is_empty() {
        report.line(1, PLAIN, "there are none");
    }
    for overwrite in &pod.overwrites {
        let losers: Vec<_> =
            overwrite.overwrote.iter().filter_map(|writer| writer.source.as_deref()).collect();
        let (winner, field) =
            (overwrite.by.source.as_deref().unwrap_or_default(), report::field(&overwrite.path));
        report.line(1, ODD, format_args!("{winner} overwrites {} in {field}", losers.join(", ")));
    }
    pod.denial.iter().for_each(|denial| report.remark(1, BAD, "a new pod like it is denied by", denial));
    if !pod.lacks.is_empty() {
        report.heading("Not applied");
        report.changes(1, &pod.lacks)?;
    }
    pod.notes.iter().for_each(|note| report.line(1, ODD, format_args!("→ {note}")));

    if let Some(quota) = &pod.quota {
        report.heading("Quota");
        report.line(1, PLAIN, report::pod_quota(quota));
        if !quota.charged.is_empty() {
            let pending = if pod.node.is_empty() { ", as a request only until it is bound" } else { "" };
            report.line(1, PLAIN, format_args!("charged {}{pending}", amounts(&quota.charged)));
        }
        if !quota.ignored.is_empty() {
            report.line(
                1,
                PLAIN,
                format_args!("not charged {}, which its max does not name", amounts(&quota.ignored)),
            );
        }
    }
    Ok(())
}

fn quota(report: &mut Report, quota: &QuotaExplanation) -> Result<()> {
    let mut heading = title("ElasticQuota", &quota.namespace, &quota.name);
    heading += if quota.is_parent { ": a parent" } else { ": a leaf" };
    if !quota.ancestors.is_empty() {
        let path: Vec<&str> = quota.ancestors.iter().rev().map(|name| name.as_str()).collect();
        heading += &format!(" under {}", path.join(" › "));
    }
    if !quota.tree.is_empty() {
        heading += &format!(", in the tree {}", quota.tree);
    }
    report.heading(heading);
    quota.detached.iter().for_each(|why| report.line(1, ODD, format_args!("detached: {why}")));
    quota.violations.iter().for_each(|violation| report.remark(1, BAD, "breaks", violation));
    quota.resources.iter().try_for_each(|figures| resource(report, figures))?;

    let more = |report: &mut Report, more: bool| {
        if more {
            report.line(1, DIM, "and more; raise --limit to see them");
        }
    };
    if quota.children.total > 0 {
        report.heading(format_args!("Children ({})", quota.children.total));
        let titles = ["NAME", "RESOURCE", "MIN", "GUARANTEED", "USED", "REQUEST"].map(String::from).to_vec();
        let rows = quota.children.items.iter().flat_map(|child| {
            let name = format!("{}{}", child.name, if child.detached { " (detached)" } else { "" });
            let names = std::iter::once(name).chain(std::iter::repeat(String::new()));
            let resources = quota.resources.iter().map(|figures| figures.resource.as_str());
            let mut resources: Vec<&str> =
                resources.filter(|resource| child.request.contains(resource)).collect();
            resources.extend(resources.is_empty().then_some("-"));
            resources.into_iter().zip(names).map(|(resource, name)| {
                let figures = [&child.min.amounts(), &child.guaranteed, &child.used, &child.request];
                let figures = figures.map(|figure| figure.of(resource).quantity(resource).to_string());
                (PLAIN, [name, resource.to_owned()].into_iter().chain(figures).collect())
            })
        });
        report.rows(1, [(DIM, titles)].into_iter().chain(rows))?;
        more(report, quota.children.next.is_some());
    }
    if !quota.pods.items.is_empty() {
        report.heading("Pods");
        let groups = quota.groups.iter().map(|group| {
            let which = match (&group.label, &group.namespace) {
                (Some(label), _) => format!("all labelled {label}"),
                (_, namespace) => format!("all unlabelled in {}", namespace.as_deref().unwrap_or_default()),
            };
            (BOLD, vec![which, amounts(&group.request)])
        });
        let pods = quota.pods.items.iter().map(|pod| {
            let name = format!(
                "{}/{}{}",
                pod.namespace,
                pod.name,
                if pod.node.is_empty() { " (pending)" } else { "" }
            );
            (PLAIN, vec![name, amounts(&pod.charged)])
        });
        report.rows(1, groups.chain(pods))?;
        more(report, quota.pods.next.is_some());
    }
    Ok(())
}

fn resource(report: &mut Report, figures: &ResourceFigures) -> Result<()> {
    let max = figures.max.map_or("not set".into(), bound);
    report.heading(format_args!("{}: min {}, max {max}", figures.resource, figures.min));
    let named = [
        ("used", Some(&figures.used)),
        ("request", Some(&figures.request)),
        ("allocated", Some(&figures.allocated)),
        ("guaranteed", Some(&figures.guaranteed)),
        ("runtime", figures.runtime.as_ref()),
    ];
    let rows = named.into_iter().filter_map(|(name, figure)| {
        figure.map(|figure| (PLAIN, vec![name.into(), bound(figure.value), figure.how.clone()]))
    });
    report.rows(1, rows)?;
    if let Some(room) = &figures.headroom {
        let (style, rise) = match room.more.is_zero() {
            true => (ODD, "min cannot rise".into()),
            false => (GOOD, format!("min can rise by {} to {}", room.more, room.up_to)),
        };
        report.line(1, style, format_args!("{rise}: {} ({})", room.reason, room.rule));
    }
    Ok(())
}
