//! `salar_states`: a tree applied to a machine with no master. Refreshing it is a dry run.

use std::path::PathBuf;

use salar_data::{self as data, Map, Result, bail, cli, error, json};
use salar_engine::{Record, Status};
use salar_host::Host;

use crate::resource::{Plan, Problems, ProviderContext, Resource};
use crate::results::{self, fit_to_show};
use crate::schema::{ANY, Attribute, Block, LIST, TEXT};
use crate::value::Value;

/// The resource `salar_states`. The binary supplies the functions that find and apply a tree.
#[derive(Clone, Copy)]
pub struct Engine {
    pub check_target: fn(&str) -> Result<()>,
    /// Gives what `state.apply` returns.
    pub apply: fn(&Host, Run) -> Result<data::Value>,
    /// Gives what `salar plan` prints for a state.
    pub describe: fn(&Record) -> String,
}

/// The arguments of one state run.
pub struct Run {
    pub on: String,
    pub root: PathBuf,
    /// With none, the top file chooses.
    pub mods: Vec<String>,
    pub pillar: Option<Map>,
    pub dry: bool,
}

impl Resource for Engine {
    fn name(&self) -> &'static str {
        "salar_states"
    }

    fn schema(&self) -> Block {
        Block::of([
            // The id of an instance that is replaced is unknown, and then the same again. Only a
            // replacement is sure to run after that.
            Attribute::required("on", TEXT, "The machine, as `salar apply --on` takes it.")
                .replacing(),
            Attribute::required("root", TEXT, "The folder that holds salt/ and pillar/."),
            Attribute::optional("mods", LIST, "SLS names. By default, the top file chooses."),
            Attribute::optional("pillar", ANY, "An object to merge over pillar.").sensitive(),
            Attribute::computed("drift", LIST, "The states that a dry run would change."),
        ])
    }

    fn validate(&self, config: &Value, problems: &mut Problems) {
        problems.require_content(config, &["root", "mods"]);
        if let Some(Err(error)) = config["on"].text().map(self.check_target) {
            problems.refuse("on", error);
        }
        if config["mods"] == Value::List(Vec::new()) {
            problems.refuse("mods", "it names no SLS; leave it out to use the top file");
        }
        if let Err(error) = pillar(&config["pillar"]) {
            problems.refuse("pillar", error);
        }
    }

    fn plan(&self, _: &ProviderContext, plan: &mut Plan) -> Result<()> {
        plan.planned.set("drift", Value::List(Vec::new()));
        Ok(())
    }

    /// Records in `drift` what a dry run would change. A dry run that fails counts as drift,
    /// because an error would bar the very change that mends it.
    fn read(&self, cx: &ProviderContext, state: &mut Value, problems: &mut Problems) -> Result<()> {
        let drift = match self.run(cx, state, true) {
            Ok(states) => {
                let drifted = states
                    .iter()
                    .filter(|it| !matches!(it.status(), Status::Unchanged | Status::Skipped));
                let secrets = secrets(&state["pillar"]);
                // The diffs go into no attribute, since Terraform would store what the machine holds.
                let diffs: String = drifted.clone().map(self.describe).collect();
                if !diffs.is_empty() {
                    // Terraform wraps a line unless it starts with a space.
                    let diffs: String = diffs.lines().map(|line| format!("\n {line}")).collect();
                    let on = state["on"].text().unwrap_or_default();
                    problems.warn(
                        None,
                        &error!("the states would change {on}{}", fit_to_show(&diffs, &secrets)),
                    );
                }
                drifted.map(|it| fit_to_show(&results::title(it), &secrets)).collect()
            }
            Err(error) => {
                cx.interrupt.check()?;
                problems.warn(None, &error.context("the dry run failed"));
                Value::from_iter(["(the dry run failed)"])
            }
        };
        state.set("drift", drift);
        Ok(())
    }

    fn apply(&self, cx: &ProviderContext, state: &mut Value, planned: &Value) -> Result<()> {
        self.run(cx, planned, false)?;
        *state = planned.clone();
        Ok(())
    }
}

impl Engine {
    /// Applies the tree, and returns its states. Unless the run is dry, a state that did not
    /// succeed is an error.
    fn run(self, cx: &ProviderContext, state: &Value, dry: bool) -> Result<Vec<Record>> {
        let on = state["on"].text().unwrap_or_default();
        let run = Run {
            on: on.into(),
            root: state["root"].text().unwrap_or_default().into(),
            mods: state["mods"].texts(),
            pillar: pillar(&state["pillar"])?,
            dry,
        };
        let host = cx.host.clone();
        let states = cx.interrupt.during(move || {
            let states = results::read(&(self.apply)(&host, run)?)?;
            if !dry {
                results::require_success(&states)?;
            }
            Ok(states)
        });
        let secrets = secrets(&state["pillar"]);
        states.map_err(|error| error!("{on}: {}", fit_to_show(&error.to_string(), &secrets)))
    }
}

fn pillar(value: &Value) -> Result<Option<Map>> {
    match to_data(value, &data::Value::None)? {
        data::Value::None => Ok(None),
        data::Value::Map(map) => Ok(Some(map)),
        other => bail!("expected an object, found {}", other.kind()),
    }
}

/// Converts a Terraform value to salar's data. Only its type, `kind`, tells a number that travels
/// as text from real text.
fn to_data(value: &Value, kind: &data::Value) -> Result<data::Value> {
    let inner = kind.one_or_many().pop().unwrap_or_default();
    let is_tuple = kind.one_or_many().first().is_some_and(|name| *name == "tuple");
    Ok(match value {
        Value::Null | Value::Unknown(..) => data::Value::None,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => data::Value::Int((*number).into()),
        Value::Float(number) => (*number).into(),
        Value::Text(digits) if *kind == "number" => cli::parse_value(digits),
        Value::Text(text) => text.into(),
        Value::List(items) => {
            let kinds = if is_tuple { inner.one_or_many() } else { Vec::new() };
            let item = |(at, item)| to_data(item, kinds.get::<usize>(at).unwrap_or(&inner));
            items.iter().enumerate().map(item).collect::<Result<_>>()?
        }
        Value::Map(map) => {
            let entry = |(key, value): (&String, _)| {
                Ok((key.clone(), to_data(value, &inner.get(key).unwrap_or(inner.clone()))?))
            };
            map.iter().map(entry).collect::<Result<Map>>()?.into()
        }
        Value::Typed(kind, value) => {
            let kind =
                str::from_utf8(kind).map_err(|_| error!("the type of a value is not UTF-8"))?;
            to_data(value, &json::load_str(kind)?)?
        }
    })
}

/// Returns each line of each text in `value`. Lines are masked one by one, since messages indent
/// what they quote.
fn secrets(value: &Value) -> Vec<&str> {
    match value {
        Value::Text(text) => text.lines().map(str::trim).collect(),
        Value::List(items) => items.iter().flat_map(secrets).collect(),
        Value::Map(map) => map.values().flat_map(secrets).collect(),
        Value::Typed(_, value) => secrets(value),
        _ => Vec::new(),
    }
}
