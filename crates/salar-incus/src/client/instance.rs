//! An instance's life: created, started, stopped and deleted.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Error, Map, Prerequisite, Result, Value, bail, error, map};
use salar_net::Retry;

use super::{Client, LONGEST_OPERATION, member, on_member, text};

/// A server may add this to the time that it gives a shutdown, and a guest may boot for this long.
const GRACE: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// A handle on the instance of a given name, which need not exist.
#[derive(Clone)]
pub struct Instance {
    pub client: Arc<Client>,
    pub name: String,
    pub(crate) path: String,
}

/// The statuses of an instance that salar tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Also `Ready`.
    Running,
    Frozen,
    Stopped,
    /// Broken, or on its way from one status to another.
    Other,
}

/// An instance as the API describes it.
#[derive(Clone)]
pub struct Description(pub Value);

impl Description {
    pub fn status(&self) -> Status {
        match self.status_name().as_str() {
            "Running" | "Ready" => Status::Running,
            "Frozen" => Status::Frozen,
            "Stopped" => Status::Stopped,
            _ => Status::Other,
        }
    }

    /// Returns the status as the server spells it.
    pub fn status_name(&self) -> String {
        text(&self.0, "status")
    }

    /// Returns the architecture, as `uname -m` gives it.
    pub fn architecture(&self) -> String {
        text(&self.0, "architecture")
    }

    pub fn is_ephemeral(&self) -> bool {
        self.0.get("ephemeral").is_some_and(|it| it.is_truthy())
    }

    pub fn is_virtual_machine(&self) -> bool {
        text(&self.0, "type") == "virtual-machine"
    }
}

/// The settings of a new instance. The values of `config` and of each device are strings.
#[derive(Default)]
pub struct Creation {
    pub image: String,
    /// In place of an image, an instance of the same project, or `INSTANCE/SNAPSHOT`.
    pub copy_of: Option<String>,
    /// `None` is the profile `default`.
    pub profiles: Option<Vec<String>>,
    pub config: Map,
    pub devices: Map,
    pub description: Option<String>,
    pub is_ephemeral: bool,
    pub is_virtual_machine: bool,
    /// A member of a cluster.
    pub target: Option<String>,
}

/// The ways to stop an instance.
#[derive(Clone, Copy)]
pub enum Stop {
    /// A clean shutdown, which fails if it takes longer than this.
    Within(Duration),
    Kill,
}

impl Instance {
    pub fn new(client: Arc<Client>, name: &str) -> Result<Self> {
        Ok(Self { path: member("/instances", name)?, name: name.into(), client })
    }

    /// Says that the instance is about to change, so that its settings can be brought back.
    pub(crate) fn announce(&self, host: &salar_host::Host) {
        crate::keeper::announce(host, &self.client, "instance", &self.name, &self.path);
    }

    /// Returns the prerequisite that a plan provides when it creates the instance.
    pub fn existence(&self) -> Prerequisite {
        self.prerequisite("instance")
    }

    /// Returns the prerequisite that a plan provides when it starts the instance.
    pub fn liveness(&self) -> Prerequisite {
        self.prerequisite("running instance")
    }

    fn prerequisite(&self, kind: &'static str) -> Prerequisite {
        self.client.prerequisite(kind, &format!("{}/{}", self.client.project, self.name))
    }

    /// Makes the error that says that the instance does not exist.
    pub(crate) fn absence(&self) -> Error {
        error!("the instance `{}` does not exist", self.name).missing(self.existence())
    }

