//! systemd's notify protocol. Without `NOTIFY_SOCKET` none of this does anything.

use std::sync::Arc;

use berthd_api::App;
use sd_notify::NotifyState;

pub fn ready() {
    notify(&[NotifyState::Ready]);
}

/// [`ready`] ends it.
pub fn reloading() {
    let now = NotifyState::monotonic_usec_now();
    notify(&[NotifyState::Reloading].into_iter().chain(now).collect::<Vec<_>>());
}

pub fn stopping() {
    notify(&[NotifyState::Stopping]);
}

/// Feeds the watchdog for as long as the threads that admit run and can get at the state. An API server
/// that is away is no reason to stop: a restart would not bring it back.
pub async fn feed_watchdog(app: Arc<App>) {
    let Some(patience) = sd_notify::watchdog_enabled() else { return };
    loop {
        drop(app.mirror().snapshot());
        notify(&[NotifyState::Watchdog]);
        tokio::time::sleep(patience / 3).await;
    }
}

fn notify(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}
