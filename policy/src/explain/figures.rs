//! Each figure of a quota with the terms that it is made of. The values are the ledger's; only the words
//! are made here.

use berthd_model::quota::{Account, Figures, Line, Link, Usage};
use berthd_model::{Amount, Name, Quantity};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Headroom;
use crate::Context;

/// One resource of one quota.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ResourceFigures {
    #[schema(value_type = String)]
    pub resource: Name,
    pub min: Quantity,
    /// Null if its max does not name the resource. Its own pods are then not charged for it.
    pub max: Option<Quantity>,
    pub request: Figure,
    pub used: Figure,
    pub allocated: Figure,
    pub guaranteed: Figure,
    /// Null if its max does not name the resource, or if it or a quota above is detached.
    pub runtime: Option<Figure>,
    /// Null for a quota that has no object, or whose max does not name the resource.
    pub headroom: Option<Headroom>,
}

/// A value and where it comes from.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Figure {
    pub value: Quantity,
    /// Its terms, in words.
    pub how: String,
}

impl ResourceFigures {
    pub(super) fn all(context: Context<'_>, name: &str, account: &Account) -> Vec<Self> {
        let tree = context.state.quota_tree();
        let runtime = tree.runtime(name);
        let pool = match account.link() {
            Link::Below(parent) => Some((tree.runtime(parent), format!("the runtime of {parent}"))),
            Link::Top => account.object().map(|quota| (tree.pool(&quota.tree), "the tree's capacity".into())),
            _ => None,
        };
        let explain = |(resource, line): (&Name, &Line)| {
            let terms = Terms { resource, line, figures: line.figures(account.lends()), account };
            let pool = pool.as_ref().map(|(pool, whose)| (pool.of(resource), whose.as_str()));
            Self {
                resource: resource.clone(),
                min: line.min.quantity(resource),
                max: line.max.map(|max| max.quantity(resource)),
                request: terms.request(),
                used: terms.used(),
                allocated: terms.allocated(),
                guaranteed: terms.guaranteed(),
                runtime: runtime.get(resource).map(|runtime| terms.runtime(*runtime, pool)),
                headroom: account.object().and_then(|quota| Headroom::of(context, quota, resource)),
            }
        };
        let shown =
            |(_, line): &(&Name, &Line)| line.max.is_some() || line.figures(true) != Figures::default();
        let mut all: Vec<Self> = account.ledger().iter().filter(shown).map(explain).collect();
        all.sort_by_key(|figures| figures.resource.contains('/'));
        all
    }
}

struct Terms<'a> {
    resource: &'a str,
    line: &'a Line,
    figures: Figures,
    account: &'a Account,
}

impl Terms<'_> {
    fn show(&self, amount: Amount) -> Quantity {
        amount.quantity(self.resource)
    }

    fn figure(&self, value: Amount, how: String) -> Figure {
        Figure { value: self.show(value), how }
    }

    fn own(&self) -> Usage {
        if self.line.max.is_some() { self.line.own } else { Usage::default() }
    }

    /// The terms that are not zero.
    fn sum(&self, terms: &[(Amount, &str)]) -> String {
        let terms: Vec<_> = terms.iter().filter(|(amount, _)| *amount != Amount::ZERO).collect();
        match terms[..] {
            [] => "no pods".into(),
            [(_, what)] => (*what).into(),
            _ => {
                let terms = terms.iter().map(|(amount, what)| format!("{} from {what}", self.show(*amount)));
                terms.collect::<Vec<_>>().join(" + ")
            }
        }
    }

    fn request(&self) -> Figure {
        let (own, children) = (self.own(), self.line.children.capped);
        let demand = own.request + children;
        let how = if self.figures.request > demand {
            format!("its min, which it does not lend; its pods and children want {}", self.show(demand))
        } else {
            self.sum(&[
                (own.used, "its bound pods"),
                (own.request - own.used, "its pending pods"),
                (children, "its children's requests, each up to its max"),
            ])
        };
        self.figure(self.figures.request, how)
    }

    fn used(&self) -> Figure {
        let terms =
            [(self.own().used, "its bound pods"), (self.line.children.used, "the bound pods below it")];
        self.figure(self.figures.used, self.sum(&terms))
    }

    fn allocated(&self) -> Figure {
        let terms = [
            (self.own().used, "its bound pods"),
            (self.line.children.guaranteed, "its children's guarantees"),
        ];
        self.figure(self.figures.allocated, self.sum(&terms))
    }

    fn guaranteed(&self) -> Figure {
        let how = if self.figures.allocated > self.line.min {
            "what is allocated, as that is above its min"
        } else {
            "its min, as no more is allocated"
        };
        self.figure(self.figures.guaranteed, how.into())
    }

    fn runtime(&self, runtime: Amount, pool: Option<(Amount, &str)>) -> Figure {
        let Some((pool, whose)) = pool else {
            return self.figure(runtime, "its max: a built-in quota shares with no other".into());
        };
        let Figures { request, capped, .. } = self.figures;
        let part = if runtime >= request {
            if self.account.lends() { "all that it requests" } else { "what it requests or keeps" }
        } else if runtime >= capped {
            "its request, cut to its max"
        } else if runtime > self.line.min {
            "its min and its weight's share of the rest"
        } else if runtime == self.line.min {
            "its min, with nothing to spare"
        } else {
            "its min, scaled down with its siblings' to fit"
        };
        self.figure(runtime, format!("{part}, out of {} ({whose})", self.show(pool)))
    }
}
