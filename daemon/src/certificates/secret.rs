//! The keyring in its Secret, and its CAs in a ConfigMap.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Keyring, Wish};
use crate::cluster::Client;
use crate::writer::now;

pub const SECRET: &str = "berthd-certificates";
pub const CONFIG_MAP: &str = "berthd-ca";

const KEYRING_KEY: &str = "keyring.json";
/// On the Secret. Each new value asks for a rotation.
const ROTATE: &str = "berthd/rotate";
const DEADLINE: Duration = Duration::from_secs(10);

/// One replica's view of both objects.
pub struct Store {
    client: Client,
    namespace: String,
    /// As last read or written.
    keyring: Option<Keyring>,
    request: String,
}

impl Store {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { client, namespace: namespace.to_owned(), keyring: None, request: String::new() }
    }

    pub fn keyring(&self) -> Option<&Keyring> {
        self.keyring.as_ref()
    }

    /// Whether [`Self::advance`] has a step to take.
    pub fn is_due(&self, wish: &Wish, is_trusted: bool) -> bool {
        self.keyring
            .as_ref()
            .is_none_or(|keyring| keyring.due(wish, &self.request, is_trusted, now()).is_some())
    }

    /// Reads the keyring and takes the steps that are due. `is_trusted` tells whether the API server has a
    /// bundle. Once `is_uninstalled`, a Secret that has gone stays gone.
    pub async fn advance(
        &mut self,
        wish: &Wish,
        is_trusted: impl Fn(&str) -> bool,
        is_uninstalled: bool,
    ) -> Result<()> {
        let secret = self.read("Secret", SECRET).await?;
        if secret.is_none() && is_uninstalled && self.keyring.is_some() {
            bail!("the Secret {}/{SECRET} has been deleted", self.namespace);
        }
        let fields = secret.as_ref().unwrap_or(&Value::Null);
        let request = fields["metadata"]["annotations"][ROTATE].as_str().unwrap_or_default().to_owned();
        let stored = fields["data"][KEYRING_KEY].as_str().and_then(parse);
        let mut keyring = match (&stored, &self.keyring) {
            (Some(stored), _) => stored.clone(),
            // Whoever emptied the Secret may have wanted new keys, but not failed requests.
            (None, Some(remembered)) => {
                let mut keyring = remembered.clone();
                keyring.renew_now();
                keyring
            }
            (None, None) => Keyring::new(wish, &request, now())?,
        };
        let mut steps = Vec::new();
        while let Some(step) = keyring.due(wish, &request, is_trusted(&keyring.bundle()), now()) {
            keyring.take(step, wish, &request, now())?;
            steps.push(step);
        }
        self.request = request;
        if stored.as_ref() != Some(&keyring) {
            // Should the write fail, what is stored still counts.
            self.keyring = stored.or(self.keyring.take());
            let text = BASE64_STANDARD.encode(serde_json::to_vec(&keyring)?);
            self.write("Secret", SECRET, secret, KEYRING_KEY, &text).await?;
            tracing::info!(?steps, "stored the certificates");
        }
        self.keyring = Some(keyring);
        Ok(())
    }

    /// Puts the bundle where clients of the query API find it.
    pub async fn publish(&self, bundle: &str) -> Result<()> {
        let map = self.read("ConfigMap", CONFIG_MAP).await?;
        if map.as_ref().is_some_and(|map| map["data"]["ca.crt"] == bundle) {
            return Ok(());
        }
        self.write("ConfigMap", CONFIG_MAP, map, "ca.crt", bundle).await
    }

    /// The path of the collection of `kind`.
    pub fn collection(&self, kind: &str) -> String {
        format!("/api/v1/namespaces/{}/{}s", self.namespace, kind.to_lowercase())
    }

    async fn read(&self, kind: &str, name: &str) -> Result<Option<Value>> {
        let found = self.client.find(&format!("{}/{name}", self.collection(kind)), DEADLINE).await;
        found.with_context(|| format!("cannot read the {kind} {}/{name}", self.namespace))
    }

    /// Sets one key, and keeps whatever else the object has.
    async fn write(
        &self,
        kind: &str,
        name: &str,
        object: Option<Value>,
        key: &str,
        text: &str,
    ) -> Result<()> {
        let (collection, exists) = (self.collection(kind), object.is_some());
        let metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": "berthd"}});
        let mut object =
            object.unwrap_or_else(|| json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}));
        object["data"][key] = text.into();
        let (verb, written) = if exists {
            ("update", self.client.put::<Value>(&format!("{collection}/{name}"), &object, DEADLINE).await)
        } else {
            ("create", self.client.post(&collection, &object, DEADLINE).await)
        };
        written.map(drop).with_context(|| format!("cannot {verb} the {kind} {}/{name}", self.namespace))
    }
}

/// `None` for anything damaged. Why is not kept, since a parser's error quotes its input.
fn parse(text: &str) -> Option<Keyring> {
    serde_json::from_slice(&BASE64_STANDARD.decode(text).ok()?).ok().filter(Keyring::is_sound)
}
