//! The TLS listener's certificate and client CA. Either can be replaced while it serves.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use parking_lot::RwLock;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ClientHello, NoServerSessionStorage, ResolvesServerCert, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, DistinguishedName, RootCertStore, ServerConfig, SignatureScheme};

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds in seconds with only a C compiler"
)]
pub static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::ring::default_provider()));

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Certificates")]
pub struct TlsArgs {
    /// The serving certificate and its chain, in PEM; read again when it changes [default: berthd's own]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// The CA that signed it, for the API server to trust [default: the certificate itself]
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_ca: Option<PathBuf>,
    /// Answer the webhooks only to callers with a certificate that this CA signed
    #[arg(long, value_name = "FILE")]
    pub client_ca: Option<PathBuf>,
}

/// What handshakes use now. Open connections are not affected by a change.
#[derive(Debug)]
pub struct Tls {
    identity: RwLock<Arc<CertifiedKey>>,
    clients: RwLock<Arc<dyn ClientCertVerifier>>,
}

impl Tls {
    /// With a certificate that nobody trusts, which is enough for probes and for trying berthd out.
    pub fn self_signed() -> Result<Arc<Self>> {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        let identity = CertifiedKey::from_der(vec![made.cert.into()], made.signing_key.into(), &PROVIDER)?;
        let clients = RwLock::new(WebPkiClientVerifier::no_client_auth());
        Ok(Arc::new(Self { identity: RwLock::new(Arc::new(identity)), clients }))
    }

    pub fn serve(&self, identity: Arc<CertifiedKey>) {
        *self.identity.write() = identity;
    }

    /// Verifies client certificates against the CAs in `pem`. A client may also send none, as probes and
    /// readers do; the webhooks then refuse it.
    pub fn trust_clients_of(&self, pem: &[u8]) -> Result<()> {
        let mut roots = RootCertStore::empty();
        certificates(pem)?.into_iter().try_for_each(|certificate| roots.add(certificate))?;
        let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), PROVIDER.clone());
        *self.clients.write() = verifier.allow_unauthenticated().build()?;
        Ok(())
    }

    pub fn server_config(self: &Arc<Self>) -> Result<Arc<ServerConfig>> {
        let mut config = ServerConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(self.clone())
            .with_cert_resolver(self.clone());
        // A resumed session would outlive the certificates that it was made with.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }
}

/// The certificates in a PEM text, which must have one.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    // The parser's own errors quote the line, which may be part of a key.
    let found: Vec<_> =
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().ok().context("it is not valid PEM")?;
    ensure!(!found.is_empty(), "it holds no certificate");
    Ok(found)
}

/// A chain with the key that belongs to it.
pub fn identity(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>> {
    let key = PrivateKeyDer::from_pem_slice(key).ok().context("there is no private key in PEM")?;
    Ok(Arc::new(CertifiedKey::from_der(certificates(chain)?, key, &PROVIDER)?))
}

impl ResolvesServerCert for Tls {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.identity.read().clone())
    }
}

impl ClientCertVerifier for Tls {
    fn offer_client_auth(&self) -> bool {
        self.clients.read().offer_client_auth()
    }

    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.clients.read().verify_client_cert(certificate, intermediates, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.clients.read().verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.clients.read().verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
