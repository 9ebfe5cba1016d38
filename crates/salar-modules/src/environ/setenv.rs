use salar_data::{Args, Arguments, Map, Result, Str, Value, bail, error, map};
use salar_engine::{Call, Caller, Outcome, Plan, State, Step};
use salar_host::HostMut;

/// Set variables for the commands of later states. As in Salt, a dry run succeeds and lists the changes.
#[derive(Arguments)]
#[arg(inert(permanent = "it concerns the Windows registry"))]
pub struct Setenv {
    /// The variable, or only a label if `value` is a map.
    name: Str,
    /// Text, false for empty text, or a map of names to those.
    #[arg(numbers_as_text)]
    value: Value,
    /// Let false unset a variable.
    #[arg(default)]
    false_unsets: bool,
    /// Set every other variable to false.
    #[arg(default)]
    clear_all: bool,
    /// Brings a warning: the variables last until the job ends, as with `salt-call`.
    #[arg(default)]
    update_minion: bool,
}

impl Setenv {
    fn variables(&self) -> Result<Map> {
        let variables = match &self.value {
            Value::Map(variables) => variables.clone(),
            value => map! { &self.name => value.clone() },
        };
        for (name, value) in variables.entries().iter() {
            if !matches!(value, Value::Str(_) | Value::Bool(false)) {
                bail!("the value of {name} must be text or false, not {}", value.kind());
            }
        }
        Ok(variables)
    }
}

impl State for Setenv {
    type Work = Map;

    fn lint(&self, _: &Step) -> Result<()> {
        self.variables().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        if self.update_minion {
            cx.warn(error!("`update_minion` does not carry the variables into later jobs"));
        }
        let variables = self.variables()?;
        let cleared = if self.false_unsets { Value::None } else { "".into() };
        let others = cx.host.environment().into_keys();
        let others = others.filter(|name| self.clear_all && !variables.contains(name));
        let changes: Map = others.map(|name| (name, cleared.clone())).collect();
        for (name, value) in variables.entries().iter() {
            let new = if *value == Value::Bool(false) { &cleared } else { value };
            if Value::from(cx.host.env(&name.to_str())) != *new {
                changes.insert(name.clone(), new.clone());
            }
        }
        if changes.is_empty() {
            return Ok(Plan::unchanged("The variables are set"));
        }
        Ok(Plan::change(variables, Outcome::success("The variables would be set").changes(changes)))
    }

    fn apply(&self, variables: Map, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let arguments = Args::new().arg(variables).arg(self.false_unsets).arg(self.clear_all);
        let set = Call::changing(cx, host, Caller::State).call("environ.setenv", arguments)?;
        let changes = set.as_map().cloned().unwrap_or_default();
        Ok(Outcome::success("The variables were set").changes(changes))
    }
}
