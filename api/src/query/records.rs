//! The mirrored records of any kind.

use std::ops::Bound;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use berthd_model::{Entry, Item, Key, Kind};
use serde::Deserialize;
use utoipa::IntoParams;

use super::page::{Filter, Page};
use super::{Params, require_mirrored};
use crate::freshness::Marked;
use crate::openapi::AnyBody;
use crate::{ApiError, App};

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct InNamespace {
    /// The namespace of the object.
    namespace: Option<String>,
}

fn kind_of(resource: &str, namespace: Option<&str>) -> Result<Kind, ApiError> {
    let kind = Kind::ALL.into_iter().find(|kind| kind.route() == resource).ok_or_else(|| {
        ApiError::not_found(format!("{resource:?} is none of {}", Kind::ALL.map(Kind::route).join(", ")))
    })?;
    if namespace.is_some() && !kind.namespaced() {
        return Err(ApiError::bad_request(format!("{resource} have no namespace")));
    }
    Ok(kind)
}

/// The mirrored {kind} objects
#[utoipa::path(
    get, path = "/v1/{resource}", operation_id = "list{kind}",
    params(Filter),
    responses(
        (status = OK, body = inline(Marked<Page<Item<AnyBody>>>), description = "A page of records."),
        (status = NOT_FOUND, body = ApiError, description = "No policy that is on reads this kind."),
    ),
)]
pub async fn list(
    State(app): State<Arc<App>>,
    resource: Result<Path<String>, PathRejection>,
    filter: Params<Filter>,
) -> Result<Response, ApiError> {
    let Query(filter) = filter?;
    let kind = kind_of(&resource?, filter.namespace.as_deref())?;
    if filter.parent.is_some() || filter.tree.is_some() {
        return Err(ApiError::bad_request("only quotas have a parent and a tree"));
    }
    if filter.watch {
        return Err(ApiError::bad_request("only quotas can be watched"));
    }
    let selected = filter.selector()?;
    let first = Key::new(filter.namespace.as_deref().unwrap_or_default(), "");
    let after = filter.after.as_deref().map(|after| {
        let (namespace, name) = after.split_once('/').unwrap_or(("", after));
        Key::new(namespace, name)
    });
    app.offload(move |state| {
        require_mirrored(state, kind)?;
        let matching = (state.tables().range(kind, Bound::Excluded(first.max(after.unwrap_or_default()))))
            .take_while(|record| {
                filter.namespace.as_ref().is_none_or(|namespace| record.key().namespace == namespace)
            })
            .filter(|record| selected(record.labels()));
        let page = filter.page(matching, |record| record.key().to_string());
        Ok(Json(Marked::new(page.map(|record| record.item()), state, &[kind])).into_response())
    })
    .await
}

/// One mirrored {kind}
#[utoipa::path(
    get, path = "/v1/{resource}/{name}", operation_id = "get{kind}",
    params(("name" = String, Path), InNamespace),
    responses(
        (status = OK, body = inline(Marked<Item<AnyBody>>), description = "Its record."),
        (status = NOT_FOUND, body = ApiError, description = "It is not mirrored, or cannot be read."),
    ),
)]
pub async fn get(
    State(app): State<Arc<App>>,
    address: Result<Path<(String, String)>, PathRejection>,
    params: Params<InNamespace>,
) -> Result<Response, ApiError> {
    let Path((resource, name)) = address?;
    find(&app, &resource, params?.0.namespace, &name)
}

/// One mirrored {kind}, with its namespace in the path
#[utoipa::path(
    get, path = "/v1/{resource}/{namespace}/{name}", operation_id = "getNamespaced{kind}",
    params(("namespace" = String, Path), ("name" = String, Path)),
    responses(
        (status = OK, body = inline(Marked<Item<AnyBody>>), description = "Its record."),
        (status = NOT_FOUND, body = ApiError, description = "It is not mirrored, or cannot be read."),
    ),
)]
pub async fn get_namespaced(
    State(app): State<Arc<App>>,
    address: Result<Path<(String, String, String)>, PathRejection>,
) -> Result<Response, ApiError> {
    let Path((resource, namespace, name)) = address?;
    find(&app, &resource, Some(namespace), &name)
}

fn find(app: &App, resource: &str, namespace: Option<String>, name: &str) -> Result<Response, ApiError> {
    let kind = kind_of(resource, namespace.as_deref())?;
    if kind.namespaced() && namespace.is_none() {
        return Err(ApiError::bad_request(format!(
            "{resource} are namespaced: ask for /v1/{resource}/NAMESPACE/{name}"
        )));
    }
    let (key, state) = (Key::new(&namespace.unwrap_or_default(), name), app.mirror.snapshot());
    require_mirrored(&state, kind)?;
    match state.entry(kind, &key) {
        Some(Entry::Record(record)) => Ok(Json(Marked::new(record.item(), &state, &[kind])).into_response()),
        Some(Entry::Unreadable(cause)) => {
            Err(ApiError::not_found(format!("{kind} {key} cannot be read: {cause}")))
        }
        None => Err(super::absent(&state, kind, &key)),
    }
}
