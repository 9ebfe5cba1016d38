//! A run that is undone unless its controller reaches the machine again.
//!
//! Before the run, a file stands for the question, and a process of its own starts to wait. Whoever removes
//! that file first has decided: the controller keeps the run, and the waiting process undoes it.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use salar_config::{Config, Overrides, RunSettings, SourceSettings};
use salar_data::{Context, FromValue, Map, Result, Str, Value, bail, list, map};
use salar_host::DETACHED_FROM;
use salar_host::interrupt::{TICK, leave_session};

use crate::history::History;
use crate::{Job, Run, RunLock, RunOptions, Scope, Waiting, frame};

const PREFIX: &str = "unconfirmed-";

/// A confirmation keeps the clock of its waiting process from starting. That starts when this is dropped,
/// or when this process is killed.
pub struct Confirmation {
    pub(crate) token: Str,
    guard: Child,
}

fn question(history: &History, token: &str) -> Result<PathBuf> {
    if token.is_empty() || token.len() > 64 || !token.bytes().all(|it| it.is_ascii_alphanumeric()) {
        bail!("a token is up to 64 letters and digits");
    }
    Ok(history.path(format!("{PREFIX}{token}")))
}

impl Confirmation {
    /// Starts the process that undoes the coming run unless that is confirmed `within` this time of its end.
    pub fn demand(run: &Run, token: Option<Str>, within: Duration) -> Result<Self> {
        run.require_history()?;
        let history = History::of(run)?;
        let token = token.unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)).into());
        let question = question(&history, &token)?;
        // The undo must need nothing that the run could cut off.
        let alone = Overrides::new()
            .set(SourceSettings::FILE_CLIENT, "local")
            .set(SourceSettings::FILESERVER_BACKEND, list!["roots"])
            .set(SourceSettings::FILE_ROOTS, Map::new())
            .set(SourceSettings::EXT_PILLAR, list![])
            .set(RunSettings::TEST, false);
        let orders = map! { "config" => run.settings().with(&alone)?.to_value(), "token" => &token, "within" => within.as_secs_f64() };
        let orders = frame::encode(&orders.into())?;
        history.prepare().and_then(|()| history.files.write(&question, ""))?;
        let start = || {
            let mut command = Command::new("/proc/self/exe");
            command
                .arg0("salar")
                .arg("guard")
                .current_dir("/")
                .env(DETACHED_FROM, std::process::id().to_string());
            let mut guard = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            guard.stdin.as_mut().map_or(Ok(()), |input| input.write_all(&orders))?;
            guard.stdout.take().map_or(Ok(()), |mut output| output.read_exact(&mut [0]))?;
            std::io::Result::Ok(guard)
        };
        let guard = start().inspect_err(|_| drop(history.files.remove(&question)));
        Ok(Self {
            token,
            guard: guard.context(|| "cannot start the process that would undo the run")?,
        })
    }

    /// Keeps the run that has this token, or with none every run that waits. Tells whether one did.
    pub fn give(scope: &Scope, token: Option<&str>) -> Result<bool> {
        let history = History::of(scope)?;
        let questions = match token {
            Some(token) => vec![question(&history, token)?],
            None => {
                let entries = history.files.read_dir(history.files.root()).unwrap_or_default();
                entries
                    .into_iter()
                    .filter(|it| it.name().starts_with(PREFIX))
                    .map(|it| it.path)
                    .collect()
            }
        };
        Ok(questions.iter().filter(|it| std::fs::remove_file(it).is_ok()).count() > 0)
    }

    /// Is the waiting process. `start` makes a job from the configuration that comes on standard input.
    pub fn guard(start: impl FnOnce(Config) -> Result<Job>) -> Result<()> {
        leave_session();
        let orders =
            frame::read(&mut std::io::stdin()).context(|| "only a run can start its guard")??;
        let field = |name| orders.get(name).unwrap_or_default();
        let (token, within) =
            (Str::from_value(field("token"))?, Duration::from_value(field("within"))?);
        let job = start(Config::from_value(&field("config"))?)?;
        job.set_requester("no confirmation");
        let history = History::of(&job)?;
        let question = question(&history, &token)?;
        let mut output = std::io::stdout();
        output.write_all(b".").and_then(|()| output.flush()).context(|| "the run has gone")?;
        // The input ends with the run, however that ends.
        let _ = std::io::stdin().read(&mut [0]);
        let ended = Instant::now();
        while ended.elapsed() < within && history.files.exists(&question) {
            std::thread::sleep(TICK);
        }
        if std::fs::remove_file(&question).is_err() {
            return Ok(());
        }
        let _lock = RunLock::acquire(&job, Waiting::Queue)?;
        let is_it = |number: &u64| {
            history.header(*number).is_some_and(|it| Value::from(it.token) == token.as_str())
        };
        let Some(number) = history.numbers()?.into_iter().rfind(is_it) else { return Ok(()) };
        Run::new(&job, RunOptions::default())?.undo(Some(number), true).map(drop)
    }
}

impl Drop for Confirmation {
    fn drop(&mut self) {
        self.guard.stdin.take();
    }
}
