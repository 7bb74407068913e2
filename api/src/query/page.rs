//! Filtering and paging, as all lists do them.

use std::num::NonZeroUsize;

use berthd_model::{Selector, StringMap};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::ApiError;

/// The most items in one page, which bounds the memory that an answer takes.
pub const LARGEST_PAGE: usize = 10_000;

/// Which items of a list are wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Only the objects in this namespace.
    pub namespace: Option<String>,
    /// As `kubectl -l` takes it.
    pub label_selector: Option<String>,
    /// For quotas: the children of this one.
    pub parent: Option<String>,
    /// For quotas: those with this tree id.
    pub tree: Option<String>,
    /// For quotas: send a line of JSON for each, then one for each change, in place of a list.
    #[serde(default)]
    pub watch: bool,
    /// The most items in the page.
    #[param(value_type = Option<usize>, minimum = 1)]
    pub limit: Option<NonZeroUsize>,
    /// The `continue` of the page before.
    #[serde(rename = "continue")]
    pub after: Option<String>,
}

/// Some items of a list, in order of namespace and name.
#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Present when more follow.
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Filter {
    /// Tells whether labels pass the selector.
    pub fn selector(&self) -> Result<impl Fn(&StringMap) -> bool + use<>, ApiError> {
        let selector: Selector =
            self.label_selector.as_deref().unwrap_or_default().parse().map_err(ApiError::bad_request)?;
        Ok(move |labels: &StringMap| selector.matches(labels))
    }

    /// The first page of `matching`, and the `position` of its last item if more follow.
    pub fn page<T>(&self, mut matching: impl Iterator<Item = T>, position: impl Fn(&T) -> String) -> Page<T> {
        let limit = self.limit.map_or(LARGEST_PAGE, |limit| limit.get().min(LARGEST_PAGE));
        let items: Vec<T> = matching.by_ref().take(limit).collect();
        Page { next: matching.next().and(items.last()).map(position), items }
    }
}

impl<T> Page<T> {
    pub fn map<'p, U>(&'p self, convert: impl Fn(&'p T) -> U) -> Page<U> {
        Page { items: self.items.iter().map(convert).collect(), next: self.next.clone() }
    }
}
