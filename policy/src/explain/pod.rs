//! Which profiles select a pod, and which quota it falls to.

use berthd_model::quota::{Assignment, ROOT};
use berthd_model::records::{Pod, PodPhase, Probability, Profile, keys};
use berthd_model::{LabelSource, Name, Object, Resources, State, StringMap};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FieldChange, Remark, Writer};
use crate::policies::colocation::{self, Class, Qos, SelectorField, Verdict};
use crate::{Context, Policy, Review, Stage, stored};

/// A stored pod, judged by the profiles and quotas as they are now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodExplanation {
    #[schema(value_type = String)]
    pub namespace: Name,
    #[schema(value_type = String)]
    pub name: Name,
    pub phase: PodPhase,
    /// Empty until it is bound.
    #[schema(value_type = String)]
    pub node: Name,
    /// Koordinator's priority class, such as `koord-batch`.
    pub class: String,
    /// Koordinator's QoS class, such as `BE`, or `none`.
    pub qos: String,
    pub profiles: ProfileMatches,
    /// The fields that more than one profile writes.
    pub overwrites: Vec<Overwrite>,
    /// What the profiles would give a new pod, and this one does not have.
    pub lacks: Vec<FieldChange>,
    /// Why the profiles could not be applied to a new pod like it.
    pub denial: Option<Remark>,
    /// What else bears on the outcome.
    pub notes: Vec<String>,
    /// Null if the `quota` policy is off.
    pub quota: Option<PodQuota>,
}

/// How the profiles fare against one pod.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ProfileMatches {
    /// Those that match, in the order that they apply, then some of the others.
    pub items: Vec<ProfileMatch>,
    /// How many profiles there are.
    pub total: usize,
}

/// How one profile fares against one pod.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ProfileMatch {
    #[schema(value_type = String)]
    pub name: Name,
    pub matched: bool,
    /// The selector term that does not hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<String>,
    /// The same in words, with the label that was found.
    pub reason: String,
}

/// A field in which one profile replaces what another wrote.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Overwrite {
    /// A JSON Pointer.
    pub path: String,
    /// The last writer, whose value stays.
    pub by: Writer,
    /// The earlier ones, latest first.
    pub overwrote: Vec<Writer>,
}

/// The quota that a pod falls to.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PodQuota {
    /// Null if it is charged to none.
    #[schema(value_type = Option<String>)]
    pub name: Option<Name>,
    /// Why that one.
    pub reason: String,
    /// What it adds to the quota's `request`, and once it is bound to `used`.
    pub charged: Resources,
    /// What it requests and is not charged, because the quota's max does not name the resource.
    pub ignored: Resources,
}

/// Explains a pod. Of the profiles that do not match, `limit` are listed.
pub fn pod(context: Context<'_>, pod: &Object<Pod>, limit: usize) -> PodExplanation {
    let Context { config, state, .. } = context;
    let object = stored::pod(state, pod);
    let mut explanation = PodExplanation {
        namespace: pod.key.namespace.clone(),
        name: pod.key.name.clone(),
        phase: pod.phase,
        node: Name::clone(&pod.node),
        class: Class::effective(&object).to_string(),
        qos: Qos::of(&object).to_string(),
        profiles: ProfileMatches::default(),
        overwrites: Vec::new(),
        lacks: Vec::new(),
        denial: None,
        notes: Vec::new(),
        quota: config.is_enabled(Policy::Quota).then(|| PodQuota::of(state, pod)),
    };
    if !config.is_enabled(Policy::Colocation) {
        explanation.notes.push("colocation is off, so no profile is applied".into());
        return explanation;
    }
    explanation.profiles = ProfileMatches::of(state, &pod.key.namespace, &*pod.labels, limit);
    explanation.notes.extend(stored::exemption(context, Policy::Colocation, &pod.key.namespace));
    let matched = stored::profiles(state, pod);
    if matched.is_empty() || !explanation.notes.is_empty() {
        return explanation;
    }
    if let Some(review) = stored::colocate(context, &pod.key.namespace, &object, &[Stage::Mutate]) {
        explanation.denial = Remark::denial_of(&review);
        explanation.overwrites = overwrites(&review);
        if explanation.denial.is_none() && !matched.iter().any(|profile| stored::is_chancy(profile)) {
            explanation.lacks = stored::lacks(&review);
        }
    }
    let mut note = |holds: bool, note: &str| explanation.notes.extend(holds.then(|| note.to_owned()));
    note(config.is_shadow(Policy::Colocation), "colocation is in shadow mode, so berthd changes no pod");
    note(config.colocation.skip_mutating_resources, "skipMutatingResources is set, so cpu and memory stay");
    note(
        !explanation.lacks.is_empty(),
        "recreate the pod: profiles apply only as a pod is created, and only if it passes the webhook",
    );
    explanation
}

