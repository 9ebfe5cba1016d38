//! The kinds that have states and functions of their own, as in saltext.kubernetes.

pub mod shorthand;

use salar_data::{Context, FromValue, Map, Result, Value, bail, error, map};

use crate::fields::Fields;
use crate::manifest::Manifest;
use crate::sources::Rendering;

/// A kind that has its own states, such as `STEM_present`, and functions, such as `show_STEM`.
pub struct Kind {
    pub stem: &'static str,
    /// The name of the function that lists them.
    plural: &'static str,
    pub api_version: &'static str,
    pub kind: &'static str,
    pub scope: Scope,
    pub content: Content,
}

/// The scope of a kind's objects: one namespace, or the whole cluster.
#[derive(PartialEq, Eq)]
pub enum Scope {
    Namespace,
    Cluster,
}

/// The place in a manifest where a state's `spec` or `data` goes.
#[derive(PartialEq, Eq)]
pub enum Content {
    Spec,
    /// The kind has no `spec`: its fields stand beside `metadata`.
    Top,
    Data,
}

/// Hands the table of kinds to a macro.
macro_rules! with_kinds {
    ($consumer:ident) => {
        $consumer! {
            cluster_role cluster_roles: "rbac.authorization.k8s.io/v1" ClusterRole, Cluster, Top;
            cluster_role_binding cluster_role_bindings: "rbac.authorization.k8s.io/v1" ClusterRoleBinding, Cluster, Top;
            configmap configmaps: "v1" ConfigMap, Namespace, Data;
            cron_job cron_jobs: "batch/v1" CronJob, Namespace, Spec;
            custom_resource_definition custom_resource_definitions: "apiextensions.k8s.io/v1" CustomResourceDefinition, Cluster, Spec;
            daemonset daemonsets: "apps/v1" DaemonSet, Namespace, Spec;
            deployment deployments: "apps/v1" Deployment, Namespace, Spec;
            gateway gateways: "gateway.networking.k8s.io/v1" Gateway, Namespace, Spec;
            gateway_class gateway_classes: "gateway.networking.k8s.io/v1" GatewayClass, Cluster, Spec;
            horizontal_pod_autoscaler horizontal_pod_autoscalers: "autoscaling/v2" HorizontalPodAutoscaler, Namespace, Spec;
            http_route http_routes: "gateway.networking.k8s.io/v1" HTTPRoute, Namespace, Spec;
            ingress ingresses: "networking.k8s.io/v1" Ingress, Namespace, Spec;
            job jobs: "batch/v1" Job, Namespace, Spec;
            limit_range limit_ranges: "v1" LimitRange, Namespace, Spec;
            namespace namespaces: "v1" Namespace, Cluster, Spec;
            network_policy network_policies: "networking.k8s.io/v1" NetworkPolicy, Namespace, Spec;
            persistent_volume persistent_volumes: "v1" PersistentVolume, Cluster, Spec;
            persistent_volume_claim persistent_volume_claims: "v1" PersistentVolumeClaim, Namespace, Spec;
            pod pods: "v1" Pod, Namespace, Spec;
            pod_disruption_budget pod_disruption_budgets: "policy/v1" PodDisruptionBudget, Namespace, Spec;
            priority_class priority_classes: "scheduling.k8s.io/v1" PriorityClass, Cluster, Top;
            reference_grant reference_grants: "gateway.networking.k8s.io/v1beta1" ReferenceGrant, Namespace, Spec;
            replicaset replicasets: "apps/v1" ReplicaSet, Namespace, Spec;
            resource_quota resource_quotas: "v1" ResourceQuota, Namespace, Spec;
            role roles: "rbac.authorization.k8s.io/v1" Role, Namespace, Top;
            role_binding role_bindings: "rbac.authorization.k8s.io/v1" RoleBinding, Namespace, Top;
            secret secrets: "v1" Secret, Namespace, Data;
            service services: "v1" Service, Namespace, Spec;
            service_account service_accounts: "v1" ServiceAccount, Namespace, Top;
            statefulset statefulsets: "apps/v1" StatefulSet, Namespace, Spec;
            storageclass storageclasses: "storage.k8s.io/v1" StorageClass, Cluster, Top;
        }
    };
}

pub(crate) use with_kinds;

