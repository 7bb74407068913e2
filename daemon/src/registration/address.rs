//! Where the API server reaches berthd.

use std::collections::BTreeSet;

use berthd_model::selector::is_dns_label;
use http::Uri;
use rustls::pki_types::ServerName;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub enum Address {
    Service {
        name: String,
        namespace: String,
    },
    /// `base` has no slash at its end, and `host` no brackets.
    Url {
        base: String,
        host: String,
    },
}

pub fn service(text: &str) -> Result<String, &'static str> {
    is_dns_label(text).then(|| text.to_owned()).ok_or("expected the name of a Service, without its namespace")
}

pub fn url(text: &str) -> Result<Address, &'static str> {
    let uri = text
        .parse::<Uri>()
        .ok()
        .filter(|uri| uri.scheme_str() == Some("https") && !text.contains(['?', '#', '@']));
    let host = uri.as_ref().and_then(Uri::host).map(|host| host.trim_matches(['[', ']']));
    match host.filter(|host| ServerName::try_from(*host).is_ok()) {
        Some(host) => Ok(Address::Url { base: text.trim_end_matches('/').to_owned(), host: host.to_owned() }),
        None => Err("expected https://HOST:PORT, with no user, query or fragment"),
    }
}

impl Address {
    /// The name that the API server checks the certificate for.
    pub fn host(&self) -> String {
        match self {
            Self::Service { name, namespace } => format!("{name}.{namespace}.svc"),
            Self::Url { host, .. } => host.clone(),
        }
    }

    /// With those that other clients use, through a forwarded port too.
    pub fn hosts(&self) -> BTreeSet<String> {
        let mut hosts = BTreeSet::from([self.host(), "localhost".into(), "127.0.0.1".into()]);
        if let Self::Service { name, namespace } = self {
            hosts.extend([
                name.clone(),
                format!("{name}.{namespace}"),
                format!("{}.cluster.local", self.host()),
            ]);
        }
        hosts
    }

    /// A webhook's `clientConfig`.
    pub fn client_config(&self, path: &str, ca_bundle: &str) -> Value {
        match self {
            Self::Service { name, namespace } => {
                json!({"service": {"name": name, "namespace": namespace, "port": 443, "path": path}, "caBundle": ca_bundle})
            }
            Self::Url { base, .. } => json!({"url": format!("{base}{path}"), "caBundle": ca_bundle}),
        }
    }
}
