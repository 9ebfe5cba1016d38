//! States and functions inside an instance, through salar's own agent.

mod functions;
mod sls_applied;
mod transport;

pub(crate) use functions::{CallInside, Sls, SlsBuild};
use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail};
use salar_engine::{Chunk, Scope};
use salar_remote::{Agent, Application, Delivery, Leaving, Options, Returned};
pub(crate) use sls_applied::SlsApplied;
pub use transport::Inside;

use crate::Instance;

/// Returns the lane of a state whose `name` is an instance. Instances of one name on two servers
/// share a lane, which is only slower.
pub(crate) fn lane(chunk: &Chunk) -> Option<Str> {
    chunk.name.as_str()?.rsplit(':').next().map(Str::from)
}

/// Which SLS files to apply inside an instance, and how.
#[derive(Arguments)]
struct Request {
    /// SLS names: a list, or text with commas.
    mods: Value,
    /// The environment of the file roots.
    #[arg(default = "base")]
    saltenv: Str,
    /// Data to merge over the instance's own pillar, which is what the pillar top file gives its name.
    pillar: Option<Map>,
    /// `thin` sends this binary, once. `baked` uses a `salar` that is on the instance's `PATH`.
    #[arg(default = "thin")]
    transport: Delivery,
    /// Only `file`: pillar travels over the pipe, and is never on a command line or on the instance's disk.
    #[arg(name = "pillar_mode", default = "file")]
    _pillar_mode: PillarMode,
    /// Compile outside, with the instance's grains, and serve only the files that the states name.
    #[arg(default)]
    precompiled: bool,
    /// With `precompiled`, further `salt://` files or folders to serve.
    #[arg(default)]
    extra_filerefs: Value,
    /// Remove the instance's copies of files, and its downloads, when the run ends.
    #[arg(default = true)]
    cleanup: bool,
}

/// The argument `pillar_mode`, whose only value is `file`.
struct PillarMode;

impl FromValue for PillarMode {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        if value != "file" {
            bail!("only `file` is accepted: any other way would expose pillar inside the instance");
        }
        Ok(Self)
    }
}

fn names(list: &Value) -> Result<Vec<Str>> {
    let parts = Vec::<Str>::from_value(list.clone())?;
    Ok(parts
        .iter()
        .flat_map(|part| part.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(Str::from)
        .collect())
}

impl Request {
    fn application(&self, dry: bool) -> Result<Application> {
        let mods = names(&self.mods)?;
        if mods.is_empty() {
            bail!("`mods` names no SLS");
        }
        let precompiled = self.precompiled.then(|| names(&self.extra_filerefs)).transpose()?;
        Ok(Application {
            mods,
            saltenv: self.saltenv.clone(),
            pillar: self.pillar.clone(),
            dry,
            precompiled,
        })
    }

    fn apply(
        &self,
        scope: &Scope,
        inside: &Inside,
        dry: bool,
        leaving: Leaving,
    ) -> Result<Returned> {
        self.run(scope, inside, &self.application(dry)?, leaving)
    }

    fn run(
        &self,
        scope: &Scope,
        inside: &Inside,
        application: &Application,
        leaving: Leaving,
    ) -> Result<Returned> {
        Agent::start(scope, inside, Options { delivery: self.transport, cleanup: self.cleanup })?
            .apply(application, leaving)
    }
}

impl Instance {
    /// Returns the transport into the instance. Fails unless the instance runs, in a way that a dry
    /// run can forgive.
    pub fn inside(&self) -> Result<Inside> {
        let description = self.require_running()?;
        if description.is_virtual_machine() {
            self.await_guest_agent()?;
        }
        Ok(Inside::new(self.clone(), description.architecture()))
    }
}
