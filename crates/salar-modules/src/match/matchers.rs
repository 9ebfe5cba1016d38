use salar_data::target::{Kind, Subject, Target};
use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::{Call, Function};

/// Tells whether an expression matches the minion. A malformed expression is logged, and matches
/// nothing.
pub fn matches(
    cx: &Call,
    expression: &Value,
    kind: Kind,
    delimiter: &str,
    id: Option<&Str>,
) -> Result<bool> {
    let expression = match expression.as_list() {
        Some(words) => {
            let words: Vec<_> = words.items().iter().map(Value::to_str).collect();
            words.join(if kind == Kind::List { "," } else { " " })
        }
        None => expression.to_string(),
    };
    let nodegroups = &cx.settings().machine.nodegroups;
    let target = match Target::with_delimiter(&expression, kind, delimiter, nodegroups) {
        Ok(target) => target,
        Err(error) => {
            log::warn!("the target `{expression}` matches nothing: {error}");
            return Ok(false);
        }
    };
    let pillar = &if target.reads_pillar() { cx.pillar()? } else { Map::new() };
    let id = &id.filter(|id| !id.is_empty()).cloned().unwrap_or_else(|| cx.id());
    let (grains, resource) = (&cx.grains()?, cx.machine().resource());
    target.matches(&Subject { id, grains, pillar, nodegroups, resource })
}

/// Tell whether the id matches a glob, a regular expression, a list or a compound expression.
#[derive(Arguments)]
pub struct ById<const KIND: usize> {
    /// The expression.
    tgt: Value,
    /// An id to use in place of this machine's.
    minion_id: Option<Str>,
}

impl<const KIND: usize> Function for ById<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        matches(cx, &self.tgt, Kind::NAMES[KIND].1, ":", self.minion_id.as_ref()).map(Value::Bool)
    }
}

/// Tell whether a grain or a pillar value matches a glob, or with `_pcre` a regular expression.
#[derive(Arguments)]
pub struct ByKey<const KIND: usize> {
    /// The path and then the pattern, as in `os:Deb*`.
    tgt: Value,
    /// What separates the steps of the path, and the pattern.
    #[arg(default = ":")]
    delimiter: Str,
}

impl<const KIND: usize> Function for ByKey<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        matches(cx, &self.tgt, Kind::NAMES[KIND].1, &self.delimiter, None).map(Value::Bool)
    }
}

/// Tell whether this machine has an address, or one in a network.
#[derive(Arguments)]
pub struct Ipcidr {
    /// An address, or a network such as `10.0.0.0/8`.
    tgt: Value,
}

impl Function for Ipcidr {
    fn call(self, cx: &Call) -> Result<Value> {
        matches(cx, &self.tgt, Kind::Ipcidr, ":", None).map(Value::Bool)
    }
}
