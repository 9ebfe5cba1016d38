//! The functions that take manifests. The Secrets that they return are masked.

use std::time::Duration;

use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::fetch::Fetcher;
use salar_engine::{Call, Function};

use crate::client::{Applying, Deleting};
use crate::connection::Connect;
use crate::dry_run::DryRunObjects;
use crate::ignored::FieldPath;
use crate::manifest::Manifest;
use crate::removal;
use crate::report::Report;
use crate::rollout::Rollout;
use crate::secret::masked;
use crate::sources::{Rendering, Sources};

#[derive(Arguments)]
pub struct Templating {
    /// The engine that renders the text first, such as `jinja`.
    template: Option<Str>,
    /// The environment of a `salt://` source.
    saltenv: Option<Str>,
    /// Variables for the template.
    template_context: Option<Map>,
}

impl Templating {
    /// Hands `work` the way to read and render files.
    pub fn with<T>(&self, cx: &Call, work: impl FnOnce(Rendering) -> T) -> T {
        let saltenv = self.saltenv.clone().unwrap_or_else(|| cx.settings().saltenv());
        let fetcher = Fetcher::for_call(cx, &saltenv);
        work(Rendering {
            data_as_typed: false,
            fetcher,
            template: &self.template,
            context: &self.template_context,
        })
    }

    fn read(&self, cx: &Call, sources: &Sources) -> Result<Vec<Manifest>> {
        self.with(cx, |rendering| sources.read(rendering))
    }
}

fn one_or_list(results: impl Iterator<Item = Option<Value>>) -> Value {
    match <[Value; 1]>::try_from(results.map(|it| masked(it.into())).collect::<Vec<_>>()) {
        Ok([one]) => one,
        Err(several) => several.into(),
    }
}

/// Apply manifests on the server's side, and return the object, or a list of them.
///
/// Namespaces and CRDs go first and are waited for.
#[derive(Arguments)]
pub struct Apply {
    #[arg(flatten)]
    sources: Sources,
    /// The owner of the fields that it sets.
    #[arg(default = "salt")]
    field_manager: Str,
    /// Take over fields that another manager owns.
    #[arg(default)]
    force_conflicts: bool,
    /// Return what the server would make of them, and change nothing.
    #[arg(default)]
    dry_run: bool,
    #[arg(flatten)]
    templating: Templating,
    /// Labels to leave out.
    ignore_labels: Vec<Str>,
    /// Annotations to leave out.
    ignore_annotations: Vec<Str>,
    /// Fields to leave out, as `spec.replicas` or `/spec/replicas`.
    ignore_fields: Vec<FieldPath>,
    /// Make a dry run first, and apply nothing unless all of it succeeds.
    #[arg(default)]
    validate: bool,
    /// How long to wait for Namespaces and CRDs.
    #[arg(default = 60)]
    timeout: Duration,
    #[arg(flatten)]
    connect: Connect,
}

impl Apply {
    fn omit_ignored(&self, manifest: &Manifest) {
        self.ignore_labels.iter().for_each(|key| manifest.omit(&["metadata", "labels", key]));
        self.ignore_annotations
            .iter()
            .for_each(|key| manifest.omit(&["metadata", "annotations", key]));
        for FieldPath(steps) in &self.ignore_fields {
            manifest.omit(&steps.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

impl Function for Apply {
    fn call(self, cx: &Call) -> Result<Value> {
        let manifests = self.templating.read(cx, &self.sources)?;
        manifests.iter().for_each(|manifest| self.omit_ignored(manifest));
        let cluster = self.connect.cluster(cx)?;
        let planned = DryRunObjects::default();
        let run = |dry| {
            let how = Applying { manager: &self.field_manager, force: self.force_conflicts, dry };
            let mut rollout = Rollout::new(&cluster, &manifests, how, &planned)?;
            rollout.apply_namespaces_and_crds(self.timeout);
            rollout.apply_the_rest();
            rollout.report.check(dry).map(|()| rollout.items)
        };
        if self.validate && !self.dry_run {
            run(true)?;
        }
        Ok(one_or_list(run(self.dry_run)?.into_iter().map(|item| item.result)))
    }
}

/// Return the objects of some manifests as a list, rendered and checked.
#[derive(Arguments)]
pub struct Normalise {
    #[arg(flatten)]
    sources: Sources,
    #[arg(flatten)]
    templating: Templating,
}

impl Function for Normalise {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self
            .templating
            .read(cx, &self.sources)?
            .into_iter()
            .map(|it| super::read::shown(cx, it.body))
            .collect())
    }
}

/// Delete the objects that manifests name, and return the server's answer, or a list of them.
///
/// The answer is None for an object that was already absent.
#[derive(Arguments)]
pub struct DeleteManifest {
    #[arg(flatten)]
    sources: Sources,
    #[arg(flatten)]
    how: Deleting,
    #[arg(flatten)]
    templating: Templating,
    #[arg(flatten)]
    connect: Connect,
}

impl Function for DeleteManifest {
    fn call(self, cx: &Call) -> Result<Value> {
        let manifests = self.templating.read(cx, &self.sources)?;
        let cluster = self.connect.cluster(cx)?;
        let located =
            manifests.iter().map(|it| removal::locate(&cluster, it)).collect::<Result<Vec<_>>>()?;
        let targets: Vec<_> = located.iter().flatten().cloned().collect();
        let results = removal::in_order(
            &cluster,
            &targets,
            |it| it,
            |it| cluster.delete(it, &self.how, None, false),
        );
        let mut report = Report::default();
        for (target, result) in targets.iter().zip(&results) {
            match result {
                Ok(answer) => report.count(if answer.is_some() { "deleted" } else { "absent" }),
                Err(fault) => report.fail(target, fault.clone()),
            }
        }
        report.check(false)?;
        let mut answers = results.into_iter().flatten();
        Ok(one_or_list(located.iter().map(|target| target.as_ref().and_then(|_| answers.next()?))))
    }
}
