//! Tells a new request from one that is sent again, without trusting the minion's clock.
//!
//! A request bears a nonce and a time. Nonces are remembered for a while. After that, the master
//! remembers only the range of times that the forgotten requests bore, and refuses any time in it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A range of times, by the minion's clock.
#[derive(Clone, Copy)]
struct Times {
    first: f64,
    last: f64,
}

impl Times {
    fn with(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// The times that the requests of one session have borne.
#[derive(Default)]
pub(super) struct History {
    /// The times of the requests whose nonces are remembered, in batches with the start of each.
    recent: VecDeque<(Instant, Times)>,
    forgotten: Option<Times>,
}

impl History {
    /// Notes the time of a request whose nonce is not among those of the last `memory`. Returns
    /// false if the request may be an older one.
    pub(super) fn admit(&mut self, sent: f64, now: Instant, memory: Duration) -> bool {
        while let Some((_, times)) = self.recent.pop_front_if(|(begun, _)| now - *begun >= memory) {
            self.forgotten = Some(self.forgotten.map_or(times, |older| older.with(times)));
        }
        if !sent.is_finite()
            || self.forgotten.is_some_and(|it| (it.first..=it.last).contains(&sent))
        {
            return false;
        }
        let own = Times { first: sent, last: sent };
        match self.recent.back_mut().filter(|(begun, _)| now - *begun < memory / 2) {
            Some((_, times)) => *times = times.with(own),
            None => self.recent.push_back((now, own)),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_clock_passes_and_a_forgotten_time_does_not() {
        let (start, memory) = (Instant::now(), Duration::from_secs(600));
        let at = |second: u32| start + Duration::from_secs(second.into());
        let mut history = History::default();
        for second in (0..5000).step_by(7) {
            assert!(history.admit(f64::from(second) - 86_400.0, at(second), memory));
        }
        for age in [601.0, 4000.0, f64::NAN] {
            assert!(!history.admit(5000.0 - age - 86_400.0, at(5000), memory));
        }
        assert!(history.admit(5000.0, at(5000), memory));
    }
}
