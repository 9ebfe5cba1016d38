//! The objects of a cluster as resources, as saltext.kubernetes declares them in pillar.

use salar_data::{Args, Arguments, FromValue, Map, Reader, Result, Str, Value, bail, error, map};
use salar_engine::Scope;

use crate::client::{Plain, Selection};
use crate::connection::{Connect, confine_as_manager, manager_settings};
use crate::fields::Fields;
use crate::kinds::{Kind, Scope as KindScope};

/// The kinds that are discovered unless `kinds` names others. Pods are too many and too short-lived.
const USUAL_KINDS: &str = "deployment statefulset daemonset replicaset node namespace service configmap secret persistent_volume \
    persistent_volume_claim ingress network_policy resource_quota priority_class custom_resource_definition gateway_class gateway \
    http_route reference_grant";

/// Each function that an object has under a name of its own, with the one that does the work.
const SHORT_NAMES: [(&str, &str); 10] = [
    ("run", "exec"),
    ("run_all", "exec"),
    ("run_stdout", "exec"),
    ("to_pod", "cp_to"),
    ("from_pod", "cp_from"),
    ("fetch", "logs"),
    ("tail", "logs"),
    ("annotations", "node_annotations"),
    ("add_annotation", "node_add_annotation"),
    ("remove_annotation", "node_remove_annotation"),
];

/// What stands under `kubernetes`.
#[derive(Arguments)]
struct Declaration {
    /// `discover`, `pillar` or `merge`.
    mode: Option<Str>,
    /// The kinds to discover.
    kinds: Vec<Str>,
    /// The namespaces to discover them in. By default, all.
    namespaces: Vec<Str>,
    /// Only the objects with these labels.
    label_selector: Option<Str>,
    /// Objects that are listed, each with its `kind`, `name` and `namespace`.
    resources: Vec<Map>,
}

/// One object.
#[derive(Arguments)]
struct Address {
    /// Such as `deployment`.
    kind: Str,
    /// Its name.
    name: Str,
    /// For a kind that has namespaces.
    namespace: Option<Str>,
}

/// Returns a kind's API version and name, and whether it has namespaces.
fn describe(stem: &str) -> Result<(&'static str, &'static str, bool)> {
    if stem == "node" {
        return Ok(("v1", "Node", false));
    }
    let kind = Kind::called(stem).and_then(|kind| {
        if kind.stem == stem {
            Ok(kind)
        } else {
            Err(error!("write the kind `{stem}` as `{}`", kind.stem))
        }
    })?;
    Ok((kind.api_version, kind.kind, kind.scope == KindScope::Namespace))
}

impl Address {
    fn id(&self) -> String {
        let namespace = self.namespace.as_ref().map(|it| format!("{it}/"));
        format!("{}:{}{}", self.kind, namespace.unwrap_or_default(), self.name)
    }

    fn to_map(&self) -> Map {
        map! { "kind" => &self.kind, "name" => &self.name, "namespace" => self.namespace.clone() }
    }

    /// Returns the grains of the object. It is null if it was not looked at.
    fn grains(&self, object: &Value) -> Map {
        let section = |name| object.at("metadata").at(name).as_map().cloned().unwrap_or_default();
        // One of kubectl's holds the whole manifest, with a Secret's values.
        let is_kept = |key: &Value| {
            !["kubectl.kubernetes.io/", "deployment.kubernetes.io/"]
                .iter()
                .any(|it| key.to_str().starts_with(it))
        };
        let (grains, annotations) = (self.to_map(), section("annotations"));
        annotations.edit(|all| all.retain(|key, _| is_kept(key)));
        grains.update(&map! { "label" => section("labels"), "annotation" => annotations });
        object.given("status.phase").inspect(|phase| drop(grains.insert("phase", phase)));
        for condition in object.items("status.conditions") {
            grains.insert(format!("condition.{}", condition.text("type")), condition.at("status"));
        }
        grains
    }
}

