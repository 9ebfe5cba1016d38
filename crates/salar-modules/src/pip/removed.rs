use salar_data::{Result, Str, Value, bail, map};
use salar_engine::{Arguments, Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::environment::{Environment, answer};
use super::functions::returned;
use super::install::General;
use super::requirement::normalize;
use crate::fetch::Fetcher;
use crate::field::{Several, Word};

const UNINSTALL: &[&str] = &["uninstall", "--yes"];

/// Remove a Python package, and with it those of `requirements`.
#[derive(Arguments)]
pub struct Removed {
    /// The package.
    name: Word,
    #[arg(flatten)]
    environment: Environment,
    #[arg(flatten)]
    general: General,
}

impl Removed {
    fn is_installed(&self, cx: &Step) -> Result<bool> {
        Ok(self.environment.packages(cx.host, None)?.contains_key(&normalize(&self.name)))
    }
}

impl State for Removed {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        Ok(match self.is_installed(cx)? {
            true => Plan::change((), Outcome::pending(format!("{} would be removed", self.name))),
            false => Plan::unchanged(format!("{} is not installed", self.name)),
        })
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (name, environment) = (&*self.name, &self.environment);
        let (command, fetcher) = (environment.command(host, UNINSTALL)?, Fetcher::for_state(cx));
        let printed =
            answer(&self.general.run(fetcher, host, environment, command, &[name.into()])?)?;
        if self.is_installed(cx)? {
            bail!("{name} is still installed: {}", printed.trim());
        }
        Ok(Outcome::success(format!("{name} was removed")).changes(map! { name => "Removed" }))
    }
}

/// Remove Python packages, and return how pip ended.
#[derive(Arguments)]
pub struct Uninstall {
    /// The packages: a list, or text with commas.
    pkgs: Option<Several<Word>>,
    #[arg(flatten)]
    general: General,
    #[arg(flatten)]
    environment: Environment,
    /// The environment of the file roots.
    #[arg(default = "base")]
    saltenv: Str,
}

impl Function for Uninstall {
    fn call(self, cx: &Call) -> Result<Value> {
        let names: Vec<_> = self.pkgs.iter().flat_map(|it| &it.0).map(Word::to_string).collect();
        let command = self.environment.command(cx.host, UNINSTALL)?;
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        Ok(returned(cx, &self.general.run(fetcher, cx.host, &self.environment, command, &names)?))
    }
}
