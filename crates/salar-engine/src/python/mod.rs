//! A tree's own Python: `_modules`, `_states`, `_grains`, `_pillar`, `_utils` and `#!py`.
//!
//! Which file may hold a function is read from the files' text, so Python starts only when one of
//! them is needed. The other end is in this crate's `python` folder.

mod callbacks;
mod file;
mod helper;
mod shipped;
mod state;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use callbacks::{Frame, field};
pub use file::{FOLDERS, File, is_custom, list};
use foldhash::HashMap;
use parking_lot::Mutex;
use salar_data::{Args, Map, Result, Source, Str, Value, error, map};
use salar_host::HostMut;

use crate::{Call, Role, Session, StateEntry};

/// What the sessions of one job share.
#[derive(Default)]
pub(crate) struct Python {
    survey: Mutex<survey::Survey>,
    helpers: helper::Helpers,
    /// What each file turned out to offer, by its name.
    loaded: Mutex<HashMap<String, Result<Value>>>,
    rendered: Mutex<BTreeSet<String>>,
}

impl Python {
    /// A state may have installed what a file lacked.
    pub(crate) fn forget_failures(&self) {
        let works = |offer: &Value| offer.get("declined").is_none_or(|why| why.is_none());
        self.loaded.lock().retain(|_, offer| offer.as_ref().is_ok_and(works));
    }

    pub(crate) fn forget_grains(&self) {
        self.survey.lock().grains = None;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    State,
}

impl Kind {
    fn folder(self) -> &'static str {
        if self == Self::State { "_states" } else { "_modules" }
    }
}

/// A custom function or state.
pub struct Callee {
    file: Arc<File>,
    name: Str,
    description: Value,
}

/// The custom code that a session can use.
#[derive(Clone, Copy)]
pub struct Custom<'a>(pub(crate) &'a Session);

impl<'a> Custom<'a> {
    fn shared(self) -> &'a Python {
        self.0.python()
    }

    fn ask(self, verb: &str, fields: Map) -> Result<Value> {
        let frame =
            Frame { session: self.0, host: &HostMut::new(self.0.host().clone()), step: None };
        self.shared().helpers.ask(&frame, verb, fields)
    }

    /// Loads a file, and returns its names and members, or why it declined to load. While the file
    /// is itself being loaded, the result is null.
    pub fn load(self, file: &File) -> Result<Value> {
        let (name, loaded) = (file.name(), &self.shared().loaded);
        if let Some(offer) = loaded.lock().get(&name) {
            return offer.clone();
        }
        let offer = self.ask("load", map! { "file" => &name });
        let offer = offer.map_err(|error| error.context(format_args!("cannot load salt://{name}")));
        if !offer.as_ref().is_ok_and(Value::is_none) {
            loaded.lock().insert(name, offer.clone());
        }
        offer
    }

    /// Whether some file may be the module of this function. No Python is started to tell.
    pub fn may_have(self, function: &str) -> bool {
        let module = function.split('.').next().unwrap_or_default();
        self.visible().iter().any(|file| file.may_be("_modules", module))
    }

    /// An error if a file that could have it does not load: a built-in one is not what was meant.
    pub fn find(self, kind: Kind, module: &str, name: &str) -> Result<Option<Callee>> {
        if self.0.is_confined() {
            return Ok(None);
        }
        let (files, registry, mut fault) = (self.visible(), self.0.registry(), None);
        for file in files.iter().rev().filter(|file| file.may_be(kind.folder(), module)) {
            let built_in = match kind {
                Kind::State if name == "mod_watch" => registry.reacts(module),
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
                fault.get_or_insert(error!("salt://{} declines to load: {why}", file.name()));
            }
            let description = offer.get("members").and_then(|members| members.get(name));
            if let Some(description) =
                description.filter(|_| names(&offer).iter().any(|own| *own == module))
            {
                return Ok(Some(Callee { file: file.clone(), name: name.into(), description }));
            }
        }
        fault.map_or(Ok(None), Err)
    }

    pub fn function(self, name: &str) -> Result<Option<Callee>> {
        name.split_once('.')
            .map_or(Ok(None), |(module, name)| self.find(Kind::Function, module, name))
    }

    pub(crate) fn state(self, module: &str, name: &str) -> Result<Option<&'static StateEntry>> {
        let answers =
            || self.reacts(module) && self.0.registry().find_state(module, name).is_some();
        Ok((self.find(Kind::State, module, name)?.is_some() || answers()).then_some(&state::ENTRY))
    }

    pub(crate) fn reacts(self, module: &str) -> bool {
        let reacts =
            |file: &Arc<File>| file.may_be("_states", module) && file.may_have("mod_watch");
        self.visible().iter().any(reacts)
    }

    /// Every function or state, with the manual of each that is custom. All such files are loaded.
    pub fn documented(self, kind: Kind) -> Vec<(String, Option<String>)> {
        let registry = self.0.registry();
        let own = if kind == Kind::State { registry.states() } else { registry.functions() };
        let mut all: BTreeMap<_, _> = own.into_iter().map(|(name, _)| (name, None)).collect();
        for file in
            self.visible().iter().filter(|file| file.is_in(kind.folder()) && !self.0.is_confined())
        {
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
        all.into_iter().collect()
    }

    /// What the functions in `_grains` give, in order. `core` is all the grains that they see.
    pub(crate) fn grains(self, core: impl FnOnce() -> Map) -> Vec<Map> {
        if let Some(known) = &self.shared().survey.lock().grains {
            return known.iter().filter_map(|layer| layer.deep_copy().ok()).collect();
        }
        let files = self.visible();
        let files: Vec<_> =
            files.iter().filter(|file| file.is_in("_grains")).map(|file| file.name()).collect();
        if files.is_empty() {
            return Vec::new();
        }
        let gathered =
            self.0.gathering(core()).custom().ask("grains", map! { "files" => files.clone() });
        let list = |name| {
            gathered.iter().flat_map(move |all| all.get(name).unwrap_or_default().one_or_many())
        };
        if let Err(error) = &gathered {
            log::error!("the grains of salt://{} are missing: {error}", files.join(", salt://"));
        }
        list("failures").for_each(|failure| log::error!("a custom grain is missing: {failure}"));
        let layers: Vec<_> = list("found").filter_map(|layer| layer.as_map().cloned()).collect();
        self.shared().survey.lock().grains =
            layers.iter().map(|layer| layer.deep_copy().ok()).collect();
        layers
    }

    /// Runs the `run` of a `#!py` file, or of a template whose engine is `py`.
    pub(crate) fn render(
        self,
        source: &Source,
        path: Option<&str>,
        variables: Map,
    ) -> Result<Value> {
        let Source { name, text, sensitive } = source;
        let name = name.trim_start_matches("salt://");
        self.shared().rendered.lock().insert(name.into());
        let file =
            map! { "name" => name, "text" => text, "path" => path, "sensitive" => *sensitive };
        self.ask("render", map! { "file" => file, "variables" => variables })
    }

    /// The names of the Python sources that the job has tried to render.
    pub fn rendered(self) -> BTreeSet<String> {
        self.shared().rendered.lock().clone()
    }

    /// The parameters of a state, if the tree's Python has it.
    pub(crate) fn state_parameters(self, module: &str, name: &str) -> Option<Vec<(Str, Role)>> {
        Some(self.find(Kind::State, module, name).ok()??.parameters())
    }

    /// Calls the `ext_pillar` of a file in `_pillar`, or in `pillar` below `extension_modules`.
    pub(crate) fn ext_pillar(self, name: &str, mut args: Args) -> Result<Value> {
        let in_tree =
            self.files()?.iter().find(|file| file.may_be("_pillar", name)).map(|file| file.name());
        let folder = self.0.setting("extension_modules").unwrap_or_default();
        let local = Some(format!("{folder}/pillar/{name}.py"));
        let local =
            local.filter(|path| Path::new(path).is_absolute() && self.0.host().is_file(path));
        let file = in_tree.or(local).ok_or_else(|| {
            error!("salar has none of that name, and there is no salt://_pillar/{name}.py")
        })?;
        let offer = self.ask("load", map! { "file" => &file })?;
        if let Some(why) = offer.get("declined").filter(|why| !why.is_none()) {
            return Err(error!("{file} declines to load: {why}"));
        }
        args.positional.splice(..0, [self.0.id().into(), self.0.pillar()?.into()]);
        let fields = call_fields(self.0, &args);
        fields.update(&map! { "file" => file, "name" => "ext_pillar" });
        field(&self.ask("function", fields)?, "value")
    }
}

