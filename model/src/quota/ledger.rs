//! The arithmetic of one resource in one quota, and how a change travels upwards.

use std::ops::{AddAssign, Neg, Sub};

use smallvec::SmallVec;

use super::{Account, Link, QuotaTree};
use crate::{Amount, Name};

/// The sums of some pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Of all that count.
    pub request: Amount,
    /// Of those that are bound.
    pub used: Amount,
}

/// What a quota adds to its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    pub capped: Amount,
    pub used: Amount,
    pub guaranteed: Amount,
}

/// The terms of one resource in one quota.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub min: Amount,
    pub max: Option<Amount>,
    /// Its own pods. They count only if max names the resource, but are summed either way, so that a new
    /// key in max needs no recount.
    pub own: Usage,
    /// The sum over its linked children.
    pub children: Flow,
}

/// The figures of one resource in one quota.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// Its own pods and its children's `capped`; at least min if it does not lend.
    pub request: Amount,
    /// `request`, at most max.
    pub capped: Amount,
    /// The bound pods in it and below it.
    pub used: Amount,
    /// Its own bound pods and its children's `guaranteed`.
    pub allocated: Amount,
    /// `allocated`, at least min.
    pub guaranteed: Amount,
}

impl Line {
    pub fn figures(&self, lends: bool) -> Figures {
        let own = if self.max.is_some() { self.own } else { Usage::default() };
        let demand = own.request + self.children.capped;
        let request = if lends { demand } else { demand.max(self.min) };
        let allocated = own.used + self.children.guaranteed;
        Figures {
            request,
            capped: self.max.map_or(request, |max| request.min(max)),
            used: own.used + self.children.used,
            allocated,
            guaranteed: allocated.max(self.min),
        }
    }

    pub(super) fn flow(&self, lends: bool) -> Flow {
        let Figures { capped, used, guaranteed, .. } = self.figures(lends);
        Flow { capped, used, guaranteed }
    }
}

/// What to add to one line.
pub(super) struct Posting<'r> {
    pub resource: &'r Name,
    pub own: Usage,
    pub children: Flow,
}

impl QuotaTree {
    /// Adds to the lines of a quota, and passes the difference that it makes to each quota above.
    pub(super) fn post<'r>(&mut self, quota: &Name, postings: impl Iterator<Item = Posting<'r>>) {
        let mut postings: SmallVec<Posting<'r>, 4> = postings.collect();
        let mut next = Some(quota.clone());
        while let Some(name) = next.filter(|_| !postings.is_empty()) {
            self.note_write(&name);
            let Some(account) = self.accounts.get_mut(&name).map(Account::edit) else { return };
            let lends = account.lends;
            postings.retain_mut(|Posting { resource, own, children }| {
                *children = account.ledger.update(resource, |line| {
                    let before = line.flow(lends);
                    line.own += std::mem::take(own);
                    line.children += *children;
                    line.flow(lends) - before
                });
                *children != Flow::default()
            });
            next = if let Link::Below(parent) = &account.link { Some(parent.clone()) } else { None };
        }
    }
}

macro_rules! fieldwise {
    ($type:ident: $($field:ident),+) => {
        impl AddAssign for $type {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)+
            }
        }

        impl Sub for $type {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self { $($field: self.$field - other.$field),+ }
            }
        }

        impl Neg for $type {
            type Output = Self;
            fn neg(self) -> Self {
                Self::default() - self
            }
        }
    };
}

fieldwise!(Usage: request, used);
fieldwise!(Flow: capped, used, guaranteed);
