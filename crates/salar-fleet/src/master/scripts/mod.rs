//! Serves the scripts on the master's machine that use Python's `salt.client.LocalClient`.
//!
//! Such a script reads a key from the cache folder, sends its job in the clear to the request port,
//! looks for that job in Salt's files, and reads the returns from Salt's event socket.

mod events;
mod files;

use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock};

use salar_config::Config;
use salar_data::hash::Algorithm;
use salar_data::{ErrorKind, Map, Result, Value, bail, error, map, pack};

use super::Master;
use crate::access::Principal;
use crate::client::{Order, Publication, Published, Purpose, Relay, Reveal};
use crate::daemon::control::ControlSocket;
use crate::daemon::{Daemon, Transient, own, write_own};
use crate::fields::Fields;
use crate::job::{self, Target, Work};
use crate::note::note;
use crate::wire::SecretKey;

/// What a master keeps for scripts, once it serves them.
#[derive(Default)]
pub(super) struct Scripts {
    /// The hash of the key that a script must show.
    key: OnceLock<String>,
    listeners: OnceLock<events::Listeners>,
}

/// Writes the key and opens the sockets, unless `local_client` is off.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>) -> Result<Transient> {
    let config = master.config();
    if !config.delegation.local_client {
        return Ok(Transient::default());
    }
    let key = key(config)?;
    let paths = ["master_event_pub.ipc", "master_event_pull.ipc", "publish_pull.ipc"];
    let paths = paths.map(|name| config.process.sock_dir.join(name));
    let [outgoing, incoming, sign] = &paths;
    let folder = own(&config.process.sock_dir);
    folder.make_folder(folder.root(), Default::default())?;
    let listeners = events::Listeners::bind(outgoing)?;
    master.scripts.listeners.get_or_init(|| listeners);
    daemon.spawn(Box::new(ControlSocket::bind(incoming, master.clone(), events::take)?))?;
    // A script only looks whether this one exists.
    folder.remove(sign)?;
    write_own(sign, "")?;
    paths.iter().try_for_each(|path| folder.chmod(path, 0o600))?;
    master.scripts.key.get_or_init(|| Algorithm::Sha256.hex(key.as_bytes()));
    daemon.spawn(Box::new(events::Doorman(master.clone())))?;
    Ok(Transient(paths.into()))
}

/// Returns the key of the master's user. One that has been kept private stays, so that scripts
/// outlast a restart.
fn key(config: &Config) -> Result<String> {
    let user = config.process.user.as_deref().unwrap_or("root");
    let path = config.process.cachedir.join(format!(".{user}_key"));
    let host = own(&path);
    let is_private = |file: salar_host::Metadata| {
        file.is_file() && file.uid() == host.uid() && file.mode() & 0o077 == 0 && file.len() >= 64
    };
    if host.lstat(&path)?.is_some_and(is_private)
        && let Some(key) = host.read_lossy(&path)?
    {
        return Ok(key);
    }
    let key = SecretKey::generate()?.text();
    host.remove(&path)?;
    host.write_with_mode(&path, key.as_bytes(), 0o600).map(|()| key)
}

impl Master {
    /// Answers a message from this machine that is neither a sign-in nor sealed.
    pub(super) fn publish_for_script(&self, message: &[u8]) -> Result<Value> {
        let envelope = pack::decode_at_most(message, 1_000_000)?;
        let load = envelope.map("load");
        let (Some(key), true) =
            (load.raw("key").as_str().map(String::from), load.raw("cmd") == "publish")
        else {
            bail!("it is neither a sign-in nor sealed");
        };
        if self.scripts.key.get() != Some(&Algorithm::Sha256.hex(key.as_bytes())) {
            note!(Warn, "a script's job was refused, because it has a wrong key");
            // On this the script reads the key again, and then fails.
            return Ok("".into());
        }
        Ok(match self.publish_as_written(&load) {
            Ok(Published { jid, minions, missing, .. }) => {
                let load = map! { "jid" => jid, "minions" => minions, "missing" => missing };
                map! { "enc" => "clear", "load" => load }
            }
            Err(error) => {
                note!(Warn, "a script's job was refused", cause = error);
                let name = if *error.kind() == ErrorKind::Denied {
                    "AuthorizationError"
                } else {
                    "PublishError"
                };
                map! { "error" => map! { "name" => name, "message" => error.to_string() } }
            }
        }
        .into())
    }

    fn publish_as_written(&self, load: &Map) -> Result<Published> {
        let extra = load.map("kwargs");
        // The job must not run with more rights than its script has asked for.
        if extra.flag("eauth") || extra.flag("token") {
            return Err(error!("salar takes `eauth` and `token` only through its HTTP API"));
        }
        let target = Target { delimiter: extra.text_or("delimiter", ":")?, ..Target::read(load)? };
        let mut order = Order::new(target, Work::read(load)?);
        order.user = extra.text("user").or_else(|| load.text("user")).unwrap_or(order.user);
        order.metadata = extra.get("metadata");
        let fields = Relay::passed_on(&extra);
        fields.update(&Relay::passed_on(load));
        let jid = load.text("jid").map_or_else(job::new_jid, Ok)?;
        job::check_jid(&jid)?;
        let is_probe = order.work.function == "saltutil.find_job";
        if let Some(listeners) = self.scripts.listeners.get() {
            listeners.admit(self)?;
            listeners.each(|subscription| subscription.follow(&jid, Reveal::Data));
        }
        let shown = map! { "jid" => &jid, "fun" => &order.work.function, "arg" => Vec::<Value>::new(), "user" => &order.user };
        self.show_job_to_scripts(&jid, shown)?;
        let relay =
            Relay { jid, master: None, rights: extra.raw("auth_list").one_or_many(), fields };
        let purpose = if is_probe { Purpose::Probe } else { Purpose::Job };
        let publication = Publication { purpose, relay: Some(relay), ..Publication::new(order) };
        self.publish(&Principal::Operator, publication, None)
    }
}
