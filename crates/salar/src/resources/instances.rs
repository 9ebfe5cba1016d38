use std::time::Duration;

use salar_data::{Args, Arguments, Map, Reader, Result, Value, map};
use salar_engine::{Job, Scope};
use salar_fleet::job::Answer;
use salar_fleet::resource::{Resource, Type};
use salar_incus::{Client, Flavour, Instance};

use super::listing::{Listing, over};

/// The resource type for Incus or LXD instances.
pub(crate) struct Instances(pub Flavour);

/// What stands under `incus` or `lxd`.
#[derive(Arguments)]
struct Declaration {
    /// The instances that are listed.
    instances: Listing,
    /// Add all others of the project.
    #[arg(default)]
    discover: bool,
    #[arg(flatten)]
    server: Server,
}

/// Where instances are.
#[derive(Arguments)]
struct Server {
    /// A remote of the client's `config.yml`.
    remote: Option<String>,
    /// By default, the remote's own project.
    project: Option<String>,
    /// How long the server may stay silent.
    #[arg(default = 30)]
    timeout: Duration,
}

/// One instance.
#[derive(Arguments)]
struct Settings {
    /// Its name, which need not be its id.
    name: String,
    #[arg(flatten)]
    server: Server,
}

impl Server {
    fn to_map(&self) -> Map {
        let (remote, project) = (self.remote.clone(), self.project.clone());
        map! { "remote" => remote, "project" => project, "timeout" => self.timeout.as_secs_f64() }
    }

    fn client(&self, scope: &Scope, flavour: Flavour) -> Result<Client> {
        let (remote, project) = (self.remote.as_deref(), self.project.as_deref());
        Client::new(scope.host(), Some(self.timeout), flavour, remote, project)
    }
}

impl Type for Instances {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn discover(&self, manager: &Scope, _: &str, declaration: &Map) -> Result<Vec<(String, Map)>> {
        let Declaration { instances, discover, server } =
            Reader::parse(Args::from_map(declaration))?;
        let usual = |id: &str| over(server.to_map(), &map! { "name" => id });
        let complete = |(id, own): (String, Map)| (id.clone(), over(usual(&id), &own));
        let mut all: Vec<_> = instances.0.into_iter().map(complete).collect();
        let found = if discover { server.client(manager, self.0)?.instances()? } else { vec![] };
        let place = |settings: &Map| -> [Option<Value>; 3] {
            ["remote", "project", "name"].map(|key| settings.get(key))
        };
        for name in found {
            let settings = usual(&name);
            // An instance may be listed under another id, and a minion may live among those it
            // finds.
            let is_listed =
                all.iter().any(|(id, own)| *id == name || place(own) == place(&settings));
            if !is_listed && manager.id() != name.as_str() {
                all.push((name, settings));
            }
        }
        Ok(all)
    }

    fn run(&self, job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Result<Vec<Answer>> {
        let Settings { name, server } = Reader::parse(Args::from_map(&resource.settings))?;
        let instance = Instance::new(server.client(job, self.0)?.into(), &name)?;
        super::agent::run(job, (&instance.inside()?.known_as(&resource.id)).into(), calls)
    }
}
