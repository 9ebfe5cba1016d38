//! `KIND_present` and `KIND_absent`, which make one manifest and go the way of all the others.

use salar_data::{Arguments, Map, Result, Str, Value, error, map};
use salar_engine::{Action, Outcome, Step, Synopsis};

use super::absent::Deletion;
use super::{Templating, Updating, Waiting, delegates};
use crate::client::{Applying, Deleting};
use crate::connection::Connect;
use crate::converge::Policy;
use crate::dry_run::DryRunObjects;
use crate::fields::Fields;
use crate::kinds::{Kind, Parts, Scope};
use crate::manifest::Manifest;
use crate::rollout::Rollout;

#[derive(Arguments)]
#[arg(refuse(ns = "write `namespace`"))]
struct Named {
    /// The object's name.
    name: Str,
    /// For a kind that has namespaces. By default it is the one that the manifest names, or else `default`.
    namespace: Option<Str>,
}

/// Returns the kind that the running state is named after.
fn kind_of(cx: &Step) -> Result<&'static Kind> {
    Kind::called(cx.chunk.function.rsplit_once('_').unwrap_or_default().0)
}

/// Puts a creation on the state's own line, since the state has no other object.
fn of_one_object(mut outcome: Outcome) -> Outcome {
    if let Some(synopsis) = &mut outcome.synopsis
        && synopsis.action == Action::Create
        && let Some(part) = synopsis.parts.pop()
    {
        let summary = [part.name.as_str(), &part.summary].join("  ").trim_end().to_owned();
        **synopsis = Synopsis { name: String::new(), summary, ..part };
    }
    outcome
}

impl Named {
    fn parts(&self) -> Parts<'_> {
        let (name, namespace) = (self.name.as_str(), self.namespace.as_deref());
        Parts {
            name,
            namespace,
            metadata: None,
            spec: None,
            data: None,
            secret_type: None,
            source: None,
        }
    }

    fn warn_of_namespace(&self, cx: &Step, kind: &Kind) {
        if kind.scope == Scope::Cluster && self.namespace.is_some() {
            cx.warn(cx.blame("namespace", error!("a {} has no namespace", kind.kind)));
        }
    }
}

/// Apply one object of the kind that the state is named after, as `manifest_present` does.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    named: Named,
    /// Its labels and annotations. Any other plain value, such as `app: web`, is a label.
    #[arg(numbers_as_text)]
    metadata: Option<Map>,
    /// Its `spec`, or for a kind that has none, such as a Role, its other fields.
    spec: Option<Map>,
    /// Instead, for a ConfigMap or a Secret. A Secret's value is taken as Base64 if it decodes to plain text.
    #[arg(text)]
    data: Option<Map>,
    /// For a Secret.
    #[arg(alias = "type")]
    secret_type: Option<Str>,
    /// Instead of `spec` or `data`, a file with one manifest.
    source: Option<Str>,
    #[arg(flatten)]
    templating: Templating,
    /// The owner of the fields that it sets.
    #[arg(default = "salt")]
    field_manager: Str,
    /// Take over fields that another manager owns.
    #[arg(default = true)]
    force_conflicts: bool,
    #[arg(flatten)]
    updating: Updating,
    #[arg(flatten)]
    waiting: Waiting,
    #[arg(flatten)]
    connect: Connect,
}

delegates!(Present, Manifest, reacts: true);

impl Present {
    fn parts(&self) -> Parts<'_> {
        Parts {
            metadata: self.metadata.as_ref(),
            spec: self.spec.as_ref(),
            data: self.data.as_ref(),
            secret_type: self.secret_type.as_deref(),
            source: self.source.as_deref(),
            ..self.named.parts()
        }
    }

    fn check_arguments(&self, cx: &Step) -> Result<()> {
        kind_of(cx)?.check(&self.parts())
    }

    fn prepare(&self, cx: &Step) -> Result<Manifest> {
        let kind = kind_of(cx)?;
        self.named.warn_of_namespace(cx, kind);
        kind.manifest(&self.parts(), self.templating.rendering(cx))
    }

    fn run(&self, manifest: Manifest, cx: &Step, dry: bool) -> Result<Outcome> {
        let cluster = self.connect.cluster_of_state(cx)?;
        let planned = DryRunObjects::of(cx, &cluster);
        let how = Applying { manager: &self.field_manager, force: self.force_conflicts, dry };
        let mut rollout = Rollout::new(&cluster, &[manifest], how, &planned)?;
        rollout.policy = Policy {
            is_partial: self.parts().source().is_none(),
            ..self.updating.policy(cx, &self.waiting)
        };
        rollout.apply_namespaces_and_crds(self.waiting.timeout);
        rollout.apply_the_rest();
        if let Some(timeout) = self.waiting.limit() {
            rollout.await_readiness(timeout);
        }
        rollout.report.outcome(dry).map(of_one_object)
    }
}

/// Delete one object of the kind that the state is named after, with what it owns.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    named: Named,
    /// Without `namespace`, the namespace is the one that this names.
    #[arg(numbers_as_text)]
    metadata: Option<Map>,
    /// Without `namespace`, the namespace is the one that the manifest in this file names.
    source: Option<Str>,
    #[arg(flatten)]
    templating: Templating,
    #[arg(flatten)]
    deletion: Deletion,
}

delegates!(Absent, Manifest);

impl Absent {
    fn check_arguments(&self, cx: &Step) -> Result<()> {
        self.prepare(cx).map(drop)
    }

    fn prepare(&self, cx: &Step) -> Result<Manifest> {
        let (kind, rendering) = (kind_of(cx)?, self.templating.rendering(cx));
        self.named.warn_of_namespace(cx, kind);
        let is_placed = kind.scope == Scope::Cluster || self.named.namespace.is_some();
        let source = self.source.as_deref().filter(|it| !it.is_empty() && !is_placed);
        let own = Value::from(kind.document(source, rendering)?).at("metadata.namespace");
        let metadata = map! { "namespace" => self.metadata.as_ref().and_then(|it| it.get("namespace")).unwrap_or(own) };
        kind.manifest(&Parts { metadata: Some(&metadata), ..self.named.parts() }, rendering)
    }

    fn run(&self, manifest: Manifest, cx: &Step, dry: bool) -> Result<Outcome> {
        self.deletion.run(&[manifest], &Deleting::with_dependents(), cx, dry)
    }
}
