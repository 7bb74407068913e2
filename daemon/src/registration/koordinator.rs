//! Noticing Koordinator's mutating pod webhook, beside which `colocation` defaults to shadow mode.

use std::sync::Arc;
use std::time::Duration;

use berthd_api::App;
use berthd_policy::{Koordinator, Stage};
use serde::Deserialize;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::configuration::collection;
use super::wake::ring_on_change;
use crate::cluster::Client;

/// The first answer holds up readiness, also when the API server is silent.
const DEADLINE: Duration = Duration::from_secs(3);
/// Between lists, however often other people's configurations change.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Default, Deserialize)]
#[serde(default)]
struct List {
    items: Vec<Configuration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    metadata: Metadata,
    webhooks: Vec<Webhook>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Webhook {
    name: String,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
    operations: Vec<String>,
    resources: Vec<String>,
}

impl Rule {
    fn takes_new_pods(&self) -> bool {
        let has =
            |list: &[String], wanted| list.iter().any(|item| [wanted, "*", "*/*"].contains(&item.as_str()));
        has(&self.api_groups, "") && has(&self.operations, "CREATE") && has(&self.resources, "pods")
    }
}

impl List {
    /// The entry's name differs between releases, but koord-manager insists on its configuration's.
    fn koordinator(&self) -> Koordinator {
        let found = self.items.iter().find_map(|Configuration { metadata, webhooks }| {
            let is_theirs = |webhook: &&Webhook| {
                metadata.name == "koordinator-mutating-webhook-configuration"
                    || webhook.name.ends_with(".koordinator.sh")
            };
            let webhook = webhooks
                .iter()
                .filter(is_theirs)
                .find(|webhook| webhook.rules.iter().any(Rule::takes_new_pods))?;
            Some(format!("{} in {}", webhook.name, metadata.name))
        });
        found.map_or(Koordinator::Absent, Koordinator::Registered)
    }
}

/// Keeps `app` told. It is not ready from this call until the first list has succeeded or failed.
pub fn follow(app: Arc<App>, client: Client) -> impl Future<Output = ()> {
    app.set_koordinator(Koordinator::Unknown);
    async move {
        let (path, bell) = (collection(Stage::Mutate), Arc::new(Notify::new()));
        tokio::spawn(ring_on_change(client.clone(), path.clone(), bell.clone()));
        let mut known = Koordinator::Absent;
        loop {
            let listed = client.get::<List>(&path, DEADLINE).await.map(|list| list.koordinator());
            if let Some(found) = listed.as_ref().ok().filter(|found| **found != known) {
                tracing::info!(webhook = ?found, "Koordinator's pod webhook came or went");
                known = found.clone();
            }
            let trouble = listed.as_ref().err().filter(|_| app.config().follows_koordinator()).map(|error| {
                format!("cannot tell whether it mutates pods too: {error}; setting colocation.shadow settles the matter")
            });
            app.troubles().report("Koordinator", trouble);
            app.set_koordinator(known.clone());
            sleep(PAUSE).await;
            let patience = if listed.is_ok() { Duration::MAX } else { DEADLINE };
            timeout(patience, bell.notified()).await.ok();
        }
    }
}
