//! How a finished command becomes a state's outcome. A `stateful` one says itself whether it changed anything.

use salar_data::{Arguments, FromValue, Map, Result, Value, bail, json, shell};
use salar_engine::{Outcome, Plan, Verdict};

use super::options::Finished;

#[derive(Arguments)]
pub(super) struct Reporting {
    /// The command reports `changed` and `comment`, as JSON or as `key=value` words on its last line. With
    /// `[{test_name: COMMAND}]`, a dry run runs that command to ask.
    #[arg(default)]
    stateful: Stateful,
    /// A timeout counts as success.
    #[arg(default)]
    ignore_timeout: bool,
}

#[derive(Default)]
struct Stateful {
    on: bool,
    test_name: Option<String>,
}

impl FromValue for Stateful {
    const KIND: &'static str = "boolean or list";

    fn from_value(value: Value) -> Result<Self> {
        let test_name = value.one_or_many().iter().find_map(|option| option.get("test_name"));
        Ok(Self {
            test_name: test_name.map(String::from_value).transpose()?,
            on: bool::from_value(value)?,
        })
    }
}

impl Reporting {
    /// Returns the command that a dry run may run in the real one's place.
    pub(super) fn test_name(&self) -> Option<&str> {
        self.stateful.test_name.as_deref()
    }

    /// Returns the plan for running the command. With a `test_name`, a dry run is left to `apply`.
    pub(super) fn plan(&self, changes: Map) -> Plan<()> {
        let preview = Outcome::pending("The command would run").changes(if self.stateful.on {
            Map::new()
        } else {
            changes
        });
        if self.test_name().is_some() { Plan::delegated(()) } else { Plan::change((), preview) }
            .unpredictable()
    }

    /// Turns a finished command into the state's outcome.
    pub(super) fn outcome(&self, mut finished: Finished) -> Outcome {
        if finished.timed_out && self.ignore_timeout {
            finished.retcode = Some(0);
        }
        let comment = match finished.retcode {
            _ if finished.timed_out => "The command timed out".into(),
            None => "The command was started".into(),
            Some(0) => "The command ran".into(),
            Some(status) => format!("The command ended with status {status}"),
        };
        let plain = Outcome::new(finished.succeeded(), comment).changes(finished.to_map());
        if !self.stateful.on {
            return plain;
        }
        match report(&finished) {
            Ok((comment, changes)) => {
                Outcome::new(plain.result, comment.unwrap_or(plain.comment)).changes(changes)
            }
            Err(error) => Outcome::failure(error.to_string()).changes(plain.changes),
        }
    }

    /// Returns the outcome of the `test_name` command.
    pub(super) fn prediction(&self, finished: Finished) -> Outcome {
        let outcome = self.outcome(finished);
        let would_change = outcome.result == Verdict::Success && !outcome.changes.is_empty();
        if would_change { Outcome { result: Verdict::Pending, ..outcome } } else { outcome }
    }
}

/// Returns the comment and the changes that a stateful command printed.
fn report(finished: &Finished) -> Result<(Option<String>, Map)> {
    let stdout = &finished.stdout;
    if stdout.is_empty() {
        return Ok((Some(finished.stderr.clone()).filter(|text| !text.is_empty()), Map::new()));
    }
    let (data, before) = match json::load_str(stdout) {
        Ok(Value::Map(data)) => (data, ""),
        Ok(other) => bail!("a stateful command printed {} as JSON, not a map", other.kind()),
        Err(_) => {
            let (before, last) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", stdout));
            let pairs = shell::split(last).ok().and_then(|words| {
                words.iter().map(|word| word.split_once('=')).collect::<Option<Map>>()
            });
            let Some(pairs) = pairs else {
                bail!("a stateful command prints JSON, or ends with a line of `key=value` words")
            };
            (pairs, before)
        }
    };
    let comment = data.remove("comment").map(|comment| comment.to_string());
    match data
        .get("changed")
        .map_or("no".into(), |changed| changed.to_string().to_lowercase())
        .as_str()
    {
        "false" | "no" | "0" => Ok((comment, Map::new())),
        "true" | "yes" | "1" => {
            let changes = finished.to_map();
            changes.update(&data);
            changes.insert("stdout", before);
            Ok((comment, changes))
        }
        _ => bail!("a stateful command reports `changed` as yes or no"),
    }
}
