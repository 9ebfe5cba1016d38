use salar_data::limits::Budget;
use salar_data::{Args, List, Map, Result, Str, Value, bail, error, keypath, map};
use salar_jinja::objects::{defined, usable};
use salar_jinja::python::{self, bind, expect_map, expect_str, members};
use salar_jinja::{Filter, State};

use super::{plain, text};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "traverse" => |_, data, args| {
            let ([path], [default, delimiter]) = bind(args, ["key"], ["default", "delimiter"])?;
            Ok(keypath::get_by(defined(&data)?, usable(&path)?, &delimiter_of(delimiter)?)
                .or(default)
                .into())
        },
        "set_dict_key_value" => |_, data, args| {
            let Destination { parent, key, value, .. } = destination(&data, args)?;
            parent.insert(key, value);
            Ok(data)
        },
        "update_dict_key_value" => |state, data, args| change(state, data, args, "update"),
        "append_dict_key_value" => |state, data, args| change(state, data, args, "append"),
        "extend_dict_key_value" => |state, data, args| change(state, data, args, "extend"),
        "compare_dicts" => compare,
        "to_entries" => |_, value, args| plain(&value, args, to_entries),
        "from_entries" => |_, value, args| plain(&value, args, from_entries),
        "mysql_to_dict" => table_to_map,
        "json_encode_dict" | "json_decode_dict" => {
            |_, value, args| encode_all(&expect_map(&value)?.clone().into(), args)
        }
        "json_encode_list" | "json_decode_list" => {
            |_, value, args| encode_all(&members(&value)?.into(), args)
        }
        _ => return None,
    })
}

fn delimiter_of(argument: Option<Value>) -> Result<Str> {
    match argument.as_ref().map(expect_str).transpose()? {
        Some(delimiter) if delimiter.is_empty() => bail!("the delimiter cannot be empty"),
        delimiter => Ok(delimiter.cloned().unwrap_or_else(|| ":".into())),
    }
}

/// The map and key that a path leads to, and the value for them.
struct Destination {
    parent: Map,
    key: Str,
    value: Value,
    /// Whether new maps are ordered ones.
    is_ordered: bool,
}

fn new_map(is_ordered: bool) -> Map {
    if is_ordered { Map::ordered(Default::default()) } else { Map::new() }
}

fn destination(data: &Value, args: Args) -> Result<Destination> {
    let ([path, value], [delimiter, ordered]) =
        bind(args, ["keys", "value"], ["delimiter", "ordered_dict"])?;
    let (delimiter, is_ordered) = (delimiter_of(delimiter)?, python::flag(ordered)?);
    let mut steps: Vec<_> = expect_str(&path)?.split(delimiter.as_str()).collect();
    let key = steps.pop().unwrap_or_default().into();
    let parent = steps.into_iter().fold(expect_map(data)?.clone(), |parent, step| {
        let child = parent
            .get(step)
            .and_then(|child| child.as_map().cloned())
            .unwrap_or_else(|| new_map(is_ordered));
        parent.insert(step, child.clone());
        child
    });
    Ok(Destination { parent, key, value, is_ordered })
}

fn change(state: &mut State, data: Value, args: Args, method: &str) -> Result<Value> {
    let Destination { parent, key, value, is_ordered } = destination(&data, args)?;
    let empty = || if method == "update" { new_map(is_ordered).into() } else { List::new().into() };
    let target = python::given(parent.get(&key)).unwrap_or_else(empty);
    parent.insert(&key, &target);
    match state.call_method(&target, &method.into(), Args::new().arg(value))? {
        Some(_) => Ok(data),
        None => bail!("cannot {method} `{key}`, which holds {}", target.kind()),
    }
}

fn compare(_: &mut State, old: Value, args: Args) -> Result<Value> {
    let ([new], []) = bind(args, ["new"], [])?;
    let (old, new, changes) = (expect_map(&old)?, expect_map(&new)?, Map::new());
    for key in new.keys().into_iter().chain(old.keys()) {
        let change = match (old.lookup(&key), new.lookup(&key)) {
            (Some(old), None) => map! { "new" => "", "old" => old },
            (old, new) if old != new => {
                map! { "old" => old.unwrap_or_else(|| "".into()), "new" => new }
            }
            _ => continue,
        };
        changes.insert(key, change);
    }
    Ok(changes.into())
}

