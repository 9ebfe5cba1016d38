//! The functions that are named after a kind, such as `show_service` and `create_secret`.

use std::marker::PhantomData;
use std::time::Duration;

use salar_data::hash::Algorithm;
use salar_data::yaml::{self, Spelling};
use salar_data::{
    Args, Arguments, Context, Map, Parameter, Reader, Result, Str, Value, base64, error, list,
};
use salar_engine::{Call, Function};

use super::manifests::Templating;
use super::read::shown;
use crate::client::{Cluster, Deleting, Plain, Selection, Target};
use crate::connection::Connect;
use crate::fields::Fields;
use crate::kinds::{Content, Kind, Parts, Scope, shorthand};
use crate::manifest::as_json;
use crate::patch::Patch;
use crate::secret::masked;
use crate::{live, readiness};

/// What a function does with the kind that it is named after.
pub trait Verb: Arguments {
    /// Returns the names of the arguments that may be given by position, for a kind that has namespaces.
    fn order(kind: &Kind, args: &Args) -> &'static str;

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value>;
}

/// A function of one kind. The order of its arguments depends on the kind, so they are read when it is called.
pub struct Typed<V>(Args, PhantomData<V>);

impl<V: Verb> Arguments for Typed<V> {
    const DOC: &'static str = V::DOC;

    fn describe(out: &mut Vec<Parameter>) {
        V::describe(out);
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let positional = reader.rest("arguments")?;
        Ok(Self(Args { positional, ..Args::from_map(&reader.extra(Spelling::Yaml)) }, PhantomData))
    }
}

impl<V: Verb> Function for Typed<V> {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = cx.function.rsplit('.').next().unwrap_or_default();
        let kind = Kind::called(name)
            .or_else(|_| Kind::called(name.split_once('_').unwrap_or_default().1))?;
        let order = V::order(kind, &self.0);
        Reader::parse::<V>(by_name(self.0, order, kind)?)?.run(cx, kind)
    }
}

fn by_name(mut args: Args, order: &str, kind: &Kind) -> Result<Args> {
    let mut names =
        order.split(' ').filter(|name| *name != "namespace" || kind.scope == Scope::Namespace);
    for value in std::mem::take(&mut args.positional) {
        let name = names.next().ok_or_else(|| {
            error!("there are too many arguments").hint("give the last ones by name")
        })?;
        if args.get(name).is_some() {
            return Err(error!("`{name}` is given twice"));
        }
        args = args.with(name, value);
    }
    Ok(args)
}

#[derive(Arguments)]
struct Address {
    /// The object's name.
    name: Str,
    /// For a kind that has namespaces. By default, `default`.
    namespace: Option<Str>,
}

impl Address {
    fn target(&self, cluster: &Cluster, kind: &Kind) -> Result<Target> {
        let namespace = self.namespace.as_deref().filter(|it| !it.is_empty()).unwrap_or("default");
        Target::new(
            cluster.resource(Some(kind.api_version), kind.kind)?,
            Some(namespace),
            &self.name,
        )
    }
}

#[derive(Arguments)]
struct Finish {
    /// Return what the server would make of it, and change nothing.
    #[arg(default)]
    dry_run: bool,
    /// Wait until it is ready, or for a Job complete.
    #[arg(default, alias = "wait_for_completion")]
    wait: bool,
    /// How long to wait. By default 60, and for a Job 300.
    timeout: Option<Duration>,
    #[arg(flatten)]
    connect: Connect,
}

impl Finish {
    /// Returns the server's answer, once the object is ready if that was asked for.
    fn after(&self, cluster: &Cluster, target: &Target, object: Value) -> Result<Value> {
        if self.wait && !self.dry_run {
            let usual = Duration::from_secs(if target.resource.kind == "Job" { 300 } else { 60 });
            let judge = |_, now: Option<&Value>| readiness::judge(&target.resource, now);
            let failed = live::wait_until_ready(
                cluster,
                &[target],
                vec![Some(object.clone())],
                self.timeout.unwrap_or(usual),
                judge,
            );
            if let Some((_, error)) = failed.into_iter().next() {
                return Err(error.context(format_args!("{target} is not ready")));
            }
        }
        Ok(masked(object))
    }
}

/// Return the names of the objects of the kind that the function is named after.
#[derive(Arguments)]
pub struct List {
    /// For a kind that has namespaces.
    #[arg(default = "default")]
    namespace: Str,
    #[arg(flatten)]
    connect: Connect,
}

impl Verb for List {
    fn order(_: &Kind, _: &Args) -> &'static str {
        "namespace"
    }

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        let selection = Selection { namespace: Some(&self.namespace), ..Selection::default() };
        let all = cluster
            .list(&*cluster.resource(Some(kind.api_version), kind.kind)?, selection)
            .plain()?;
        Ok(all.iter().map(|it| it.at("metadata.name")).collect())
    }
}

