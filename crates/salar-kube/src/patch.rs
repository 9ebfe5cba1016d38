//! The three kinds of patch.

use salar_data::{Arguments, Map, Result, Str, Value, bail, error};

use crate::client::{Cluster, Target};
use crate::manifest::as_json;

const STRATEGIC: &str = "application/strategic-merge-patch+json";
const MERGE: &str = "application/merge-patch+json";
pub const JSON: &str = "application/json-patch+json";
const TYPES: [(&str, &str); 5] = [
    ("strategic", STRATEGIC),
    ("merge", MERGE),
    ("json-merge", MERGE),
    ("json", JSON),
    ("json-patch", JSON),
];

/// The body of a patch, with its media type and its field manager.
pub struct Patch {
    pub content_type: &'static str,
    pub body: Value,
    pub manager: Option<Str>,
}

impl Patch {
    /// Makes a JSON patch of these operations.
    pub fn json(operations: Vec<Map>) -> Self {
        Self { content_type: JSON, body: operations.into(), manager: None }
    }

    /// Makes a strategic merge patch, which only the server's own kinds take.
    pub fn strategic(body: impl Into<Value>) -> Self {
        Self { content_type: STRATEGIC, ..Self::merge(body) }
    }

    /// Makes a JSON merge patch.
    pub fn merge(body: impl Into<Value>) -> Self {
        Self { content_type: MERGE, body: body.into(), manager: None }
    }
}

#[derive(Arguments)]
pub struct Patching {
    /// The object's kind.
    pub kind: Str,
    /// The object's name.
    pub name: Str,
    /// A map, or for a JSON patch a list of operations.
    patch: Value,
    /// By default, the one that the cluster prefers for the kind.
    api_version: Option<Str>,
    /// Required for a kind that has namespaces.
    pub namespace: Option<Str>,
    /// `strategic`; `merge` or `json-merge`; `json` or `json-patch`.
    #[arg(default = "strategic")]
    patch_type: Str,
    /// The owner of the fields that it changes. By default, `salar`.
    field_manager: Option<Str>,
}

impl Patching {
    /// Checks that the patch fits `patch_type`, and returns it ready to send.
    pub fn patch(&self) -> Result<Patch> {
        let word = &self.patch_type;
        let Some((_, content_type)) = TYPES.into_iter().find(|(name, _)| *name == word.as_str())
        else {
            let names = TYPES.map(|(name, _)| format!("`{name}`")).join(", ");
            return Err(
                error!("there is no patch type `{word}`").hint(format!("the types are {names}"))
            );
        };
        self.patch.check_size()?;
        let body = as_json(&self.patch)?;
        match (&body, content_type) {
            (Value::List(_), JSON) | (Value::Map(_), STRATEGIC | MERGE) => {}
            (other, JSON) => {
                bail!("a `{word}` patch must be a list of operations, not {}", other.kind())
            }
            (other, _) => bail!("a `{word}` patch must be a map, not {}", other.kind()),
        }
        Ok(Patch { content_type, body, manager: self.field_manager.clone() })
    }

    pub fn target(&self, cluster: &Cluster) -> Result<Target> {
        cluster.target(&self.api_version, &self.kind, &self.namespace, &self.name)
    }
}
