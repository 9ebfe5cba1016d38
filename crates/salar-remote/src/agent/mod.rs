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

use link::Link;
use salar_data::target::{Managed, Naming};
use salar_data::{Args, Context, Map, Result, Str, Value, bail, limits, map};
use salar_engine::{AsResource, Call, Caller, Registry, Session, Setup};
use salar_host::{Attributes, Host, HostMut};
use upstream::Controller;

use crate::HOME;
use crate::message::{GREETING, HEARTBEAT, Message, PROTOCOL};

type Vet = fn(&Map) -> Result<()>;

pub struct Start {
    pub registry: Registry,
    /// The settings that the controller's are laid over.
    pub defaults: Map,
    /// Refuses those that ask for what salar lacks.
    pub vet: Vet,
    /// The hash that this binary should have. With it, a binary that was just sent moves into place.
    pub expected_hash: Option<String>,
    /// The agent's folder, if that is not the usual one.
    pub home: Option<PathBuf>,
}

/// Serves the controller on standard input and output, until it closes or goes away.
pub fn serve(Start { registry, defaults, vet, expected_hash, home }: Start) -> Result<()> {
    let host = HostMut::new(Host::new());
    let home = home.unwrap_or_else(|| HOME.into());
    let hash =
        expected_hash.map(|expected| install::settle(&host, &home, &expected)).transpose()?;
    let (deliver, inbox) = sync_channel(16);
    let link = Arc::new(Link::new(inbox));
    std::io::stdout().write_all(GREETING).context(|| "cannot greet the controller")?;
    link.send(&Message::new("hello", map! { "protocol" => PROTOCOL, "hash" => hash }))?;

    // Whichever thread finds that the job is over says so. The others end with the process, which
    // is how a controller that has gone stops a state in the middle.
    let (over, ending) = sync_channel(3);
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
    let (heart, worker) = (link.clone(), link);
    let listen = move || {
        let mut input = BufReader::new(std::io::stdin());
        while deliver.send(Message::receive(&mut input)?).is_ok() {}
        Ok(())
    };
    let beat = move || {
        loop {
            thread::sleep(HEARTBEAT);
            heart.send(&Message::bare("alive"))?;
        }
    };
    spawn(Box::new(listen), 8 << 20)?;
    spawn(Box::new(beat), 1 << 20)?;
    spawn(Box::new(move || work(&worker, &host, &home, registry, defaults, vet)), limits::STACK)?;
    ending.recv().context(|| "the agent's threads are gone")?
}

fn work(
    link: &Arc<Link>,
    host: &HostMut,
    home: &Path,
    registry: Registry,
    opts: Map,
    vet: Vet,
) -> Result<()> {
    let open = link.next()?;
    let cleanup: bool = open.field("cleanup")?;
    link::start_log(link, &open.field::<String>("log_level")?);
    let cache = home.join("cache");
    let files = cache.join(format!("run-{:016x}", fastrand::u64(..)));
    let config = if home == Path::new(HOME) { Path::new("/etc/salt") } else { home };
    opts.update(&map! { "cachedir" => &cache, "state_lock_dir" => locks(home), "config_dir" => config.to_owned(), "file_client" => "local" });
    let sent = open.field("opts")?;
    vet(&sent)?;
    opts.update(&sent);
    host.mkdirs(home, Attributes::mode(0o700))?;
    host.mkdirs(&files, Attributes::mode(0o700))?;
    let reaper = reaper::Reaper::start(cleanup.then_some(&files))?;

    let upstream = Arc::new(Controller::new(link.clone(), files.clone(), open.field("python")?));
    let setup = Setup { opts, registry, upstream, host: Host::clone(host), observer: link.clone() };
    let session = match open.field::<Option<Str>>("resource_type")? {
        Some(kind) => {
            let managed = Managed { kind, manager: open.field("manager")?, naming: Naming::Own };
            Session::of_resource(setup, AsResource { managed, registry: None })
        }
        None => Session::new(setup),
    };
    let closing = loop {
        let message = link.next()?;
        match message.kind().as_str() {
            "call" => link.send(&Message::reply(call(&session, host, &message)))?,
            "close" => break message,
            other => bail!("the controller sent `{other}`, which this agent does not know"),
        }
    };
    let tidied = tidy(host, home, cleanup.then_some(&files), closing.field("uninstall")?);
    reaper.dismiss();
    link.send(&Message::reply(tidied.map(Value::from)))
}

fn call(session: &Session, host: &HostMut, message: &Message) -> Result<Value> {
    let caller = if message.field("from_template")? { Caller::Template } else { Caller::Job };
    let cx = Call::new(session, host, caller);
    let args =
        Args { positional: message.field("args")?, ..Args::from_map(&message.field("kwargs")?) };
    let value = cx.call(&message.field::<String>("function")?, args)?;
    Ok(map! { "return" => value, "retcode" => cx.retcode() }.into())
}

/// Locks are kept out of the cache, so that the cache can go while another run waits.
fn locks(home: &Path) -> PathBuf {
    if home == Path::new(HOME) { "/run/salar".into() } else { home.join("locks") }
}

/// What later runs depend on stays in the cache: backups, and the hashes of extracted archives.
fn tidy(host: &HostMut, home: &Path, files: Option<&PathBuf>, uninstall: bool) -> Result<()> {
    if let Some(files) = files {
        host.remove(files)?;
        let others = host.read_dir(home.join("cache"))?;
        if !others.iter().any(|entry| entry.name().starts_with("run-")) {
            let lasting = |name: &str| ["archive_hash", "file_backup"].contains(&name);
            others
                .iter()
                .filter(|entry| !lasting(&entry.name()))
                .try_for_each(|entry| host.remove(&entry.path).map(drop))?;
        }
    }
    if uninstall {
        host.remove(home.join("agent"))?;
        host.remove(locks(home))?;
    }
    for folder in [home.join("cache"), home.into()] {
        // One that still holds something is meant to stay.
        let _ = host.rmdir(folder);
    }
    Ok(())
}
