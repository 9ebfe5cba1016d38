//! The state and the functions.

use salar_data::{Arguments, Map, Result, Str, Value, bail};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::configuration::{File, plain};
use crate::file::UserPath;
use crate::support::arguments::{Word, check_line, check_word};
use crate::support::{Steps, functions};

fn merged(files: &[File]) -> Map {
    let all = Map::new();
    files.iter().for_each(|file| all.update(&file.to_map()));
    all
}

#[derive(Arguments)]
struct Assignment {
    /// A global directive, or the path of a log.
    key: Word,
    /// The directive's value, where true stands for none and false removes it. For a log, the directive.
    value: Value,
    /// For a log, the directive's value.
    setting: Option<Value>,
    /// The main file. The change goes to the file that has the directive or the log.
    #[arg(default = "/etc/logrotate.conf")]
    conf_file: UserPath,
}

impl Assignment {
    fn steps(&self, host: &Host) -> Result<Steps> {
        let (key, mut files) = (&*self.key, File::all(host, &self.conf_file)?);
        let (log, name, new) = match &self.setting {
            Some(setting) => (Some(key), self.value.to_str(), plain(setting)),
            None => (None, key.into(), plain(&self.value)),
        };
        check_word(&name).and_then(|()| check_line(&new.to_str()))?;
        let found = merged(&files).get(key);
        if log.is_none() && files.iter().any(|it| it.has(key)) {
            bail!("{key} is a log, so `value` names a directive and `setting` gives its value");
        } else if log.is_some() && found.as_ref().is_some_and(|it| it.as_map().is_none()) {
            bail!("`{key}` is a global directive, which takes no `setting`");
        }
        let old = found
            .and_then(|it| if log.is_some() { it.get(&name) } else { Some(it) })
            .unwrap_or(false.into());
        let steps = Steps::new(
            format!("`{name}`{}", log.map(|it| format!(" of {it}")).unwrap_or_default()),
            "set",
        )
        .going(&old, &new);
        // Zero is a value, though it equals false.
        if old.to_str() == new.to_str() {
            return Ok(steps);
        }
        let mut file =
            files.swap_remove(files.iter().rposition(|it| it.to_map().contains(key)).unwrap_or(0));
        file.set(log, &name, &new)?;
        Ok(steps.then(move |host| file.text.write(host)))
    }
}

/// Set a directive. All other lines stay as they are.
#[derive(Arguments)]
pub struct Set {
    /// Any name.
    #[arg(name = "name")]
    _name: Str,
    #[arg(flatten)]
    assignment: Assignment,
}

impl State for Set {
    type Work = Steps;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Steps>> {
        Ok(self.assignment.steps(cx.host)?.plan())
    }

    fn apply(&self, steps: Steps, _: &Step, host: &HostMut) -> Result<Outcome> {
        steps.apply(host)
    }
}

functions! {
    /// Set a directive.
    SetFunction(cx) {
        #[arg(flatten)]
        assignment: Assignment,
    } => assignment.steps(cx.host)?.apply(&cx.host_mut()?).map(|_| true)?;

    /// Return the global directives, and those of each log.
    ShowConf(cx) {
        /// The main file.
        #[arg(default = "/etc/logrotate.conf")]
        conf_file: UserPath,
    } => merged(&File::all(cx.host, &conf_file)?);

    /// Return a global directive, a log's directives or one of those, or false.
    Get(cx) {
        /// A global directive, or the path of a log.
        key: Str,
        /// For a log, the directive.
        value: Option<Str>,
        /// The main file.
        #[arg(default = "/etc/logrotate.conf")]
        conf_file: UserPath,
    } => {
        let found = merged(&File::all(cx.host, &conf_file)?).get(&key);
        value.iter().fold(found, |found, name| found?.get(name)).unwrap_or(false.into())
    };
}
