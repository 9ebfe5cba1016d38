//! Python's versions and version specifiers, as PEP 440 defines them.

use salar_data::{Result, bail, error};

/// The fields are in the order of their weight.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    epoch: u64,
    /// Without trailing zeros.
    release: Vec<u64>,
    stage: Stage,
    post: Option<u64>,
    /// The highest number stands for none.
    dev: u64,
    local: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// A development release that comes before even the alphas.
    Early,
    Alpha(u64),
    Beta(u64),
    Candidate(u64),
    Final,
}

fn number(rest: &mut &str) -> Option<u64> {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = rest[..rest.len() - after.len()].parse().ok()?;
    *rest = after;
    Some(number)
}

/// Takes one of the words, and returns its number.
fn tagged(rest: &mut &str, words: &[&str]) -> Option<u64> {
    const SEPARATORS: [char; 3] = ['.', '-', '_'];
    let text = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    let after = words.iter().find_map(|word| text.strip_prefix(word))?;
    let mut digits = after.strip_prefix(SEPARATORS).unwrap_or(after);
    let found = number(&mut digits);
    *rest = if found.is_some() { digits } else { after };
    Some(found.unwrap_or(0))
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        Self::with_length(text).map(|(version, _)| version)
    }

    /// Also returns how many numbers the release was written with.
    fn with_length(text: &str) -> Option<(Self, usize)> {
        let text = text.trim().to_lowercase();
        let (public, local) = text.split_once('+').unwrap_or((&text, ""));
        let public = public.strip_prefix('v').unwrap_or(public);
        let (epoch, mut rest) = public.split_once('!').unwrap_or(("0", public));
        let mut release = vec![number(&mut rest)?];
        while let Some(mut next) = rest.strip_prefix('.')
            && let Some(part) = number(&mut next)
        {
            release.push(part);
            rest = next;
        }
        let length = release.len();
        while release.pop_if(|last| *last == 0).is_some() {}
        let stage = (tagged(&mut rest, &["alpha", "a"]).map(Stage::Alpha))
            .or_else(|| tagged(&mut rest, &["beta", "b"]).map(Stage::Beta))
            .or_else(|| tagged(&mut rest, &["rc", "c", "preview", "pre"]).map(Stage::Candidate));
        let post = tagged(&mut rest, &["post", "rev", "r"]).or_else(|| {
            let mut digits = rest.strip_prefix('-')?;
            number(&mut digits).inspect(|_| rest = digits)
        });
        let dev = tagged(&mut rest, &["dev"]);
        let plain = if dev.is_some() && post.is_none() { Stage::Early } else { Stage::Final };
        let (stage, dev) = (stage.unwrap_or(plain), dev.unwrap_or(u64::MAX));
        let local = local.replace(['-', '_'], ".");
        let version = Self { epoch: epoch.parse().ok()?, release, stage, post, dev, local };
        rest.is_empty().then_some((version, length))
    }

    pub fn is_prerelease(&self) -> bool {
        self.stage != Stage::Final || self.dev != u64::MAX
    }

    fn starts_like(&self, other: &Self, length: usize) -> bool {
        let part = |version: &Self, index: usize| version.release.get(index).copied().unwrap_or(0);
        self.epoch == other.epoch && (0..length).all(|at| part(self, at) == part(other, at))
    }
}

/// One comparison, such as `>=1.2`.
#[derive(Clone)]
pub struct Clause {
    operator: &'static str,
    text: String,
}

impl Clause {
    pub fn parse(clause: &str) -> Result<Self> {
        let operators = ["===", "==", "!=", "~=", "<=", ">=", "<", ">"].into_iter();
        let mut found = operators.filter_map(|it| Some((it, clause.strip_prefix(it)?.trim())));
        let (operator, text) = found.next().ok_or_else(|| {
            error!("`{clause}` does not start with a comparison, such as `==` or `>=`")
        })?;
        if operator != "===" && Version::parse(text.trim_end_matches(".*")).is_none() {
            bail!("`{text}` is not a Python version");
        }
        Ok(Self { operator, text: text.into() })
    }

    pub fn names_prerelease(&self) -> bool {
        Version::parse(&self.text).is_some_and(|version| version.is_prerelease())
    }

    pub fn admits(&self, version: &str) -> bool {
        let bound = Version::with_length(self.text.trim_end_matches(".*"));
        let (Some(mut found), Some((bound, length)), false) =
            (Version::parse(version), bound, self.operator == "===")
        else {
            return self.operator.starts_with("==") && version.eq_ignore_ascii_case(&self.text);
        };
        if bound.local.is_empty() {
            found.local.clear();
        }
        let is_equal = if self.text.ends_with(".*") {
            found.starts_like(&bound, length)
        } else {
            found == bound
        };
        let is_kin = (found.epoch, &found.release) == (bound.epoch, &bound.release);
        match self.operator {
            "==" => is_equal,
            "!=" => !is_equal,
            "~=" => found >= bound && found.starts_like(&bound, length - 1),
            "<=" => found <= bound,
            ">=" => found >= bound,
            "<" => found < bound && !(is_kin && found.is_prerelease() && !bound.is_prerelease()),
            _ => found > bound && !(is_kin && found.post.is_some() && bound.post.is_none()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_as_the_standard_does() {
        let ascending = "0.9 1.dev0 1.0a1.dev2 1.0a1 1.0-beta.2 1.0b2.post3 1.0rc1 1 1.0+a \
            1.0.post1.dev1 1.0-1 1.0.1 1.10 1!0.1";
        let versions: Vec<_> = ascending.split(' ').map(|it| Version::parse(it).unwrap()).collect();
        assert!(versions.is_sorted_by(|a, b| a < b));
        assert!(["", "1..2", "1.0x", "é", "1!"].iter().all(|text| Version::parse(text).is_none()));
    }

    #[test]
    fn admits_what_the_standard_does() {
        for (clause, yes, no) in [
            ("==1.0", "1.0.0+local", "1.0.post1"),
            ("== 1.0.*", "1", "1.10"),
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
