//! Counts of the master's work, in Prometheus's text format.

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use salar_data::Result;

use super::Master;
use crate::keys::KeyState;

/// A kind of work that the master counts.
#[derive(Clone, Copy)]
pub enum Counter {
    Job,
    Return,
    SignIn,
    Request,
    Refusal,
    ApiRequest,
    FailedLogin,
}

/// The name and the help text of each [`Counter`], in the same order.
const COUNTERS: [(&str, &str); 7] = [
    ("jobs", "Jobs published."),
    ("returns", "Returns taken."),
    ("sign_ins", "Sign-ins of minions."),
    ("requests", "Sealed requests of minions."),
    ("refusals", "Sealed requests that were refused."),
    ("api_requests", "HTTP requests."),
    ("api_failed_logins", "Wrong credentials."),
];

/// The value of each [`Counter`].
#[derive(Default)]
pub(super) struct Counters([AtomicU64; COUNTERS.len()]);

impl Master {
    /// Adds one to a counter.
    pub fn count(&self, what: Counter) {
        self.counters.0[what as usize].fetch_add(1, Ordering::Relaxed);
    }

    /// Returns the counters by name.
    pub fn counts(&self) -> salar_data::Map {
        let counts = COUNTERS.iter().zip(&self.counters.0);
        counts.map(|((name, _), count)| (*name, count.load(Ordering::Relaxed))).collect()
    }

    /// Returns the counters and the numbers of keys, in Prometheus's text format.
    pub fn metrics(&self) -> Result<String> {
        let mut text = String::from("# HELP salar_keys Minions' keys.\n# TYPE salar_keys gauge\n");
        for key_state in KeyState::ALL {
            let (state, count) =
                (format!("{key_state:?}").to_lowercase(), self.data.keys.list(key_state)?.len());
            let _ = writeln!(text, "salar_keys{{state=\"{state}\"}} {count}");
        }
        for ((name, help), count) in COUNTERS.iter().zip(&self.counters.0) {
            let (name, count) = (format!("salar_{name}_total"), count.load(Ordering::Relaxed));
            let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} counter\n{name} {count}");
        }
        Ok(text)
    }
}
