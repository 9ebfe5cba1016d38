use std::time::Duration;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function};

use crate::connection::Connect;
use crate::jsonpath::{JsonPath, reads_as};
use crate::live::{self, Verdict};
use crate::readiness;

/// Wait until an object has a condition or a value, and return True. It need not exist at first.
#[derive(Arguments)]
pub struct WaitFor {
    /// The object's name.
    name: Str,
    /// The object's kind.
    kind: Str,
    /// For a kind that has namespaces.
    #[arg(default = "default")]
    namespace: Str,
    /// The type of an entry in `status.conditions`, such as `Available`.
    condition: Option<Str>,
    /// The status that the condition must have. By default, `True`.
    status: Option<Str>,
    /// Instead of a condition, a path such as `{.status.phase}`. By itself, it must lead to a value that is not empty.
    jsonpath: Option<JsonPath>,
    /// What the path must lead to.
    value: Option<Str>,
    /// A regular expression to be found in what the path leads to.
    regex: Option<Str>,
    /// After this it fails.
    #[arg(default = 60)]
    timeout: Duration,
    /// By default, the kind finds it.
    api_version: Option<Str>,
    #[arg(flatten)]
    connect: Connect,
}

impl WaitFor {
    fn judge(&self, object: Option<&Value>, pattern: Option<&Pattern>, is_secret: bool) -> Verdict {
        let Some(object) = object else { return Ok(Some("it does not exist".into())) };
        let Some(path) = &self.jsonpath else {
            let condition = self.condition.as_deref().unwrap_or_default();
            return Ok(readiness::unmet(
                object,
                condition,
                self.status.as_deref().unwrap_or("True"),
            ));
        };
        let found = path.find(object);
        for value in &found {
            let is_met = match (&self.value, pattern) {
                (Some(wanted), _) => reads_as(value, wanted),
                (None, Some(pattern)) => pattern.is_found(&value.to_str())?,
                (None, None) => value.is_truthy() || value.as_float().is_some(),
            };
            if is_met {
                return Ok(None);
            }
        }
        Ok(Some(match found.first() {
            None => format!("it has nothing at `{}`", path.text),
            Some(_) if is_secret => format!("`{}` is something else", path.text),
            Some(value) => format!("`{}` is `{value}`", path.text),
        }))
    }
}

impl Function for WaitFor {
    fn call(self, cx: &Call) -> Result<Value> {
        let tests = usize::from(self.value.is_some()) + usize::from(self.regex.is_some());
        match (&self.condition, &self.jsonpath) {
            (Some(_), Some(_)) | (None, None) => bail!("give one of `condition` and `jsonpath`"),
            (Some(_), None) if tests > 0 => {
                bail!("`value` and `regex` go with `jsonpath`; a condition has a `status`")
            }
            (None, Some(_)) if self.status.as_deref().is_some_and(|it| it != "True") => {
                bail!("`status` goes with `condition`")
            }
            _ if tests > 1 => bail!("give `value` or `regex`, not both"),
            _ => {}
        }
        let pattern = self.regex.as_ref().map(|it| Pattern::new(it, Flags::NONE)).transpose()?;
        let cluster = self.connect.cluster(cx)?;
        let target = cluster.target(
            &self.api_version,
            &self.kind,
            &Some(self.namespace.clone()),
            &self.name,
        )?;
        let judge = |_, object: Option<&Value>| {
            self.judge(object, pattern.as_ref(), target.resource.is_secret())
        };
        match live::wait_until_ready(&cluster, &[&target], vec![None], self.timeout, judge).pop() {
            Some((_, error)) => Err(error.context(&target)),
            None => Ok(true.into()),
        }
    }
}
