//! Waiting for one kind's follower, and asking it for a list.

use tokio::sync::watch;

use super::ApiError;

/// Numbers the requests for a relist.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) struct Ticket(u64);

#[derive(Default)]
struct Lists {
    requested: Ticket,
    /// The latest request that had been made when the last list began, and how that list ended.
    answered: Ticket,
    outcome: Option<Result<u64, ApiError>>,
}

/// How far a kind has come.
#[derive(Default)]
pub(super) struct Progress {
    version: watch::Sender<u64>,
    lists: watch::Sender<Lists>,
}

impl Progress {
    /// Announces a version that `State` already shows.
    pub fn reach(&self, version: u64) {
        self.version.send_replace(version);
    }

    /// Tells of every later announcement, even of the same version.
    pub fn announcements(&self) -> watch::Receiver<u64> {
        self.version.subscribe()
    }

    pub async fn reached(&self, version: u64) {
        // The sender is ours, so the channel cannot close.
        let _ = self.version.subscribe().wait_for(|&current| current >= version).await;
    }

    /// Asks for a list that begins after this call. Requests made before a list begins all share it.
    pub fn request_list(&self) -> Ticket {
        self.lists.send_modify(|lists| lists.requested.0 += 1);
        self.lists.borrow().requested
    }

    /// The version of the list that answers `ticket`, or of a later one.
    pub async fn listed(&self, ticket: Ticket) -> Result<u64, ApiError> {
        let mut lists = self.lists.subscribe();
        let answered = lists.wait_for(|lists| lists.answered >= ticket).await;
        answered.ok().and_then(|lists| lists.outcome.clone()).unwrap_or(Err(ApiError::TimedOut))
    }

    pub async fn relist_wanted(&self) {
        let _ = self.lists.subscribe().wait_for(|lists| lists.requested > lists.answered).await;
    }

    /// The requests that a list beginning now answers.
    pub fn begin_list(&self) -> Ticket {
        self.lists.borrow().requested
    }

    pub fn end_list(&self, ticket: Ticket, outcome: Result<u64, ApiError>) {
        self.lists.send_if_modified(|lists| {
            let awaited = ticket > lists.answered;
            if awaited {
                (lists.answered, lists.outcome) = (ticket, Some(outcome));
            }
            awaited
        });
    }
}