macro_rules! kinds {
    ($($stem:ident $plural:ident: $api_version:literal $kind:ident, $scope:ident, $content:ident;)*) => {
        const KINDS: &[Kind] = &[$(Kind {
            stem: stringify!($stem),
            plural: stringify!($plural),
            api_version: $api_version,
            kind: stringify!($kind),
            scope: Scope::$scope,
            content: Content::$content,
        }),*];
    };
}

with_kinds!(kinds);

/// The parts of which a typed state or function makes its one manifest.
pub struct Parts<'a> {
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub metadata: Option<&'a Map>,
    pub spec: Option<&'a Map>,
    pub data: Option<&'a Map>,
    pub secret_type: Option<&'a str>,
    pub source: Option<&'a str>,
}

impl Parts<'_> {
    /// Returns the file that holds the whole manifest, if there is one.
    pub fn source(&self) -> Option<&str> {
        self.source.filter(|it| !it.is_empty())
    }
}

impl Kind {
    /// Returns the kind with this stem or plural.
    pub fn called(word: &str) -> Result<&'static Self> {
        let found = KINDS.iter().find(|it| it.stem == word || it.plural == word);
        found.ok_or_else(|| {
            error!("`{word}` names no kind").suggest(word, KINDS.iter().map(|it| it.stem))
        })
    }

    /// Fails unless the parts fit the kind.
    pub fn check(&self, parts: &Parts) -> Result<()> {
        let kind = self.kind;
        let [has_spec, has_data] =
            [parts.spec, parts.data].map(|it| it.is_some_and(|it| !it.is_empty()));
        match self.content {
            Content::Data if has_spec => bail!("a {kind} has `data`, not `spec`"),
            Content::Spec | Content::Top if has_data => bail!("a {kind} has `spec`, not `data`"),
            _ if parts.secret_type.is_some() && kind != "Secret" => {
                bail!("a {kind} has no `secret_type`")
            }
            _ if parts.source().is_some() && (has_spec || has_data) => {
                bail!("give `source`, or `spec` or `data`, not both")
            }
            _ => Ok(()),
        }
    }

    /// Returns the one document that `source` holds, or an empty one without a source.
    pub fn document(&self, source: Option<&str>, rendering: Rendering) -> Result<Map> {
        let rendering = Rendering { data_as_typed: self.content == Content::Data, ..rendering };
        let kind = self.kind;
        match source.map(|it| rendering.documents(it)).transpose()?.as_deref() {
            None => Ok(Map::new()),
            Some([(document @ Value::Map(map), place)]) => match document.given("kind") {
                Some(other) if other != kind => bail!("{place} is a {other}, not a {kind}"),
                _ => Ok(map.clone()),
            },
            Some(_) => Err(error!("`source` must hold one {kind}")
                .hint("`manifest_present` and `manifest_absent` take several objects")),
        }
    }

    /// Makes the manifest. It has the name of the parts, whatever name their source has.
    pub fn manifest(&self, parts: &Parts, rendering: Rendering) -> Result<Manifest> {
        self.check(parts)?;
        let document = self.document(parts.source(), rendering)?;
        let metadata = Option::<Map>::from_value(document.get("metadata").unwrap_or_default());
        let metadata = metadata.context(|| "`metadata`")?.unwrap_or_default();
        if let Some(given) = parts.metadata {
            salar_data::merge::update(&metadata, &shorthand::metadata(given)?, false)?;
        }
        let own = metadata.get("namespace").filter(Value::is_truthy).map(|it| it.to_str());
        let namespace = match (parts.namespace.filter(|it| !it.is_empty()), own.as_deref()) {
            (Some(given), Some(own)) if given != own && self.scope != Scope::Cluster => {
                return Err(error!("`namespace` is `{given}`, but the manifest names `{own}`")
                    .hint("remove one of the two"));
            }
            (given, own) => given.or(own).unwrap_or("default"),
        };
        metadata.update(&map! { "name" => parts.name, "namespace" => namespace });
        let whole =
            map! { "apiVersion" => self.api_version, "kind" => self.kind, "metadata" => () };
        whole.update(&document);
        whole.insert("metadata", metadata);
        for (key, given) in [("spec", parts.spec), ("data", parts.data)] {
            given.filter(|it| !it.is_empty()).inspect(|it| drop(whole.insert(key, (*it).clone())));
        }
        parts.secret_type.inspect(|it| drop(whole.insert("type", *it)));
        Manifest::new(
            &shorthand::expand(self, &whole)?.into(),
            None,
            format!("the {} `{}`", self.kind, parts.name),
        )
    }
}