fn overwrites(review: &Review<'_>) -> Vec<Overwrite> {
    let of = |edit: &crate::document::Edit<'_>| {
        let FieldChange { path, by, mut overwrote, .. } = FieldChange::of(edit);
        overwrote.retain(|earlier| earlier.source.is_some() && earlier.source != by.source);
        (by.source.is_some() && !overwrote.is_empty()).then_some(Overwrite { path, by, overwrote })
    };
    review.doc.writes().iter().filter_map(of).collect()
}

impl ProfileMatches {
    pub(crate) fn of(state: &State, namespace: &str, pod: &impl LabelSource, limit: usize) -> Self {
        let labels = state.namespace(namespace).map(|namespace| &*namespace.labels);
        let all = &state.tables().profiles;
        let matching = colocation::matching(state, labels, pod).map(|profile| (profile, Verdict::Matched));
        let others = all.values().map(|profile| (&**profile, colocation::verdict(profile, labels, pod)));
        let listed = matching.chain(others.filter(|(_, verdict)| *verdict != Verdict::Matched).take(limit));
        Self {
            items: listed.map(|(profile, verdict)| ProfileMatch::of(profile, verdict, labels, pod)).collect(),
            total: all.len(),
        }
    }
}

impl ProfileMatch {
    fn of(
        profile: &Object<Profile>,
        verdict: Verdict<'_>,
        namespace: Option<&StringMap>,
        pod: &impl LabelSource,
    ) -> Self {
        let (mut reason, mut unmet) = (verdict.to_string(), None);
        match verdict {
            Verdict::Unmet { selector, term } => {
                let (holder, found) = match selector {
                    SelectorField::Namespace => {
                        ("Namespace", namespace.and_then(|labels| labels.get(&term.key)))
                    }
                    SelectorField::Pod => ("pod", pod.label(&term.key)),
                };
                let found = found.map_or("no such label".into(), |value| format!("{}={value}", term.key));
                reason = format!("its {selector} needs {term}; the {holder} has {found}");
                unmet = Some(term.to_string());
            }
            Verdict::Matched => {
                if let Probability::Percent(percent @ ..100) = profile.probability {
                    reason += &format!(", but is applied to only {percent}% of pods");
                }
                if profile.skip_update_resources {
                    reason += "; its annotation skip-update-resources keeps cpu and memory as they are";
                }
            }
            Verdict::Invalid { .. } | Verdict::NamespaceUnknown => {}
        }
        Self { name: profile.key.name.clone(), matched: verdict == Verdict::Matched, term: unmet, reason }
    }
}

impl PodQuota {
    pub(crate) fn of(state: &State, pod: &Object<Pod>) -> Self {
        let (tree, namespace, label) = (state.quota_tree(), &pod.key.namespace, pod.labels.str(keys::NAME));
        let name = tree.owner(namespace, label);
        let mut reason = match tree.wanted(namespace, label) {
            None => format!("it has no label {}, and disableDefaultQuota is set", keys::NAME),
            Some((ROOT, _)) if name.is_none() => "it asks for the root quota, which holds no pods".into(),
            Some((wanted, _)) if name.as_deref() != Some(wanted) => {
                format!("its label {} names {wanted:?}, which does not exist", keys::NAME)
            }
            Some((_, Assignment::Label)) => format!("its label {} names it", keys::NAME),
            Some((_, Assignment::NamespaceName)) => {
                "it has the name of the pod's namespace, and lives there".into()
            }
            Some((_, Assignment::Binding)) => format!("it binds the namespace {namespace:?}"),
            Some((_, Assignment::Default)) => {
                format!("the pod has no quota label, and no quota claims the namespace {namespace:?}")
            }
        };
        let counts = tree.counts_until(pod).is_some_and(|until| until >= state.now());
        if !counts {
            reason += "; the pod has ended or is ending, so it is not charged";
        }
        let charge = name.as_ref().filter(|_| counts).map(|name| (tree.charge(pod), tree.max(name)));
        let part = |named: bool| {
            let all = charge.iter().flat_map(|(charge, max)| {
                charge.iter().filter(move |(resource, _)| max.contains(resource) == named)
            });
            all.map(|(resource, amount)| (resource.clone(), *amount)).collect()
        };
        Self { charged: part(true), ignored: part(false), name, reason }
    }
}
