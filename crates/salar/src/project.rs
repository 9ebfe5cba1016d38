//! The tree that `apply`, `plan` and `check` work on, found with no configuration.

use std::path::{Path, PathBuf};

use salar_config::{
    Config, MachineSettings, ModuleSettings, Overrides, ProcessSettings, Role, RunSettings,
    SourceSettings,
};
use salar_data::{
    Context, Error, Map, Result, Source, Str, Value, bail, cli, error, map, merge, yaml,
};
use salar_engine::{Job, Matches, Problems, Run, RunOptions};
use salar_host::Host;

use crate::console::ColorFlags;
use crate::target::Placement;
use crate::{invocation, logging};

#[derive(clap::Args)]
pub struct Project {
    /// SLS names or globs [default: those that top.sls gives this machine]
    #[arg(value_name = "SLS")]
    pub names: Vec<String>,
    #[command(flatten)]
    pub tree: Tree,
}

impl std::ops::Deref for Project {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.tree
    }
}

/// The flags that say where the tree and the settings are.
#[derive(clap::Args)]
pub struct Tree {
    /// The folder that holds salt/ (or states/) and pillar/
    #[arg(short = 'C', long = "directory", value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Take the roots and all other settings from the configuration in this folder: a minion's, or for minions their master's
    #[arg(short = 'c', long, value_name = "DIR", conflicts_with = "folder")]
    pub config_dir: Option<PathBuf>,
    /// Data to merge over pillar: KEY=VALUE (keys nest with `:`), a YAML or JSON map, or @FILE
    #[arg(long, value_name = "DATA")]
    pillar: Vec<String>,
    /// The id that top files and templates see [default: the host's name]
    #[arg(long)]
    pub id: Option<String>,
    /// How much to log: quiet, error, warning, info, debug or trace [default: warning]
    #[arg(short = 'l', long, value_name = "LEVEL")]
    log_level: Option<String>,
    #[command(flatten)]
    color: ColorFlags,
}

impl Tree {
    /// Sets the console up, and returns the configuration with these flags laid over it.
    pub fn open(&self, host: &Host, flags: Overrides) -> Result<Config> {
        let (config, warnings) = self.open_quietly(host, flags)?;
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(config)
    }

    /// Opens the settings for a command that `placement` sends somewhere. Minions have their master's tree. With
    /// no `needs_tree`, the current folder need hold none.
    pub fn open_for(
        &self,
        host: &Host,
        placement: &Placement,
        flags: Overrides,
        needs_tree: bool,
    ) -> Result<Config> {
        let (flags, here) = (placement.settings().and(&flags), Path::new("."));
        let config = match (&self.folder, &self.config_dir) {
            (None, folder) if placement.has_minions() => {
                invocation::load(host, folder.as_deref(), Role::Master)?.0
            }
            (Some(_), _) if placement.has_minions() => {
                bail!("minions get their tree from the master, whose configuration -c names")
            }
            (None, None) if !needs_tree && states_in(host, here).is_none() => {
                Config::new(Role::Minion, &with_cache(host, roots(&[], &[]))?)?
            }
            _ => return with_home_kubeconfig(self.open(host, flags)?),
        };
        self.color.install();
        let config =
            config.with(&flags.set_some(ProcessSettings::LOG_LEVEL, self.log_level.as_ref()))?;
        logging::start(logging::level(&config.process.log_level)?, None);
        with_home_kubeconfig(config)
    }

    /// Opens the tree that a fleet gets: that of a folder, or else that of a master's configuration.
    pub fn open_for_fleet(&self, host: &Host) -> Result<Config> {
        if self.folder().is_some_and(|it| self.folder.is_some() || states_in(host, it).is_some()) {
            return self.open(host, Overrides::new());
        }
        self.color.install();
        let flags = Overrides::new().set_some(ProcessSettings::LOG_LEVEL, self.log_level.as_ref());
        let config =
            invocation::load(host, self.config_dir.as_deref(), Role::Master)?.0.with(&flags)?;
        logging::start(logging::level(&config.process.log_level)?, None);
        Ok(config)
    }

    /// Opens the project as [`Tree::open`] does, and returns the configuration's warnings.
    pub fn open_quietly(&self, host: &Host, flags: Overrides) -> Result<(Config, Vec<Error>)> {
        self.color.install();
        let flags = flags
            .set(SourceSettings::FILE_CLIENT, "local")
            .set_some(ProcessSettings::LOG_LEVEL, self.log_level.as_ref())
            .set_some(MachineSettings::ID, self.id.as_ref());
        let (config, warnings) = match self.config_dir.as_deref() {
            None => {
                let found = discover(host, self.folder.as_deref().unwrap_or(Path::new(".")))?;
                (Config::new(Role::Minion, &found.and(&flags))?, Vec::new())
            }
            named => {
                let (config, warnings) = invocation::load(host, named, Role::Minion)?;
                (config.with(&flags)?, warnings)
            }
        };
        logging::start(logging::level(&config.process.log_level)?, None);
        Ok((config, warnings))
    }

