mod setenv;

use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::{Call, Function, Module, function, state};

pub const MODULE: Module = Module::new(
    "environ",
    "The environment variables that commands inherit. Changes last until the job ends.",
)
.functions(&[
    function::<Get>("get").reads(),
    function::<HasValue>("has_value").reads(),
    function::<Item>("item").reads(),
    function::<Items>("items").reads(),
    function::<Setenv>("setenv").asks(),
    function::<Setval>("setval").asks(),
])
.states(&[state::<setenv::Setenv>("setenv").strict()])
.examples(include_str!("examples.sls"));

/// Return a variable.
#[derive(Arguments)]
struct Get {
    /// Its name.
    key: Str,
    /// What to return when it is not set.
    #[arg(default = "")]
    default: Value,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx.host.env(&self.key).map_or(self.default, Value::from))
    }
}

/// Tell whether a variable is set.
#[derive(Arguments)]
struct HasValue {
    /// Its name.
    key: Str,
    /// The text that it must be set to.
    value: Option<Value>,
}

impl Function for HasValue {
    fn call(self, cx: &Call) -> Result<Value> {
        let fits = |text: String| self.value.is_none_or(|wanted| wanted == text.as_str());
        Ok(cx.host.env(&self.key).is_some_and(fits).into())
    }
}

/// Return some variables, as a map.
#[derive(Arguments)]
struct Item {
    /// A name, or a list of them.
    keys: Vec<Str>,
    /// The value of a variable that is not set.
    #[arg(default = "")]
    default: Value,
}

impl Function for Item {
    fn call(self, cx: &Call) -> Result<Value> {
        let value = |key| cx.host.env(key).map_or_else(|| self.default.clone(), Value::from);
        Ok(Value::Map(self.keys.iter().map(|key| (key, value(key))).collect()))
    }
}

/// Return all the variables.
#[derive(Arguments)]
struct Items;

impl Function for Items {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Value::Map(cx.host.environment().into_iter().collect()))
    }
}

/// Set a variable, and return its value. Returns false if the value is not text.
#[derive(Arguments)]
#[arg(inert(permanent = "it concerns the Windows registry"))]
struct Setval {
    /// Its name.
    key: Str,
    /// Text, or false for empty text.
    #[arg(numbers_as_text)]
    val: Value,
    /// Let false unset the variable.
    #[arg(default)]
    false_unsets: bool,
}

impl Function for Setval {
    fn call(self, cx: &Call) -> Result<Value> {
        let text = match self.val {
            Value::Bool(false) if self.false_unsets => {
                cx.host_mut()?.unset_env(&self.key);
                return Ok(Value::None);
            }
            Value::Bool(false) => Str::default(),
            Value::Str(text) => text,
            other => {
                log::warn!(
                    "`{}` is not set: its value must be text, not {}",
                    self.key,
                    other.kind()
                );
                return Ok(false.into());
            }
        };
        cx.host_mut()?.set_env(&self.key, &text)?;
        Ok(text.into())
    }
}

/// Set several variables, and return their values. Returns false at a value that is not text.
#[derive(Arguments)]
#[arg(inert(permanent = "it concerns the Windows registry"))]
#[arg(refuse(update_minion = "a job cannot change the environment of later jobs"))]
struct Setenv {
    /// Text, or false for empty text, by name.
    #[arg(numbers_as_text)]
    environ: Map,
    /// Let false unset a variable.
    #[arg(default)]
    false_unsets: bool,
    /// Set every other variable to false.
    #[arg(default)]
    clear_all: bool,
}

impl Function for Setenv {
    fn call(self, cx: &Call) -> Result<Value> {
        let others = cx
            .host
            .environment()
            .into_keys()
            .filter(|key| self.clear_all && !self.environ.contains(key));
        let values: Map = others.map(|key| (key, false)).collect();
        values.update(&self.environ);
        for (key, val) in values.entries().iter() {
            match (Setval { key: key.to_str(), val: val.clone(), false_unsets: self.false_unsets })
                .call(cx)?
            {
                refused @ Value::Bool(false) => return Ok(refused),
                value => values.insert(key, value),
            };
        }
        Ok(values.into())
    }
}
