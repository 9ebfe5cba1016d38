//! `KIND_present` and `KIND_absent`, which make one manifest and go the way of all the others.

use salar_data::{Arguments, Context, FromValue, Map, Result, Str, Value, bail, error, map};
use salar_engine::{Outcome, Step};

use super::absent::Deletion;
use super::kinds::{Content, Kind, Scope};
use super::{Templating, Waiting, delegates, shorthand};
use crate::client::{Applying, Deleting};
use crate::connection::Connect;
use crate::dry_run::DryRunObjects;
use crate::fields::Fields;
use crate::manifest::Manifest;
use crate::rollout::Rollout;
use crate::sources::Rendering;

#[derive(Arguments)]
#[arg(refuse(ns = "write `namespace`"))]
struct Named {
    /// The object's name.
    name: Str,
    /// For a kind that has namespaces. By default it is the one that the manifest names, or else `default`.
    namespace: Option<Str>,
}

impl Named {
    /// Makes a manifest of `document` with this name and namespace, whatever name the document has.
    fn manifest(&self, cx: &Step, kind: &Kind, document: Map) -> Result<Manifest> {
        if kind.scope == Scope::Cluster && self.namespace.is_some() {
            cx.warn(cx.blame("namespace", error!("a {} has no namespace", kind.kind)));
        }
        let metadata = Option::<Map>::from_value(document.get("metadata").unwrap_or_default());
        let metadata = metadata.context(|| "`metadata`")?.unwrap_or_default();
        let own = metadata.get("namespace").filter(Value::is_truthy).map(|it| it.to_str());
        let namespace =
            match (self.namespace.as_deref().filter(|it| !it.is_empty()), own.as_deref()) {
                (Some(given), Some(own)) if given != own && kind.scope != Scope::Cluster => {
                    let error = error!("`namespace` is `{given}`, but the manifest names `{own}`");
                    return Err(cx.blame("namespace", error.hint("remove one of the two")));
                }
                (given, own) => given.or(own).unwrap_or("default"),
            };
        metadata.update(&map! { "name" => &self.name, "namespace" => namespace });
        let whole = map! { "apiVersion" => kind.api_version, "kind" => kind.kind, "metadata" => metadata.clone() };
        whole.update(&document);
        whole.insert("metadata", metadata);
        Manifest::new(&whole.into(), None, format!("the {} `{}`", kind.kind, self.name))
    }
}

/// Returns the one manifest that `source` holds, or an empty one without a source, with `metadata`
/// merged in.
fn described(
    cx: &Step,
    source: Option<&str>,
    templating: &Templating,
    metadata: Option<&Map>,
) -> Result<Map> {
    let Kind { kind, content, .. } = Kind::of(cx)?;
    let data_as_typed = matches!(content, Content::Data);
    let rendering = Rendering { data_as_typed, ..templating.rendering(cx) };
    let document = match source.map(|it| rendering.documents(it)).transpose()?.as_deref() {
        None => Map::new(),
        Some([(document @ Value::Map(map), place)]) => match document.given("kind") {
            Some(other) if other != *kind => bail!("{place} is a {other}, not a {kind}"),
            _ => map.clone(),
        },
        Some(_) => {
            return Err(error!("`source` must hold one {kind}")
                .hint("`manifest_present` and `manifest_absent` take several objects"));
        }
    };
    if let Some(metadata) = metadata {
        let merged =
            document.get("metadata").and_then(|it| it.as_map().cloned()).unwrap_or_default();
        salar_data::merge::update(&merged, metadata, false)?;
        document.insert("metadata", merged);
    }
    Ok(document)
}

/// Apply one object of the kind that the state is named after, as `manifest_present` does.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    named: Named,
    /// Its labels and annotations.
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
    waiting: Waiting,
    #[arg(flatten)]
    connect: Connect,
}

delegates!(Present, Manifest);

impl Present {
    fn source(&self) -> Option<&str> {
        self.source.as_deref().filter(|it| !it.is_empty())
    }

    fn check_arguments(&self, cx: &Step) -> Result<()> {
        let Kind { kind, content, .. } = Kind::of(cx)?;
        let [has_spec, has_data] =
            [&self.spec, &self.data].map(|it| it.as_ref().is_some_and(|it| !it.is_empty()));
        match content {
            Content::Data if has_spec => bail!("a {kind} has `data`, not `spec`"),
            Content::Spec | Content::Top if has_data => bail!("a {kind} has `spec`, not `data`"),
            _ if self.secret_type.is_some() && *kind != "Secret" => {
                bail!("a {kind} has no `secret_type`")
            }
            _ if self.source().is_some() && (has_spec || has_data) => {
                bail!("give `source`, or `spec` or `data`, not both")
            }
            _ => Ok(()),
        }
    }

    fn prepare(&self, cx: &Step) -> Result<Manifest> {
        self.check_arguments(cx)?;
        let kind = Kind::of(cx)?;
        let document = described(cx, self.source(), &self.templating, self.metadata.as_ref())?;
        let given = [("spec", &self.spec), ("data", &self.data)]
            .into_iter()
            .filter_map(|(key, it)| Some((key, it.clone()?)));
        document.update(&given.filter(|(_, it)| !it.is_empty()).collect());
        if let Some(secret_type) = &self.secret_type {
            document.insert("type", secret_type);
        }
        self.named.manifest(cx, kind, shorthand::expand(kind, &document)?)
    }

    fn run(&self, manifest: Manifest, cx: &Step, dry: bool) -> Result<Outcome> {
        let cluster = self.connect.cluster(cx)?;
        let planned = DryRunObjects::of(cx, &cluster);
        let how = Applying { manager: &self.field_manager, force: self.force_conflicts, dry };
        let mut rollout = Rollout::new(&cluster, &[manifest], how, &planned)?;
        rollout.apply_namespaces_and_crds(self.waiting.timeout);
        rollout.apply_the_rest();
        if let Some(timeout) = self.waiting.limit() {
            rollout.await_readiness(timeout);
        }
        rollout.report.outcome(dry)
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
        let kind = Kind::of(cx)?;
        let is_placed = kind.scope == Scope::Cluster || self.named.namespace.is_some();
        let source = self.source.as_deref().filter(|it| !it.is_empty() && !is_placed);
        let document = described(cx, source, &self.templating, self.metadata.as_ref())?;
        let namespace = Value::from(document).at("metadata.namespace");
        self.named.manifest(cx, kind, map! { "metadata" => map! { "namespace" => namespace } })
    }

    fn run(&self, manifest: Manifest, cx: &Step, dry: bool) -> Result<Outcome> {
        self.deletion.run(&[manifest], &Deleting::with_dependents(), cx, dry)
    }
}
