//! Judges the arguments that a state does not have.
//!
//! Salt lets many states take any keyword, and trees are full of harmless ones. Those get a
//! warning. A slip of the finger is refused: the state would act without what its author wrote.

use salar_compile::{Requisite, keywords};
use salar_data::{Error, ErrorKind, Result, Role, Value, error, near_miss};

use crate::Step;

/// The arguments that narrow what a `file` state copies or deletes, each with the starts of the
/// words that people write for it. Without such an argument the state acts on everything.
const NARROWING: [(&str, &[&str]); 5] = [
    ("exclude_pat", &["exclu"]),
    ("exclude", &["exclu"]),
    ("include_pat", &["inclu"]),
    ("matches", &["match", "inclu", "pattern", "regex"]),
    ("age", &["age", "days", "max_age", "min_age", "older"]),
];

impl Step<'_> {
    /// Refuses an argument that is a near miss of one in `known`, or of a guard or requisite.
    /// Any other gets a warning. `owner` is the state or function that lacks it.
    pub fn reject_or_warn(
        &self,
        owner: &str,
        name: &str,
        value: &Value,
        known: &[&str],
    ) -> Result<()> {
        let error = self.unknown_argument(owner, name, known);
        if let Some(meant) = self.misspelling_of(name, value, known) {
            return Err(error.hint(format!("did you mean `{meant}`?")));
        }
        self.warn(error);
        Ok(())
    }

    /// Returns the error for an argument that `owner` lacks.
    pub fn unknown_argument(&self, owner: &str, name: &str, known: &[&str]) -> Error {
        let error = error!("`{owner}` has no argument `{name}`").with_kind(ErrorKind::Invalid);
        self.blame(name, error.suggest(name, known.iter().copied().chain(keywords())))
    }

    /// Returns the argument in `known`, or the engine's keyword, that `name` was surely meant to
    /// be.
    pub fn misspelling_of<'a>(
        &self,
        name: &str,
        value: &Value,
        known: &[&'a str],
    ) -> Option<&'a str> {
        if self.chunk.state == "file"
            && near_miss(name, known.iter().copied()).is_none()
            && let Some(meant) = narrowing_argument(name, known)
        {
            return Some(meant);
        }
        let could_take = |keyword: &&str| value.as_bool().is_none() || !takes_names(keyword);
        let keywords = keywords().filter(|keyword| !matches!(*keyword, "fun" | "state"));
        let candidates = known.iter().copied().chain(keywords.filter(could_take));
        let Some(meant) = near_miss(name, candidates) else { return invented_requisite(name) };
        // `user` is no slip for `use`, but `content` is one for `contents`.
        let is_plural = |one: &str, many: &str| many.strip_suffix('s') == Some(one);
        let is_slip = is_plural(name, meant) || is_plural(meant, name);
        (is_slip || !self.is_another_states(name, meant)).then_some(meant)
    }

    /// Tells whether `name` is a word of its own, which some state takes, and not `meant` with an
    /// ending.
    fn is_another_states(&self, name: &str, meant: &str) -> bool {
        let is_inflection = |stem: &str, word: &str| word.strip_suffix('d') == Some(stem);
        if is_inflection(name, meant) || is_inflection(meant, name) {
            return false;
        }
        let states = self.modules().built_in().states();
        let mut parameters = states.iter().flat_map(|(_, signature)| (signature.parameters)());
        parameters.any(|parameter| parameter.name == name && parameter.role != Role::Extra)
    }
}

/// Tells whether a keyword lists states or paths, so that a boolean cannot have been meant for it.
fn takes_names(keyword: &str) -> bool {
    let stem = keyword.strip_suffix("_in").unwrap_or(keyword);
    matches!(stem, "creates" | "names" | "use") || Requisite::parse(stem).is_some()
}

fn narrowing_argument(name: &str, known: &[&str]) -> Option<&'static str> {
    let is_meant = |(argument, starts): &(&str, &[&str])| {
        known.contains(argument) && starts.iter().any(|start| name.starts_with(start))
    };
    NARROWING.into_iter().find(is_meant).map(|(argument, _)| argument)
}

/// Returns the requisite or guard that a word such as `require_all` or `unless_any` is built on.
fn invented_requisite(name: &str) -> Option<&'static str> {
    let (stem, ending) = name.split_once('_')?;
    let is_form =
        matches!(ending, "all" | "any" | "on" | "by" | "for" | "to" | "any_in" | "in_any");
    let guard = ["onlyif", "unless", "creates"].into_iter().find(|guard| *guard == stem);
    Requisite::parse(stem).map(Requisite::name).or(guard).filter(|_| is_form)
}
