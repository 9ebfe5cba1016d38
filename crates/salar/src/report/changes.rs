//! A state's `changes`, made readable: diffs in colour, and `old` and `new` on one line.

use std::fmt::Write;

use anstyle::Style;
use salar_data::{Map, Value, yaml};

use crate::console::{CYAN, DIM, GREEN, Paint, RED, defused};

/// Deeper than this, a value is printed on one line.
const DEEPEST: usize = 40;

/// Returns a value on one line, as it would be written in YAML.
pub(super) fn spelt(value: &Value) -> String {
    let style =
        yaml::Style { width: -1, sort_keys: false, ..yaml::Style::filter(yaml::Layout::Flow) };
    let text = yaml::dump(value, &style).unwrap_or_else(|_| value.to_string());
    defused(&text).into_owned()
}

/// Tells whether an entry says nothing that the comment does not.
pub(super) fn is_idle(key: &Value, value: &Value) -> bool {
    *key == "pid" || *key == "retcode" || *value == ""
}

pub(super) fn describe(text: &mut String, changes: &Map, indent: usize, paint: Paint) {
    for (key, value) in changes.entries().iter().filter(|(key, value)| !is_idle(key, value)) {
        let key = key.to_str();
        let label = format!("{:indent$}{}", "", paint.on(DIM, format!("{}:", defused(&key))));
        let _ = match value {
            Value::Str(diff) if key == "diff" && diff.contains("\n@@") => {
                let hunks = diff.lines().skip_while(|line| !line.starts_with("@@"));
                write_lines(text, hunks, indent, paint, diff_style)
            }
            Value::Str(lines) if lines.contains('\n') => {
                let _ = writeln!(text, "{label}");
                write_lines(text, lines.lines(), indent + 2, paint, |_| Style::new())
            }
            Value::Str(line) => writeln!(text, "{label} {}", defused(line)),
            Value::Map(map) if indent < DEEPEST && !map.is_empty() => {
                let mut one_side = |style, mark, value: &Value| {
                    let line = format!("{mark} {}: {}", defused(&key), spelt(value));
                    write_lines(text, line.lines(), indent, paint, style)
                };
                match (map.get("old"), map.get("new"), map.len()) {
                    (Some(Value::None), Some(new), 2) => one_side(|_| GREEN, '+', &new),
                    (Some(old), Some(Value::None), 2) => one_side(|_| RED, '-', &old),
                    (Some(old), Some(new), 2)
                        if old.as_map().is_none() && new.as_map().is_none() =>
                    {
                        let (old, new) = (paint.on(RED, spelt(&old)), paint.on(GREEN, spelt(&new)));
                        writeln!(text, "{label} {old} -> {new}")
                    }
                    _ => writeln!(text, "{label}").map(|()| describe(text, map, indent + 2, paint)),
                }
            }
            other => writeln!(text, "{label} {}", spelt(other)),
        };
    }
}

fn write_lines<'a>(
    text: &mut String,
    mut lines: impl Iterator<Item = &'a str>,
    indent: usize,
    paint: Paint,
    style: fn(&str) -> Style,
) -> std::fmt::Result {
    lines.try_for_each(|line| {
        writeln!(text, "{:indent$}{}", "", paint.on(style(line), defused(line)))
    })
}

fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => CYAN,
        _ => Style::new(),
    }
}