fn names(offer: &Value) -> Vec<Value> {
    offer.get("names").unwrap_or_default().one_or_many()
}

fn call_fields(session: &Session, Args { positional, named }: &Args) -> Map {
    map! { "args" => positional.clone(), "kwargs" => Map::from_iter(named.clone()), "saltenv" => session.saltenv() }
}

impl Callee {
    pub fn parameters(&self) -> Vec<(Str, Role)> {
        let role = |kind: &Value| match kind.as_str() {
            Some("VAR_POSITIONAL") => Role::Rest,
            Some("VAR_KEYWORD") => Role::Extra,
            _ => Role::Optional { default: "" },
        };
        let all = field::<Map>(&self.description, "parameters").unwrap_or_default().entries();
        all.iter().map(|(name, kind)| (name.to_str(), role(kind))).collect()
    }

    fn ask(&self, frame: &Frame, verb: &str, fields: Map) -> Result<Value> {
        fields.update(&map! { "file" => self.file.name(), "name" => &self.name });
        frame.session.python().helpers.ask(frame, verb, fields)
    }

    pub(crate) fn call(&self, cx: &Call, args: Args) -> Result<Value> {
        let frame = Frame { session: cx.session, host: cx.host, step: None };
        let reply = self.ask(&frame, "function", call_fields(cx.session, &args));
        cx.host.forget_accounts();
        let reply = reply?;
        for pair in args.positional.iter().zip(field::<Vec<Value>>(&reply, "args")?) {
            match pair {
                (given, changed) if *given == changed => {}
                (Value::Map(given), Value::Map(changed)) => {
                    given.edit(|all| all.clone_from(&changed.entries()))
                }
                (Value::List(given), Value::List(changed)) => {
                    given.edit(|all| *all = changed.items())
                }
                _ => {}
            }
        }
        field::<Option<i32>>(&reply, "retcode")?.inspect(|retcode| cx.set_retcode(*retcode));
        field(&reply, "value")
    }
}
