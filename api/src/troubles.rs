//! What the daemon's background work has to report.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// The present trouble of each topic.
#[derive(Default)]
pub struct Troubles(Mutex<BTreeMap<&'static str, String>>);

impl Troubles {
    /// Sets or clears the line that `/v1/status` shows for `topic`. Only a change is logged.
    pub fn report(&self, topic: &'static str, trouble: Option<String>) {
        let mut troubles = self.0.lock();
        match trouble {
            Some(trouble) if troubles.get(topic) != Some(&trouble) => {
                tracing::warn!(topic, trouble, "trouble");
                troubles.insert(topic, trouble);
            }
            None if troubles.remove(topic).is_some() => tracing::info!(topic, "the trouble is over"),
            _ => {}
        }
    }

    pub(crate) fn topics(&self) -> Vec<&'static str> {
        self.0.lock().keys().copied().collect()
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.0.lock().iter().map(|(topic, trouble)| format!("{topic}: {trouble}")).collect()
    }
}
