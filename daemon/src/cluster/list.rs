//! Paged lists, and turning the API server's objects into changes.

use std::time::Duration;

use berthd_model::{Change, Entry, Json, Key, Kind, Settings};
use kube::core::Request;
use kube::core::params::ListParams;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{ApiError, Client};
use crate::pace::Pace;

/// Only one page is in memory at a time, which is what keeps a first list small.
const PAGE_SIZE: u32 = 500;

/// The API server gives up on a request after a minute.
const PAGE_DEADLINE: Duration = Duration::from_secs(65);

/// The path of a kind's objects, in one namespace or in all.
pub fn collection_path(kind: Kind, namespace: Option<&str>) -> String {
    let root = if kind.group().is_empty() { "/api" } else { "/apis/" };
    let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    format!("{root}{}/{}{scope}/{}", kind.group(), kind.version(), kind.plural())
}

/// Whether an error says that the cluster lacks the definition of `kind`. A built-in kind cannot be absent.
pub(super) fn is_not_installed(kind: Kind, error: &ApiError) -> bool {
    error.code() == Some(404) && !matches!(kind.group(), "" | "autoscaling" | "scheduling.k8s.io")
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: String,
    name: String,
    resource_version: String,
    r#continue: String,
}

#[derive(Deserialize)]
struct Headed {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

/// A consistent list in progress: it shows every write that was committed before it began.
pub(super) struct List<'a> {
    client: &'a Client,
    kind: Kind,
    settings: &'a Settings,
    path: String,
    deadline: Duration,
    pace: Option<Pace>,
    /// What to ask for next; `None` after the last page.
    next: Option<ListParams>,
    /// The list's resourceVersion, once a page has come.
    pub version: u64,
}

impl<'a> List<'a> {
    pub fn new(client: &'a Client, kind: Kind, namespace: Option<&str>, settings: &'a Settings) -> Self {
        let next = Some(ListParams::default().limit(PAGE_SIZE));
        Self {
            client,
            kind,
            settings,
            path: collection_path(kind, namespace),
            deadline: PAGE_DEADLINE,
            pace: None,
            next,
            version: 0,
        }
    }

    /// Gives each page less time.
    pub fn within(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Makes the list give way to admission, if it is `paced`.
    pub fn paced(self, paced: bool) -> Self {
        Self { pace: paced.then(Pace::default), ..self }
    }

    /// The objects of the next page, or `None` after the last.
    pub async fn page(&mut self) -> Result<Option<Vec<Change>>, ApiError> {
        let Some(params) = self.next.take() else { return Ok(None) };
        let request =
            Request::new(&self.path).list(&params).map_err(|error| ApiError::Invalid(error.to_string()))?;
        let body = self.client.get_bytes(&request.uri().to_string(), self.deadline).await?;
        let Page { metadata, items } = serde_json::from_slice(&body)?;
        self.version = parse_version(&metadata.resource_version)?;
        self.next = (!metadata.r#continue.is_empty()).then(|| params.continue_token(&metadata.r#continue));
        let mut changes = Vec::new();
        for item in items.unwrap_or_default() {
            changes.push(read_object(self.kind, item, self.settings)?.0);
            self.pace.iter_mut().for_each(Pace::step);
            // Other watches share this thread.
            tokio::task::coop::consume_budget().await;
        }
        Ok(Some(changes))
    }
}

/// The cluster's present resourceVersion, by a consistent list of one object.
pub(super) async fn present_version(client: &Client, kind: Kind, within: Duration) -> Result<u64, ApiError> {
    let list: Headed = client.get(&format!("{}?limit=1", collection_path(kind, None)), within).await?;
    parse_version(&list.metadata.resource_version)
}

/// The change that writes an object, and the object's resourceVersion.
pub(super) fn read_object(
    kind: Kind,
    object: &RawValue,
    settings: &Settings,
) -> Result<(Change, u64), ApiError> {
    match Json::parse(object.get()) {
        Ok(json) => {
            let change = Change::read(kind, &json, settings).map_err(|error| {
                ApiError::Invalid(format!("the API server sent a {kind} without a name: {error}"))
            })?;
            Ok((change, parse_version(json.at(&["metadata", "resourceVersion"]).str())?))
        }
        // The API server allows deeper nesting than we do, and one such object must not stop its kind.
        Err(error) => {
            let (key, version) = read_identity(object)?;
            Ok((Change { kind, key, entry: Some(Entry::Unreadable(error.to_string())) }, version))
        }
    }
}

/// An object's key and resourceVersion, whatever else it holds.
pub(super) fn read_identity(object: &RawValue) -> Result<(Key, u64), ApiError> {
    let Headed { metadata } = serde_json::from_str(object.get())?;
    Ok((Key::new(&metadata.namespace, &metadata.name), parse_version(&metadata.resource_version)?))
}

fn parse_version(text: &str) -> Result<u64, ApiError> {
    text.parse().map_err(|_| ApiError::Invalid(format!("the resourceVersion {text:?} is not an integer")))
}
