//! The far end: `salar agent`.

mod install;
mod link;
pub mod reaper;
mod upstream;

use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::Duration;

use link::Link;
use salar_config::{Config, Overrides, ProcessSettings, Role, SourceSettings};
use salar_data::target::{Managed, Naming};
use salar_data::{Args, Context, Error, FromValue, Result, Str, Value, bail, limits, map};
use salar_engine::history::History;
use salar_engine::{Call, Caller, Job, JobOptions, Modules, Returned, Setup};
use salar_host::{Attributes, Host, Lock, OwnFiles, interrupt};
use upstream::Controller;

use crate::HOME;
use crate::message::{GREETING, HEARTBEAT, Message, PROTOCOL};

/// A run that awaits its confirmation gives the controller at least this long for an answer.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// The data that an agent starts with.
pub struct Start {
    pub host: Host,
    pub modules: Modules,
    /// The hash that this binary should have. With it, a binary that was just sent moves into
    /// place.
    pub expected_hash: Option<String>,
    /// The agent's folder, if that is not the usual one.
    pub home: Option<PathBuf>,
}

/// Serves the controller on standard input and output, until it closes or goes away.
pub fn serve(Start { host, modules, expected_hash, home }: Start) -> Result<()> {
    let home = OwnFiles::new(&host, home.unwrap_or_else(|| HOME.into()));
    let hash = expected_hash.map(|expected| install::settle(&home, &expected)).transpose()?;
    let (deliver, inbox) = sync_channel(16);
    let link = Arc::new(Link::new(inbox));
    std::io::stdout().write_all(GREETING).context(|| "cannot greet the controller")?;
    link.send(&Message::new("hello", map! { "protocol" => PROTOCOL, "hash" => hash }))?;

    // Whichever thread finds that the job is over says so. The others end with the process.
    let (over, ending) = sync_channel(4);
    let spawn = |work: Box<dyn FnOnce() -> Result<()> + Send>, stack| {
        let over = over.clone();
        let work =
            move || {
                let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
                over.send(result.unwrap_or_else(|_| {
                    Err(salar_data::error!("the agent has a fault of its own"))
                }))
                .is_ok()
            };
        thread::Builder::new().stack_size(stack).spawn(work).context(|| "cannot start a thread")
    };
    let (heart, sentry, worker) = (link.clone(), link.clone(), link);
    let watch = move || {
        while !sentry.is_stalled() {
            thread::sleep(Duration::from_secs(1));
        }
        Err(after_grace(salar_data::error!("the controller has stopped answering")))
    };
    let listen = move || {
        let mut input = BufReader::new(std::io::stdin());
        let loss = loop {
            match Message::receive(&mut input) {
                Ok(message) if message.kind() == "cancel" => interrupt::request(),
                Ok(message) => _ = deliver.send(message),
                Err(loss) => break loss,
            }
        };
        drop(deliver);
        Err(after_grace(loss))
    };
    let beat = move || {
        loop {
            thread::sleep(HEARTBEAT);
            heart.send(&Message::bare("alive")).map_err(after_grace)?;
        }
    };
    spawn(Box::new(listen), 8 << 20)?;
    spawn(Box::new(beat), 1 << 20)?;
    spawn(Box::new(watch), 1 << 20)?;
    spawn(Box::new(move || work(&worker, host, &home, modules)), limits::STACK)?;
    ending.recv().context(|| "the agent's threads are gone")?
}

/// Stops the job of a controller that has gone, and gives it time to stop its commands and to tidy
/// up. A package manager finishes even if that time runs out.
fn after_grace(loss: Error) -> Error {
    interrupt::request();
    thread::sleep(Duration::from_secs(10));
    loss
}

