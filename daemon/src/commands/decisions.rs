//! `berthd get decisions`

use anyhow::{Result, bail};
use berthd_api::{Effect, RecentDecision};
use serde::Deserialize;
use serde_json::json;

use crate::output::{Format, cell, table, write_aside};
use crate::report::title;
use crate::source::Source;

/// The filters that only decisions have.
#[derive(clap::Args)]
#[command(next_help_heading = "Decisions")]
pub struct Filters {
    /// Only those in which this policy had a hand, such as colocation
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Only those in which this rule had a hand
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Only those with this effect
    #[arg(long, value_parser = ["denied", "warned", "changed", "would-deny", "would-warn", "would-change"])]
    verdict: Option<String>,
    /// How many to list, newest first [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
}

impl Filters {
    pub fn are_given(&self) -> bool {
        self.policy.is_some() || self.rule.is_some() || self.verdict.is_some() || self.limit.is_some()
    }

    pub fn list(&self, source: &Source, namespace: Option<&str>, output: Format) -> Result<()> {
        if matches!(source, Source::Local { .. }) {
            bail!("only a running daemon has decisions; pass --server, or no source at all");
        }
        let limit = self.limit.map_or("20".into(), |limit| limit.to_string());
        let filters = [
            ("namespace", namespace),
            ("policy", self.policy.as_deref()),
            ("rule", self.rule.as_deref()),
            ("verdict", self.verdict.as_deref()),
            ("limit", Some(&limit)),
        ];
        output.print(&source.get(&["decisions"], &filters)?, |answer| {
            render(&Vec::deserialize(&answer["items"])?)
        })
    }
}

fn render(decisions: &[RecentDecision]) -> Result<String> {
    if decisions.is_empty() {
        write_aside("No decisions found. Requests that were allowed as they came are not kept.");
        return Ok(String::new());
    }
    let row = |decision: &RecentDecision| {
        let age = std::time::Duration::from_secs(crate::writer::now().since(decision.time));
        let age = humantime::format_duration(age).to_string();
        let dry_run = if decision.dry_run { " (dry run)" } else { "" };
        vec![
            age.split(' ').next().unwrap_or_default().to_owned(),
            format!("{}{dry_run}", cell(&json!(decision.verdict))),
            title(&decision.kind, &decision.namespace, &decision.name),
            why(&decision.effects),
        ]
    };
    table(
        [["AGE", "VERDICT", "OBJECT", "WHY"].map(String::from).to_vec()]
            .into_iter()
            .chain(decisions.iter().map(row)),
    )
}

/// The gravest effect's text or, for changes, their rules.
fn why(effects: &[Effect]) -> String {
    const SHOWN: usize = 2;
    if let Some(Effect { rule, message: Some(message), .. }) = effects.first() {
        return format!("{rule}: {message}");
    }
    // In the order that the rules run, so that a cause comes before its effect.
    let rank = |effect: &Effect| effect.policy.rules().iter().position(|rule| effect.rule == rule.id);
    let rules: std::collections::BTreeSet<_> =
        effects.iter().map(|effect| (effect.policy, rank(effect), effect.rule.as_str())).collect();
    let more = if rules.len() > SHOWN { format!(" and {} more", rules.len() - SHOWN) } else { String::new() };
    rules.into_iter().map(|(.., id)| id).take(SHOWN).collect::<Vec<_>>().join(", ") + &more
}
