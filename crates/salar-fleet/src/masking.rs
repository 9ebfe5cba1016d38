//! The copy of a job and of its return that is fit to store and to announce.

use salar_data::secrets::{Found, Secrets, is_secret_name};
use salar_data::{Map, Str, Value, map};
use salar_engine::{Registry, summary_of_diff};

use crate::fields::Fields;
use crate::job::{Work, reports_states};

impl Work {
    /// Returns the secrets among the arguments.
    pub(crate) fn secrets(&self, registry: &Registry) -> Vec<Str> {
        self.calls().iter().flat_map(|(name, args)| registry.secret_arguments(name, args)).collect()
    }

    /// Tells whether the work returns the results of states.
    pub(crate) fn is_report(&self) -> bool {
        self.function.one_or_many().iter().any(|name| reports_states(&name.to_str()))
    }

    /// Returns the copy of what the work has returned that is fit to store and to announce.
    pub(crate) fn masked(&self, value: &Value, secrets: &Secrets) -> Value {
        let first = self.arguments.one_or_many().into_iter().next().unwrap_or_default();
        let is_secret = match self.function.as_str().and_then(|name| name.split_once('.')) {
            Some(("sdb", "get")) => true,
            Some((_, "get" | "fetch" | "option")) => first.as_str().is_some_and(is_secret_name),
            _ => false,
        };
        if is_secret {
            return secrets.redact_data(&map! { "secret" => value }.into()).raw("secret");
        }
        if !self.is_report() && !self.function.to_str().starts_with("state.orch") {
            return secrets.redact_data(value);
        }
        // The keys in a state's changes are no data, so their names say nothing.
        let mut logins = Found::default();
        logins.add_logins_in(value);
        if logins.is_empty() {
            secrets.redact_value(value)
        } else {
            Secrets::apart(logins.into_iter().chain(secrets.list())).redact_value(value)
        }
    }
}

/// Returns data in which each diff is only a count of lines. After `--show-secrets`, any may be that
/// of a private file.
pub(crate) fn without_diffs(value: &Value) -> Value {
    match value {
        Value::Map(map) => {
            let entry = |(key, it): (&Value, &Value)| {
                (key.clone(), if *key == "diff" { summary_of_diff(it) } else { without_diffs(it) })
            };
            map.entries().iter().map(entry).collect::<Map>().into()
        }
        Value::List(list) => list.items().iter().map(without_diffs).collect(),
        Value::Str(text) if text.contains("\n@@ -") => summary_of_diff(value),
        other => other.clone(),
    }
}

/// Returns the results of states without the diff of any file that they have made private. A Salt
/// minion gives no other sign of who may read a file.
pub(crate) fn without_private_diffs(results: &Value) -> Value {
    let Ok(Value::Map(results)) = results.deep_copy() else { return results.clone() };
    for changes in results.entries().values().map(|result| result.map("changes")) {
        let mode = changes.text("mode").and_then(|mode| u32::from_str_radix(&mode, 8).ok());
        if let Some(diff) =
            changes.get("diff").filter(|_| mode.is_some_and(|mode| mode & 0o044 == 0))
        {
            changes.insert("diff", summary_of_diff(&diff));
        }
    }
    results.into()
}
