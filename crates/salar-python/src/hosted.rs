//! The code that a master or a minion runs by itself: beacons, engines, returners, runners and tops.

use std::sync::Arc;

use salar_config::Role;
use salar_data::{Args, ErrorKind, Result, Value, bail, error};
use salar_engine::source::FunctionRef;
use salar_engine::{Job, Scope};

use crate::bridge::with_advice;
use crate::callbacks::{Frame, field};
use crate::callee::{Callee, call_fields};
use crate::{Custom, File, Offering};

/// The master or the minion that hosted code runs in.
pub trait Hosting: Send + Sync {
    /// Answers a question that only a master or a minion can, such as for the next event.
    fn answer(&self, scope: &Scope, question: &Value) -> Result<Value>;

    /// Tells whether the code runs for as long as its daemon does.
    fn is_lasting(&self) -> bool;

    /// Starts a job for one call from lasting code, whose own job would go on serving the files
    /// and pillar of its start.
    fn fresh_job(&self) -> Result<Option<Job>>;
}

/// A function of a hosted module that has been loaded.
pub struct Hosted(Callee);

impl Hosted {
    /// Calls the function, and returns its value.
    pub fn call(&self, scope: &Scope, args: Args) -> Result<Value> {
        let reply = self.0.ask(
            &Frame::new(scope, scope.host(), None),
            "function",
            call_fields(scope, &args),
        );
        field(&reply.map_err(|error| error.redacted(scope.secrets()))?, "value")
    }

    /// Returns the function in the form that a job can call.
    pub fn into_function(self) -> FunctionRef {
        FunctionRef::Found(Box::new(self.0))
    }
}

impl Custom<'_> {
    /// Says what hosts the job's code. The first call counts.
    pub fn host_in(&self, hosting: impl Hosting + 'static) {
        self.shared.hosting.get_or_init(|| Box::new(hosting));
    }

    pub(crate) fn fresh_job(&self) -> Result<Option<Job>> {
        self.shared.hosting.get().map_or(Ok(None), |hosting| hosting.fresh_job())
    }

    pub(crate) fn ask_host(&self, question: &Value) -> Result<Value> {
        let hosting = self.shared.hosting.get();
        match hosting {
            _ if field::<String>(question, "want")? == "is_lasting" => {
                Ok(hosting.is_some_and(|it| it.is_lasting()).into())
            }
            Some(hosting) => hosting.answer(self.scope, question),
            None => bail!("this code runs outside a master's or a minion's reach"),
        }
    }

    /// Returns the tree's files that may be a module, with the one that wins first.
    fn own_hosted(&self, offering: Offering, module: &str) -> Result<Vec<Arc<File>>> {
        self.include(offering)?;
        Ok(self
            .files()?
            .iter()
            .rev()
            .filter(|file| file.may_be(offering.folder(), module))
            .cloned()
            .collect())
    }

    /// Tells whether the tree may have a module, without starting Python.
    pub fn has_own(&self, offering: Offering, module: &str) -> Result<bool> {
        Ok(!self.own_hosted(offering, module)?.is_empty())
    }

    /// Tells whether the tree or an installed Salt may have a function, without loading its module.
    pub fn may_host(&self, offering: Offering, module: &str, name: &str) -> Result<bool> {
        Ok(self.own_hosted(offering, module)?.iter().any(|file| file.may_have(name))
            || self.installed_package(offering, module, name)?.is_some_and(|(_, has_it)| has_it))
    }

    /// Loads a function of the tree's module, or else of an installed one. A module of the tree hides
    /// all of an installed one.
    pub fn hosted(&self, offering: Offering, module: &str, name: &str) -> Result<Option<Hosted>> {
        Ok(self.own_or_installed(offering, module, name)?.map(Hosted))
    }

    pub(crate) fn own_or_installed(
        &self,
        offering: Offering,
        module: &str,
        name: &str,
    ) -> Result<Option<Callee>> {
        let mut files = self.own_hosted(offering, module)?;
        if files.is_empty()
            && self.scope.settings().role == Role::Minion
            // The top file itself may need these.
            && !matches!(offering, Offering::Top | Offering::Renderer | Offering::Sdb)
        {
            self.enter_top();
            files = self.own_hosted(offering, module)?;
        }
        if files.is_empty() {
            return self.bridged(offering, module, name);
        }
        for file in files {
            if let Some((callee, names)) = self.member(&file, name)?
                && names.contains(&module.into())
            {
                return Ok(Some(callee));
            }
        }
        Ok(None)
    }

    /// Loads a function as [`Custom::hosted`] does, and fails if there is none.
    pub fn require_hosted(&self, offering: Offering, module: &str, name: &str) -> Result<Hosted> {
        self.hosted(offering, module, name)?.ok_or_else(|| {
            let folder = offering.folder();
            let lack = error!("salar has no `{module}` among its {}, and no salt://{folder}/{module}.py has `{name}`", &folder[1..]);
            with_advice(lack.with_kind(ErrorKind::Unsupported), offering, module)
        })
    }
}
