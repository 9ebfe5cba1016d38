use salar_data::limits::Budget;
use salar_data::{Args, Map, Result, Value, error, list};
use salar_jinja::objects::{Set, defined, has_hash};
use salar_jinja::python::{self, Comparison, Operator, bind, members};
use salar_jinja::{Filter, State};

use super::plain;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "min" => |_, value, args| plain(&value, args, |items| extreme(items, Comparison::Less)),
        "max" => |_, value, args| plain(&value, args, |items| extreme(items, Comparison::Greater)),
        "avg" => |_, value, args| plain(&value, args, average),
        "is_list" => {
            |_, value, args| plain(&value, args, |value| Ok(matches!(value, Value::List(_))))
        }
        "is_iter" => |_, value, args| plain(&value, args, is_collection),
        "sequence" => |_, value, args| {
            let is_one = value.as_list().is_some()
                || value.as_map().is_some()
                || value.as_object::<Set>().is_some();
            plain(&value, args, |value| {
                Ok(if is_one { value.clone() } else { list![value].into() })
            })
        },
        "sorted_ignorecase" => |_, value, args| {
            let mut key = |item: &Value| Ok(python::expect_str(item)?.to_lowercase().into());
            plain(&value, args, |items| python::sort_by_key(&members(items)?, false, &mut key))
        },
        "exactly_one_true" => {
            |_, value, args| plain(&value, args, |items| Ok(count_true(items)? == 1))
        }
        "exactly_n_true" => |_, value, args| {
            let ([], [amount]) = bind(args, [], ["amount"])?;
            Ok((count_true(&value)? == amount.as_ref().map_or(Ok(1), python::expect_int)?.max(0))
                .into())
        },
        "substring_in_list" => |_, part, args| {
            let ([list], []) = bind(args, ["list_to_search"], [])?;
            let search = |found, item: &Value| Ok(found || python::contains(item, &part)?);
            members(&list)?.iter().try_fold(false, search).map(Value::Bool)
        },
        "compare_lists" => compare,
        "flatten" => flatten,
        _ => return None,
    })
}

fn extreme(items: &Value, beats: Comparison) -> Result<Value> {
    python::extreme(members(items)?, beats, |item| Ok(item.clone()))?
        .ok_or_else(|| error!("the sequence is empty"))
}

fn average(value: &Value) -> Result<Value> {
    if has_hash(value) {
        return python::to_float(defined(value)?)
            .map(Value::Float)
            .ok_or_else(|| error!("expected a list or a number"));
    }
    let items = members(value)?;
    let sum = items.iter().try_fold(Value::Int(0), |sum, item| Operator::Add.apply(&sum, item))?;
    Operator::Divide.apply(&sum, &items.len().into())
}

fn is_collection(value: &Value) -> Result<bool> {
    Ok(value.as_str().is_none() && python::is_iterable(value)?)
}

fn count_true(items: &Value) -> Result<i128> {
    members(items)?.iter().map(|item| python::is_true(item).map(i128::from)).sum()
}

fn compare(_: &mut State, old: Value, args: Args) -> Result<Value> {
    let ([new], []) = bind(args, ["new"], [])?;
    let changes = Map::new();
    for (label, these, those) in [("new", &new, &old), ("old", &old, &new)] {
        let only = list![];
        for item in members(these)? {
            if !python::contains(those, &item)? {
                only.push(item);
            }
        }
        if !only.is_empty() {
            changes.insert(label, only);
        }
    }
    Ok(changes.into())
}

fn flatten(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [levels, keeps_nulls]) = bind(args, [], ["levels", "preserve_nulls"])?;
    let levels = python::given(levels).as_ref().map_or(Ok(i128::MAX), python::expect_int)?;
    let mut flat = Flat { items: Vec::new(), keeps_nulls: python::flag(keeps_nulls)? };
    flat.add_all(&value, levels, &mut Budget::default())?;
    Ok(flat.items.into())
}

struct Flat {
    items: Vec<Value>,
    keeps_nulls: bool,
}

impl Flat {
    fn add_all(&mut self, collection: &Value, levels: i128, budget: &mut Budget) -> Result<()> {
        let items = members(collection)?;
        budget.within(items.len(), |budget| {
            for item in items {
                if is_collection(&item)? && levels > 0 {
                    self.add_all(&item, levels - 1, budget)?;
                } else if self.keeps_nulls || !(item.is_none() || item == "None" || item == "null")
                {
                    self.items.push(item);
                }
            }
            Ok(())
        })
    }
}
