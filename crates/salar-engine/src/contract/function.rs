//! Execution functions, and the way of a call to one.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use salar_data::secrets::Secrets;
use salar_data::{Args, Arguments, ErrorKind, Result, Value, ahead, error};
use salar_host::{Host, HostMut};

use super::source::AnyFunction;
use super::withheld::Refusing;
use crate::{Access, InDryRun, Report, Scope};

thread_local! {
    /// How many functions this thread is inside.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// A guard that puts [`DEPTH`] back, after a panic too, because the thread may live on.
struct Restored(usize);

impl Drop for Restored {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}

/// An execution function, such as `pillar.get`. The implementing struct holds its arguments.
pub trait Function: Arguments {
    /// Does the function's work, and returns its value.
    fn call(self, cx: &Call) -> Result<Value>;
}

/// An execution function that runs states, such as `state.apply`.
pub trait RunFunction: Arguments {
    /// Runs the states, and returns their report or the reasons why none ran.
    fn run(self, cx: &Call) -> Result<Output>;
}

/// The output is what a function returns. A report stays typed until someone needs Salt's map.
#[derive(Clone, Debug)]
pub enum Output {
    Value(Value),
    Report(Report),
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Output {
    /// Returns the output as Salt would return it.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Value(value) => value.clone(),
            Self::Report(report) => report.to_salt(),
        }
    }

    /// Fails if the output is too large to print, or contains itself.
    pub fn check_size(&self) -> Result<()> {
        match self {
            Self::Value(value) => value.check_size(),
            Self::Report(report) => report.check_size(),
        }
    }

    /// Returns a copy that hides these secrets.
    pub fn redacted(self, secrets: &Secrets) -> Self {
        match self {
            _ if secrets.is_empty() => self,
            Self::Value(value) => Self::Value(secrets.redact_value(&value)),
            Self::Report(report) => Self::Report(report.redacted(secrets)),
        }
    }
}

/// The output of a function, with its exit status.
#[derive(Clone, Debug)]
pub struct Returned {
    pub output: Output,
    pub retcode: i32,
}

/// The caller is whoever asked for a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The command line or a master asked, so the value will be shown or sent.
    Job,
    Template,
    /// A state or a slot asked.
    State,
    /// A guard asked. It has given no answer if a command of its is killed.
    Guard,
    /// `module.run` asked, so the value goes into the report.
    ModuleRun,
}

/// The status of a call, which a function shares with those that it calls.
#[derive(Default)]
struct Status {
    retcode: Cell<i32>,
    was_withheld: Cell<bool>,
}

/// A call is what a function works with. It offers all that its [`Scope`] does.
pub struct Call<'a> {
    scope: &'a Scope,
    /// The host carries the `runas` and `umask` of a calling state.
    pub host: &'a Host,
    pub caller: Caller,
    /// The full name of the function that is running.
    pub function: &'a str,
    /// The mark of the function that is running.
    access: Access,

    status: Rc<Status>,
    /// In a dry run, this stops the function at its first change.
    refusing: Option<&'a Refusing>,
}

impl Deref for Call<'_> {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        self.scope
    }
}

impl<'a> Call<'a> {
    /// Prepares to call any function, as a tree's templates, guards and own code may. A lint keeps
    /// modules to [`Scope::query`] and [`Call::changing`].
    pub fn new(scope: &'a Scope, host: &'a Host, caller: Caller) -> Self {
        Self {
            scope,
            host,
            caller,
            function: "",
            access: Access::Reads,
            status: Rc::default(),
            refusing: None,
        }
    }

    /// Prepares to call any function, for code that may change the machine itself.
    pub fn changing(scope: &'a Scope, host: &'a HostMut, caller: Caller) -> Self {
        Self::new(scope, host, caller)
    }