fn work(link: &Arc<Link>, host: Host, own: &OwnFiles, modules: Modules) -> Result<()> {
    let (home, open) = (own.root(), link.next()?);
    let cleanup: bool = open.field("cleanup")?;
    link::start_log(link, &open.field::<String>("log_level")?);
    let cache = home.join("cache");
    let files = cache.join(format!("run-{:016x}", fastrand::u64(..)));
    let config_dir = if home == Path::new(HOME) { Path::new("/etc/salt") } else { home };
    let settings = Overrides::new()
        .set(ProcessSettings::CACHEDIR, &cache)
        // In its usual home, the agent shares the machine's lock.
        .set_some(ProcessSettings::STATE_LOCK_DIR, (home != Path::new(HOME)).then(|| locks(home)))
        .set(ProcessSettings::CONFIG_DIR, config_dir.to_owned())
        .set(SourceSettings::FILE_CLIENT, "local")
        .and(&Overrides::written(&open.field("opts")?)?);
    let config = Config::new(Role::Minion, &settings)?;
    for folder in [home, &cache, &files] {
        own.make_folder(folder, Attributes::mode(0o700))?;
    }
    let reaper = reaper::Reaper::start(cleanup.then_some(&files))?;

    let requester: Option<Str> = open.field("requester")?;
    let upstream = Arc::new(Controller::new(
        link.clone(),
        files.clone(),
        open.field("python")?,
        requester.is_some(),
    ));
    let resource = match open.field::<Option<Str>>("resource_type")? {
        Some(kind) => Some(Managed { kind, manager: open.field("manager")?, naming: Naming::Own }),
        None => None,
    };
    let setup = Setup { config, modules, upstream, host, observer: link.clone() };
    let job = Job::new(setup, JobOptions { resource, ..JobOptions::default() });
    requester.inspect(|name| job.set_requester(name));
    let closing = loop {
        let message = link.next()?;
        match message.kind().as_str() {
            "call" => link.send(&Message::reply(call(&job, link, &message)))?,
            "close" => break message,
            other => bail!("the controller sent `{other}`, which this agent does not know"),
        }
    };
    let uninstall: bool = closing.field("uninstall")?;
    // An image may be made of the target, and must not hold the secrets in a history.
    let forgotten =
        if uninstall { History::of(&job).and_then(|it| it.forget_job()) } else { Ok(()) };
    let tidied = forgotten.and(tidy(own, cleanup.then_some(&files), uninstall));
    reaper.dismiss();
    link.send(&Message::reply(tidied.map(Value::from)))
}

fn call(job: &Job, link: &Link, message: &Message) -> Result<Value> {
    let function: String = message.field("function")?;
    let args =
        Args { positional: message.field("args")?, ..Args::from_map(&message.field("kwargs")?) };
    // A firewall that drops the connection says nothing, and a run that waits for ever is never undone.
    *link.patience.lock() =
        Option::<Duration>::from_value(args.get("confirm_within").cloned().unwrap_or_default())?
            .map(|it| it.max(LEAST_PATIENCE));
    // A template computes with the value, so it gets the secrets in it too.
    let (value, retcode) = if message.field("from_template")? {
        let cx = Call::new(job, job.host(), Caller::Template);
        (cx.call(&function, args)?, cx.retcode())
    } else {
        let Returned { output, retcode } = job.call(&function, args)?;
        (output.to_value(), retcode)
    };
    Ok(map! { "return" => value, "retcode" => retcode }.into())
}

/// Locks are kept out of the cache, so that the cache can go while another run waits.
fn locks(home: &Path) -> PathBuf {
    if home == Path::new(HOME) { "/run/salar".into() } else { home.join("locks") }
}

/// Removes the agent's files at the end of a run. What later runs depend on stays in the cache:
/// backups, the hashes of extracted archives, the history, and
/// the reactions that are owed.
fn tidy(host: &OwnFiles, files: Option<&PathBuf>, uninstall: bool) -> Result<()> {
    let home = host.root();
    if let Some(files) = files {
        host.remove(files)?;
        let others = host.read_dir(home.join("cache"))?;
        if !others.iter().any(|entry| entry.name().starts_with("run-")) {
            let lasting = |name: &str| {
                ["archive_hash", "file_backup", "history.v1", "owed.v1"].contains(&name)
            };
            others
                .iter()
                .filter(|entry| !lasting(&entry.name()))
                .try_for_each(|entry| host.remove(&entry.path).map(drop))?;
        }
    }
    if uninstall {
        host.remove(home.join("agent"))?;
        // Another run may hold the lock by now.
        let lock = locks(home).join("state.lock");
        if let Some(_held) = Lock::try_acquire(lock)? {
            OwnFiles::new(host, locks(home)).remove(locks(home))?;
        }
    }
    for folder in [home.join("cache"), home.into()] {
        // One that still holds something is meant to stay.
        let _ = host.rmdir(folder);
    }
    Ok(())
}
