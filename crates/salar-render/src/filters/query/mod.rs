//! `json_query`: JMESPath on our own values, whose maps keep their order.

mod functions;
mod parse;

use salar_data::{Args, Map, Result, Str, Value, bail};
use salar_jinja::python::{self, Comparison, bind};
use salar_jinja::{Filter, State};

enum Query {
    Current,
    Literal(Value),
    Field(Str),
    Index(i128),
    Slice([Value; 3]),
    Flatten,
    Values,
    /// The second query applied to the result of the first.
    Then(Box<[Query; 2]>),
    /// A query applied to each item of a list, without the results that are null.
    Each(Box<Query>),
    Where(Box<Query>),
    Not(Box<Query>),
    And(Box<[Query; 2]>),
    Or(Box<[Query; 2]>),
    Compare(Comparison, Box<[Query; 2]>),
    List(Vec<Query>),
    Map(Vec<(Str, Query)>),
    Call(Str, Vec<Query>),
    /// `&query`, which a function applies itself.
    Reference(Box<Query>),
}

pub fn named(name: &str) -> Option<Filter> {
    (name == "json_query").then_some(json_query)
}

fn json_query(state: &mut State, data: Value, args: Args) -> Result<Value> {
    let ([text], []) = bind(args, ["expr"], [])?;
    parse::parse(python::expect_str(&text)?)?.apply(salar_jinja::objects::defined(&data)?, state)
}

/// Tells whether a query takes a value as true. Unlike in Python, zero is true.
fn is_true(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_)) || value.is_truthy()
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::None => "null",
        Value::Bool(_) => "boolean",
        Value::Int(_) | Value::Float(_) => "number",
        Value::Str(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
        other => other.type_name(),
    }
}

impl Query {
    fn apply(&self, value: &Value, state: &mut State) -> Result<Value> {
        state.spend(1)?;
        Ok(match (self, value) {
            (Self::Current, _) => value.clone(),
            (Self::Literal(literal), _) => literal.clone(),
            (Self::Field(name), _) => value.get(name).into(),
            (Self::Index(index), Value::List(_)) => python::item(value, &(*index).into())?.into(),
            (Self::Slice(bounds), Value::List(_)) => python::slice(value, bounds)?,
            (Self::Flatten, Value::List(list)) => {
                let items = list.items();
                state.spend(
                    items.iter().filter_map(Value::as_list).map(|inner| inner.len()).sum(),
                )?;
                items
                    .iter()
                    .flat_map(|item| {
                        item.as_list().map_or_else(|| vec![item.clone()], |l| l.to_vec())
                    })
                    .collect()
            }
            (Self::Values, Value::Map(map)) => map.entries().values().collect(),
            (Self::Then(pair), _) => pair[1].apply(&pair[0].apply(value, state)?, state)?,
            (Self::Each(query), Value::List(list)) => query
                .apply_to_each(&list.items(), state)?
                .into_iter()
                .filter(|result| !result.is_none())
                .collect(),
            (Self::Where(condition), Value::List(list)) => {
                let items = list.items();
                let verdicts = condition.apply_to_each(&items, state)?;
                items
                    .iter()
                    .zip(verdicts)
                    .filter(|(_, verdict)| is_true(verdict))
                    .map(|(item, _)| item)
                    .collect()
            }
            (Self::Not(query), _) => (!is_true(&query.apply(value, state)?)).into(),
            (Self::And(pair) | Self::Or(pair), _) => match pair[0].apply(value, state)? {
                left if is_true(&left) == matches!(self, Self::Or(_)) => left,
                _ => pair[1].apply(value, state)?,
            },
            (Self::Compare(comparison, pair), _) => {
                compare(*comparison, &pair[0].apply(value, state)?, &pair[1].apply(value, state)?)?
            }
            (Self::Call(name, arguments), _) => functions::call(name, arguments, value, state)?,
            (Self::Reference(_), _) => {
                bail!("`&` belongs in the argument of a function that takes a query")
            }
            (_, Value::None) => Value::None,
            (Self::List(queries), _) => {
                queries.iter().map(|query| query.apply(value, state)).collect::<Result<_>>()?
            }
            (Self::Map(entries), _) => {
                let entries =
                    entries.iter().map(|(key, query)| Ok((key, query.apply(value, state)?)));
                entries.collect::<Result<Map>>()?.into()
            }
            _ => Value::None,
        })
    }

    fn apply_to_each(&self, items: &[Value], state: &mut State) -> Result<Vec<Value>> {
        items.iter().map(|item| self.apply(item, state)).collect()
    }
}

fn compare(comparison: Comparison, left: &Value, right: &Value) -> Result<Value> {
    Ok(match (comparison, kind(left), kind(right)) {
        (Comparison::Equal | Comparison::NotEqual, a, b) if a != b => {
            (comparison == Comparison::NotEqual).into()
        }
        (Comparison::Equal | Comparison::NotEqual, ..)
        | (_, "number" | "string", "number" | "string") => comparison.apply(left, right)?.into(),
        _ => Value::None,
    })
}
