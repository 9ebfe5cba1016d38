use salar_data::{Arguments, Result, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::catalogue::{Locale, Recipe};
use super::default;

/// Make sure that a locale is compiled.
#[derive(Arguments)]
pub struct Present {
    /// The locale, such as `en_US.UTF-8`, or with its character map, `en_US.UTF-8 UTF-8`.
    name: Locale,
}

impl State for Present {
    type Work = Recipe;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Recipe>> {
        let name = &self.name;
        if name.is_compiled(cx.host)? {
            return Ok(Plan::unchanged(format!("The locale {name} is there")));
        }
        let preview = Outcome::pending(format!("The locale {name} would be compiled"));
        Ok(Plan::change(name.recipe(cx.host)?, preview))
    }

    fn apply(&self, recipe: Recipe, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.name.compile(host, recipe)?;
        Ok(Outcome::success(format!("The locale {} was compiled", self.name))
            .changes(map! { "locale" => &*self.name }))
    }
}

/// Set the machine's default locale, `LANG`.
#[derive(Arguments)]
pub struct System {
    /// The locale, such as `en_US.UTF-8`.
    name: Locale,
}

impl State for System {
    type Work = ();
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let name = self.name.name();
        Ok(if default::get(cx.host)? == name {
            Plan::unchanged(format!("The default locale is {name}"))
        } else {
            Plan::change((), Outcome::pending(format!("The default locale would become {name}")))
        })
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        default::set(host, &self.name)?;
        Ok(Outcome::success(format!("The default locale is now {}", self.name))
            .changes(map! { "locale" => &*self.name }))
    }
}