/// Returns the id and the settings of each object that a declaration lists or finds.
pub fn discover(manager: &Scope, declaration: &Map) -> Result<Vec<(String, Map)>> {
    let declared: Declaration = Reader::parse(Args::from_map(declaration))?;
    let mode = declared
        .mode
        .as_deref()
        .unwrap_or(if declared.resources.is_empty() { "discover" } else { "pillar" })
        .to_lowercase();
    if !["discover", "pillar", "merge"].contains(&mode.as_str()) {
        bail!("`mode` must be `discover`, `pillar` or `merge`");
    }
    let mut all = std::collections::BTreeMap::new();
    let connection = manager_settings(manager)?;
    let mut add = |address: Address, object: &Value| {
        all.insert(address.id(), map! { "object" => address.to_map(), "grains" => address.grains(object), "connection" => connection.clone() });
    };
    for entry in &declared.resources {
        let mut address: Address = Reader::parse(Args::from_map(entry))?;
        match describe(&address.kind)? {
            (.., true) if address.namespace.is_none() => {
                bail!("the {} `{}` needs a `namespace`", address.kind, address.name)
            }
            (.., false) => address.namespace = None,
            _ => {}
        }
        add(address, &Value::None);
    }
    if mode != "pillar" {
        let cluster = Connect::default().cluster(manager)?;
        let kinds = if declared.kinds.is_empty() {
            USUAL_KINDS.split_whitespace().map(Str::from).collect()
        } else {
            declared.kinds
        };
        for kind in kinds {
            let (api_version, name, is_namespaced) = describe(&kind)?;
            // A cluster need not have the kinds of the Gateway API.
            let Some(resource) = cluster.find(api_version, name).plain()? else { continue };
            let mut namespaces: Vec<_> = declared
                .namespaces
                .iter()
                .filter(|_| is_namespaced)
                .map(|it| Some(it.as_str()))
                .collect();
            namespaces.extend(namespaces.is_empty().then_some(None));
            for namespace in namespaces {
                let selection = Selection {
                    namespace,
                    labels: declared.label_selector.as_deref(),
                    fields: None,
                };
                for object in cluster.list(&resource, selection).plain()? {
                    let (name, namespace) = (
                        object.text("metadata.name").into(),
                        object.given("metadata.namespace").map(Str::from),
                    );
                    add(Address { kind: kind.clone(), name, namespace }, &object);
                }
            }
        }
    }
    Ok(all.into_iter().collect())
}

/// An object that a job was sent to.
pub struct Object(Address);

impl Object {
    /// Makes the job work on the object's cluster. Returns `None` if the settings are not from [`discover`].
    pub fn open(job: &Scope, settings: &Map) -> Result<Option<Self>> {
        let Some(Value::Map(address)) = settings.get("object") else { return Ok(None) };
        confine_as_manager(
            job,
            Vec::<Map>::from_value(settings.get("connection").unwrap_or_default())?,
        );
        Reader::parse(Args::from_map(&address)).map(|address| Some(Self(address)))
    }

    /// Returns the call that a function stands for when it is sent to this object: one that takes an object
    /// gets this one.
    pub fn call(&self, function: &str, mut args: Args) -> Result<(String, Args)> {
        let Address { kind, name, namespace } = &self.0;
        let Some(short) = function.strip_prefix("kubernetes.") else {
            return Ok((function.into(), args));
        };
        let real =
            SHORT_NAMES.iter().find(|(own, _)| *own == short).map_or(short, |(_, real)| real);
        let takes = match real {
            "exec" | "cp_to" | "cp_from" | "logs" => "pod",
            "cordon" | "uncordon" | "drain" | "taint" | "untaint" | "node" => "node",
            "rollback" => "deployment",
            "scale" | "restart" => kind,
            _ if real.starts_with("node_") => "node",
            "apply" => {
                let context =
                    Option::<Map>::from_value(args.take("template_context").unwrap_or_default())?
                        .unwrap_or_default();
                let namespace = args.take("namespace").unwrap_or_else(|| namespace.clone().into());
                let whole = map! { "resource" => self.0.to_map() };
                whole.update(&context);
                if args
                    .positional
                    .first()
                    .is_some_and(|it| it.as_str().is_some_and(|it| !it.contains('\n')))
                {
                    let source = args.positional.remove(0);
                    args = args.with("source", source);
                }
                return Ok((
                    function.into(),
                    args.with("namespace", namespace).with("template_context", whole),
                ));
            }
            _ => match real.split_once('_') {
                Some(("show" | "patch" | "delete", stem)) if describe(stem).is_ok() => stem,
                _ => return Ok((function.into(), args)),
            },
        };
        if takes != kind.as_str() {
            bail!("`{function}` is for a {takes}, and this is a {kind}");
        }
        // Of the arguments that are given by position, those after the namespace go by name.
        let (before, after): (usize, &[&str]) = match real {
            "exec" => (1, &["container", "stdin"]),
            "cp_to" | "cp_from" => (2, &["container"]),
            "logs" if short == "tail" => (0, &["tail_lines", "container"]),
            "logs" => (0, &["container", "previous", "since_seconds", "tail_lines", "timestamps"]),
            "rollback" => (0, &["to_revision"]),
            _ if real.starts_with("patch_") => (0, &["patch"]),
            _ if takes == "node" => (usize::MAX, &[]),
            "scale" => (1, &[]),
            _ => (0, &[]),
        };
        let later = args.positional.split_off(before.min(args.positional.len()));
        if later.len() > after.len() {
            bail!("`{function}` takes fewer arguments here, since the {kind} is known");
        }
        args = after.iter().zip(later).fold(args, |args, (name, value)| args.with(name, value));
        if short == "tail" && args.get("tail_lines").is_none() {
            let lines = args.take("lines").unwrap_or(50.into());
            args = args.with("tail_lines", lines);
        }
        args.positional.insert(0, name.into());
        if matches!(real, "scale" | "restart") {
            args.positional.insert(0, kind.into());
        }
        Ok((
            format!("kubernetes.{real}"),
            namespace.iter().fold(args, |args, it| args.with("namespace", it)),
        ))
    }
}
