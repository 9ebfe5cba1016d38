//! The limits on commands: which may run, and how much of their output is kept.

use std::sync::atomic::{AtomicUsize, Ordering};

use salar_data::{ErrorKind, Result, Str, Value, error, glob};
use salar_engine::Scope;
use salar_host::Output;

use super::options::Line;

/// The most that a report keeps of one stream of a command.
const OUTPUT: usize = 16 << 20;
/// Once a job's commands have printed this much, later ones keep only [`LATE_OUTPUT`].
const OUTPUT_OF_JOB: usize = 64 << 20;
const LATE_OUTPUT: usize = 64 << 10;

/// The bytes of output that a job has kept for its report.
#[derive(Default)]
pub(super) struct KeptOutput(AtomicUsize);

impl KeptOutput {
    /// Returns how much of each stream the next command may keep.
    pub(super) fn limit(&self) -> usize {
        if self.0.load(Ordering::Relaxed) < OUTPUT_OF_JOB { OUTPUT } else { LATE_OUTPUT }
    }

    pub(super) fn add(&self, output: &Output) {
        self.0.fetch_add(output.stdout.len() + output.stderr.len(), Ordering::Relaxed);
    }
}

/// Fails for a command that `cmd_blacklist_glob` or `cmd_whitelist_glob` forbids. A minion's grains
/// and pillar may hold those lists too.
pub(super) fn check_permitted(scope: &Scope, line: &Line) -> Result<()> {
    let text = match line {
        Line::Shell(line) => line.clone(),
        Line::Words(words) => words.join(" "),
    };
    let patterns = |configured: &[Str], name: &str| -> Result<Vec<Str>> {
        if !configured.is_empty() {
            return Ok(configured.to_vec());
        }
        let found = scope.grains()?.get(name).or_else(|| scope.pillar_at_hand()?.get(name));
        Ok(found.unwrap_or_default().one_or_many().iter().map(Value::to_str).collect())
    };
    let settings = &scope.settings().modules;
    let forbidden = patterns(&settings.cmd_blacklist_glob, "cmd_blacklist_glob")?;
    let allowed = patterns(&settings.cmd_whitelist_glob, "cmd_whitelist_glob")?;
    let is_in = |patterns: &[Str]| patterns.iter().any(|pattern| glob::matches(pattern, &text));
    let why = match () {
        () if is_in(&forbidden) => "`cmd_blacklist_glob` has it",
        () if !allowed.is_empty() && !is_in(&allowed) => "`cmd_whitelist_glob` lacks it",
        () => return Ok(()),
    };
    Err(error!("the command is not permitted: {why}").with_kind(ErrorKind::Denied))
}
