//! The copy of a remote in the cache: a bare repository, the list of its refs after the last good
//! fetch, and a folder for each commit that is in use. Serving a file starts no `git`.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::hash::Algorithm;
use salar_data::{Error, Result, bail, error};
use salar_host::{Attributes, Command, Host, Lock, Metadata, OwnFiles, credentials};

use super::remote::Remote;

const TIMEOUT: Duration = Duration::from_secs(600);
/// A commit's folder is marked as used this often, and removed when unused for a day.
const MARKED: Duration = Duration::from_secs(3600);
const KEPT: Duration = Duration::from_secs(24 * 3600);
/// Files are served as they were committed, whatever `.gitattributes` says.
const VERBATIM: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// The policy for when a mirror fetches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// A run with no master fetches when it first needs a file, and keeps to those commits.
    OncePerRun,
    /// A master fetches at intervals, and serves what it last got.
    Followed,
}

/// The commit of each full ref name.
type Refs = BTreeMap<String, String>;

/// The cause of the error for a fetch from a repository that names its objects by another hash.
#[derive(Debug)]
struct OtherHashAlgorithm;

impl std::fmt::Display for OtherHashAlgorithm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the remote uses another hash algorithm")
    }
}

impl std::error::Error for OtherHashAlgorithm {}

/// The local copy of a remote Git repository.
pub(super) struct Mirror {
    pub remote: Remote,
    host: OwnFiles,
    folder: PathBuf,
    freshness: Freshness,
    pinned: Mutex<Option<Result<Arc<Refs>>>>,
    /// With the inode and time of the file that they were read from.
    last_read: Mutex<Option<([i64; 3], Arc<Refs>)>>,
    /// What the ids that were asked for stand for.
    ids: Mutex<Refs>,
}

/// A git remote, which a master fetches at intervals.
pub struct Updatable<'a>(&'a Mirror);

impl Updatable<'_> {
    pub fn url(&self) -> &str {
        &self.0.remote.url
    }

    pub fn interval(&self) -> Duration {
        self.0.remote.options.update_interval
    }

    /// Fetches the remote. If that fails, the last good copy stays as it is.
    pub fn update(&self) -> Result<()> {
        self.0.update()
    }

    /// Removes the locks that a killed git has left, and returns their paths.
    pub fn unlock(&self) -> Result<Vec<PathBuf>> {
        if !self.0.host.is_dir(&self.0.folder) {
            return Ok(Vec::new());
        }
        let _alone = Lock::acquire(self.0.folder.join("lock"))?;
        self.0.remove_locks()
    }
}

impl Mirror {
    pub(super) fn new(host: &Host, config: &Config, remote: Remote, freshness: Freshness) -> Self {
        let identity = format!("{} {:?}", remote.url, remote.refspecs());
        let cache = config.process.cachedir.join("git.v1");
        Self {
            folder: cache.join(&Algorithm::Sha256.hex(identity.as_bytes())[..32]),
            host: OwnFiles::new(&host.without_runas().with_umask(0o022), cache),
            remote,
            freshness,
            pinned: Mutex::default(),
            last_read: Mutex::default(),
            ids: Mutex::default(),
        }
    }

    fn git(&self) -> Command {
        let git = Command::program(["git", "--git-dir"]).arg(self.folder.join("repository"));
        git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").timeout(TIMEOUT)
    }

    fn with(&self, words: &[&str]) -> Command {
        words.iter().fold(self.git(), Command::arg)
    }

    fn run(&self, command: &Command) -> Result<String> {
        let output = self.host.query(command)?;
        if output.timed_out {
            bail!("git did not end within {TIMEOUT:?}");
        }
        if !output.success() {
            let said = output.stderr_text();
            let line = said.lines().find(|line| !line.trim().is_empty()).unwrap_or("git failed");
            let error = Error::new(credentials::redact(line));
            if line.contains("mismatched algorithms") || line.contains("object format") {
                return Err(error.caused_by(OtherHashAlgorithm));
            }
            return Err(error);
        }
        Ok(output.stdout_text().into())
    }

