//! The pauses between the attempts of something that may succeed later.

use std::time::{Duration, Instant};

use salar_host::interrupt;

/// A schedule of pauses that ends after a timeout. The caller's loop makes the attempts, and calls
/// [`Retry::wait`] after each one that is worth repeating.
pub struct Retry {
    started: Instant,
    timeout: Duration,
    pause: Duration,
    longest_pause: Duration,
    has_jitter: bool,
}

impl Retry {
    /// Makes a schedule whose pauses double from `first` to `longest`. Each pause is cut by up to
    /// a half at random, so that clients that collided do not collide again.
    pub fn with_backoff(timeout: Duration, first: Duration, longest: Duration) -> Self {
        let started = Instant::now();
        Self { started, timeout, pause: first, longest_pause: longest, has_jitter: true }
    }

    /// Makes a schedule whose pauses are all `interval` long.
    pub fn at_interval(timeout: Duration, interval: Duration) -> Self {
        Self { has_jitter: false, ..Self::with_backoff(timeout, interval, interval) }
    }

    /// Returns the time since the schedule was made.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Tells whether the timeout has passed, or this process has been asked to stop.
    pub fn is_expired(&self) -> bool {
        self.elapsed() >= self.timeout || interrupt::is_requested()
    }

    /// Sleeps until the next attempt is due. It returns `false` at once if the timeout has passed.
    pub fn wait(&mut self) -> bool {
        self.wait_at_least(Duration::ZERO)
    }

    /// Sleeps as [`Retry::wait`] does, but for no less than `shortest`, which a server may ask for.
    /// It returns `false` at once if that would outlast the timeout.
    pub fn wait_at_least(&mut self, shortest: Duration) -> bool {
        let left = self.timeout.saturating_sub(self.elapsed());
        if shortest >= left {
            return false;
        }
        interrupt::sleep(self.next_pause().clamp(shortest, left)).is_ok()
    }

    /// Returns the pause before the next attempt, or `None` if the timeout has passed. This is for
    /// a caller that sleeps by itself, so that it can be interrupted.
    pub fn pause(&mut self) -> Option<Duration> {
        let left = self.timeout.saturating_sub(self.elapsed());
        (!left.is_zero()).then(|| self.next_pause().min(left))
    }

    fn next_pause(&mut self) -> Duration {
        let pause = self.pause;
        self.pause = pause.saturating_mul(2).min(self.longest_pause);
        if self.has_jitter { pause - (pause / 2).mul_f64(fastrand::f64()) } else { pause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn pauses_double_up_to_the_longest() {
        let mut retry = Retry::with_backoff(Duration::MAX, SECOND, 5 * SECOND);
        for full in [SECOND, 2 * SECOND, 4 * SECOND, 5 * SECOND, 5 * SECOND] {
            assert!((full / 2..=full).contains(&retry.next_pause()));
        }
        let mut retry = Retry::at_interval(Duration::MAX, Duration::MAX);
        assert_eq!([retry.next_pause(), retry.next_pause()], [Duration::MAX; 2]);
    }

    #[test]
    fn no_wait_outlasts_the_timeout() {
        assert!(!Retry::at_interval(Duration::ZERO, SECOND).wait());
        assert!(!Retry::at_interval(SECOND, SECOND).wait_at_least(2 * SECOND));
        assert!(Retry::at_interval(Duration::MAX, Duration::ZERO).wait());
        assert_eq!(Retry::at_interval(Duration::ZERO, SECOND).pause(), None);
        assert_eq!(Retry::at_interval(Duration::MAX, SECOND).pause(), Some(SECOND));
        assert!(Retry::at_interval(60 * SECOND, Duration::MAX).pause().unwrap() <= 60 * SECOND);
    }
}
