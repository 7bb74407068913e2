//! Asking the API server about an object that the mirror may not have seen yet.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use berthd_model::{Change, Key, Kind, KindSet, Settings};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, oneshot};

use super::list::{List, collection_path, is_not_installed, read_object};
use super::{ApiError, Client};

/// The longest that one look-up may take, so that a dead connection does not hold up those behind it.
const DEADLINE: Duration = Duration::from_secs(4);

/// How many look-ups may be at the API server at once, however many different names are asked for.
const CONCURRENCY: usize = 32;

/// What to ask the API server for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// The Namespace of this name.
    Namespace(String),
    /// The PriorityClass of this name.
    PriorityClass(String),
    /// All objects of these kinds in this namespace. Kinds that are not mirrored are left out.
    Within(KindSet, String),
}

pub(super) type Found = Result<Vec<Change>, ApiError>;

impl Lookup {
    pub(super) async fn ask(&self, client: &Client, kinds: KindSet, settings: &Settings) -> Found {
        match self {
            Self::Namespace(name) => object(client, Kind::Namespace, name, settings).await,
            Self::PriorityClass(name) => object(client, Kind::PriorityClass, name, settings).await,
            Self::Within(_, namespace) if !is_name(namespace) => Ok(Vec::new()),
            Self::Within(wanted, namespace) => {
                let mirrored = wanted.iter().filter(|kind| kinds.contains(*kind));
                let lists = mirrored.map(|kind| objects_in(client, kind, namespace, settings));
                Ok(futures::future::try_join_all(lists).await?.concat())
            }
        }
    }
}

async fn object(client: &Client, kind: Kind, name: &str, settings: &Settings) -> Found {
    let missing = || Ok(vec![Change::delete(kind, Key::new("", name))]);
    if !is_name(name) {
        return missing();
    }
    match client.get::<Box<RawValue>>(&format!("{}/{name}", collection_path(kind, None)), DEADLINE).await {
        Ok(object) => Ok(vec![read_object(kind, &object, settings)?.0]),
        Err(error) if error.code() == Some(404) => missing(),
        Err(error) => Err(error),
    }
}

async fn objects_in(client: &Client, kind: Kind, namespace: &str, settings: &Settings) -> Found {
    let (mut list, mut found) =
        (List::new(client, kind, Some(namespace), settings).within(DEADLINE), Vec::new());
    loop {
        match list.page().await {
            Ok(Some(changes)) => found.extend(changes),
            Err(error) if !is_not_installed(kind, &error) => return Err(error),
            _ => return Ok(found),
        }
    }
}

/// Names come from requests and go into a URL. No Namespace or PriorityClass has one that fails this.
fn is_name(name: &str) -> bool {
    name.len() <= 253
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

/// Shares the answer to a question among those who ask it together.
///
/// Nobody joins a call that is under way, which may have been answered before their object was created.
/// They share the next, so a question has at most one call running and one waiting.
pub(super) struct Rounds<Q, A> {
    /// For each question with a call running, those who wait for the next.
    waiting: Mutex<HashMap<Q, Vec<oneshot::Sender<A>>>>,
    slots: Semaphore,
}

impl<Q: Clone + Eq + Hash, A: Clone> Rounds<Q, A> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { waiting: Mutex::default(), slots: Semaphore::new(CONCURRENCY) })
    }

    /// Queues for an answer. If the flag is set, the caller must start [`Self::serve`] for this question.
    pub fn join(&self, question: &Q) -> (oneshot::Receiver<A>, bool) {
        let (sender, receiver) = oneshot::channel();
        let mut waiting = self.waiting.lock();
        let first = !waiting.contains_key(question);
        waiting.entry(question.clone()).or_default().push(sender);
        (receiver, first)
    }

    /// Makes calls until nobody waits for this question.
    pub async fn serve<F: Future<Output = A>>(&self, question: &Q, call: impl Fn() -> F) {
        loop {
            let _slot = self.slots.acquire().await;
            let Some(askers) = self.next_round(question) else { return };
            let answer = call().await;
            askers.into_iter().for_each(|asker| _ = asker.send(answer.clone()));
        }
    }

    fn next_round(&self, question: &Q) -> Option<Vec<oneshot::Sender<A>>> {
        let mut waiting = self.waiting.lock();
        let mut askers = std::mem::take(waiting.get_mut(question)?);
        askers.retain(|asker| !asker.is_closed());
        if askers.is_empty() {
            waiting.remove(question);
            return None;
        }
        Some(askers)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use super::*;

    #[tokio::test]
    async fn those_who_arrive_during_a_call_share_the_next_one() {
        let rounds = Rounds::new();
        let (early, first) = rounds.join(&"team");
        assert!(first);
        let (calls, late) = (Cell::new(0), RefCell::new(Vec::new()));
        let call = || async {
            calls.set(calls.get() + 1);
            if calls.get() == 1 {
                late.borrow_mut().extend([rounds.join(&"team"), rounds.join(&"team")]);
            }
            calls.get()
        };
        rounds.serve(&"team", call).await;

        assert_eq!(early.await, Ok(1));
        for (answer, first) in late.take() {
            assert_eq!((answer.await, first), (Ok(2), false));
        }
        assert_eq!(calls.get(), 2);
        assert!(rounds.join(&"team").1, "a finished question is forgotten");
    }

    #[test]
    fn text_that_would_change_the_url_is_no_name() {
        assert!(is_name("system-node-critical") && is_name("high.example.com"));
        for text in ["", "..", "a/secrets", "a?watch=true", "a%2Fb", "a#b", "a b"] {
            assert!(!is_name(text), "{text:?}");
        }
    }
}
