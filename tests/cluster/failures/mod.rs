//! The daemon when it is killed, its disk lies, or the API server is gone.

mod crashes;
#[cfg(target_os = "linux")]
mod disk;
mod outages;

use std::sync::atomic::{AtomicBool, Ordering};

/// Repeats `background` on another thread for as long as `foreground` runs.
fn meanwhile<T>(mut background: impl FnMut() + Send, foreground: impl FnOnce() -> T) -> T {
    struct Stop<'f>(&'f AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let stopped = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop = Stop(&stopped);
        scope.spawn(|| {
            while !stopped.load(Ordering::Relaxed) {
                background();
            }
        });
        foreground()
    })
}
