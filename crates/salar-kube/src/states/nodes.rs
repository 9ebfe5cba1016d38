//! The states for a node's labels, annotations and taints.

use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Action, Outcome, Plan, State, Step, Synopsis};
use salar_host::HostMut;

use crate::connection::Connect;
use crate::diff;
use crate::fields::Fields;
use crate::node::{Effect, Node, Taints, Text};

/// The change of a node, and the outcome once it is made.
pub struct Work(Box<dyn FnOnce() -> Result<Value>>, Outcome);

fn plan(
    name: &str,
    changes: Map,
    synopsis: Option<Synopsis>,
    work: impl FnOnce() -> Result<Value> + 'static,
) -> Plan<Work> {
    let outcome = |outcome: Outcome| Outcome {
        synopsis: synopsis.clone().map(Box::new),
        ..outcome.changes(changes.clone())
    };
    let done = outcome(Outcome::success(format!("The node `{name}` was changed")));
    Plan::change(
        Work(Box::new(work), done),
        outcome(Outcome::pending(format!("The node `{name}` would be changed"))),
    )
}

fn unchanged(name: &str) -> Result<Plan<Work>> {
    Ok(Plan::unchanged(format!("The node `{name}` is as declared")))
}

/// Plans to change the labels or annotations, whichever the state is named after. `edit` turns a copy of them
/// into what is wanted, and `describe` gives Salt's `changes` for the old and the new ones.
fn plan_keys(
    cx: &Step,
    connect: &Connect,
    name: &str,
    edit: impl Fn(&Map),
    describe: fn(&Map, &Map) -> Map,
) -> Result<Plan<Work>> {
    let section = if cx.chunk.function.contains("label") { "labels" } else { "annotations" };
    let node = Node::new(connect.cluster_of_state(cx)?, name)?;
    let old = node.read()?.at("metadata").at(section).as_map().cloned().unwrap_or_default();
    let new = old.shallow_copy();
    edit(&new);
    let keys =
        old.keys().into_iter().chain(new.keys()).filter(|key| old.lookup(key) != new.lookup(key));
    let patch: Map = keys.map(|key| (key.clone(), new.lookup(&key))).collect();
    if patch.is_empty() {
        return unchanged(name);
    }
    let [before, after] = [&old, &new].map(|keys| Value::from(map! { section => keys.clone() }));
    let synopsis = Synopsis {
        details: diff::changes(false, &before, &after),
        ..Synopsis::new(Action::Change, "")
    };
    Ok(plan(name, describe(&old, &new), Some(synopsis), move || node.set_keys(section, patch)))
}

fn plan_cordon(cx: &Step, connect: &Connect, name: &str, is_wanted: bool) -> Result<Plan<Work>> {
    let node = Node::new(connect.cluster_of_state(cx)?, name)?;
    if node.read()?.at("spec.unschedulable").is_truthy() == is_wanted {
        return unchanged(name);
    }
    let [old, new] =
        if is_wanted { ["schedulable", "cordoned"] } else { ["cordoned", "schedulable"] };
    Ok(plan(name, map! { "old" => old, "new" => new }, None, move || node.set_cordoned(is_wanted)))
}

/// Give a node the label or the annotation that the state is named after.
#[derive(Arguments)]
pub struct KeyPresent {
    /// The key.
    name: Str,
    /// The node.
    node: Str,
    /// Its value.
    value: Text,
    #[arg(flatten)]
    connect: Connect,
}

impl KeyPresent {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let edit = |keys: &Map| drop(keys.insert(&self.name, &self.value.0));
        plan_keys(
            cx,
            &self.connect,
            &self.node,
            edit,
            |old, new| map! { "old" => old.clone(), "new" => new.clone() },
        )
    }
}

