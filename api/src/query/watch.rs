//! `/v1/quotas?watch=true`: a line of JSON for each quota, then one for each change.
//!
//! A stream has no queue. It remembers the tree that its client last heard of, and whenever the client is
//! ready for more it sends the next part of the difference to a newer one. So changes coalesce, and a slow
//! client costs two trees that share most of their memory with the mirror's.

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use berthd_model::quota::QuotaTree;
use berthd_model::{Kind, Name};
use http::{StatusCode, header};
use serde::Serialize;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep};
use utoipa::ToSchema;

use super::page::Filter;
use super::quotas::{QuotaItem, SOURCES};
use super::require_mirrored;
use crate::{ApiError, App, freshness};

/// How often a stream looks for changes.
const TICK: Duration = Duration::from_millis(250);
/// The longest silence.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// About how much is serialised before the client must take it.
const CHUNK_BYTES: usize = 64 << 10;

/// One line of a watch.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = WatchEvent)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
pub enum Event<'s> {
    Added(QuotaItem<'s>),
    Modified(QuotaItem<'s>),
    /// Gone, or no longer passing the filters. It is given as it was last sent.
    Deleted(QuotaItem<'s>),
    /// The lines so far add up to one consistent state. The first ends the quotas that existed at the start.
    Bookmark {
        stale: &'s [String],
    },
    /// The last line.
    Error(ApiError),
}

impl Event<'_> {
    fn write(&self, lines: &mut Vec<u8>) {
        serde_json::to_writer(&mut *lines, self).expect("an event has only strings for keys");
        lines.push(b'\n');
    }
}

/// Tells whether a quota passes the filters.
type Wanted = Arc<dyn Fn(&QuotaItem<'_>) -> bool + Send + Sync>;

/// Answers with a stream that lasts until the client leaves or the daemon drains.
pub fn start(app: Arc<App>, filter: &Filter) -> Result<Response, ApiError> {
    if filter.limit.is_some() || filter.after.is_some() {
        return Err(ApiError::bad_request("a watch has no pages: leave out limit and continue"));
    }
    let wanted = Arc::new(filter.quotas()?);
    let (tree, stale) = look(&app)?;
    let place = app.watches.clone().try_acquire_owned().map_err(|_| {
        let cause = format!("{} watches are open, which is the limit; close one", app.limits.watches);
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, cause)
    })?;
    let difference = Difference { old: None, new: tree, after: Some(Name::default()) };
    let watch = Watch { app, wanted, difference, stale, _place: place };
    let chunks = futures::stream::unfold(Some(watch), async |watch| {
        let mut watch = watch?;
        let next = watch.next().await;
        let watch = next.is_ok().then_some(watch);
        let lines = next.unwrap_or_else(|error| {
            let mut line = Vec::new();
            Event::Error(error).write(&mut line);
            line
        });
        Some((Ok::<_, ApiError>(lines), watch))
    });
    let headers = [(header::CONTENT_TYPE, "application/x-ndjson"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

/// The tree as it is now and what may make it out of date, in constant time.
fn look(app: &App) -> Result<(Arc<QuotaTree>, Vec<String>), ApiError> {
    if app.is_draining() {
        return Err(ApiError::unavailable("berthd is shutting down; watch again"));
    }
    let state = app.mirror.snapshot();
    require_mirrored(&state, Kind::Quota)?;
    let stale = SOURCES.iter().filter_map(|kind| freshness::trouble(&state, *kind));
    Ok((Arc::new(state.quota_tree().clone()), stale.collect()))
}

struct Watch {
    app: Arc<App>,
    wanted: Wanted,
    difference: Difference,
    stale: Vec<String>,
    _place: OwnedSemaphorePermit,
}

impl Watch {
    /// Waits until there is something to say.
    async fn next(&mut self) -> Result<Vec<u8>, ApiError> {
        let (start, was_fresh) = (Instant::now(), self.stale.is_empty());
        // A difference that is partly sent needs its bookmark, even if the rest turns out to be empty.
        let mut owed = self.difference.after.is_some();
        loop {
            if self.difference.after.is_none() {
                sleep(TICK).await;
            }
            let (tree, stale) = look(&self.app)?;
            if self.difference.after.is_none() {
                self.difference.aim_at(tree);
                self.stale = stale;
            }
            let mut lines = self.changes().await?;
            if self.difference.after.is_some() {
                return Ok(lines);
            }
            owed |= !lines.is_empty() || self.stale.is_empty() != was_fresh;
            if owed || start.elapsed() >= HEARTBEAT {
                Event::Bookmark { stale: &self.stale }.write(&mut lines);
                return Ok(lines);
            }
        }
    }

    async fn changes(&mut self) -> Result<Vec<u8>, ApiError> {
        if self.difference.after.is_none() {
            return Ok(Vec::new());
        }
        let (mut difference, wanted) = (self.difference.clone(), self.wanted.clone());
        let work = self.app.offload(move |_| Ok((difference.take(&wanted), difference)));
        let lines;
        (lines, self.difference) = work.await?;
        Ok(lines)
    }
}

/// The way from the tree that the client knows to a newer one, in order of name.
#[derive(Clone)]
struct Difference {
    old: Option<Arc<QuotaTree>>,
    new: Arc<QuotaTree>,
    /// The last name that has been dealt with; unset once all have.
    after: Option<Name>,
}

impl Difference {
    fn aim_at(&mut self, tree: Arc<QuotaTree>) {
        if !self.new.is(&tree) {
            self.old = Some(std::mem::replace(&mut self.new, tree));
            self.after = Some(Name::default());
        }
    }

    /// The next chunk of events.
    fn take(&mut self, wanted: &Wanted) -> Vec<u8> {
        let rest = (Excluded(self.after.take().unwrap_or_default()), Unbounded);
        let mut lines = Vec::new();
        let (old, new) = (self.old.as_deref(), &*self.new);
        let mut names = [old, Some(new)]
            .map(|tree| tree.into_iter().flat_map(|tree| tree.names().range(rest.clone())).peekable());
        while let Some(name) = names.iter_mut().filter_map(|names| names.peek().copied()).min() {
            for names in &mut names {
                names.next_if_eq(&name);
            }
            if let Some(event) = event(old, new, name, wanted) {
                event.write(&mut lines);
            }
            if lines.len() >= CHUNK_BYTES {
                self.after = Some(name.clone());
                return lines;
            }
        }
        drop(names);
        self.old = None;
        lines
    }
}

fn event<'s>(
    old: Option<&'s QuotaTree>,
    new: &'s QuotaTree,
    name: &'s str,
    wanted: &Wanted,
) -> Option<Event<'s>> {
    // Most quotas are untouched, but any change anywhere can move their runtime.
    let untouched = |old: &QuotaTree| {
        old.account(name).zip(new.account(name)).is_some_and(|(old, new)| old.is(new))
            && old.runtime(name) == new.runtime(name)
    };
    if old.is_some_and(untouched) {
        return None;
    }
    let item = |tree| Some(QuotaItem::brief(tree, name).filter(|item| wanted(item))?.with_runtime(tree));
    match (old.and_then(item), item(new)) {
        (None, new) => new.map(Event::Added),
        (Some(old), None) => Some(Event::Deleted(old)),
        (Some(old), Some(new)) => (old != new).then_some(Event::Modified(new)),
    }
}
