use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use salar_data::{Map, Result, bail};
use salar_host::Host;

use crate::ext_pillar::External;
use crate::git::{Freshness, GitFiles};
use crate::{FileServer, Listing, PillarRequest, Roots, Session, Upstream};

/// The upstream of a master, and of a run with none: the roots, repositories and other sources
/// that its configuration names. None is touched before it is needed.
pub struct Local {
    /// In the order of `fileserver_backend`.
    backends: Vec<Arc<dyn FileServer>>,
    git: Option<Arc<GitFiles>>,
    pillar: Arc<Roots>,
    external: External,
}

/// A git remote, which a master fetches at intervals.
pub struct Updatable<'a> {
    pub interval: Result<Duration>,
    pub update: Box<dyn Fn() -> Result<()> + Send + 'a>,
}

impl Local {
    pub fn new(host: &Host, opts: &Map) -> Result<Self> {
        let is_master = opts.get("__role").is_some_and(|role| role == "master");
        let freshness = if is_master { Freshness::Followed } else { Freshness::OncePerRun };
        let (mut backends, mut git) = (Vec::<Arc<dyn FileServer>>::new(), None);
        for name in opts.get("fileserver_backend").unwrap_or("roots".into()).one_or_many() {
            backends.push(match name.to_str().as_str() {
                "roots" => Arc::new(Roots::new(host, opts, "file_roots")?),
                "git" | "gitfs" => {
                    git.insert(Arc::new(GitFiles::new(host, opts, freshness)?)).clone()
                }
                other => bail!("salar has no `fileserver_backend` `{other}`"),
            });
        }
        let pillar = Arc::new(Roots::new(host, opts, "pillar_roots")?);
        Ok(Self { backends, git, pillar, external: External::new(host, opts, freshness)? })
    }

    /// Returns the git remotes that serve files, and then those that serve pillar.
    pub fn remotes(&self) -> Vec<Updatable<'_>> {
        self.git.iter().flat_map(|git| git.remotes()).chain(self.external.remotes()).collect()
    }
}

impl FileServer for Local {
    fn environments(&self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for backend in &self.backends {
            let mut names = backend.environments()?;
            names.retain(|name| !all.contains(name));
            all.extend(names);
        }
        Ok(all)
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let mut found = self.backends.iter().map(|backend| backend.fetch(saltenv, path));
        found.find_map(Result::transpose).transpose()
    }

    fn relative_path(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        self.backends.iter().find_map(|backend| backend.relative_path(saltenv, absolute))
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        match &self.backends[..] {
            [only] => only.list(saltenv, prefix),
            several => several.iter().map(|backend| backend.list(saltenv, prefix)).collect(),
        }
    }
}

impl Upstream for Local {
    fn pillar(&self, session: &Session, request: &PillarRequest) -> Result<Map> {
        let pillar = self.external.compile(session, self.pillar.clone(), request)?;
        session.decrypt_pillar(&pillar, &request.overrides).map(|()| pillar)
    }
}
