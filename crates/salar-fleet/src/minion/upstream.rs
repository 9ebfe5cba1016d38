//! A master as the upstream of a job.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use salar_data::{Map, Result, Value, error, map, merge};
use salar_engine::{FileServer, Listing, Local, PillarRequest, Session, Upstream};
use salar_host::Host;

use super::Channel;
use super::channel::event;
use super::files::Files;
use crate::Platform;
use crate::fields::Fields;
use crate::wire::messages::{GetPillar, GetSettings, GetTops, Message};

/// The settings of a master that replace a minion's own.
const OVERRIDING: &[&str] = &[
    "default_top",
    "env_order",
    "jinja_env",
    "jinja_sls_env",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];
/// The flags that a master can turn on for a minion, but not off.
const SWITCHING_ON: &[&str] =
    &["failhard", "jinja_lstrip_blocks", "jinja_trim_blocks", "state_events"];

/// Makes a minion's session. Files and pillar are local without a master, and with `file_client:
/// local`.
pub(super) fn session(
    platform: &Platform,
    opts: Map,
    channel: Option<Arc<Channel>>,
) -> Result<Session> {
    let local = || Local::new(&Host::new(), &opts);
    let upstream: Arc<dyn Upstream> = match channel {
        Some(channel) => Arc::new(Remote {
            local: (opts.raw("file_client") == "local").then(local).transpose()?,
            files: Files::new(channel.clone()),
            settings: OnceLock::new(),
            platform: platform.clone(),
            channel,
        }),
        None => Arc::new(local()?),
    };
    Ok(platform.session(opts, upstream))
}

/// The upstream of a job that has a master.
struct Remote {
    platform: Platform,
    channel: Arc<Channel>,
    files: Files,
    local: Option<Local>,
    /// What the master says of its settings.
    settings: OnceLock<Value>,
}

impl Remote {
    fn server(&self) -> &dyn FileServer {
        self.local.as_ref().map_or(&self.files, |local| local as &dyn FileServer)
    }

    fn master_settings(&self) -> Result<&Value> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        let reply = self.channel.request(&GetSettings { only_environments: None }.into_map())?;
        if reply.as_map().is_none() {
            return Err(error!("the master did not give its settings; its log has the cause"));
        }
        Ok(self.settings.get_or_init(|| reply))
    }

    fn ask_for_pillar(
        &self,
        session: &Session,
        request: &PillarRequest,
        grains: Map,
        resource: Option<&str>,
    ) -> Result<Map> {
        let request = GetPillar {
            grains,
            saltenv: session.setting("saltenv").into(),
            pillarenv: request.pillarenv.clone().into(),
            overrides: request.overrides.clone().into(),
            extra_minion_data: Map::new(),
            version: "2".into(),
            resource: resource.map(String::from),
        };
        let (pillar, secrets) = self.channel.pillar(&request.into_map())?;
        session.conceal(secrets);
        Ok(pillar)
    }
}

impl FileServer for Remote {
    fn environments(&self) -> Result<Vec<String>> {
        self.server().environments()
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.server().fetch(saltenv, path)
    }

    /// A salar master tells of those in `base` with its settings, which saves a run a request.
    fn python_files(&self, saltenv: &str) -> Result<Vec<String>> {
        if self.local.is_none() && saltenv == "base" && self.channel.credentials()?.native {
            return self.master_settings()?.field("python_files");
        }
        self.server().python_files(saltenv)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.server().list(saltenv, prefix)
    }
}

impl Upstream for Remote {
    fn pillar(&self, session: &Session, request: &PillarRequest) -> Result<Map> {
        if let Some(local) = &self.local {
            return local.pillar(session, request);
        }
        let (id, identity) = (session.id(), &self.channel.identity);
        match session.managed() {
            None if id == identity.id.as_str() => {
                self.ask_for_pillar(session, request, session.grains()?, None)
            }
            Some(_) if self.channel.credentials()?.native => {
                self.ask_for_pillar(session, request, session.grains()?, Some(&id))
            }
            // Salt knows only the manager, and would take the resource's grains for the manager's.
            Some(_) => {
                let manager = self::session(&self.platform, identity.opts.clone(), None)?;
                let pillar = self.ask_for_pillar(session, request, manager.grains()?, None)?;
                pillar.remove(crate::resource::pillar_key(&identity.opts)?.as_str());
                Ok(pillar)
            }
            // An instance that a state reaches is nobody to the master.
            None => merge::replica(&request.overrides),
        }
    }

    fn settings(&self) -> Result<Map> {
        if self.local.is_some() {
            return Ok(Map::new());
        }
        let reply = self.master_settings()?;
        let wanted = OVERRIDING.iter().chain(SWITCHING_ON.iter().filter(|key| reply.flag(key)));
        let settings: Map = wanted.filter_map(|key| Some((*key, reply.get(key)?))).collect();
        if let Some(top) = settings.text("state_top") {
            settings.insert("state_top", top.trim_start_matches("salt://"));
        }
        Ok(settings)
    }

    fn tops(&self, session: &Session) -> Result<Map> {
        if self.local.is_some()
            || session.id() != self.channel.identity.id.as_str()
            || self.channel.credentials()?.native
        {
            return Ok(Map::new());
        }
        let opts = map! { "id" => session.id(), "saltenv" => session.setting("saltenv"), "pillarenv" => session.setting("pillarenv") };
        let reply =
            self.channel.request(&GetTops { opts, grains: session.grains()? }.into_map())?;
        reply
            .as_map()
            .cloned()
            .ok_or_else(|| error!("the master's `master_tops` failed; its log has the cause"))
    }

    fn fire(&self, tag: &str, data: Value) -> Result<bool> {
        self.channel.request(&event(tag, data)).map(|_| true)
    }

    fn mine(&self, request: Map) -> Result<Option<Value>> {
        self.channel.request(&request).map(Some)
    }
}