    /// Starts a dry run, in which the tree is only compiled.
    pub fn dry_run(&self, job: &Job) -> Result<Run> {
        let settings = Overrides::new().set(RunSettings::TEST, true);
        Run::new(job, RunOptions { settings, pillar: self.overrides(job.host())? })
    }

    /// Returns the folder of the tree, unless a configuration folder was named.
    pub fn folder(&self) -> Option<&Path> {
        self.config_dir.is_none().then(|| self.folder.as_deref().unwrap_or(Path::new(".")))
    }

    /// Returns the id that the flags give the machine.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Merges all the `--pillar` options. Returns `None` if there are none.
    pub fn overrides(&self, host: &Host) -> Result<Option<Map>> {
        let merged = Map::new();
        for data in &self.pillar {
            merge::update(&merged, &pillar_data(host, data).context(|| "--pillar")?, false)?;
        }
        Ok((!self.pillar.is_empty()).then_some(merged))
    }
}

impl Project {
    pub fn names(&self) -> Vec<Str> {
        self.names.iter().flat_map(|names| names.split(',')).map(Str::from).collect()
    }

    /// Returns the files that are named, or else those of the top file.
    pub fn matches(&self, run: &Run, problems: &mut Problems) -> Matches {
        match self.names() {
            names if names.is_empty() => run.top(problems),
            names => Matches::named(&run.settings().saltenv(), names),
        }
    }
}

/// Lets a command that a person runs find a cluster as kubectl does.
fn with_home_kubeconfig(config: Config) -> Result<Config> {
    match config.modules.home_kubeconfig {
        None => config.with(&Overrides::new().set(ModuleSettings::HOME_KUBECONFIG, true)),
        Some(_) => Ok(config),
    }
}

fn states_in(host: &Host, folder: &Path) -> Option<PathBuf> {
    ["salt", "states"].map(|name| folder.join(name)).into_iter().find(|path| host.is_dir(path))
}

fn roots(states: &[PathBuf], pillar: &[PathBuf]) -> Overrides {
    Overrides::new()
        .set(SourceSettings::FILE_CLIENT, "local")
        .set(SourceSettings::FILE_ROOTS, map! { "base" => states.to_vec() })
        .set(SourceSettings::PILLAR_ROOTS, map! { "base" => pillar.to_vec() })
}

/// Returns the settings of a tree that has no configuration: its roots, and a cache folder.
pub fn discover(host: &Host, folder: &Path) -> Result<Overrides> {
    let folder = std::path::absolute(folder).context(|| "cannot find the current folder")?;
    let Some(states) = states_in(host, &folder) else {
        let error = error!("there is no salt/ or states/ in {}", folder.display());
        return Err(error
            .hint("name the folder above the states with -C, or a minion configuration with -c"));
    };
    with_cache(host, roots(&[states], &[folder.join("pillar")]))
}

/// Adds the cache folder of a run that has no configuration.
fn with_cache(host: &Host, settings: Overrides) -> Result<Overrides> {
    // Root keeps the minion's cache folder, and with it the minion's lock.
    let chosen = host.env("XDG_CACHE_HOME").filter(|folder| folder.starts_with('/'));
    let home =
        || host.home().filter(|home| host.can_access(home, 2)).map(|home| format!("{home}/.cache"));
    match chosen.or_else(|| (host.uid() != 0).then(home)?) {
        Some(cache) => {
            let cache = format!("{cache}/salar");
            Ok(settings
                .set(ProcessSettings::CACHEDIR, &cache)
                .set(ProcessSettings::STATE_LOCK_DIR, cache))
        }
        None if host.uid() != 0 => {
            bail!("this user has no home to keep a cache in; set XDG_CACHE_HOME")
        }
        None => Ok(settings),
    }
}

fn pillar_data(host: &Host, data: &str) -> Result<Map> {
    let pair =
        data.split_once('=').filter(|(key, _)| !key.is_empty() && !key.contains(['{', ' ', '\n']));
    let value = match (data.strip_prefix('@'), pair) {
        (Some(path), _) => {
            let bytes = host.read(path)?.ok_or_else(|| error!("there is no file {path}"))?;
            yaml::load(&Source::sensitive(
                path,
                String::from_utf8(bytes).context(|| path.to_owned())?,
            ))?
        }
        (None, Some((key, value))) => {
            key.rsplit(':').fold(cli::parse_value(value), |inner, key| map! { key => inner }.into())
        }
        (None, None) => yaml::load(&Source::sensitive("--pillar", data))?,
    };
    match value {
        Value::Map(map) => Ok(map),
        other => Err(error!("expected a map, found {}", other.kind())
            .hint("write KEY=VALUE, '{key: value}' or @FILE")),
    }
}
