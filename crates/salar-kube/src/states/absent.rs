use salar_data::{Arguments, Context, Result, Str};
use salar_engine::{Outcome, Step};

use super::{Templating, Waiting, delegates};
use crate::client::{Applying, Cluster, Deleting};
use crate::connection::Connect;
use crate::dry_run::DryRunObjects;
use crate::manifest::Manifest;
use crate::prune::{Inventory, ProtectedKind, SetName};
use crate::removal::{Removal, locate};
use crate::report::Report;
use crate::rollout::Rollout;
use crate::sources::Sources;

/// Delete the objects that manifests name. An object whose CRD is gone counts as absent.
#[derive(Arguments)]
pub struct ManifestAbsent {
    /// A label for the state.
    #[arg(name = "name")]
    _name: Str,
    #[arg(flatten)]
    sources: Sources,
    #[arg(flatten)]
    how: Deleting,
    #[arg(flatten)]
    templating: Templating,
    #[arg(flatten)]
    deletion: Deletion,
}

delegates!(ManifestAbsent, Vec<Manifest>);

impl ManifestAbsent {
    fn check_arguments(&self, _: &Step) -> Result<()> {
        self.sources.lint(&self.templating.template)
    }

    fn prepare(&self, cx: &Step) -> Result<Vec<Manifest>> {
        self.sources.read(self.templating.rendering(cx))
    }

    fn run(&self, manifests: Vec<Manifest>, cx: &Step, dry: bool) -> Result<Outcome> {
        self.deletion.run(&manifests, &self.how, cx, dry)
    }
}

/// Delete all the objects of a set that `manifest_present` has kept with `prune`, and its list.
#[derive(Arguments)]
pub struct SetAbsent {
    /// The name of the set.
    name: SetName,
    /// The `namespace` of the state that applied the set, if it had one.
    namespace: Option<Str>,
    /// Which of `Namespace`, `CustomResourceDefinition` and `PersistentVolumeClaim` may be deleted too.
    prune_kinds: Vec<ProtectedKind>,
    #[arg(flatten)]
    deletion: Deletion,
}

delegates!(SetAbsent, Cluster);

impl SetAbsent {
    fn check_arguments(&self, _: &Step) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, cx: &Step) -> Result<Cluster> {
        self.deletion.connect.cluster_of_state(cx)
    }

    fn run(&self, cluster: Cluster, cx: &Step, dry: bool) -> Result<Outcome> {
        let planned = DryRunObjects::of(cx, &cluster);
        let mut rollout =
            Rollout::new(&cluster, &[], Applying { manager: "", force: false, dry }, &planned)?;
        let namespace = self.namespace.as_deref().filter(|it| !it.is_empty());
        let inventory = Inventory::load(&rollout, &self.name, namespace)
            .context(|| "cannot read the set's inventory")?;
        inventory.remove(&mut rollout, &self.prune_kinds, self.deletion.waiting.limit())?;
        rollout.report.outcome(dry)
    }
}

#[derive(Arguments)]
pub(super) struct Deletion {
    #[arg(flatten)]
    waiting: Waiting,
    #[arg(flatten)]
    connect: Connect,
}

impl Deletion {
    /// Deletes the objects that the manifests name, and returns the state's outcome.
    pub fn run(
        &self,
        manifests: &[Manifest],
        how: &Deleting,
        cx: &Step,
        dry: bool,
    ) -> Result<Outcome> {
        let cluster = &self.connect.cluster_of_state(cx)?;
        let mut report = Report::default();
        let mut targets = Vec::new();
        for manifest in manifests {
            match locate(cluster, manifest)? {
                Some(target) => targets.push(target),
                None => report.count("of a kind that the cluster does not have"),
            }
        }
        Removal { cluster, how, dry, wait: self.waiting.limit() }
            .ensure_absent(&targets, &mut report);
        report.outcome(dry)
    }
}