/// Return an object of the kind that the function is named after, or None if it does not exist.
#[derive(Arguments)]
pub struct Show {
    #[arg(flatten)]
    address: Address,
    /// For a Secret, turn the values from Base64 into what they say.
    #[arg(default)]
    decode: bool,
    #[arg(flatten)]
    connect: Connect,
}

impl Verb for Show {
    fn order(_: &Kind, _: &Args) -> &'static str {
        "name namespace decode"
    }

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value> {
        if self.decode && kind.kind != "Secret" {
            return Err(error!("only a Secret has something to `decode`"));
        }
        let cluster = self.connect.cluster(cx)?;
        let object =
            cluster.get(&self.address.target(&cluster, kind)?).plain()?.unwrap_or_default();
        if let Some(data) = object.at("data").as_map().filter(|_| self.decode) {
            for (key, value) in data.entries().iter() {
                data.insert(key, Value::text_or_bytes(base64::decode(&value.to_str())?));
            }
        }
        Ok(shown(cx, object))
    }
}

#[derive(Arguments)]
struct Whole {
    #[arg(flatten)]
    address: Address,
    /// Its labels and annotations.
    #[arg(numbers_as_text)]
    metadata: Option<Map>,
    /// Its `spec`, or for a kind that has none, such as a Role, its other fields.
    spec: Option<Map>,
    /// Instead, for a ConfigMap or a Secret.
    #[arg(text)]
    data: Option<Map>,
    /// Instead of `spec` or `data`, a file with one manifest.
    source: Option<Str>,
    #[arg(flatten)]
    templating: Templating,
    /// For a Secret.
    #[arg(alias = "type")]
    secret_type: Option<Str>,
    #[arg(flatten)]
    finish: Finish,
}

impl Whole {
    fn prepare(&self, cx: &Call, kind: &Kind) -> Result<(Cluster, Target, Value)> {
        let parts = Parts {
            name: &self.address.name,
            namespace: self.address.namespace.as_deref(),
            metadata: self.metadata.as_ref(),
            spec: self.spec.as_ref(),
            data: self.data.as_ref(),
            secret_type: self.secret_type.as_deref(),
            source: self.source.as_deref(),
        };
        let manifest = self.templating.with(cx, |rendering| kind.manifest(&parts, rendering))?;
        let cluster = self.finish.connect.cluster(cx)?;
        let resource = cluster.resource(Some(&manifest.api_version), kind.kind)?;
        let target = Target::new(resource, manifest.namespace.as_deref(), &manifest.name)?;
        if target.namespace.is_none() {
            manifest.metadata().remove("namespace");
        }
        Ok((cluster, target, manifest.body))
    }
}

/// Create an object of the kind that the function is named after, and return it. It must not exist.
#[derive(Arguments)]
pub struct Create {
    #[arg(flatten)]
    whole: Whole,
    /// For a ConfigMap or a Secret, end its name with a digest of its data.
    #[arg(default)]
    append_hash: bool,
}

impl Verb for Create {
    fn order(kind: &Kind, _: &Args) -> &'static str {
        match (&kind.content, kind.stem) {
            (Content::Data, _) => "name namespace data source template saltenv template_context",
            (_, "namespace") => "name metadata source template saltenv template_context",
            _ => "name namespace metadata spec source template saltenv template_context",
        }
    }

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value> {
        let (cluster, mut target, body) = self.whole.prepare(cx, kind)?;
        if self.append_hash {
            let data = body.get("data").unwrap_or_else(|| Map::new().into());
            let hashed = match kind.kind {
                "ConfigMap" => list![data],
                "Secret" => list![data, body.text("type")],
                _ => return Err(error!("only a ConfigMap or a Secret takes `append_hash`")),
            };
            let text = yaml::dump(
                &hashed.into(),
                &yaml::Style {
                    layout: yaml::Layout::Block,
                    sort_ordered: true,
                    allow_unicode: false,
                    ..Default::default()
                },
            )?;
            target.name = format!("{}-{:.10}", target.name, Algorithm::Sha256.hex(text.as_bytes()));
            body.at("metadata").as_map().inspect(|it| drop(it.insert("name", &target.name)));
        }
        let finish = &self.whole.finish;
        finish.after(&cluster, &target, cluster.put(&target, &body, true, finish.dry_run).plain()?)
    }
}

/// Replace the whole of an object of the kind that the function is named after, and return it.
#[derive(Arguments)]
#[arg(inert(old_service = "The server keeps a Service's address."))]
pub struct Replace {
    #[arg(flatten)]
    whole: Whole,
}

