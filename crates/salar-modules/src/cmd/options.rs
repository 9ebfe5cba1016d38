//! The arguments that every way to run a command shares.

use std::path::Path;
use std::time::Duration;

use salar_data::{Arguments, Map, Prerequisite, Result, Source, Value, bail, error, map};
use salar_engine::{Scope, Template};
use salar_host::{Command, Host};

use super::runner::Runner;
use super::values::{Encoding, Environment, LogLevel};
use crate::support::arguments::Several;

#[derive(Arguments)]
#[arg(refuse(root = "run `chroot` in the command", encoded_cmd = "it is for PowerShell"))]
#[arg(inert(
    password = "Only Windows needs it.",
    use_vt = "Output is collected through pipes either way."
))]
pub(super) struct Options {
    /// The folder to start in. By default, the user's home.
    pub cwd: Option<String>,
    /// Text for the command to read. `\n` in it is a line end.
    stdin: Option<String>,
    /// The user to run as.
    #[arg(alias = "user")]
    pub runas: Option<String>,
    /// The group to run as.
    group: Option<String>,
    /// The shell. By default, the `shell` grain.
    shell: Option<String>,
    /// Whether a shell reads the command. By default it does in a state and on the command line, and not in a template.
    pub python_shell: Option<bool>,
    /// Variables to set: a map, or a list of maps.
    #[arg(default, text)]
    env: Environment,
    /// Inherit no variables.
    #[arg(default)]
    clean_env: bool,
    /// The engine, `jinja`, that renders the command and `cwd`, or the script.
    pub template: Option<String>,
    /// Trim white space from the end of the output.
    #[arg(default = true)]
    rstrip: bool,
    /// The umask, in octal.
    umask: Option<String>,
    /// The encoding of the output: `utf-8`, `ascii` or `latin-1`.
    #[arg(default)]
    output_encoding: Encoding,
    /// The level at which the output is logged, or `quiet`.
    #[arg(default = "debug")]
    output_loglevel: LogLevel,
    /// Leave the output out of the result.
    #[arg(default)]
    pub hide_output: bool,
    /// Kill the command, and all that it started, after this long.
    timeout: Option<Duration>,
    /// Run in the C locale, except for what `env` sets.
    #[arg(default = true)]
    reset_system_locale: bool,
    /// Do not log a failure, and do not let it set salar's own exit status.
    #[arg(default)]
    pub ignore_retcode: bool,
    /// The environment of the file roots.
    pub saltenv: Option<String>,
    /// Merge standard error into standard output.
    pub redirect_stderr: Option<bool>,
    /// Start the command and do not wait for it.
    #[arg(default)]
    pub bg: bool,
    /// Folders to put in front of `PATH`.
    prepend_path: Option<String>,
    /// Exit statuses that count as 0.
    #[arg(default)]
    success_retcodes: Several<i32>,
    /// The command succeeds if its standard output holds one of these.
    #[arg(default)]
    success_stdout: Several<String>,
    /// The command succeeds if its standard error holds one of these.
    #[arg(default)]
    success_stderr: Several<String>,
    /// Leave `\n` in `stdin` as it is.
    #[arg(default)]
    stdin_raw_newlines: bool,
}

/// A `Line` is the command to run.
pub(super) enum Line {
    Shell(String),
    Words(Vec<String>),
}

/// `Finished` is the result of a command that has ended, or has been started in the background.
pub(super) struct Finished {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
}

impl Finished {
    /// Tells whether the command exited with zero. One in the background counts as a success.
    pub(super) fn succeeded(&self) -> bool {
        self.retcode.unwrap_or(0) == 0
    }

    pub(super) fn to_map(&self) -> Map {
        map! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => &self.stdout, "stderr" => &self.stderr }
    }
}

/// The purpose of a command's output decides what happens when there is too much of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// It is shown, so its middle may be left out.
    Report,
    /// It is computed with, so too much of it is an error.
    Value,
}

