use std::cmp::Ordering;
use std::path::Path;

use salar_data::{Arguments, Error, Prerequisite, Result, Str, Value, bail, map, shell};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target, Verdict};
use salar_host::{Command, Host, HostMut, Output};

use super::path::UserPath;
use crate::fetch::{Fetcher, Variables, Verification};
use crate::support::Program;

/// The options that the state sets itself.
const RESERVED: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];

/// Apply a patch to a file or a folder with the system's `patch`, unless it has been applied. A
/// patch that does not apply whole changes nothing.
#[derive(Arguments)]
#[arg(inert(
    hash = "the patch itself tells whether it has been applied",
    dry_run_first = "it is always tried first"
))]
pub struct Patch {
    /// The absolute path of the file or folder.
    name: UserPath,
    /// The patch, as for `file.managed`.
    #[arg(needed)]
    source: Value,
    #[arg(flatten)]
    verification: Verification,
    /// Render the patch with this engine, such as `jinja`.
    template: Option<Str>,
    #[arg(flatten)]
    variables: Variables,
    /// Further options for `patch`, other than `-N`, `-r` and `-o`.
    #[arg(default)]
    options: String,
    /// Where to save the hunks that do not apply.
    reject_file: Option<UserPath>,
    /// For a folder, how many leading parts to drop from the paths in the patch.
    #[arg(default = 0)]
    strip: u32,
}

/// `Work` is the patch, and what to do with it.
pub enum Work {
    Apply(Vec<u8>),
    /// The patch does not apply, and its rejects are wanted.
    Reject(Vec<u8>, Error),
}

/// Returns the `patch` command for a file or a folder. Later options override earlier ones.
fn command(host: &Host, target: &Path, strip: u32, options: &[String]) -> Command {
    let command = Program::new(["patch", "--batch", "--forward", "--reject-file=-"]).into_command();
    let with_options = |command| options.iter().fold(command, Command::arg);
    if host.is_dir(target) {
        with_options(command.arg(format!("--strip={strip}")).arg("-d").arg(target))
    } else {
        with_options(command).arg("--").arg(target)
    }
}

impl Patch {
    fn options(&self) -> Result<Vec<String>> {
        let options = shell::split(&self.options)?;
        match options.iter().find(|option| RESERVED.iter().any(|it| option.starts_with(it))) {
            Some(option) => bail!("`options` cannot hold `{option}`"),
            None => Ok(options),
        }
    }

    fn command(&self, host: &Host, patch: &[u8], options: &[String], more: &[&str]) -> Command {
        let more = more.iter().map(|option| option.to_string());
        let options: Vec<_> = options.iter().cloned().chain(more).collect();
        command(host, &self.name, self.strip, &options).stdin(patch)
    }

    fn fetch(&self, cx: &Step) -> Result<Vec<u8>> {
        let (fetcher, engine) = (Fetcher::for_state(cx), self.template.as_deref());
        self.verification.content(&fetcher, &self.source, engine, |source| {
            self.variables.over(map! { "name" => self.name.text(), "source" => source })
        })
    }

    /// Tries the patch the other way round, which succeeds on a file that has it.
    fn try_undoing(&self, host: &Host, patch: &[u8]) -> Result<Output> {
        let (reversed, mut options): (Vec<_>, Vec<_>) =
            self.options()?.into_iter().partition(|it| it == "-R" || it == "--reverse");
        options.extend(reversed.is_empty().then(|| "--reverse".into()));
        host.query(&self.command(host, patch, &options, &["--force", "--dry-run"]))
    }

    /// Tells whether a patch that applies in both directions has been applied. That happens where a
    /// file repeats itself, or a hunk has little context. The direction that fits better tells.
    fn is_applied(&self, patch: &[u8], doing: &Output, undoing: &Output) -> Result<bool> {
        Ok(match misfit(undoing).cmp(&misfit(doing)) {
            Ordering::Less => true,
            Ordering::Greater => false,
            // Lines can be added anywhere, but removed only where they are.
            Ordering::Equal => {
                let is_reversed = self.options()?.iter().any(|it| it == "-R" || it == "--reverse");
                let count = |marks: &[u8]| {
                    let lines = patch.split(|byte| *byte == b'\n');
                    lines.filter(|line| line.first().is_some_and(|it| marks.contains(it))).count()
                };
                let (added, removed) = (count(b"+>"), count(b"-<"));
                if is_reversed { removed > added } else { added > removed }
            }
        })
    }
}

