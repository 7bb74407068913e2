//! The rules that keep the tree sound, in the order that they are reported.
//!
//! Each holds against every [`Versions`] of the other quotas. None visits siblings or children, not even
//! to word a denial: the sums and counts that the model keeps stand in for them.

mod alone;
mod place;
mod sums;

use std::cell::Cell;

use berthd_model::quota::{Family, ROOT};
use berthd_model::records::Quota;
use berthd_model::{Kind, KindSet, Name, Object, State};

pub(super) use alone::{
    spec_holds_quantities, strict_keys_are_readable, weight_is_readable, weight_is_valid,
};
pub(super) use place::parent_not_found;

use super::versions::Versions;
use super::{Pending, Settings, Write, deletion, rules};
use crate::{Denial, Rule};

/// What the rules say of one write.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The first rule that it breaks. The message names neither the rule nor the quota.
    pub denial: Option<Denial>,
    /// The missing parent that a dry run was let off.
    pub assumed_parent: Option<Name>,
    /// The kinds that the verdict depends on.
    pub reads: KindSet,
}

/// Judges a write against `state` and whatever `pending` may make of it, in O(depth + pending).
pub fn judge(settings: &Settings, state: &State, pending: &[Pending<'_>], write: &Write) -> Verdict {
    let case = Case::new(settings, state, pending, write);
    let denial = match write.action.proposed() {
        Some(quota) => case.broken_rules(quota).next(),
        None => deletion::check(&case).err(),
    };
    Verdict { denial, assumed_parent: case.assumed_parent().cloned(), reads: case.reads.get() }
}

/// Every rule that a stored quota breaks as it stands, not just the first.
pub fn violations(settings: &Settings, state: &State, quota: &Object<Quota>) -> Vec<Denial> {
    let write = Write::update(quota.key.clone(), quota.body.clone(), quota.body.clone());
    let case = Case::new(settings, state, &[], &write);
    case.broken_rules(quota).filter(|denial| denial.rule != rules::RESERVED).collect()
}

/// Whether the quota breaks a rule all by itself, so that no other write can make a difference.
pub(super) fn is_doomed(write: &Write) -> bool {
    let breaks = |quota, step: &Step| matches!(step, Step::Alone(rule) if rule(quota).is_err());
    write.action.proposed().is_some_and(|quota| STEPS.iter().any(|step| breaks(quota, step)))
}

pub(super) type Outcome = Result<(), Denial>;

enum Step {
    /// A rule about the quota by itself.
    Alone(fn(&Quota) -> Outcome),
    /// A rule about the quota among the others.
    InTree(fn(&Case<'_>, &Quota) -> Outcome),
    /// The rules that follow do not apply to such a quota.
    AllowIf(fn(&Case<'_>, &Quota) -> bool),
}

const STEPS: &[Step] = &[
    Step::Alone(alone::spec_holds_quantities),
    Step::InTree(place::reserved_is_not_updated),
    Step::InTree(place::name_is_free),
    Step::InTree(place::namespaces_are_free),
    Step::InTree(place::updated_is_stored),
    Step::Alone(alone::nothing_is_negative),
    Step::Alone(alone::weight_is_valid),
    Step::Alone(alone::min_fits_max),
    Step::Alone(alone::strict_keys_are_readable),
    Step::InTree(sums::strict_max_covers_used),
    Step::AllowIf(|case, _| case.name() == ROOT),
    Step::InTree(place::new_leaf_has_no_children),
    Step::InTree(place::new_parent_has_no_pods),
    Step::InTree(place::tree_id_is_unchanged),
    Step::InTree(place::tree_id_matches_relatives),
    Step::AllowIf(|_, quota| !quota.is_parent && quota.parent == ROOT),
    Step::InTree(place::parent_takes_children),
    Step::InTree(place::is_not_its_own_ancestor),
    Step::InTree(sums::keys_match_relatives),
    Step::AllowIf(|_, quota| quota.allow_force_update || quota.is_root),
    Step::InTree(sums::min_fits_beside_siblings),
    Step::InTree(sums::min_covers_children),
    Step::InTree(sums::min_is_backed),
];

/// One write, and all that it is judged against.
pub(super) struct Case<'a> {
    settings: &'a Settings,
    state: &'a State,
    pub write: &'a Write,
    pub versions: Versions<'a>,
    reads: Cell<KindSet>,
}

impl<'a> Case<'a> {
    fn new(settings: &'a Settings, state: &'a State, pending: &[Pending<'a>], write: &'a Write) -> Self {
        let versions = Versions::new(state.quota_tree(), pending, &write.key);
        Self { settings, state, write, versions, reads: Cell::new(KindSet::default().with(Kind::Quota)) }
    }

    fn broken_rules(&self, quota: &Quota) -> impl Iterator<Item = Denial> {
        let outcomes = STEPS.iter().map_while(move |step| match step {
            Step::Alone(rule) => Some(rule(quota)),
            Step::InTree(rule) => Some(rule(self, quota)),
            Step::AllowIf(exempt) => (!exempt(self, quota)).then_some(Ok(())),
        });
        outcomes.filter_map(Result::err)
    }

    pub fn name(&self) -> &'a Name {
        &self.write.key.name
    }

    /// The state, for a rule that depends on `kind` as well as on quotas.
    pub fn read(&self, kind: Kind) -> &'a State {
        self.reads.set(self.reads.get().with(kind));
        self.state
    }

    /// The mirror's quota of this name.
    fn stored(&self) -> Option<&'a Quota> {
        self.versions.stored(self.name())
    }

    pub fn is_stored(&self) -> Outcome {
        match self.stored() {
            Some(_) => Ok(()),
            None => broken(rules::NOT_FOUND, "no quota of this name is stored; check that it still exists"),
        }
    }

    /// The versions of the quota's parent that exist. The root is no parent to compare with.
    fn parents(&self, quota: &Quota) -> impl Iterator<Item = &'a Quota> {
        self.versions.of(&quota.parent).flatten().filter(|_| quota.parent != ROOT)
    }

    fn assumed_parent(&self) -> Option<&'a Name> {
        let parent = &self.write.action.proposed()?.parent;
        let lenient = self.write.dry_run && self.settings.dry_run_allows_missing_parent;
        (lenient
            && self.name() != ROOT
            && parent != ROOT
            && parent != self.name()
            && self.versions.stored(parent).is_none())
        .then_some(parent)
    }
}

pub(super) fn broken(rule: Rule, message: impl Into<String>) -> Outcome {
    Err(rule.denial(message))
}

/// `1 child`, `2 children`.
pub(super) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// The first few names of a family in brackets, after a space.
pub(super) fn for_example(family: Option<&Family>) -> String {
    const SHOWN: usize = 3;
    family.map_or_else(String::new, |family| {
        let names: Vec<String> = family.names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect();
        format!(" ({}{})", names.join(", "), if family.len() > SHOWN { ", ..." } else { "" })
    })
}
