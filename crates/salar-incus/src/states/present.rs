use std::time::Duration;

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail, error, map};
use salar_engine::fetch::Fetcher;
use salar_engine::{Outcome, Plan, State, Step, Synopsis};
use salar_host::{HostMut, Note};

use super::power;

use crate::addresses::Addresses;
use crate::client::{
    Client, Creation, Description, Instance, Status, Stop, items, member, section, text,
};
use crate::file::{File, Ready};
use crate::needs::Needs;
use crate::place::Place;
use crate::settings::{Config, Devices, Settings, change};

const SHUTDOWN: Stop = Stop::Within(Duration::from_secs(30));

/// Create an instance, or bring its configuration, devices, files and status into line.
///
/// Keys and devices that are not declared are left alone, and those declared null are removed.
/// They change in one request, or not at all.
#[derive(Arguments)]
pub struct Present {
    /// The instance.
    name: Str,
    /// An alias or a fingerprint, after `remote:` if it is on another server. Only for creating.
    image: Option<Str>,
    /// In place of `image`, an instance of the same project to copy, or `INSTANCE/SNAPSHOT`. Only for creating.
    copy_of: Option<Str>,
    /// By default, and when empty, a new instance gets `default`. One that exists gets those that
    /// it lacks, and keeps its others.
    profiles: Vec<String>,
    /// Configuration keys.
    config: Config,
    /// Devices by name, each with its `type` and all its properties.
    #[arg(numbers_as_text)]
    devices: Option<Map>,
    /// By default a new instance is not started, and an old one is left as it is.
    running: Option<bool>,
    #[arg(flatten)]
    place: Place,
    /// Only for creating. By default, a container.
    #[arg(name = "type")]
    kind: Option<InstanceType>,
    /// The member of a cluster to create it on.
    target: Option<String>,
    /// Delete it when it stops.
    ephemeral: Option<bool>,
    /// Its description.
    description: Option<Str>,
    /// Configuration keys without their `limits.`, such as `cpu` and `memory`.
    limits: Config,
    /// Each with the arguments of `file_push`: `target_file`, `content` or `source`, `uid`, `gid`,
    /// `mode` and `create_directories`. A container has them before it first starts.
    files: Vec<File>,
    /// Do not finish until it has an address: `True` for any that is global, or `ipv4` or `ipv6`.
    #[arg(default = false)]
    wait_for_network: Network,
    /// How long to wait for that.
    #[arg(default = 180)]
    network_timeout: Duration,
    /// Do not finish until cloud-init has, and fail if it failed.
    #[arg(default)]
    wait_for_cloud_init: bool,
    /// How long to wait for that.
    #[arg(default = 900)]
    cloud_init_timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstanceType {
    Container,
    VirtualMachine,
}

impl FromValue for InstanceType {
    const KIND: &'static str = "container or virtual-machine";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some("container") => Ok(Self::Container),
            Some("virtual-machine") => Ok(Self::VirtualMachine),
            _ => bail!("expected `container` or `virtual-machine`"),
        }
    }
}

/// The kind of address that `wait_for_network` waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Network {
    Unneeded,
    Any,
    Ipv4,
    Ipv6,
}

impl FromValue for Network {
    const KIND: &'static str = "boolean, ipv4 or ipv6";

    fn from_value(value: Value) -> Result<Self> {
        match (value.as_bool(), value.as_str()) {
            (Some(wanted), _) => Ok(if wanted { Self::Any } else { Self::Unneeded }),
            (_, Some("ipv4")) => Ok(Self::Ipv4),
            (_, Some("ipv6")) => Ok(Self::Ipv6),
            _ => bail!("expected a boolean, `ipv4` or `ipv6`"),
        }
    }
}

impl Network {
    fn is_up(self, instance: &Instance, found: &Description) -> Result<bool> {
        if self == Self::Unneeded {
            return Ok(true);
        }
        let addresses = Addresses::of(instance, found)?;
        Ok(addresses.ipv4.is_some() && self != Self::Ipv6
            || addresses.has_global_ipv6 && self != Self::Ipv4)
    }
}

/// The work that a check has planned for an instance.
pub struct Work {
    instance: Instance,
    /// `None` when it is to be created.
    found: Option<Description>,
    settings: Settings,
    files: Vec<Ready>,
}

impl State for Present {
    type Work = Work;