impl Verb for Replace {
    fn order(kind: &Kind, args: &Args) -> &'static str {
        match kind.stem {
            "deployment" => "name metadata spec source template saltenv namespace template_context",
            "service" => {
                "name old_service metadata spec source template saltenv namespace template_context"
            }
            "daemonset" | "replicaset" | "statefulset" | "storageclass" => {
                "name namespace spec metadata source template saltenv template_context"
            }
            "configmap" | "secret"
                if args.positional.get(1).is_some_and(|it| it.as_str().is_none()) =>
            {
                "name data source template saltenv namespace template_context"
            }
            _ => Create::order(kind, args),
        }
    }

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value> {
        let (cluster, target, body) = self.whole.prepare(cx, kind)?;
        let live =
            cluster.get(&target).plain()?.ok_or_else(|| error!("{target} does not exist"))?;
        // A custom resource is replaced only with its version, and a Secret's type cannot change.
        body.at("metadata")
            .as_map()
            .inspect(|it| drop(it.insert("resourceVersion", live.at("metadata.resourceVersion"))));
        if let Some(fields) =
            body.as_map().filter(|it| kind.kind == "Secret" && !it.contains("type"))
        {
            fields.insert("type", live.at("type"));
        }
        let finish = &self.whole.finish;
        finish.after(&cluster, &target, cluster.put(&target, &body, false, finish.dry_run).plain()?)
    }
}

/// Patch an object of the kind that the function is named after, and return it.
#[derive(Arguments)]
pub struct Amend {
    #[arg(flatten)]
    address: Address,
    /// The fields to change. A null removes one.
    patch: Option<Map>,
    /// Instead, a file with them.
    source: Option<Str>,
    #[arg(flatten)]
    templating: Templating,
    /// For a Secret.
    secret_type: Option<Str>,
    #[arg(flatten)]
    finish: Finish,
}

impl Verb for Amend {
    fn order(_: &Kind, _: &Args) -> &'static str {
        "name namespace patch source template saltenv template_context"
    }

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value> {
        let patch = match (&self.patch, self.source.as_deref().filter(|it| !it.is_empty())) {
            (Some(patch), None) => patch.deep_copy()?,
            (None, source @ Some(_)) => {
                self.templating.with(cx, |rendering| kind.document(source, rendering))?
            }
            _ => return Err(error!("give `patch` or `source`")),
        };
        if let Some(Value::Map(data)) = patch.get("data").filter(|_| kind.content == Content::Data)
        {
            for (key, value) in data.entries().iter().filter(|(_, value)| !value.is_none()) {
                data.insert(
                    key,
                    shorthand::data_value(kind, value).context(|| format!("`{key}` of `data`"))?,
                );
            }
        }
        if let Some(Value::Map(fields)) = patch.get("spec").filter(|_| kind.content == Content::Top)
        {
            patch.remove("spec");
            patch.update(&fields);
        }
        self.secret_type.inspect(|it| drop(patch.insert("type", it)));
        let body = as_json(&patch.into())?;
        let patch = if kind.api_version.starts_with("gateway.") {
            Patch::merge(body)
        } else {
            Patch::strategic(body)
        };
        let cluster = self.finish.connect.cluster(cx)?;
        let target = self.address.target(&cluster, kind)?;
        self.finish.after(
            &cluster,
            &target,
            cluster.patch(&target, "", &patch, self.finish.dry_run).plain()?,
        )
    }
}

/// Delete an object of the kind that the function is named after, with what it owns. Return the server's answer,
/// or None if it was already absent.
#[derive(Arguments)]
pub struct Delete {
    #[arg(flatten)]
    address: Address,
    /// Wait until it is gone.
    #[arg(default)]
    wait: bool,
    /// How long to wait.
    #[arg(default = 60)]
    timeout: Duration,
    #[arg(flatten)]
    how: Deleting,
    #[arg(flatten)]
    connect: Connect,
}

impl Verb for Delete {
    fn order(kind: &Kind, _: &Args) -> &'static str {
        if kind.stem == "job" {
            "name namespace propagation_policy wait timeout"
        } else {
            "name namespace wait timeout"
        }
    }

    fn run(self, cx: &Call, kind: &Kind) -> Result<Value> {
        let cluster = self.connect.cluster(cx)?;
        let target = self.address.target(&cluster, kind)?;
        let Some(uid) = cluster.get(&target).plain()?.map(|it| it.text("metadata.uid")) else {
            return Ok(Value::None);
        };
        let answer = cluster
            .delete(&target, &self.how.or_with_dependents(), Some(uid.clone()), false)
            .plain()?;
        let judge = |_, now: Option<&Value>| {
            Ok(now.filter(|it| it.text("metadata.uid") == uid).map(|_| "it is still there".into()))
        };
        if self.wait
            && let Some((_, error)) = live::wait(&cluster, &[&target], self.timeout, judge).pop()
        {
            return Err(error.context(&target));
        }
        Ok(masked(answer.into()))
    }
}
