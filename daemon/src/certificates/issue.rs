//! One generation of berthd's credentials.

use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use berthd_model::Time;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};

use crate::tls::PROVIDER;

pub const DAY: i64 = 24 * 60 * 60;
const LIFETIME: i64 = 365 * DAY;
/// Leaves four months to notice a renewal that cannot finish.
const RENEWAL_AGE: i64 = 240 * DAY;
/// For an API server whose clock is behind.
const BACKDATING: i64 = DAY;

/// A secret path and, unless the operator brings one, a certificate. It has no `Debug`, so no log gets it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    pub path: String,
    pub renew_at: Time,
    pub expires: Time,
    /// The names in the certificate. Without any there is none.
    pub hosts: BTreeSet<String>,
    pub pems: Option<Pems>,
}

/// The CA's key signs this one certificate and is thrown away, so there is none to steal.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pems {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

impl Issue {
    pub fn new(hosts: BTreeSet<String>, now: Time) -> Result<Self> {
        let expires = now.plus(LIFETIME);
        let pems =
            (!hosts.is_empty()).then(|| Pems::new(&hosts, now.plus(-BACKDATING), expires)).transpose()?;
        Ok(Self { path: random_hex()?, renew_at: now.plus(RENEWAL_AGE), expires, hosts, pems })
    }
}

impl Pems {
    fn new(hosts: &BTreeSet<String>, from: Time, until: Time) -> Result<Self> {
        let date = |time: Time| (UNIX_EPOCH + Duration::from_secs(time.since(Time(0)))).into();
        let params = |name: String, hosts: Vec<String>| {
            CertificateParams::new(hosts).map(|mut params| {
                params.distinguished_name.push(DnType::CommonName, name);
                (params.not_before, params.not_after) = (date(from), date(until));
                params
            })
        };
        // Two CAs share a bundle during a rotation, and some clients try only the first of a name.
        let mut ca = params(format!("berthd CA {:.8}", random_hex()?), Vec::new())?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];

        let mut leaf = params("berthd".to_owned(), hosts.iter().cloned().collect())?;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;

        let (ca_key, key) = (KeyPair::generate()?, KeyPair::generate()?);
        Ok(Self {
            ca: ca.self_signed(&ca_key)?.pem(),
            certificate: leaf.signed_by(&key, &Issuer::new(ca, ca_key))?.pem(),
            key: key.serialize_pem(),
        })
    }
}

/// 128 bits, in the lower-case hex that a Service's path may hold.
fn random_hex() -> Result<String> {
    let mut bytes = [0; 16];
    PROVIDER.secure_random.fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}
