//! Which profiles select a pod. Admission, look-ups, explanations and the audit all ask here.

use std::fmt;

use berthd_model::records::Profile;
use berthd_model::selector::Term;
use berthd_model::{Kind, LabelSource, Object, Selector, State, StringMap};

use super::{Matched, rules};
use crate::document::Path;
use crate::{Miss, Review, Stop};

/// One of a profile's two selectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectorField {
    Namespace,
    Pod,
}

/// The field's name in the profile's `spec`.
impl fmt::Display for SelectorField {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Namespace => "namespaceSelector",
            Self::Pod => "selector",
        })
    }
}

/// How one profile fares against one pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict<'p> {
    Matched,
    /// This term of a valid selector does not hold.
    Unmet {
        selector: SelectorField,
        term: &'p Term,
    },
    /// Nothing rules the pod out, but this selector is invalid and so matches nothing.
    Invalid {
        selector: SelectorField,
        reason: &'p str,
    },
    /// Only the labels of the Namespace, which is not known, could decide.
    NamespaceUnknown,
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matched => out.write_str("it matches"),
            Self::Unmet { selector, term } => write!(out, "its {selector} needs {:?}", term.to_string()),
            Self::Invalid { selector, reason } => write!(out, "its {selector} is invalid: {reason}"),
            Self::NamespaceUnknown => {
                out.write_str("it selects on the labels of a Namespace that was not found")
            }
        }
    }
}

/// Judges one profile by the labels of a pod and of its Namespace, if that is known.
pub fn verdict<'p>(
    profile: &'p Profile,
    namespace: Option<&StringMap>,
    pod: &impl LabelSource,
) -> Verdict<'p> {
    fn unmet<'p>(
        field: SelectorField,
        selector: &'p Selector,
        labels: &impl LabelSource,
    ) -> Option<Verdict<'p>> {
        let term = selector.first_unmet(labels).filter(|_| selector.invalid.is_none())?;
        Some(Verdict::Unmet { selector: field, term })
    }
    fn invalid(field: SelectorField, selector: &Selector) -> Option<Verdict<'_>> {
        Some(Verdict::Invalid { selector: field, reason: selector.invalid.as_ref()? })
    }
    let undecided = namespace.is_none() && !profile.namespace_selector.is_empty();
    namespace
        .and_then(|labels| unmet(SelectorField::Namespace, &profile.namespace_selector, labels))
        .or_else(|| unmet(SelectorField::Pod, &profile.selector, pod))
        .or_else(|| invalid(SelectorField::Namespace, &profile.namespace_selector))
        .or_else(|| invalid(SelectorField::Pod, &profile.selector))
        .unwrap_or(if undecided { Verdict::NamespaceUnknown } else { Verdict::Matched })
}

/// In order of name, each profile whose verdict is not [`Verdict::Unmet`]. Most others are never looked at.
pub fn contenders<'p>(
    state: &'p State,
    namespace: Option<&StringMap>,
    pod: &impl LabelSource,
) -> impl Iterator<Item = (&'p Object<Profile>, Verdict<'p>)> {
    state
        .profiles()
        .candidates(namespace, pod)
        .map(move |profile| (profile, verdict(profile, namespace, pod)))
        .filter(|(_, verdict)| !matches!(verdict, Verdict::Unmet { .. }))
}

/// In order of name, the profiles that match, whether or not their probability would draw the pod.
pub fn matching<'p>(
    state: &'p State,
    namespace: Option<&StringMap>,
    pod: &impl LabelSource,
) -> impl Iterator<Item = &'p Object<Profile>> {
    contenders(state, namespace, pod)
        .filter(|(_, verdict)| *verdict == Verdict::Matched)
        .map(|(profile, _)| profile)
}

/// The profiles that match the pod as it is now. Warns of invalid ones, and denies rather than guess.
pub(super) fn decide<'a>(review: &mut Review<'a>) -> Result<Matched<'a>, Stop> {
    let state = review.view.read(&[Kind::Profile]);
    let mut matched = Matched::new();
    if state.profiles().is_empty() {
        return Ok(matched);
    }
    let (name, labels) = (review.request.namespace, review.doc.get(Path::LABELS).clone());
    let selective = |profile: &Object<Profile>| !profile.namespace_selector.is_empty();
    // Whether the Namespace is needed matters only if reading it could hold the request up.
    let harmless = state.health(Kind::Namespace).is_fresh();
    let namespace = if harmless || state.profiles().candidates(None, &labels).any(selective) {
        review.view.read(&[Kind::Namespace]).namespace(name).map(|namespace| &*namespace.labels)
    } else {
        None
    };
    for (profile, verdict) in contenders(state, namespace, &labels) {
        match verdict {
            Verdict::Matched => matched.push(profile),
            Verdict::NamespaceUnknown => {
                review.view.miss(Miss::Namespace(name.into()));
                return rules::NAMESPACE_UNKNOWN.deny(format!(
                    "profile {:?} selects on the labels of Namespace {name:?}, which was not found; create the \
                     Namespace, or try again if it is new",
                    profile.key.name
                ));
            }
            _ => review.warn(
                rules::SELECTOR_INVALID,
                format_args!("profile {:?} was not applied, because {verdict}", profile.key.name),
            ),
        }
    }
    Ok(matched)
}
