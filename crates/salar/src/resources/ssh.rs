use salar_data::{Args, Arguments, Map, Reader, Result, map};
use salar_engine::{Job, Scope};
use salar_fleet::job::Answer;
use salar_fleet::resource::{Resource, Type};
use salar_remote::Ssh;

use super::listing::{Listing, over};

/// The resource type for hosts that are reached over SSH.
pub(crate) struct Hosts;

/// What stands under `ssh`.
#[derive(Arguments)]
struct Declaration {
    /// The hosts.
    hosts: Listing,
}

impl Type for Hosts {
    fn name(&self) -> &'static str {
        "ssh"
    }

    /// Lists the declared hosts. A host's settings are read when it is used, so that one with a
    /// mistake fails alone.
    fn discover(&self, _: &Scope, _: &str, declaration: &Map) -> Result<Vec<(String, Map)>> {
        Reader::parse(Args::from_map(declaration)).map(|Declaration { hosts }| hosts.0)
    }

    fn grains(&self, settings: &Map) -> Map {
        settings.get("grains").and_then(|grains| grains.as_map().cloned()).unwrap_or_default()
    }

    fn run(
        &self,
        job: &Job,
        Resource { id, settings, .. }: &Resource,
        calls: &[(String, Args)],
    ) -> Result<Vec<Answer>> {
        let host = Ssh::new(id, &over(map! { "host" => id, "user" => "root" }, settings))?;
        super::agent::run(job, (&host).into(), calls)
    }
}
