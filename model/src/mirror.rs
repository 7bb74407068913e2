//! The one [`State`] that a daemon's threads share.

use std::sync::Arc;

use parking_lot::RwLock;

use crate::State;

/// A handle on the current state. Readers hold the lock only to take a reference, so no query, however
/// long, holds up the writer or admission. The writer changes the state in place, and copies just the
/// parts that a reader still has.
#[derive(Clone, Debug)]
pub struct Mirror(Arc<RwLock<Arc<State>>>);

impl Mirror {
    pub fn new(state: State) -> Self {
        Self(Arc::new(RwLock::new(Arc::new(state))))
    }

    /// The state as it is now; later changes do not show in it.
    pub fn snapshot(&self) -> Arc<State> {
        self.0.read().clone()
    }

    /// Changes the state. Admission waits meanwhile, so keep it to a few dozen records.
    pub fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        change(Arc::make_mut(&mut self.0.write()))
    }

    /// Swaps in a state that was built aside.
    pub fn replace(&self, state: State) {
        let old = std::mem::replace(&mut *self.0.write(), Arc::new(state));
        // Freeing a large state takes a while, and must happen after the lock is released.
        drop(old);
    }
}
