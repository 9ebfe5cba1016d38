//! Reads the tables of recorded renders that `dev/record-templates.py` writes, for tests.

use std::collections::HashMap;

use salar_data::{Result, json};

/// Template names and their text.
pub type Files = HashMap<String, String>;

/// Splits a text into a template and the other files that it names with `⟦name⟧`.
pub fn split(template: &str) -> (String, Files) {
    let template = template.replace('⏎', "\n").replace('␍', "\r");
    let mut parts = template.split('⟦');
    let text = parts.next().unwrap_or_default().to_owned();
    (
        text,
        parts
            .filter_map(|part| part.split_once('⟧'))
            .map(|(name, text)| (name.into(), text.into()))
            .collect(),
    )
}

/// Returns a description of each line of `table` whose template `render` gives another outcome for.
pub fn differences(table: &str, render: impl Fn(&str) -> Result<String>) -> String {
    let difference = |line: &str| {
        let (template, outcome) = line.split_once(" ⇒ ").unwrap_or((line, "nothing recorded"));
        let actual = render(template);
        let is_same = match &actual {
            Ok(text) => json::load_str(outcome).is_ok_and(|expected| expected == text.as_str()),
            Err(error) => outcome == "error" && error.location().is_some(),
        };
        let actual = actual.map_or_else(|error| error.to_string(), |text| format!("{text:?}"));
        (!is_same).then(|| format!("\n{template}\n  expected {outcome}\n  found    {actual}\n"))
    };
    table.lines().filter(|line| !line.starts_with("## ")).filter_map(difference).collect()
}
