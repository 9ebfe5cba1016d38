//! What one version of a tree gives one minion.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::{Overrides, RunSettings};
use salar_data::{Args, Error, ErrorKind, Map, Result, Source, Str, Value, error};
use salar_engine::fetch::Origin;
use salar_engine::{Chunk, Job, Problems, Run, RunOptions, Template};

type Content = Arc<Vec<u8>>;

/// Some files of the roots, each with its path.
type Files = Arc<[(String, Content)]>;

/// One version of a tree. The files that it reads are kept for all the minions.
pub struct Side {
    job: Job,
    files: Mutex<HashMap<(String, String), Files>>,
}

/// A state, with all that it takes from the tree and from pillar.
pub struct State {
    pub chunk: Chunk,
    pub arguments: Map,
    /// The content of its sources, by their paths below a source that is a folder. It is `None` if it is not known.
    pub files: Option<BTreeMap<String, Content>>,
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
        let state = |chunk: Chunk| {
            let is_argument = |name: &Str| {
                !name.starts_with("__") && !["state", "fun", "order"].contains(&name.as_str())
            };
            let entries = chunk.low.entries();
            let arguments: Map =
                entries.iter().filter(|(name, _)| is_argument(&name.to_str())).collect();
            State {
                files: problems.take(self.contents(&run, &chunk, &arguments)),
                arguments,
                chunk,
            }
        };
        let states = chunks.into_iter().map(state).collect();
        Ok(Compiled { job, states, is_whole, problems: problems.errors })
    }

    /// Returns what a state takes from its sources and from pillar, with its templates rendered.
    fn contents(
        &self,
        run: &Run,
        chunk: &Chunk,
        arguments: &Map,
    ) -> Result<BTreeMap<String, Content>> {
        let engine = arguments.get("template").filter(Value::is_truthy).map(|it| it.to_str());
        let render = |source: Arc<Source>, path: Option<&str>, saltenv: &str, engine: &str| {
            let context = arguments.shallow_copy();
            ["defaults", "context"]
                .iter()
                .filter_map(|it| context.remove(*it))
                .for_each(|it| _ = it.as_map().inspect(|it| context.update(it)));
            run.template(engine, Template { source, path, saltenv, sls: None, context })
                .map(|it| Arc::new(it.into_bytes()))
        };
        let mut contents = BTreeMap::new();
        for (name, value) in arguments.entries().iter().map(|(name, value)| (name.to_str(), value))
        {
            let mut texts = if name == "contents" { value.one_or_many() } else { Vec::new() };
            for key in value.one_or_many().into_iter().filter(|_| name.ends_with("_pillar")) {
                texts.push(run.query("pillar.get", Args::new().arg(key))?);
            }
            if !texts.is_empty() {
                let line = |it: &Value| format!("{}\n", it.to_str().trim_end_matches('\n'));
                let text: String = texts.iter().map(line).collect();
                let content = match &engine {
                    Some(engine) => render(
                        Source::sensitive(name.as_str(), text),
                        None,
                        &chunk.saltenv,
                        engine,
                    )?,
                    None => Arc::new(text.into_bytes()),
                };
                contents.insert(String::new(), content);
            }
            for address in value
                .one_or_many()
                .iter()
                .filter_map(Value::as_str)
                .filter(|it| it.starts_with("salt://"))
            {
                let Origin::Roots { saltenv, path } = Origin::parse(address, &chunk.saltenv)?
                else {
                    continue;
                };
                let files = self.files(&saltenv, path.trim_end_matches('/'))?;
                for (file, content) in files.iter() {
                    let content = match engine
                        .as_ref()
                        .filter(|_| str::from_utf8(content).is_ok())
                        .zip(self.job.source(&saltenv, file).ok().flatten())
                    {
                        Some((engine, source)) => render(source, Some(file), &saltenv, engine)?,
                        None => content.clone(),
                    };
                    let below = file
                        .strip_prefix(path.trim_end_matches('/'))
                        .unwrap_or(file)
                        .trim_start_matches('/');
                    contents.insert(
                        if name == "source" { below.into() } else { file.clone() },
                        content,
                    );
                }
                // Of a list of sources, a state takes the first that exists.
                if name == "source" && !files.is_empty() {
                    break;
                }
            }
        }
        Ok(contents)
    }
}
