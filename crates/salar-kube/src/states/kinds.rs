//! The kinds that have states of their own, as in saltext.kubernetes.

use salar_data::{Result, error};
use salar_engine::{StateEntry, Step, state};

use super::absent::ManifestAbsent;
use super::patched::ObjectPatched;
use super::present::ManifestPresent;
use super::typed::{Absent, Present};

/// A kind that has its own `KIND_present` and `KIND_absent` states.
pub struct Kind {
    stem: &'static str,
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

macro_rules! kinds {
    ($($stem:ident: $api_version:literal $kind:ident, $scope:ident, $content:ident;)*) => {
        const KINDS: &[Kind] = &[$(Kind {
            stem: stringify!($stem),
            api_version: $api_version,
            kind: stringify!($kind),
            scope: Scope::$scope,
            content: Content::$content,
        }),*];

        pub const STATES: &[StateEntry] = &[
            state::<ManifestAbsent>("manifest_absent"),
            state::<ManifestPresent>("manifest_present"),
            state::<ObjectPatched>("object_patched"),
            $(
                state::<Absent>(concat!(stringify!($stem), "_absent")),
                state::<Present>(concat!(stringify!($stem), "_present")),
            )*
        ];
    };
}

kinds! {
    cluster_role: "rbac.authorization.k8s.io/v1" ClusterRole, Cluster, Top;
    cluster_role_binding: "rbac.authorization.k8s.io/v1" ClusterRoleBinding, Cluster, Top;
    configmap: "v1" ConfigMap, Namespace, Data;
    cron_job: "batch/v1" CronJob, Namespace, Spec;
    custom_resource_definition: "apiextensions.k8s.io/v1" CustomResourceDefinition, Cluster, Spec;
    daemonset: "apps/v1" DaemonSet, Namespace, Spec;
    deployment: "apps/v1" Deployment, Namespace, Spec;
    gateway: "gateway.networking.k8s.io/v1" Gateway, Namespace, Spec;
    gateway_class: "gateway.networking.k8s.io/v1" GatewayClass, Cluster, Spec;
    horizontal_pod_autoscaler: "autoscaling/v2" HorizontalPodAutoscaler, Namespace, Spec;
    http_route: "gateway.networking.k8s.io/v1" HTTPRoute, Namespace, Spec;
    ingress: "networking.k8s.io/v1" Ingress, Namespace, Spec;
    job: "batch/v1" Job, Namespace, Spec;
    limit_range: "v1" LimitRange, Namespace, Spec;
    namespace: "v1" Namespace, Cluster, Spec;
    network_policy: "networking.k8s.io/v1" NetworkPolicy, Namespace, Spec;
    persistent_volume: "v1" PersistentVolume, Cluster, Spec;
    persistent_volume_claim: "v1" PersistentVolumeClaim, Namespace, Spec;
    pod: "v1" Pod, Namespace, Spec;
    pod_disruption_budget: "policy/v1" PodDisruptionBudget, Namespace, Spec;
    priority_class: "scheduling.k8s.io/v1" PriorityClass, Cluster, Top;
    reference_grant: "gateway.networking.k8s.io/v1beta1" ReferenceGrant, Namespace, Spec;
    replicaset: "apps/v1" ReplicaSet, Namespace, Spec;
    resource_quota: "v1" ResourceQuota, Namespace, Spec;
    role: "rbac.authorization.k8s.io/v1" Role, Namespace, Top;
    role_binding: "rbac.authorization.k8s.io/v1" RoleBinding, Namespace, Top;
    secret: "v1" Secret, Namespace, Data;
    service: "v1" Service, Namespace, Spec;
    service_account: "v1" ServiceAccount, Namespace, Top;
    statefulset: "apps/v1" StatefulSet, Namespace, Spec;
    storageclass: "storage.k8s.io/v1" StorageClass, Cluster, Top;
}

impl Kind {
    /// Returns the kind that the running state is named after.
    pub fn of(cx: &Step) -> Result<&'static Self> {
        let stem = cx.chunk.function.rsplit_once('_').map(|(stem, _)| stem);
        KINDS
            .iter()
            .find(|it| Some(it.stem) == stem)
            .ok_or_else(|| error!("`{}` names no kind", cx.chunk.function))
    }
}
