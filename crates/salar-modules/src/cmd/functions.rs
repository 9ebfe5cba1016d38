use salar_data::{Arguments, Result, Value, bail, map};
use salar_engine::{Call, Caller, Function};

use super::options::{Finished, Line, Options, Purpose};
use super::runner::Runner;

pub(super) const ALL: u8 = 0;
pub(super) const RETCODE: u8 = 1;
pub(super) const STDOUT: u8 = 2;
pub(super) const STDERR: u8 = 3;

fn run(cx: &Call, command: &Value, options: &Options) -> Result<Finished> {
    let unguarded = !cx.settings().modules.cmd_safe;
    let line = options.line(
        cx,
        command,
        options.python_shell.unwrap_or(cx.caller == Caller::Job || unguarded),
    )?;
    finish(cx, &line, options)
}

/// Runs a command for a function, whose failure is logged and becomes the function's own.
pub(super) fn finish(cx: &Call, line: &Line, options: &Options) -> Result<Finished> {
    if cx.caller == Caller::Job {
        super::limits::check_permitted(cx, line)?;
    }
    // A template or a slot computes with the output, so for them it is whole or an error.
    let purpose = if matches!(cx.caller, Caller::Template | Caller::State) {
        Purpose::Value
    } else {
        Purpose::Report
    };
    let finished = options.execute(cx, Runner::Changing(&cx.host_mut()?), line, purpose)?;
    if cx.caller == Caller::Guard && finished.timed_out {
        bail!("the command took longer than `timeout`");
    }
    if let Some(signal @ ..0) = finished.retcode.filter(|_| cx.caller == Caller::Guard) {
        bail!("the command was killed by signal {}", -signal);
    }
    let retcode = finished.retcode.filter(|_| !options.ignore_retcode).unwrap_or(0);
    if retcode != 0 && !options.is_quiet() {
        // The rest of the line may hold a secret.
        let program = match line {
            Line::Shell(line) => line.split_whitespace().find(|word| !word.contains('=')),
            Line::Words(words) => words.first().map(String::as_str),
        };
        log::error!("the command `{}` ended with status {retcode}", program.unwrap_or_default());
    }
    cx.set_retcode(retcode);
    Ok(finished)
}

/// Run a command, and return its output and its errors as one text. `cmd.shell` always uses a shell.
#[derive(Arguments)]
pub struct Run<const SHELL: bool> {
    /// A command line, or a list of words.
    #[arg(text)]
    cmd: Value,
    #[arg(flatten)]
    options: Options,
    /// Fail if the command does.
    #[arg(default)]
    raise_err: bool,
}

impl<const SHELL: bool> Function for Run<SHELL> {
    fn call(mut self, cx: &Call) -> Result<Value> {
        self.options.redirect_stderr.get_or_insert(true);
        self.options.python_shell = self.options.python_shell.or(SHELL.then_some(true));
        let finished = run(cx, &self.cmd, &self.options)?;
        if self.raise_err && !self.options.ignore_retcode && !finished.succeeded() {
            bail!("the command failed: {}", finished.stdout);
        }
        Ok(finished.stdout.into())
    }
}

/// Run a command, and return the part that the function's name says. `cmd.run_all` returns `pid`, `retcode`, `stdout` and `stderr`.
#[derive(Arguments)]
pub struct RunFunction<const PART: u8> {
    /// A command line, or a list of words.
    #[arg(text)]
    cmd: Value,
    #[arg(flatten)]
    options: Options,
}

impl<const PART: u8> Function for RunFunction<PART> {
    fn call(mut self, cx: &Call) -> Result<Value> {
        self.options.redirect_stderr.get_or_insert(PART == RETCODE);
        let finished = run(cx, &self.cmd, &self.options)?;
        Ok(match PART {
            RETCODE => finished.retcode.into(),
            STDOUT => finished.stdout.into(),
            STDERR => finished.stderr.into(),
            _ => finished.to_map().into(),
        })
    }
}

/// Start a command in the background, and return its `pid`.
#[derive(Arguments)]
pub struct RunBg {
    /// A command line, or a list of words.
    #[arg(text)]
    cmd: Value,
    #[arg(flatten)]
    options: Options,
}

impl Function for RunBg {
    fn call(mut self, cx: &Call) -> Result<Value> {
        self.options.bg = true;
        Ok(map! { "pid" => run(cx, &self.cmd, &self.options)?.pid }.into())
    }
}
