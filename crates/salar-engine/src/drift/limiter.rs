//! Slows the repair of a state that keeps drifting, so that two programs never fight at full speed.

use std::time::{Duration, Instant};

/// This many repairs in a row are made at once.
const BURST: f64 = 16.0;
/// One repair is forgotten in this time.
const FORGOTTEN_IN: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// A limiter counts the recent repairs of one state.
#[derive(Default)]
pub(super) struct Limiter {
    level: f64,
    last: Option<Instant>,
    pause: Duration,
}

impl Limiter {
    /// Counts a repair, and returns the pause before the next one if that has grown.
    pub(super) fn count(&mut self, now: Instant) -> Option<Duration> {
        let passed = self.last.replace(now).map_or(Duration::ZERO, |last| now - last);
        self.level =
            ((self.level - passed.div_duration_f64(FORGOTTEN_IN)).max(0.0) + 1.0).min(BURST + 11.0);
        let doublings = (self.level - BURST).ceil() - 1.0;
        let pause = if doublings < 0.0 {
            Duration::ZERO
        } else {
            Duration::from_secs_f64(doublings.exp2()).min(LONGEST_PAUSE)
        };
        (std::mem::replace(&mut self.pause, pause) < pause).then_some(pause)
    }

    /// Returns when a repair that is wanted at this time may start.
    pub(super) fn delay(&self, time: Instant) -> Instant {
        self.last.map_or(time, |last| time.max(last + self.pause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_after_a_burst_and_ends_after_a_rest() {
        let (mut limiter, start) = (Limiter::default(), Instant::now());
        let pauses: Vec<_> =
            (0..40).filter_map(|_| Some(limiter.count(start)?.as_secs())).collect();
        assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600]);
        assert_eq!(limiter.delay(start), start + LONGEST_PAUSE);
        let later = start + Duration::from_secs(3 * 3600);
        assert_eq!((limiter.count(later), limiter.delay(later)), (None, later));
    }
}
