use salar_data::{Arguments, Map, Result, Str};
use salar_engine::{Outcome, Step};

use super::{Templating, Waiting, delegates};
use crate::client::Deleting;
use crate::connection::Connect;
use crate::manifest::Manifest;
use crate::removal::{Removal, locate};
use crate::report::Report;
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
        let cluster = &self.connect.cluster(cx)?;
        let mut report = Report::default();
        let mut targets = Vec::new();
        for manifest in manifests {
            match locate(cluster, manifest)? {
                Some(target) => targets.push(target),
                None => report.record(
                    &manifest.place,
                    "of a kind that the cluster does not have",
                    Map::new(),
                ),
            }
        }
        Removal { cluster, how, dry, wait: self.waiting.limit() }
            .ensure_absent(&targets, &mut report);
        report.outcome(dry)
    }
}
