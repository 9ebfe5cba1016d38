//! A master's records, which its commands read whether or not it runs.

use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_config::{Config, Role};
use salar_data::{Map, Result, Value, error, map};
use salar_engine::{
    FileServer, Job, JobOptions, Listing, PillarCompiler, SECRETS_IN_MINE, Scope, Upstream,
};
use salar_sources::Local;

use crate::Platform;
use crate::access::Principal;
use crate::client::{Client, no_master};
use crate::daemon::host;
use crate::fields::Fields;
use crate::keys::KeyFolder;
use crate::master::Master;
use crate::store::Store;
use crate::vault::Vault;

/// A master's configuration, keys and job store, which can be read whether or not the master runs.
pub struct MasterData {
    pub config: Config,
    pub keys: KeyFolder,
    store: OnceLock<Store>,
    /// The running master, if it is this process.
    master: OnceLock<Weak<Master>>,
    pub(crate) vault: Vault,
    /// What the first job was started with, by which the vault starts its own.
    handles: OnceLock<(Weak<Self>, Platform)>,
}

/// The slot in which a job keeps its [`MasterData`].
#[derive(Default)]
struct Opened(OnceLock<Arc<MasterData>>);

impl MasterData {
    /// Wraps a master's configuration. Nothing is opened yet.
    pub fn new(config: Config) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            keys: KeyFolder::new(&config),
            config,
            store: OnceLock::new(),
            master: OnceLock::new(),
            vault: Vault::default(),
            handles: OnceLock::new(),
        }))
    }

    /// Returns the data of the master on which a job runs, and fails for a minion's job.
    pub(crate) fn of(scope: &Scope) -> Result<Arc<Self>> {
        if scope.settings().role != Role::Master {
            return Err(
                error!("this runs only on a master").hint("use `salar run state.orchestrate`")
            );
        }
        let opened = scope.cache::<Opened>();
        match opened.0.get() {
            Some(master_data) => Ok(master_data.clone()),
            None => {
                Self::new(scope.settings().clone()).map(|new| opened.0.get_or_init(|| new).clone())
            }
        }
    }

    /// Notes that the master runs in this process, so that runners need no socket to reach it.
    pub(crate) fn attach(&self, master: &Arc<Master>) {
        self.master.get_or_init(|| Arc::downgrade(master));
    }

    /// Connects to the master as its operator, or returns `None` if the master does not run.
    pub(crate) fn try_connect(&self) -> Result<Option<Client>> {
        match self.master.get().and_then(Weak::upgrade) {
            Some(master) => Client::in_process(&master, Principal::Operator).map(Some),
            None => Client::try_connect(&self.config),
        }
    }

    /// Connects to the master as its operator, and fails if the master does not run.
    pub(crate) fn connect(&self) -> Result<Client> {
        self.try_connect()?.ok_or_else(|| no_master(&self.config))
    }

    /// Returns the job store, which is opened on first use.
    pub(crate) fn store(&self) -> Result<&Store> {
        match self.store.get() {
            Some(store) => Ok(store),
            None => Store::open(&self.config).map(|new| self.store.get_or_init(|| new)),
        }
    }

    /// Returns the grains that each minion with an accepted key last sent, by its id. One that has sent none has null.
    pub fn cached_grains(&self) -> Result<Map> {
        let ids = self.keys.list(crate::keys::KeyState::Accepted)?;
        ids.iter()
            .map(|id| Ok((id, self.store()?.cached(crate::store::Bank::Grains, id)?)))
            .collect()
    }

    /// Returns what [`MasterData::job`] needs, once it has been called.
    pub(crate) fn handles(&self) -> Option<(Arc<Self>, &Platform)> {
        let (own, platform) = self.handles.get()?;
        Some((own.upgrade()?, platform))
    }

    /// Starts a job on the master itself, with the master's file and pillar roots.
    pub(crate) fn job(self: &Arc<Self>, platform: &Platform, options: JobOptions) -> Result<Job> {
        self.handles.get_or_init(|| (Arc::downgrade(self), platform.clone()));
        let roots = Local::new(&host(), &self.config)?;
        let upstream =
            Arc::new(MasterUpstream { roots, data: self.clone(), revision: Mutex::default() });
        let job = platform.job(self.config.isolated()?, upstream, options);
        job.cache::<Opened>().0.get_or_init(|| self.clone());
        Ok(job)
    }
}

/// The upstream of what runs on the master: pillar, orchestration and reactions.
struct MasterUpstream {
    roots: Local,
    data: Arc<MasterData>,
    /// The last environment whose revision was looked up, with the answer and its time.
    revision: Mutex<Option<(String, Option<String>, Instant)>>,
}

/// How long a revision is taken to hold, so that the minions of one job do not each start git.
const REVISION_LIFETIME: Duration = Duration::from_millis(200);

impl FileServer for MasterUpstream {
    fn environments(&self) -> Result<Vec<String>> {
        self.roots.environments()
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<std::path::PathBuf>> {
        self.roots.fetch(saltenv, path)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.roots.list(saltenv, prefix)
    }

    fn revision(&self, saltenv: &str) -> Option<String> {
        let mut last = self.revision.lock();
        last.take_if(|(known, _, time)| known != saltenv || time.elapsed() > REVISION_LIFETIME);
        let look = || (saltenv.into(), self.roots.revision(saltenv), Instant::now());
        last.get_or_insert_with(look).1.clone()
    }
}

impl Upstream for MasterUpstream {
    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        self.roots.pillar(compiler)
    }

    fn tops(&self, scope: &Scope) -> Result<Map> {
        self.roots.tops(scope)
    }

    fn fire(&self, tag: &str, data: Value) -> Result<bool> {
        let event = data.as_map().cloned().unwrap_or_else(|| map! { "data" => data });
        let master = self.data.try_connect()?;
        master.map_or(Ok(false), |mut master| master.fire(tag, event).map(|()| true))
    }

    fn mine(&self, request: Map) -> Result<Option<Value>> {
        if request.raw("cmd") != "_mine_get" {
            return Ok(None);
        }
        let found = self.data.read_mine(None, &request)?;
        let secrets = self.data.secrets_in_mine(&found);
        if let Some(reply) = found.as_map() {
            reply.insert(SECRETS_IN_MINE, secrets);
        }
        Ok(Some(found))
    }
}
