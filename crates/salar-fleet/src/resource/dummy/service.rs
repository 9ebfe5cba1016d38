use salar_data::{Arguments, Result, Value, bail, map};
use salar_engine::{Call, Function, Module, Outcome, Plan, Scope, State, Step, function, state};
use salar_host::HostMut;

use super::{SUMMARY, read, write};

pub(super) const MODULE: Module = Module::new("service", SUMMARY)
    .functions(&[
        function::<Available>("available").reads(),
        function::<All>("get_all").reads(),
        function::<All>("list").reads(),
        function::<Switch<true>>("restart"),
        function::<Switch<true>>("start"),
        function::<Status>("status").reads(),
        function::<Switch<false>>("stop"),
    ])
    .states(&[state::<Wanted<false>>("dead"), state::<Wanted<true>>("running")]);

fn runs(scope: &Scope, name: &str) -> Result<bool> {
    Ok(read(scope, "services")?.get(name).is_some_and(|status| status == "running"))
}

fn switch(scope: &Scope, name: &str, on: bool) -> Result<()> {
    if name.is_empty() {
        bail!("a service needs a name");
    }
    write(scope, "services", &map! { name => if on { "running" } else { "stopped" } })
}

/// Tell whether there is such a service.
#[derive(Arguments)]
struct Available {
    /// The service.
    name: String,
}

impl Function for Available {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(read(cx, "services")?.contains(&self.name).into())
    }
}

/// List the services.
#[derive(Arguments)]
struct All {}

impl Function for All {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(read(cx, "services")?.keys().into())
    }
}

/// Tell whether a service runs.
#[derive(Arguments)]
struct Status {
    /// The service.
    name: String,
}

impl Function for Status {
    fn call(self, cx: &Call) -> Result<Value> {
        runs(cx, &self.name).map(Value::from)
    }
}

/// Start or stop a service.
#[derive(Arguments)]
struct Switch<const ON: bool> {
    /// The service. It is made if need be.
    name: String,
}

impl<const ON: bool> Function for Switch<ON> {
    fn call(self, cx: &Call) -> Result<Value> {
        switch(cx, &self.name, ON).map(|()| true.into())
    }
}

/// Keep a service running, or stopped.
#[derive(Arguments)]
struct Wanted<const ON: bool> {
    /// The service. It is made if need be.
    name: String,
}

impl<const ON: bool> Wanted<ON> {
    const WORD: &str = if ON { "started" } else { "stopped" };

    fn plan(&self) -> Plan<()> {
        Plan::change((), Outcome::pending(format!("{} would be {}", self.name, Self::WORD)))
    }
}

impl<const ON: bool> State for Wanted<ON> {
    type Work = ();
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let right = runs(cx, &self.name)? == ON;
        Ok(if right {
            Plan::unchanged(format!("{} is already {}", self.name, Self::WORD))
        } else {
            self.plan()
        })
    }

    fn react(&self, cx: &Step) -> Result<Plan<()>> {
        if ON { Ok(self.plan()) } else { self.check(cx) }
    }

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        switch(cx, &self.name, ON)?;
        Ok(Outcome::success(format!("{} was {}", self.name, Self::WORD))
            .changes(map! { &self.name => true }))
    }
}
