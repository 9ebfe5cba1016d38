//! What an agent may ask for: the file roots, and its own pillar.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use salar_data::{Context, Map, Result, Value, error, map};
use salar_engine::{Listing, Session};
use salar_host::File;

use super::connection::Connection;
use super::named_files::NamedFiles;
use crate::message::Message;

const CHUNK: u64 = 256 << 10;

pub(super) struct Serving {
    pub session: Session,
    /// Given by the controller. What the agent calls itself counts for nothing.
    pub id: String,
    /// When the states were compiled here, the only files that it gets.
    pub only: Option<NamedFiles>,
}

impl Serving {
    pub(super) fn new(session: &Session, id: &str) -> Self {
        Self { session: session.clone(), id: id.into(), only: None }
    }

    /// An error is the connection's. One in finding the answer is sent to the agent.
    pub(super) fn answer(&self, question: &Message, connection: &mut Connection) -> Result<()> {
        let answer = match question.kind().as_str() {
            "environments" => self.session.files().environments().map(Value::from),
            "list" => self.list(question),
            "pillar" => self.pillar(question),
            _ => match self.open(question) {
                Ok(Some((file, mode))) => return send_file(file, mode, connection),
                other => other.map(|_| Value::None),
            },
        };
        connection.send(&Message::reply(answer))
    }

    fn permitted(&self, question: &Message, field: &str) -> Result<(String, String)> {
        let (saltenv, path): (String, String) =
            (question.field("saltenv")?, question.field(field)?);
        if self.only.as_ref().is_some_and(|only| !only.covers(&saltenv, &path)) {
            let error = error!("salt://{path} is not served: no precompiled state names it");
            return Err(error.hint("list it in `extra_filerefs`, or leave out `precompiled`"));
        }
        Ok((saltenv, path))
    }

    fn open(&self, question: &Message) -> Result<Option<(File, u32)>> {
        let (saltenv, path) = self.permitted(question, "path")?;
        let Some(found) = self.session.files().fetch(&saltenv, &path)? else { return Ok(None) };
        let file = self.session.host().open(found)?;
        let mode =
            file.metadata().context(|| format!("cannot read salt://{path}"))?.permissions().mode();
        Ok(Some((file, mode & 0o7777)))
    }

    fn list(&self, question: &Message) -> Result<Value> {
        let (saltenv, prefix) = self.permitted(question, "prefix")?;
        let Listing { files, folders, empty_folders, links } =
            self.session.files().list(&saltenv, &prefix)?;
        Ok(map! { "files" => files, "folders" => folders, "empty_folders" => empty_folders, "links" => Map::from_iter(links) }.into())
    }

    fn pillar(&self, question: &Message) -> Result<Value> {
        let settings = map! { "pillarenv" => question.field::<Option<String>>("pillarenv")? };
        let overrides =
            Some(question.field::<Map>("overrides")?).filter(|overrides| !overrides.is_empty());
        let target = self.session.on_behalf_of(&self.id, question.field("grains")?, None);
        Ok(target.for_run(&settings, overrides)?.pillar()?.into())
    }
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
