use std::collections::HashMap;

use parking_lot::Mutex;
use salar_data::{Arguments, Context, Result, Str, bail, error};
use salar_engine::{Outcome, Step};

use super::{Templating, Updating, Waiting, delegates};
use crate::client::{Applying, Cluster};
use crate::connection::Connect;
use crate::dry_run::DryRunObjects;
use crate::manifest::Manifest;
use crate::prune::{Inventory, ProtectedKind, SetName};
use crate::rollout::Rollout;
use crate::sources::Sources;

/// Apply manifests of any kinds on the server's side.
///
/// Namespaces and CRDs go first and are waited for, and the rest is applied concurrently. The changes name each field
/// that changed, and never show a Secret's values. When a state that it watches changes, its workloads are restarted.
#[derive(Arguments)]
pub struct ManifestPresent {
    /// A label for the state.
    name: Str,
    #[arg(flatten)]
    sources: Sources,
    /// The owner of the fields that it sets. A field that it owned and no longer sets is removed.
    #[arg(default = "salt")]
    field_manager: Str,
    /// Take over fields that another manager owns.
    #[arg(default)]
    force_conflicts: bool,
    #[arg(flatten)]
    templating: Templating,
    /// A name for this set of objects. What an earlier run applied under it, and the manifests no longer hold, is deleted.
    prune: Option<SetName>,
    /// Which of `Namespace`, `CustomResourceDefinition` and `PersistentVolumeClaim` may be pruned too.
    prune_kinds: Vec<ProtectedKind>,
    #[arg(flatten)]
    updating: Updating,
    #[arg(flatten)]
    waiting: Waiting,
    #[arg(flatten)]
    connect: Connect,
}

/// The namespace and the state of each use of a set's name on a server, in this run.
type Claims = Mutex<HashMap<(String, Str), Vec<(Option<Str>, String)>>>;

delegates!(ManifestPresent, Vec<Manifest>, reacts: true);

impl ManifestPresent {
    fn check_arguments(&self, _: &Step) -> Result<()> {
        if self.prune.is_none() && !self.prune_kinds.is_empty() {
            bail!("`prune_kinds` needs `prune`");
        }
        self.sources.lint(&self.templating.template)
    }

    fn prepare(&self, cx: &Step) -> Result<Vec<Manifest>> {
        self.check_arguments(cx)?;
        let manifests = self.sources.read(self.templating.rendering(cx))?;
        if let Some(set) = &self.prune {
            manifests.iter().try_for_each(|manifest| set.enrol(manifest))?;
        }
        Ok(manifests)
    }

    /// Fails if an earlier state of this run uses the set, because each would delete the other's
    /// objects.
    fn claim(&self, SetName(set): &SetName, cx: &Step, cluster: &Cluster) -> Result<()> {
        let claims = cx.shared::<Claims>();
        let namespace = &self.sources.namespace;
        let tag = cx.chunk.tag();
        let mut claims = claims.lock();
        let claims = claims.entry((cluster.address(), set.clone())).or_default();
        let overlaps =
            |other: &Option<Str>| other.is_none() || namespace.is_none() || other == namespace;
        if claims.iter().any(|(other, state)| *state != tag && overlaps(other)) {
            let error = error!("the set `{set}` of `{}` belongs to an earlier state", self.name);
            return Err(error.hint("give each state's `prune` a name of its own"));
        }
        claims.push((namespace.clone(), tag));
        Ok(())
    }

    fn run(&self, manifests: Vec<Manifest>, cx: &Step, dry: bool) -> Result<Outcome> {
        let cluster = self.connect.cluster_of_state(cx)?;
        let planned = DryRunObjects::of(cx, &cluster);
        let how = Applying { manager: &self.field_manager, force: self.force_conflicts, dry };
        let mut rollout = Rollout::new(&cluster, &manifests, how, &planned)?;
        rollout.policy = self.updating.policy(cx, &self.waiting);
        let mut inventory = None;
        if let Some(set) = &self.prune {
            self.claim(set, cx, &cluster)?;
            let namespace = self.sources.namespace.as_deref().filter(|it| !it.is_empty());
            inventory = Some(
                Inventory::load(&rollout, set, namespace)
                    .context(|| "cannot read the set's inventory")?,
            );
        }
        rollout.apply_namespaces_and_crds(self.waiting.timeout);
        if let Some(inventory) = &mut inventory {
            inventory.announce(&mut rollout);
        }
        rollout.apply_the_rest();
        if let Some(timeout) = self.waiting.limit() {
            rollout.await_readiness(timeout);
        }
        if let Some(inventory) = inventory {
            inventory.prune(&mut rollout, &self.prune_kinds, self.waiting.limit());
        }
        rollout.report.outcome(dry)
    }
}