    /// Fetches from the remote. `hash` is the algorithm of the repository, if that has to be made.
    fn fetch(&self, hash: &str) -> Result<()> {
        let attributes = self.folder.join("repository/info/attributes");
        if !self.host.exists(&attributes) {
            let init = self.with(&["init", "--quiet", "--bare", "--template="]);
            self.run(&init.env("GIT_DEFAULT_HASH", hash))?;
            self.host.make_folder(self.folder.join("repository/info"), Attributes::default())?;
            self.host.write(attributes, VERBATIM)?;
        }
        self.run(&self.remote.fetch(self.git())).map(drop)
    }

    /// Fetches again if the repository itself was in the way. The caller holds the lock, so any
    /// lock of git's is one that a killed fetch left.
    fn recover(&self, error: Error) -> Result<()> {
        let repository = self.folder.join("repository");
        if error.cause::<OtherHashAlgorithm>().is_some() {
            let ours = self.run(&self.with(&["rev-parse", "--show-object-format"]))?;
            self.host.remove(repository)?;
            return self.fetch(if ours.trim() == "sha1" { "sha256" } else { "sha1" });
        }
        if self.remove_locks()?.is_empty() {
            return Err(error);
        }
        self.fetch("sha1")
    }

    /// Removes git's own locks, and returns their paths. The caller holds the mirror's lock.
    fn remove_locks(&self) -> Result<Vec<PathBuf>> {
        let entries = self.host.walk(self.folder.join("repository")).unwrap_or_default();
        let locks = entries.into_iter().filter(|entry| entry.name().ends_with(".lock"));
        locks.map(|lock| self.host.remove(&lock.path).map(|_| lock.path)).collect()
    }

    /// Brings the mirror up to date. If that fails, the last good copy stays as it is.
    pub(super) fn update(&self) -> Result<()> {
        let fetch = || {
            let (host, trees) = (&self.host, self.folder.join("trees"));
            for folder in [host.root(), &self.folder, &trees] {
                host.make_folder(folder, Attributes::mode(0o700))?;
            }
            let _alone = Lock::acquire(self.folder.join("lock"))?;
            if let Err(error) = self.fetch("sha1") {
                self.recover(error)?;
            }
            let format = "--format=%(refname) %(objectname) %(*objectname)";
            let (refs, file) =
                (self.run(&self.with(&["for-each-ref", format]))?, self.folder.join("refs"));
            if host.read_text(&file)?.as_ref() != Some(&refs) {
                host.write(file, refs)?;
            }
            for tree in host.read_dir(trees)? {
                if host.stat(&tree.path)?.is_some_and(|found| age(&found) > KEPT) {
                    // Out of the way first, so that half of one is never taken for a whole.
                    let bin = host.scratch_dir_in(&self.folder)?;
                    host.rename(tree.path, bin.path().join("tree"))?;
                }
            }
            Ok(())
        };
        fetch()
            .map_err(|error: Error| error.context(format_args!("cannot fetch {}", self.remote.url)))
    }

