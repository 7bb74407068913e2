//! A blocking HTTP client that keeps error replies.

use std::time::Duration;

use serde_json::Value;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

/// A client for one server.
#[derive(Clone)]
pub struct Http {
    agent: ureq::Agent,
    base: String,
    token: Option<String>,
}

/// What a server answered.
#[derive(Debug, Clone)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The text of each `Warning` header.
    pub warnings: Vec<String>,
    /// The body: its JSON, or a string if it is something else.
    pub body: Value,
}

impl Http {
    /// A client for the server at `base` that trusts the certificates in `ca_pem`.
    pub fn new(base: String, ca_pem: &str) -> Self {
        Self::build(base, ca_pem, None)
    }

    /// Like [`Self::new`], showing a client certificate.
    pub fn certified(base: String, ca_pem: &str, certificate_pem: &str, key_pem: &str) -> Self {
        let key = PrivateKey::from_pem(key_pem.as_bytes()).unwrap();
        Self::build(base, ca_pem, Some(ClientCert::new_with_certs(&certificates(certificate_pem), key)))
    }

    fn build(base: String, ca_pem: &str, client: Option<ClientCert>) -> Self {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which loopback does not need")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let roots = RootCerts::new_with_certs(&certificates(ca_pem));
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(60)))
            .tls_config(TlsConfig::builder().root_certs(roots).client_cert(client).build());
        Self { agent: config.build().into(), base, token: None }
    }

    /// The same client, sending a bearer token.
    pub fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    /// The server's URL.
    pub fn url(&self) -> &str {
        &self.base
    }

    /// Sends a request. It is an error only if no reply arrives.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &str,
    ) -> Result<Reply, ureq::Error> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base))
            .header("content-type", content_type);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = self.agent.run(request.body(body)?)?;
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string()?;
        let warnings = response.headers().get_all("warning").iter();
        Ok(Reply {
            status: response.status().as_u16(),
            warnings: warnings
                .map(|header| warning_text(&String::from_utf8_lossy(header.as_bytes())))
                .collect(),
            body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
        })
    }

    /// Sends a request to a server that must be up.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &str) -> Reply {
        match self.try_send(method, path, content_type, body) {
            Ok(reply) => reply,
            Err(error) => panic!("{method} {}{path}: {error}", self.base),
        }
    }

    /// Gets `path`.
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "application/json", "")
    }

    /// Posts JSON to `path`.
    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.send("POST", path, "application/json", &body.to_string())
    }

    /// Whether the server is up and answers `path` with 200.
    pub fn answers(&self, path: &str) -> bool {
        self.try_send("GET", path, "application/json", "").is_ok_and(|reply| reply.status == 200)
    }
}

fn certificates(pem: &str) -> Vec<Certificate<'static>> {
    let certificate =
        |item| if let PemItem::Certificate(certificate) = item { Some(certificate) } else { None };
    parse_pem(pem.as_bytes()).map(Result::unwrap).filter_map(certificate).collect()
}

/// Unquotes `299 - "text"`.
fn warning_text(header: &str) -> String {
    serde_json::from_str(header.trim_start_matches("299 - ")).unwrap_or_else(|_| header.to_owned())
}

impl Reply {
    /// Whether the status is 2xx.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body of a reply that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "expected success, got {}: {}", self.status, self.body);
        self.body
    }

    /// The message of a reply that must be a refusal.
    #[track_caller]
    pub fn refused(self) -> String {
        assert!(!self.is_ok(), "expected a refusal, got {}: {}", self.status, self.body);
        self.message().to_owned()
    }

    /// The `message` of a Kubernetes `Status`; empty for anything else.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }
}
