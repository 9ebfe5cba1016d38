//! Compiling a tree as a minion would, from its grains alone.

use std::path::PathBuf;
use std::sync::Arc;

use salar_config::{Config, OutputSettings, Overrides, Role};
use salar_data::{Map, Result, Source, Value, bail, error, yaml};
use salar_engine::{Job, OtherMachine};
use salar_fleet::MasterData;
use salar_host::Host;

use crate::invocation;
use crate::jobs::{self, Log};
use crate::project::Tree;

/// The flag that says where the grains of minions come from.
#[derive(clap::Args)]
pub struct GrainSource {
    /// Take the minions and their grains from this file, as `salar run cache.grains '*' --out json` writes it [default: the master's cache]
    #[arg(long, value_name = "FILE")]
    grains: Option<PathBuf>,
}

impl GrainSource {
    /// Returns the grains of each minion by its id. `config` is that of the tree, which may be a master's.
    pub fn read(&self, host: &Host, config: &Config) -> Result<Map> {
        let Some(path) = &self.grains else {
            let master = if config.role == Role::Master {
                config.clone()
            } else {
                invocation::load(host, None, Role::Master)?.0
            };
            let grains = MasterData::new(master)?.cached_grains()?;
            if grains.is_empty() {
                return Err(error!("no master on this machine has a minion")
                    .hint("name its configuration with -c, or a file of grains with --grains"));
            }
            return Ok(grains);
        };
        let bytes =
            host.read(path)?.ok_or_else(|| error!("there is no file {}", path.display()))?;
        match yaml::load(&Source::decode(path.to_string_lossy(), bytes, false)?)? {
            Value::Map(all)
                if !all.is_empty()
                    && all.entries().values().all(|it| it.as_map().is_some() || it.is_none()) =>
            {
                Ok(all)
            }
            _ => bail!("{} must map the id of each minion to its grains", path.display()),
        }
    }
}

/// The flags that say for which machine a tree is compiled.
#[derive(clap::Args)]
pub struct Viewpoint {
    #[command(flatten)]
    pub tree: Tree,
    /// Compile as this minion would, from its cached grains. -c then names the master's configuration
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    minion: Option<String>,
    #[command(flatten)]
    source: GrainSource,
    /// Show secrets
    #[arg(long)]
    show_secrets: bool,
}

impl Viewpoint {
    /// Starts a job for that machine.
    pub fn job(&self, host: &Host) -> Result<Job> {
        let flags = Overrides::new()
            .set_some(OutputSettings::SHOW_SECRETS, self.show_secrets.then_some(true));
        let Some(id) = &self.minion else {
            if self.source.grains.is_some() {
                bail!("--grains needs --minion");
            }
            return jobs::local(host, self.tree.open(host, flags)?, Arc::new(Log));
        };
        let config = self.tree.open_for_fleet(host)?.with(&flags)?;
        let all = self.source.read(host, &config)?;
        let Some(Value::Map(grains)) = all.get(id) else {
            let ids: Vec<_> = all.keys().iter().map(Value::to_str).collect();
            return Err(error!("the grains of `{id}` are not known")
                .suggest(id, ids.iter().map(|it| it.as_str())));
        };
        let forward = Arc::new(|function: &str, _| Err(error!("`{function}` needs the minion")));
        let machine = OtherMachine {
            id,
            grains,
            forward: Some(forward),
            is_absent: true,
            ..OtherMachine::default()
        };
        Job::for_other(&*jobs::local(host, config, Arc::new(Log))?, machine)
    }
}
