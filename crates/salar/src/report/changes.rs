//! A state's `changes`, made readable: diffs in colour, and `old` and `new` on one line.

use std::fmt::Write;

use anstyle::Style;
use salar_data::{Map, Value};

use crate::console::{CYAN, DIM, GREEN, Paint, RED, defused};

/// Deeper than this, a value is printed on one line.
const DEEPEST: usize = 40;

pub(super) fn describe(text: &mut String, changes: &Map, indent: usize, paint: Paint) {
    for (key, value) in changes.entries().iter() {
        let label =
            format!("{:indent$}{}", "", paint.on(DIM, format!("{}:", defused(&key.to_str()))));
        let _ = match value {
            // These say nothing that the comment does not.
            _ if *key == "pid" || *key == "retcode" || *value == "" => Ok(()),
            Value::Str(diff) if *key == "diff" && diff.contains("\n@@") => {
                let hunks = diff.lines().skip_while(|line| !line.starts_with("@@"));
                write_lines(text, hunks, indent, paint, diff_style)
            }
            Value::Str(lines) if lines.contains('\n') => {
                let _ = writeln!(text, "{label}");
                write_lines(text, lines.lines(), indent + 2, paint, |_| Style::new())
            }
            Value::Map(map) if indent < DEEPEST && !map.is_empty() => {
                match (map.get("old"), map.get("new"), map.len()) {
                    (Some(old), Some(new), 2)
                        if old.as_map().is_none() && new.as_map().is_none() =>
                    {
                        writeln!(
                            text,
                            "{label} {} -> {}",
                            paint.on(RED, defused(&old.to_str())),
                            paint.on(GREEN, defused(&new.to_str()))
                        )
                    }
                    _ => writeln!(text, "{label}").map(|()| describe(text, map, indent + 2, paint)),
                }
            }
            other => writeln!(text, "{label} {}", defused(&other.to_str())),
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
