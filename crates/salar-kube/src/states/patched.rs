use salar_data::{Arguments, Map, Prerequisite, Result, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::client::{Cluster, Plain, Target};
use crate::connection::Connect;
use crate::diff;
use crate::dry_run::DryRunObjects;
use crate::patch::Patching;

/// Patch an object that something else manages, if the patch would change it.
///
/// A JSON patch must be one that can be repeated: `replace` can, and `remove` or adding to a list cannot.
#[derive(Arguments)]
pub struct ObjectPatched {
    #[arg(flatten)]
    patching: Patching,
    #[arg(flatten)]
    connect: Connect,
}

impl ObjectPatched {
    fn patch(&self, cluster: &Cluster, dry: bool) -> Result<(Target, Map)> {
        let patch = self.patching.patch()?;
        let target = self.patching.target(cluster)?;
        let absent = || {
            error!("{target} does not exist")
                .missing(Prerequisite::other("object", target.to_string()))
        };
        let old = cluster.get(&target).plain()?.ok_or_else(absent)?;
        let new = cluster
            .patch(&target, "", &patch, dry)
            .map_err(|fault| fault.error.context(&target))?;
        let changes = diff::changes(target.resource.is_secret(), &old, &new);
        let changes = if changes.is_empty() {
            changes
        } else {
            map! { target.to_string() => changes }
        };
        Ok((target, changes))
    }
}

impl State for ObjectPatched {
    type Work = Cluster;

    fn check(&self, cx: &Step) -> Result<Plan<Cluster>> {
        let (cluster, Patching { kind, namespace, name, .. }) =
            (self.connect.cluster_of_state(cx)?, &self.patching);
        let is_planned =
            || DryRunObjects::of(cx, &cluster).may_have(kind, namespace.as_deref(), name);
        let preview = match self.patch(&cluster, true) {
            Ok((target, changes)) if changes.is_empty() => {
                return Ok(Plan::unchanged(format!("{target} is as the patch has it")));
            }
            Ok((target, changes)) => {
                Outcome::pending(format!("{target} would be patched")).changes(changes)
            }
            Err(error) if error.prerequisite().is_some() && is_planned() => Outcome::pending(
                format!("The {kind} `{name}` would be patched, once an earlier state has made it"),
            ),
            Err(error) => return Err(error),
        };
        Ok(Plan::change(cluster, preview))
    }

    fn apply(&self, cluster: Cluster, _: &Step, _: &HostMut) -> Result<Outcome> {
        let (target, changes) = self.patch(&cluster, false)?;
        Ok(Outcome::success(format!("{target} was patched")).changes(changes))
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.patching.patch().map(drop)
    }
}
