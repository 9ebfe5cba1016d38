use salar_data::{FromValue, Result, Value};

use super::environment::Packages;
use super::version::Clause;
use crate::support::arguments::check_operand;

const ARCHIVES: [&str; 5] = [".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip"];

/// A package as pip takes it: a name with versions, a path or an address.
#[derive(Clone)]
pub struct Requirement {
    pub text: String,
    /// In its normal form. A path or an address may not tell it.
    pub name: Option<String>,
    pub clauses: Vec<Clause>,
}

/// Returns the form in which Python compares the names of packages.
pub fn normalize(name: &str) -> String {
    let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    parts.join("-").to_lowercase()
}

/// Returns the name that a text starts with, and what follows it and its extras.
fn named(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let extras = rest.trim_start().strip_prefix('[').and_then(|inner| inner.split_once(']'));
    (&text[..text.len() - rest.len()], extras.map_or(rest, |(_, after)| after).trim())
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        check_operand(text.trim())?;
        // Commas part packages in Salt's text, so it lets `;` stand for them between comparisons.
        let text = ["<", ">", "=", "!", "~"].iter().fold(text.trim().to_owned(), |text, it| {
            text.replace(&format!(";{it}"), &format!(",{it}"))
        });
        let subject = text.split(';').next().unwrap_or_default().trim();
        let (name, rest) = named(subject);
        let file =
            subject.split('#').next().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
        let is_place = subject.contains('/') || subject.starts_with('.');
        let (name, versions) = if rest.starts_with('@') {
            (Some(name), String::new())
        } else if let [name, version, _, ..] = file.split('-').collect::<Vec<_>>()[..]
            && file.ends_with(".whl")
        {
            (Some(name), format!("=={}", version.replace("%2B", "+")))
        } else if is_place || ARCHIVES.iter().any(|it| file.ends_with(it)) {
            (subject.split_once("egg=").map(|(_, egg)| named(egg).0), String::new())
        } else {
            (Some(name), rest.trim_matches(['(', ')']).into())
        };
        let clauses = versions.split(',').map(str::trim).filter(|it| !it.is_empty());
        let clauses = clauses.map(Clause::parse).collect::<Result<_>>()?;
        Ok(Self { name: name.filter(|name| !name.is_empty()).map(normalize), clauses, text })
    }

    /// Tells whether a version meets all the clauses.
    pub fn admits(&self, version: &str) -> bool {
        self.clauses.iter().all(|clause| clause.admits(version))
    }

    /// Returns the installed version of the required package.
    pub fn version_in<'a>(&self, packages: &'a Packages) -> Option<&'a str> {
        packages.get(self.name.as_ref()?).map(String::as_str)
    }

    pub fn is_met(&self, packages: &Packages) -> bool {
        self.version_in(packages).is_some_and(|version| self.admits(version))
    }
}

impl FromValue for Requirement {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_map().map(|map| map.entries()).as_ref().and_then(|entries| entries.first()) {
            Some((name, versions)) => Self::parse(&format!("{name} {versions}")),
            None => Self::parse(&String::from_value(value)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_name_and_the_versions() {
        for (text, name, clauses) in [
            ("Zope.Interface[a,b] >= 1, <2 ; os_name == 'posix'", Some("zope-interface"), 2),
            ("a>=1;<2", Some("a"), 2),
            ("a @ git+https://host/b.git", Some("a"), 0),
            ("git+https://host/b.git@v1#egg=A_b&subdirectory=c", Some("a-b"), 0),
            ("/wheels/a_b-1.0-py3-none-any.whl", Some("a-b"), 1),
            ("https://host/a-1.0.tar.gz", None, 0),
        ] {
            let parsed = Requirement::parse(text).unwrap();
            assert_eq!((parsed.name.as_deref(), parsed.clauses.len()), (name, clauses), "{text}");
        }
        assert!(
            ["a=1", "a b", "--user", "a\n-e ."].iter().all(|it| Requirement::parse(it).is_err())
        );
    }
}
