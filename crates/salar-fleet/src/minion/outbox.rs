//! Returns on their way to a master. Each is a file from before it is sent until the master has it.
//! Whoever is sending one holds its lock.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use salar_config::Config;
use salar_data::{Context, Map, Result, clip, map};

use super::Channel;
use crate::daemon::{host, own_folder, private_folder, remove_own};
use crate::fields::Fields;
use crate::job::{Answer, UNPUBLISHED_JID, UNSTORED_JID, new_jid};
use crate::note::note;
use crate::wire::{Address, LARGEST, nonce};
use salar_data::pack;

/// How long a return that fits neither on disk nor through to the master is kept in memory.
const HELD: Duration = Duration::from_secs(3600);

fn folder(config: &Config) -> Result<PathBuf> {
    let folder = own_folder(config)?.join("outbox.v1");
    private_folder(&folder).map(|()| folder)
}

/// The folder in which a minion's returns wait until the master has them.
pub(super) struct Outbox<'a> {
    channel: &'a Channel,
    /// After one failure, the rest of a job's returns go straight to disk.
    down: AtomicBool,
}

impl<'a> Outbox<'a> {
    pub(super) fn new(channel: &'a Channel) -> Self {
        Self { channel, down: AtomicBool::new(false) }
    }

    /// Tells whether the master has failed to take a return.
    pub(super) fn is_down(&self) -> bool {
        self.down.load(Ordering::Relaxed)
    }

    /// Sends a return, and keeps it on disk if that fails.
    pub(super) fn post(&self, load: Map) {
        load.insert("cmd", "_return");
        if !Channel::fits(&load) && load.raw("out") == "highstate" {
            // One noisy state must not cost the results of the others.
            for field in ["return", "unmasked"].into_iter().filter(|field| load.contains(field)) {
                if let Ok(shorter) = clip::to_fit(&load.raw(field), LARGEST / 4) {
                    load.insert(field, shorter);
                }
            }
        }
        if !Channel::fits(&load) {
            load.remove("unmasked");
            let answer = Answer::failure(salar_data::error!(
                "the job ran, but its return is larger than {} MiB or contains itself",
                LARGEST >> 20
            ));
            load.update(&map! { "return" => answer.value, "retcode" => answer.retcode, "success" => false, "fun_args" => (), "out" => () });
        }
        let jid = load.raw("jid");
        // With no job to go by, the master needs this to tell a return that is sent again.
        if jid == UNPUBLISHED_JID || jid == UNSTORED_JID {
            load.insert("ticket", nonce().ok());
        }
        match self.keep(&load) {
            Ok((path, file)) => {
                let tried = (!self.down.load(Ordering::Relaxed)).then(|| self.send(&load));
                let settled = match tried {
                    Some(Ok(())) => remove_own(&path).map(drop),
                    _ => file.sync_all().context(|| path.display()),
                };
                if let Some(Err(error)) = tried {
                    self.down.store(true, Ordering::Relaxed);
                    note!(Warn, "a return waits on disk for the master", jid = jid, cause = error);
                }
                settled.unwrap_or_else(|error| note!(Error, "the outbox failed", cause = error));
            }
            Err(error) => {
                note!(
                    Warn,
                    "a return cannot be kept on disk, and is held in memory",
                    jid = jid,
                    cause = error
                );
                let end = Instant::now() + HELD;
                while let Err(error) = self.send(&load) {
                    if Instant::now() > end {
                        return note!(Error, "a return was given up", jid = jid, cause = error);
                    }
                    std::thread::sleep(Duration::from_secs(1));
                }
            }
        }
    }

    /// Writes a return to disk, and returns its path and locked file. The file gets its name only
    /// when it is whole.
    #[expect(clippy::disallowed_methods, reason = "the file must be locked before it has its name")]
    fn keep(&self, load: &Map) -> Result<(PathBuf, File)> {
        // No secret goes to disk.
        let masked = load.shallow_copy();
        if masked.remove("unmasked").is_some() {
            masked.insert("redacted", true);
        }
        let bytes = pack::encode(
            &map! { "master" => self.channel.address.to_string(), "load" => masked }.into(),
        )?;
        let path = folder(&self.channel.identity.config)?.join(format!(
            "{}-{}",
            new_jid()?,
            std::process::id()
        ));
        let draft = path.with_extension("part");
        let write = || {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            file.lock()?;
            file.write_all(&bytes)?;
            std::fs::rename(&draft, &path).map(|()| file)
        };
        let file = write().inspect_err(|_| drop(std::fs::remove_file(&draft)));
        Ok((path.clone(), file.context(|| format!("cannot write {}", path.display()))?))
    }

    /// Sends a return once. An error means that it is worth sending again.
    fn send(&self, load: &Map) -> Result<()> {
        let load = &load.shallow_copy();
        if !self.channel.credentials()?.native {
            // Salt has one copy for the caller and the store, and knows none of these fields.
            let is_awaited = load.remove("ticket").is_none();
            if let Some(whole) = load.remove("unmasked").filter(|_| is_awaited) {
                load.insert("return", whole);
            }
            load.remove("masked");
            load.remove("redacted");
        }
        if let Some(why) = self.channel.request_once(load)??.text("refused") {
            note!(Warn, "the master refused a return", jid = load.raw("jid"), cause = why);
        }
        Ok(())
    }

    /// Sends what waits for a master that is not among `others`, oldest first.
    pub(super) fn flush(&self, others: &[&Address]) -> Result<()> {
        let others: Vec<_> = others.iter().map(|address| address.to_string()).collect();
        host()
            .read_dir(folder(&self.channel.identity.config)?)?
            .iter()
            .try_for_each(|entry| self.resend(&entry.path, &others))
    }

    #[expect(clippy::disallowed_methods, reason = "a file that has gone meanwhile is no error")]
    fn resend(&self, path: &Path, others: &[String]) -> Result<()> {
        let free = |file: &File| {
            file.try_lock().is_ok() && file.metadata().is_ok_and(|found| found.nlink() > 0)
        };
        let Some(mut file) = File::open(path).ok().filter(free) else { return Ok(()) };
        if path.extension().is_some() {
            // A draft is locked a moment after it is made, so only an old one is abandoned.
            let age = file
                .metadata()
                .and_then(|found| found.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            return if age > Some(HELD) { remove_own(path).map(drop) } else { Ok(()) };
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).context(|| format!("cannot read {}", path.display()))?;
        match pack::decode(&bytes) {
            Ok(kept) if kept.text("master").is_some_and(|master| others.contains(&master)) => {
                return Ok(());
            }
            Ok(kept) => self.send(&kept.map("load"))?,
            Err(error) => {
                note!(Error, "a damaged return was dropped", file = path.display(), cause = error)
            }
        }
        remove_own(path).map(drop)
    }
}
