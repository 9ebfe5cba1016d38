//! The manual of the settings, which is made from their declarations.

use std::fmt::Write;

use salar_config::{Declaration, Family, Imposed, Role, SECTIONS, Section};
use salar_data::{Value, json};

use crate::console::{BOLD, DIM, Paint};

/// The name under which `salar doc` shows the settings.
pub(super) const NAME: &str = "settings";

const INTRODUCTION: &str = "\
salar reads `minion` or `master` in its configuration folder, and the files that those include. \
A value of the wrong type stops the start, with its file and line. A name that is one slip from a setting gets a warning. \
Any other name is left for templates, which see the whole configuration as `opts`.

A setting that is empty has its default, and one that can be absent is then absent. \
\"Sent to agents\" means that it also holds on SSH hosts and in instances. \
\"Imposed\" means that a minion's state runs use the master's value.";

/// Returns the page of the reference.
pub(super) fn markdown() -> String {
    let mut text = format!("# Settings\n\n{INTRODUCTION}\n");
    for Section { title, doc, declarations, .. } in SECTIONS {
        let _ =
            write!(text, "\n## {title}\n\n{doc}\n\n| setting | type | meaning |\n|---|---|---|\n");
        for setting in *declarations {
            let names = format!("`{}`", names(setting).join("`, `"));
            let cells = [names, shape(setting), meaning(setting)].map(|it| it.replace('|', "\\|"));
            let _ = writeln!(text, "| {} |", cells.join(" | "));
        }
    }
    text
}

/// Returns the manual for a terminal.
pub(super) fn plain(paint: Paint) -> String {
    let mut text = format!("{INTRODUCTION}\n");
    for Section { title, declarations, .. } in SECTIONS {
        let _ = writeln!(text, "\n{}", paint.on(BOLD, title));
        for setting in *declarations {
            let (names, shape) = (names(setting).join(", "), paint.on(DIM, shape(setting)));
            let _ = writeln!(text, "  {names}: {shape}\n      {}", meaning(setting));
        }
    }
    text
}

fn names(setting: &Declaration) -> Vec<String> {
    match setting.family {
        Some(Family::Any) => vec![format!("{}NAME", setting.name)],
        _ => setting.names(),
    }
}

fn shape(setting: &Declaration) -> String {
    if setting.family.is_some() {
        return "various".into();
    }
    let shown = |value: Value| match value {
        Value::Str(text) => Some(text.to_string()).filter(|text| !text.is_empty()),
        Value::Map(_) | Value::List(_) if !value.is_truthy() => None,
        Value::None => None,
        other => json::dump(&other, &json::Style::default()).ok(),
    };
    let mut shape = setting.kind.to_owned();
    if let Some(default) = setting.default.and_then(|default| shown(default())) {
        let _ = write!(shape, ", default `{default}`");
    }
    let on_master = setting.master_default.and(setting.default_for(Role::Master));
    if let Some(default) = on_master.and_then(shown).filter(|_| setting.default.is_some()) {
        let _ = write!(shape, ", on a master `{default}`");
    }
    shape
}

fn meaning(setting: &Declaration) -> String {
    let mut meaning = setting.doc.replace('\n', " ");
    if setting.sent_to_agent {
        meaning += " Sent to agents.";
    }
    match setting.imposed {
        Some(Imposed::Replacing) => meaning + " Imposed.",
        Some(Imposed::TurningOn) => meaning + " Imposed if it is on.",
        Some(Imposed::OnSalt) | None => meaning,
    }
}