    fn lint(&self, cx: &Step) -> Result<()> {
        self.settings(cx)?;
        if self.running == Some(false) && self.ephemeral == Some(true) {
            bail!("an ephemeral instance is deleted when it stops, so it cannot be kept stopped");
        }
        if self.running == Some(false) && self.wait_for_network != Network::Unneeded {
            bail!("a stopped instance has no network to wait for");
        }
        if self.image.is_some() && self.copy_of.is_some() {
            bail!("give `image` or `copy_of`, not both");
        }
        if self.running == Some(false) && self.wait_for_cloud_init {
            bail!("a stopped instance has no cloud-init to wait for");
        }
        for (index, file) in self.files.iter().enumerate() {
            file.lint().map_err(|error| cx.blame("files", error))?;
            if self.files[..index].iter().any(|other| other.target_file == file.target_file) {
                return Err(cx.blame("files", error!("{} is declared twice", file.target_file)));
            }
        }
        Ok(())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.lint(cx)?;
        let instance = self.place.instance(cx, &self.name)?;
        let mut promised = vec![instance.existence()];
        promised.extend((self.running == Some(true)).then(|| instance.liveness()));
        let mut needs = Needs::default();
        let plan = self.plan(cx, &instance, &mut needs)?;
        Ok(needs.of(promised.into_iter().fold(plan, Plan::creates)))
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        work.instance.announce(host);
        let changes = Map::new();
        let result = match &work.found {
            Some(found) => self.converge(cx, &work, found, &changes),
            None => {
                work.instance.create(&self.creation(&work.settings))?;
                changes.update(&self.creation_changes());
                let found = work.instance.describe();
                found.and_then(|found| self.converge(cx, &work, &found, &Map::new()))
            }
        };
        if work.found.is_some() && changes.contains("files") {
            host.note(Note::Irreversible(
                "the history does not have the old `files` of an instance",
            ));
        }
        let deed = match &work.found {
            None => "was created",
            Some(_) if changes.is_empty() => "is as declared",
            Some(_) => "was updated",
        };
        let outcome = match result {
            Ok(()) => Outcome::success(format!("The instance `{}` {deed}", self.name)),
            Err(error) if changes.is_empty() => return Err(error),
            Err(error) => {
                let hint = error.help().map(|hint| format!(" ({hint})")).unwrap_or_default();
                Outcome::failure(format!("The instance {deed}, but {}{hint}", error.message()))
            }
        };
        let outcome = outcome.changes(changes);
        Ok(if work.found.is_none() {
            outcome.synopsis(self.synopsis(&work.settings)?)
        } else {
            outcome
        })
    }
}

impl Present {
    fn settings(&self, cx: &Step) -> Result<Settings> {
        let mut config = self.config.clone();
        for (name, value) in &self.limits.0 {
            let key = format!("limits.{name}");
            if config.0.iter().any(|(other, _)| other.as_str() == key) {
                return Err(cx.blame("limits", error!("`{key}` is in both `config` and `limits`")));
            }
            config.0.push((key.into(), value.clone()));
        }
        let devices = Devices::read(&self.devices.clone().unwrap_or_default());
        let devices = devices.map_err(|error| cx.blame("devices", error))?;
        Ok(Settings {
            config,
            devices,
            description: self.description.clone(),
            ..Settings::default()
        })
    }

    fn creation(&self, settings: &Settings) -> Creation {
        Creation {
            image: self.image.as_deref().unwrap_or_default().into(),
            copy_of: self.copy_of.as_deref().map(Into::into),
            profiles: Some(self.profiles.clone()).filter(|profiles| !profiles.is_empty()),
            config: settings.config.to_map(),
            devices: settings.devices.to_map(),
            description: self.description.as_deref().map(Into::into),
            is_ephemeral: self.ephemeral == Some(true),
            is_virtual_machine: self.kind == Some(InstanceType::VirtualMachine),
            target: self.target.clone(),
        }
    }

    fn creation_changes(&self) -> Map {
        let image = self.image.as_ref().or(self.copy_of.as_ref()).cloned().unwrap_or_default();
        map! { &self.name => change((), format!("created from {image}")) }
    }

    fn synopsis(&self, settings: &Settings) -> Result<Synopsis> {
        let is_machine = self.kind == Some(InstanceType::VirtualMachine);
        let leading = map! { "image" => self.image.clone(), "copy_of" => self.copy_of.clone(), "type" => is_machine.then_some("virtual-machine") };
        let synopsis = settings.creation(leading, |key| key.starts_with("limits."))?;
        let files: Vec<_> = self.files.iter().map(|file| file.target_file.clone()).collect();
        let more = map! { "profiles" => self.profiles.clone(), "files" => files, "target" => self.target.clone(), "ephemeral" => self.ephemeral, "running" => self.running };
        more.edit(|entries| entries.retain(|_, value| value.is_truthy()));
        synopsis.details.update(&more);
        Ok(synopsis)
    }

