//! Resources: things with an id and grains but no minion of their own. `docs/resources.md` is the
//! manual.

mod dummy;
mod merge;
mod share;

pub use dummy::Dummy;
use parking_lot::Mutex;
use salar_config::{Config, MachineSettings, MinionSettings, Overrides};
use salar_data::target::{Managed, Naming};
use salar_data::{Args, Context, ErrorKind, Map, Result, Value, bail, error, map};
use salar_engine::{Job, OtherMachine, Registry, Scope, parallel_map};
pub(crate) use share::Share;

use crate::Platform;
use crate::fields::Fields;
use crate::job::{Answer, Target, Work};
use crate::keys::check_id;
use crate::note::note;

/// This is room for the kind, the namespace and the name of any Kubernetes object.
const LONGEST_ID: usize = 400;

/// A type is one kind of resource. It is a constant: what differs between resources is in
/// [`Resource`].
pub trait Type: Sync {
    fn name(&self) -> &'static str;

    /// Tells whether this is the type that a minion's declaration names.
    fn is_called(&self, _manager: &Scope, name: &str) -> bool {
        self.name() == name
    }

    /// Reads the type's part of `resources`. Gives each id with its settings.
    fn discover(
        &self,
        manager: &Scope,
        name: &str,
        declaration: &Map,
    ) -> Result<Vec<(String, Map)>>;

    /// Returns the grains that are known without reaching the resource.
    fn grains(&self, _settings: &Map) -> Map {
        Map::new()
    }

    /// Returns all that a type may call, if its functions run in the manager's process. Any other
    /// type has an agent, which gathers the resource's grains.
    fn registry(&self, _whole: &Registry) -> Option<Registry> {
        None
    }

    /// Gives a resource's job what it needs of the manager's.
    fn prepare(&self, _job: &Job, _manager: &Scope) {}

    /// Makes the calls in turn. `job` is the resource's own.
    fn run(&self, job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Result<Vec<Answer>>;
}

/// Does the work of [`Type::run`] for a type that has a [`Type::registry`].
pub fn run_here(job: &Job, resource: &Resource, calls: &[(String, Args)]) -> Vec<Answer> {
    let one = |(function, args): &(String, Args)| match job.modules().function(function).map(drop) {
        Ok(()) => Answer::of(job, function, args.clone()).unwrap_or_else(Answer::failure),
        Err(error) if *error.kind() != ErrorKind::Unsupported => Answer::failure(error),
        Err(_) => Answer::new(
            format!(
                "Function '{function}' is not supported for resource type '{}'.",
                resource.kind
            )
            .into(),
            1,
        ),
    };
    calls.iter().map(one).collect()
}

/// Something that a minion manages, and that jobs can target by its own id.
#[derive(Clone)]
pub struct Resource {
    pub kind: String,
    pub id: String,
    /// The resource's settings, which may hold passwords.
    pub settings: Map,
    pub grains: Map,
    /// It has an agent, and must be reached for most of its grains.
    pub(crate) has_agent: bool,
}

impl Resource {
    fn to_value(&self) -> Value {
        let Self { kind, id, settings, grains, has_agent } = self;
        map! { "kind" => kind, "id" => id, "settings" => settings.clone(), "grains" => grains.clone(), "far" => *has_agent }.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        let (settings, grains, has_agent) =
            (value.map("settings"), value.map("grains"), value.flag("far"));
        Ok(Self { kind: value.field("kind")?, id: value.field("id")?, settings, grains, has_agent })
    }

    /// Returns the grains that every resource has.
    fn identity(&self, manager: &Scope) -> Map {
        self.managed(manager).grains(&self.id)
    }

    fn managed(&self, manager: &Scope) -> Managed {
        Managed { kind: self.kind.as_str().into(), manager: manager.id(), naming: Naming::Own }
    }

    fn run(
        &self,
        platform: &Platform,
        manager: &Scope,
        calls: &[(String, Args)],
    ) -> Result<Vec<Answer>> {
        let kind = find_type(platform, manager, &self.kind)?;
        // The settings of the other resources are none of this one's business.
        let outer = manager.with_settings(manager.settings().without(MinionSettings::RESOURCES)?);
        let machine = OtherMachine {
            is_absent: false,
            id: &self.id,
            grains: self.grains.deep_copy()?,
            forward: None,
            resource: Some(self.managed(manager)),
            confined_to: kind.registry(platform.modules.built_in()),
        };
        let job = Job::for_other(&outer, machine)?;
        kind.prepare(&job, manager);
        let answers = crate::daemon::catch_panic(|| kind.run(&job, self, calls));
        answers.map_err(|error| error.redacted(job.secrets()))
    }
}

fn find_type(platform: &Platform, manager: &Scope, name: &str) -> Result<&'static dyn Type> {
    let types = platform.resource_types.iter().copied();
    types.clone().find(|kind| kind.is_called(manager, name)).ok_or_else(|| {
        error!("salar has no resource type `{name}`").suggest(name, types.map(Type::name))
    })
}

/// Fails unless a resource can have this id. Unlike a minion's, it may have slashes, since it names no file.
pub(crate) fn check_resource_id(id: &str) -> Result<()> {
    if id.len() > LONGEST_ID {
        bail!("an id has at most {LONGEST_ID} bytes");
    }
    id.split('/').try_for_each(check_id)
}

