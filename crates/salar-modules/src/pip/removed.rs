use salar_data::{Arguments, Map, Result, Str, Value, bail};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::environment::{Environment, answer};
use super::functions::returned;
use super::install::General;
use super::requirement::Requirement;
use crate::fetch::Fetcher;
use crate::support::arguments::{Several, Word};

const UNINSTALL: &[&str] = &["uninstall", "--yes"];

/// Remove a Python package, and with it those of `requirements`.
#[derive(Arguments)]
pub struct Removed {
    /// The package. With versions, as in `django < 4`, it is removed only if it has one of them.
    name: Str,
    #[arg(flatten)]
    environment: Environment,
    #[arg(flatten)]
    general: General,
}

impl Removed {
    /// Returns the packages that are to go and are there. The first of each pair is its key in
    /// `changes`.
    fn present(&self, cx: &Step) -> Result<Vec<(String, String)>> {
        let named = Requirement::parse(&self.name).map_err(|error| cx.blame("name", error))?;
        let Some(name) = named.name.clone() else {
            bail!("the name does not tell which package it is");
        };
        let installed = self.environment.packages(cx.host, None)?;
        let mut present = Vec::new();
        if named.is_met(&installed) {
            present.push((self.name.to_string(), name.clone()));
        }
        let listed = self.general.listed(Fetcher::for_state(cx), &self.environment)?;
        let listed = listed.into_iter().filter_map(|requirement| requirement.name);
        present.extend(
            listed
                .filter(|it| *it != name && installed.contains_key(it))
                .map(|it| (it.clone(), it)),
        );
        Ok(present)
    }
}

fn titles(packages: &[(String, String)]) -> String {
    packages.iter().map(|(title, _)| title.as_str()).collect::<Vec<_>>().join(", ")
}

impl State for Removed {
    type Work = Vec<(String, String)>;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let present = self.present(cx)?;
        if present.is_empty() {
            return Ok(Plan::unchanged(format!("{} is not installed", self.name)));
        }
        let preview = Outcome::pending(format!("{} would be removed", titles(&present)));
        Ok(Plan::change(present, preview))
    }

    fn apply(&self, present: Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (environment, fetcher) = (&self.environment, Fetcher::for_state(cx));
        let command = environment.command(host, UNINSTALL)?;
        let names: Vec<_> = present.iter().map(|(_, name)| name.clone()).collect();
        let printed = answer(&self.general.run(fetcher, host, environment, command, &names)?)?;
        let left = self.present(cx)?;
        if !left.is_empty() {
            bail!("{} is still installed: {}", titles(&left), printed.trim());
        }
        let changes: Map = present.iter().map(|(title, _)| (title, "Removed")).collect();
        Ok(Outcome::success(format!("{} was removed", titles(&present))).changes(changes))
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
        Ok(returned(
            cx,
            &self.general.run(fetcher, &cx.host_mut()?, &self.environment, command, &names)?,
        ))
    }
}
