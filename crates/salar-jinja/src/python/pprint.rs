//! Python's `pprint.pformat`: sorted keys, and one item a line for whatever is too wide.

use salar_data::limits::{Budget, check_text};
use salar_data::{List, Map, Result, Value, str_repr};

use super::{is_space, sort_by_key, split_lines};

const WIDTH: usize = 80;

pub fn pprint(value: &Value) -> Result<String> {
    let mut out = String::new();
    lay_out(&with_sorted_keys(value, &mut Budget::default())?, 0, 0, &mut out)?;
    Ok(out)
}

fn with_sorted_keys(value: &Value, budget: &mut Budget) -> Result<Value> {
    let mut each = |list: &List| {
        budget.within(list.len(), |budget| {
            list.items().iter().map(|v| with_sorted_keys(v, budget)).collect()
        })
    };
    Ok(match value {
        Value::List(list) => Value::List(each(list)?),
        Value::Tuple(list) => Value::Tuple(each(list)?),
        Value::Map(map) => {
            let by_type = |key: &Value| {
                let kind = if key.as_float().is_some() { "int" } else { key.type_name() };
                Ok(Value::tuple([kind.into(), key.clone()]))
            };
            let keys = sort_by_key(&map.keys(), false, &mut { by_type })?;
            let values = each(&keys.iter().map(|key| map.lookup(key)).collect())?;
            keys.into_iter().zip(values.items()).collect::<Map>().into()
        }
        other => other.clone(),
    })
}

fn repr(value: &Value) -> Result<String> {
    let mut text = String::new();
    value.write_repr(&mut text).map(|()| text)
}

fn fits(text: &str, taken: usize) -> bool {
    text.chars().count() + taken <= WIDTH
}

/// Writes a value into `out`. `column` is where the value starts, and `after` is the room that
/// closing brackets need.
fn lay_out(value: &Value, column: usize, after: usize, out: &mut String) -> Result<()> {
    let flat = repr(value)?;
    let unkeyed = |list: &List| list.items().into_iter().map(|item| (None, item)).collect();
    let (open, items, close): (_, Vec<_>, _) = match value {
        _ if fits(&flat, column + after) => (flat.as_str(), Vec::new(), ""),
        Value::List(list) => ("[", unkeyed(list), "]"),
        Value::Tuple(list) => ("(", unkeyed(list), if list.len() == 1 { ",)" } else { ")" }),
        Value::Map(map) => {
            ("{", map.entries().iter().map(|(k, v)| (Some(k.clone()), v.clone())).collect(), "}")
        }
        Value::Str(text) if !text.is_markup() && !text.is_empty() => {
            wrap_string(text, column, after, out);
            ("", Vec::new(), "")
        }
        _ => (flat.as_str(), Vec::new(), ""),
    };
    out.push_str(open);
    for (index, (key, item)) in items.iter().enumerate() {
        if index > 0 {
            out.extend([",\n", &" ".repeat(column + 1)]);
        }
        let label = key.as_ref().map(repr).transpose()?.map(|key| key + ": ").unwrap_or_default();
        out.push_str(&label);
        let after = if index + 1 == items.len() { after + close.len() } else { 1 };
        lay_out(item, column + 1 + label.chars().count(), after, out)?;
    }
    out.push_str(close);
    check_text(out.len())
}

/// Writes adjacent literals, split at line ends and between words.
fn wrap_string(text: &str, column: usize, after: usize, out: &mut String) {
    let is_outermost = column == 0;
    let (column, after) = if is_outermost { (1, after + 1) } else { (column, after) };
    let mut pieces = Vec::new();
    let mut end = 0;
    for (line, line_end) in split_lines(text) {
        let (mut start, stop) = (end, end + line.len() + line_end.len());
        while end < stop {
            let next =
                text[end..stop].trim_start_matches(|c| !is_space(c)).trim_start_matches(is_space);
            let word_end = stop - next.len();
            let taken = column + if word_end == text.len() { after } else { 0 };
            if end > start && !fits(&str_repr(&text[start..word_end]), taken) {
                pieces.push(str_repr(&text[start..end]));
                start = end;
            }
            end = word_end;
        }
        pieces.push(str_repr(&text[start..end]));
    }
    let joined = pieces.join(&format!("\n{}", " ".repeat(column)));
    out.push_str(&if is_outermost && pieces.len() > 1 { format!("({joined})") } else { joined });
}
