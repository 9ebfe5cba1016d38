//! What a dry run would have made by now. The server stores none of it, so it cannot answer for it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::Value;
use salar_engine::Step;

use crate::client::{Cause, Cluster, Resource, Target};

/// The [`DryRunObjects`] of a run, by the server's address.
#[derive(Default)]
struct ByServer(Mutex<HashMap<String, Arc<DryRunObjects>>>);

/// The objects that the earlier states of a dry run would have created or changed on one cluster.
#[derive(Default)]
pub struct DryRunObjects {
    objects: Mutex<Vec<Target>>,
    namespaces: Mutex<Vec<String>>,
    /// The kinds of the CRDs that would be created or changed.
    kinds: Mutex<Vec<Arc<Resource>>>,
}

impl DryRunObjects {
    /// Returns the record for `cluster` that the states of a run share.
    pub fn of(cx: &Step, cluster: &Cluster) -> Arc<Self> {
        cx.shared::<ByServer>().0.lock().entry(cluster.address()).or_default().clone()
    }

    /// Notes that an object would be created or changed.
    pub fn note(&self, target: &Target, body: &Value) {
        self.objects.lock().push(target.clone());
        if target.resource.is_namespace() {
            self.namespaces.lock().push(target.name.clone());
        } else if target.resource.is_definition() {
            self.kinds.lock().extend(Resource::defined_by(body));
        }
    }

    /// Returns the kinds of the CRDs that would be created or changed.
    pub fn kinds(&self) -> Vec<Arc<Resource>> {
        self.kinds.lock().clone()
    }

    /// Tells whether the object would be created or changed.
    pub fn has(&self, target: &Target) -> bool {
        self.objects.lock().iter().any(|it| it.name == target.name && it.id() == target.id())
    }

    fn has_namespace(&self, namespace: Option<&str>) -> bool {
        self.namespaces.lock().iter().any(|it| Some(it.as_str()) == namespace)
    }

    /// Tells whether the server refused an object only for want of what a real run would have made.
    pub fn would_provide(&self, cause: Cause, target: &Target) -> bool {
        let is_its_kind = |it: &Arc<Resource>| {
            it.api_version == target.resource.api_version && it.kind == target.resource.kind
        };
        match cause {
            Cause::NoNamespace => self.has_namespace(target.namespace.as_deref()),
            Cause::NoKind | Cause::Invalid => self.kinds.lock().iter().any(is_its_kind),
            _ => false,
        }
    }

    /// Tells whether the object may be there in a real run. Controllers put objects in a new namespace.
    pub fn may_have(&self, kind: &str, namespace: Option<&str>, name: &str) -> bool {
        let is_it = |it: &Target| {
            it.name == name
                && it.resource.is_called(kind)
                && it.namespace.as_deref().is_none_or(|own| Some(own) == namespace)
        };
        self.has_namespace(namespace) || self.objects.lock().iter().any(is_it)
    }
}
