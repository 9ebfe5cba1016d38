//! One document, checked and made ready to send.

use salar_data::{Context, Map, Result, Value, bail, base64, error};

use crate::fields::Fields;
use crate::secret;

/// A document that describes one object, checked and ready to send.
pub struct Manifest {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    /// A map of its own, which holds only what JSON can.
    pub body: Value,
    /// "document 2 of salt://web.yaml"
    pub place: String,
}

impl Manifest {
    /// Checks a document and prepares it for sending. `namespace` is used if the document names
    /// none.
    pub fn new(document: &Value, namespace: Option<&str>, place: String) -> Result<Self> {
        let body = prepared(document).context(|| &place)?;
        Ok(Self {
            api_version: body.text("apiVersion"),
            kind: body.text("kind"),
            name: body.text("metadata.name"),
            namespace: body.given("metadata.namespace").or(namespace.map(Into::into)),
            body,
            place,
        })
    }

    /// Returns the body's own `metadata`, so that a change to the map changes the manifest.
    pub fn metadata(&self) -> Map {
        self.body.at("metadata").as_map().cloned().unwrap_or_default()
    }

    /// Leaves a field out, if it is there. A step into a list is an index.
    pub fn omit(&self, steps: &[&str]) {
        let Some((last, steps)) = steps.split_last() else { return };
        let enter = |value: Value, step: &&str| {
            value.get(step).or_else(|| value.as_list()?.get(step.parse().ok()?))
        };
        match (steps.iter().try_fold(self.body.clone(), enter), last.parse::<usize>()) {
            (Some(Value::Map(map)), _) => drop(map.remove(*last)),
            (Some(Value::List(list)), Ok(index)) if index < list.len() => {
                drop(list.edit(|it| it.remove(index)))
            }
            _ => {}
        }
    }
}

fn prepared(document: &Value) -> Result<Value> {
    document.check_size()?;
    let document = document.deep_copy()?;
    let Some(map) = document.as_map() else {
        bail!("a manifest must be a map, and this is {}", document.kind())
    };
    let required = ["apiVersion", "kind", "metadata.name"];
    let lacking: Vec<_> = required
        .iter()
        .filter(|it| document.given(it).is_none())
        .map(|it| format!("`{it}`"))
        .collect();
    if !lacking.is_empty() {
        bail!(
            "{} {} missing",
            lacking.join(" and "),
            if lacking.len() == 1 { "is" } else { "are" }
        );
    }
    for field in required.into_iter().chain(["metadata.namespace"]) {
        let value = document.at(field);
        if !matches!(value, Value::Str(_) | Value::None) {
            return Err(error!("`{field}` is {}, not text", value.kind()).hint("put it in quotes"));
        }
    }
    if let Value::Map(metadata) = document.at("metadata") {
        // An exported object has these, and the server takes neither.
        metadata.remove("managedFields");
        metadata.remove("creationTimestamp");
    }
    if let Value::Map(annotations) = document.at("metadata.annotations") {
        annotations.remove(secret::LAST_APPLIED);
    }
    if document.text("apiVersion") == "v1" && document.text("kind") == "Secret" {
        secret::fold_string_data(map)?;
    }
    as_json(&document)
}

/// Returns a copy whose keys are text and whose bytes are Base64. The caller must have checked the
/// value's size.
pub fn as_json(value: &Value) -> Result<Value> {
    let key = |key: &Value| key.as_bool().map_or_else(|| key.to_string(), |flag| flag.to_string());
    Ok(match value {
        Value::Map(map) => map
            .entries()
            .iter()
            .map(|(k, v)| Ok((key(k), as_json(v)?)))
            .collect::<Result<Map>>()?
            .into(),
        Value::List(list) | Value::Tuple(list) => {
            list.items().iter().map(as_json).collect::<Result<_>>()?
        }
        Value::Bytes(bytes) => base64::encode(bytes).into(),
        Value::Object(object) => as_json(&object.to_data()?)?,
        Value::Float(number) if !number.is_finite() => bail!("JSON has no number `{value}`"),
        scalar => scalar.clone(),
    })
}