    fn plan(&self, cx: &Step, instance: &Instance, needs: &mut Needs) -> Result<Plan<Work>> {
        let name = &self.name;
        let settings = self.settings(cx)?;
        let found = needs.note(instance.find())?.flatten();
        let fetcher = Fetcher::for_state(cx);
        let files = self.files.iter().map(|file| file.fetch(&fetcher)).collect::<Result<_>>();
        let files = if found.is_some() { files? } else { needs.note(files)?.unwrap_or_default() };
        let work = Work { instance: instance.clone(), found: found.clone(), settings, files };
        let is_running = found.as_ref().is_some_and(|found| found.status() == Status::Running);
        if !self.running.unwrap_or(is_running) {
            self.warn_if_not_running(cx, found.as_ref());
        }
        let Some(found) = found else {
            self.require_creatable(&work, needs)?;
            let preview = Outcome::pending(format!("The instance `{name}` would be created"));
            let preview =
                preview.changes(self.creation_changes()).synopsis(self.synopsis(&work.settings)?);
            return Ok(Plan::change(work, preview));
        };
        self.warn_of_origin(cx, instance, &found);
        let stops = self.running == Some(false) && found.status() != Status::Stopped;
        if stops && found.is_ephemeral() && self.ephemeral.is_none() {
            return Err(error!(
                "the instance `{name}` is ephemeral, so stopping it would delete it"
            )
            .hint("set `ephemeral: False` to keep it"));
        }

        let changes = self.record_changes(&work.settings, &found);
        if changes.contains("profiles") {
            self.require_profiles(&instance.client, needs)?;
        }
        if changes.contains("devices") {
            work.settings.devices.require_backing(&instance.client, needs)?;
        }
        if !found.is_virtual_machine() || is_running && self.running != Some(false) {
            self.each_stale_file(cx, &work, &found, &changes, |_| Ok(()))?;
        }
        self.running.inspect(|runs| changes.update(&power::changes(&found, *runs)));
        let comment = if !changes.is_empty() {
            format!("The instance `{name}` would be updated")
        } else if is_running && !self.wait_for_network.is_up(instance, &found)? {
            format!("The instance `{name}` has no address yet, and would be waited for")
        } else if is_running && self.wait_for_cloud_init && !instance.has_finished_cloud_init()? {
            format!("cloud-init has not finished in `{name}`, and would be waited for")
        } else {
            self.files.iter().try_for_each(|file| file.forget(&fetcher))?;
            return Ok(Plan::unchanged(format!("The instance `{name}` is as declared")));
        };
        Ok(Plan::change(work, Outcome::pending(comment).changes(changes)))
    }

    fn require_profiles(&self, client: &Client, needs: &mut Needs) -> Result<()> {
        for profile in &self.profiles {
            needs.note(client.require("profile", profile, &member("/profiles", profile)?))?;
        }
        Ok(())
    }

    fn require_creatable(&self, work: &Work, needs: &mut Needs) -> Result<()> {
        let client = &work.instance.client;
        let image = self.image.as_ref().filter(|image| !image.is_empty());
        if image.is_none() && self.copy_of.is_none() {
            // A project that is missing is the better reason.
            work.instance.find()?;
            let name = &self.name;
            return Err(error!("the instance `{name}` does not exist, and `image` is not set")
                .missing(work.instance.existence()));
        }
        self.require_profiles(client, needs)?;
        work.settings.devices.require_backing(client, needs)?;
        let origin = self.copy_of.as_ref().map(|it| client.require_origin(it));
        if let Some(Some(origin)) = needs.note(origin.transpose())?
            && self.kind.is_some_and(|it| {
                (it == InstanceType::VirtualMachine) != origin.is_virtual_machine()
            })
        {
            return Err(error!(
                "a copy has the `type` of its origin, which is {}",
                text(&origin.0, "type")
            ));
        }
        needs.note(image.map(|it| client.image_source(it)).transpose()).map(drop)
    }

    /// Warns of the arguments that have no effect on an instance that does not run.
    fn warn_if_not_running(&self, cx: &Step, found: Option<&Description>) {
        if self.wait_for_network != Network::Unneeded {
            let warning = error!("the instance does not run, so there is no network to wait for");
            cx.warn(cx.blame("wait_for_network", warning.hint("set `running: True`")));
        }
        if self.wait_for_cloud_init {
            let warning =
                error!("the instance does not run, so there is no cloud-init to wait for");
            cx.warn(cx.blame("wait_for_cloud_init", warning.hint("set `running: True`")));
        }
        let is_declared_so = self.kind == Some(InstanceType::VirtualMachine);
        if found.map_or(is_declared_so, Description::is_virtual_machine) && !self.files.is_empty() {
            cx.warn(
                cx.blame("files", error!("a virtual machine gets its files only while it runs")),
            );
        }
    }

