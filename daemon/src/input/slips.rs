//! Slips of typing and pasting that would otherwise drop an object in silence, or be blamed on another line.

use anyhow::{Result, bail, ensure};
use berthd_model::Kind;
use berthd_model::selector::{is_dns_label, is_subdomain};
use serde_json::Value;

/// Web pages and chats put it where a space was. To YAML it is a letter.
const NO_BREAK_SPACE: char = '\u{a0}';

/// The groups and kinds that commands act on, besides those that are mirrored.
const UNMIRRORED: [(&str, &str); 11] = [
    ("", "List"),
    ("", "LimitRange"),
    ("", "ReplicationController"),
    ("admission.k8s.io", "AdmissionReview"),
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
    ("node.k8s.io", "RuntimeClass"),
];

/// Refuses a type that no API server has, which would pass for one that berthd does not read.
pub(super) fn check_type(api_version: &str, kind: &str) -> Result<()> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ensure!(
        (group.is_empty() || is_subdomain(group)) && is_dns_label(version),
        "apiVersion: expected lower-case GROUP/VERSION, such as apps/v1, found {api_version:?}"
    );
    ensure!(
        is_dns_label(&kind.to_ascii_lowercase()),
        "kind: expected ASCII letters and digits, such as ElasticQuota, found {kind:?}"
    );
    let mut known = Kind::ALL.into_iter().map(|known| (known.group(), known.kind())).chain(UNMIRRORED);
    match known.find(|(of, name)| *of == group && name.eq_ignore_ascii_case(kind)) {
        Some((_, name)) if name != kind => bail!("kind: write {name}, not {kind}"),
        _ => Ok(()),
    }
}

/// Refuses a key that has its indentation in its name, and so is not where it seems to be.
pub(super) fn check_indentation(document: &Value) -> Result<()> {
    match document {
        Value::Array(items) => items.iter().try_for_each(check_indentation),
        Value::Object(members) => members.iter().try_for_each(|(key, value)| {
            ensure!(
                !key.starts_with(NO_BREAK_SPACE),
                "{} is indented with no-break spaces (U+00A0); replace them with plain ones",
                key.trim_start()
            );
            check_indentation(value)
        }),
        _ => Ok(()),
    }
}

/// Lines to add to the error for a text that cannot be parsed, each with a likely cause.
pub(super) fn hints(text: &str) -> String {
    let hint = |is_suspect: fn(&str) -> bool, cause: &str| {
        text.lines().position(is_suspect).map(|at| format!("\nLine {} {cause}.", at + 1))
    };
    let hints = [
        hint(
            |line| line.contains(NO_BREAK_SPACE),
            "has a no-break space (U+00A0); replace it with a plain one",
        ),
        hint(|line| line.trim_start().starts_with("//"), "begins with //, but only # begins a comment"),
        hint(|line| line.starts_with("```"), "is a Markdown fence; remove it"),
    ];
    hints.into_iter().flatten().collect()
}