    pub(super) fn updatable(&self) -> Updatable<'_> {
        Updatable(self)
    }

    fn stored(&self) -> Result<Option<Arc<Refs>>> {
        let file = self.folder.join("refs");
        let Some(found) = self.host.stat(&file)? else { return Ok(None) };
        let stamp = [found.ino() as i64, found.mtime(), found.mtime_nsec()];
        let mut last = self.last_read.lock();
        if last.as_ref().is_none_or(|(known, _)| *known != stamp) {
            let one = |line: &str| {
                let mut words = line.split_whitespace();
                Some((words.next()?.to_owned(), words.next_back()?.to_owned()))
            };
            let text = self.host.read_text(file)?.unwrap_or_default();
            *last = Some((stamp, Arc::new(text.lines().filter_map(one).collect())));
        }
        Ok(last.as_ref().map(|(_, refs)| refs.clone()))
    }

    fn fetched(&self) -> Result<Arc<Refs>> {
        match (self.update(), self.stored()?) {
            (Ok(()), refs) => Ok(refs.unwrap_or_default()),
            (Err(error), Some(refs)) => {
                log::warn!("{error}; the last good copy stays in use");
                Ok(refs)
            }
            (Err(error), None) => Err(error),
        }
    }

    fn refs(&self) -> Result<Arc<Refs>> {
        match self.freshness {
            Freshness::OncePerRun => {
                self.pinned.lock().get_or_insert_with(|| self.fetched()).clone()
            }
            Freshness::Followed => self.stored()?.map_or_else(|| self.fetched(), Ok),
        }
    }

    /// Returns the names of the branches and tags that `ref_types` allows.
    pub(super) fn names(&self) -> Result<Vec<String>> {
        let (refs, kinds) = (self.refs()?, self.remote.ref_types());
        let folders = kinds.iter().filter_map(|kind| folder_of(kind));
        let names = folders
            .flat_map(|folder| refs.keys().filter_map(move |name| name.strip_prefix(folder)));
        Ok(names.map(String::from).collect())
    }

    /// Has the remote fetched again when it is next needed.
    pub(super) fn unpin(&self) {
        *self.pinned.lock() = None;
    }

    pub(super) fn commit(&self, name: &str) -> Result<Option<String>> {
        let refs = self.refs()?;
        Ok(self.remote.ref_types().iter().find_map(|kind| match folder_of(kind) {
            Some(folder) => refs.get(&format!("{folder}{name}")).cloned(),
            None if kind == "sha" && is_id(name) => self.whole_id(name),
            None => None,
        }))
    }

    fn whole_id(&self, id: &str) -> Option<String> {
        if let Some(whole) = self.ids.lock().get(id) {
            return Some(whole.clone());
        }
        let command = self.with(&["rev-parse", "--verify", &format!("{id}^{{commit}}")]);
        let whole = self.run(&command).ok()?.trim().to_owned();
        self.ids.lock().insert(id.into(), whole.clone());
        Some(whole)
    }

    /// Returns the files of a branch, tag or commit, or else of the `fallback`.
    pub(super) fn tree(&self, name: &str) -> Result<Option<PathBuf>> {
        let commit = match (self.commit(name)?, self.remote.options.fallback.clone()) {
            (None, Some(fallback)) => self.commit(&fallback)?,
            (commit, _) => commit,
        };
        let Some(commit) = commit else { return Ok(None) };
        let tree = self.folder.join("trees").join(&commit);
        match self.host.stat(&tree)? {
            Some(found) if age(&found) > MARKED => {
                self.host.touch(&tree)?;
            }
            Some(_) => {}
            None => self.check_out(&commit, &tree).map_err(|error| {
                error!("cannot check out `{name}` of {}: {error}", self.remote.url)
            })?,
        }
        Ok(Some(tree))
    }

    fn check_out(&self, commit: &str, tree: &Path) -> Result<()> {
        let _alone = Lock::acquire(self.folder.join("trees.lock"))?;
        if self.host.exists(tree) {
            return Ok(());
        }
        let scratch = self.host.scratch_dir_in(&self.folder)?;
        let (files, index) = (scratch.path().join("files"), scratch.path().join("index"));
        self.host.make_folder(&files, Attributes::default())?;
        let git = self.git().arg("--work-tree").arg(&files);
        let git = ["read-tree", "--reset", "-u", commit].iter().fold(git, Command::arg);
        self.run(&git.env("GIT_INDEX_FILE", index.to_string_lossy()))?;
        self.host.rename(files, tree)
    }
}

fn folder_of(kind: &str) -> Option<&'static str> {
    match kind {
        "branch" => Some("refs/remotes/origin/"),
        "tag" => Some("refs/tags/"),
        _ => None,
    }
}

/// Tells whether a name could be that of a commit.
pub(super) fn is_id(name: &str) -> bool {
    name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn age(found: &Metadata) -> Duration {
    found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
