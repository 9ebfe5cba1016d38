use salar_data::{Args, Arguments, Map, Reader, Result};
use salar_engine::{Job, Registry, Scope};
use salar_fleet::job::Answer;
use salar_fleet::resource::{Resource, Type, run_here};

use super::listing::Listing;

/// The resource type for Kubernetes clusters.
pub(crate) struct Clusters;

/// What stands under `kubernetes`.
#[derive(Arguments)]
struct Declaration {
    /// The clusters, with their connection settings.
    clusters: Listing,
}

impl Type for Clusters {
    fn name(&self) -> &'static str {
        "kubernetes"
    }

    /// Lists the declared clusters. A resource with no settings has those of the manager's cluster
    /// of that name.
    fn discover(&self, manager: &Scope, declaration: &Map) -> Result<Vec<(String, Map)>> {
        let Declaration { clusters } = Reader::parse(Args::from_map(declaration))?;
        let named = salar_kube::named_clusters(manager)?;
        let complete = |(id, settings): (String, Map)| {
            let known = named.get(&id).filter(|_| settings.is_empty());
            (id, known.and_then(|known| known.as_map().cloned()).unwrap_or(settings))
        };
        Ok(clusters.0.into_iter().map(complete).collect())
    }

    fn registry(&self, whole: &Registry) -> Option<Registry> {
        Some(whole.confined("the resource type `kubernetes`", salar_kube::MODULES))
    }

    fn run(&self, job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Result<Vec<Answer>> {
        salar_kube::confine(job, &resource.settings)?;
        Ok(run_here(job, resource, calls))
    }
}
