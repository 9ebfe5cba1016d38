//! The tree's Python, as one scope sees it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_data::{Args, Map, Result, Source, Value, ahead, error, map};
use salar_engine::Scope;
use salar_engine::source::Kind;

use crate::File;
use crate::bridge::{Installed, Offering, with_advice};
use crate::callbacks::{Frame, field};
use crate::callee::{Callee, call_fields};
use crate::helper::Helpers;
use crate::survey::Survey;

/// The data that the scopes of one job share.
#[derive(Default)]
pub(crate) struct Shared {
    pub survey: Mutex<Survey>,
    pub helpers: Helpers,
    /// What each file turned out to offer, by its name.
    pub loaded: Mutex<HashMap<String, Result<Value>>>,
    rendered: Mutex<BTreeSet<String>>,
    /// The minion that manages the job's resource, if that is of one of the tree's types.
    pub manager: OnceLock<Scope>,
    pub installed: Mutex<Installed>,
    /// The master or the minion, if the job runs code of theirs.
    pub hosting: OnceLock<Box<dyn crate::Hosting>>,
}

/// The custom code that one scope can use.
pub struct Custom<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) shared: Arc<Shared>,
}

impl<'a> Custom<'a> {
    /// Returns the custom code of a scope.
    pub fn of(scope: &'a Scope) -> Self {
        Self { scope, shared: scope.cache() }
    }

