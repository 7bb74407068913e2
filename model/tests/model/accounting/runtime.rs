//! The recount of runtime: capacity handed down from the top, again for every question.

use std::cmp::Reverse;

use berthd_model::quota::Link;

use super::generate::UNIT;
use super::recount::{List, Recount, of};

/// Where weights and what is left to share are clamped.
const CLAMP: i128 = i64::MAX as i128;

struct Sibling<'n> {
    name: &'n str,
    min: i128,
    guaranteed: i128,
    capped: i128,
    weight: i128,
    gets: i128,
    hungry: bool,
}

impl Recount<'_> {
    /// `None` for a quota that is detached, or below one that is.
    pub fn runtime(&self, name: &str) -> Option<List> {
        let link = self.link(name);
        let pool = match &link {
            Link::Apart => return Some(self.max(name)),
            Link::Top => self.pool(self.tree(name)),
            Link::Below(parent) => self.runtime(parent)?,
            _ => return None,
        };
        let mut siblings = Vec::from_iter(self.names());
        siblings.retain(|other| self.link(other) == link && self.tree(other) == self.tree(name));
        let share = |resource: String| {
            let amount = self.share(name, &siblings, &pool, &resource);
            (resource, amount)
        };
        Some(self.max(name).into_keys().map(share).collect())
    }

    fn share(&self, name: &str, siblings: &[&str], pool: &List, resource: &str) -> i128 {
        let unit = if resource == "cpu" { UNIT / 1000 } else { UNIT };
        let whole = |list: &List| {
            let amount = of(list, resource);
            amount / unit + (amount % unit).signum()
        };
        let mut siblings: Vec<Sibling> = (siblings.iter().map(|name| (name, self.figures(name))))
            .map(|(name, figures)| Sibling {
                name,
                min: whole(&self.min(name)),
                guaranteed: whole(&figures.guaranteed),
                capped: whole(&figures.capped),
                weight: whole(&self.weight(name)).clamp(0, CLAMP),
                gets: 0,
                hungry: false,
            })
            .collect();

        let total = whole(pool);
        let mins: i128 = siblings.iter().map(|sibling| sibling.min).sum();
        let scaled = self.settings.enable_min_quota_scale && pool.contains_key(resource) && total < mins;
        for sibling in &mut siblings {
            let min = match sibling.min {
                min if !scaled => min,
                _ if total <= 0 => 0,
                min => (total as f64 * min as f64 / mins as f64).trunc() as i128,
            };
            let floor = if self.settings.guarantee_usage { min.max(sibling.guaranteed) } else { min };
            sibling.hungry = sibling.capped > floor;
            sibling.gets = if !sibling.hungry && self.lends(sibling.name) { sibling.capped } else { floor };
        }

        let mut left = total - siblings.iter().map(|sibling| sibling.gets).sum::<i128>();
        while left > 0 {
            left = round(siblings.iter_mut().filter(|sibling| sibling.hungry).collect(), left.min(CLAMP));
        }
        siblings.iter().find(|sibling| sibling.name == name).unwrap().gets * unit
    }
}

/// Shares `left` by weight, and returns what was cut back.
fn round(mut hungry: Vec<&mut Sibling>, left: i128) -> i128 {
    let weights: i128 = hungry.iter().map(|sibling| sibling.weight).sum();
    if weights == 0 {
        return 0;
    }
    let mut spare = left - hungry.iter().map(|sibling| sibling.weight * left / weights).sum::<i128>();
    hungry.sort_by_key(|sibling| (Reverse(sibling.weight * left % weights), sibling.name));
    let mut cuts = 0;
    for sibling in hungry {
        sibling.gets += sibling.weight * left / weights;
        if spare > 0 && sibling.weight > 0 {
            sibling.gets += 1;
            spare -= 1;
        }
        if sibling.gets >= sibling.capped {
            cuts += sibling.gets - sibling.capped;
            (sibling.gets, sibling.hungry) = (sibling.capped, false);
        }
    }
    cuts
}
