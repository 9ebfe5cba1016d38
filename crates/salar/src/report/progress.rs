use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::console::defused;

/// The live line at the bottom of a terminal, which all the targets of a command share.
#[derive(Clone)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn start() -> Self {
        Self(std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}");
            let bar = ProgressBar::new(0)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message("compiling");
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        }))
    }

    pub fn finish(&self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Adds `states` to the number that the bar counts up to.
    pub(super) fn expect(&self, states: usize) {
        self.0.iter().for_each(|bar| bar.inc_length(states as u64));
    }

    pub(super) fn begin(&self, id: &str) {
        self.0.iter().for_each(|bar| {
            bar.set_message(defused(id.lines().next().unwrap_or_default()).into_owned())
        });
    }

    pub(super) fn advance(&self) {
        self.0.iter().for_each(|bar| bar.inc(1));
    }

    /// Runs `print` with the line out of the way.
    pub(super) fn above(&self, print: impl FnOnce()) {
        match &self.0 {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
