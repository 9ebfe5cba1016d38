use std::time::{Duration, SystemTime, UNIX_EPOCH};

use salar_data::{Arguments, Prerequisite, Result, Value, error, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target};
use salar_host::{Attributes, HostMut};

use super::path::{UserPath, ensure_parent};

/// Create an empty file, or set the times of a path that exists. It reports a change on every run.
#[derive(Arguments)]
pub struct Touch {
    #[arg(flatten)]
    times: Times,
    /// Make the folders above the file.
    #[arg(default)]
    makedirs: bool,
}

/// Create an empty file, or set the times of a path that exists.
#[derive(Arguments)]
pub struct Times {
    /// The path.
    name: UserPath,
    /// The time of last access, in seconds since 1970. By default it is now.
    atime: Option<f64>,
    /// The time of last change, in seconds since 1970. By default it is now.
    mtime: Option<f64>,
}

impl Times {
    fn set(&self, host: &HostMut) -> Result<()> {
        let now = SystemTime::now();
        let [accessed, modified] =
            [self.atime, self.mtime].map(|time| time.map_or(Ok(now), moment));
        let (accessed, modified) = (accessed?, modified?);
        if !host.exists(&self.name) {
            host.write(&self.name, "")?;
        }
        host.set_times(&self.name, Some(accessed), Some(modified))
    }
}

fn moment(seconds: f64) -> Result<SystemTime> {
    let span = Duration::try_from_secs_f64(seconds.abs()).ok();
    let shift = if seconds < 0.0 { SystemTime::checked_sub } else { SystemTime::checked_add };
    let moment = span.and_then(|span| shift(&UNIX_EPOCH, span));
    moment.ok_or_else(|| error!("{seconds} is not a time that a file can have"))
}

impl Function for Times {
    fn call(self, cx: &Call) -> Result<Value> {
        self.set(&cx.host_mut()?).map(|()| true.into())
    }
}

impl State for Touch {
    /// The work says whether the path exists.
    type Work = bool;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.times.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<bool>> {
        let Times { name, atime, mtime } = &self.times;
        let exists = cx.host.exists(name.absolute()?);
        let preview = match (exists, atime.or(*mtime)) {
            (false, _) => name.pending("would be created", map! { "new" => name.text() }),
            (true, Some(_)) => name.pending("would be touched", map! { "touched" => name.text() }),
            // Salt's dry run reports this as a success, and under the key `new`.
            (true, None) => name.done("would be touched", map! { "new" => name.text() }),
        };
        Ok(Plan::change(exists, preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, exists: bool, _: &Step, host: &HostMut) -> Result<Outcome> {
        let name = &self.times.name;
        ensure_parent(host, name, self.makedirs, Attributes::default())?;
        self.times.set(host)?;
        let (predicate, key) =
            if exists { ("was touched", "touched") } else { ("was created", "new") };
        Ok(name.done(predicate, map! { key => name.text() }))
    }
}