const LOCALE: [&str; 13] = [
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

impl Options {
    /// Returns the command as the user gave it, rendered if `template` says so.
    pub(super) fn line(&self, scope: &Scope, command: &Value, use_shell: bool) -> Result<Line> {
        Ok(match command.as_list() {
            Some(words) => {
                let words: Vec<_> = words
                    .items()
                    .iter()
                    .map(|word| self.render(scope, &word.to_str()))
                    .collect::<Result<_>>()?;
                match &words[..] {
                    [line] if use_shell => Line::Shell(line.clone()),
                    _ => Line::Words(words),
                }
            }
            None if use_shell => Line::Shell(self.render(scope, &command.to_str())?),
            None => Line::Words(salar_data::shell::split(&self.render(scope, &command.to_str())?)?),
        })
    }

    fn render(&self, scope: &Scope, text: &str) -> Result<String> {
        let Some(engine) = &self.template else { return Ok(text.into()) };
        let saltenv =
            self.saltenv.as_deref().map_or_else(|| scope.settings().saltenv(), Into::into);
        let source = Source::sensitive("the command", text);
        scope.template(
            engine,
            Template { source, path: None, saltenv: &saltenv, sls: None, context: Map::new() },
        )
    }

    /// Returns the `shell` argument, or else the `shell` grain, or else `/bin/sh`.
    pub(super) fn shell(&self, scope: &Scope) -> Result<String> {
        let grain =
            || Ok(scope.grains()?.get("shell").map_or("/bin/sh".into(), |shell| shell.to_string()));
        self.shell.clone().filter(|shell| !shell.is_empty()).map_or_else(grain, Ok)
    }

    /// Returns the folder to start in, which must exist.
    pub(super) fn folder(&self, scope: &Scope, host: &Host) -> Result<Option<String>> {
        let Some(cwd) = self.cwd.as_deref().filter(|cwd| !cwd.is_empty()) else { return Ok(None) };
        let cwd = self.render(scope, cwd)?;
        if !Path::new(&cwd).is_absolute() {
            bail!("`cwd` is {cwd}, which is not an absolute path");
        }
        if !host.is_dir(&cwd) {
            return Err(error!("`cwd` is {cwd}, and there is no such folder")
                .missing(Prerequisite::path(&cwd)));
        }
        Ok(Some(cwd))
    }

    fn command(&self, scope: &Scope, host: &Host, line: &Line) -> Result<Command> {
        let mut command = match line {
            Line::Shell(line) => {
                let shell = self.shell(scope)?;
                let name = shell.rsplit('/').next().unwrap_or_default();
                let has_eval = ["ash", "bash", "dash", "ksh", "sh", "zsh"].contains(&name);
                // Every user can read a command line, and only its own user an environment.
                if has_eval && scope.secrets().redact(line) != line.as_str() {
                    Command::shell(r#"eval "unset SALAR_LINE; $SALAR_LINE""#)
                        .env("SALAR_LINE", line)
                } else {
                    Command::shell(line)
                }
                .shell_program(shell)
            }
            Line::Words(words) if words.is_empty() => bail!("the command is empty"),
            Line::Words(words) => Command::program(words),
        };
        command = match self.folder(scope, host)? {
            Some(cwd) => command.cwd(cwd),
            None => command.in_home(),
        };
        let locale = LOCALE
            .iter()
            .filter(|_| self.reset_system_locale)
            .map(|name| (name.to_string(), "C".to_string()));
        command = locale
            .chain(self.env.0.iter().cloned())
            .fold(command, |command, (name, value)| command.env(name, value));
        let umask = self.umask.as_ref().map(|umask| {
            u32::from_str_radix(umask, 8)
                .ok()
                .filter(|bits| *bits <= 0o777)
                .ok_or_else(|| error!("`umask` is `{umask}`, not an octal number"))
        });
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let stdin = self.stdin.as_ref().map(|text| {
            if self.stdin_raw_newlines { text.clone() } else { text.replace("\\n", "\n") }
        });
        command = with(command, umask.transpose()?, Command::umask);
        command = with(command, given(&self.runas), Command::runas);
        command = with(command, given(&self.group), Command::group);
        command = with(command, given(&self.prepend_path), Command::prepend_path);
        command = with(command, stdin, Command::stdin);
        command = with(command, self.timeout.filter(|limit| !limit.is_zero()), Command::timeout);
        command = if self.clean_env { command.clean_env() } else { command };
        Ok(if self.redirect_stderr == Some(true) { command.merge_stderr() } else { command })
    }

    /// Runs a command with these options, or with `bg`, only starts it.
    pub(super) fn execute(
        &self,
        scope: &Scope,
        host: Runner,
        line: &Line,
        purpose: Purpose,
    ) -> Result<Finished> {
        let kept = scope.cache::<super::limits::KeptOutput>();
        let is_searched = !self.success_stdout.0.is_empty() || !self.success_stderr.0.is_empty();
        let command = self.command(scope, &host, line)?;
        let command = if purpose == Purpose::Value {
            command
        } else if is_searched {
            command.keeping_output(salar_data::limits::TEXT / 4)
        } else {
            command.keeping_output(kept.limit())
        };
        if self.bg {
            return Ok(Finished {
                pid: host.start(&command)?,
                retcode: None,
                stdout: String::new(),
                stderr: String::new(),
                timed_out: false,
            });
        }
        let is_shown = purpose == Purpose::Report && !self.hide_output && !self.is_quiet();
        let output = host.run(&if is_shown { command.showing_progress() } else { command })?;
        if purpose == Purpose::Report {
            kept.add(&output);
        }
        let text = |bytes: &[u8]| {
            let text = self.output_encoding.decode(bytes);
            if self.rstrip { text.trim_end().to_owned() } else { text }
        };
        let (mut stdout, mut stderr) = (text(&output.stdout), text(&output.stderr));
        let holds =
            |text: &str, wanted: &Several<String>| wanted.0.iter().any(|part| text.contains(part));
        let excused = self.success_retcodes.0.contains(&output.status)
            || holds(&stdout, &self.success_stdout)
            || holds(&stderr, &self.success_stderr);
        let mut retcode = if excused { 0 } else { output.status };
        if output.timed_out {
            let seconds = self.timeout.unwrap_or_default().as_secs_f64();
            let shown = match line {
                Line::Shell(line) => Value::from(line),
                Line::Words(words) => words.iter().collect(),
            };
            (stdout, stderr, retcode) =
                (format!("{shown} : Timed out after {seconds} seconds"), String::new(), 1);
        }
        if self.hide_output {
            (stdout, stderr) = Default::default();
        }
        if let LogLevel(Some(level)) = self.output_loglevel {
            for (stream, text) in [("stdout", &stdout), ("stderr", &stderr)]
                .into_iter()
                .filter(|(_, text)| !text.is_empty())
            {
                log::log!(level, "{stream}: {text}");
            }
        }
        Ok(Finished {
            pid: output.pid,
            retcode: Some(retcode),
            stdout,
            stderr,
            timed_out: output.timed_out,
        })
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.output_loglevel.0.is_none()
    }
}

fn with<T>(command: Command, value: Option<T>, set: impl FnOnce(Command, T) -> Command) -> Command {
    match value {
        Some(value) => set(command, value),
        None => command,
    }
}
