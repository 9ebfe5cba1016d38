use salar_data::{Args, Arguments, Map, Reader, Result};
use salar_engine::{Job, Registry, Scope};
use salar_fleet::job::Answer;
use salar_fleet::resource::{Resource, Type, run_here};

use salar_kube::resource::Object;

use super::listing::Listing;

/// The resource type for Kubernetes clusters, and for the objects of the minion's own cluster.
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
    fn discover(&self, manager: &Scope, _: &str, declaration: &Map) -> Result<Vec<(String, Map)>> {
        if !declaration.contains("clusters") {
            return salar_kube::resource::discover(manager, declaration);
        }
        let Declaration { clusters } = Reader::parse(Args::from_map(declaration))?;
        let named = salar_kube::named_clusters(manager)?;
        let complete = |(id, settings): (String, Map)| {
            let known = named.get(&id).filter(|_| settings.is_empty());
            (id, known.and_then(|known| known.as_map().cloned()).unwrap_or(settings))
        };
        Ok(clusters.0.into_iter().map(complete).collect())
    }

    fn grains(&self, settings: &Map) -> Map {
        let grains = settings.get("grains").filter(|_| settings.contains("object"));
        grains.and_then(|grains| grains.as_map().cloned()).unwrap_or_default()
    }

    fn registry(&self, whole: &Registry) -> Option<Registry> {
        Some(whole.confined("the resource type `kubernetes`", salar_kube::MODULES))
    }

    fn run(&self, job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Result<Vec<Answer>> {
        let Some(object) = Object::open(job, &resource.settings)? else {
            salar_kube::confine(job, &resource.settings)?;
            return Ok(run_here(job, resource, calls));
        };
        let answer = |(function, args): &(String, Args)| match object.call(function, args.clone()) {
            Ok(call) => run_here(job, resource, &[call]).pop().map(|answer| {
                match answer.value.get("stdout") {
                    Some(value) if function == "kubernetes.run_stdout" => {
                        Answer { value, ..answer }
                    }
                    _ => answer,
                }
            }),
            Err(error) => Some(Answer::failure(error)),
        };
        Ok(calls.iter().filter_map(answer).collect())
    }
}
