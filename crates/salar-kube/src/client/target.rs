//! The address of one object.

use std::fmt;
use std::sync::Arc;

use salar_data::{Result, bail, error};

use super::{Resource, encoded};

/// The address of one object: its kind, its namespace and its name.
#[derive(Clone)]
pub struct Target {
    pub resource: Arc<Resource>,
    /// `None` exactly when its kind has no namespaces.
    pub namespace: Option<String>,
    pub name: String,
}

/// The identity of an object, which is the same in every version of its API.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

/// Fails unless `text` can be one segment of a path. The server decodes a path before it splits it,
/// so percent-encoding would not help.
pub(super) fn check_segment(what: &str, text: &str) -> Result<()> {
    if matches!(text, "" | "." | "..") || text.contains(['/', '%']) {
        bail!("`{text}` cannot be {what}");
    }
    Ok(())
}

impl Target {
    /// Checks the names and makes the address. `namespace` is ignored for a kind that has no
    /// namespaces.
    pub fn new(resource: Arc<Resource>, namespace: Option<&str>, name: &str) -> Result<Self> {
        check_segment("the name of an object", name)?;
        let namespace = match namespace.filter(|name| !name.is_empty()) {
            _ if !resource.is_namespaced => None,
            Some(namespace) => {
                check_segment("a namespace", namespace).map(|()| Some(namespace.into()))?
            }
            None => {
                return Err(error!("the {} `{name}` needs a namespace", resource.kind)
                    .hint("set `namespace`"));
            }
        };
        Ok(Self { resource, namespace, name: name.into() })
    }

    pub fn id(&self) -> Id {
        let group = self.resource.group().into();
        let kind = self.resource.kind.clone();
        Id { group, kind, namespace: self.namespace.clone(), name: self.name.clone() }
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.resource.path(self.namespace.as_deref()), encoded(&self.name))
    }
}

/// `apps/v1/Deployment/shop/web`
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/", self.resource.api_version, self.resource.kind)?;
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        f.write_str(&self.name)
    }
}