/// Take a label or an annotation from a node.
#[derive(Arguments)]
pub struct KeyAbsent {
    /// The key.
    name: Str,
    /// The node.
    node: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl KeyAbsent {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let edit = |keys: &Map| drop(keys.remove(self.name.as_str()));
        plan_keys(
            cx,
            &self.connect,
            &self.node,
            edit,
            |_, _| map! { "old" => "present", "new" => "absent" },
        )
    }
}

/// Take all the labels or annotations with one prefix from a node.
#[derive(Arguments)]
pub struct FolderAbsent {
    /// The part of the keys before their slash.
    name: Str,
    /// The node.
    node: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl FolderAbsent {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let prefix = format!("{}/", self.name.trim_matches('/'));
        let edit =
            |keys: &Map| keys.edit(|all| all.retain(|key, _| !key.to_str().starts_with(&prefix)));
        plan_keys(
            cx,
            &self.connect,
            &self.node,
            edit,
            |old, new| map! { "old" => old.keys(), "new" => new.keys() },
        )
    }
}

/// Keep new Pods off a node.
#[derive(Arguments)]
pub struct Cordoned {
    /// The node.
    name: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Cordoned {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        plan_cordon(cx, &self.connect, &self.name, true)
    }
}

/// Let a node take new Pods.
#[derive(Arguments)]
pub struct Uncordoned {
    /// The node.
    name: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Uncordoned {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        plan_cordon(cx, &self.connect, &self.name, false)
    }
}

/// Give a node a taint, in place of any with the same key and effect.
#[derive(Arguments)]
pub struct Tainted {
    /// The node.
    name: Str,
    /// The key.
    key: Str,
    /// `NoSchedule`, `PreferNoSchedule` or `NoExecute`.
    effect: Effect,
    /// The value.
    value: Option<Text>,
    #[arg(flatten)]
    connect: Connect,
}

impl Tainted {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let node = Node::new(self.connect.cluster_of_state(cx)?, &self.name)?;
        let (key, effect) = (self.key.clone(), Some(self.effect));
        let taints = Taints { key: &key, effect };
        let (old, new) = (
            node.read()?.items("spec.taints").into_iter().find(|it| taints.covers(it)),
            taints.with(self.value.as_ref()),
        );
        if old
            .as_ref()
            .is_some_and(|old| old.text("value") == Value::from(new.clone()).text("value"))
        {
            return unchanged(&self.name);
        }
        let changes = map! { "old" => old, "new" => new.clone() };
        Ok(plan(&self.name, changes, None, move || {
            node.replace_taints(&Taints { key: &key, effect }, Some(new))
        }))
    }
}

/// Take the taints with one key from a node.
#[derive(Arguments)]
pub struct Untainted {
    /// The node.
    name: Str,
    /// The key.
    key: Str,
    /// Only the taint with this effect.
    effect: Option<Effect>,
    #[arg(flatten)]
    connect: Connect,
}

impl Untainted {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let node = Node::new(self.connect.cluster_of_state(cx)?, &self.name)?;
        let (key, effect) = (self.key.clone(), self.effect);
        let mut old = node.read()?.items("spec.taints");
        old.retain(|it| Taints { key: &key, effect }.covers(it));
        if old.is_empty() {
            return unchanged(&self.name);
        }
        let changes = map! { "old" => old, "new" => Vec::<Value>::new() };
        Ok(plan(&self.name, changes, None, move || {
            node.replace_taints(&Taints { key: &key, effect }, None)
        }))
    }
}

macro_rules! states {
    ($($state:ident),*) => {$(
        impl State for $state {
            type Work = Work;

            fn check(&self, cx: &Step) -> Result<Plan<Work>> {
                self.plan(cx)
            }

            fn apply(&self, Work(work, outcome): Work, _: &Step, _: &HostMut) -> Result<Outcome> {
                work().map(|_| outcome)
            }
        }
    )*};
}

states!(KeyPresent, KeyAbsent, FolderAbsent, Cordoned, Uncordoned, Tainted, Untainted);