    /// Puts "cannot VERB `NAME`" before the error of `result`.
    pub(crate) fn doing<T>(&self, verb: &str, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.context(format_args!("cannot {verb} `{}`", self.name)))
    }

    /// Describes the instance. `None` means that the server was reached and the project exists.
    pub fn find(&self) -> Result<Option<Description>> {
        Ok(self.client.find(&self.path)?.map(Description))
    }

    /// Describes the instance. Fails if it does not exist, in a way that a dry run can forgive.
    pub fn describe(&self) -> Result<Description> {
        self.find()?.ok_or_else(|| self.absence())
    }

    /// Describes the instance. Fails if it does not exist or does not run, in a way that a dry run
    /// can forgive.
    pub fn require_running(&self) -> Result<Description> {
        let found = self.describe()?;
        if found.status() == Status::Running {
            return Ok(found);
        }
        let status = found.status_name().to_lowercase();
        Err(error!("the instance `{}` is not running: it is {status}", self.name)
            .missing(self.liveness()))
    }

    /// Returns the instance's processes, interfaces and so on.
    pub(crate) fn state(&self) -> Result<Value> {
        self.client.get(&format!("{}/state", self.path))
    }

    /// Waits until a running virtual machine can take files and commands. A container can at once.
    pub fn await_guest_agent(&self) -> Result<()> {
        let counts_processes =
            || Ok(self.state()?.get("processes").and_then(|it| it.as_int()) > Some(0));
        self.await_that("its guest agent did not answer", GRACE, counts_processes)
    }

    /// Polls until `holds` is true. After `limit`, it fails with a message that includes `failure`.
    pub(crate) fn await_that(
        &self,
        failure: &str,
        limit: Duration,
        holds: impl Fn() -> Result<bool>,
    ) -> Result<()> {
        let mut retry = Retry::with_backoff(limit, FIRST_PAUSE, LONGEST_PAUSE);
        while !holds()? {
            self.client
                .host
                .report_progress(&format!("`{}` runs, but {failure} so far", self.name));
            if !retry.wait() {
                self.client.host.cancel().check()?;
                bail!("`{}` runs, but {failure} within {limit:?}", self.name);
            }
        }
        Ok(())
    }

    /// Creates the instance, and does not start it.
    pub fn create(&self, creation: &Creation) -> Result<()> {
        let mut profiles = Value::from(creation.profiles.clone());
        let source = match &creation.copy_of {
            Some(origin) => {
                // LXD 5.0 would give the copy no profiles.
                if profiles.is_none() {
                    profiles =
                        self.client.require_origin(origin)?.0.get("profiles").unwrap_or_default();
                }
                map! { "type" => "copy", "source" => origin, "instance_only" => true }
            }
            None => {
                let source = self.client.image_source(&creation.image)?;
                self.client.authorize(&creation.image, &source).map(|()| source)?
            }
        };
        let request = map! {
            "name" => &self.name,
            "type" => if creation.is_virtual_machine { "virtual-machine" } else { "container" },
            "source" => source,
            "profiles" => profiles,
            "config" => creation.config.clone(),
            "devices" => creation.devices.clone(),
            "description" => creation.description.clone(),
            "ephemeral" => creation.is_ephemeral,
        };
        if creation.copy_of.is_some() && !creation.is_virtual_machine {
            // A copy has the type of its origin.
            request.remove("type");
        }
        let path = on_member("/instances", creation.target.as_deref());
        self.doing("create", self.client.change("POST", &path, Some(request)).map(drop))
    }

    /// Changes the instance's record in one request. `edit` runs again if someone else changed it
    /// meanwhile.
    pub fn edit(&self, edit: impl Fn(&Value) -> Result<()>) -> Result<()> {
        self.doing("update", self.client.update(&self.path, edit))
    }

    /// Takes the instance back to a snapshot. One that runs is restarted.
    pub fn restore(&self, snapshot: &str, stateful: bool) -> Result<()> {
        self.client.require_origin(&format!("{}/{snapshot}", self.name))?;
        let request = map! { "restore" => snapshot, "stateful" => stateful };
        self.doing("restore", self.client.change("PUT", &self.path, Some(request)).map(drop))
    }

    /// Starts or unfreezes the instance, unless it runs.
    pub fn start(&self) -> Result<()> {
        let started = match self.describe()?.status() {
            Status::Running => return Ok(()),
            Status::Frozen => self.act("unfreeze", None),
            _ => self.act("start", None),
        };
        self.unless_now(started, |now| now == Some(Status::Running))
    }

    /// Stops the instance, unless it is stopped. An ephemeral instance is then gone.
    pub fn stop(&self, how: Stop) -> Result<()> {
        match (self.describe()?.status(), how) {
            (Status::Stopped, _) => return Ok(()),
            (Status::Frozen, Stop::Within(_)) => self.act("unfreeze", None)?,
            _ => {}
        }
        self.unless_now(self.act("stop", Some(how)), |now| {
            matches!(now, None | Some(Status::Stopped))
        })
    }

    pub fn restart(&self, how: Stop) -> Result<()> {
        if self.describe()?.status() == Status::Frozen {
            self.act("unfreeze", None)?;
        }
        self.act("restart", Some(how))
    }

    /// Deletes the instance. With `force`, one that is not stopped is killed first.
    pub fn delete(&self, force: bool) -> Result<()> {
        let found = self.describe()?;
        self.check_deletable(&found, force)?;
        if found.status() != Status::Stopped {
            self.stop(Stop::Kill)?;
        }
        let deleted = self.client.change("DELETE", &self.path, None).map(drop);
        self.unless_now(self.doing("delete", deleted), |now| now.is_none())
    }

    /// Fails as [`Self::delete`] would, before anything is stopped.
    pub fn check_deletable(&self, found: &Description, force: bool) -> Result<()> {
        let protection = super::section(&found.0, "expanded_config").into();
        let protection = text(&protection, "security.protection.delete").to_lowercase();
        let refusal = if matches!(protection.as_str(), "true" | "1" | "yes" | "on") {
            error!("`security.protection.delete` is set")
        } else if found.status() != Status::Stopped && !force {
            error!("it is not stopped").hint("stop it first, or set `force: True`")
        } else {
            return Ok(());
        };
        self.doing("delete", Err(refusal))
    }

    /// Forgives a failure when what was wanted has come about all the same, as when two ask at once.
    fn unless_now(&self, result: Result<()>, is_wanted: fn(Option<Status>) -> bool) -> Result<()> {
        result.or_else(|error| match self.find() {
            Ok(now) if is_wanted(now.as_ref().map(Description::status)) => Ok(()),
            _ => Err(error),
        })
    }

    fn act(&self, action: &str, how: Option<Stop>) -> Result<()> {
        let request = map! { "action" => action, "force" => matches!(how, Some(Stop::Kill)) };
        let mut limit = LONGEST_OPERATION;
        if let Some(Stop::Within(time)) = how {
            request.insert("timeout", time.as_secs_f64().ceil() as u64);
            limit = time + GRACE;
        }
        let path = format!("{}/state", self.path);
        self.doing(action, self.client.change_within(limit, "PUT", &path, Some(request)).map(drop))
    }
}
