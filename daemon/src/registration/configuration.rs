//! One of the two webhook configurations.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use berthd_policy::Stage;
use berthd_policy::webhook::{Entry, Subject};
use serde_json::{Value, json};

use super::address::Address;
use super::claim::{Claim, Found, Move};
use crate::certificates::Keyring;
use crate::cluster::Client;

pub const NAME: &str = "berthd";

/// The annotations of a [`Claim`].
const PLAN: &str = "berthd/plan";
const QUESTION: &str = "berthd/plan-questioned";

const DEADLINE: Duration = Duration::from_secs(10);

fn kind(stage: Stage) -> &'static str {
    match stage {
        Stage::Mutate => "MutatingWebhookConfiguration",
        Stage::Validate => "ValidatingWebhookConfiguration",
    }
}

pub fn collection(stage: Stage) -> String {
    format!("/apis/admissionregistration.k8s.io/v1/{}s", kind(stage).to_lowercase())
}

fn webhooks(object: &Value) -> &[Value] {
    object["webhooks"].as_array().map_or(&[], Vec::as_slice)
}

/// Whether the API server calls every webhook of `object` with the CAs in `bundle`.
pub fn trusts(object: &Value, bundle: &str) -> bool {
    let encoded = BASE64_STANDARD.encode(bundle);
    webhooks(object).iter().all(|webhook| webhook["clientConfig"]["caBundle"] == encoded)
}

/// The webhooks that one replica wants in one configuration.
pub struct Wanted {
    webhooks: Vec<Value>,
    /// A digest of all that replicas can disagree on, which the credentials are not.
    plan: String,
}

impl Wanted {
    pub fn new(stage: Stage, entries: &[Entry], address: &Address, keyring: &Keyring) -> Self {
        let render = |secret: &str, bundle: &str| -> Vec<Value> {
            let webhook = |entry: &Entry| {
                let path = match stage {
                    Stage::Mutate => "/mutate",
                    Stage::Validate if entry.subject == Subject::Quotas => &format!("/validate/{secret}"),
                    Stage::Validate => "/validate",
                };
                let mut webhook = entry.webhook.clone();
                webhook["clientConfig"] = address.client_config(path, bundle);
                webhook
            };
            entries.iter().filter(|entry| entry.subject.stage() == stage).map(webhook).collect()
        };
        let digest =
            ring::digest::digest(&ring::digest::SHA256, json!(render("", "")).to_string().as_bytes());
        Self {
            webhooks: render(keyring.path(), &BASE64_STANDARD.encode(keyring.bundle())),
            plan: digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }

    /// Fields that berthd does not know are a later API server's defaults, and are left to it.
    fn matches(&self, stored: &[Value]) -> bool {
        let agree = |(wanted, stored): (&Value, &Value)| {
            wanted.as_object().into_iter().flatten().all(|(key, value)| stored[key] == *value)
        };
        self.webhooks.len() == stored.len() && self.webhooks.iter().zip(stored).all(agree)
    }
}

pub struct Configuration {
    pub stage: Stage,
    pub claim: Claim,
    /// What was last wanted, and what the API server made of it. It may drop a field or have one added.
    last: Option<(Vec<Value>, Vec<Value>)>,
}

impl Configuration {
    pub fn new(stage: Stage) -> Self {
        Self { stage, claim: Claim::default(), last: None }
    }

    fn path(&self) -> String {
        format!("{}/{NAME}", collection(self.stage))
    }

    pub async fn read(&self, client: &Client) -> Result<Option<Value>> {
        client
            .find(&self.path(), DEADLINE)
            .await
            .with_context(|| format!("cannot read the {} {NAME}", kind(self.stage)))
    }

    /// Brings `object`, as it was just read, in line as far as the claim allows.
    pub async fn reconcile(&mut self, client: &Client, object: Option<Value>, wanted: Wanted) -> Result<()> {
        let kind = kind(self.stage);
        // Creating it would undo an uninstall, or an operator's way out of an outage.
        let Some(mut object) = object else {
            *self = Self::new(self.stage);
            bail!("there is no {kind} {NAME} to fill; the chart and `berthd manifests` create it");
        };
        let (stored, annotations) = (webhooks(&object), &object["metadata"]["annotations"]);
        let echo = self.last.as_ref().filter(|(last, _)| *last == wanted.webhooks).map(|(_, echo)| echo);
        let found = Found {
            is_right: wanted.matches(stored) || echo.is_some_and(|echo| echo == stored),
            is_undone: echo.is_some(),
            plan: annotations[PLAN].as_str(),
            question: annotations[QUESTION].as_str(),
        };
        let step = self.claim.decide(&wanted.plan, &found, Instant::now());
        let question = fastrand::u64(..).to_string();
        match step {
            Move::Rest if found.is_right => self.last = Some((wanted.webhooks.clone(), stored.to_vec())),
            Move::Rest => {}
            Move::Ask => object["metadata"]["annotations"][QUESTION] = json!(question),
            Move::Write => {
                object["webhooks"] = json!(wanted.webhooks);
                let annotations = &mut object["metadata"]["annotations"];
                annotations[PLAN] = json!(wanted.plan);
                annotations.as_object_mut().map(|annotations| annotations.remove(QUESTION));
            }
        }
        if step != Move::Rest {
            let written: Value = (client.put(&self.path(), &object, DEADLINE).await)
                .with_context(|| format!("cannot update the {kind} {NAME}"))?;
            if step == Move::Ask {
                self.claim.asked(&question, Instant::now());
            } else {
                tracing::info!(kind, webhooks = wanted.webhooks.len(), plan = wanted.plan, "registered");
                self.claim.holds(&wanted.plan);
                self.last = Some((wanted.webhooks, webhooks(&written).to_vec()));
            }
        }
        Ok(())
    }

    pub fn trouble(&self) -> Option<String> {
        self.claim.trouble().map(|trouble| format!("the {} {NAME} {trouble}", kind(self.stage)))
    }
}
