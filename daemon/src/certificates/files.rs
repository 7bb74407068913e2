//! The operator's certificate files. They are only ever read.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use berthd_api::App;
use parking_lot::Mutex;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, RootCertStore};
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep};

use crate::tls::{PROVIDER, Tls, TlsArgs, certificates, identity};

/// Reading the files sees through every way of replacing them, such as the kubelet's swap of links.
const POLL: Duration = Duration::from_secs(1);

/// For every API server to hear of a new caBundle.
const PROPAGATION: Duration = Duration::from_secs(2);

/// What the files and the registration tell each other.
pub struct Authorities {
    /// The CAs that are served under, or are about to be, in PEM.
    pub wanted: Mutex<Vec<String>>,
    /// The bundle that the API server was last seen to have.
    pub trusted: Mutex<String>,
    /// The name that the API server calls.
    pub host: String,
    /// The longest wait for the API server to trust a new CA. The old certificate may be about to run out.
    pub patience: Duration,
}

/// Keeps a [`Tls`] in line with the files.
pub struct Files {
    args: TlsArgs,
    tls: Arc<Tls>,
    served: Option<Served>,
    client_ca: Vec<u8>,
}

struct Served {
    /// Of the certificate, the key and the CA.
    content: [Vec<u8>; 3],
    identity: Arc<CertifiedKey>,
    anchors: Vec<CertificateDer<'static>>,
}

impl Files {
    /// Reads whichever files there are.
    pub fn load(args: TlsArgs) -> Result<Self> {
        let mut files = Self { args, tls: Tls::self_signed()?, served: None, client_ca: Vec::new() };
        files.reload_client_ca()?;
        files.served = files.read_changed()?.inspect(|served| files.tls.serve(served.identity.clone()));
        Ok(files)
    }

    pub fn tls(&self) -> &Arc<Tls> {
        &self.tls
    }

    /// What a client must trust, in PEM; `None` without `--tls-cert`.
    pub fn authority(&self) -> Option<String> {
        self.served.as_ref().map(Served::authority)
    }

    /// Follows the files for ever. Files that cannot be used leave the last good ones in service.
    pub fn follow(self, app: Arc<App>, authorities: Option<Arc<Authorities>>) -> impl Future<Output = ()> {
        if self.args.client_ca.is_some() {
            app.access().require_client_certificates();
        }
        self.poll(app, authorities)
    }

    async fn poll(mut self, app: Arc<App>, authorities: Option<Arc<Authorities>>) {
        while self.served.is_some() || self.args.client_ca.is_some() {
            let (client_ca, changed) = block_in_place(|| (self.reload_client_ca(), self.read_changed()));
            let kept = |error| format!("{error:#}; the last good one stays in use");
            app.troubles().report("client CA", client_ca.err().map(kept));
            let trouble = match changed {
                Ok(Some(new)) => {
                    self.switch(new, authorities.as_deref()).await;
                    continue;
                }
                Ok(None) => self.served.as_ref().and_then(|served| served.flaw(authorities.as_deref())),
                Err(error) => Some(kept(error)),
            };
            app.troubles().report("certificate files", trouble);
            sleep(POLL).await;
        }
    }

    async fn switch(&mut self, new: Served, authorities: Option<&Authorities>) {
        let authority = new.authority();
        if let Some(authorities) = authorities.filter(|_| self.authority().as_ref() != Some(&authority)) {
            authorities.wanted.lock().push(authority.clone());
            let deadline = Instant::now() + authorities.patience;
            while !authorities.trusted.lock().contains(&authority) && Instant::now() < deadline {
                sleep(POLL).await;
            }
            sleep(PROPAGATION).await;
            *authorities.wanted.lock() = vec![authority];
        }
        self.tls.serve(new.identity.clone());
        self.served = Some(new);
        tracing::info!("reloaded the certificate");
    }

    fn reload_client_ca(&mut self) -> Result<()> {
        let Some(path) = &self.args.client_ca else { return Ok(()) };
        let pem = read(path)?;
        if pem.is_empty() || pem != self.client_ca {
            self.tls
                .trust_clients_of(&pem)
                .with_context(|| format!("cannot use {} as a CA", path.display()))?;
            self.client_ca = pem;
        }
        Ok(())
    }

    fn read_changed(&self) -> Result<Option<Served>> {
        let TlsArgs { tls_cert: Some(cert), tls_key: Some(key), tls_ca, .. } = &self.args else {
            return Ok(None);
        };
        let ca = tls_ca.as_ref().unwrap_or(cert);
        let content = [read(cert)?, read(key)?, read(ca)?];
        if self.served.as_ref().is_some_and(|served| served.content == content) {
            return Ok(None);
        }
        let [cert, key, ca] = [cert, key, ca].map(|path| path.display());
        let identity =
            identity(&content[0], &content[1]).with_context(|| format!("cannot serve {cert} with {key}"))?;
        let anchors = certificates(&content[2]).with_context(|| format!("cannot use {ca} as a CA"))?;
        let new = Served { content, identity, anchors };
        // Files are replaced one after another. Other faults may be ones that the API server forgives.
        if !new.anchors.contains(&new.identity.cert[0])
            && let Some(CertificateError::UnknownIssuer | CertificateError::BadSignature) = new.fault()
        {
            bail!("{cert} is not signed by a CA in {ca}");
        }
        Ok(Some(new))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Served {
    /// Encoded anew and never copied, because the file may hold the key as well.
    fn authority(&self) -> String {
        let pem = |der: &CertificateDer<'_>| {
            let lines: String = der.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
            format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
        };
        self.anchors.iter().map(pem).collect()
    }

    fn fault(&self) -> Option<CertificateError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.anchors.iter().cloned());
        let (leaf, rest) = self.identity.cert.split_first()?;
        let (leaf, algorithms) =
            (ParsedCertificate::try_from(leaf).ok()?, PROVIDER.signature_verification_algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(&leaf, &roots, rest, UnixTime::now(), algorithms) {
            Err(rustls::Error::InvalidCertificate(fault)) => Some(fault),
            _ => None,
        }
    }

    /// Why callers will refuse the certificate.
    fn flaw(&self, authorities: Option<&Authorities>) -> Option<String> {
        if let Some(CertificateError::Expired | CertificateError::ExpiredContext { .. }) = self.fault() {
            return Some("--tls-cert has expired; replace it".to_owned());
        }
        let host = authorities?.host.as_str();
        let leaf = ParsedCertificate::try_from(self.identity.cert.first()?).ok()?;
        verify_server_name(&leaf, &ServerName::try_from(host).ok()?).err()?;
        Some(format!("--tls-cert does not name {host}, which the API server calls; replace it"))
    }
}
