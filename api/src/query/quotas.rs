//! Quotas with their figures.

use std::ops::Bound;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use berthd_model::quota::{Link, QuotaTree};
use berthd_model::{Kind, Name, ResourceList, Resources, StringMap};
use serde::Serialize;
use utoipa::ToSchema;

use super::page::{Filter, Page};
use super::watch::Event;
use super::{Params, absent, require_mirrored};
use crate::freshness::Marked;
use crate::{ApiError, App};

/// The kinds that figures are derived from.
pub const SOURCES: &[Kind] = &[Kind::Quota, Kind::Pod, Kind::Node];

/// A quota and its figures.
#[derive(Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuotaItem<'s> {
    name: &'s str,
    /// Empty for a built-in quota that has no object.
    namespace: &'s str,
    /// Empty for the two built-in quotas.
    parent: &'s str,
    /// Empty for the default tree.
    tree: &'s str,
    is_parent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<&'s StringMap>,
    /// The namespaces that it binds.
    #[schema(value_type = Vec<String>)]
    namespaces: &'s [Name],
    /// Why its figures do not flow into its parent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    detached: Option<&'static str>,
    min: &'s ResourceList,
    max: &'s ResourceList,
    request: Resources,
    used: Resources,
    allocated: Resources,
    guaranteed: Resources,
    #[serde(skip_serializing_if = "Option::is_none")]
    runtime: Option<Resources>,
}

impl<'s> QuotaItem<'s> {
    /// Everything but `runtime`, in constant time.
    pub fn brief(tree: &'s QuotaTree, name: &'s str) -> Option<Self> {
        let account = tree.account(name)?;
        let quota = account.object();
        Some(Self {
            name,
            namespace: quota.map_or("", |quota| &quota.key.namespace),
            parent: quota.filter(|_| *account.link() != Link::Apart).map_or("", |quota| &quota.parent),
            tree: quota.map_or("", |quota| &quota.tree),
            is_parent: quota.is_some_and(|quota| quota.is_parent),
            labels: quota.map(|quota| &*quota.labels),
            namespaces: quota.map_or(&[], |quota| quota.bound_namespaces()),
            detached: account.link().detachment(),
            min: quota.map_or(const { &ResourceList::new() }, |quota| &quota.min),
            max: tree.max(name),
            request: account.figure(|figures| figures.request),
            used: account.figure(|figures| figures.used),
            allocated: account.figure(|figures| figures.allocated),
            guaranteed: account.figure(|figures| figures.guaranteed),
            runtime: None,
        })
    }

    pub fn with_runtime(self, tree: &QuotaTree) -> Self {
        Self { runtime: Some(tree.runtime(self.name)), ..self }
    }
}

impl Filter {
    /// Tells whether a quota passes every filter.
    pub fn quotas(&self) -> Result<impl Fn(&QuotaItem<'_>) -> bool + use<>, ApiError> {
        let selected = self.selector()?;
        let wanted = [self.namespace.clone(), self.parent.clone(), self.tree.clone()];
        Ok(move |item: &QuotaItem<'_>| {
            let mut fields = wanted.iter().zip([item.namespace, item.parent, item.tree]);
            fields.all(|(wanted, actual)| wanted.as_ref().is_none_or(|wanted| wanted == actual))
                && selected(item.labels.unwrap_or(&StringMap::default()))
        })
    }
}

/// Quotas with their figures
///
/// A watch takes neither `limit` nor `continue`.
#[utoipa::path(
    get, path = "/v1/quotas", operation_id = "listQuotas",
    params(Filter),
    responses(
        (status = OK, description = "A page in order of name or, with `watch`, an event a line.", content(
            (inline(Marked<Page<QuotaItem>>) = "application/json"),
            (Event = "application/x-ndjson"),
        )),
        (status = NOT_FOUND, body = ApiError, description = "No policy that is on reads quotas."),
    ),
)]
pub async fn list(State(app): State<Arc<App>>, filter: Params<Filter>) -> Result<Response, ApiError> {
    let Query(filter) = filter?;
    if filter.watch {
        return super::watch::start(app, &filter);
    }
    let wanted = filter.quotas()?;
    app.offload(move |state| {
        require_mirrored(state, Kind::Quota)?;
        let tree = state.quota_tree();
        let family = filter.parent.as_ref().and_then(|parent| tree.family(parent));
        let names = if filter.parent.as_ref().is_none_or(String::is_empty) {
            Some(tree.names())
        } else {
            family.map(|family| &family.names)
        };
        let after = Name::new(filter.after.as_deref().unwrap_or_default());
        let matching = (names
            .into_iter()
            .flat_map(|names| names.range((Bound::Excluded(after.clone()), Bound::Unbounded))))
        .filter_map(|name| QuotaItem::brief(tree, name))
        .filter(wanted)
        .map(|item| item.with_runtime(tree));
        Ok(Json(Marked::new(filter.page(matching, |item| item.name.to_owned()), state, SOURCES))
            .into_response())
    })
    .await
}

/// One quota with its figures
#[utoipa::path(
    get, path = "/v1/quotas/{name}", operation_id = "getQuota",
    params(("name" = String, Path, example = "search")),
    responses(
        (status = OK, body = inline(Marked<QuotaItem>), description = "The quota."),
        (status = NOT_FOUND, body = ApiError, description = "No quota of that name has figures."),
    ),
)]
pub async fn get(
    State(app): State<Arc<App>>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Response, ApiError> {
    let Path(name) = name?;
    app.offload(move |state| {
        require_mirrored(state, Kind::Quota)?;
        let tree = state.quota_tree();
        let item = QuotaItem::brief(tree, &name).ok_or_else(|| without_figures(state, &name))?;
        Ok(Json(Marked::new(item.with_runtime(tree), state, SOURCES)).into_response())
    })
    .await
}

/// The error for a name that has no figures.
pub fn without_figures(state: &berthd_model::State, name: &str) -> ApiError {
    match state.quota_tree().stored(name) {
        Some(_) => {
            ApiError::not_found(format!("{name} has no figures of its own; ask for /v1/quotas?parent={name}"))
        }
        None => absent(state, Kind::Quota, name),
    }
}
