//! The `quota` policy: keeps the tree of ElasticQuotas sound, and pods in its leaves.
//!
//! ```text
//! request ─> Write ─> judge(settings, state, writes in flight) ─> Verdict
//! ```
//!
//! The rules of the tree are pure functions of a [`Write`], so admission, the coordination of replicas,
//! audits and explanations all run the same ones.

mod defaults;
mod deletion;
pub mod flight;
pub(crate) mod needs;
mod pods;
mod settings;
mod tree;
mod versions;
mod write;

use berthd_model::records::keys;
use berthd_model::{Kind, KindSet};

pub use settings::Settings;
pub use tree::{Verdict, judge, violations};
pub use versions::Pending;
pub use write::{Action, Write};

use super::Logic;
use crate::document::Path;
use crate::{Operation, Review, Stop, Target};

/// The rule ids.
pub mod rules {
    crate::rule::rules! { Quota:
        DEFAULT_PARENT = "quota-default-parent",
        INHERIT_TREE_ID = "quota-inherit-tree-id",
        DEFAULT_SHARED_WEIGHT = "quota-default-shared-weight",
        TREE_NODE_AFFINITY = "quota-tree-node-affinity",

        NAMESPACES_UNREADABLE = "quota-namespaces-unreadable",
        DRY_RUN_WITHOUT_PARENT = "quota-dry-run-without-parent",

        MALFORMED = "quota-malformed",
        RESERVED = "quota-reserved",
        ALREADY_EXISTS = "quota-already-exists",
        NAMESPACE_TAKEN = "quota-namespace-taken",
        NOT_FOUND = "quota-not-found",
        NEGATIVE_VALUE = "quota-negative-value",
        SHARED_WEIGHT_INVALID = "quota-shared-weight-invalid",
        MIN_ABOVE_MAX = "quota-min-above-max",
        STRICT_KEYS_INVALID = "quota-strict-keys-invalid",
        MAX_BELOW_USED = "quota-max-below-used",
        HAS_CHILDREN = "quota-has-children",
        HAS_PODS = "quota-has-pods",
        TREE_ID_CHANGED = "quota-tree-id-changed",
        TREE_ID_MISMATCH = "quota-tree-id-mismatch",
        PARENT_NOT_FOUND = "quota-parent-not-found",
        PARENT_IS_LEAF = "quota-parent-is-leaf",
        PARENT_TERMINATING = "quota-parent-terminating",
        PARENT_CYCLE = "quota-parent-cycle",
        RESOURCE_KEYS = "quota-resource-keys",
        MIN_SUM_ABOVE_PARENT = "quota-min-sum-above-parent",
        MIN_BELOW_CHILDREN = "quota-min-below-children",
        GUARANTEE_UNBACKED = "quota-guarantee-unbacked",
        WRITE_PENDING = "quota-write-pending",

        POD_PREEMPTIBLE_CHANGED = "quota-pod-preemptible-changed",
        POD_IN_PARENT = "quota-pod-in-parent",
    }
}

impl Logic for Settings {
    fn kinds(&self) -> KindSet {
        let trees = self.multi_quota_tree.then_some(Kind::QuotaProfile);
        [Kind::Quota, Kind::Pod, Kind::Node, Kind::Namespace].into_iter().chain(trees).collect()
    }

    fn check(&self) -> Result<(), crate::ConfigError> {
        self.check_maxima()
    }

    fn configure(&self, settings: &mut berthd_model::Settings) {
        settings.accounting = self.accounting();
    }

    fn mutate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        match (review.request.target, review.request.operation) {
            (Target::Quota, Operation::Create) => defaults::fill_in(self, review),
            (Target::Pod, Operation::Create) if self.multi_quota_tree => pods::keep_on_tree_nodes(review),
            _ => Ok(()),
        }
    }

    fn validate<'a>(&'a self, review: &mut Review<'a>) -> Result<(), Stop> {
        match review.request.target {
            Target::Quota => validate_write(self, review),
            Target::Pod if review.request.writes() => {
                pods::preemptible_is_unchanged(review)?;
                pods::stays_out_of_parents(self, review)
            }
            _ => Ok(()),
        }
    }
}

fn validate_write(settings: &Settings, review: &mut Review<'_>) -> Result<(), Stop> {
    let Some(write) = Write::read(&review.request, review.doc.root())? else { return Ok(()) };
    let (object, old_object) = (review.doc.root(), review.request.old_object);
    let changed =
        |key| review.doc.get(Path::ANNOTATIONS.key(key)).str() != write::annotation(old_object, key);
    if let Some(quota) = write.action.proposed() {
        tree::spec_holds_quantities(quota)?;
        if write.is_light(object, old_object) {
            if changed(keys::SHARED_WEIGHT) {
                tree::weight_is_valid(quota)?;
            }
            if changed(keys::STRICT_KEYS) {
                tree::strict_keys_are_readable(quota)?;
            }
            return Ok(());
        }
    }
    let unreadable = write.action.proposed().and_then(|quota| quota.namespaces.flaw(keys::NAMESPACES));
    let unreadable = unreadable.filter(|_| changed(keys::NAMESPACES));

    let verdict = match review.context.quota_verdict {
        Some(coordinated) => coordinated.clone(),
        None => judge(settings, review.context.state, &[], &write),
    };
    if !tree::is_doomed(&write) {
        review.quota_write = Some(write);
    }
    for kind in verdict.reads.iter() {
        review.view.read(&[kind]);
    }
    if let Some(denial) = verdict.denial {
        return Err(denial.into());
    }
    if let Some(parent) = verdict.assumed_parent {
        defaults::warn_of_assumed_parent(review, &parent);
    }
    if let Some(flaw) = unreadable {
        let advice = r#"write a JSON array such as ["team-a"]"#;
        review.warn(rules::NAMESPACES_UNREADABLE, format_args!("no namespace is bound, as {flaw}; {advice}"));
    }
    Ok(())
}