    /// Returns the host through which the function changes the machine. It fails for a function
    /// that is marked as pure or as reading.
    #[expect(clippy::disallowed_methods, reason = "the function is marked as changing")]
    pub fn host_mut(&self) -> Result<HostMut> {
        if self.access != Access::Changes {
            let error = error!("the function is not marked as changing the machine");
            return Err(error.with_kind(ErrorKind::Internal));
        }
        Ok(HostMut::new(self.host.clone()))
    }

    /// Calls a function by name, on behalf of the same caller.
    pub fn call(&self, name: &str, args: Args) -> Result<Value> {
        Ok(self.output_of(name, args)?.to_value())
    }

    pub(crate) fn output_of(&self, name: &str, args: Args) -> Result<Output> {
        let modules = self.modules();
        if let Some(forward) = self.forwarder(name) {
            if !modules.may_be_custom(name) {
                modules.built_in().function(name)?;
            }
            let built_in = modules.built_in().find_function(name);
            let changes = |it: &crate::FunctionEntry| {
                it.access() == Access::Changes && it.in_dry_run() != InDryRun::Runs
            };
            if self.is_dry_run() && built_in.is_some_and(changes) {
                return Ok(self.withheld(name));
            }
            ahead::effect();
            return forward(name, args).map(Output::Value);
        }
        self.enter(name, &*modules.function(name)?, args)
    }

    /// Calls a built-in function, even if the tree has its own of that name.
    pub fn call_built_in(&self, name: &str, args: Args) -> Result<Value> {
        let function = self.modules().built_in().function(name)?;
        self.modules().check_enabled(name)?;
        match self.forwarder(name) {
            Some(forward) => {
                ahead::effect();
                forward(name, args)
            }
            None => Ok(self.enter(name, function, args)?.to_value()),
        }
    }

    /// Calls a function that the caller has found itself, such as a runner.
    pub fn enter(&self, name: &str, function: &dyn AnyFunction, args: Args) -> Result<Output> {
        if function.access() != Access::Pure {
            ahead::effect();
        }
        let depth = DEPTH.get();
        self.check_depth(depth)?;
        let _outer = Restored(DEPTH.replace(depth + 1));
        if self.caller == Caller::ModuleRun {
            self.hide(self.modules().built_in().secret_arguments(name, &args));
        }
        let cx = Call {
            function: name,
            access: function.access(),
            status: self.status.clone(),
            ..*self
        };
        let output = match function.in_dry_run() {
            _ if cx.access != Access::Changes || !self.is_dry_run() => function.call(&cx, args),
            InDryRun::Skipped => Ok(self.withheld(name)),
            part => {
                let refusing = Arc::new(Refusing::default());
                let host = if part == InDryRun::Stopped {
                    &self.host.with_journal(refusing.clone())
                } else {
                    self.host
                };
                let output = function.call(&Call { host, refusing: Some(&refusing), ..cx }, args);
                if refusing.has_refused() { Ok(self.withheld(name)) } else { output }
            }
        };
        if function.access() == Access::Changes {
            self.next_generation();
        }
        output.map_err(|error| {
            if error.location().is_some() { error } else { error.context(format_args!("`{name}`")) }
        })
    }

    /// Reports a failure beside the returned value, as `cmd.run` does for a command that fails.
    pub fn set_retcode(&self, retcode: i32) {
        self.status.retcode.set(retcode);
    }

    /// Returns the status that was last set.
    pub fn retcode(&self) -> i32 {
        self.status.retcode.get()
    }

    /// Tells whether a dry run has kept a function from its effect, so that its answer is made up.
    pub(crate) fn was_withheld(&self) -> bool {
        self.status.was_withheld.get()
    }

    /// Stops the function here if a dry run has called it. This is for a change that does not go
    /// through the host.
    pub fn before_change(&self) -> Result<()> {
        self.refusing.map_or(Ok(()), |refusing| Err(refusing.refuse()))
    }

    /// Stands in for the answer of a function that a dry run has kept from its effect.
    fn withheld(&self, name: &str) -> Output {
        self.withhold(name);
        self.status.was_withheld.set(true);
        self.set_retcode(0);
        Value::from(true).into()
    }
}
