use std::cell::Cell;

use salar_data::secrets::KNOWN;
use salar_data::{Args, Result, Value};
use salar_host::HostMut;

use crate::{Arguments, Session};

thread_local! {
    /// How many functions this thread is inside.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Puts [`DEPTH`] back, after a panic too: a thread that lives on must still redact its next job.
struct Restored(usize);

impl Drop for Restored {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}

/// An execution function, such as `pillar.get`. The implementing struct holds its arguments.
pub trait Function: Arguments {
    fn call(self, cx: &Call) -> Result<Value>;
}

/// Who asked for a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The command line: the value will be shown or sent, not computed with.
    Job,
    Template,
    /// A state or a slot.
    State,
    /// A guard, which has given no answer if a command of its is killed.
    Guard,
    /// `module.run`: the value goes into the report.
    ModuleRun,
}

/// What a function works with.
pub struct Call<'a> {
    pub session: &'a Session,
    pub host: &'a HostMut,
    pub caller: Caller,
    retcode: Cell<i32>,
}

impl<'a> Call<'a> {
    pub fn new(session: &'a Session, host: &'a HostMut, caller: Caller) -> Self {
        Self { session, host, caller, retcode: Cell::new(0) }
    }

    /// Calls a function by name, on behalf of the same caller.
    pub fn call(&self, name: &str, args: Args) -> Result<Value> {
        if self.caller != Caller::Job || DEPTH.get() > 0 {
            return self.dispatch(name, args);
        }
        // What a job returns is shown, sent or stored.
        let unmasks = args.get("unmask").is_some_and(|unmask| unmask.as_bool() == Some(true));
        match self.dispatch(name, args) {
            Ok(value) if unmasks && name.starts_with("pillar.") => Ok(value),
            Ok(value) => Ok(KNOWN.redact_value(&value)),
            Err(error) => Err(error.redacted()),
        }
    }

    fn dispatch(&self, name: &str, args: Args) -> Result<Value> {
        let custom = self.session.custom();
        if let Some(forward) = self.session.forwarder(name) {
            if !custom.may_have(name) {
                self.session.registry().function(name)?;
            }
            return forward(name, args);
        }
        match custom.function(name)? {
            Some(function) => self.nested(name, || function.call(self, args)),
            None => self.call_built_in(name, args),
        }
    }

    /// Passes over any custom function of that name.
    pub(crate) fn call_built_in(&self, name: &str, args: Args) -> Result<Value> {
        let function = self.session.registry().function(name)?;
        match self.session.forwarder(name) {
            Some(forward) => forward(name, args),
            None => self.nested(name, || function.call(self, args)),
        }
    }

    fn nested(&self, name: &str, call: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let depth = DEPTH.get();
        self.session.check_depth(depth)?;
        let _outer = Restored(DEPTH.replace(depth + 1));
        call().map_err(|error| {
            if error.location().is_some() { error } else { error.context(format_args!("`{name}`")) }
        })
    }

    /// Reports a failure beside the returned value, as `cmd.run` does for a command that fails.
    pub fn set_retcode(&self, retcode: i32) {
        self.retcode.set(retcode);
    }

    pub fn retcode(&self) -> i32 {
        self.retcode.get()
    }
}
