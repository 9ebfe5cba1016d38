//! The `dummy` type: services and packages that exist only in a file, for trying things out.

mod pkg;
mod service;

use std::path::PathBuf;

use salar_data::{Args, Context, Map, Result, Value, bail, json, map};
use salar_engine::{Registry, Session};
use salar_host::Lock;

use super::{Resource, Type, run_here, works_on_data};
use crate::daemon::{host, own_folder, private_folder};
use crate::fields::Fields;
use crate::job::Answer;

pub struct Dummy;

impl Type for Dummy {
    fn name(&self) -> &'static str {
        "dummy"
    }

    fn discover(&self, _: &Session, declaration: &Map) -> Result<Vec<(String, Map)>> {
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
        Some(whole.narrowed(
            "the resource type `dummy`",
            &[&pkg::MODULE, &service::MODULE],
            |module, name| module.summary == SUMMARY || works_on_data(module, name),
        ))
    }

    fn run(
        &self,
        session: &Session,
        resource: &Resource,
        calls: &[(String, Args)],
    ) -> Result<Vec<Answer>> {
        Ok(run_here(session, resource, calls))
    }
}

/// Also tells the dummy's modules from the real ones of the same names.
const SUMMARY: &str = "What a dummy resource keeps in its file.";

fn path(session: &Session) -> Result<PathBuf> {
    let folder = own_folder(session.opts())?.join("dummy.v1");
    private_folder(&folder).map(|()| folder.join(session.id().as_str()))
}

fn read_all(session: &Session) -> Result<Value> {
    let path = path(session)?;
    match host().read_text(&path)? {
        Some(text) => json::load_str(&text).context(|| path.display()),
        None => Ok(map! {
            "services" => map! { "apache" => "running", "ntp" => "running", "samba" => "stopped" },
            "packages" => map! { "coreutils" => "1.0", "apache" => "2.4", "tinc" => "1.4", "redbull" => "999.99" },
        }
        .into()),
    }
}

/// `services` or `packages`, by name.
fn read(session: &Session, table: &str) -> Result<Map> {
    Ok(read_all(session)?.map(table))
}

/// Sets entries, or with null removes them.
fn write(session: &Session, table: &str, entries: &Map) -> Result<()> {
    let path = path(session)?;
    let _lock = Lock::acquire(path.with_file_name(".lock"))?;
    let all = read_all(session)?;
    all.map(table).update(entries);
    all.map(table).edit(|entries| entries.retain(|_, value| !value.is_none()));
    host().write(path, json::dump(&all, &json::Style::indented(2))?)
}
