//! What one version of a tree gives one minion.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::{Overrides, RunSettings};
use salar_data::{Error, ErrorKind, Map, Result, error};
use salar_engine::{Chunk, Job, Problems, Run, RunOptions};

use super::inputs;

pub type Content = Arc<Vec<u8>>;

/// Some files of the roots, each with its path.
type Files = Arc<[(String, Content)]>;

/// One version of a tree. The files that it reads are kept for all the minions.
pub struct Side {
    pub job: Job,
    files: Mutex<HashMap<(String, String), Files>>,
}

/// A state, with all that it takes from the tree and from pillar.
pub struct State {
    pub chunk: Chunk,
    pub arguments: Map,
    /// The content of its sources, by their paths below a source that is a folder. A template that cannot be
    /// rendered here is as it is written.
    pub files: BTreeMap<String, Content>,
    /// The reason why the state would fail, if what it takes is not there.
    pub lack: Option<Error>,
}

/// The run that a minion would get.
pub struct Compiled {
    pub job: Job,
    pub states: Vec<State>,
    /// Nothing is missing from `states`.
    pub is_whole: bool,
    pub problems: Vec<Error>,
}

/// Tells whether an error says only that something cannot be known here.
pub fn is_question(error: &Error) -> bool {
    *error.kind() == ErrorKind::Denied
}

impl Side {
    pub fn new(job: Job) -> Self {
        Self { job, files: Mutex::default() }
    }

    /// Returns the file at a path of the roots, or the files below it.
    pub fn files(&self, saltenv: &str, path: &str) -> Result<Files> {
        let key = (saltenv.to_owned(), path.to_owned());
        if let Some(known) = self.files.lock().get(&key) {
            return Ok(known.clone());
        }
        let server = self.job.files();
        let paths = if server.fetch(saltenv, path)?.is_some() {
            vec![path.into()]
        } else {
            server.list(saltenv, path)?.files
        };
        let read = |path: String| {
            let bytes =
                server.fetch(saltenv, &path)?.map(|it| self.job.host().read(it)).transpose()?;
            Ok((path, Arc::new(bytes.flatten().unwrap_or_default())))
        };
        let files: Arc<[_]> = paths.into_iter().map(read).collect::<Result<_>>()?;
        Ok(self.files.lock().entry(key).or_insert(files).clone())
    }

    pub fn compile(&self, id: &str, grains: &Map, pillar: Option<Map>) -> Result<Compiled> {
        let refuse =
            |code: &str, _| Err(error!("`{code}` would have to run").with_kind(ErrorKind::Denied));
        let job = Job::sealed(&self.job, id, grains.deep_copy()?, Arc::new(refuse))?;
        let settings = Overrides::new().set(RunSettings::TEST, false);
        let (run, mut problems) =
            (Run::new(&job, RunOptions { settings, pillar })?, Problems::default());
        let mut chunks = Vec::new();
        if problems.take(run.pillar()).is_some() {
            let matches = run.top(&mut problems);
            chunks = run.link(run.load(&matches, &mut problems), false, &mut problems).chunks;
        }
        run.hide_secrets_of(&chunks);
        let is_whole = problems.errors.is_empty();
        let states =
            chunks.into_iter().map(|it| inputs::of(self, &run, it, &mut problems)).collect();
        Ok(Compiled { job, states, is_whole, problems: problems.errors })
    }
}
