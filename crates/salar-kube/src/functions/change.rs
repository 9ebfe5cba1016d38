//! The functions that change one object. The Secrets that they return are masked.

use salar_data::{Arguments, Result, Str, Value, bail, error, map};
use salar_engine::{Call, Function};

use super::read::Address;
use crate::client::{Cause, Cluster, Deleting, Plain, Selection, Target};
use crate::connection::Connect;
use crate::converge::restart_patch;
use crate::fields::Fields;
use crate::patch::{Patch, Patching};
use crate::secret::masked;

/// Patch an object, and return it. A field that its kind does not have is an error.
#[derive(Arguments)]
pub struct PatchObject {
    #[arg(flatten)]
    patching: Patching,
    /// Return what the server would make of it, and change nothing.
    #[arg(default)]
    dry_run: bool,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for PatchObject {
    fn call(self, cx: &Call) -> Result<Value> {
        let patch = self.patching.patch()?;
        let cluster = self.connect.cluster(cx)?;
        Ok(masked(
            cluster.patch(&self.patching.target(&cluster)?, "", &patch, self.dry_run).plain()?,
        ))
    }
}

/// Delete an object, and return the server's answer, or None if it was already absent.
#[derive(Arguments)]
pub struct DeleteObject {
    #[arg(flatten)]
    address: Address,
    #[arg(flatten)]
    how: Deleting,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for DeleteObject {
    fn call(self, cx: &Call) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        Ok(masked(
            cluster.delete(&self.address.target(&cluster)?, &self.how, None, false).plain()?.into(),
        ))
    }
}

/// Where a workload is.
#[derive(Arguments)]
struct Place {
    /// For a kind that has namespaces.
    #[arg(default = "default")]
    namespace: Str,
    /// By default, the kind finds it.
    api_version: Option<Str>,
    #[arg(flatten)]
    connect: Connect,
}

impl Place {
    fn find(&self, cx: &Call, kind: &str, name: &str) -> Result<(Cluster, Target)> {
        let cluster = self.connect.cluster(cx)?;
        let target =
            cluster.target(&self.api_version, kind, &Some(self.namespace.clone()), name)?;
        Ok((cluster, target))
    }
}

/// Set the number of replicas, and return the object's Scale.
#[derive(Arguments)]
pub struct Scale {
    /// Any kind that can be scaled, a custom one too.
    kind: Str,
    /// The object's name.
    name: Str,
    /// How many.
    replicas: u32,
    #[arg(flatten)]
    place: Place,
}

impl Function for Scale {
    fn call(self, cx: &Call) -> Result<Value> {
        let (cluster, target) = self.place.find(cx, &self.kind, &self.name)?;
        let patch = Patch::merge(map! { "spec" => map! { "replicas" => self.replicas } });
        match cluster.patch(&target, "/scale", &patch, false) {
            Err(fault)
                if matches!(fault.cause, Cause::NoKind | Cause::NoObject)
                    && cluster.get(&target).plain()?.is_some() =>
            {
                bail!("a {} cannot be scaled", target.resource.kind)
            }
            answer => Ok(answer.plain()?),
        }
    }
}

/// Replace a workload's Pods, as `kubectl rollout restart` does, and return the workload.
#[derive(Arguments)]
pub struct Restart {
    /// Any kind with a Pod template at `spec.template`.
    kind: Str,
    /// The object's name.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for Restart {
    fn call(self, cx: &Call) -> Result<Value> {
        let (cluster, target) = self.place.find(cx, &self.kind, &self.name)?;
        if cluster
            .get(&target)
            .plain()?
            .ok_or_else(|| error!("{target} does not exist"))?
            .at("spec.template")
            .is_none()
        {
            bail!("{target} has no Pod template, so there is nothing to restart");
        }
        cluster.patch(&target, "", &restart_patch(std::time::SystemTime::now()), false).plain()
    }
}

/// Give a Deployment the Pod template of an earlier revision, as `kubectl rollout undo` does, and return it.
#[derive(Arguments)]
pub struct Rollback {
    /// The Deployment.
    name: Str,
    /// Its namespace.
    #[arg(default = "default")]
    namespace: Str,
    /// By default, the one before the current.
    to_revision: Option<u32>,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for Rollback {
    fn call(self, cx: &Call) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        let target = Target::new(
            cluster.resource(Some("apps/v1"), "Deployment")?,
            Some(&self.namespace),
            &self.name,
        )?;
        let deployment =
            cluster.get(&target).plain()?.ok_or_else(|| error!("{target} does not exist"))?;
        let revision = |it: &Value| {
            it.at("metadata.annotations")
                .get("deployment.kubernetes.io/revision")?
                .to_str()
                .parse::<u32>()
                .ok()
        };
        let selection = Selection { namespace: Some(&self.namespace), ..Selection::default() };
        let mut sets =
            cluster.list(&*cluster.resource(Some("apps/v1"), "ReplicaSet")?, selection).plain()?;
        sets.retain(|set| {
            set.items("metadata.ownerReferences")
                .iter()
                .any(|it| it.at("uid") == deployment.at("metadata.uid"))
        });
        sets.sort_by_key(revision);
        let found = match self.to_revision.filter(|it| *it > 0) {
            Some(wanted) => sets.iter().find(|it| revision(it) == Some(wanted)),
            None => sets.iter().rev().nth(1),
        };
        let Some(template) = found.map(|set| set.at("spec.template")) else {
            let known: Vec<_> = sets.iter().filter_map(revision).map(|it| it.to_string()).collect();
            bail!("{target} has no such revision; it has [{}]", known.join(", "));
        };
        template
            .at("metadata.labels")
            .as_map()
            .inspect(|labels| drop(labels.remove("pod-template-hash")));
        // A merge would keep what the current revision has added.
        let patch = Patch::json(vec![
            map! { "op" => "replace", "path" => "/spec/template", "value" => template },
        ]);
        cluster.patch(&target, "", &Patch { manager: Some("salt".into()), ..patch }, false).plain()
    }
}
