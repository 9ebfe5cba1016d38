use salar_data::{Arguments, Result, Value, map};
use salar_engine::{Call, Function};

use super::parameter::{Parameter, default_config, setting};
use crate::support::Program;
use crate::support::arguments::Trimmed;

/// Return a parameter of the running kernel, as text.
#[derive(Arguments)]
pub struct Get {
    /// The parameter, such as `vm.swappiness`.
    name: Parameter,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.name.get(cx.host)?.into())
    }
}

/// Set a parameter until the next boot. Returns a map of the name to the value.
#[derive(Arguments)]
pub struct Assign {
    /// The parameter.
    name: Parameter,
    /// Its value.
    value: Trimmed,
}

impl Function for Assign {
    fn call(self, cx: &Call) -> Result<Value> {
        self.name.set(&cx.host_mut()?, &self.value.0)?;
        Ok(map! { &*self.name => self.value.0 }.into())
    }
}

/// Return all the parameters of the running kernel.
#[derive(Arguments)]
pub struct Show {
    /// Return those that this file sets instead.
    #[arg(default = false)]
    config_file: Value,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        let text = if self.config_file.is_truthy() {
            cx.host.read_lossy(&*self.config_file.to_str())?.unwrap_or_default()
        } else {
            // `sysctl` knows the few that act when they are read. It fails for those that are secret.
            Program::new(["sysctl", "-a"]).query(cx.host)?.stdout_text().into()
        };
        Ok(Value::Map(text.lines().filter_map(setting).collect()))
    }
}

/// Return the file that `sysctl.present` writes to by default.
#[derive(Arguments)]
pub struct DefaultConfig;

impl Function for DefaultConfig {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(default_config(cx.host).into())
    }
}
