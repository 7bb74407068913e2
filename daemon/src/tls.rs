//! The certificate of the TLS listener.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(clap::Args, Default)]
pub struct TlsArgs {
    /// The serving certificate and its chain, in PEM [default: one signed by itself, for trying berthd out]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl TlsArgs {
    pub fn server_config(&self) -> Result<Arc<ServerConfig>> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds in seconds with only a C compiler"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth();
        let config = if let Some((cert, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            let chain: Vec<_> = CertificateDer::pem_file_iter(cert)
                .and_then(Iterator::collect)
                .with_context(|| format!("cannot read a certificate from {}", cert.display()))?;
            let secret = PrivateKeyDer::from_pem_file(key)
                .with_context(|| format!("cannot read a key from {}", key.display()))?;
            builder
                .with_single_cert(chain, secret)
                .with_context(|| format!("cannot serve {} with {}", cert.display(), key.display()))?
        } else {
            let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
            builder.with_single_cert(vec![made.cert.into()], made.signing_key.into())?
        };
        Ok(Arc::new(config))
    }
}
