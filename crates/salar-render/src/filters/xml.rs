//! The `xml` filter: a map's scalars are attributes, and its maps and lists are child elements.

use salar_data::limits::{Budget, check_text};
use salar_data::{Args, Result, Value, bail};
use salar_jinja::python::{self, bind};

use super::formats::markup;

pub fn to_xml(value: &Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let entries = python::expect_map(value)?.entries();
    // A document has one root, and Salt takes the last.
    let Some((name, content)) =
        entries.iter().next_back().filter(|(_, content)| content.as_list().is_none())
    else {
        bail!("expected a map whose key names the root element");
    };
    let mut out = String::from("<?xml version=\"1.0\" ?>\n");
    element(name, content, 0, &mut out, &mut Budget::default())?;
    Ok(markup(out))
}

fn xml_name(name: &Value) -> Result<&str> {
    let name = python::expect_str(name)?;
    let starts_well = name.starts_with(|c: char| c == '_' || c.is_alphabetic());
    if !starts_well || !name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c)) {
        bail!("{name:?} is not a name in XML");
    }
    Ok(name)
}

fn escaped(value: &Value) -> Result<String> {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    Ok(escapes
        .iter()
        .fold(python::to_str(value)?.to_string(), |text, (c, escape)| text.replace(*c, escape)))
}

fn element(
    name: &Value,
    content: &Value,
    depth: usize,
    out: &mut String,
    budget: &mut Budget,
) -> Result<()> {
    if let Some(list) = content.as_list() {
        return budget.within(list.len(), |budget| {
            list.items().iter().try_for_each(|item| element(name, item, depth, out, budget))
        });
    }
    let (name, margin) = (xml_name(name)?, " ".repeat(depth));
    out.extend([&margin, "<", name]);
    let mut inner = String::new();
    if let Value::Map(map) = content {
        let mut children = String::new();
        for (key, value) in map.entries().iter() {
            if matches!(value, Value::Map(_) | Value::List(_)) {
                budget.within(1, |budget| element(key, value, depth + 1, &mut children, budget))?;
            } else {
                out.extend([" ", xml_name(key)?, "=\"", &escaped(value)?, "\""]);
            }
        }
        if !children.is_empty() {
            inner = ["\n", &children, &margin].concat();
        }
    } else {
        inner = escaped(content)?;
    }
    if inner.is_empty() {
        out.push_str("/>\n");
    } else {
        out.extend([">", &inner, "</", name, ">\n"]);
    }
    check_text(out.len())
}
