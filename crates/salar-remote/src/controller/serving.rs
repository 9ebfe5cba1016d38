//! What an agent may ask for: the file roots, its own pillar, and entries of the mine.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use salar_config::{Overrides, TopSettings};
use salar_data::target::Managed;
use salar_data::{Context, Error, Map, Result, Value, bail, error, map};
use salar_engine::source::is_custom_code;
use salar_engine::{Job, Listing, OtherMachine, Run, RunOptions, Scope, inside_roots};
use salar_host::{File, footprint};

use super::connection::Connection;
use super::named_files::NamedFiles;
use crate::message::Message;

const CHUNK: u64 = 256 << 10;
/// The most that is sent of one file, and of all, before it is known to be needed.
const EARLY_FILE: u64 = 64 << 10;
const EARLY_BUNDLE: u64 = 4 << 20;

/// The controller's side that answers one agent's questions.
pub(super) struct Serving {
    pub scope: Scope,
    /// Given by the controller. What the agent calls itself counts for nothing.
    pub id: String,
    /// When the states were compiled here, the only files that it gets.
    pub only: Option<NamedFiles>,
}

impl Serving {
    pub(super) fn new(scope: &Scope, id: &str) -> Self {
        Self { scope: scope.clone(), id: id.into(), only: None }
    }

    /// Returns the resource whose job this is, if the agent is that resource.
    pub(super) fn managed(&self) -> Option<&Managed> {
        self.scope.machine().resource().filter(|_| self.scope.id() == self.id.as_str())
    }

    /// Returns the grains that are not for the agent to choose.
    pub(super) fn identity(&self) -> Map {
        self.managed().map(|managed| managed.grains(&self.id)).unwrap_or_default()
    }

