use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{self, defused};

/// Where there is no terminal, news of a long state is printed at most this often.
const INTERVAL: Duration = Duration::from_secs(5);

/// The state that one target is at, and what was last printed about it.
#[derive(Default)]
pub(super) struct Activity {
    id: String,
    news: String,
    /// When the first news came, or when some was last printed.
    since: Option<Instant>,
}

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

    pub(super) fn begin(&self, activity: &mut Activity, id: &str) {
        id.lines().next().unwrap_or_default().clone_into(&mut activity.id);
        activity.news.clear();
        activity.since = None;
        self.0.iter().for_each(|bar| bar.set_message(defused(&activity.id).into_owned()));
    }

    /// Shows what the current state is waiting for.
    pub(super) fn tell(&self, activity: &mut Activity, news: &str) {
        let line = format!("{}: {news}", activity.id).replace(char::is_control, " ");
        if let Some(bar) = &self.0 {
            bar.set_message(line);
        } else if activity.since.get_or_insert_with(Instant::now).elapsed() >= INTERVAL
            && activity.news != news
        {
            (activity.news, activity.since) = (news.into(), Some(Instant::now()));
            console::print_error(&format!("  ... {line}\n"));
        }
    }

    pub(super) fn advance(&self) {
        self.0.iter().for_each(|bar| bar.inc(1));
    }

    /// Runs `print` with the line out of the way.
    pub fn above(&self, print: impl FnOnce()) {
        match &self.0 {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
