use std::collections::BTreeMap;

use salar_data::{Arguments, Map, Result, Value, bail, error, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::repository::{Repository, Runner};
use crate::credentials::redact;
use crate::file::UserPath;
use crate::support::arguments::{Operand, Several};

#[derive(Arguments)]
struct Scope {
    /// The repository.
    #[arg(alias = "cwd")]
    repo: Option<UserPath>,
    #[arg(flatten)]
    runner: Runner,
    /// Use the user's own configuration, rather than a repository's.
    #[arg(default)]
    global: bool,
}

impl Scope {
    fn prepare<'a>(&self, arguments: &[&'a str]) -> Result<(Repository<'_>, Vec<&'a str>)> {
        let (repository, which) = match &self.repo {
            _ if self.global => (self.runner.nowhere(), "--global"),
            Some(folder) => (self.runner.at(folder), "--local"),
            None => bail!("give `repo`, or `global: True`"),
        };
        Ok((repository, [&["config", which], arguments].concat()))
    }

    fn entries(&self, host: &Host, arguments: &[&str]) -> Result<Vec<String>> {
        let (repository, arguments) = self.prepare(&[&["--null"], arguments].concat())?;
        let printed = repository.find(host, &arguments)?.unwrap_or_default();
        Ok(printed.split_terminator('\0').map(String::from).collect())
    }

    fn values(&self, host: &Host, key: &str) -> Result<Option<Vec<String>>> {
        Ok(Some(self.entries(host, &["--get-all", key])?).filter(|values| !values.is_empty()))
    }

    fn matching(&self, host: &Host, keys: &str, values: Option<&str>) -> Result<Matches> {
        let mut matches = Matches::new();
        for entry in self.entries(host, &[&["--get-regexp", keys], values.as_slice()].concat())? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            matches.entry(key.into()).or_default().push(value.into());
        }
        Ok(matches)
    }

    fn change(&self, host: &HostMut, arguments: &[&str]) -> Result<()> {
        let (repository, arguments) = self.prepare(arguments)?;
        repository.run(host, &arguments).map(drop)
    }
}

type Matches = BTreeMap<String, Vec<String>>;

fn shown(values: &[String]) -> Value {
    values.iter().map(|value| redact(value)).collect()
}

/// Set a key of git's configuration. The function returns its values.
///
/// The key and its values are on git's command line, where other users can see them.
#[derive(Arguments)]
pub struct Set {
    /// The key, such as `user.email`.
    #[arg(alias = "key")]
    name: Operand,
    /// Its value.
    value: Option<String>,
    /// Its several values: a list, or text with commas.
    multivar: Option<Several<String>>,
    #[arg(flatten)]
    scope: Scope,
    /// Keep the values that it has.
    #[arg(default)]
    add: bool,
}

impl Set {
    fn given(&self) -> Result<&[String]> {
        match (&self.value, &self.multivar) {
            (Some(value), None) => Ok(std::slice::from_ref(value)),
            (None, Some(Several(values))) if !values.is_empty() => Ok(values),
            _ => bail!("give either `value` or `multivar`"),
        }
    }

    fn write(&self, host: &HostMut, values: &[String]) -> Result<Vec<String>> {
        for (index, value) in values.iter().enumerate() {
            let how = if index == 0 && !self.add { "--replace-all" } else { "--add" };
            self.scope.change(host, &[how, &self.name, value])?;
        }
        Ok(self.scope.values(host, &self.name)?.unwrap_or_default())
    }
}

