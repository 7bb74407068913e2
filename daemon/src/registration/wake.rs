//! Watches that only say "look again". The objects are few, and a fresh read cannot be behind.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

use crate::cluster::{Action, ApiError, Backoff, Client};

/// Each watch begins with the present objects, so this is also how often they are read anyway.
const PERIOD: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Rings `bell` whenever the collection at `path` may have changed. While it cannot be watched, that is
/// every few seconds.
pub async fn ring_on_change(client: Client, path: String, bell: Arc<Notify>) {
    let mut backoff = Backoff::new();
    loop {
        match watch(&client, &path, &bell).await {
            Ok(true) => backoff = Backoff::new(),
            Ok(false) | Err(_) => sleep(backoff.delay(LONGEST_PAUSE)).await,
        }
        // A deletion between two watches is in neither.
        bell.notify_one();
    }
}

/// Tells whether the watch lasted as long as was asked.
async fn watch(client: &Client, path: &str, bell: &Notify) -> Result<bool, ApiError> {
    let mut watch = client.watch(path, None, PERIOD).await?;
    while let Some(events) = watch.next().await? {
        for event in events.iter() {
            if event?.action != Action::Bookmark {
                bell.notify_one();
            }
        }
    }
    Ok(watch.has_run_its_course())
}
