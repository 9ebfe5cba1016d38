//! What a job, or `salar call`, may ask of the minion process.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use salar_config::Config;
use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Value, bail, map};

use super::Minion;
use crate::daemon::control::{self, Connection};
use crate::daemon::{catch_panic, host};
use crate::fields::Fields;

/// A request to a running minion. On the control socket it is a map whose `cmd` names the variant.
pub(crate) enum Request {
    /// Gathers grains and fetches pillar again.
    Refresh,
    /// Asks for the schedule, with each job's next time.
    Schedule,
    /// Replaces the jobs of the schedule that are not from pillar.
    SetSchedule { schedule: Map },
    /// Starts a scheduled job now.
    RunScheduled { name: String, job: Map },
    /// Asks for the beacons.
    Beacons,
    /// Replaces the beacons that are not from pillar.
    SetBeacons { beacons: Map },
    /// Asks for the jobs that wait for `process_count_max`.
    Waiting,
    /// Ends one of those.
    Dismiss { jid: String },
}

impl Request {
    fn into_map(self) -> Map {
        match self {
            Self::Refresh => map! { "cmd" => "refresh" },
            Self::Schedule => map! { "cmd" => "schedule" },
            Self::Beacons => map! { "cmd" => "beacons" },
            Self::SetBeacons { beacons } => map! { "cmd" => "set_beacons", "beacons" => beacons },
            Self::Waiting => map! { "cmd" => "waiting" },
            Self::Dismiss { jid } => map! { "cmd" => "dismiss", "jid" => jid },
            Self::SetSchedule { schedule } => {
                map! { "cmd" => "set_schedule", "schedule" => schedule }
            }
            Self::RunScheduled { name, job } => {
                map! { "cmd" => "run_scheduled", "name" => name, "job" => job }
            }
        }
    }

    fn read(message: &Value) -> Result<Self> {
        Ok(match message.field::<String>("cmd")?.as_str() {
            "refresh" => Self::Refresh,
            "schedule" => Self::Schedule,
            "beacons" => Self::Beacons,
            "set_beacons" => Self::SetBeacons { beacons: message.map("beacons") },
            "waiting" => Self::Waiting,
            "dismiss" => Self::Dismiss { jid: message.field("jid")? },
            "set_schedule" => Self::SetSchedule { schedule: message.map("schedule") },
            "run_scheduled" => {
                Self::RunScheduled { name: message.field("name")?, job: message.map("job") }
            }
            other => bail!("the minion does not know the order `{other}`; is it an older salar?"),
        })
    }
}

/// How long the minion may take to answer. A refresh may wait for pillar and for many resources.
const TIMEOUT: Duration = Duration::from_secs(900);

/// Returns the path of the minion's control socket. It depends on the id, since minions may share a
/// `sock_dir`.
pub(super) fn socket(config: &Config) -> PathBuf {
    let digest = Algorithm::Sha256.hex(config.machine.id.as_bytes());
    control::path(config, &format!("minion-{}", &digest[..10]))
}

/// Returns a value that changes whenever the `grains` file does.
pub(super) fn grains_stamp(config: &Config) -> Option<(u64, i64, i64)> {
    let found = host().stat(config.process.config_dir.as_ref()?.join("grains")).ok()??;
    Some((found.ino(), found.mtime(), found.mtime_nsec()))
}

/// Sends a request to the minion's process, or returns `None` if no minion runs on this
/// configuration.
pub(crate) fn ask(config: &Config, request: Request) -> Result<Option<Value>> {
    // Another user's minion is not this one's.
    let Ok(Some(mut connection)) = Connection::open(&socket(config)) else { return Ok(None) };
    connection.send(&request.into_map().into())?;
    if !connection.is_ready(TIMEOUT)? {
        bail!("the minion did not answer in {TIMEOUT:?}");
    }
    control::outcome(&connection.receive()?).transpose()
}

/// Makes the minion's process, if one runs, gather grains and fetch pillar again.
pub(crate) fn refresh(config: &Config) -> Result<()> {
    ask(config, Request::Refresh).map(drop)
}

/// Answers the one request of a connection to the minion's control socket.
pub(super) fn serve_client(minion: &Minion, mut connection: Connection) -> Result<()> {
    let message = connection.receive()?;
    let outcome = catch_panic(|| match Request::read(&message)? {
        Request::Refresh => minion.refresh().inspect(|_| salar_host::release_memory()),
        Request::Beacons => Ok(minion.beacons.describe().into()),
        Request::SetBeacons { beacons } => {
            minion.beacons.replace(beacons);
            Ok(true.into())
        }
        Request::Waiting => Ok(minion.waiting.list().into()),
        Request::Dismiss { jid } => minion.dismiss(&jid).map(Value::from),
        Request::Schedule => Ok(minion.scheduler.describe().into()),
        Request::SetSchedule { schedule } => {
            minion.scheduler.replace(schedule);
            Ok(true.into())
        }
        Request::RunScheduled { name, job } => minion.start_scheduled(&name, &job).map(Value::from),
    });
    connection.send(&control::reply(outcome))
}