/// Returns the resources that pillar declares, or if it lacks the key, the configuration. A type
/// that fails keeps its `earlier` resources, and the fault is returned beside them all.
pub(crate) fn declared(
    platform: &Platform,
    manager: &Scope,
    earlier: &[Resource],
) -> (Vec<Resource>, Result<()>) {
    let declarations = || {
        let key = &manager.settings().fleet.resource_pillar_key;
        match manager
            .pillar()?
            .get(key)
            .or_else(|| manager.settings().minion.resources.clone())
            .unwrap_or_default()
        {
            Value::Map(types) => Ok(types),
            other if !other.is_truthy() => Ok(Map::new()),
            other => Err(error!(
                "`{key}` must map each resource type to its settings, and is {}",
                other.kind()
            )),
        }
    };
    let types = match declarations() {
        Ok(types) => types,
        Err(error) => return (earlier.to_vec(), Err(error)),
    };
    let (mut all, mut outcome) = (Vec::<Resource>::new(), Ok(()));
    for (name, declaration) in types.entries().iter() {
        let name = name.to_string();
        let found = of_type(platform, manager, &name, declaration, earlier).and_then(|found| {
            let mut ids: std::collections::HashSet<_> =
                all.iter().map(|one| one.id.clone()).chain([manager.id().to_string()]).collect();
            match found.iter().find(|one| !ids.insert(one.id.clone())) {
                Some(twice) => {
                    Err(error!("the id `{}` is used twice, or is the minion's own", twice.id))
                }
                None => Ok(found),
            }
        });
        match found.context(|| format!("the resources of type `{name}`")) {
            Ok(found) => all.extend(found),
            Err(error) => {
                all.extend(earlier.iter().filter(|one| one.kind == name).cloned());
                outcome = outcome.and(Err(error));
            }
        }
    }
    (all, outcome)
}

fn of_type(
    platform: &Platform,
    manager: &Scope,
    name: &str,
    declaration: &Value,
    earlier: &[Resource],
) -> Result<Vec<Resource>> {
    let kind = find_type(platform, manager, name)?;
    if declaration.is_truthy() && declaration.as_map().is_none() {
        bail!("expected a map, found {}", declaration.kind());
    }
    let has_agent = kind.registry(platform.modules.built_in()).is_none();
    let one = |(id, settings): (String, Map)| {
        check_resource_id(&id).context(|| format!("`{id}`"))?;
        let before = earlier.iter().find(|old| has_agent && old.id == id && old.kind == name);
        let grains = before.map(|old| old.grains.shallow_copy()).unwrap_or_default();
        grains.update(&kind.grains(&settings));
        let resource = Resource { kind: name.into(), id, settings, grains, has_agent };
        resource.grains.update(&resource.identity(manager));
        Ok(resource)
    };
    kind.discover(manager, name, &declaration.as_map().cloned().unwrap_or_default())?
        .into_iter()
        .map(one)
        .collect()
}

/// Asks the resources that have an agent for their grains. True if any changed.
pub(crate) fn gather_agent_grains(
    platform: &Platform,
    manager: &Scope,
    resources: &mut [Resource],
) -> bool {
    let calls = [("grains.items".into(), Args::new())];
    let ask = |resource: &Resource| {
        let cause = match resource.run(platform, manager, &calls).map(|mut all| all.pop()) {
            Ok(Some(Answer { value: Value::Map(grains), .. })) => {
                grains.update(&resource.identity(manager));
                return Some(grains);
            }
            Ok(answer) => answer.map(|one| one.value.to_string()).unwrap_or_default(),
            Err(error) => error.to_string(),
        };
        note!(Warn, "a resource gave no grains", resource = resource.id, cause = cause);
        None
    };
    let far: Vec<_> = resources.iter_mut().filter(|one| one.has_agent).collect();
    let found = each(manager, &far, |resource| ask(resource));
    let answered = far.into_iter().zip(found).filter_map(|(one, grains)| Some((one, grains?)));
    answered.map(|(one, grains)| one.grains = grains).count() > 0
}

/// Does `work` for each, a bounded number at a time.
fn each<T: Sync, R: Send>(manager: &Scope, all: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    parallel_map(all, manager.settings().minion.resource_concurrency, work)
}

/// Runs one function on what a target selects of this machine and its resources, with no minion
/// process. An answer with no id is this machine's, or the merged one.
pub fn call(
    platform: &Platform,
    job: &Job,
    target: &Target,
    work: &Work,
) -> Result<Vec<(Option<String>, Answer)>> {
    let (mut resources, outcome) = declared(platform, job, &[]);
    outcome?;
    let job = &job.with_settings(with_grain(job.settings(), &resources)?);
    job.refresh_grains();
    let nodegroups = &job.settings().machine.nodegroups;
    if target.matcher(nodegroups)?.reads_grains() {
        gather_agent_grains(platform, job, &mut resources);
    }
    let pillar = job.pillar()?;
    let own = (&*job.id(), &job.grains()?, Some(&pillar));
    let share = Share::of(target, work, nodegroups, own, &resources)?;
    let answers = Mutex::new(std::collections::HashMap::new());
    share.run(platform, job, work, &|id, all| {
        answers.lock().extend(all.into_iter().map(|answer| (id.map(String::from), answer)))
    });
    let mut answers = answers.into_inner();
    Ok(share.answerers().iter().filter_map(|id| answers.remove_entry(id)).collect())
}

/// Returns the ids of the resources, by type.
pub(crate) fn by_type(resources: &[Resource]) -> Value {
    let mut types = std::collections::BTreeMap::<_, Vec<_>>::new();
    resources.iter().for_each(|one| types.entry(&one.kind).or_default().push(&one.id));
    types.into_iter().collect::<Map>().into()
}

/// Returns a configuration that gives the manager its `salt_resources` grain.
pub(crate) fn with_grain(config: &Config, resources: &[Resource]) -> Result<Config> {
    let grains = config.machine.grains.shallow_copy();
    if !resources.is_empty() {
        grains.insert("salt_resources", by_type(resources));
    }
    config.with(&Overrides::new().set(MachineSettings::GRAINS, grains))
}
