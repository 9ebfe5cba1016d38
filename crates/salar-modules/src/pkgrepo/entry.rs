//! One entry of apt's sources, whichever form it is written in.

use salar_data::{Result, error};

/// A line or a stanza. A line has one type, one address and one suite.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub disabled: bool,
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub comps: Vec<String>,
    /// The options, as a line writes them.
    pub options: Vec<(String, String)>,
    /// What follows the `#`, in any encoding. A stanza's may have several lines.
    pub comment: Vec<u8>,
}

/// An `Axis` picks one of the lists whose every combination an entry gives.
pub type Axis = fn(&mut Entry) -> &mut Vec<String>;

pub const AXES: [Axis; 4] =
    [|it| &mut it.types, |it| &mut it.uris, |it| &mut it.suites, |it| &mut it.comps];

pub fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// Tells whether two addresses are the same but for final slashes.
pub fn same_uri(a: &str, b: &str) -> bool {
    a.trim_end_matches('/') == b.trim_end_matches('/')
}

/// Tells whether a list has the word, with or without a final slash.
pub fn has(list: &[String], word: &str) -> bool {
    list.iter().any(|it| same_uri(it, word))
}

pub fn same_set<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    a.iter().all(|it| b.contains(it)) && b.iter().all(|it| a.contains(it))
}

impl Entry {
    /// Returns the entry that a state names. In a block of YAML it may be broken over several
    /// lines.
    pub fn from_name(name: &str) -> Result<Self> {
        let lines: Vec<_> = name.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if lines.iter().skip(1).any(|line| Self::from_line(line.as_bytes()).is_some()) {
            return Err(error!("the name has the lines of several repositories")
                .hint("give them as a list under `names`"));
        }
        let line = lines.join(" ");
        let is_plain = !line.contains(|c: char| c.is_control() && c != '\t');
        Self::from_line(line.as_bytes()).filter(|_| is_plain).ok_or_else(|| {
            error!("the name is not a line of a list of sources")
                .hint("write it as `deb ADDRESS SUITE COMPONENT...`")
        })
    }

    pub fn from_line(line: &[u8]) -> Option<Self> {
        let line = line.trim_ascii();
        let (disabled, line) = line.strip_prefix(b"#").map_or((false, line), |rest| (true, rest));
        let mut parts = line.splitn(2, |byte| *byte == b'#');
        let (line, comment) = (str::from_utf8(parts.next()?).ok()?, parts.next());
        let (kind, rest) = line.trim().split_once(char::is_whitespace)?;
        let (options, rest) = match rest.trim_start().strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => ("", rest),
        };
        let options = options
            .split_whitespace()
            .map(|it| it.split_once('=').map(|(k, v)| (k.into(), v.into())));
        let mut rest = words(rest).into_iter();
        ["deb", "deb-src"].contains(&kind).then_some(Self {
            disabled,
            types: vec![kind.into()],
            uris: vec![rest.next().filter(|uri| uri.contains(':'))?],
            suites: vec![rest.next()?],
            comps: rest.collect(),
            options: options.collect::<Option<_>>()?,
            comment: comment.unwrap_or_default().into(),
        })
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|(key, _)| key == name) {
            Some(option) => option.1 = value.into(),
            None => self.options.push((name.into(), value.into())),
        }
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option("arch").map(|all| all.split(',').collect()).unwrap_or_default()
    }

    /// Tells whether this entry gives any of what `other` names.
    pub fn overlaps(&self, other: &Self) -> bool {
        let share = |ours: &[String], theirs: &[String]| theirs.iter().any(|it| has(ours, it));
        share(&self.types, &other.types)
            && share(&self.uris, &other.uris)
            && share(&self.suites, &other.suites)
            && (other.comps.is_empty() || share(&self.comps, &other.comps))
    }

    /// Returns the part of this entry that `scope` names, and the entries that give all the rest.
    /// An empty list in `scope` names everything. The comment goes with the first of the rest.
    pub fn split(&self, scope: &Self) -> (Self, Vec<Self>) {
        let mut rest = Vec::new();
        let mut narrowed = self.clone();
        for axis in AXES {
            let named = std::mem::take(axis(&mut scope.clone()));
            let (hit, spared): (Vec<_>, Vec<_>) =
                axis(&mut narrowed).drain(..).partition(|it| named.is_empty() || has(&named, it));
            if !spared.is_empty() {
                *axis(&mut narrowed) = spared;
                rest.push(narrowed.clone());
                narrowed.comment.clear();
            }
            *axis(&mut narrowed) = hit;
        }
        (narrowed, rest)
    }

    /// Returns the entry as a line, without its comment.
    pub fn line(&self) -> String {
        let mut parts = Vec::new();
        if self.disabled {
            parts.push("#".to_owned());
        }
        parts.extend(self.types.first().cloned());
        if !self.options.is_empty() {
            let options: Vec<_> =
                self.options.iter().map(|(key, value)| format!("{key}={value}")).collect();
            parts.push(format!("[{}]", options.join(" ")));
        }
        parts.extend(self.uris.first().into_iter().chain(self.suites.first()).cloned());
        parts.extend(self.comps.iter().cloned());
        parts.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_not_an_entry() {
        assert!(
            ["# deb packages come from here", "deb [arch=x http://x a", "deb http://x"]
                .iter()
                .all(|line| Entry::from_line(line.as_bytes()).is_none())
        );
    }
}
