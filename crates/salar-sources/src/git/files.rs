//! `gitfs_remotes`: branches and tags as environments.

use std::collections::BTreeSet;
use std::path::PathBuf;

use salar_config::Config;
use salar_data::{Map, Result, Value, glob};
use salar_engine::{FileServer, Listing};
use salar_host::Host;

use super::mirror::{Freshness, Mirror, is_id};
use super::mount::Mount;
use super::remote::{self, Options, Remote};

const OPTIONS: [&str; 4] = ["saltenv", "saltenv_blacklist", "saltenv_whitelist", "update_interval"];

/// The files of all git remotes. Where two hold the same file, the first wins.
pub(crate) struct GitFiles {
    host: Host,
    sources: Vec<Source>,
}

/// One remote of `gitfs`, with its options.
struct Source {
    mirror: Mirror,
    /// The options of single environments: the remote's own, and those of `gitfs_saltenv`.
    own: Map,
    global: Map,
}

impl GitFiles {
    pub(crate) fn new(host: &Host, config: &Config, freshness: Freshness) -> Result<Self> {
        let by_environment = |options: &Map| -> Result<Map> {
            let named = remote::joined(&Options::read(options)?.saltenv)?.entries();
            named.iter().map(|(name, list)| Ok((name.to_str(), remote::joined(list)?))).collect()
        };
        let source = |entry: &Value| {
            let (address, own) = remote::entry(entry)?;
            let general = &config.sources.gitfs;
            let remote = Remote::new(&address, own.clone(), general, &OPTIONS)?;
            Ok(Source {
                own: by_environment(&own)?,
                global: by_environment(general)?,
                mirror: Mirror::new(host, config, remote, freshness),
            })
        };
        let sources: Result<_> = config.sources.gitfs_remotes.iter().map(source).collect();
        Ok(Self {
            host: host.clone(),
            sources: sources.map_err(|error| error.context("`gitfs_remotes`"))?,
        })
    }

    /// Returns each remote, with its `update_interval`.
    pub(crate) fn remotes(&self) -> impl Iterator<Item = crate::Updatable<'_>> {
        self.sources.iter().map(|source| source.mirror.updatable())
    }

    fn mounts(&self, saltenv: &str) -> impl Iterator<Item = Result<Mount>> {
        self.sources.iter().filter_map(move |source| source.mount(&self.host, saltenv).transpose())
    }
}

impl Source {
    fn exposes(&self, saltenv: &str) -> bool {
        let matches = |pattern: &String| glob::matches_or_regex(pattern, saltenv);
        let options = &self.mirror.remote.options;
        let (allowed, forbidden) = (&options.saltenv_whitelist, &options.saltenv_blacklist);
        !forbidden.iter().any(matches) && (allowed.is_empty() || allowed.iter().any(matches))
    }

    /// Returns the option that is given for one environment.
    fn special(options: &Map, saltenv: &str, name: &str) -> Option<String> {
        options.get(saltenv)?.get(name).map(|value| value.to_string())
    }

    fn ref_of(&self, saltenv: &str) -> Option<String> {
        let remote = &self.mirror.remote;
        let special = |options| Self::special(options, saltenv, "ref");
        let usual = || match saltenv {
            "base" => Some(remote.options.base.clone()),
            _ if remote.options.disable_saltenv_mapping => None,
            _ => Some(saltenv.into()),
        };
        remote
            .options
            .all_saltenvs
            .clone()
            .or_else(|| special(&self.own).or(special(&self.global)))
            .or_else(usual)
    }

    fn mount(&self, host: &Host, saltenv: &str) -> Result<Option<Mount>> {
        let name = self.ref_of(saltenv).filter(|_| self.exposes(saltenv));
        let tree = name.map(|name| self.mirror.tree(&name)).transpose()?.flatten();
        let special = |name| {
            let special = |options| Self::special(options, saltenv, name);
            special(&self.own).or(special(&self.global))
        };
        let options = &self.mirror.remote.options;
        let root = special("root").or(options.root.clone());
        let mountpoint = special("mountpoint").or(options.mountpoint.clone());
        tree.map(|tree| Mount::new(host, &tree, root, mountpoint)).transpose()
    }

    fn environments(&self, all: &mut BTreeSet<String>) -> Result<()> {
        let (remote, mut found) = (&self.mirror.remote, Vec::new());
        let mapped: Vec<_> = (self.own.keys().iter().chain(&self.global.keys()))
            .filter_map(|saltenv| {
                let special = |options| Self::special(options, &saltenv.to_str(), "ref");
                Some((saltenv.to_string(), special(&self.own).or(special(&self.global))?))
            })
            .collect();
        let base = remote.options.base.clone();
        for name in self.mirror.names()?.into_iter().chain(is_id(&base).then(|| base.clone())) {
            let mut own = mapped.iter().filter(|(_, target)| *target == name).peekable();
            if own.peek().is_none() && name != base {
                found.extend((!remote.options.disable_saltenv_mapping).then(|| name.clone()));
            }
            found.extend(own.map(|(saltenv, _)| saltenv.clone()));
            found.extend((name == base).then(|| "base".into()));
        }
        all.extend(found.into_iter().filter(|saltenv| self.exposes(saltenv)));
        Ok(())
    }
}

impl FileServer for GitFiles {
    fn environments(&self) -> Result<Vec<String>> {
        let mut all = BTreeSet::new();
        self.sources.iter().try_for_each(|source| source.environments(&mut all))?;
        let base = all.take("base");
        Ok(base.into_iter().chain(all).collect())
    }

    fn revision(&self, saltenv: &str) -> Option<String> {
        let mut sources = self.sources.iter().filter(|source| source.exposes(saltenv));
        sources.find_map(|source| source.mirror.commit(&source.ref_of(saltenv)?).ok()?)
    }

    fn forget(&self) {
        self.sources.iter().for_each(|source| source.mirror.unpin());
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let mut found = self.mounts(saltenv).map(|mount| mount?.fetch(path));
        found.find_map(Result::transpose).transpose()
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.mounts(saltenv).map(|mount| mount?.list(prefix)).collect()
    }
}
