use std::time::{Duration, Instant};

use salar_data::{Args, Arguments, Error, Map, Result, Value, error, list, map};
use salar_engine::{Call, Function};

use crate::support::Program;

/// Return true.
#[derive(Arguments)]
pub struct True;

impl Function for True {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(true.into())
    }
}

/// Return false.
#[derive(Arguments)]
pub struct False;

impl Function for False {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(false.into())
    }
}

/// Return the argument.
#[derive(Arguments)]
pub struct Echo {
    /// Any value.
    text: Value,
}

impl Function for Echo {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(self.text)
    }
}

/// Return the argument, to try an output format.
#[derive(Arguments)]
pub struct Outputter {
    /// Any value.
    data: Value,
}

impl Function for Outputter {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(self.data)
    }
}

/// Return the arguments as they were read.
#[derive(Arguments)]
pub struct Arg {
    /// Any values.
    #[arg(rest)]
    args: Vec<Value>,
    /// Any values.
    #[arg(extra)]
    kwargs: Map,
}

impl Function for Arg {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(map! { "args" => Value::tuple(self.args), "kwargs" => self.kwargs }.into())
    }
}

/// Return the arguments as Python would print them.
#[derive(Arguments)]
pub struct ArgRepr {
    #[arg(flatten)]
    given: Arg,
}

impl Function for ArgRepr {
    fn call(self, _: &Call) -> Result<Value> {
        let Arg { args, kwargs } = self.given;
        Ok(map! { "args" => format!("{:?}", Value::tuple(args)), "kwargs" => format!("{kwargs:?}") }.into())
    }
}

/// Return the Python types of the arguments.
#[derive(Arguments)]
pub struct ArgType {
    #[arg(flatten)]
    given: Arg,
}

impl Function for ArgType {
    fn call(self, _: &Call) -> Result<Value> {
        let class = |value: &Value| format!("<class '{}'>", value.type_name());
        let args: Value = self.given.args.iter().map(class).collect();
        let kwargs: Map =
            self.given.kwargs.entries().iter().map(|(name, value)| (name, class(value))).collect();
        Ok(map! { "args" => args, "kwargs" => kwargs }.into())
    }
}

/// Return the named arguments.
#[derive(Arguments)]
pub struct Kwarg {
    /// Any values.
    #[arg(extra)]
    kwargs: Map,
}

impl Function for Kwarg {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(self.kwargs.into())
    }
}

/// Call another function.
#[derive(Arguments)]
pub struct CrossTest {
    /// Its name.
    func: String,
    /// Its positional arguments.
    args: Vec<Value>,
}

impl Function for CrossTest {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.call(&self.func, Args { positional: self.args, named: Vec::new() })
    }
}

/// Fail with a message.
#[derive(Arguments)]
pub struct Exception {
    /// The message.
    #[arg(default = "Test Exception")]
    message: String,
}

impl Function for Exception {
    fn call(self, _: &Call) -> Result<Value> {
        Err(Error::new(self.message))
    }
}

/// Return a Fibonacci number, and the seconds that it took.
#[derive(Arguments)]
pub struct Fib {
    /// Which one, up to 183.
    num: u32,
}

impl Function for Fib {
    fn call(self, _: &Call) -> Result<Value> {
        let started = Instant::now();
        let pair =
            (0..self.num).try_fold((0_i128, 1_i128), |(a, b), _| Some((b, a.checked_add(b)?)));
        let (number, _) = pair.ok_or_else(|| error!("the number is too large"))?;
        Ok(Value::Tuple(list![number, started.elapsed().as_secs_f64()]))
    }
}

/// Return the configuration.
#[derive(Arguments)]
pub struct GetOpts;

impl Function for GetOpts {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(crate::config::whole_configuration(cx).into())
    }
}

/// Return true, and set the exit status that `--retcode-passthrough` gives.
#[derive(Arguments)]
pub struct Retcode {
    /// The status.
    #[arg(default = 42)]
    code: i32,
}

impl Function for Retcode {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.set_retcode(self.code);
        Ok(true.into())
    }
}

/// Wait, then return true.
#[derive(Arguments)]
pub struct Sleep {
    /// How long.
    length: Duration,
}

impl Function for Sleep {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.cancel().sleep(self.length)?;
        Ok(true.into())
    }
}

/// Wait for a random time, then return true.
#[derive(Arguments)]
pub struct RandSleep {
    /// The longest wait.
    #[arg(default = 60)]
    max: Duration,
}

impl Function for RandSleep {
    fn call(self, cx: &Call) -> Result<Value> {
        Sleep { length: self.max.mul_f64(fastrand::f64()) }.call(cx)
    }
}

/// Return the version of Salt that salar follows. `salar --version` gives its own.
#[derive(Arguments)]
pub struct Version;

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx.grains()?.get("saltversion").into())
    }
}

/// Return the name of the module that Salt would use behind a name such as `pkg`, or nothing if salar lacks it.
#[derive(Arguments)]
pub struct Provider {
    /// The name.
    module: String,
}

impl Function for Provider {
    fn call(self, cx: &Call) -> Result<Value> {
        let grain = |name| cx.grains().map(|grains| grains.get(name).unwrap_or_default());
        let known = cx
            .modules()
            .built_in()
            .modules()
            .iter()
            .any(|module| module.name == self.module && !module.functions.is_empty());
        Ok(match self.module.as_str() {
            _ if !known => "",
            "service" if Program::is_installed(cx.host, "systemctl") => "systemd_service",
            "service" if grain("os_family")? == "Debian" => "debian_service",
            "service" => "linux_service",
            "pkg" if grain("os_family")? == "Debian" => "aptpkg",
            "pkg" => "yumpkg",
            "acl" => "linux_acl",
            "cmd" => "cmdmod",
            "debconf" => "debconfmod",
            "locale" => "localemod",
            "sysctl" => "linux_sysctl",
            "group" => "groupadd",
            "user" => "useradd",
            other => other,
        }
        .into())
    }
}
