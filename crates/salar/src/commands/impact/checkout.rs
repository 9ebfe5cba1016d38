//! The roots of a configuration, as a git revision has them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use salar_config::{Config, Overrides, SourceSettings};
use salar_data::{Map, Result, Value, bail, error};
use salar_host::{Host, OwnFiles, ScratchDir};

/// Copies of some repositories at one revision. They go when this is dropped.
pub struct Checkout<'a> {
    host: &'a Host,
    revision: &'a str,
    folder: ScratchDir,
    /// The copy of each repository, if that has the revision.
    copies: HashMap<PathBuf, Option<PathBuf>>,
    /// These roots are the same on both sides, because git has no other version of them.
    pub unversioned: Vec<PathBuf>,
}

impl<'a> Checkout<'a> {
    pub fn new(host: &'a Host, revision: &'a str) -> Result<Self> {
        Ok(Self {
            host,
            revision,
            folder: host.scratch_dir()?,
            copies: HashMap::new(),
            unversioned: Vec::new(),
        })
    }

    /// Runs git with an index of its own, so that the user's stays as it is.
    fn git(&self, folder: &Path, words: &[&str]) -> Result<String> {
        let whole = [&["-c", "core.sparseCheckout=false"], words].concat();
        let command = salar_sources::in_users_checkout(&whole).cwd(folder);
        let output = self.host.query(
            &command.env("GIT_INDEX_FILE", self.folder.path().join("index").to_string_lossy()),
        )?;
        if !output.success() {
            bail!(
                "git {} failed in {}: {}",
                words[0],
                folder.display(),
                output.stderr_text().trim()
            );
        }
        Ok(output.stdout_text().into_owned())
    }

    /// Writes a commit into a folder, with its submodules and with links to the files that git ignores.
    fn export(&self, repository: &Path, commit: &str, copy: &Path) -> Result<()> {
        let files = OwnFiles::new(self.host, copy);
        self.git(repository, &["read-tree", commit])?;
        self.git(
            repository,
            &["checkout-index", "--all", &format!("--prefix={}/", copy.display())],
        )?;
        let entries = self.git(repository, &["ls-files", "-z", "--stage"])?;
        let ignored = self.git(
            repository,
            &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"],
        )?;
        for path in ignored.split_terminator('\0').map(|it| Path::new(it.trim_end_matches('/'))) {
            let link = copy.join(path);
            if link.parent().is_some_and(|it| files.is_dir(it) && files.real_path(it) == it)
                && files.lstat(&link)?.is_none()
            {
                files.symlink(repository.join(path), link)?;
            }
        }
        let links = entries
            .split_terminator('\0')
            .filter_map(|it| it.strip_prefix("120000 ")?.split_once(" 0\t"));
        for (_, path) in links {
            let Some(target) = files.read_link(copy.join(path))? else { continue };
            let folder = Path::new(path).parent().unwrap_or(Path::new(""));
            let real = files.real_path(repository.join(folder).join(&target));
            // A link that is absolute, or that leaves the repository, must lead to the same place in this revision.
            match real.strip_prefix(repository) {
                Ok(_) if target.is_relative() => {}
                Ok(below) => files.symlink(copy.join(below), copy.join(path))?,
                Err(_) if target.is_relative() => files.symlink(real, copy.join(path))?,
                Err(_) => {}
            }
        }
        let submodules = entries
            .split_terminator('\0')
            .filter_map(|it| it.strip_prefix("160000 ")?.split_once(" 0\t"));
        submodules
            .filter(|(_, path)| self.host.exists(repository.join(path).join(".git")))
            .try_for_each(|(commit, path)| {
                self.export(&repository.join(path), commit, &copy.join(path))
            })
    }

    /// Returns where a root is in the revision.
    fn root(&mut self, root: PathBuf) -> Result<PathBuf> {
        let real = self.host.real_path(&root);
        // The outermost repository knows the commits of its submodules.
        let is_submodule = |it: &Path| {
            self.git(it, &["rev-parse", "--show-superproject-working-tree"])
                .is_ok_and(|it| !it.is_empty())
        };
        let repository =
            real.ancestors().find(|it| self.host.exists(it.join(".git")) && !is_submodule(it));
        if let Some(repository) = repository.filter(|it| !self.copies.contains_key(*it)) {
            let commit = self.git(
                repository,
                &[
                    "rev-parse",
                    "--verify",
                    "--end-of-options",
                    &format!("{}^{{commit}}", self.revision),
                ],
            );
            let copy = self.host.real_path(self.folder.path()).join(self.copies.len().to_string());
            let exported = commit
                .ok()
                .map(|commit| self.export(repository, commit.trim(), &copy).map(|()| copy));
            self.copies.insert(repository.into(), exported.transpose()?);
        }
        let copy = repository
            .and_then(|it| Some(self.copies.get(it)?.as_ref()?.join(real.strip_prefix(it).ok()?)));
        Ok(copy.unwrap_or_else(|| {
            self.unversioned.extend(self.host.exists(&root).then(|| root.clone()));
            root
        }))
    }

    fn roots(&mut self, roots: &Map) -> Result<Map> {
        let all = Map::new();
        for (saltenv, folders) in roots.entries().iter() {
            let folders =
                folders.one_or_many().into_iter().map(|it| self.root(it.to_string().into()));
            all.insert(saltenv, Value::from(folders.collect::<Result<Vec<_>>>()?));
        }
        Ok(all)
    }

    /// Returns a configuration whose roots are those of the revision.
    pub fn configuration(&mut self, config: &Config) -> Result<Config> {
        let roots = Overrides::new()
            .set(SourceSettings::FILE_ROOTS, self.roots(&config.sources.file_roots)?)
            .set(SourceSettings::PILLAR_ROOTS, self.roots(&config.sources.pillar_roots)?);
        if self.copies.values().all(Option::is_none) {
            let error =
                error!("no root is in a git repository that has the revision `{}`", self.revision);
            return Err(error.hint("a shallow clone may have to fetch it first"));
        }
        config.with(&roots)
    }
}
