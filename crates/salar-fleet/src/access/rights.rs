//! What a user of `external_auth` may do.

use salar_data::{Args, Map, Value, glob};

use crate::fields::Fields;
use crate::patterns::{matches_start, matches_whole};
use crate::runners::Family;

/// The rules of `external_auth` that apply to one user.
pub struct Rights(pub Vec<Value>);

/// The minions on which a user may call a function.
pub enum Scope {
    Everywhere,
    /// The minions that one of these compound targets selects. An empty list allows none.
    Within(Vec<String>),
}

/// Tells whether a rule permits a call. `rule` is a pattern of names, or maps one to patterns for
/// its `args` and `kwargs`. An argument that has a pattern must be given, and in the same form. As
/// in Salt, a pattern of names need only match their start.
fn permits(rule: &Value, function: &str, args: &Args) -> bool {
    let Value::Map(rules) = rule else { return matches_start(&rule.to_str(), function) };
    let fits = |pattern: &Value, given: Option<&Value>| {
        pattern.is_none()
            || given.is_some_and(|given| matches_whole(&pattern.to_str(), &given.to_str()))
    };
    let all_fit = |wanted: &Value| {
        wanted
            .raw("args")
            .one_or_many()
            .iter()
            .enumerate()
            .all(|(place, pattern)| fits(pattern, args.positional.get(place)))
            && wanted
                .map("kwargs")
                .entries()
                .iter()
                .all(|(name, pattern)| fits(pattern, args.get(&name.to_str())))
    };
    // A rule of an unknown shape must not pass for one with no conditions.
    let known = |wanted: &Value| {
        wanted.as_map().is_some_and(|wanted| {
            wanted.keys().iter().all(|key| *key == "args" || *key == "kwargs")
        })
    };
    rules.entries().iter().any(|(pattern, forms)| {
        matches_start(&pattern.to_str(), function)
            && forms.one_or_many().iter().any(|form| known(form) && all_fit(form))
    })
}

impl Rights {
    /// Collects a user's rules from a backend's section. The rules of `*` are for users that
    /// nothing else names.
    pub(crate) fn of(section: &Map, user: &str, groups: &[String]) -> Self {
        let names = |who: &str| match who.strip_suffix('%') {
            Some(group) => groups.iter().any(|own| own == group),
            None => who != "*" && !who.starts_with('^') && glob::matches(who, user),
        };
        let entries = section.entries();
        let own: Vec<_> = entries
            .iter()
            .filter(|(who, _)| names(&who.to_str()))
            .flat_map(|(_, rules)| rules.one_or_many())
            .collect();
        Self(if own.is_empty() { section.raw("*").one_or_many() } else { own })
    }

    /// Returns each rule as its subject, such as `@runner` or a target, and what it allows there.
    fn rules(&self) -> Vec<(String, Vec<Value>)> {
        let split = |rule: &Value| match rule {
            Value::Map(scoped) => scoped
                .entries()
                .iter()
                .map(|(subject, rules)| (subject.to_string(), rules.one_or_many()))
                .collect(),
            word if word.to_str().starts_with('@') => vec![(word.to_string(), vec![".*".into()])],
            pattern => vec![(String::new(), vec![pattern.clone()])],
        };
        self.0.iter().flat_map(split).collect()
    }

    /// Returns the minions on which the user may call a function with these arguments.
    pub fn on_minions(&self, function: &str, args: &Args) -> Scope {
        let granting = self.rules().into_iter().filter(|(subject, rules)| {
            !subject.starts_with('@') && rules.iter().any(|rule| permits(rule, function, args))
        });
        let targets: Vec<_> = granting.map(|(subject, _)| subject).collect();
        if targets.iter().any(|target| target.is_empty() || target == "*") {
            Scope::Everywhere
        } else {
            Scope::Within(targets)
        }
    }

    /// Tells whether the user may call a runner or a wheel function with these arguments.
    pub fn on_master(&self, family: Family, function: &str, args: &Args) -> bool {
        let all = family.name();
        let (module, name) = function.split_once('.').unwrap_or_default();
        self.rules().iter().any(|(subject, rules)| match subject.strip_prefix('@') {
            Some(subject) if subject == all || subject.strip_suffix('s') == Some(all) => {
                rules.iter().any(|rule| permits(rule, function, args))
            }
            Some(subject) => {
                subject == module && rules.iter().any(|rule| permits(rule, name, args))
            }
            None => false,
        })
    }

    /// Tells whether a word such as `@events` is among the rules.
    pub(crate) fn has(&self, word: &str) -> bool {
        self.0.contains(&word.into())
    }
}
