//! What a state takes from its sources and from pillar.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use salar_data::{Args, ErrorKind, Map, Result, Role, Source, Str, Value, error, map};
use salar_engine::fetch::Origin;
use salar_engine::{Chunk, Problems, Run, Template};
use salar_modules::lacks_accumulator;

use super::side::{Content, Side, State};

/// The gathering of one state's inputs.
struct Gathering<'a> {
    side: &'a Side,
    run: &'a Run,
    state: State,
    problems: &'a mut Problems,
}

/// Returns a state with its inputs. What keeps a template from rendering is added to `problems`.
pub fn of(side: &Side, run: &Run, chunk: Chunk, problems: &mut Problems) -> State {
    let is_argument =
        |name: &str| !name.starts_with("__") && !["state", "fun", "order"].contains(&name);
    let declared = chunk.low.entries();
    let declared = declared.iter().filter(|(name, _)| is_argument(&name.to_str()));
    let state = State {
        arguments: declared.clone().collect(),
        chunk,
        files: Default::default(),
        lack: None,
    };
    let mut gathering = Gathering { side, run, state, problems };
    for (name, value) in declared {
        let gathered = gathering
            .add_texts(&name.to_str(), value)
            .and_then(|()| gathering.add_files(&name.to_str(), value));
        gathering.problems.take(gathered);
    }
    gathering.state
}

impl Gathering<'_> {
    /// Returns the engine that the state names, or else the one that it takes by default.
    fn engine(&self) -> Option<Str> {
        let Chunk { state, function, low, .. } = &self.state.chunk;
        let usual = || {
            let parameters =
                (self.run.modules().built_in().find_state(state, function)?.signature.parameters)();
            let Role::Optional { default } =
                parameters.iter().find(|it| it.name == "template")?.role
            else {
                return None;
            };
            Some(default.trim_matches('"').into())
        };
        low.get("template").or_else(usual).filter(Value::is_truthy).map(|it| it.to_str())
    }

    fn render(
        &mut self,
        engine: &str,
        source: Arc<Source>,
        path: Option<&str>,
        saltenv: &str,
    ) -> Option<Content> {
        let template =
            Template { source, path, saltenv, sls: None, context: self.state.chunk.variables() };
        let rendered = self.run.template(engine, template);
        // The states that fill the accumulator are compared by themselves.
        if rendered.as_ref().is_err_and(lacks_accumulator) {
            return None;
        }
        self.problems.take(rendered).map(|it| Arc::new(it.into_bytes()))
    }

    /// Adds the text that an argument gives, or names in pillar.
    fn add_texts(&mut self, name: &str, value: &Value) -> Result<()> {
        let chunk = &self.state.chunk;
        if salar_engine::has_slot(value) {
            return Err(error!("a slot would have to run")
                .with_kind(ErrorKind::Denied)
                .at(chunk.argument_location(name)));
        }
        let is_command = name == "name" && chunk.state == "cmd" && chunk.flag("template");
        let mut texts =
            if name == "contents" || is_command { value.one_or_many() } else { Vec::new() };
        for key in
            value.one_or_many().into_iter().filter(|it| name.ends_with("_pillar") && it.is_truthy())
        {
            let delimiter = chunk.low.get("contents_delimiter").unwrap_or(":".into());
            let args = Args::new().arg(&key).with("default", ()).with("delimiter", delimiter);
            texts.push(self.run.query("pillar.get", args)?);
            if texts.last().is_some_and(Value::is_none) {
                self.state.lack =
                    Some(error!("pillar has no `{key}`").at(chunk.argument_location(name)));
            }
        }
        if texts.is_empty() {
            return Ok(());
        }
        let line =
            |it: &Value| format!("{}\n", it.to_str().strip_suffix('\n').unwrap_or(&it.to_str()));
        let (text, saltenv): (String, _) =
            (texts.iter().map(line).collect(), chunk.saltenv.clone());
        let engine = self.state.chunk.low.get("template").filter(Value::is_truthy);
        let rendered = engine.and_then(|it| {
            self.render(&it.to_str(), Source::sensitive(name, text.as_str()), None, &saltenv)
        });
        self.state
            .files
            .insert(String::new(), rendered.unwrap_or_else(|| Arc::new(text.into_bytes())));
        Ok(())
    }

    /// Adds the files that an argument names in the roots.
    fn add_files(&mut self, name: &str, value: &Value) -> Result<()> {
        let mut addresses = Vec::new();
        addresses.extend(value.texts().into_iter().filter(|it| it.starts_with("salt://")));
        if addresses.is_empty() || ["context", "defaults"].contains(&name) {
            return Ok(());
        }
        let engine = self.engine();
        for address in &addresses {
            // The name of a script may have its arguments after it.
            let address = address
                .split(' ')
                .next()
                .filter(|_| self.state.chunk.state == "cmd")
                .unwrap_or(address);
            let Origin::Roots { saltenv, path } =
                Origin::parse(address, &self.state.chunk.saltenv)?
            else {
                continue;
            };
            let top = path.trim_end_matches('/');
            let files = self.side.files(&saltenv, top)?;
            for (file, content) in files.iter() {
                let source = engine.as_ref().filter(|_| str::from_utf8(content).is_ok());
                let source =
                    source.and_then(|it| Some((it, self.side.job.source(&saltenv, file).ok()??)));
                let rendered = source
                    .and_then(|(engine, source)| self.render(engine, source, Some(file), &saltenv));
                let below = file.strip_prefix(top).unwrap_or(file).trim_start_matches('/');
                let key = if name == "source" { below } else { file };
                self.state.files.insert(key.into(), rendered.unwrap_or_else(|| content.clone()));
            }
            self.add_kept(&saltenv, top)?;
            // Of a list of sources, a state takes the first that exists.
            if name == "source" && !files.is_empty() {
                return Ok(());
            }
        }
        let chunk = &self.state.chunk;
        if name == "source" && addresses.len() == value.one_or_many().len() {
            let error = error!("the source {} is not in the file roots", addresses.join(", "));
            self.state.lack = Some(error.at(chunk.argument_location(name)));
        }
        Ok(())
    }

    /// Adds the modes and the links that the state keeps of its source, as if they were arguments. Git has no
    /// more of a mode than whether it is executable.
    fn add_kept(&self, saltenv: &str, top: &str) -> Result<()> {
        let (low, job) = (&self.state.chunk.low, &self.side.job);
        if ["mode", "file_mode"]
            .iter()
            .any(|it| low.get(it).is_some_and(|it| it.to_str().eq_ignore_ascii_case("keep")))
        {
            let is_executable = |path: &&String| {
                let file = job.files().fetch(saltenv, path).ok().flatten();
                file.and_then(|it| job.host().stat(it).ok()?)
                    .is_some_and(|it| it.mode() & 0o100 != 0)
            };
            let files = self.side.files(saltenv, top)?;
            self.state.arguments.update(&map! { "executable" => files.iter().map(|it| &it.0).filter(is_executable).collect::<Value>() });
        }
        if low.is_on("keep_symlinks") {
            self.state.arguments.insert(
                "links",
                job.files().list(saltenv, top)?.links.into_iter().collect::<Map>(),
            );
        }
        Ok(())
    }
}
