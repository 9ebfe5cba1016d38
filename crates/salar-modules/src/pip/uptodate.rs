use salar_data::{Arguments, Map, Result, Value, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::environment::{Environment, answer};

/// Upgrade every Python package of an environment, and return `changes`, `result` and `comment`.
#[derive(Arguments)]
pub struct Upgrade {
    #[arg(flatten)]
    environment: Environment,
}

impl Upgrade {
    fn outdated(&self, host: &Host) -> Result<Vec<String>> {
        let listing = self.environment.listing(host, &["--outdated"])?;
        Ok(listing.into_iter().map(|(name, _)| name).collect())
    }

    /// Upgrades the packages one at a time, so that one that fails holds no other back.
    fn run(&self, host: &HostMut, names: &[String]) -> Result<(Map, String)> {
        let before = self.environment.packages(host, None)?;
        let mut complaints = Vec::new();
        for name in names {
            let command = self.environment.command(host, &["install", "--upgrade", "--", name])?;
            complaints.extend(answer(&host.run(&command)?).err().map(|error| error.to_string()));
        }
        let after = self.environment.packages(host, None)?;
        let changed =
            before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it));
        let change = |name: &String| {
            let [old, new] = [&before, &after].map(|it| it.get(name).cloned().unwrap_or_default());
            (name.clone(), crate::pkg::change(old, new))
        };
        Ok((changed.map(change).collect(), complaints.join("\n")))
    }
}

fn summary(changes: Map, complaints: &str) -> Map {
    map! { "changes" => changes, "result" => complaints.is_empty(), "comment" => complaints }
}

impl Function for Upgrade {
    fn call(self, cx: &Call) -> Result<Value> {
        let (changes, complaints) = self.run(&cx.host_mut()?, &self.outdated(cx.host)?)?;
        Ok(summary(changes, &complaints).into())
    }
}

/// Keep every Python package of an environment at its newest version.
#[derive(Arguments)]
pub struct Uptodate {
    /// A label.
    #[arg(name = "name")]
    _name: Value,
    #[arg(flatten)]
    upgrade: Upgrade,
}

impl State for Uptodate {
    type Work = Vec<String>;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<String>>> {
        let names = self.upgrade.outdated(cx.host)?;
        if names.is_empty() {
            return Ok(Plan::unchanged("Every package is up to date"));
        }
        let preview = Outcome::pending(format!("Would upgrade {}", names.join(", ")));
        Ok(Plan::change(names, preview))
    }

    fn apply(&self, names: Vec<String>, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (changes, complaints) = self.upgrade.run(host, &names)?;
        Ok(if complaints.is_empty() {
            Outcome::success(format!("Upgraded {}", names.join(", "))).changes(summary(changes, ""))
        } else {
            Outcome::failure(complaints).changes(changes)
        })
    }
}
