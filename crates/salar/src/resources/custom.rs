use salar_data::{Args, Map, Result, map};
use salar_engine::{Job, Registry, Scope};
use salar_fleet::job::Answer;
use salar_fleet::resource::{Resource, Type, run_here};
use salar_python::Custom;

/// The resource types that a tree defines in Python, below `_resources`.
pub(crate) struct TreeTypes;

impl Type for TreeTypes {
    fn name(&self) -> &'static str {
        "_resources"
    }

    fn is_called(&self, manager: &Scope, name: &str) -> bool {
        Custom::of(manager).has_resource_type(name)
    }

    fn discover(&self, manager: &Scope, name: &str, _: &Map) -> Result<Vec<(String, Map)>> {
        let found = Custom::of(manager).discover_resources(name)?.entries();
        Ok(found.iter().map(|(id, grains)| (id.to_string(), map! { "grains" => grains })).collect())
    }

    fn grains(&self, settings: &Map) -> Map {
        settings.get("grains").and_then(|grains| grains.as_map().cloned()).unwrap_or_default()
    }

    fn registry(&self, whole: &Registry) -> Option<Registry> {
        Some(whole.confined("this resource type", &[]))
    }

    fn prepare(&self, job: &Job, manager: &Scope) {
        Custom::of(job).set_manager(manager);
    }

    fn run(&self, job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Result<Vec<Answer>> {
        Ok(run_here(job, resource, calls))
    }
}