impl State for Set {
    /// The old values, and those to write.
    type Work = (Value, Vec<String>);
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (mut given, old) = (self.given()?.to_vec(), self.scope.values(cx.host, &self.name)?);
        let kept = old.clone().filter(|_| self.add).unwrap_or_default();
        given.retain(|value| !kept.contains(value));
        let (new, key) = ([kept, given.clone()].concat(), redact(&self.name));
        if old.as_ref() == Some(&new) {
            return Ok(Plan::unchanged(format!("{key} is set")));
        }
        let old = Value::from(old.as_deref().map(shown));
        let changes = map! { "old" => &old, "new" => shown(&new) };
        Ok(Plan::change(
            (old, given),
            Outcome::pending(format!("{key} would be set")).changes(changes),
        ))
    }

    fn apply(&self, (old, values): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (key, new) = (redact(&self.name), shown(&self.write(host, &values)?));
        let changes = map! { &key => map! { "old" => old, "new" => new } };
        Ok(Outcome::success(format!("{key} was set")).changes(changes))
    }
}

impl Function for Set {
    fn call(self, cx: &Call) -> Result<Value> {
        self.write(&cx.host_mut()?, self.given()?).map(Value::from)
    }
}

/// Remove keys from git's configuration. The function fails if there are none.
#[derive(Arguments)]
pub struct Unset {
    /// The key, or a regular expression for whole keys.
    #[arg(alias = "key")]
    name: Operand,
    /// Remove only the values that match this regular expression.
    value_regex: Option<String>,
    #[arg(flatten)]
    scope: Scope,
    /// Allow several values of one key to be removed.
    #[arg(default)]
    all: bool,
}

impl Unset {
    fn find(&self, host: &Host) -> Result<Matches> {
        let keys = format!("^{}$", self.name.trim_start_matches('^').trim_end_matches('$'));
        let matches = self.scope.matching(host, &keys, self.value_regex.as_deref())?;
        match matches.iter().find(|(_, values)| values.len() > 1 && !self.all) {
            Some((key, _)) => Err(error!("{} has several such values", redact(key))
                .hint("set `all: True` to remove them all")),
            None => Ok(matches),
        }
    }

    fn remove(&self, host: &HostMut, matches: &Matches) -> Result<()> {
        let values = self.value_regex.as_deref();
        matches.keys().try_for_each(|key| {
            self.scope.change(host, &[&["--unset-all", "--", key], values.as_slice()].concat())
        })
    }
}

fn changes(matches: &Matches) -> Map {
    matches.iter().map(|(key, values)| (redact(key), shown(values))).collect()
}

impl State for Unset {
    type Work = Matches;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Matches>> {
        let matches = self.find(cx.host)?;
        if matches.is_empty() {
            return Ok(Plan::unchanged("No such key is set"));
        }
        let preview = Outcome::pending("The values would be removed").changes(changes(&matches));
        Ok(Plan::change(matches, preview))
    }

    fn apply(&self, matches: Matches, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.remove(host, &matches)?;
        Ok(Outcome::success("The values were removed").changes(changes(&matches)))
    }
}

impl Function for Unset {
    fn call(self, cx: &Call) -> Result<Value> {
        let matches = self.find(cx.host)?;
        if matches.is_empty() {
            bail!("{} is not set", redact(&self.name));
        }
        self.remove(&cx.host_mut()?, &matches).map(|()| true.into())
    }
}

/// Return the value of a key, or null.
#[derive(Arguments)]
pub struct Get {
    /// The key.
    key: Operand,
    #[arg(flatten)]
    scope: Scope,
    /// Return a list of all its values, rather than the last.
    #[arg(default)]
    all: bool,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        let values = self.scope.values(cx.host, &self.key)?;
        Ok(if self.all { values.into() } else { values.and_then(|mut it| it.pop()).into() })
    }
}

/// Return the values of each key that matches.
#[derive(Arguments)]
pub struct GetRegexp {
    /// A regular expression for the keys.
    key: Operand,
    /// A regular expression for the values.
    value_regex: Option<String>,
    #[arg(flatten)]
    scope: Scope,
}

impl Function for GetRegexp {
    fn call(self, cx: &Call) -> Result<Value> {
        let matches = self.scope.matching(cx.host, &self.key, self.value_regex.as_deref())?;
        Ok(matches.into_iter().collect::<Map>().into())
    }
}
