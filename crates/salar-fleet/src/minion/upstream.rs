//! A master as the upstream of a job.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use salar_config::{Config, Overrides};
use salar_data::{Map, Result, Value, error, map, merge};
use salar_engine::{FileServer, Job, JobOptions, Listing, PillarCompiler, Scope, Upstream};
use salar_sources::Local;

use super::Channel;
use super::channel::event;
use super::files::Files;
use crate::Platform;
use crate::daemon::host;
use crate::fields::Fields;
use crate::wire::messages::{GetPillar, GetSettings, GetTops, Message};

/// Starts a minion's job. Files and pillar are local without a master, and with
/// `file_client: local`.
pub(super) fn job(
    platform: &Platform,
    config: Config,
    channel: Option<Arc<Channel>>,
    options: JobOptions,
) -> Result<Job> {
    let local = || Local::new(&host(), &config);
    let upstream: Arc<dyn Upstream> = match channel.clone() {
        Some(channel) => Arc::new(Remote {
            local: (config.sources.file_client == "local").then(local).transpose()?,
            files: Files::new(channel.clone()),
            settings: OnceLock::new(),
            platform: platform.clone(),
            channel,
        }),
        None => Arc::new(local()?),
    };
    let job = platform.job(config, upstream, options);
    if let Some(channel) = channel {
        super::line::attach(&job, channel);
    }
    Ok(job)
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
        compiler: &PillarCompiler,
        grains: Map,
        resource: Option<&str>,
    ) -> Result<Map> {
        let request = compiler.request();
        let request = GetPillar {
            grains,
            saltenv: compiler.settings().top.saltenv.clone().into(),
            pillarenv: request.pillarenv.clone().into(),
            overrides: request.overrides.clone().into(),
            extra_minion_data: Map::new(),
            version: "2".into(),
            resource: resource.map(String::from),
        };
        let (pillar, secrets) = self.channel.pillar(&request.into_map())?;
        compiler.conceal(secrets);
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

    fn revision(&self, saltenv: &str) -> Option<String> {
        self.server().revision(saltenv)
    }

    fn forget(&self) {
        self.server().forget();
    }

    /// Lists the files of custom code. A salar master tells of those in `base` with its settings,
    /// which saves a run a request.
    fn custom_code(&self, saltenv: &str) -> Result<Vec<String>> {
        if self.local.is_none() && saltenv == "base" && self.channel.credentials()?.native {
            return self.master_settings()?.field("python_files");
        }
        self.server().custom_code(saltenv)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.server().list(saltenv, prefix)
    }
}

impl Upstream for Remote {
    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        if let Some(local) = &self.local {
            return local.pillar(compiler);
        }
        let (id, identity) = (compiler.id(), &self.channel.identity);
        match compiler.machine().resource() {
            None if id == identity.id.as_str() => {
                self.ask_for_pillar(compiler, compiler.grains()?, None)
            }
            Some(_) if self.channel.credentials()?.native => {
                self.ask_for_pillar(compiler, compiler.grains()?, Some(&id))
            }
            // Salt knows only the manager, and would take the resource's grains for the manager's.
            Some(_) => {
                let config = identity.config.clone();
                let manager = job(&self.platform, config, None, JobOptions::default())?;
                let pillar = self.ask_for_pillar(compiler, manager.grains()?, None)?;
                pillar.remove(identity.config.fleet.resource_pillar_key.as_str());
                Ok(pillar)
            }
            // An instance that a state reaches is nobody to the master.
            None => merge::replica(&compiler.request().overrides),
        }
    }

    fn settings(&self) -> Result<Overrides> {
        if self.local.is_some() {
            return Ok(Overrides::new());
        }
        self.master_settings().map(Overrides::imposed_by_master)
    }

    fn tops(&self, scope: &Scope) -> Result<Map> {
        if let Some(local) = &self.local {
            return local.tops(scope);
        }
        // A salar master says with its settings whether it has any, which saves a run a request.
        if scope.id() != self.channel.identity.id.as_str()
            || (self.channel.credentials()?.native && !self.master_settings()?.flag("has_tops"))
        {
            return Ok(Map::new());
        }
        let top = &scope.settings().top;
        let opts = map! { "id" => scope.id(), "saltenv" => top.saltenv.clone(), "pillarenv" => top.pillarenv.clone() };
        let reply = self.channel.request(&GetTops { opts, grains: scope.grains()? }.into_map())?;
        reply
            .as_map()
            .cloned()
            .ok_or_else(|| error!("the master's `master_tops` failed; its log has the cause"))
    }

    fn fire(&self, tag: &str, data: Value) -> Result<bool> {
        self.channel.request(&event(tag, data)).map(|_| true)
    }

    fn mine(&self, request: Map) -> Result<Option<Value>> {
        if request.raw("cmd") == "_mine_get" && self.channel.credentials()?.native {
            request.insert("name_secrets", true);
        }
        self.channel.request(&request).map(Some)
    }
}
