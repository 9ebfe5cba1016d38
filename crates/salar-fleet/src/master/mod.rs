//! `salar master`: admits minions, serves them, and publishes jobs.

mod api;
mod bounded_queue;
mod bus;
mod events;
mod files;
pub mod fuzzing;
mod jobs;
mod local;
mod metrics;
pub(crate) mod mine;
mod pillar;
mod publisher;
mod reactor;
mod registry;
mod remotes;
mod requests;
mod router;
mod seen;
mod sessions;
mod sign_in;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bus::Bus;
use publisher::Publisher;
use salar_data::{Map, Result, base64, error, map};
use salar_engine::Session;

use crate::daemon::{self, Daemon, host};
use crate::fields::Fields;
use crate::keys::own_key;
use crate::note::note;
use crate::wire::{Address, Digest, PrivateKey, PublicKey};
use crate::{MasterData, Platform, control, job};

struct Master {
    data: Arc<MasterData>,
    platform: Platform,
    key: PrivateKey,
    public: PublicKey,
    /// With `master_sign_pubkey`, what vouches for the public key.
    key_signature: Option<KeySignature>,
    /// Its file roots.
    file_session: Session,
    bus: Bus,
    publisher: Publisher,
    sessions: sessions::Sessions,
    recent: jobs::Recent,
    tickets: jobs::Tickets,
    counters: metrics::Counters,
    hashes: files::Hashes,
    /// Held while a key is filed.
    filing: parking_lot::Mutex<sign_in::Pending>,
}

enum KeySignature {
    Key(Box<PrivateKey>),
    /// A signature that was made elsewhere, in base64.
    Stored(String),
}

/// Returns after SIGTERM or SIGINT, or when it cannot go on.
pub fn run(platform: Platform, opts: Map, ready: impl FnOnce()) -> Result<()> {
    daemon::raise_file_limit();
    let daemon = Daemon::begin(&opts, "master")?;
    let reactions = reactor::configured(&opts)?;
    let master = Arc::new(Master::open(platform, opts)?);
    let opts = &master.data.opts;
    let address = listening_address(opts, "ret_port", 4506)?;
    router::start(&daemon, &master, &address)?;

    let socket = control::path(opts, "master")?;
    let (listener, serving) = (control::listen(&socket)?, master.clone());
    daemon.spawn("control", move || {
        control::serve(&listener, move |client| local::serve_client(&serving, client))
    })?;
    reactor::start(&daemon, &master, reactions)?;
    api::start(&daemon, &master)?;
    remotes::follow(master.opts())?;
    let keeper = master.clone();
    daemon.spawn("upkeep", move || keeper.keep_up())?;

    note!(Info, "the master is listening", address = address, publish_port = master.publisher.port);
    ready();
    let ending = daemon.wait();
    host().remove(socket).and(ending)
}

fn listening_address(opts: &Map, port: &str, usual: u16) -> Result<Address> {
    let host = opts.text_or("interface", "0.0.0.0")?;
    let host = if opts.flag("ipv6") && host == "0.0.0.0" { "::" } else { &host };
    Address::parse(host, opts.field_or(port, usual)?)
}

impl Master {
    fn open(platform: Platform, opts: Map) -> Result<Self> {
        let master_data = MasterData::new(opts)?;
        let (opts, folder) = (&master_data.opts, master_data.keys.root());
        master_data.keys.create()?;
        master_data.store()?;
        let bits = opts.field_or("keysize", 2048_usize)?;
        let key = own_key(folder, "master", bits)?;
        let key_signature =
            match (opts.flag("master_sign_pubkey"), opts.flag("master_use_pubkey_signature")) {
                (false, _) => None,
                (true, false) => {
                    let name = opts.text_or("master_sign_key_name", "master_sign")?;
                    Some(KeySignature::Key(Box::new(own_key(folder, &name, bits)?)))
                }
                (true, true) => {
                    let path = folder
                        .join(opts.text_or("master_pubkey_signature", "master_pubkey_signature")?);
                    let text = host()
                        .read_text(&path)?
                        .ok_or_else(|| error!("there is no signature {}", path.display()))?;
                    Some(KeySignature::Stored(text.trim().into()))
                }
            };
        Ok(Self {
            public: key.public()?,
            publisher: Publisher::bind(
                opts,
                &listening_address(opts, "publish_port", 4505)?,
                &key,
            )?,
            key,
            key_signature,
            file_session: master_data.session(&platform)?,
            bus: Bus::default(),
            sessions: sessions::Sessions::new(opts)?,
            recent: jobs::Recent::default(),
            tickets: jobs::Tickets::default(),
            counters: metrics::Counters::default(),
            hashes: files::Hashes::default(),
            filing: parking_lot::Mutex::default(),
            platform,
            data: master_data,
        })
    }

    fn opts(&self) -> &Map {
        &self.data.opts
    }

    fn sign_public_key(&self, digest: Digest) -> Result<Option<String>> {
        Ok(match &self.key_signature {
            Some(KeySignature::Key(key)) => {
                Some(base64::encode(&key.sign(digest, self.public.pem().as_bytes())?))
            }
            Some(KeySignature::Stored(signature)) => Some(signature.clone()),
            None => None,
        })
    }

    fn rotate(&self) -> Result<()> {
        self.publisher.rotate(&self.key)?;
        note!(Info, "the publish key has changed");
        self.bus.fire("key", map! { "rotate_aes_key" => true });
        Ok(())
    }

    /// Expires jobs and keys. A fault is logged, and the work is tried again next time.
    fn keep_up(&self) -> Result<()> {
        let opts = self.opts();
        let interval = opts
            .field_or("loop_interval", Duration::from_secs(60))?
            .max(Duration::from_millis(100));
        let key_lifetime = opts.field_or("publish_session", Duration::from_secs(86_400))?;
        let job_lifetime = match opts.field::<Option<f64>>("keep_jobs")? {
            Some(hours) => hours * 3600.0,
            None => opts.field_or("keep_jobs_seconds", 86_400.0)?,
        };
        // Salt's own `salt-key` leaves this file to ask for a new publish key.
        let request = opts.field::<PathBuf>("cachedir")?.join(".dfn");
        let mut keyed = Instant::now();
        loop {
            let stale = !key_lifetime.is_zero() && keyed.elapsed() >= key_lifetime;
            if stale {
                keyed = Instant::now();
                self.sessions.renew()?;
            }
            let maintenance = || {
                if host().remove(&request)? || stale {
                    self.rotate()?;
                }
                if job_lifetime > 0.0 {
                    self.data.store()?.expire_jobs(job::now() - job_lifetime)
                } else {
                    Ok(())
                }
            };
            if let Err(error) = maintenance() {
                note!(Error, "upkeep failed", cause = error);
            }
            salar_host::release_memory();
            std::thread::sleep(interval);
        }
    }
}
