//! Serving certificates for loopback.

use std::path::{Path, PathBuf};

use base64::prelude::*;

/// A self-signed certificate for 127.0.0.1 and localhost, and the files that hold it.
#[derive(Clone)]
pub struct Certificate {
    /// The certificate, which is also what a client must trust.
    pub pem: String,
    /// The certificate's file.
    pub cert_file: PathBuf,
    /// The private key's file.
    pub key_file: PathBuf,
}

impl Certificate {
    /// Writes `tls.crt` and `tls.key` into `folder`.
    pub fn generate(folder: &Path) -> Self {
        let made =
            rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()]).unwrap();
        let (cert_file, key_file) = (folder.join("tls.crt"), folder.join("tls.key"));
        std::fs::write(&cert_file, made.cert.pem()).unwrap();
        std::fs::write(&key_file, made.signing_key.serialize_pem()).unwrap();
        Self { pem: made.cert.pem(), cert_file, key_file }
    }

    /// The certificate as a `caBundle` or `certificate-authority-data`.
    pub fn bundle(&self) -> String {
        BASE64_STANDARD.encode(&self.pem)
    }
}
