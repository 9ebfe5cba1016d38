//! The `dummy` type: services and packages that exist only in a file, for trying things out.

mod pkg;
mod service;

use std::path::PathBuf;

use salar_data::{Args, Context, Map, Result, Value, bail, json, map};
use salar_engine::{Job, Registry, Scope};
use salar_host::Lock;

use super::{Resource, Type, run_here};
use crate::daemon::{host, own_folder, private_folder, write_own};
use crate::fields::Fields;
use crate::job::Answer;

pub struct Dummy;

impl Type for Dummy {
    fn name(&self) -> &'static str {
        "dummy"
    }

    fn discover(&self, _: &Scope, _: &str, declaration: &Map) -> Result<Vec<(String, Map)>> {
        if let Some(other) = declaration.keys().iter().find(|key| **key != "resource_ids") {
            bail!("there is no setting `{other}`; list the ids under `resource_ids`");
        }
        Ok(declaration
            .field::<Vec<String>>("resource_ids")?
            .into_iter()
            .map(|id| (id, Map::new()))
            .collect())
    }

    fn grains(&self, _: &Map) -> Map {
        map! { "dummy_grain_1" => "one", "dummy_grain_2" => "two", "dummy_grain_3" => "three" }
    }

    fn registry(&self, whole: &Registry) -> Option<Registry> {
        Some(whole.confined("the resource type `dummy`", &[&pkg::MODULE, &service::MODULE]))
    }

    fn run(&self, job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Result<Vec<Answer>> {
        Ok(run_here(job, resource, calls))
    }
}

/// The summary of both of the dummy's modules.
const SUMMARY: &str = "What a dummy resource keeps in its file.";

fn path(scope: &Scope) -> Result<PathBuf> {
    let folder = own_folder(scope.settings())?.join("dummy.v1");
    private_folder(&folder).map(|()| folder.join(scope.id().as_str()))
}

fn read_all(scope: &Scope) -> Result<Value> {
    let path = path(scope)?;
    match host().read_text(&path)? {
        Some(text) => json::load_str(&text).context(|| path.display()),
        None => Ok(map! {
            "services" => map! { "apache" => "running", "ntp" => "running", "samba" => "stopped" },
            "packages" => map! { "coreutils" => "1.0", "apache" => "2.4", "tinc" => "1.4", "redbull" => "999.99" },
        }
        .into()),
    }
}

/// Returns the table `services` or `packages`, whose entries stand by name.
fn read(scope: &Scope, table: &str) -> Result<Map> {
    Ok(read_all(scope)?.map(table))
}

/// Sets entries, or with null removes them.
fn write(scope: &Scope, table: &str, entries: &Map) -> Result<()> {
    let path = path(scope)?;
    let _lock = Lock::acquire(path.with_file_name(".lock"))?;
    let all = read_all(scope)?;
    all.map(table).update(entries);
    all.map(table).edit(|entries| entries.retain(|_, value| !value.is_none()));
    write_own(path, json::dump(&all, &json::Style::indented(2))?)
}
