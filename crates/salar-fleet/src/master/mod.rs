//! `salar master`: admits minions, serves them, and publishes jobs.

mod console;
mod event_return;
mod events;
mod files;
mod freshness;
pub mod fuzzing;
mod jobs;
mod local;
mod metrics;
pub(crate) mod mine;
mod origin;
mod peers;
mod pillar;
mod presence;
mod publish;
mod publisher;
mod queue;
mod reactor;
mod reactor_rules;
mod registry;
mod remotes;
mod requests;
mod rollouts;
mod router;
mod scheduler;
mod scripts;
mod seen;
mod sessions;
mod sign_in;
mod slow_pillar;
mod syndics;
mod tops;
mod upkeep;
mod uploads;

use std::sync::Arc;

pub use console::Console;
pub use metrics::Counter;
use publisher::Publisher;
use salar_config::Config;
use salar_data::{Map, Result, base64, error, map};
use salar_engine::{Job, JobOptions};

use crate::client::Client;
use crate::daemon::control::{self, ControlSocket};
use crate::daemon::{self, Bus, Daemon, Service, host, remove_own};
use crate::keys::own_key;
use crate::note::note;
use crate::store::Store;
use crate::wire::{Address, Digest, PrivateKey, PublicKey};
use crate::{MasterData, Platform};

/// A running master: what its services share.
pub struct Master {
    data: Arc<MasterData>,
    platform: Platform,
    key: PrivateKey,
    public: PublicKey,
    /// With `master_sign_pubkey`, the source of the signature over the public key.
    key_signature: Option<KeySignature>,
    /// The job that serves the master's file roots.
    file_server: Job,
    bus: Bus,
    publisher: Publisher,
    sessions: sessions::Sessions,
    recent: jobs::Recent,
    tickets: jobs::Tickets,
    counters: metrics::Counters,
    hashes: files::Hashes,
    for_peers: peers::Held,
    uploads: uploads::Usage,
    queue: queue::Queue,
    scripts: scripts::Scripts,
    reactions: reactor_rules::Rules,
    rollouts: rollouts::Rollouts,
    /// The lock that is held while a key is filed.
    filing: parking_lot::Mutex<sign_in::Pending>,
}

/// The source of the signature with which a master proves a new public key to its minions.
enum KeySignature {
    Key(Box<PrivateKey>),
    /// A signature that was made elsewhere, in base64.
    Stored(String),
}

/// Makes a service of another crate, or returns `None` if the configuration does not ask for it.
pub type MakeService = fn(&Arc<Master>) -> Result<Option<Box<dyn Service>>>;

/// Runs a master until SIGTERM or SIGINT. `ready` is called once every service has started.
pub fn run(
    platform: Platform,
    config: Config,
    more_services: &[MakeService],
    ready: impl FnOnce(),
) -> Result<()> {
    daemon::raise_file_limit();
    let mut daemon = Daemon::begin(&config)?;
    let reactions = reactor::configured(&config)?;
    let master = Arc::new(Master::open(platform, config)?);
    master.data.attach(&master);
    let address = listening_address(master.config(), master.config().master.ret_port)?;
    let socket = control::path(master.config(), "master");

    // The reactor subscribes before the first minion can sign in.
    reactor::start(&daemon, &master, reactions)?;
    event_return::start(&daemon, &master)?;
    console::start(&daemon, &master)?;
    router::start(&daemon, &master, &address)?;
    let _for_scripts = scripts::start(&daemon, &master)?;
    let _for_users = local::admit_users(&daemon, &master)?;
    master.warn_of_missing_syndics()?;
    daemon.spawn(Box::new(queue::Courier(master.clone())))?;
    rollouts::start(&master)?;
    daemon.spawn(Box::new(ControlSocket::bind(&socket, master.clone(), local::serve_client)?))?;
    for make in more_services {
        if let Some(service) = make(&master)? {
            daemon.spawn(service)?;
        }
    }
    remotes::start(&daemon, master.config())?;
    scheduler::start(&daemon, &master)?;
    presence::start(&daemon, &master)?;
    let owner = master.clone();
    crate::engines::start(&daemon, master.config(), move || owner.own_job())?;
    daemon.spawn(Box::new(upkeep::Upkeep::new(&master)))?;

    note!(Info, "the master is listening", address = address, publish_port = master.publisher.port);
    crate::daemon::report_at_work();
    ready();
    daemon.wait();
    remove_own(socket).map(drop)
}

fn listening_address(config: &Config, port: u16) -> Result<Address> {
    let interface = &config.master.interface;
    Address::parse(if config.fleet.ipv6 && interface == "0.0.0.0" { "::" } else { interface }, port)
}

impl Master {
    fn open(platform: Platform, config: Config) -> Result<Self> {
        let master_data = MasterData::new(config)?;
        let (config, folder) = (&master_data.config, master_data.keys.root());
        master_data.keys.create()?;
        master_data.store()?;
        let bits = config.fleet.keysize;
        let key = own_key(folder, "master", bits)?;
        let key_signature =
            match (config.keys.master_sign_pubkey, config.keys.master_use_pubkey_signature) {
                (false, _) => None,
                (true, false) => {
                    let name = &config.fleet.master_sign_key_name;
                    Some(KeySignature::Key(Box::new(own_key(folder, name, bits)?)))
                }
                (true, true) => {
                    let path = folder.join(config.keys.master_pubkey_signature.as_str());
                    let text = host()
                        .read_text(&path)?
                        .ok_or_else(|| error!("there is no signature {}", path.display()))?;
                    Some(KeySignature::Stored(text.trim().into()))
                }
            };
        Ok(Self {
            public: key.public()?,
            publisher: Publisher::bind(
                config,
                &listening_address(config, config.master.publish_port)?,
                &key,
            )?,
            key,
            key_signature,
            file_server: master_data.job(&platform, JobOptions::default())?,
            bus: Bus::default(),
            sessions: sessions::Sessions::new(config)?,
            recent: jobs::Recent::default(),
            tickets: jobs::Tickets::default(),
            counters: metrics::Counters::default(),
            hashes: files::Hashes::default(),
            for_peers: peers::Held::default(),
            uploads: uploads::Usage::default(),
            queue: queue::Queue::default(),
            scripts: scripts::Scripts::default(),
            reactions: reactor_rules::Rules::default(),
            rollouts: rollouts::Rollouts::default(),
            filing: parking_lot::Mutex::default(),
            platform,
            data: master_data,
        })
    }

    /// Returns the master's configuration.
    pub fn config(&self) -> &Config {
        &self.data.config
    }

    /// Returns the master's job store.
    pub fn store(&self) -> Result<&Store> {
        self.data.store()
    }

    /// Starts a job on the master itself.
    fn own_job(&self) -> Result<Job> {
        self.data.job(&self.platform, JobOptions::default())
    }

    /// Returns the master's event bus.
    pub(crate) fn bus(&self) -> &Bus {
        &self.bus
    }

    /// Puts an event on the master's bus.
    pub fn fire(&self, tag: &str, data: Map) {
        self.bus.fire(tag, data);
    }

    /// Fails unless the job store answers and the control socket takes connections.
    pub fn check_health(&self) -> Result<()> {
        self.store()?.job("")?;
        Client::connect(self.config()).map(drop)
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
}