    /// Describes the agent's machine, which says that it has these grains.
    pub(super) fn machine(&self, grains: Map) -> OtherMachine<'_> {
        let resource = self.managed().cloned();
        OtherMachine { id: &self.id, grains, resource, ..OtherMachine::default() }
    }

    /// Answers a question. An error is the connection's. One in finding the answer is sent to the
    /// agent.
    pub(super) fn answer(&self, question: &Message, connection: &mut Connection) -> Result<()> {
        let answer = match question.kind().as_str() {
            "environments" => self.scope.files().environments().map(Value::from),
            "python" => self.custom_code(question),
            "list" => self.list(question),
            "revision" => question
                .field::<String>("saltenv")
                .map(|it| self.scope.files().revision(&it).into()),
            "pillar" => return connection.send(&self.pillar(question)),
            "mine" => self.mine(question),
            "tops" => self.tops(question),
            "bundle" => self.bundle(question),
            _ => match place(question, "path")
                .and_then(|(saltenv, path)| self.open(&saltenv, &path))
            {
                Ok(Some((file, mode))) => return send_file(file, mode, connection),
                other => other.map(|_| Value::None),
            },
        };
        connection.send(&Message::reply(answer))
    }

    fn permit(&self, saltenv: &str, path: &str) -> Result<()> {
        let is_code =
            inside_roots(path).is_some_and(|path| is_custom_code(&path.to_string_lossy()));
        if !is_code && self.only.as_ref().is_some_and(|only| !only.covers(saltenv, path)) {
            let error = error!("salt://{path} is not served: no precompiled state names it");
            return Err(error.hint("list it in `extra_filerefs`, or leave out `precompiled`"));
        }
        Ok(())
    }

    fn open(&self, saltenv: &str, path: &str) -> Result<Option<(File, u32)>> {
        self.permit(saltenv, path)?;
        let Some(found) = self.scope.files().fetch(saltenv, path)? else { return Ok(None) };
        footprint::note_source(&found);
        let file = self.scope.host().open(found)?;
        let mode =
            file.metadata().context(|| format!("cannot read salt://{path}"))?.permissions().mode();
        Ok(Some((file, mode & 0o7777)))
    }

    /// Returns for each file its mode and content, null if there is none, or false if it must be
    /// fetched alone.
    fn bundle(&self, question: &Message) -> Result<Value> {
        let mut room = EARLY_BUNDLE;
        let mut whole = |saltenv: &str, path: &str| {
            let Some((file, mode)) = self.open(saltenv, path).ok()? else {
                return Some(Value::None);
            };
            let (limit, mut data) = (room.min(EARLY_FILE), Vec::new());
            let size = file.take(limit + 1).read_to_end(&mut data).ok()? as u64;
            room -= Some(size).filter(|size| *size <= limit)?;
            Some(map! { "mode" => mode, "data" => Value::bytes(data) }.into())
        };
        let (saltenvs, paths): (Vec<String>, Vec<String>) =
            (question.field("saltenvs")?, question.field("paths")?);
        let files = saltenvs.iter().zip(&paths);
        Ok(files.map(|(saltenv, path)| whole(saltenv, path).unwrap_or(false.into())).collect())
    }

    /// Answers `mine.get`. The mine is read with the controller's identity, so an agent cannot
    /// write it.
    fn mine(&self, question: &Message) -> Result<Value> {
        let asked: Map = question.field("request")?;
        if asked.get("cmd").is_none_or(|command| command != "_mine_get") {
            bail!("an agent may only read the mine");
        }
        let fields = ["cmd", "tgt", "tgt_type", "delimiter", "fun"].into_iter();
        let request = fields.filter_map(|name| Some((name, asked.get(name)?))).collect();
        self.scope.mine(request).map(Option::unwrap_or_default)
    }

    fn tops(&self, question: &Message) -> Result<Value> {
        let grains: Map = question.field("grains")?;
        grains.update(&self.identity());
        let tops = Job::for_other(&self.scope, self.machine(grains))?.master_tops();
        tops.map(Value::from).map_err(|error| error.redacted(self.scope.secrets()))
    }

    fn list(&self, question: &Message) -> Result<Value> {
        let (saltenv, prefix) = place(question, "prefix")?;
        self.permit(&saltenv, &prefix)?;
        let Listing { files, folders, empty_folders, links } =
            self.scope.files().list(&saltenv, &prefix)?;
        Ok(map! { "files" => files, "folders" => folders, "empty_folders" => empty_folders, "links" => Map::from_iter(links) }.into())
    }

    fn custom_code(&self, question: &Message) -> Result<Value> {
        self.scope.files().custom_code(&question.field::<String>("saltenv")?).map(Value::from)
    }

    fn pillar(&self, question: &Message) -> Message {
        let compile = || {
            let pillarenv: Option<String> = question.field("pillarenv")?;
            let settings = Overrides::new().set(TopSettings::PILLARENV, pillarenv);
            let overrides =
                Some(question.field::<Map>("overrides")?).filter(|overrides| !overrides.is_empty());
            let grains: Map = question.field("grains")?;
            grains.update(&self.identity());
            let job = Job::for_other(&self.scope, self.machine(grains))?;
            let run = Run::new(&job, RunOptions { settings, pillar: overrides })?;
            let pillar = Value::from(run.pillar()?);
            Ok::<_, Error>((job.machine().decrypted().within(&pillar), pillar))
        };
        match compile() {
            Ok((secrets, pillar)) => {
                footprint::note_content(|| pillar.to_string());
                Message::reply(Ok(pillar)).with("secrets", secrets)
            }
            Err(error) => Message::reply(Err(error.redacted(self.scope.secrets()))),
        }
    }
}

fn place(question: &Message, field: &str) -> Result<(String, String)> {
    Ok((question.field("saltenv")?, question.field(field)?))
}

fn send_file(mut file: File, mode: u32, connection: &mut Connection) -> Result<()> {
    connection.send(&Message::reply(Ok(mode.into())))?;
    loop {
        let mut data = Vec::new();
        let count = match file
            .by_ref()
            .take(CHUNK)
            .read_to_end(&mut data)
            .context(|| "cannot read the source")
        {
            Ok(count) => count,
            Err(error) => return connection.send(&Message::reply(Err(error))),
        };
        connection.send(&Message::new("data", map! { "data" => Value::bytes(data) }))?;
        if count == 0 {
            return Ok(());
        }
    }
}
