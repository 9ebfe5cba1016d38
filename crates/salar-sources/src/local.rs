//! The upstream that a configuration's own sources make up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use salar_config::{Config, Role};
use salar_data::{Map, Result, bail};
use salar_engine::{FileServer, Listing, PillarCompiler, Upstream};
use salar_host::Host;

use crate::Roots;
use crate::decrypt::decrypt_pillar;
use crate::ext_pillar::External;
use crate::git::{Freshness, GitFiles, Updatable};

/// The upstream of a master, and of a run with none: the roots, repositories and other sources
/// that its configuration names. None is touched before it is needed.
pub struct Local {
    /// The backends are in the order of `fileserver_backend`.
    backends: Vec<Arc<dyn FileServer>>,
    git: Option<Arc<GitFiles>>,
    pillar: Arc<Roots>,
    external: External,
}

impl Local {
    /// Reads the sources that a configuration names.
    pub fn new(host: &Host, config: &Config) -> Result<Self> {
        let is_master = config.role == Role::Master;
        let freshness = if is_master { Freshness::Followed } else { Freshness::OncePerRun };
        let (mut backends, mut git) = (Vec::<Arc<dyn FileServer>>::new(), None);
        for name in &config.sources.fileserver_backend {
            backends.push(match name.as_str() {
                "roots" => Arc::new(Roots::of_files(host, &config.sources)?),
                "git" | "gitfs" => {
                    git.insert(Arc::new(GitFiles::new(host, config, freshness)?)).clone()
                }
                other => bail!("salar has no `fileserver_backend` `{other}`"),
            });
        }
        let pillar = Arc::new(Roots::of_pillar(host, &config.sources));
        Ok(Self { backends, git, pillar, external: External::new(host, config, freshness)? })
    }

    /// Returns the git remotes that serve files, and then those that serve pillar.
    pub fn remotes(&self) -> Vec<Updatable<'_>> {
        self.file_remotes().chain(self.pillar_remotes()).collect()
    }

    /// Returns the git remotes that serve files.
    pub fn file_remotes(&self) -> impl Iterator<Item = Updatable<'_>> {
        self.git.iter().flat_map(|git| git.remotes())
    }

    /// Returns the git remotes that serve pillar.
    pub fn pillar_remotes(&self) -> impl Iterator<Item = Updatable<'_>> {
        self.external.remotes()
    }
}

impl FileServer for Local {
    fn is_local(&self) -> bool {
        self.backends.iter().all(|backend| backend.is_local())
    }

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

    fn revision(&self, saltenv: &str) -> Option<String> {
        self.backends.iter().find_map(|backend| backend.revision(saltenv))
    }

    fn forget(&self) {
        self.backends.iter().for_each(|backend| backend.forget());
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
    fn tops(&self, scope: &salar_engine::Scope) -> Result<Map> {
        crate::tops::gather(scope)
    }

    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        let pillar = self.external.compile(compiler, self.pillar.clone())?;
        if compiler.settings().sources.pillar_opts {
            #[expect(
                clippy::disallowed_methods,
                reason = "the setting asks for the whole configuration"
            )]
            pillar.insert("master", compiler.settings().opts().deep_copy()?);
        }
        decrypt_pillar(compiler, &pillar).map(|()| pillar)
    }
}
