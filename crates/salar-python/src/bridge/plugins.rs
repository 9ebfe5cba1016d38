//! The renderers and sdb drivers of the tree's, or of an installed Salt.

use salar_data::{Args, ErrorKind, Map, Result, Value, error, map};

use super::{Offering, with_advice};
use crate::Custom;
use crate::callbacks::{Frame, field};
use crate::callee::{Callee, call_fields};

impl Custom<'_> {
    fn plugin(&self, offering: Offering, what: &str, name: &str, function: &str) -> Result<Callee> {
        let lack = || error!("salar has no {what} `{name}`").with_kind(ErrorKind::Unsupported);
        self.own_or_installed(offering, name, function)?
            .ok_or_else(|| with_advice(lack(), offering, name))
    }

    fn call_plugin(&self, callee: &Callee, verb: &str, fields: Map) -> Result<Value> {
        salar_data::ahead::effect();
        field(&callee.ask(&Frame::new(self.scope, self.scope.host(), None), verb, fields)?, "value")
    }

    pub(crate) fn renderer(&self, name: &str) -> Result<Callee> {
        self.plugin(Offering::Renderer, "renderer", name, "render")
    }

    /// Sends text or data through a renderer. `options` are its named arguments.
    pub(crate) fn render_with(&self, name: &str, input: Value, options: Map) -> Result<Value> {
        self.call_plugin(
            &self.renderer(name)?,
            "renderer",
            map! { "data" => input, "options" => options },
        )
    }

    /// Returns the full name of every state that may exist, for `#!pyobjects`.
    pub(crate) fn state_names(&self) -> Result<Vec<String>> {
        let mut names: Vec<_> =
            self.scope.modules().built_in().states().into_iter().map(|(name, _)| name).collect();
        for file in self
            .visible()
            .iter()
            .chain(self.installed_files(Offering::State)?.iter())
            .filter(|it| it.is_in("_states"))
        {
            names.extend(file.full_names());
        }
        Ok(names)
    }

    /// Calls `get` or `set` of an sdb driver.
    pub(crate) fn sdb(&self, driver: &str, function: &str, args: Args) -> Result<Value> {
        let callee = self.plugin(Offering::Sdb, "sdb driver", driver, function)?;
        self.call_plugin(&callee, "function", call_fields(self.scope, &args))
    }
}
