//! The liberties that saltext.kubernetes's typed states and functions allow, turned into what the API takes.

use salar_data::{Context, FromValue, Map, Result, Str, Value, base64, error, map};

use super::{Content, Kind};
use crate::fields::Fields;

/// Maps whose keys are the user's own, and keep their underscores.
const FREE_FORM: [&str; 20] = [
    "annotations",
    "binaryData",
    "capacity",
    "data",
    "default",
    "defaultRequest",
    "hard",
    "labels",
    "matchLabels",
    "max",
    "maxLimitRequestRatio",
    "min",
    "nodeSelector",
    "openAPIV3Schema",
    "options",
    "overhead",
    "parameters",
    "requests",
    "stringData",
    "volumeAttributes",
];

/// The words that the API spells in capitals.
const CAPITALS: [(&str, &str); 8] = [
    ("ip", "IP"),
    ("ips", "IPs"),
    ("pid", "PID"),
    ("ipc", "IPC"),
    ("urls", "URLs"),
    ("fqdn", "FQDN"),
    ("apiv3", "APIV3"),
    ("api", "API"),
];

/// Fields that may be given as digits in quotes.
const NUMBERS: [&str; 5] = ["replicas", "port", "containerPort", "nodePort", "targetPort"];

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| match CAPITALS.iter().find(|(small, _)| *small == word) {
        Some((_, capitals)) => name + capitals,
        None => {
            name + &word
                .chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(word.chars().skip(1))
                .collect::<String>()
        }
    })
}

/// Returns a copy with the API's spelling of keys, such as `imagePullPolicy` for the Python
/// client's `image_pull_policy`.
fn respelt(value: &Value, kind: &str) -> Value {
    let field = |(key, value): (&Value, &Value)| {
        let key = camel_case(&key.to_str());
        let is_free = FREE_FORM.contains(&&*key)
            || value.as_map().is_some()
                && (key == "limits" || key == "selector" && kind == "Service");
        let value = match value.as_str().and_then(|text| text.parse::<i64>().ok()) {
            Some(number) if NUMBERS.contains(&&*key) => number.into(),
            _ if is_free => value.clone(),
            _ => respelt(value, kind),
        };
        (key, value)
    };
    match value {
        Value::Map(map) => map.entries().iter().map(field).collect::<Map>().into(),
        Value::List(list) => list.items().iter().map(|item| respelt(item, kind)).collect(),
        other => other.clone(),
    }
}

/// Tells whether `bytes` are printable text. Many words are valid Base64 by chance, but then decode
/// to control characters or to no text.
fn is_plain_text(bytes: &[u8]) -> bool {
    let is_plain = |c: char| !c.is_control() || matches!(c, '\n' | '\r' | '\t');
    str::from_utf8(bytes).is_ok_and(|text| !text.is_empty() && text.chars().all(is_plain))
}

fn secret_value(value: &Value) -> Value {
    let text = value.to_string();
    // Base64 may be wrapped over lines, but words with spaces between them are not Base64.
    let compact: String = text.lines().map(str::trim).collect();
    let decoded = base64::decode(&compact).ok().filter(|bytes| is_plain_text(bytes));
    match value {
        Value::Bytes(_) => value.clone(),
        _ if decoded.is_some_and(|bytes| base64::encode(&bytes) == compact) => compact.into(),
        _ => base64::encode(text.as_bytes()).into(),
    }
}

/// Returns one value of `data` as the API takes it.
pub fn data_value(kind: &Kind, value: &Value) -> Result<Value> {
    match value {
        Value::None => Err(error!("it has no value").hint("write `''` for empty text")),
        _ if kind.kind == "Secret" => Ok(secret_value(value)),
        Value::Bytes(_) => Str::from_value(value.clone()).map(Value::from),
        _ => Ok(value.to_string().into()),
    }
}

/// Returns `metadata` with each plain value that is not one of its fields, such as `app: web`, made a label.
pub fn metadata(given: &Map) -> Result<Map> {
    const FIELDS: [&str; 11] = [
        "name",
        "namespace",
        "generateName",
        "resourceVersion",
        "uid",
        "generation",
        "creationTimestamp",
        "finalizers",
        "labels",
        "annotations",
        "ownerReferences",
    ];
    let (metadata, labels) = (given.deep_copy()?, Map::new());
    for (key, value) in given.entries().iter() {
        if !matches!(value, Value::Map(_) | Value::List(_) | Value::None)
            && !FIELDS.contains(&&*camel_case(&key.to_str()))
        {
            metadata.remove(key);
            labels.insert(
                key,
                value.as_bool().map_or_else(|| value.to_string(), |flag| flag.to_string()),
            );
        }
    }
    if !labels.is_empty() {
        labels.update(
            &Option::<Map>::from_value(metadata.get("labels").unwrap_or_default())?
                .unwrap_or_default(),
        );
        metadata.insert("labels", labels);
    }
    Ok(metadata)
}

/// Returns a copy of `document` with the shorthands written out as the API takes them.
pub fn expand(kind: &Kind, document: &Map) -> Result<Map> {
    let document = Value::from(document.clone());
    document.check_size()?;
    let document = respelt(&document, kind.kind);
    let whole = document.as_map().cloned().unwrap_or_default();
    match (&kind.content, document.at("spec"), document.at("data")) {
        (Content::Top, Value::Map(fields), _) => {
            whole.remove("spec");
            whole.update(&fields);
        }
        (Content::Data, _, Value::Map(data)) => {
            let converted = Map::new();
            for (key, value) in data.entries().iter() {
                let value = data_value(kind, value).context(|| format!("`{key}` of `data`"))?;
                converted.insert(key.to_string(), value);
            }
            whole.insert("data", converted);
        }
        (_, Value::Map(spec), _) => complete(kind, &spec),
        _ => {}
    }
    Ok(whole)
}

fn complete(kind: &Kind, spec: &Map) {
    let fields = Value::from(spec.clone());
    let labels = fields.at("template.metadata.labels");
    if kind.api_version == "apps/v1" && !spec.contains("selector") && labels.is_truthy() {
        spec.insert("selector", map! { "matchLabels" => labels });
    }
    if kind.kind == "Service" && spec.contains("ports") {
        let port = |it: Value| {
            if it.as_map().is_some() { it } else { respelt(&map! { "port" => it }.into(), "") }
        };
        spec.insert("ports", fields.items("ports").into_iter().map(port).collect::<Value>());
    }
    let pod = fields.at(if kind.kind == "CronJob" {
        "jobTemplate.spec.template.spec"
    } else {
        "template.spec"
    });
    if let Some(pod) =
        pod.as_map().filter(|pod| kind.api_version == "batch/v1" && !pod.contains("restartPolicy"))
    {
        pod.insert("restartPolicy", "Never");
    }
}
