//! The `nested` format: any value, as an indented outline.

use std::fmt::Write;

use anstyle::Style;
use salar_data::Value;

use crate::console::{CYAN, GREEN, Paint, RED, YELLOW, defused};

/// Formats a value in the `nested` format. The value must be free of cycles.
pub fn render(value: &Value, indent: usize, failed: bool, paint: Paint) -> String {
    let mut outline = Outline { text: String::new(), failed, paint };
    outline.value(value, indent, "");
    outline.text
}

/// The text of the `nested` format, while it is being built.
struct Outline {
    text: String,
    failed: bool,
    paint: Paint,
}

impl Outline {
    fn line(&mut self, indent: usize, style: Style, bullet: &str, text: &str, end: &str) {
        let _ = writeln!(
            self.text,
            "{:indent$}{}{end}",
            "",
            self.paint.on(style, format_args!("{bullet}{}", defused(text)))
        );
    }

    fn value(&mut self, value: &Value, indent: usize, bullet: &str) {
        let frame = |usual| if self.failed { RED } else { usual };
        let (list_style, map_style) = (frame(GREEN), frame(CYAN));
        match value {
            Value::Str(text) => self.text(text, indent, bullet),
            Value::Bytes(bytes) => self.text(&String::from_utf8_lossy(bytes), indent, bullet),
            Value::List(list) | Value::Tuple(list) => {
                for item in list.items() {
                    if item.as_list().is_some() || item.as_map().is_some() {
                        self.line(indent, list_style, "", "|_", "");
                        self.value(&item, indent + 2, "");
                    } else {
                        self.value(&item, indent, "- ");
                    }
                }
            }
            Value::Map(map) => {
                if indent > 0 {
                    self.line(indent, map_style, "", "----------", "");
                }
                let entries = map.entries();
                let mut sorted: Vec<_> = entries.iter().collect();
                sorted.sort_by_cached_key(|(key, _)| (key.as_int(), key.to_str()));
                for (key, value) in sorted {
                    self.line(indent, map_style, "", &key.to_str(), ":");
                    self.value(value, indent + 4, "");
                }
            }
            scalar => self.line(indent, YELLOW.bold(), bullet, &scalar.to_str(), ""),
        }
    }

    fn text(&mut self, text: &str, indent: usize, bullet: &str) {
        for (index, line) in text.lines().enumerate() {
            self.line(
                indent,
                GREEN,
                if index == 0 { bullet } else { &"  "[..bullet.len()] },
                line,
                "",
            );
        }
    }
}
