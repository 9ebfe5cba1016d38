//! The pages of the reference.

use std::fmt::Write;

use salar_engine::{Module, Registry};
use salar_modules::sys::manual;

use super::Entry;

pub(super) const NOTICE: &str = "<!-- Generated from the code by dev/reference. -->";

pub(super) fn index(registry: &Registry) -> String {
    // Several crates may each hold a part of one module.
    let row = |parts: &[&Module]| {
        let Module { name, summary, .. } = parts[0];
        let states: usize = parts.iter().map(|part| part.states.len()).sum();
        let functions: usize = parts.iter().map(|part| part.functions.len()).sum();
        format!("| [`{name}`]({name}.md) | {summary} | {states} | {functions} |\n")
    };
    let rows: String = registry.modules().chunk_by(|a, b| a.name == b.name).map(row).collect();
    format!(
        "{NOTICE}\n\n# Reference\n\nThe [settings](settings.md) have a page of their own.\n\n| module | what it is for | states | functions |\n|---|---|--:|--:|\n{rows}\n{}",
        coverage(registry)
    )
}

/// A line for each state module of Salt 3008: its name, and then its states.
const SALT_STATES: &str = include_str!("salt_states.txt");

fn coverage(registry: &Registry) -> String {
    let mut text = String::from(
        "## Salt's state modules\n\nEvery state module of Salt 3008. A state that salar lacks fails by name.\n\n\
         | module | in salar | states that it lacks |\n|---|---|---|\n",
    );
    for (module, states) in
        SALT_STATES.lines().map(|line| line.split_once(' ').unwrap_or((line, "")))
    {
        let (had, lacking): (Vec<_>, Vec<_>) =
            states.split(' ').partition(|state| registry.state(module, state).is_ok());
        let _ = match (&had[..], &lacking[..]) {
            ([], _) => writeln!(text, "| `{module}` | no | all |"),
            (_, []) => writeln!(text, "| `{module}` | [yes]({module}.md) | |"),
            _ => writeln!(
                text,
                "| `{module}` | [in part]({module}.md) | `{}` |",
                lacking.join("`, `")
            ),
        };
    }
    text
}

pub(super) fn page(module: Option<&Module>, entries: &[Entry]) -> String {
    let mut text = module
        .map(|module| format!("{NOTICE}\n\n# `{}`\n\n{}\n", module.name, module.summary))
        .unwrap_or_default();
    let mut tables = Vec::new();
    for Entry { kind, name, signature, example } in entries {
        let _ = write!(text, "\n## `{name}` ({kind})\n\n{}\n", signature.doc);
        if let Some(example) = example {
            let _ = write!(text, "\n```yaml\n{example}\n```\n");
        }
        let row = |parameter: &salar_data::Parameter| {
            let (shape, meaning) = (manual::shape(parameter), manual::meaning(parameter));
            format!(
                "| `{}` | {} | {} |\n",
                parameter.name,
                shape.replace('|', "\\|"),
                meaning.replace('|', "\\|")
            )
        };
        let rows: String = manual::parameters(signature).iter().map(row).collect();
        match tables
            .iter()
            .find(|(_, earlier): &&(_, String)| *earlier == rows && rows.lines().count() > 3)
        {
            Some((earlier, _)) => _ = writeln!(text, "\nIt takes the arguments of {earlier}."),
            None if rows.is_empty() => {}
            None => {
                let _ = write!(text, "\n| argument | type | meaning |\n|---|---|---|\n{rows}");
                tables.push((format!("the {kind} `{name}`"), rows));
            }
        }
    }
    text
}