fn to_entries(value: &Value) -> Result<Value> {
    let entry = |key: Value, value: &Value| map! { "key" => key, "value" => value };
    Ok(match defined(value)? {
        Value::Map(map) => {
            map.entries().iter().map(|(key, value)| entry(key.clone(), value)).collect()
        }
        Value::List(list) => {
            list.items().iter().enumerate().map(|(index, item)| entry(index.into(), item)).collect()
        }
        other => bail!("expected a map or a list, found {}", other.kind()),
    })
}

fn from_entries(entries: &Value) -> Result<Map> {
    let map = Map::new();
    for entry in members(entries)? {
        let fields = expect_map(&entry)?.entries();
        let field = |name: &str| {
            fields.iter().rfind(|(key, _)| key.to_str().eq_ignore_ascii_case(name)).map(|(_, v)| v)
        };
        if let Some(key) = ["key", "name"].into_iter().filter_map(field).find(|key| key.is_truthy())
        {
            python::check_key(key)?;
            map.insert(key, field("value"));
        }
    }
    Ok(map)
}

/// Returns the lines of a table that `mysql` printed, as rows under their `key` column.
fn table_to_map(_: &mut State, lines: Value, args: Args) -> Result<Value> {
    let ([key], []) = bind(args, ["key"], [])?;
    let (rows, mut headings) = (Map::new(), Vec::new());
    for line in members(&lines)?.iter().filter(|line| line.is_truthy()) {
        let line = expect_str(line)?;
        let mut cells: Vec<Value> =
            line.split('|').skip(1).map(|cell| cell.trim().into()).collect();
        if line.starts_with('+') || cells.pop().is_none() {
            continue;
        }
        if headings.is_empty() {
            headings = cells;
            continue;
        }
        let cell = |(heading, cell): (&Value, &Value)| {
            text::to_number(cell).map(|cell| (heading.clone(), cell))
        };
        let row = headings.iter().zip(&cells).map(cell).collect::<Result<Map>>()?;
        rows.insert(
            row.lookup(&key).ok_or_else(|| error!("the table has no column `{key}`"))?,
            row,
        );
    }
    Ok(rows.into())
}

/// Implements the filters that encode all of a list or map. Despite their names, these filters turn
/// every string into bytes.
fn encode_all(value: &Value, args: Args) -> Result<Value> {
    let names = ["encoding", "errors", "keep", "preserve_dict_class", "preserve_tuples"];
    let ([], [encoding, errors, keep, _, keeps_tuples]) = bind(args, [], names)?;
    let (keeps_failures, keeps_tuples) = (python::flag(keep)?, python::flag(keeps_tuples)?);
    let encode = |value: &Value| match value.as_str().map(|t| text::encode(t, &encoding, &errors)) {
        Some(result) if result.is_ok() || !keeps_failures => result,
        _ => Ok(value.clone()),
    };
    map_scalars(value, &encode, keeps_tuples, &mut Budget::default())
}

/// Returns a copy in which `change` has replaced every key and every scalar.
pub fn map_scalars(
    value: &Value,
    change: &dyn Fn(&Value) -> Result<Value>,
    keeps_tuples: bool,
    budget: &mut Budget,
) -> Result<Value> {
    let inner =
        |value: &Value, budget: &mut Budget| map_scalars(value, change, keeps_tuples, budget);
    match value {
        Value::List(list) | Value::Tuple(list) => budget.within(list.len(), |budget| {
            let items =
                list.items().iter().map(|item| inner(item, budget)).collect::<Result<List>>()?;
            Ok(if keeps_tuples && matches!(value, Value::Tuple(_)) {
                Value::Tuple(items)
            } else {
                items.into()
            })
        }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            let entry =
                |(key, value): (&Value, &Value)| Ok((inner(key, budget)?, inner(value, budget)?));
            map.entries().iter().map(entry).collect::<Result<Map>>().map(Value::Map)
        }),
        scalar => change(scalar),
    }
}
