//! The resource types of a tree: `_resources/TYPE/__init__.py`, with `modules/` and `states/` beside it.

use std::sync::Arc;

use salar_data::{Map, Result, Value, error, map};
use salar_engine::Scope;
use salar_engine::source::Kind;

use crate::callbacks::field;
use crate::callee::Callee;
use crate::{Custom, File};

impl Custom<'_> {
    fn type_file(&self, name: &str) -> Option<Arc<File>> {
        self.visible().iter().find(|file| file.module() == Some(("_resources", name))).cloned()
    }

    /// Tells whether the tree defines a resource type of this name.
    pub fn has_resource_type(&self, name: &str) -> bool {
        self.type_file(name).is_some()
    }

    /// Returns the grains of each resource that a type of the tree finds, by its id.
    pub fn discover_resources(&self, name: &str) -> Result<Map> {
        let file =
            self.type_file(name).ok_or_else(|| error!("the tree has no resource type `{name}`"))?;
        field(&self.ask("discover", map! { "kind" => name, "file" => file.name() })?, "grains")
    }

    /// Says that this job is for a resource of one of the tree's types, and which minion manages it.
    pub fn set_manager(&self, manager: &Scope) {
        self.shared.manager.get_or_init(|| manager.clone());
    }

    /// Returns the scope of the minion that manages this job's resource, or else this one.
    pub(crate) fn manager(&self) -> &Scope {
        self.shared.manager.get().unwrap_or(self.scope)
    }

    /// Returns the folder of the functions or states of this job's resource, if its type is the tree's.
    pub(crate) fn resource_folder(&self, kind: Kind) -> Option<String> {
        let name = &self.shared.manager.get().and(self.scope.machine().resource())?.kind;
        Some(format!(
            "_resources/{name}/{}",
            if kind == Kind::State { "states" } else { "modules" }
        ))
    }

    /// Returns the type's own `ping`, which answers `test.ping` for a type that has no module `test`.
    pub(crate) fn resource_ping(&self) -> Result<Option<Callee>> {
        let Some(file) = self.scope.machine().resource().and_then(|it| self.type_file(&it.kind))
        else {
            return Ok(None);
        };
        let description = self.load(&file)?.get("members").and_then(|members| members.get("ping"));
        Ok(description.map(|description| Callee { file, name: "ping".into(), description }))
    }

    /// Returns what Python must know of this job's resource before it loads a file, or null.
    pub(crate) fn resource_identity(&self) -> Value {
        let managed = self.shared.manager.get().and(self.scope.machine().resource());
        let identity = managed.and_then(|it| Some(map! { "id" => self.scope.id(), "kind" => &it.kind, "file" => self.type_file(&it.kind)?.name() }));
        identity.into()
    }

    /// Returns what the manager declares for all types, in pillar or else in its configuration.
    pub(crate) fn declared_resources(&self) -> Result<Value> {
        let (manager, settings) = (self.manager(), self.manager().settings());
        let declared = manager.pillar()?.get(&settings.fleet.resource_pillar_key);
        Ok(declared
            .or_else(|| settings.minion.resources.clone())
            .unwrap_or_else(|| Map::new().into()))
    }
}
