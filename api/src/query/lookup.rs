//! `/v1/lookup`: in one call, what somebody else's webhook would otherwise keep informers for.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use berthd_model::quota::Assignment;
use berthd_model::records::keys;
use berthd_model::{Kind, Name, Phase, Scaler, StringMap};
use berthd_policy::Miss;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::quotas::QuotaItem;
use super::{Params, absent};
use crate::freshness::{self, Marked};
use crate::{ApiError, App};

pub const WORKLOAD_KINDS: [&str; 4] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"];

/// What to look up.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Question {
    /// The namespace of the pod or workload.
    #[param(example = "search")]
    namespace: String,
    /// A pod's labels, as `KEY=VALUE,KEY=VALUE`.
    #[serde(default)]
    labels: String,
    /// `KIND/NAME` of an `apps/v1` workload in the namespace.
    #[param(example = "Deployment/frontend")]
    workload: Option<String>,
}

/// What the mirror knows about a pod or workload that is being admitted.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Lookup)]
pub struct Answer<'s> {
    namespace: NamespaceItem<'s>,
    /// The profiles that match, in the order that they apply.
    #[schema(value_type = Vec<String>)]
    profiles: Vec<&'s Name>,
    /// The quota that the pod would be charged to.
    quota: Option<QuotaItem<'s>>,
    /// Why that one.
    quota_by: Option<Assignment>,
    scaler: Option<&'s Scaler>,
    /// Whether all of this is known to be current.
    fresh: bool,
    /// For how long the stalest part has been out of touch; null if some part has not been listed.
    age_seconds: Option<u64>,
}

#[derive(Debug, Serialize, ToSchema)]
struct NamespaceItem<'s> {
    name: &'s str,
    labels: &'s StringMap,
    annotations: &'s StringMap,
}

/// What another webhook needs to know of a pod or workload
///
/// A Namespace or scaler that the mirror lacks is asked of the API server first.
#[utoipa::path(
    get, path = "/v1/lookup", operation_id = "lookUp",
    params(Question),
    responses(
        (status = OK, body = inline(Marked<Answer>), description = "Its Namespace, profiles, quota and scaler."),
        (status = NOT_FOUND, body = ApiError, description = "There is no such Namespace."),
    ),
)]
pub async fn lookup(State(app): State<Arc<App>>, question: Params<Question>) -> Result<Response, ApiError> {
    let Query(Question { namespace, labels, workload }) = question?;
    if !berthd_model::selector::is_subdomain(&namespace) {
        return Err(ApiError::bad_request(format!("{namespace:?} cannot be the name of a namespace")));
    }
    let labels = read_labels(&labels)?;
    let workload = workload.as_deref().map(read_workload).transpose()?;
    let attempt = |state: &berthd_model::State| {
        let mut misses = Vec::new();
        let answer = answer(state, &namespace, &labels, workload, &mut misses);
        Ok((answer.map(|answer| Json(answer).into_response()), misses))
    };
    app.resolve(&app.config(), attempt, |(_, misses)| misses).await?.0
}

fn read_labels(text: &str) -> Result<StringMap, ApiError> {
    let pairs = text.split(',').map(str::trim).filter(|pair| !pair.is_empty()).map(|pair| {
        let valid = |(key, _): &(&str, &str)| berthd_model::selector::is_label_key(key);
        let pair =
            pair.split_once('=').map(|(key, value)| (key.trim(), value.trim())).filter(valid).ok_or(pair);
        pair.map_err(|pair| ApiError::bad_request(format!("labels: expected KEY=VALUE, found {pair:?}")))
    });
    pairs.collect()
}

fn read_workload(text: &str) -> Result<(&'static str, &str), ApiError> {
    let read = || {
        let (kind, name) = text.split_once('/').filter(|(_, name)| !name.is_empty())?;
        Some((WORKLOAD_KINDS.into_iter().find(|known| known.eq_ignore_ascii_case(kind))?, name))
    };
    read().ok_or_else(|| {
        let kinds = WORKLOAD_KINDS.join(", ");
        ApiError::bad_request(format!("workload: expected KIND/NAME with a kind of {kinds}, found {text:?}"))
    })
}

fn answer<'s>(
    state: &'s berthd_model::State,
    name: &'s str,
    labels: &StringMap,
    workload: Option<(&str, &str)>,
    misses: &mut Vec<Miss>,
) -> Result<Marked<Answer<'s>>, ApiError> {
    let Some(namespace) = state.namespace(name) else {
        misses.push(Miss::Namespace(name.into()));
        return Err(absent(state, Kind::Namespace, name));
    };
    let scaler = workload.and_then(|(kind, workload)| state.scalers().of(name, kind, workload));
    let scalable = workload.is_some_and(|(kind, _)| kind != "DaemonSet");
    let scalers: &[Kind] = if scalable { &[Kind::Hpa, Kind::Hvpa] } else { &[] };
    if scalable && scaler.is_none() {
        misses.push(Miss::within(scalers, name));
    }
    let profiles = state.profiles().candidates(Some(&namespace.labels), labels).filter(|profile| {
        profile.selector.matches(labels) && profile.namespace_selector.matches(&*namespace.labels)
    });

    let mirrored = |kind: &Kind| state.health(*kind).phase != Phase::Off;
    let (tree, label) = (state.quota_tree(), labels.str(keys::NAME));
    let owner = tree
        .owner(name, label)
        .filter(|_| mirrored(&Kind::Quota))
        .and_then(|owner| tree.names().get_next(&owner));
    let quota_by = owner
        .zip(tree.wanted(name, label))
        .map(|(owner, (wanted, by))| if owner == wanted { by } else { Assignment::Default });

    let kinds: Vec<Kind> = [Kind::Namespace, Kind::Profile, Kind::Quota, Kind::Pod]
        .iter()
        .chain(scalers)
        .copied()
        .filter(mirrored)
        .collect();
    let now = freshness::now();
    let answer = Answer {
        namespace: NamespaceItem { name, labels: &namespace.labels, annotations: &namespace.annotations },
        profiles: profiles.map(|profile| &profile.key.name).collect(),
        quota: owner.and_then(|owner| QuotaItem::brief(tree, owner)),
        quota_by,
        scaler,
        fresh: kinds.iter().all(|kind| state.health(*kind).is_fresh()),
        age_seconds: kinds.iter().try_fold(0, |oldest, kind| Some(state.health(*kind).age(now)?.max(oldest))),
    };
    Ok(Marked::new(answer, state, &kinds))
}
