//! Python's version specifiers, as PEP 440 defines them.
//!
//! `pep440_rs` parses and orders versions. Its own specifiers are not used, because they disagree
//! with pip: `<2.0rc2` refuses `2.0rc1`, and `==1.5.*` admits `1`.

pub use pep440_rs::Version;
use salar_data::{Result, bail, error};

/// A `Clause` is one comparison, such as `>=1.2`.
#[derive(Clone)]
pub struct Clause {
    operator: &'static str,
    text: String,
    /// The version to compare with. `===` has none, because it compares text.
    bound: Option<Version>,
}

impl Clause {
    /// Parses an operator and a version, which may end in `.*`.
    pub fn parse(clause: &str) -> Result<Self> {
        let operators = ["===", "==", "!=", "~=", "<=", ">=", "<", ">"].into_iter();
        let mut found = operators.filter_map(|it| Some((it, clause.strip_prefix(it)?.trim())));
        let (operator, text) = found.next().ok_or_else(|| {
            error!("`{clause}` does not start with a comparison, such as `==` or `>=`")
        })?;
        if operator == "===" {
            return Ok(Self { operator, text: text.into(), bound: None });
        }
        let Ok(bound) = text.trim_end_matches(".*").parse() else {
            bail!("`{text}` is not a Python version");
        };
        Ok(Self { operator, text: text.into(), bound: Some(bound) })
    }

    /// Tells whether the clause names a pre-release, which makes pip consider those.
    pub fn names_prerelease(&self) -> bool {
        self.text.parse().is_ok_and(|version: Version| version.any_prerelease())
    }

    /// Tells whether `version` satisfies the clause. One that is not valid can only be equal as text.
    pub fn admits(&self, version: &str) -> bool {
        let (Ok(mut found), Some(bound)) = (version.parse::<Version>(), &self.bound) else {
            return self.operator.starts_with("==") && version.eq_ignore_ascii_case(&self.text);
        };
        if !bound.is_local() {
            found = found.without_local();
        }
        let length = bound.release().len();
        let is_equal = if self.text.ends_with(".*") {
            shares_prefix(&found, bound, length)
        } else {
            found == *bound
        };
        let is_same_release = shares_prefix(&found, bound, length.max(found.release().len()));
        match self.operator {
            "==" => is_equal,
            "!=" => !is_equal,
            "~=" => found >= *bound && shares_prefix(&found, bound, length.saturating_sub(1)),
            "<=" => found <= *bound,
            ">=" => found >= *bound,
            "<" => {
                found < *bound
                    && !(is_same_release && found.any_prerelease() && !bound.any_prerelease())
            }
            _ => found > *bound && !(is_same_release && found.is_post() && !bound.is_post()),
        }
    }
}

/// Tells whether two versions have the same epoch and the same first `length` numbers.
fn shares_prefix(one: &Version, other: &Version, length: usize) -> bool {
    let number = |version: &Version, at: usize| version.release().get(at).copied().unwrap_or(0);
    one.epoch() == other.epoch() && (0..length).all(|at| number(one, at) == number(other, at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_as_the_standard_does() {
        let ascending = "0.9 1.dev0 1.0a1.dev2 1.0a1 1.0-beta.2 1.0b2.post3 1.0rc1 1 1.0+a 1.0+9 1.0+10 \
            1.0.post1.dev1 1.0-1 1.0.1 1.10 1!0.1";
        let versions: Vec<_> =
            ascending.split(' ').map(|it| it.parse::<Version>().unwrap()).collect();
        assert!(versions.is_sorted_by(|a, b| a < b));
        assert!(
            ["", "1..2", "1.0x", "é", "1!"].iter().all(|text| text.parse::<Version>().is_err())
        );
    }

    #[test]
    fn admits_what_the_standard_does() {
        for (clause, yes, no) in [
            ("==1.0", "1.0.0+local", "1.0.post1"),
            ("== 1.0.*", "1", "1.10"),
            ("==1.5.*", "1.5", "1"),
            ("<2.0rc2", "2.0rc1", "2.0rc2"),
            ("!=1.*", "2.0", "1.5"),
            ("~=1.4.0", "1.4.9", "1.5"),
            ("~=1.4", "1.9", "2.0"),
            ("<2", "1.9", "2.0rc1"),
            (">2", "2.0.1", "2.0.post1"),
            ("===1.0", "1.0", "1.0.0"),
        ] {
            let parsed = Clause::parse(clause).unwrap();
            assert!(parsed.admits(yes) && !parsed.admits(no), "{clause}");
        }
    }
}
