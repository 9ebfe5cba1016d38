//! A node's labels, annotations and taints, and whether it takes new Pods.

use salar_data::{FromValue, Map, Prerequisite, Result, Str, Value, error, map};

use crate::client::{Cause, Cluster, Fault, Plain, Target};
use crate::fields::Fields;
use crate::patch::Patch;

/// A change of taints is tried this often, because the node's own status may be written meanwhile.
const ATTEMPTS: usize = 5;

/// What a taint does to the Pods that do not tolerate it.
#[derive(Clone, Copy)]
pub struct Effect(&'static str);

impl FromValue for Effect {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let found =
            ["NoSchedule", "PreferNoSchedule", "NoExecute"].into_iter().find(|it| value == *it);
        found.map(Self).ok_or_else(|| {
            error!("`{value}` is not `NoSchedule`, `PreferNoSchedule` or `NoExecute`")
        })
    }
}

/// The text of a label, an annotation or a taint. A boolean is spelt as Kubernetes spells it.
pub struct Text(pub Str);

impl FromValue for Text {
    const KIND: &'static str = "text";
    const SPELLING: salar_data::yaml::Spelling = salar_data::yaml::Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        value
            .as_bool()
            .map_or_else(|| Str::from_value(value.clone()), |flag| Ok(flag.to_string().into()))
            .map(Self)
    }
}

/// The taints with one key, and with one effect if that is given.
pub struct Taints<'a> {
    pub key: &'a str,
    pub effect: Option<Effect>,
}

impl Taints<'_> {
    pub fn covers(&self, taint: &Value) -> bool {
        taint.text("key") == self.key && self.effect.is_none_or(|it| taint.text("effect") == it.0)
    }

    /// Returns the taint with this value.
    pub fn with(&self, value: Option<&Text>) -> Map {
        map! { "key" => self.key, "value" => value.map(|it| it.0.clone()), "effect" => self.effect.map(|it| it.0) }
    }
}

/// A handle on a node, which need not exist.
pub struct Node {
    pub cluster: Cluster,
    pub target: Target,
}

impl Node {
    pub fn new(cluster: Cluster, name: &str) -> Result<Self> {
        Ok(Self {
            target: Target::new(cluster.resource(Some("v1"), "Node")?, None, name)?,
            cluster,
        })
    }

    pub fn find(&self) -> Result<Option<Value>> {
        self.cluster.get(&self.target).plain()
    }

    /// Reads the node. Fails if it does not exist, in a way that a dry run can forgive.
    pub fn read(&self) -> Result<Value> {
        let name = &self.target.name;
        self.find()?.ok_or_else(|| {
            error!("the node `{name}` does not exist").missing(Prerequisite::other("node", name))
        })
    }

    fn patch(&self, patch: Map) -> Result<Value, Fault> {
        self.cluster.patch(&self.target, "", &Patch::merge(patch), false)
    }

    /// Sets keys of `labels` or `annotations`. A null removes one.
    pub fn set_keys(&self, section: &str, keys: Map) -> Result<Value> {
        self.patch(map! { "metadata" => map! { section => keys } }).plain()
    }

    pub fn set_cordoned(&self, is_cordoned: bool) -> Result<Value> {
        self.patch(map! { "spec" => map! { "unschedulable" => is_cordoned.then_some(true) } })
            .plain()
    }

    /// Replaces some taints with one or with none, and loses none that someone else adds meanwhile.
    pub fn replace_taints(&self, old: &Taints, new: Option<Map>) -> Result<Value> {
        let attempt = || {
            let node = self.read()?;
            let kept = node.items("spec.taints").into_iter().filter(|it| !old.covers(it));
            let taints: Value = kept.chain(new.clone().map(Value::from)).collect();
            let metadata = map! { "resourceVersion" => node.at("metadata.resourceVersion") };
            self.patch(map! { "metadata" => metadata, "spec" => map! { "taints" => taints } })
        };
        let is_final = |result: &Result<Value, Fault>| {
            !matches!(result, Err(Fault { cause: Cause::Conflict, .. }))
        };
        std::iter::repeat_with(attempt)
            .take(ATTEMPTS - 1)
            .find(is_final)
            .unwrap_or_else(attempt)
            .plain()
    }
}
