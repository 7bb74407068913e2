//! The latest decisions that did something, or would have.
//!
//! Denials, warnings and changes each have a ring of their own, so that a burst of one cannot push out the
//! others. A request that was allowed as it came is not kept, and takes no lock. Nothing here holds a patch,
//! which is the only part of a decision that has the object's values.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use berthd_model::Time;
use berthd_policy::{Changed, Changes, Decision, Denial, Rule, Stage};
use parking_lot::Mutex;

use crate::freshness;

/// Decisions in each ring.
const KEPT: usize = 500;
/// The bounds of one entry. Real ones are far smaller, but names and keys come from whoever sends the object.
const MOST_CHANGES: usize = 48;
const MOST_WARNINGS: usize = 4;
const LONGEST_NAME: usize = 384;
const LONGEST_MESSAGE: usize = 1024;

pub(crate) struct Kept {
    /// Later ones have larger ids.
    pub id: u64,
    pub time: Time,
    pub stage: Stage,
    pub decision: Decision,
    /// Whether something had to be left out.
    pub truncated: bool,
}

#[derive(Default)]
pub(crate) struct Recent {
    last_id: AtomicU64,
    rings: [Mutex<VecDeque<Arc<Kept>>>; 3],
}

impl Recent {
    pub fn record(&self, stage: Stage, mut decision: Decision) {
        let shadows = &decision.shadowed;
        let ring = if decision.denial.is_some() || shadows.iter().any(|shadow| shadow.denial.is_some()) {
            0
        } else if !decision.warnings.is_empty() || shadows.iter().any(|shadow| !shadow.warnings.is_empty()) {
            1
        } else if !decision.changes.is_empty() || !shadows.is_empty() {
            2
        } else {
            return;
        };
        (decision.patch, decision.misses, decision.uid) = Default::default();
        let mut shears = Shears::default();
        shears.text(&mut decision.subject, LONGEST_NAME);
        if decision.namespace.len() > LONGEST_NAME {
            decision.namespace =
                decision.namespace[..decision.namespace.floor_char_boundary(LONGEST_NAME)].into();
        }
        shears.outcome(&mut decision.denial, &mut decision.changes, &mut decision.warnings);
        for shadow in &mut decision.shadowed {
            shears.outcome(&mut shadow.denial, &mut shadow.changes, &mut shadow.warnings);
        }
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let kept = Arc::new(Kept { id, time: freshness::now(), stage, decision, truncated: shears.cut });
        // The oldest is freed after the lock is.
        let _oldest = {
            let mut ring = self.rings[ring].lock();
            let oldest = if ring.len() == KEPT { ring.pop_front() } else { None };
            ring.push_back(kept);
            oldest
        };
    }

    /// All that are kept, newest first.
    pub fn all(&self) -> Vec<Arc<Kept>> {
        let mut all = Vec::with_capacity(self.rings.len() * KEPT);
        self.rings.iter().for_each(|ring| all.extend(ring.lock().iter().cloned()));
        all.sort_unstable_by_key(|kept| std::cmp::Reverse(kept.id));
        all
    }
}

#[derive(Default)]
struct Shears {
    cut: bool,
}

impl Shears {
    fn text(&mut self, text: &mut String, longest: usize) {
        if text.len() > longest {
            *text = format!("{}…", &text[..text.floor_char_boundary(longest)]);
            self.cut = true;
        }
    }

    fn list<T>(&mut self, list: &mut Vec<T>, most: usize) {
        if list.len() > most {
            list.truncate(most);
            list.shrink_to_fit();
            self.cut = true;
        }
    }

    fn changes(&mut self, changes: &mut Changes) {
        if changes.len() > MOST_CHANGES || changes.iter().any(|change| change.path.len() > LONGEST_NAME) {
            for Changed { rule, path } in std::mem::take(changes).iter().take(MOST_CHANGES) {
                let mut path = path.to_owned();
                self.text(&mut path, LONGEST_NAME);
                changes.push(Changed { rule, path: &path });
            }
            self.cut = true;
        }
    }

    fn outcome(
        &mut self,
        denial: &mut Option<Denial>,
        changes: &mut Changes,
        warnings: &mut Vec<(Rule, String)>,
    ) {
        self.changes(changes);
        self.list(warnings, MOST_WARNINGS);
        let messages = warnings
            .iter_mut()
            .map(|(_, text)| text)
            .chain(denial.as_mut().map(|denial| &mut denial.message));
        messages.for_each(|message| self.text(message, LONGEST_MESSAGE));
    }
}