    /// Returns the folder of the functions or states that this scope may use. A confined one has only its resource type's.
    fn folder(&self, kind: Kind) -> Option<Cow<'static, str>> {
        if self.scope.modules().is_confined() {
            return self.resource_folder(kind).map(Cow::Owned);
        }
        Some(if kind == Kind::State { "_states" } else { "_modules" }.into())
    }

    pub(crate) fn ask(&self, verb: &str, fields: Map) -> Result<Value> {
        ahead::effect();
        self.shared.helpers.ask(&Frame::new(self.scope, self.scope.host(), None), verb, fields)
    }

    /// Loads a file, and returns its names and members, or why it declined to load. While the file
    /// is itself being loaded, the result is null.
    pub fn load(&self, file: &File) -> Result<Value> {
        let (name, loaded) = (file.name(), &self.shared.loaded);
        if let Some(offer) = loaded.lock().get(&name) {
            return offer.clone();
        }
        let offer = self.ask("load", map! { "file" => &name });
        let offer =
            offer.map_err(|error| error.context(format_args!("cannot load {}", file.address())));
        if !offer.as_ref().is_ok_and(Value::is_none) {
            loaded.lock().insert(name, offer.clone());
        }
        offer
    }

    /// Finds a function or a state. It fails if a file that could have it does not load, because a
    /// built-in one is then not what was meant.
    pub(crate) fn find(&self, kind: Kind, module: &str, name: &str) -> Result<Option<Callee>> {
        let Some(folder) = self.folder(kind) else { return Ok(None) };
        let modules = self.scope.modules();
        let (files, registry, mut fault) = (self.visible(), modules.built_in(), None);
        for file in files.iter().rev().filter(|file| file.may_be(&folder, module)) {
            let built_in = match kind {
                Kind::State if name == "mod_watch" => registry.has_reactions(module),
                Kind::State => registry.find_state(module, name).is_some(),
                Kind::Function => registry.find_function(&format!("{module}.{name}")).is_some(),
            };
            if built_in && !file.may_have(name) {
                continue;
            }
            let offer = self.load(file).unwrap_or_else(|error| {
                fault = Some(error);
                Value::None
            });
            if let Some(why) = offer.get("declined").filter(|why| !built_in && !why.is_none()) {
                fault.get_or_insert(error!("{} declines to load: {why}", file.address()));
            }
            let description = offer.get("members").and_then(|members| members.get(name));
            if let Some(description) =
                description.filter(|_| names(&offer).iter().any(|own| *own == module))
            {
                return Ok(Some(Callee { file: file.clone(), name: name.into(), description }));
            }
        }
        if modules.is_confined()
            && fault.is_none()
            && (kind, module, name) == (Kind::Function, "test", "ping")
        {
            return self.resource_ping();
        }
        match fault {
            Some(fault) => Err(fault),
            None if modules.is_confined() => Ok(None),
            None => self.provided(kind, module, name),
        }
    }

    /// Loads a file, and returns one of its functions with the names that the file goes by.
    pub(crate) fn member(
        &self,
        file: &Arc<File>,
        name: &str,
    ) -> Result<Option<(Callee, Vec<Value>)>> {
        let offer = self.load(file)?;
        if let Some(why) = offer.get("declined").filter(|why| !why.is_none()) {
            return Err(error!("{} declines to load: {why}", file.address()));
        }
        let description = offer.get("members").and_then(|members| members.get(name));
        Ok(description.map(|description| {
            (Callee { file: file.clone(), name: name.into(), description }, names(&offer))
        }))
    }

    /// Finds a function or a state in the tree, or in an installed Salt if it is not built in.
    pub(crate) fn find_anywhere(
        &self,
        kind: Kind,
        module: &str,
        name: &str,
    ) -> Result<Option<Callee>> {
        let registry = self.scope.modules().built_in();
        let is_built_in = || match kind {
            Kind::State if name == "mod_watch" => registry.has_reactions(module),
            Kind::State => registry.find_state(module, name).is_some(),
            Kind::Function => registry.find_function(&format!("{module}.{name}")).is_some(),
        };
        match self.find(kind, module, name)? {
            None if !is_built_in() => self.bridged(kind.into(), module, name),
            found => Ok(found),
        }
    }

    /// Tells whether the tree may have something, as far as its files' text tells.
    pub fn may_offer(&self, offering: Offering, module: &str, name: &str) -> bool {
        // A resource type has folders of its own, such as `_resources/lamp/states`.
        let has_it = |file: &Arc<File>| {
            file.module().is_some_and(|(folder, _)| {
                folder.ends_with(&offering.folder()[1..])
                    && file.may_be(folder, module)
                    && file.may_have(name)
            })
        };
        self.visible().iter().any(has_it)
    }

    /// Tells whether the tree may have states in a module.
    pub(crate) fn has_states(&self, module: &str) -> bool {
        self.visible().iter().any(|file| file.may_be("_states", module))
    }

    /// Tells whether the tree may have a `mod_watch` for a module.
    pub(crate) fn reacts(&self, module: &str) -> bool {
        let Some(folder) = self.folder(Kind::State) else { return false };
        let reacts = |file: &Arc<File>| file.may_be(&folder, module) && self.has_mod_watch(file);
        self.visible().iter().any(reacts)
    }

    /// Tells whether a file has a `mod_watch`. It is loaded only if its text leaves that open.
    pub(crate) fn has_mod_watch(&self, file: &Arc<File>) -> bool {
        let lacks_it = || matches!(self.member(file, "mod_watch"), Ok(None));
        file.shows("mod_watch") || (file.may_have("mod_watch") && !lacks_it())
    }

    /// Returns every custom function or state with its manual, for which all their files are
    /// loaded.
    pub(crate) fn documented(&self, kind: Kind) -> Vec<(String, Option<String>)> {
        let mut all = Vec::new();
        let Some(folder) = self.folder(kind) else { return all };
        for file in self.visible().iter().filter(|file| file.is_in(&folder)) {
            let offer =
                self.load(file).inspect_err(|error| log::warn!("{error}")).unwrap_or_default();
            let members = field::<Map>(&offer, "members").unwrap_or_default().entries();
            for module in names(&offer) {
                let doc = |member: &Value| member.get("doc").map(|doc| doc.to_string());
                all.extend(
                    members.iter().map(|(name, member)| (format!("{module}.{name}"), doc(member))),
                );
            }
        }
        all
    }

    /// Returns what the functions in `_grains` give, in order. `core` is all the grains that they
    /// see.
    pub(crate) fn grains(&self, core: &dyn Fn() -> Map) -> Vec<Map> {
        if let Some(known) = &self.shared.survey.lock().grains {
            return known.iter().filter_map(|layer| layer.deep_copy().ok()).collect();
        }
        let files = self.visible();
        let (files, addresses): (Vec<_>, Vec<_>) = files
            .iter()
            .filter(|file| file.is_in("_grains"))
            .map(|file| (file.name(), file.address()))
            .unzip();
        if files.is_empty() {
            return Vec::new();
        }
        let scope = self.scope.before_custom_grains(core());
        let gathered = Custom::of(&scope).ask("grains", map! { "files" => files.clone() });
        let list = |name| {
            gathered.iter().flat_map(move |all| all.get(name).unwrap_or_default().one_or_many())
        };
        if let Err(error) = &gathered {
            log::error!("the grains of {} are missing: {error}", addresses.join(", "));
        }
        list("failures").for_each(|failure| log::error!("a custom grain is missing: {failure}"));
        let layers: Vec<_> = list("found").filter_map(|layer| layer.as_map().cloned()).collect();
        self.shared.survey.lock().grains =
            layers.iter().map(|layer| layer.deep_copy().ok()).collect();
        layers
    }

    /// Runs the `run` of a `#!py` file, or of a template whose engine is `py`.
    pub(crate) fn render(
        &self,
        source: &Source,
        path: Option<&str>,
        variables: Map,
    ) -> Result<Value> {
        let Source { name, text, sensitive } = source;
        let name = name.trim_start_matches("salt://");
        self.shared.rendered.lock().insert(name.into());
        let file =
            map! { "name" => name, "text" => text, "path" => path, "sensitive" => *sensitive };
        self.ask("render", map! { "file" => file, "variables" => variables })
    }

    /// Returns the names of the Python sources that the job has tried to render.
    pub fn rendered(&self) -> BTreeSet<String> {
        self.shared.rendered.lock().clone()
    }

    /// Calls the `ext_pillar` of a file in `_pillar`, or in `pillar` below `extension_modules`.
    pub(crate) fn ext_pillar(&self, name: &str, mut args: Args) -> Result<Value> {
        let own = self
            .files()?
            .iter()
            .rev()
            .find(|file| file.may_be("_pillar", name))
            .map(|file| file.name());
        let installed = || {
            Ok::<_, salar_data::Error>(
                self.bridged(Offering::Pillar, name, "ext_pillar")?.map(|it| it.file.name()),
            )
        };
        let file = own.map_or_else(installed, |it| Ok(Some(it)))?.ok_or_else(|| {
            let lack =
                error!("salar has none of that name, and there is no salt://_pillar/{name}.py");
            with_advice(lack, Offering::Pillar, name)
        })?;
        let offer = self.ask("load", map! { "file" => &file })?;
        if let Some(why) = offer.get("declined").filter(|why| !why.is_none()) {
            return Err(error!("{file} declines to load: {why}"));
        }
        args.positional.splice(..0, [self.scope.id().into(), self.scope.pillar()?.into()]);
        let fields = call_fields(self.scope, &args);
        fields.update(&map! { "file" => file, "name" => "ext_pillar" });
        field(&self.ask("function", fields)?, "value")
    }
}

fn names(offer: &Value) -> Vec<Value> {
    offer.get("names").unwrap_or_default().one_or_many()
}
