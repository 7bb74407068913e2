//! What a profile does to a pod.

use std::collections::BTreeMap;

use berthd_model::records::{Probability, Profile};
use berthd_model::{Json, Object, StringMap};

use super::class::{PRIORITY_LABEL, QOS_LABEL};
use super::{Draw, Matched, extended_spec, rules, types};
use crate::document::{Document, Path};
use crate::{Review, Stop, merge};

/// Applies, in order, those of the matched profiles that are drawn.
pub fn apply_all<'a>(
    review: &mut Review<'a>,
    matched: &Matched<'a>,
    draw: &mut Draw<'a>,
) -> Result<(), Stop> {
    let drawn = |profile: &&Object<Profile>| match profile.probability {
        Probability::Percent(percent) => draw.hits(&profile.key.name, percent),
        // It denies when its turn comes.
        Probability::Invalid(_) => true,
    };
    let drawn: Matched<'a> = matched.iter().copied().filter(drawn).collect();
    cut_suffixes(&mut review.doc, &drawn);
    drawn.into_iter().try_for_each(|profile| apply(review, profile))
}

fn apply<'a>(review: &mut Review<'a>, profile: &'a Object<Profile>) -> Result<(), Stop> {
    let (name, doc) = (profile.key.name.as_str(), &mut review.doc);
    if let Probability::Invalid(text) = &profile.probability {
        return rules::PROBABILITY_INVALID.deny(format!(
            "profile {name:?} has the probability {text:?}; make it an integer or a percentage such as \"50%\""
        ));
    }
    doc.by_for(rules::LABELS, name).set_each(Path::LABELS, profile.pod_labels.iter());
    doc.by_for(rules::ANNOTATIONS, name).set_each(Path::ANNOTATIONS, profile.pod_annotations.iter());
    copy_entries(doc.by_for(rules::KEY_MAPPING, name), Path::LABELS, &profile.label_keys_mapping);
    copy_entries(doc, Path::ANNOTATIONS, &profile.annotation_keys_mapping);
    append_suffixes(doc.by_for(rules::LABEL_SUFFIX, name), &profile.label_suffixes);
    if !profile.scheduler_name.is_empty() {
        doc.by_for(rules::SCHEDULER, name).set(Path::SPEC.key("schedulerName"), &profile.scheduler_name);
    }
    if !profile.qos_class.is_empty() {
        doc.by_for(rules::QOS_CLASS, name).set(Path::LABELS.key(QOS_LABEL), &profile.qos_class);
    }
    if !profile.priority_class_name.is_empty() {
        set_priority_class(review, name, &profile.priority_class_name)?;
    }
    if let Some(priority) = profile.koordinator_priority {
        review
            .doc
            .by_for(rules::PRIORITY_LABEL, name)
            .set(Path::LABELS.key(PRIORITY_LABEL), priority.to_string());
    }
    if let Some(patch) = &profile.patch {
        apply_patch(&mut review.doc, name, &Json::from(&patch.0))?;
    }
    Ok(())
}

fn copy_entries<'a>(doc: &mut Document<'a>, map: Path<'a>, mapping: &'a StringMap) {
    for (source, target) in mapping.iter() {
        let value = doc.get(map.key(source)).clone();
        if value.exists() {
            doc.set(map.key(target), value);
        }
    }
}

/// Takes off what an earlier pass or call appended, so that each suffix ends up there once.
fn cut_suffixes<'a>(doc: &mut Document<'a>, drawn: &Matched<'a>) {
    let mut joined: BTreeMap<&str, String> = BTreeMap::new();
    for (key, suffix) in drawn.iter().flat_map(|profile| profile.label_suffixes.iter()) {
        joined.entry(key).or_default().push_str(suffix);
    }
    for (key, suffixes) in joined {
        let label = Path::LABELS.key(key);
        if let Some(stem) = doc.get(label).as_str().and_then(|value| value.strip_suffix(&suffixes)) {
            let stem = stem.to_owned();
            doc.by(rules::LABEL_SUFFIX).set(label, stem);
        }
    }
}

fn append_suffixes<'a>(doc: &mut Document<'a>, suffixes: &'a StringMap) {
    for (key, suffix) in suffixes.iter() {
        let label = Path::LABELS.key(key);
        if let Some(value) = doc.get(label).as_str() {
            doc.set(label, [value, suffix].concat());
        }
    }
}

fn set_priority_class<'a>(review: &mut Review<'a>, profile: &'a str, name: &'a str) -> Result<(), Stop> {
    let Some(class) = review.view.priority_class(name) else {
        return rules::PRIORITY_CLASS_MISSING.deny(format!(
            "profile {profile:?} names the PriorityClass {name:?}, which was not found; create it or correct \
             the profile"
        ));
    };
    let doc = review.doc.by_for(rules::PRIORITY_CLASS, profile);
    doc.set(Path::SPEC.key("priorityClassName"), name);
    doc.set(Path::SPEC.key("priority"), class.value);
    doc.set(Path::SPEC.key("preemptionPolicy"), class.preemption_policy.as_ref());
    Ok(())
}

fn apply_patch<'a>(doc: &mut Document<'a>, profile: &'a str, patch: &Json<'a>) -> Result<(), Stop> {
    let patched = merge::apply(doc.root(), patch).map_err(|error| error.to_string()).and_then(|patched| {
        types::check_changes(doc.root(), &patched).map_err(|misread| misread.within(&patched).to_string())?;
        Ok(patched)
    });
    match patched {
        Ok(patched) => {
            doc.by_for(rules::PATCH, profile).set(Path::ROOT, patched);
            Ok(())
        }
        Err(cause) => {
            rules::PATCH_INVALID.deny(format!("correct spec.patch of profile {profile:?}: {cause}"))
        }
    }
}

/// Whether what the profile writes is independent of the pod, and apart from what the rest of a pass writes:
/// the containers, the overhead and koordlet's annotation.
pub fn writes_constants(profile: &Profile) -> bool {
    let stays_apart = |patch: &serde_json::Value| {
        patch
            .as_object()
            .into_iter()
            .flatten()
            .all(|(field, value)| field == "spec" && value.is_object() && value.get("overhead").is_none())
    };
    profile.label_keys_mapping.is_empty()
        && profile.annotation_keys_mapping.is_empty()
        && profile.label_suffixes.is_empty()
        && profile.pod_annotations.get(extended_spec::ANNOTATION).is_none()
        && profile
            .patch
            .as_ref()
            .is_none_or(|patch| stays_apart(&patch.0) && merge::only_overwrites(&patch.0))
}
