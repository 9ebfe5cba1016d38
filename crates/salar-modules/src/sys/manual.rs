//! The text of `sys.doc`, `salar doc` and the reference, made from each declaration.

use salar_data::{Parameter, Role, glob};
use salar_engine::Signature;

/// Tells whether `pattern` is the full name, its module, or a glob that matches it.
pub fn selects(pattern: &str, name: &str) -> bool {
    glob::matches(pattern, name) || name.split('.').next() == Some(pattern.trim_end_matches('.'))
}

/// Returns the parameters in the order that the manual gives them: what works comes first.
pub fn parameters(signature: &Signature) -> Vec<Parameter> {
    let mut parameters = (signature.parameters)();
    parameters
        .sort_by_key(|parameter| (parameter.role == Role::Refused, parameter.role == Role::Inert));
    parameters
}

/// Returns a parameter's type, and whether it must be given.
pub fn shape(parameter: &Parameter) -> String {
    let kind = parameter.kind;
    match parameter.role {
        Role::Required => format!("{kind}, required"),
        Role::Optional { default: "" } => kind.into(),
        Role::Optional { default } => format!("{kind}, default {default}"),
        Role::Rest => "further positional arguments".into(),
        Role::Extra => "further named arguments".into(),
        Role::Refused => "not supported".into(),
        Role::Inert => "no effect".into(),
    }
}

/// Returns a parameter's description, on one line.
pub fn meaning(parameter: &Parameter) -> String {
    let aliases: String =
        parameter.aliases.iter().map(|alias| format!(" Also `{alias}`.")).collect();
    parameter.doc.replace('\n', " ") + &aliases
}

/// Returns the manual's text for one function or state.
pub fn page(signature: &Signature) -> String {
    let entry = |parameter: &Parameter| {
        format!("\n  {} ({})\n      {}", parameter.name, shape(parameter), meaning(parameter))
    };
    let entries: String = parameters(signature).iter().map(entry).collect();
    format!("{}\n{entries}", signature.doc).trim_end().into()
}
