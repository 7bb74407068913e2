//! Who writes a configuration when replicas want different things, as they do during a rollout.
//!
//! The configuration names the plan that it was written from. A replica with news (it has started, or its
//! plan has changed) writes, once. From then on it repairs its own plan and leaves another's alone, but asks
//! now and then whether anybody still holds that one, and takes over if nobody answers. So the latest plan
//! wins, a rollback is followed, and the webhooks never flap. No clocks are compared.

use std::time::{Duration, Instant};

use crate::cluster::Backoff;

/// Between questions. Most disagreements end sooner, when the other replica reloads too.
const QUESTION_INTERVAL: Duration = Duration::from_secs(20);
/// For the holder to answer.
const ANSWER_TIME: Duration = Duration::from_secs(10);

const LONGEST_REPAIR_PAUSE: Duration = Duration::from_secs(30);
/// Without a repair for this long, the next is prompt again.
const PEACE: Duration = Duration::from_secs(120);

/// What a replica finds in a configuration.
pub struct Found<'a> {
    /// Its webhooks are the ones that this replica wants.
    pub is_right: bool,
    /// This replica has had them just so before, so somebody has undone that.
    pub is_undone: bool,
    /// The plan that they were written from, if a replica wrote them.
    pub plan: Option<&'a str>,
    pub question: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Rest,
    /// Set the webhooks and the plan, and take any question away.
    Write,
    Ask,
}

enum Dissent {
    Waiting { ask_at: Instant },
    Asked { question: String, take_over_at: Instant },
}

/// One replica's standing towards one configuration.
#[derive(Default)]
pub struct Claim {
    /// The last plan that it has seen in force.
    announced: Option<String>,
    dissent: Option<Dissent>,
    overruled: bool,
    /// The earliest time of the next repair, and the pauses after that.
    repairs: Option<(Instant, Backoff)>,
    repair_is_waiting: bool,
}

impl Claim {
    pub fn decide(&mut self, plan: &str, found: &Found<'_>, now: Instant) -> Move {
        self.repair_is_waiting = false;
        if found.is_right {
            self.holds(plan);
            return if found.question.is_some() { Move::Write } else { Move::Rest };
        }
        if self.announced.as_deref() != Some(plan) {
            return Move::Write;
        }
        if found.plan.is_some_and(|theirs| theirs != plan) {
            return self.dissent(found.question, now);
        }
        self.dissent = None;
        if found.is_undone { self.repair(now) } else { Move::Write }
    }

    /// Notes that `plan` is in force.
    pub fn holds(&mut self, plan: &str) {
        (self.announced, self.dissent, self.overruled) = (Some(plan.to_owned()), None, false);
    }

    fn dissent(&mut self, standing: Option<&str>, now: Instant) -> Move {
        match (&self.dissent, standing) {
            (Some(Dissent::Asked { question, take_over_at }), Some(standing)) if question == standing => {
                return if now >= *take_over_at { Move::Write } else { Move::Rest };
            }
            // Anybody's question will do.
            (_, Some(standing)) => {
                self.dissent =
                    Some(Dissent::Asked { question: standing.to_owned(), take_over_at: now + ANSWER_TIME });
            }
            (Some(Dissent::Waiting { ask_at }), None) if now >= *ask_at => return Move::Ask,
            (Some(Dissent::Waiting { .. }), None) => {}
            (Some(Dissent::Asked { .. }) | None, None) => {
                self.overruled |= self.dissent.is_some();
                self.dissent = Some(Dissent::Waiting { ask_at: now + QUESTION_INTERVAL });
            }
        }
        Move::Rest
    }

    /// Notes that this replica has put `question`, which may be answered before it looks again.
    pub fn asked(&mut self, question: &str, now: Instant) {
        self.dissent(Some(question), now);
    }

    /// Something that is no replica may be just as stubborn.
    fn repair(&mut self, now: Instant) -> Move {
        self.repairs.take_if(|(next, _)| now > *next + PEACE);
        let (next, pauses) = self.repairs.get_or_insert_with(|| (now, Backoff::new()));
        self.repair_is_waiting = now < *next;
        if self.repair_is_waiting {
            return Move::Rest;
        }
        *next = now + pauses.delay(LONGEST_REPAIR_PAUSE);
        Move::Write
    }

    /// Whether [`Self::decide`] would now move, though the configuration is as it was.
    pub fn is_due(&self, now: Instant) -> bool {
        match &self.dissent {
            Some(Dissent::Waiting { ask_at: at } | Dissent::Asked { take_over_at: at, .. }) => now >= *at,
            None => self.repair_is_waiting && self.repairs.as_ref().is_some_and(|(next, _)| now >= *next),
        }
    }

    pub fn trouble(&self) -> Option<&'static str> {
        let overruled =
            "follows a replica with another version or configuration, for as long as that one runs";
        let undone = "keeps being changed by something else; make that leave its webhooks alone";
        self.overruled.then_some(overruled).or(self.repair_is_waiting.then_some(undone))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A configuration, and what has been done to it.
    #[derive(Default)]
    struct Stored {
        webhooks: &'static str,
        plan: Option<&'static str>,
        question: Option<String>,
        changes: usize,
        writes: usize,
    }

    impl Stored {
        fn visit(&mut self, (claim, plan): &mut (Claim, &'static str), now: Instant) {
            let question = self.question.as_deref();
            let found =
                Found { is_right: self.webhooks == *plan, is_undone: true, plan: self.plan, question };
            match claim.decide(plan, &found, now) {
                Move::Rest => return,
                Move::Ask => claim.asked(self.question.insert(self.writes.to_string()), now),
                Move::Write => {
                    self.changes += usize::from(self.webhooks != *plan);
                    (self.webhooks, self.plan, self.question) = (*plan, Some(*plan), None);
                    claim.holds(plan);
                }
            }
            self.writes += 1;
        }
    }

    #[test]
    fn the_newest_plan_holds_without_flapping_until_its_replicas_are_gone() {
        let (mut stored, start) = (Stored::default(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        let mut replicas = ["old", "old", "new"].map(|plan| (Claim::default(), plan));
        for second in 0..600 {
            replicas.iter_mut().for_each(|replica| stored.visit(replica, at(second)));
            assert_eq!(stored.webhooks, "new");
        }
        assert_eq!(stored.changes, 2);
        assert!(stored.writes <= 2 + 4 * 600 / QUESTION_INTERVAL.as_secs() as usize, "{}", stored.writes);
        assert!(replicas[0].0.trouble().is_some() && replicas[2].0.trouble().is_none());

        for second in 600..635 {
            replicas[..2].iter_mut().for_each(|replica| stored.visit(replica, at(second)));
        }
        assert_eq!((stored.webhooks, stored.changes), ("old", 3));
        assert!(replicas.iter().all(|(claim, _)| claim.trouble().is_none()));
    }

    #[test]
    fn a_change_by_hand_is_undone_at_once_and_a_stubborn_one_ever_more_slowly() {
        let (mut stored, start) = (Stored::default(), Instant::now());
        let mut replica = (Claim::default(), "ours");
        for tick in 0..6000 {
            stored.visit(&mut replica, start + Duration::from_millis(100 * tick));
            assert!(tick > 1 || stored.webhooks == "ours");
            stored.webhooks = "theirs";
        }
        assert!((20..60).contains(&stored.writes), "{} in ten minutes", stored.writes);
    }
}