/// Returns the fuzz that the hunks of a trial needed, and how many lines they were from their
/// places.
fn misfit(trial: &Output) -> (u64, u64) {
    let said = trial.stdout_text();
    let sum = |label: &str| -> u64 {
        let hunks = said.lines().filter(|line| line.starts_with("Hunk #"));
        let rests = hunks.filter_map(|line| line.split_once(label)).map(|(_, rest)| rest);
        let numbers =
            rests.filter_map(|rest| rest.trim_start_matches('-').split([' ', '.']).next());
        numbers.filter_map(|number| number.parse::<u64>().ok()).sum()
    };
    (sum("with fuzz "), sum("(offset "))
}

impl State for Patch {
    type Work = Work;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (name, options) = (self.name.absolute()?, self.options()?);
        self.reject_file.as_ref().map(UserPath::absolute).transpose()?;
        if !cx.host.exists(name) {
            return Err(name.absent());
        }
        let patch = self.fetch(cx).map_err(|error| cx.blame("source", error))?;
        if patch.trim_ascii().is_empty() {
            return Ok(name.unchanged("needs no change: the patch is empty"));
        }
        let trial = cx.host.query(&self.command(cx.host, &patch, &options, &["--dry-run"]))?;
        let undoing = self.try_undoing(cx.host, &patch)?;
        if undoing.success() && (!trial.success() || self.is_applied(&patch, &trial, &undoing)?) {
            return Ok(name.unchanged("is already patched"));
        }
        if trial.success() {
            let preview = name.pending("would be patched", Program::report(&trial));
            return Ok(Plan::change(Work::Apply(patch), preview).fills(name.to_path_buf()));
        }
        let error = Program::failure("patch", &trial)
            .context(format_args!("the patch does not apply to {name}"))
            .missing(Prerequisite::path(name));
        if self.reject_file.is_none() {
            return Err(error);
        }
        let preview = Outcome::failure(error.to_string());
        Ok(Plan::change(Work::Reject(patch, error), preview))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let options = self.options()?;
        match work {
            Work::Apply(patch) => {
                let output = host.run(&self.command(host, &patch, &options, &[]))?;
                let outcome = if output.success() {
                    self.name.outcome(Verdict::Success, "was patched")
                } else {
                    self.name.outcome(Verdict::Failure, "could not be patched")
                };
                Ok(outcome.changes(Program::report(&output)))
            }
            Work::Reject(patch, error) => {
                let rejects = self.reject_file.iter().map(|file| format!("--reject-file={file}"));
                let options: Vec<_> = options.into_iter().chain(rejects).collect();
                let discarded = host.scratch_file_for(None, b"")?;
                let output = format!("--output={}", discarded.path().display());
                host.run(&self.command(
                    host,
                    &patch,
                    &options,
                    &[&output, "--no-backup-if-mismatch"],
                ))?;
                Err(error)
            }
        }
    }
}

/// Apply a patch, and return how `patch` ended.
#[derive(Arguments)]
pub struct PatchFunction {
    /// The file or folder to patch.
    originalfile: UserPath,
    /// The path of the patch.
    patchfile: UserPath,
    /// Further options for `patch`.
    #[arg(default)]
    options: String,
    /// Only try it.
    #[arg(default)]
    dry_run: bool,
}

impl Function for PatchFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut options = shell::split(&self.options)?;
        options.push(format!("--input={}", self.patchfile));
        options.extend(self.dry_run.then(|| "--dry-run".into()));
        let output = cx.host_mut()?.run(&command(cx.host, &self.originalfile, 0, &options))?;
        cx.set_retcode(output.status);
        Ok(Program::report(&output).into())
    }
}
