//! The file of a saved plan. `docs/saved-plans.md` describes it.

use std::path::Path;

use salar_data::{Context, FromValue, Map, Result, Source, Value, bail, error, json, map};
use salar_engine::{Output, Record, Report};
use salar_host::{Host, OwnFiles};

const FORMAT: &str = "salar-plan";
const VERSION: i128 = 1;

/// A saved plan holds how it was asked for, and for each target the states that would or might change.
pub struct SavedPlan {
    pub request: Map,
    targets: Map,
}

fn entry(record: &Record) -> Option<Map> {
    let seal = record.seal.clone()?;
    Some(map! {
        "id" => &record.id, "function" => &record.function, "name" => &record.name, "sls" => record.sls.clone(),
        "unknown" => seal.is_on("unknown"), "comment" => &record.comment, "changes" => record.changes.clone(), "seal" => seal,
    })
}

impl SavedPlan {
    pub fn new(request: Map) -> Self {
        Self { request, targets: Map::new() }
    }

    /// Adds the dry run of a target, and returns its states whose effect cannot be known.
    pub fn add(&self, label: &str, output: &Output) -> Result<Vec<Record>> {
        let report = Report::from_salt(&output.to_value())
            .ok_or_else(|| error!("`{label}` has given no plan"))?;
        self.targets.insert(label, report.records.iter().filter_map(entry).collect::<Value>());
        Ok(report
            .records
            .into_iter()
            .filter(|it| it.seal.as_ref().is_some_and(|seal| seal.is_on("unknown")))
            .collect())
    }

    pub fn write(&self, host: &Host, path: &Path) -> Result<()> {
        let whole = map! { "format" => FORMAT, "version" => VERSION, "request" => self.request.clone(), "targets" => self.targets.clone() };
        OwnFiles::new(host, path)
            .write(path, json::dump(&whole.into(), &json::Style::indented(2))? + "\n")
    }

    pub fn read(host: &Host, path: &Path) -> Result<Self> {
        let bytes =
            host.read(path)?.ok_or_else(|| error!("there is no file {}", path.display()))?;
        let whole = json::load(&Source::decode(path.to_string_lossy(), bytes, false)?)
            .context(|| "this is no saved plan")?;
        let field = |name| whole.get(name).unwrap_or_default();
        match (
            field("format") == FORMAT,
            field("version").as_int(),
            field("request"),
            field("targets"),
        ) {
            (true, Some(VERSION), Value::Map(request), Value::Map(targets)) => {
                Ok(Self { request, targets })
            }
            (true, Some(other), ..) if other != VERSION => {
                bail!(
                    "{} is a plan of version {other}, and this salar reads version {VERSION}",
                    path.display()
                )
            }
            _ => Err(error!("{} is no saved plan", path.display())
                .hint("`salar plan --save FILE` writes one")),
        }
    }

    /// Returns one of the arguments that the plan was made with.
    pub fn argument<T: FromValue>(&self, name: &str) -> Result<T> {
        T::from_value(self.request.get(name).unwrap_or_default())
            .context(|| format!("the saved plan's `{name}`"))
    }

    /// Fails unless the plan is for exactly these targets.
    pub fn check_targets(&self, labels: &[String]) -> Result<()> {
        if let Some(new) = labels.iter().find(|label| !self.targets.contains(label)) {
            bail!("the saved plan has nothing for `{new}`");
        }
        match self
            .targets
            .keys()
            .iter()
            .find(|it| !labels.iter().any(|label| **it == label.as_str()))
        {
            Some(gone) => {
                bail!("the saved plan is for `{gone}` too, which is not among the targets")
            }
            None => Ok(()),
        }
    }

    /// Returns what a target needs in order to hold a run to the plan.
    pub fn states_of(&self, label: &str) -> Value {
        let brief = |state: &Value| {
            ["id", "function", "seal"]
                .into_iter()
                .filter_map(|it| Some((it, state.get(it)?)))
                .collect::<Map>()
        };
        self.targets.get(label).unwrap_or_default().one_or_many().iter().map(brief).collect()
    }
}
