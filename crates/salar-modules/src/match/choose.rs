use salar_data::target::Kind;
use salar_data::{Arguments, Map, Result, Str, Value, bail};
use salar_engine::{Call, Function};

use super::matchers::matches;
use crate::support::filter_by::lay_over;

#[derive(Arguments)]
struct Matcher {
    /// The kind of the expressions, such as `glob` or `grain`.
    #[arg(default = "compound")]
    tgt_type: Str,
    /// An id to use in place of this machine's.
    minion_id: Option<Str>,
}

impl Matcher {
    fn matches(&self, cx: &Call, expression: &Value) -> Result<bool> {
        let kind = Kind::parse(self.tgt_type.trim_end_matches('_'))?;
        matches(cx, expression, kind, ":", self.minion_id.as_ref())
    }
}

#[derive(Arguments)]
struct Overrides {
    /// A map to lay over the value that matches, in place.
    merge: Option<Value>,
    /// Add to lists instead of replacing them.
    #[arg(default)]
    merge_lists: bool,
}

impl Overrides {
    fn apply(&self, value: &Value) -> Result<Value> {
        lay_over(value.clone(), self.merge.as_ref(), self.merge_lists)
    }
}

/// Return the value of the first target expression that matches.
#[derive(Arguments)]
pub struct FilterBy {
    /// Values by target expression.
    lookup: Map,
    #[arg(flatten)]
    matcher: Matcher,
    #[arg(flatten)]
    overrides: Overrides,
    /// The key of the value to return when nothing matches.
    #[arg(default = "default")]
    default: Value,
}

impl Function for FilterBy {
    fn call(self, cx: &Call) -> Result<Value> {
        for (expression, value) in self.lookup.entries().iter() {
            if self.matcher.matches(cx, expression)? {
                return self.overrides.apply(value);
            }
        }
        Ok(self.lookup.lookup(&self.default).into())
    }
}

/// Return a key for each of its target expressions that matches, or null if none does.
#[derive(Arguments)]
pub struct SearchBy {
    /// Lists of target expressions, by any key.
    lookup: Map,
    #[arg(flatten)]
    matcher: Matcher,
}

impl Function for SearchBy {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut keys = Vec::new();
        for (key, expressions) in self.lookup.entries().iter() {
            for expression in expressions.one_or_many() {
                keys.extend(self.matcher.matches(cx, &expression)?.then(|| key.clone()));
            }
        }
        Ok((!keys.is_empty()).then_some(keys).into())
    }
}

/// Return the value after the first condition that holds, or else the last value.
#[derive(Arguments)]
pub struct Ifelse {
    /// Conditions and values by turns, and then the default. A condition is a target expression
    /// or a boolean.
    #[arg(rest)]
    args: Vec<Value>,
    #[arg(flatten)]
    matcher: Matcher,
    #[arg(flatten)]
    overrides: Overrides,
}

impl Function for Ifelse {
    fn call(self, cx: &Call) -> Result<Value> {
        let (branches, [default]) = self.args.as_chunks::<2>() else {
            bail!("the last argument must be a default, so their number must be odd");
        };
        for [condition, value] in branches {
            if condition.as_bool().map_or_else(|| self.matcher.matches(cx, condition), Ok)? {
                return self.overrides.apply(value);
            }
        }
        Ok(default.clone())
    }
}
