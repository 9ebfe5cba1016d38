//! The `git` external pillar: a tree of pillar files, with its own top file, in each repository.

use std::path::PathBuf;
use std::sync::Arc;

use salar_config::Config;
use salar_data::{Map, Result, Str, Value, bail, error};
use salar_engine::{FileServer, Listing, PillarCompiler};
use salar_host::Host;

use super::mirror::{Freshness, Mirror};
use super::mount::Mount;
use super::remote::{self, Options, Remote};

/// The branch that stands for the environment that is asked for.
const ANY: &str = "__env__";

/// The Git remotes of one entry of `ext_pillar`.
pub(crate) struct GitPillar(Vec<Source>);

/// One branch of a remote that holds pillar.
struct Source {
    branch: String,
    mirror: Mirror,
}

impl GitPillar {
    pub(crate) fn new(
        host: &Host,
        config: &Config,
        list: &Value,
        freshness: Freshness,
    ) -> Result<Self> {
        let source = |entry: &Value| {
            let (line, own) = remote::entry(entry)?;
            let (branch, address) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                [address] => (None, address),
                [branch, address] => (Some(branch.to_owned()), address),
                _ => bail!("a remote is written `BRANCH ADDRESS`"),
            };
            let remote = Remote::new(address, own, &config.sources.git_pillar, &["env"])?;
            let branch = branch.unwrap_or_else(|| remote.options.branch.clone());
            Ok(Source { branch, mirror: Mirror::new(host, config, remote, freshness) })
        };
        list.one_or_many().iter().map(source).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn remotes(&self) -> impl Iterator<Item = crate::Updatable<'_>> {
        self.0.iter().map(|source| source.mirror.updatable())
    }

    /// Compiles the pillar of each repository, to be merged in this order.
    pub(crate) fn compile(&self, compiler: &PillarCompiler) -> Result<Vec<Map>> {
        let wanted = compiler.request().pillarenv.as_deref();
        let asked = wanted.map_or_else(|| compiler.settings().saltenv(), Str::from);
        let mut mounts = Vec::new();
        for source in &self.0 {
            let (saltenv, name) = source.choose(&asked);
            if wanted.is_none_or(|wanted| wanted == saltenv) {
                mounts.push((saltenv, Arc::new(source.mount(compiler.host(), &name)?)));
            }
        }
        let includes = compiler.settings().sources.git_pillar_includes;
        let compile = |(saltenv, own): &(String, Arc<Mount>)| {
            let others = mounts.iter().filter(|(other, _)| includes && other == saltenv);
            let mounts = [own].into_iter().chain(others.map(|(_, mount)| mount)).cloned().collect();
            compiler.render_tree(Arc::new(Tree { saltenv: saltenv.clone(), mounts }), &Map::new())
        };
        mounts.iter().filter(|(_, mount)| mount.is_at_top()).map(compile).collect()
    }
}

impl Source {
    /// Chooses the environment and the ref that this remote serves.
    fn choose(&self, asked: &str) -> (String, String) {
        let (remote, dynamic) = (&self.mirror.remote, self.branch == ANY);
        let name = match remote.options.all_saltenvs.clone() {
            Some(name) if dynamic => return (asked.into(), name),
            _ if dynamic && asked == "base" => remote.options.base.clone(),
            _ if dynamic => asked.into(),
            _ => self.branch.clone(),
        };
        let usual = if name == remote.options.base { "base".into() } else { name.clone() };
        let saltenv = remote.options.env.clone().unwrap_or(usual);
        (if saltenv == ANY { asked.into() } else { saltenv }, name)
    }

    fn mount(&self, host: &Host, name: &str) -> Result<Mount> {
        let remote = &self.mirror.remote;
        let Some(tree) = self.mirror.tree(name)? else {
            return Err(error!("{} has no branch or tag `{name}`", remote.url)
                .hint("`fallback` names one to use in its place"));
        };
        let Options { root, mountpoint, .. } = &remote.options;
        let mount = Mount::new(host, &tree, root.clone(), mountpoint.clone())?;
        match root {
            Some(root) if !host.is_dir(tree.join(root.trim_start_matches('/'))) => {
                bail!("`{name}` of {} has no folder `{root}`", remote.url)
            }
            _ => Ok(mount),
        }
    }
}

/// A tree serves one pillar environment from the files of several repositories.
struct Tree {
    saltenv: String,
    mounts: Vec<Arc<Mount>>,
}

impl Tree {
    fn mounts(&self, saltenv: &str) -> impl Iterator<Item = &Arc<Mount>> {
        self.mounts.iter().filter(move |_| saltenv == self.saltenv)
    }
}

impl FileServer for Tree {
    fn environments(&self) -> Result<Vec<String>> {
        Ok(vec![self.saltenv.clone()])
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.mounts(saltenv).find_map(|mount| mount.fetch(path).transpose()).transpose()
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.mounts(saltenv).map(|mount| mount.list(prefix)).collect()
    }
}
