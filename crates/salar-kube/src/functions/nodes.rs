//! The functions for nodes.

use std::time::{Duration, Instant};

use salar_data::{Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Call, Function};

use crate::client::{Cause, Cluster, Deleting, Fault, Plain, Selection, Target};
use crate::connection::Connect;
use crate::fields::Fields;
use crate::live;
use crate::node::{Effect, Node, Taints, Text};

/// An eviction that a disruption budget refuses is asked for again after this time.
const PAUSE: Duration = Duration::from_secs(1);

/// Returns the part of `metadata` that the running function is named after.
fn section(cx: &Call) -> &'static str {
    if cx.function.contains("label") { "labels" } else { "annotations" }
}

/// Return the names of the nodes.
#[derive(Arguments)]
pub struct Nodes {
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Nodes {
    fn call(self, cx: &Call) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        let nodes =
            cluster.list(&*cluster.resource(Some("v1"), "Node")?, Selection::default()).plain()?;
        Ok(nodes.iter().map(|it| it.at("metadata.name")).collect())
    }
}

/// Return a node, or None if it does not exist.
#[derive(Arguments)]
pub struct Show {
    /// The node.
    name: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Node::new(self.connect.cluster(cx)?, &self.name)?.find()?.into())
    }
}

/// Return the labels or the annotations of a node.
#[derive(Arguments)]
pub struct Keys {
    /// The node.
    name: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Keys {
    fn call(self, cx: &Call) -> Result<Value> {
        let node = Node::new(self.connect.cluster(cx)?, &self.name)?.find()?.unwrap_or_default();
        Ok(node.at("metadata").at(section(cx)).as_map().cloned().unwrap_or_default().into())
    }
}

/// Give a node a label or an annotation, and return the node.
#[derive(Arguments)]
pub struct AddKey {
    /// The node.
    node_name: Str,
    /// The key.
    #[arg(name = "label_name", alias = "annotation_name")]
    key: Str,
    /// Its value.
    #[arg(name = "label_value", alias = "annotation_value")]
    value: Text,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for AddKey {
    fn call(self, cx: &Call) -> Result<Value> {
        Node::new(self.connect.cluster(cx)?, &self.node_name)?
            .set_keys(section(cx), map! { self.key => self.value.0 })
    }
}

/// Take a label or an annotation from a node, and return the node.
#[derive(Arguments)]
pub struct RemoveKey {
    /// The node.
    node_name: Str,
    /// The key.
    #[arg(name = "label_name", alias = "annotation_name")]
    key: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for RemoveKey {
    fn call(self, cx: &Call) -> Result<Value> {
        Node::new(self.connect.cluster(cx)?, &self.node_name)?
            .set_keys(section(cx), map! { self.key => () })
    }
}

/// Keep new Pods off a node, and return it.
#[derive(Arguments)]
pub struct Cordon {
    /// The node.
    name: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Cordon {
    fn call(self, cx: &Call) -> Result<Value> {
        Node::new(self.connect.cluster(cx)?, &self.name)?.set_cordoned(true)
    }
}

/// Let a node take new Pods, and return it.
#[derive(Arguments)]
pub struct Uncordon {
    /// The node.
    name: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Uncordon {
    fn call(self, cx: &Call) -> Result<Value> {
        Node::new(self.connect.cluster(cx)?, &self.name)?.set_cordoned(false)
    }
}

/// Give a node a taint, in place of any with the same key and effect, and return the node.
#[derive(Arguments)]
pub struct Taint {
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

impl Function for Taint {
    fn call(self, cx: &Call) -> Result<Value> {
        let taints = Taints { key: &self.key, effect: Some(self.effect) };
        Node::new(self.connect.cluster(cx)?, &self.name)?
            .replace_taints(&taints, Some(taints.with(self.value.as_ref())))
    }
}

/// Take the taints with one key from a node, and return the node.
#[derive(Arguments)]
pub struct Untaint {
    /// The node.
    name: Str,
    /// The key.
    key: Str,
    /// Only the taint with this effect.
    effect: Option<Effect>,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Untaint {
    fn call(self, cx: &Call) -> Result<Value> {
        Node::new(self.connect.cluster(cx)?, &self.name)?
            .replace_taints(&Taints { key: &self.key, effect: self.effect }, None)
    }
}

/// Cordon a node and evict its Pods. Return those that were `evicted` and `skipped`, and the `errors`.
///
/// No Pod is evicted if one would lose data or would not come back, unless an argument allows that.
#[derive(Arguments)]
pub struct Drain {
    /// The node.
    name: Str,
    /// Leave the Pods of DaemonSets. Otherwise they are evicted, and come straight back.
    #[arg(default = true)]
    ignore_daemonsets: bool,
    /// Evict Pods whose `emptyDir` volumes are then lost.
    #[arg(default)]
    delete_emptydir_data: bool,
    /// Delete the Pods, whatever their disruption budgets say.
    #[arg(default)]
    disable_eviction: bool,
    /// Evict Pods that no controller makes again.
    #[arg(default)]
    force: bool,
    /// How long each Pod gets to shut down.
    grace_period_seconds: Option<u32>,
    /// How long it may all take.
    #[arg(default = 300)]
    timeout: Duration,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Drain {
    fn call(self, cx: &Call) -> Result<Value> {
        let (node, deadline) = (
            Node::new(self.connect.cluster(cx)?, &self.name)?,
            Instant::now() + self.timeout.min(Duration::from_secs(u32::MAX.into())),
        );
        node.set_cordoned(true)?;
        let cluster = node.cluster.until(deadline);
        let (resource, fields) =
            (cluster.resource(Some("v1"), "Pod")?, format!("spec.nodeName={}", self.name));
        let label = |target: &Target| {
            format!("{}/{}", target.namespace.as_deref().unwrap_or_default(), target.name)
        };
        let (mut pods, mut skipped) = (Vec::new(), Vec::new());
        for pod in cluster
            .list(&resource, Selection { fields: Some(&fields), ..Selection::default() })
            .plain()?
        {
            let target = Target::new(
                resource.clone(),
                Some(&pod.text("metadata.namespace")),
                &pod.text("metadata.name"),
            )?;
            match self.reason_to_skip(&pod, &label(&target))? {
                Some(reason) => skipped.push(map! { "pod" => label(&target), "reason" => reason }),
                None => pods.push((target, pod.at("metadata.uid"))),
            }
        }
        let (mut going, mut errors) = (Vec::new(), Vec::<Map>::new());
        let results =
            cluster.each(&pods, |(target, uid)| Ok(self.remove(&cluster, target, uid, deadline)));
        for (pod, result) in pods.iter().zip(results) {
            match result.flatten() {
                Ok(()) => going.push(pod),
                Err(fault) => {
                    errors.push(map! { "pod" => label(&pod.0), "error" => fault.error.to_string() })
                }
            }
        }
        let targets: Vec<_> = going.iter().map(|(target, _)| target).collect();
        let judge = |index: usize, now: Option<&Value>| {
            Ok(now
                .filter(|it| it.at("metadata.uid") == going[index].1)
                .map(|_| "it is still there".into()))
        };
        for (index, error) in live::wait(
            &cluster,
            &targets,
            deadline.saturating_duration_since(Instant::now()),
            judge,
        ) {
            errors.push(map! { "pod" => label(targets[index]), "error" => error.to_string() });
        }
        cx.set_retcode((!errors.is_empty()).into());
        let evicted: Vec<_> = targets.into_iter().map(label).collect();
        Ok(map! { "node" => &self.name, "evicted" => evicted, "skipped" => skipped, "errors" => errors }.into())
    }
}

impl Drain {
    /// Says why a Pod stays, if it does. Fails if it may not be evicted.
    fn reason_to_skip(&self, pod: &Value, label: &str) -> Result<Option<&'static str>> {
        let owners = pod.items("metadata.ownerReferences");
        let has_ended = matches!(pod.text("status.phase").as_str(), "Succeeded" | "Failed");
        if pod.at("metadata.annotations").get("kubernetes.io/config.mirror").is_some() {
            Ok(Some("mirror pod"))
        } else if self.ignore_daemonsets && owners.iter().any(|it| it.text("kind") == "DaemonSet") {
            Ok(Some("daemonset"))
        } else if !has_ended
            && !self.delete_emptydir_data
            && pod.items("spec.volumes").iter().any(|it| it.get("emptyDir").is_some())
        {
            bail!(
                "the Pod {label} would lose its `emptyDir`; set `delete_emptydir_data` to allow that"
            )
        } else if !has_ended && !self.force && owners.is_empty() {
            bail!("no controller would make the Pod {label} again; set `force` to allow that")
        } else {
            Ok(None)
        }
    }

    fn remove(
        &self,
        cluster: &Cluster,
        pod: &Target,
        uid: &Value,
        deadline: Instant,
    ) -> Result<(), Fault> {
        if self.disable_eviction {
            let mut how = Deleting::default();
            how.grace_period_seconds = self.grace_period_seconds;
            return cluster.delete(pod, &how, Some(uid.to_string()), false).map(drop);
        }
        loop {
            match cluster.evict(pod, uid, self.grace_period_seconds) {
                // The Pod has gone, or another has its name.
                Err(Fault { cause: Cause::NoObject | Cause::Conflict, .. }) => return Ok(()),
                Err(fault) if fault.cause == Cause::Outage && Instant::now() + PAUSE < deadline => {
                    cluster
                        .host()
                        .report_progress(&format!("waiting to evict {pod}: {}", fault.error));
                    cluster.host().cancel().sleep(PAUSE)?;
                }
                result => return result,
            }
        }
    }
}
