use salar_data::{Arguments, Result, Value, bail, keypath};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::pretend::watch_fired;

/// Fail unless pillar has these keys, with these types. Keys nest with `:`.
#[derive(Arguments)]
pub struct CheckPillar {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// Keys that may have any value but null.
    present: Vec<String>,
    /// Keys that must be booleans.
    boolean: Vec<String>,
    /// Keys that must be integers.
    integer: Vec<String>,
    /// Keys that must be text.
    string: Vec<String>,
    /// Keys that must be lists.
    listing: Vec<String>,
    /// Keys that must be maps.
    dictionary: Vec<String>,
    /// Also name the keys that pass.
    #[arg(default)]
    verbose: bool,
}

type Expectation<'a> = (&'a [String], &'static str, fn(&Value) -> bool);

impl State for CheckPillar {
    type Work = Outcome;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Outcome>> {
        let expectations: [Expectation; 6] = [
            (&self.present, "present", |_| true),
            (&self.boolean, "a boolean", |value| value.as_bool().is_some()),
            (&self.integer, "an integer", |value| value.as_int().is_some()),
            (&self.string, "text", |value| value.as_str().is_some()),
            (&self.listing, "a list", |value| value.as_list().is_some()),
            (&self.dictionary, "a map", |value| value.as_map().is_some()),
        ];
        if expectations.iter().all(|(keys, ..)| keys.is_empty()) {
            bail!("no pillar key is named");
        }
        let pillar = Value::from(cx.pillar()?);
        let mut faults = Vec::new();
        let mut passes = Vec::new();
        for (keys, expected, test) in expectations {
            for key in keys {
                match keypath::get(&pillar, key, ":").unwrap_or_default() {
                    Value::None => faults.push(format!("Pillar key `{key}` is missing")),
                    value if !test(&value) => {
                        faults.push(format!("Pillar key `{key}` is not {expected}"))
                    }
                    _ if self.verbose => passes.push(format!("Pillar key `{key}` is {expected}")),
                    _ => {}
                }
            }
        }
        Ok(Plan::settled(Outcome::new(faults.is_empty(), [faults, passes].concat().join("\n"))))
    }

    fn apply(&self, outcome: Outcome, _: &Step, _: &HostMut) -> Result<Outcome> {
        Ok(outcome)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Outcome>> {
        Ok(watch_fired(cx))
    }
}
