//! The `git` external pillar: a tree of pillar files, with its own top file, in each repository.

use std::path::PathBuf;
use std::sync::Arc;

use salar_data::{Map, Result, Str, Value, bail, error};
use salar_host::Host;

use super::mirror::{Freshness, Mirror};
use super::mount::Mount;
use super::remote::{self, Remote};
use crate::{FileServer, Listing, PillarRequest, Session};

/// The branch that stands for the environment that is asked for.
const ANY: &str = "__env__";

pub(crate) struct GitPillar(Vec<Source>);

struct Source {
    branch: String,
    mirror: Mirror,
}

impl GitPillar {
    pub(crate) fn new(host: &Host, opts: &Map, list: &Value, freshness: Freshness) -> Result<Self> {
        let source = |entry: &Value| {
            let (line, own) = remote::entry(entry)?;
            let (branch, address) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                [address] => (None, address),
                [branch, address] => (Some(branch.to_owned()), address),
                _ => bail!("a remote is written `BRANCH ADDRESS`"),
            };
            let remote = Remote::new(address, own, opts, "git_pillar", &["env"])?;
            let branch =
                branch.or_else(|| remote.text("branch")).unwrap_or_else(|| "master".into());
            Ok(Source { branch, mirror: Mirror::new(host, opts, remote, freshness) })
        };
        list.one_or_many().iter().map(source).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn remotes(&self) -> impl Iterator<Item = crate::Updatable<'_>> {
        self.0.iter().map(|source| source.mirror.updatable())
    }

    /// The pillar of each repository, to be merged in this order.
    pub(crate) fn compile(&self, session: &Session, request: &PillarRequest) -> Result<Vec<Map>> {
        let wanted = request.pillarenv.as_deref();
        let asked = wanted.map_or_else(|| session.saltenv(), Str::from);
        let mut mounts = Vec::new();
        for source in &self.0 {
            let (saltenv, name) = source.choose(&asked);
            if wanted.is_none_or(|wanted| wanted == saltenv) {
                mounts.push((saltenv, Arc::new(source.mount(session.host(), &name)?)));
            }
        }
        let includes = session.opts().get("git_pillar_includes").is_none_or(|on| on.is_truthy());
        let request = PillarRequest { overrides: Map::new(), ..request.clone() };
        let compile = |(saltenv, own): &(String, Arc<Mount>)| {
            let others = mounts.iter().filter(|(other, _)| includes && other == saltenv);
            let mounts = [own].into_iter().chain(others.map(|(_, mount)| mount)).cloned().collect();
            session.render_pillar(Arc::new(Tree { saltenv: saltenv.clone(), mounts }), &request)
        };
        mounts.iter().filter(|(_, mount)| mount.is_at_top()).map(compile).collect()
    }
}

impl Source {
    /// Chooses the environment and the ref that this remote serves.
    fn choose(&self, asked: &str) -> (String, String) {
        let (remote, dynamic) = (&self.mirror.remote, self.branch == ANY);
        let name = match remote.text("all_saltenvs") {
            Some(name) if dynamic => return (asked.into(), name),
            _ if dynamic && asked == "base" => remote.base(),
            _ if dynamic => asked.into(),
            _ => self.branch.clone(),
        };
        let usual = if name == remote.base() { "base".into() } else { name.clone() };
        let saltenv = remote.text("env").unwrap_or(usual);
        (if saltenv == ANY { asked.into() } else { saltenv }, name)
    }

    fn mount(&self, host: &Host, name: &str) -> Result<Mount> {
        let remote = &self.mirror.remote;
        let Some(tree) = self.mirror.tree(name)? else {
            return Err(error!("{} has no branch or tag `{name}`", remote.url)
                .hint("`fallback` names one to use in its place"));
        };
        let mountpoint = remote.own("mountpoint").map(|place| place.to_string());
        let mount = Mount::new(host, &tree, remote.text("root"), mountpoint)?;
        match remote.text("root") {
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