    /// Warns of what was fixed when the instance was created, and is now declared otherwise.
    fn warn_of_origin(&self, cx: &Step, instance: &Instance, found: &Description) {
        let warn = |argument, fact: String| {
            let warning = error!("the instance `{}` {fact}", self.name);
            let hint = format!("`{argument}` counts only when an instance is created");
            cx.warn(cx.blame(argument, warning.hint(hint)));
        };
        let base = text(&section(&found.0, "config").into(), "volatile.base_image");
        if let Some(image) =
            self.image.as_ref().filter(|it| instance.client.image_differs(it, &base))
        {
            warn("image", format!("was created from the image {base:.12}, which is not `{image}`"));
        }
        let profiles = self.added_profiles(&found.0).unwrap_or_else(|| profiles_of(&found.0));
        if !self.profiles.is_empty() && self.profiles != profiles {
            let warning =
                error!("the instance `{}` has the profiles [{}]", self.name, profiles.join(", "));
            cx.warn(cx.blame("profiles", warning.hint("salar adds profiles, and removes none")));
        }
        if self
            .kind
            .is_some_and(|it| (it == InstanceType::VirtualMachine) != found.is_virtual_machine())
        {
            warn("type", format!("is a {}", text(&found.0, "type")));
        }
        let location = text(&found.0, "location");
        // `@name` is a group of members.
        if self.target.as_ref().is_some_and(|it| !it.starts_with('@') && *it != location) {
            warn("target", format!("is on the member `{location}`"));
        }
    }

    /// Returns the new list of profiles, if the instance lacks a declared one. The declared ones
    /// come last, so that they win.
    fn added_profiles(&self, record: &Value) -> Option<Vec<String>> {
        let old = profiles_of(record);
        let others = old.iter().filter(|name| !self.profiles.contains(name));
        let lacks_one = self.profiles.iter().any(|name| !old.contains(name));
        lacks_one.then(|| others.chain(&self.profiles).cloned().collect())
    }

    /// Returns what one update would change.
    fn record_changes(&self, settings: &Settings, found: &Description) -> Map {
        let changes = settings.changes(&found.0);
        if let Some(new) = self.ephemeral.filter(|new| *new != found.is_ephemeral()) {
            changes.insert("ephemeral", change(!new, new));
        }
        if let Some(new) = self.added_profiles(&found.0) {
            changes.insert("profiles", change(profiles_of(&found.0), new));
        }
        changes
    }

    /// Calls `mend` for each file that differs, and then notes the file in `changes`.
    fn each_stale_file(
        &self,
        cx: &Step,
        work: &Work,
        found: &Description,
        changes: &Map,
        mend: impl Fn(&Ready) -> Result<()>,
    ) -> Result<()> {
        if found.is_virtual_machine() && !work.files.is_empty() {
            work.instance.await_guest_agent()?;
        }
        for file in &work.files {
            let drift = file.changes(cx.host, &work.instance)?;
            if !drift.is_empty() {
                mend(file)?;
                section(&changes.clone().into(), "files").insert(&file.target, drift);
            }
        }
        Ok(())
    }

    /// Brings the instance into line with its declaration, and adds each step to `changes` once it
    /// is taken.
    fn converge(&self, cx: &Step, work: &Work, found: &Description, changes: &Map) -> Result<()> {
        let instance = &work.instance;
        let power = self.running.map(|runs| power::changes(found, runs)).unwrap_or_default();
        let runs = self.running.unwrap_or(found.status() == Status::Running);
        let switch = || -> Result<()> {
            if !power.is_empty() {
                if runs { instance.start() } else { instance.stop(SHUTDOWN) }?;
                changes.update(&power);
            }
            Ok(())
        };
        let push =
            || self.each_stale_file(cx, work, found, changes, |it| it.push(cx.host, instance));

        // Some devices change only in a stopped instance, but an ephemeral one would be gone.
        let stops_first = !runs && !found.is_ephemeral();
        if stops_first {
            switch()?;
        }
        let edits = self.record_changes(&work.settings, found);
        if !edits.is_empty() {
            instance.edit(|record| {
                if let Some((it, flag)) = record.as_map().zip(self.ephemeral) {
                    it.insert("ephemeral", flag);
                }
                if let Some((fields, new)) = record.as_map().zip(self.added_profiles(record)) {
                    fields.insert("profiles", new);
                }
                work.settings.apply(record)
            })?;
            changes.update(&edits);
        }
        if !found.is_virtual_machine() {
            push()?;
        }
        if !stops_first {
            switch()?;
        }
        if runs && found.is_virtual_machine() {
            push()?;
        }
        self.files.iter().try_for_each(|file| file.forget(&Fetcher::for_state(cx)))?;
        if runs && self.wait_for_network != Network::Unneeded {
            let is_up = || self.wait_for_network.is_up(instance, &instance.require_running()?);
            instance.await_that("it got no address", self.network_timeout, is_up)?;
        }
        if runs && self.wait_for_cloud_init {
            instance.await_cloud_init(self.cloud_init_timeout)?;
        }
        Ok(())
    }
}

fn profiles_of(record: &Value) -> Vec<String> {
    items(record, "profiles").iter().map(Value::to_string).collect()
}
