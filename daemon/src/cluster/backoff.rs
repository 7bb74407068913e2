//! How long to wait after a failure.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);

/// Delays that double up to a limit. Each is drawn from the upper half of its range, so that replicas
/// and kinds do not return to a recovering API server all at once.
pub(crate) struct Backoff {
    next: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self { next: FIRST }
    }

    pub fn delay(&mut self, limit: Duration) -> Duration {
        let range = self.next.min(limit);
        self.next = range * 2;
        range.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_limit_with_jitter() {
        fastrand::seed(1);
        let mut backoff = Backoff::new();
        let ranges = [250, 500, 1000, 2000, 3000, 3000];
        let delays = ranges.map(|_| backoff.delay(Duration::from_secs(3)).as_millis());
        assert!(
            delays.iter().zip(ranges).all(|(delay, range)| (range / 2..=range).contains(delay)),
            "{delays:?}"
        );
        assert_ne!(delays[4], delays[5]);
    }
}
