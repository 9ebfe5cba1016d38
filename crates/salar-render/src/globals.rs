//! The global functions that Salt adds to Jinja.

use salar_data::limits::Budget;
use salar_data::{Args, Error, Map, Result, Value, bail};
use salar_jinja::python::{self, bind};
use salar_jinja::{Global, State, objects};

pub fn named(name: &str) -> Option<Global> {
    Some(match name {
        "raise" => |_, args| {
            let ([message], []) = bind(args, ["msg"], [])?;
            Err(Error::new(python::to_str(&message)?.as_str()))
        },
        "odict" => |_, args| Ok(Map::ordered(objects::dict(args)?.entries()).into()),
        "ifelse" => if_else,
        "show_full_context" => |state, args| {
            bind(args, [], [])?;
            simplified(&state.variables().into(), &mut Budget::default())
        },
        _ => return None,
    })
}

/// Implements `ifelse(target, value, ..., default)`, which returns the value of the first target
/// that matches.
fn if_else(state: &mut State, args: Args) -> Result<Value> {
    const DEFAULT: &str = "SALT_IFELSE_FUNCTION_DEFAULT";
    let (pairs, [default]) = args.positional.as_chunks() else {
        bail!("expected pairs of a target and a value, and then a default");
    };
    let choices = pairs.iter().filter_map(|[target, value]| match target {
        Value::Bool(matches) => matches.then(|| ("*".into(), value)),
        _ => Some((target.clone(), value)),
    });
    let lookup: Map = choices.chain([(DEFAULT.into(), default)]).collect();
    let args = Args { positional: vec![lookup.into()], named: args.named };
    state.host().call("match.filter_by", args.with("default", DEFAULT))
}

/// Returns the data with the `repr` of each object in its place.
fn simplified(value: &Value, budget: &mut Budget) -> Result<Value> {
    match value {
        Value::List(list) | Value::Tuple(list) => budget.within(list.len(), |budget| {
            list.items().iter().map(|item| simplified(item, budget)).collect()
        }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            let entry =
                |(key, value): (&Value, &Value)| Ok((key.clone(), simplified(value, budget)?));
            map.entries().iter().map(entry).collect::<Result<Map>>().map(Value::Map)
        }),
        Value::Object(_) | Value::Bytes(_) => Ok(format!("{value:?}").into()),
        _ => Ok(value.clone()),
    }
}
