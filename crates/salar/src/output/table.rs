//! The `table` format: each list as a table, whose columns are the keys of its maps.

use std::collections::BTreeSet;
use std::fmt::Write;

use salar_data::Value;

use super::nested;
use crate::console::{Paint, defused};

/// A cell's text is broken at a space before it grows this wide.
const WIDTH: usize = 50;

/// Formats a value in the `table` format. What is in no list is printed as in `nested`.
pub fn render(value: &Value, indent: usize, paint: Paint) -> String {
    match value {
        Value::Map(map) => {
            let entries = map.entries();
            let mut sorted: Vec<_> = entries.iter().collect();
            sorted.sort_by_cached_key(|(key, _)| key.to_str());
            let section = |(key, value): (&Value, &Value)| {
                let inner = if value.as_list().is_some() { indent } else { indent + 4 };
                format!(
                    "{0:indent$}{1}:\n{0:indent$}----------\n{2}",
                    "",
                    defused(&key.to_str()),
                    render(value, inner, paint)
                )
            };
            sorted.into_iter().map(section).collect()
        }
        Value::List(list) | Value::Tuple(list) => draw(&rows(&list.to_vec()), indent + 4),
        scalar => nested::render(scalar, indent, false, paint),
    }
}

/// Returns the text of each cell. A list of maps gets a first row of titles.
fn rows(items: &[Value]) -> Vec<Vec<String>> {
    let maps: Option<Vec<_>> = items.iter().map(Value::as_map).collect();
    let Some(maps) = maps.filter(|maps| !maps.is_empty()) else {
        let cells =
            |item: &Value| item.as_list().map_or_else(|| vec![item.clone()], |list| list.to_vec());
        return items
            .iter()
            .map(|item| cells(item).iter().map(Value::to_string).collect())
            .collect();
    };
    let keys: BTreeSet<_> =
        maps.iter().flat_map(|map| map.keys()).map(|key| key.to_str()).collect();
    let cell = |map: &salar_data::Map, key| {
        map.entries().iter().find(|(it, _)| it.to_str() == key).map(|(_, value)| value.to_string())
    };
    let body = maps
        .iter()
        .map(|map| keys.iter().map(|key| cell(map, key.clone()).unwrap_or_default()).collect());
    [keys.iter().map(|key| title(key)).collect()].into_iter().chain(body).collect()
}

/// Turns a key such as `last_seen` into `Last Seen`.
fn title(key: &str) -> String {
    let mut text = String::new();
    for c in key.replace('_', " ").chars() {
        if text.ends_with(char::is_alphabetic) {
            text.extend(c.to_lowercase())
        } else {
            text.extend(c.to_uppercase())
        }
    }
    text
}

fn wrapped(cell: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for given in cell.lines() {
        for (place, word) in defused(given).split(' ').enumerate() {
            match lines
                .last_mut()
                .filter(|line| place > 0 && line.chars().count() + word.chars().count() < WIDTH)
            {
                Some(line) => *line += &format!(" {word}"),
                None => lines.push(word.into()),
            }
        }
    }
    lines
}

fn draw(rows: &[Vec<String>], indent: usize) -> String {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|cell| wrapped(cell)).collect()).collect();
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .flatten()
            .map(|line: &String| line.chars().count())
            .max()
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(|column: usize| width(column).unwrap_or(0))
        .collect();
    if widths.is_empty() {
        return String::new();
    }

    let rule = format!(
        "{:indent$}{}\n",
        "",
        "-".repeat(widths.iter().map(|width| width + 3).sum::<usize>() + 1)
    );
    let mut text = rule.clone();
    for row in &rows {
        for line in 0..row.iter().map(Vec::len).max().unwrap_or(0).max(1) {
            text += &" ".repeat(indent);
            for (column, width) in widths.iter().enumerate() {
                let cell =
                    row.get(column).and_then(|lines| lines.get(line)).map_or("", String::as_str);
                // Python's `center` puts the odd space on the left if the width is odd.
                let spare = width - cell.chars().count();
                let left = spare / 2 + (spare & width & 1);
                let _ = write!(text, "| {}{cell}{} ", " ".repeat(left), " ".repeat(spare - left));
            }
            text += "|\n";
        }
        text += &rule;
    }
    text
}
