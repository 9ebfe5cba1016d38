//! What `{{ }}` prints: Python's `str`, except that a map's strings with line breaks or tabs are
//! written as YAML would read them back.

use salar_data::limits::{Budget, check_text};
use salar_data::yaml::{self, Layout, Quoting, Style};
use salar_data::{List, Result, Value};
use salar_jinja::python;

pub fn print(value: &Value, out: &mut String) -> Result<()> {
    write(value, true, out, &mut Budget::default())
}

/// Prints a value into `out`. An object prints as its `str` until the first list is entered, and as
/// its `repr` from there on.
fn write(value: &Value, as_str: bool, out: &mut String, budget: &mut Budget) -> Result<()> {
    let mut members = |list: &List, open, close| {
        budget.within(list.len(), |budget| {
            out.push_str(open);
            for (index, item) in list.items().iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                write(item, false, out, budget)?;
            }
            out.push_str(close);
            check_text(out.len())
        })
    };
    match value {
        Value::List(list) => members(list, "[", "]"),
        Value::Tuple(list) => members(list, "(", if list.len() == 1 { ",)" } else { ")" }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            out.push('{');
            for (index, (key, value)) in map.entries().iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                key.write_repr(out)?;
                out.push_str(": ");
                match value.as_str() {
                    Some(text) if text.contains(['\n', '\r', '\t']) => {
                        out.push_str(&double_quoted(value)?)
                    }
                    _ => write(value, as_str, out, budget)?,
                }
            }
            out.push('}');
            check_text(out.len())
        }),
        Value::Object(_) if as_str => python::write(value, out),
        _ => value.write_repr(out),
    }
}

fn double_quoted(text: &Value) -> Result<String> {
    yaml::dump(
        text,
        &Style { quoting: Some(Quoting::Double), width: -1, ..Style::filter(Layout::Flow) },
    )
}
