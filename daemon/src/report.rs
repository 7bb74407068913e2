//! Answers in prose, for people: lines, sections and diffs. All text is escaped on its way in. Colour is always
//! written, and taken out on the way to anything but a terminal that wants it.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use berthd_model::Resources;
use berthd_policy::Operation;
use berthd_policy::explain::{FieldChange, PodQuota, ProfileMatches, Remark, Writer};
use berthd_policy::simulate::{Judgement, Outcome};
use serde_json::Value;

use crate::output::{printable, table};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ODD: Style = AnsiColor::Yellow.on_default();

/// Text that is being written.
#[derive(Default)]
pub struct Report(String);

impl Report {
    /// Adds a line, indented by `depth` steps.
    pub fn line(&mut self, depth: usize, style: Style, text: impl Display) {
        let (text, width) = (printable(&text.to_string()), 2 * depth);
        writeln!(self.0, "{:width$}{style}{text}{style:#}", "").expect("writing to a string does not fail");
    }

    /// Leaves an empty line, unless at the top.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Begins a section.
    pub fn heading(&mut self, text: impl Display) {
        self.gap();
        self.line(0, BOLD, text);
    }

    /// Adds rows, lined up in columns.
    pub fn rows(&mut self, depth: usize, rows: impl IntoIterator<Item = (Style, Vec<String>)>) -> Result<()> {
        let (styles, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        table(rows)?.lines().zip(styles).for_each(|(line, style)| self.line(depth, style, line));
        Ok(())
    }

    pub fn remark(&mut self, depth: usize, style: Style, what: &str, remark: &Remark) {
        self.line(depth, style, format_args!("{what} {}", remark.rule));
        self.line(depth + 1, PLAIN, &remark.message);
    }

    /// A diff, with the changes of each rule under its id.
    pub fn changes(&mut self, depth: usize, changes: &[FieldChange]) -> Result<()> {
        let mut hunks: Vec<(String, Vec<&FieldChange>)> = Vec::new();
        // In the order that the rules run, so that a cause comes before its effect.
        let mut changes: Vec<&FieldChange> = changes.iter().collect();
        changes.sort_by_key(|FieldChange { by, .. }| {
            (by.policy, by.policy.rules().iter().position(|rule| by.rule == rule.id))
        });
        for change in changes {
            let mut title = writer(&change.by);
            // That a policy's later step builds on its earlier one is no news.
            let rivals = change
                .overwrote
                .iter()
                .filter(|earlier| earlier.source.is_some() || earlier.policy != change.by.policy);
            rivals.for_each(|earlier| title += &format!(", over {}", writer(earlier)));
            match hunks.iter_mut().find(|(known, _)| *known == title) {
                Some((_, hunk)) => hunk.push(change),
                None => hunks.push((title, vec![change])),
            }
        }
        for (title, hunk) in hunks {
            self.line(depth, DIM, title);
            for change in hunk {
                for (style, sign, value) in [(BAD, '-', &change.old), (GOOD, '+', &change.new)] {
                    value
                        .iter()
                        .try_for_each(|value| self.value(depth + 1, style, sign, &change.path, value))?;
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, depth: usize, style: Style, sign: char, path: &str, value: &Value) -> Result<()> {
        /// A list or object that is longer than this gets lines of its own.
        const INLINE: usize = 40;
        let (field, compact) = (field(path), value.to_string());
        match value {
            Value::Array(_) | Value::Object(_) if compact.len() > INLINE => {
                self.line(depth, style, format_args!("{sign} {field}:"));
                let yaml = crate::output::yaml(value)?;
                yaml.lines().for_each(|line| self.line(depth, style, format_args!("{sign}   {line}")));
            }
            Value::String(text) if !text.is_empty() => {
                self.line(depth, style, format_args!("{sign} {field}: {text}"))
            }
            _ => self.line(depth, style, format_args!("{sign} {field}: {compact}")),
        }
        Ok(())
    }

    /// One row a profile.
    pub fn profiles(&mut self, depth: usize, profiles: &ProfileMatches) -> Result<()> {
        let rows = profiles.items.iter().map(|profile| {
            let (style, mark) = if profile.matched { (GOOD, '✓') } else { (PLAIN, '✗') };
            (style, vec![format!("{mark} {}", profile.name), profile.reason.clone()])
        });
        self.rows(depth, rows)?;
        if profiles.total > profiles.items.len() {
            self.line(
                depth,
                DIM,
                format_args!("and {} more that do not match", profiles.total - profiles.items.len()),
            );
        }
        Ok(())
    }

    /// What would become of each object. With `why`, pods get their profiles and quota in full.
    pub fn outcomes(&mut self, outcomes: &[Outcome], why: bool) -> Result<()> {
        let is_news = |judgement: &Judgement| {
            verdict(judgement) != "allowed"
                || !(judgement.warnings.is_empty()
                    && judgement.notes.is_empty()
                    && judgement.shadowed.is_empty())
                || (why && judgement.profiles.is_some())
        };
        for outcome in outcomes {
            let pods = outcome.pods.as_ref().filter(|pods| is_news(pods));
            if !is_news(&outcome.judgement) && pods.is_none() {
                continue;
            }
            let operation = match outcome.operation {
                Operation::Update => " (update)",
                Operation::Delete => " (delete)",
                _ => "",
            };
            let title = title(&outcome.kind, &outcome.namespace, &outcome.name);
            self.heading(format_args!("{title}{operation}: {}", verdict(&outcome.judgement)));
            self.judgement(1, &outcome.judgement, why)?;
            if let Some(pods) = pods {
                self.line(1, BOLD, format_args!("its pods: {}", verdict(pods)));
                self.judgement(2, pods, why)?;
            }
        }
        Ok(())
    }

    fn judgement(&mut self, depth: usize, judgement: &Judgement, why: bool) -> Result<()> {
        match &judgement.denial {
            Some(denial) => self.line(depth, BAD, &denial.message),
            None => self.changes(depth, &judgement.changes)?,
        }
        judgement.warnings.iter().for_each(|warning| self.remark(depth, ODD, "warning", warning));
        for shadow in &judgement.shadowed {
            shadow
                .denial
                .iter()
                .for_each(|denial| self.remark(depth, ODD, "shadow: would be denied by", denial));
            shadow
                .warnings
                .iter()
                .for_each(|warning| self.remark(depth, ODD, "shadow: would get warning", warning));
            if !shadow.rules.is_empty() {
                self.line(
                    depth,
                    ODD,
                    format_args!("shadow: would be changed by {}", shadow.rules.join(", ")),
                );
            }
        }
        judgement.notes.iter().for_each(|note| self.line(depth, DIM, format_args!("note: {note}")));
        if why {
            judgement.profiles.iter().try_for_each(|profiles| self.profiles(depth, profiles))?;
            judgement
                .quota
                .iter()
                .for_each(|quota| self.line(depth, PLAIN, format_args!("quota {}", pod_quota(quota))));
        }
        Ok(())
    }

    /// The last line: how many objects had each verdict.
    pub fn tally(&mut self, outcomes: &[Outcome]) {
        self.gap();
        let changed = |judgement: &Judgement| !judgement.changes.is_empty();
        let denied = outcomes.iter().filter(|outcome| !outcome.passes()).count();
        let changed = (outcomes.iter().filter(|outcome| outcome.passes()))
            .filter(|outcome| changed(&outcome.judgement) || outcome.pods.as_ref().is_some_and(changed))
            .count();
        let parts =
            [(denied, "denied"), (changed, "changed"), (outcomes.len() - denied - changed, "allowed")];
        let parts: Vec<_> = parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        self.line(
            0,
            if denied > 0 { BAD } else { GOOD },
            format_args!("{}: {}", count(outcomes.len(), "object"), parts.join(", ")),
        );
    }
}

impl From<Report> for String {
    fn from(report: Report) -> Self {
        report.0
    }
}

fn verdict(judgement: &Judgement) -> String {
    match &judgement.denial {
        Some(denial) => format!("denied by {}", denial.rule),
        None if judgement.changes.is_empty() => "allowed".into(),
        None => "changed".into(),
    }
}

/// `Pod search/web`
pub fn title(kind: &str, namespace: &str, name: &str) -> String {
    format!("{kind} {}", berthd_model::Key::new(namespace, name))
}

/// `1 pod`, `2 pods`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `cpu=2, memory=4Gi`
pub fn amounts(resources: &Resources) -> String {
    let amounts: Vec<_> =
        resources.iter().map(|(name, amount)| format!("{name}={}", amount.quantity(name))).collect();
    if amounts.is_empty() { "-".into() } else { amounts.join(", ") }
}

/// The quota's name, and why it is the pod's.
pub fn pod_quota(quota: &PodQuota) -> String {
    format!("{}: {}", quota.name.as_deref().unwrap_or("(none)"), quota.reason)
}

fn writer(Writer { rule, source, .. }: &Writer) -> String {
    source.as_ref().map_or(rule.to_string(), |source| format!("{rule} ({source})"))
}

/// A JSON Pointer as kubectl would write it: `spec.containers[0].resources.requests[kubernetes.io/batch-cpu]`.
pub fn field(pointer: &str) -> String {
    let steps = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
    let plain = |step: &str| step.starts_with(char::is_alphabetic) && !step.contains(['.', '/']);
    let path: String =
        steps.map(|step| if plain(&step) { format!(".{step}") } else { format!("[{step}]") }).collect();
    path.trim_start_matches('.').to_owned()
}
