//! States whose whole work is a list of steps, most often programs to run.

use salar_data::{Map, Result, Value};
use salar_engine::{Outcome, Plan};
use salar_host::{Host, HostMut};

use super::Program;
use crate::pkg::change;

type Finding = Box<dyn FnOnce(&Host) -> Result<Map>>;

type Deed = Box<dyn FnOnce(&HostMut) -> Result<()>>;

/// `Steps` are what a state is to do, and what it then reports.
#[must_use]
pub struct Steps {
    subject: String,
    /// A past participle, such as `enabled`.
    deed: String,
    steps: Vec<Deed>,
    /// What to do if a step fails after others were done.
    remedy: Option<Deed>,
    changes: Finding,

    preview: Map,
}

impl Steps {
    /// Starts the work by which `subject` will be `deed`, as in "the site shop" and "enabled".
    pub fn new(subject: impl Into<String>, deed: impl Into<String>) -> Self {
        let changes = Box::new(|_: &Host| Ok(Map::new()));
        Self {
            subject: subject.into(),
            deed: deed.into(),
            steps: Vec::new(),
            remedy: None,

            changes,
            preview: Map::new(),
        }
    }

    pub fn run(self, program: Program) -> Self {
        self.run_all([program])
    }

    pub fn run_all(self, programs: impl IntoIterator<Item = Program>) -> Self {
        programs.into_iter().fold(self, |steps, program| steps.then(move |host| program.run(host)))
    }

    pub fn then(mut self, step: impl FnOnce(&HostMut) -> Result<()> + 'static) -> Self {
        self.steps.push(Box::new(step));
        self
    }

    /// Sets what is done if a step fails after others were done, so that nothing is left halfway.
    pub fn or_else(self, remedy: impl FnOnce(&HostMut) -> Result<()> + 'static) -> Self {
        Self { remedy: Some(Box::new(remedy)), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Sets the changes that a real run reports.
    pub fn changes(self, changes: Map) -> Self {
        self.finding(|_| Ok(changes))
    }

    /// Sets the changes that a dry run and a real run both report.
    pub fn foreseen(self, changes: Map) -> Self {
        self.preview(changes.clone()).changes(changes)
    }

    /// Sets the changes, which a dry run reports too, to an `old` and a `new` value.
    pub fn going(self, old: impl Into<Value>, new: impl Into<Value>) -> Self {
        self.foreseen(change(old, new))
    }

    /// Sets the changes that a dry run reports.
    pub fn preview(self, preview: Map) -> Self {
        Self { preview, ..self }
    }

    /// Has the changes looked up once the steps are done.
    pub fn finding(self, find: impl FnOnce(&Host) -> Result<Map> + 'static) -> Self {
        Self { changes: Box::new(find), ..self }
    }

    /// Returns the plan, in which the steps are taken only if they are needed.
    pub fn when(mut self, is_needed: bool) -> Plan<Self> {
        self.steps.retain(|_| is_needed);
        self.plan()
    }

    /// Returns the plan, in which nothing changes if there is no step.
    pub fn plan(self) -> Plan<Self> {
        if self.is_empty() {
            return Plan::unchanged(format!("{} is as it should be", self.subject));
        }
        let preview = Outcome::pending(format!("{} would be {}", self.subject, self.deed))
            .changes(self.preview.clone());
        Plan::change(self, preview)
    }

    /// Takes the steps, with no report.
    pub fn take(self, host: &HostMut) -> Result<()> {
        self.steps.into_iter().try_for_each(|step| step(host))
    }

    pub fn apply(self, host: &HostMut) -> Result<Outcome> {
        let count = self.steps.len();
        for (done, step) in self.steps.into_iter().enumerate() {
            match step(host) {
                Err(error) if done > 0 => {
                    let changes = salar_data::map! { "incomplete" => format!("{done} of {count} steps were done") };
                    let after = self.remedy.and_then(|remedy| remedy(host).err());
                    let after = after.map(|it| format!(". Putting things right failed too: {it}"));
                    return Ok(Outcome::failure(error.to_string() + &after.unwrap_or_default())
                        .changes(changes));
                }
                other => other?,
            }
        }
        Ok(Outcome::success(format!("{} was {}", self.subject, self.deed))
            .changes((self.changes)(host)?))
    }
}

/// Declares states that are made of [`Steps`]. Each is a struct of arguments, and an expression for its plan
/// that has references to the arguments under their names.
macro_rules! states {
    ($(
        $(#[$($outer:tt)*])*
        $name:ident $(<$flag:ident>)? ($cx:pat) { $($(#[$($inner:tt)*])* $field:ident: $kind:ident $(<$of:ty>)?,)* } => $plan:expr;
    )*) => {$(
        #[derive(salar_data::Arguments)]
        $(#[$($outer)*])*
        pub struct $name $(<const $flag: bool>)? { $($(#[$($inner)*])* $field: $kind $(<$of>)?,)* }

        impl $(<const $flag: bool>)? salar_engine::State for $name $(<$flag>)? {
            type Work = $crate::support::Steps;

            fn check(&self, $cx: &salar_engine::Step) -> salar_data::Result<salar_engine::Plan<Self::Work>> {
                let Self { $($field),* } = self;
                Ok($plan)
            }

            fn apply(&self, steps: Self::Work, _: &salar_engine::Step, host: &salar_host::HostMut) -> salar_data::Result<salar_engine::Outcome> {
                steps.apply(host)
            }
        }
    )*};
}
pub(crate) use states;
