//! The credentials that replicas share, and the steps of a rotation.
//!
//! ```text
//! Prepare ─ the API server has the CA ─> Schedule ─ overlap ─> Promote ─ overlap ─> Retire
//! ```
//!
//! What is registered and what is served depend on the keyring alone, not on a replica's clock or flags, so
//! replicas cannot disagree. Any of them takes the step that is due; the Secret's version lets one win.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use berthd_model::Time;
use serde::{Deserialize, Serialize};

use super::issue::{Issue, Pems};

/// An operator's CA stays in the bundle for this long after a replica last said that it uses it.
pub(super) const VOUCHED_SECONDS: i64 = 60 * 60;

/// What one replica needs of the keyring.
#[derive(Clone, Debug, PartialEq)]
pub struct Wish {
    /// The names that it is called by; none if it serves the operator's certificate.
    pub hosts: BTreeSet<String>,
    /// The operator's CAs that it serves under or is about to, in PEM.
    pub authorities: Vec<String>,
    pub overlap_seconds: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Keyring {
    current: Issue,
    next: Option<Issue>,
    /// Unset until the API server has been told to trust `next`.
    promote_at: Option<Time>,
    /// With the time at which it goes.
    previous: Option<(Issue, Time)>,
    /// The operator's CAs, each with the time at which it goes.
    authorities: BTreeMap<String, Time>,
    /// The last request for a rotation that was taken up.
    request: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The certificate has run out, so there is nothing left to overlap with.
    Replace,
    Vouch,
    Forget,
    Prepare,
    Schedule,
    Promote,
    Retire,
}

impl Keyring {
    pub fn new(wish: &Wish, request: &str, now: Time) -> Result<Self> {
        Ok(Self {
            current: Issue::new(wish.hosts.clone(), now)?,
            next: None,
            promote_at: None,
            previous: None,
            authorities: BTreeMap::new(),
            request: request.to_owned(),
        })
    }

    fn issues(&self) -> impl Iterator<Item = &Issue> {
        [&self.current].into_iter().chain(&self.next).chain(self.previous.iter().map(|(issue, _)| issue))
    }

    /// Every CA that a replica may serve under, in PEM.
    pub fn bundle(&self) -> String {
        let own = self.issues().filter_map(|issue| Some(issue.pems.as_ref()?.ca.as_str()));
        self.authorities.keys().map(String::as_str).chain(own).collect()
    }

    /// The secret path to register.
    pub fn path(&self) -> &str {
        &self.current.path
    }

    /// The secret paths to answer on.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.issues().map(|issue| issue.path.as_str())
    }

    /// What a replica that is called by `hosts` serves. One with a new name cannot wait for the overlap.
    pub fn certificate(&self, hosts: &BTreeSet<String>) -> Option<&Pems> {
        self.issues().find(|issue| !hosts.is_empty() && issue.hosts.is_superset(hosts))?.pems.as_ref()
    }

    /// Whether every certificate can be served.
    pub fn is_sound(&self) -> bool {
        self.issues().all(|issue| match &issue.pems {
            Some(pems) => crate::tls::identity(pems.certificate.as_bytes(), pems.key.as_bytes()).is_ok(),
            None => issue.hosts.is_empty(),
        })
    }

    /// Starts a rotation whatever the age.
    pub fn renew_now(&mut self) {
        self.current.renew_at = Time(0);
    }

    /// The step to take now. `is_trusted` tells whether the API server has [`Self::bundle`].
    pub fn due(&self, wish: &Wish, request: &str, is_trusted: bool, now: Time) -> Option<Step> {
        let is_fading =
            |pem| self.authorities.get(pem).is_none_or(|until| *until < now.plus(VOUCHED_SECONDS * 2 / 3));
        let is_named = self.next.as_ref().unwrap_or(&self.current).hosts.is_superset(&wish.hosts);
        let is_asked = !request.is_empty() && request != self.request;
        let steps = [
            (Step::Replace, self.current.expires <= now),
            (Step::Vouch, wish.authorities.iter().any(is_fading)),
            (Step::Forget, self.authorities.values().any(|until| *until < now)),
            (Step::Prepare, !is_named || (self.next.is_none() && (is_asked || self.current.renew_at <= now))),
            (Step::Schedule, is_trusted && self.next.is_some() && self.promote_at.is_none()),
            (Step::Promote, is_trusted && self.promote_at.is_some_and(|time| time < now)),
            (Step::Retire, self.previous.as_ref().is_some_and(|(_, until)| *until < now)),
        ];
        steps.into_iter().find_map(|(step, is_due)| is_due.then_some(step))
    }

    pub fn take(&mut self, step: Step, wish: &Wish, request: &str, now: Time) -> Result<()> {
        match step {
            Step::Replace => {
                *self = Self {
                    authorities: std::mem::take(&mut self.authorities),
                    ..Self::new(wish, request, now)?
                };
            }
            Step::Vouch => {
                self.authorities
                    .extend(wish.authorities.iter().map(|pem| (pem.clone(), now.plus(VOUCHED_SECONDS))));
            }
            Step::Forget => self.authorities.retain(|_, until| *until >= now),
            Step::Prepare => {
                // A replica that adds its names keeps the others', or two would take turns for ever.
                let newest = &self.next.as_ref().unwrap_or(&self.current).hosts;
                let hosts =
                    if newest.is_superset(&wish.hosts) { wish.hosts.clone() } else { newest | &wish.hosts };
                (self.next, self.promote_at) = (Some(Issue::new(hosts, now)?), None);
                self.request = request.to_owned();
            }
            Step::Schedule => self.promote_at = Some(now.plus(wish.overlap_seconds)),
            Step::Promote => {
                self.promote_at = None;
                if let Some(next) = self.next.take() {
                    let outgoing = std::mem::replace(&mut self.current, next);
                    self.previous = Some((outgoing, now.plus(wish.overlap_seconds)));
                }
            }
            Step::Retire => self.previous = None,
        }
        Ok(())
    }
}
