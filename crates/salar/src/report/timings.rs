//! `--timings`: where the time of a run went.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use salar_data::Str;
use salar_engine::Record;

use super::counted;
use crate::console::defused;

const SHOWN: usize = 10;

/// The time that a run took to prepare, and the time of each state.
pub(super) struct Timings {
    started: Instant,
    /// Until the first state could run.
    preparation: Option<Duration>,
    /// Each state's time, id and function.
    states: Vec<(Duration, Str, Str)>,
}

impl Timings {
    pub(super) fn start() -> Self {
        Self { started: Instant::now(), preparation: None, states: Vec::new() }
    }

    /// Notes that the preparation has ended. Only the first call counts.
    pub(super) fn planned(&mut self) {
        self.preparation.get_or_insert(self.started.elapsed());
    }

    pub(super) fn add(&mut self, record: &Record) {
        self.states.push((record.duration, record.id.clone(), record.function.clone()));
    }

    pub(super) fn table(&mut self, prefix: &str) -> String {
        let row = |time: Duration, what: &str| {
            format!("{prefix}{:>10.1} ms  {}\n", time.as_secs_f64() * 1000.0, defused(what))
        };
        let mut functions = BTreeMap::<_, (Duration, usize)>::new();
        for (time, _, function) in &self.states {
            let (total, count) = functions.entry(function.clone()).or_default();
            (*total, *count) = (*total + *time, *count + 1);
        }
        let mut functions = Vec::from_iter(functions);
        functions.sort_by_key(|(_, (total, _))| std::cmp::Reverse(*total));
        self.states.sort_by_key(|(time, ..)| std::cmp::Reverse(*time));

        let mut text = format!("{prefix}Where the time went:\n");
        text += &row(
            self.preparation.unwrap_or_else(|| self.started.elapsed()),
            "pillar, rendering and compiling",
        );
        text.extend(functions.iter().map(|(function, (total, count))| {
            row(*total, &format!("{function}, {}", counted(*count, "state")))
        }));
        text += &format!("{prefix}The slowest states:\n");
        text.extend(
            self.states
                .iter()
                .take(SHOWN)
                .map(|(time, id, function)| row(*time, &format!("{id} ({function})"))),
        );
        text
    }
}
