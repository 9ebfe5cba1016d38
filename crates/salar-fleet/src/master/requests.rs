//! Opens a sealed request, and hands it to what answers its command.

use std::sync::Arc;

use salar_data::{Context, FromValue, Map, Result, Value, bail, error, map};
use salar_engine::SECRETS_IN_MINE;

use super::Master;
use super::sessions::Session;
use super::sign_in::{check_nonce, check_version};
use crate::daemon::catch_panic;
use crate::fields::{Fields, bytes_of};
use crate::note::note;
use crate::wire::Digest;
use crate::wire::messages::{
    DeleteFromMine, GetFile, GetSettings, ListFiles, Message, Proof, RequestEnvelope, UpdateMine,
    Upload,
};

/// A minion's request whose token and freshness have been checked.
pub(super) struct Request {
    pub id: String,
    pub command: String,
    /// The request's fields, without those that proved its sender.
    pub load: Map,
    pub nonce: String,
    pub session: Arc<Session>,
    pub encryption: Digest,
    pub signing: Digest,
    /// The minion is salar, and can be told why a request failed.
    pub native: bool,
}

impl Master {
    /// Decrypts a request, and checks who sent it and when.
    pub(super) fn open_request(&self, envelope: &Value) -> Result<Request> {
        let envelope = RequestEnvelope::read(envelope)?;
        check_version(&envelope.version)?;
        let id = envelope.id;
        let open = || {
            let session = self.sessions.of(&self.data.keys, &id)?;
            let opened = session.key.open("", bytes_of(&envelope.load).unwrap_or_default())?;
            Ok::<_, salar_data::Error>((
                session,
                opened.ok_or_else(|| error!("it is not sealed with its session key"))?,
            ))
        };
        let (session, load) = open().context(|| format!("from `{id}`"))?;
        let prove = || {
            let proof = Proof::read(&load)?;
            if proof.id != id.as_str() {
                bail!("it speaks for another id");
            }
            session.check_token(proof.token)?;
            let nonce = check_nonce(proof.nonce.as_deref())?;
            let sent = f64::from_value(proof.sent).context(|| "`ts`")?;
            self.sessions.check_freshness(&id, &session, sent, &nonce).map(|()| nonce)
        };
        let nonce = prove().inspect_err(|error| {
            note!(Warn, "a minion's request was refused", id = id, cause = error)
        })?;
        let load = load.as_map().cloned().unwrap_or_default();
        for proof in ["tok", "nonce", "ts", "sig"] {
            load.remove(proof);
        }
        Ok(Request {
            command: load.field("cmd")?,
            encryption: Digest::parse(Digest::ENCRYPTION, envelope.encryption_algorithm)?,
            signing: Digest::parse(Digest::SIGNING, envelope.signing_algorithm)?,
            native: envelope.native.0,
            id,
            load,
            nonce,
            session,
        })
    }

    /// Returns the sealed reply to a request.
    pub(super) fn answer(&self, request: &Request) -> Result<Value> {
        let Request { id, command, load, .. } = request;
        let subject = load.text("path").or_else(|| load.text("prefix")).unwrap_or_default();
        note!(Debug, "a request", id = id, command = command, path = subject);
        let reply = catch_panic(|| self.dispatch(request)).unwrap_or_else(|error| {
            note!(Warn, "a request failed", id = id, command = command, cause = error);
            match command.as_str() {
                _ if request.native => map! { "__failure__" => error.to_string() }.into(),
                // Salt would take an empty reply to these for an empty result.
                "minion_pub" | "minion_runner" => {
                    map! { "error" => error.to_string(), "success" => false }.into()
                }
                "_file_recv" => false.into(),
                _ => "".into(),
            }
        });
        request.session.key.seal(&request.nonce, &reply)
    }

    /// Calls the handler of a command. These commands and `_pillar` are all that a minion may send.
    fn dispatch(&self, request: &Request) -> Result<Value> {
        let Request { id, load, .. } = request;
        let store = self.data.store()?;
        let done = |()| Value::from(true);
        match request.command.as_str() {
            "_return" => self.take_return(id, load),
            "_minion_event" => self.take_events(id, load).map(done),
            "_register_resources" => self.register(request),
            "_file_recv" => self.take_upload(id, &Upload::read(load)?).map(done),
            "_syndic_return" => self.take_returns_from_below(id, load).map(done),
            "minion_pub" => self.publish_for_peer(id, load),
            "pub_ret" => self.returns_for_peer(id, load),
            "minion_runner" => self.run_for_peer(id, load),
            "_master_opts" => {
                self.imposed_settings(GetSettings::read(load)?.only_environments == Some(true))
            }
            "_master_tops" => self.tops(request),
            "_revision" => Ok(self
                .file_server
                .files()
                .revision(&ListFiles::read(load)?.saltenv.to_string())
                .into()),
            "_file_envs" => self.file_server.files().environments().map(Value::from),
            "_file_list" | "_dir_list" | "_file_list_emptydirs" | "_symlink_list" | "_listing" => {
                self.list(&ListFiles::read(load)?)
            }
            "_file_find" | "_file_hash" | "_file_hash_and_stat" | "_serve_file" => {
                self.serve(&GetFile::read(load)?)
            }
            "_mine" => {
                let UpdateMine { entries, clear } = UpdateMine::read(load)?;
                store.update_mine(id, &entries, clear).map(done)
            }
            "_mine_delete" => {
                store.delete_from_mine(id, &DeleteFromMine::read(load)?.name).map(done)
            }
            "_mine_flush" => store.update_mine(id, &Map::new(), true).map(done),
            "_mine_get" => {
                let found = self.data.read_mine(Some(id), load)?;
                let secrets = self.data.secrets_in_mine(&found);
                if let Some(reply) =
                    found.as_map().filter(|_| load.flag("name_secrets") && !secrets.is_empty())
                {
                    reply.insert(SECRETS_IN_MINE, secrets.clone());
                }
                self.data.add_secrets(id, secrets);
                Ok(found)
            }
            other if request.native => bail!("this master does not answer `{other}`"),
            other => {
                note!(Warn, "a minion asked for what salar lacks", id = id, command = other);
                Ok(Map::new().into())
            }
        }
    }

    fn imposed_settings(&self, only_environments: bool) -> Result<Value> {
        let names = self.file_server.files().environments()?;
        let settings = map! { "file_roots" => names.iter().map(|name| (name, Vec::<Value>::new())).collect::<Map>() };
        if !only_environments {
            settings.insert("has_tops", self.has_tops());
            settings.insert("python_files", self.file_server.files().custom_code("base")?);
            settings.update(&self.config().sent_to_minions().into_map());
        }
        Ok(settings.into())
    }
}
