//! apt's lists of sources, in the one-line and the deb822 form. What is not edited stays as it is.

use std::path::{Path, PathBuf};

use salar_data::{Map, Result, map};
use salar_host::Host;

pub const MAIN: &str = "/etc/apt/sources.list";
pub const PARTS: &str = "/etc/apt/sources.list.d";

/// The options that both forms have, under the name that each gives them.
const FIELDS: [(&str, &str); 3] =
    [("trusted", "Trusted"), ("signed-by", "Signed-By"), ("arch", "Architectures")];

/// A line or a stanza. A line has one type, one address and one suite.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub disabled: bool,
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub comps: Vec<String>,
    /// As a line writes them.
    pub options: Vec<(String, String)>,
    pub comment: String,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

pub fn same_uri(a: &str, b: &str) -> bool {
    a.trim_end_matches('/') == b.trim_end_matches('/')
}

pub fn same_set<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    a.iter().all(|it| b.contains(it)) && b.iter().all(|it| a.contains(it))
}

impl Entry {
    pub fn from_line(line: &str) -> Option<Self> {
        let line = line.trim();
        let (disabled, line) = line.strip_prefix('#').map_or((false, line), |rest| (true, rest));
        let (line, comment) = line.split_once('#').unwrap_or((line, ""));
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
            comment: comment.into(),
        })
    }

    fn from_stanza(text: &str) -> Option<Self> {
        let list = |name| field(text, name).map(|value| words(&value)).unwrap_or_default();
        let option = |(short, long): (&str, &str)| {
            let value = field(text, long)?;
            Some((short.into(), if short == "arch" { words(&value).join(",") } else { value }))
        };
        let header = text.lines().map_while(|line| line.strip_prefix('#'));
        Some(Self {
            disabled: field(text, "Enabled")
                .is_some_and(|it| ["no", "false", "off", "0"].contains(&&*it.to_lowercase())),
            types: list("Types"),
            uris: list("URIs"),
            suites: list("Suites"),
            comps: list("Components"),
            options: FIELDS.into_iter().filter_map(option).collect(),
            comment: header.collect::<Vec<_>>().join("\n"),
        })
        .filter(|entry| !entry.uris.is_empty())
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

    /// The options that a stanza has no field for here.
    pub fn line_only_options(&self) -> impl Iterator<Item = &str> {
        self.options
            .iter()
            .map(|(key, _)| key.as_str())
            .filter(|key| FIELDS.iter().all(|it| it.0 != *key))
    }

    /// Whether this gives any of what the first type, address and suite of `other` name.
    pub fn overlaps(&self, other: &Self) -> bool {
        other.types.first().is_some_and(|it| self.types.contains(it))
            && other.uris.first().is_some_and(|it| self.uris.iter().any(|uri| same_uri(uri, it)))
            && other.suites.first().is_some_and(|it| self.suites.contains(it))
            && (other.comps.is_empty() || other.comps.iter().any(|it| self.comps.contains(it)))
    }

    /// The entries that give all that this one does, except what the line `other` names.
    pub fn without(&self, other: &Self) -> Vec<Self> {
        let (mut rest, mut narrowed) = (Vec::new(), self.clone());
        let axes: [fn(&mut Self) -> &mut Vec<String>; 4] =
            [|it| &mut it.types, |it| &mut it.uris, |it| &mut it.suites, |it| &mut it.comps];
        for axis in axes {
            let named = std::mem::take(axis(&mut other.clone()));
            let (hit, spared): (Vec<_>, Vec<_>) = (axis(&mut narrowed).drain(..))
                .partition(|it| named.is_empty() || named.iter().any(|name| same_uri(name, it)));
            if !spared.is_empty() {
                *axis(&mut narrowed) = spared;
                rest.push(narrowed.clone());
            }
            *axis(&mut narrowed) = hit;
        }
        rest
    }

    pub fn line(&self) -> String {
        let options: Vec<_> =
            self.options.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let first = |list: &[String]| list.first().cloned();
        let parts = [
            self.disabled.then(|| "#".into()),
            first(&self.types),
            (!options.is_empty()).then(|| format!("[{}]", options.join(" "))),
            first(&self.uris),
            first(&self.suites),
            Some(self.comps.join(" ")),
            (!self.comment.is_empty()).then(|| format!("#{}", self.comment)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ").trim_end().into()
    }

    /// `text`, with the fields in which it differs from this entry rewritten.
    fn stanza(&self, text: &str) -> String {
        let old = Self::from_stanza(text).unwrap_or_default();
        let fields = |entry: &Self| {
            let option = |name| entry.option(name).unwrap_or_default().to_owned();
            [
                ("Types", entry.types.join(" ")),
                ("URIs", entry.uris.join(" ")),
                ("Suites", entry.suites.join(" ")),
                ("Components", entry.comps.join(" ")),
                ("Trusted", option("trusted")),
                ("Enabled", if entry.disabled { "no" } else { "" }.into()),
                ("Signed-By", option("signed-by")),
                ("Architectures", entry.architectures().join(" ")),
            ]
        };
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        for ((name, new), _) in
            fields(self).into_iter().zip(fields(&old)).filter(|(new, old)| new != old)
        {
            let place = span(&lines, name).unwrap_or(lines.len()..lines.len());
            lines.splice(place, (!new.is_empty()).then(|| format!("{name}: {new}")));
        }
        if self.comment != old.comment {
            let header = lines.iter().take_while(|line| line.starts_with('#')).count();
            lines.splice(..header, self.comment.lines().map(|line| format!("#{line}")));
        }
        lines.join("\n") + "\n"
    }
}

/// The lines of a stanza's field.
fn span(lines: &[impl AsRef<str>], name: &str) -> Option<std::ops::Range<usize>> {
    let starts =
        |line: &str| line.split_once(':').is_some_and(|(key, _)| key.eq_ignore_ascii_case(name));
    let start = lines.iter().position(|line| starts(line.as_ref()))?;
    let more =
        lines.iter().skip(start + 1).take_while(|line| line.as_ref().starts_with([' ', '\t']));
    Some(start..start + 1 + more.count())
}

fn field(stanza: &str, name: &str) -> Option<String> {
    let lines: Vec<_> = stanza.lines().collect();
    Some(lines.get(span(&lines, name)?)?.join("\n").split_once(':')?.1.trim().into())
}

/// An entry, or the text between entries.
pub struct Item {
    text: String,
    pub entry: Option<Entry>,
}

pub struct List {
    pub path: PathBuf,
    pub items: Vec<Item>,
}

pub fn is_deb822(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix == "sources")
}

impl List {
    pub fn read(host: &Host, path: &Path) -> Result<Self> {
        let bytes = host.read(path)?.unwrap_or_default();
        Ok(Self::parse(path, &String::from_utf8_lossy(&bytes)))
    }

    /// The files that apt reads.
    pub fn all(host: &Host) -> Result<Vec<Self>> {
        let parts = host.read_dir(PARTS).unwrap_or_default().into_iter().map(|entry| entry.path);
        let parts =
            parts.filter(|path| is_deb822(path) || path.extension().is_some_and(|it| it == "list"));
        let paths = [MAIN.into()].into_iter().chain(parts).filter(|path| host.is_file(path));
        paths.map(|path| Self::read(host, &path)).collect()
    }

    pub fn parse(path: &Path, text: &str) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let same_stanza =
            |a: &&str, b: &&str| is_deb822(path) && !a.trim().is_empty() && !b.trim().is_empty();
        let item = |lines: &[&str]| {
            let text = lines.join("\n") + "\n";
            Item {
                entry: if is_deb822(path) {
                    Entry::from_stanza(&text)
                } else {
                    Entry::from_line(&text)
                },
                text,
            }
        };
        Self { path: path.into(), items: lines.chunk_by(same_stanza).map(item).collect() }
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((index, item.entry.as_ref()?)))
    }

    /// Puts any number of entries in the place of one.
    pub fn replace(&mut self, index: usize, entries: Vec<Entry>) {
        let old = self.items.remove(index).text;
        let deb822 = is_deb822(&self.path);
        if deb822 && entries.is_empty() {
            let gap =
                [index, index.wrapping_sub(1)].into_iter().find(|at| self.items.get(*at).is_some());
            gap.map(|at| self.items.remove(at));
        }
        for (count, entry) in entries.into_iter().enumerate() {
            let text = match (deb822, count) {
                (true, 0) => entry.stanza(&old),
                (true, _) => format!("\n{}", entry.stanza(&old)),
                (false, _) => entry.line() + "\n",
            };
            self.items.insert(index + count, Item { text, entry: Some(entry) });
        }
    }

    pub fn push(&mut self, entry: Entry) {
        if is_deb822(&self.path)
            && self.items.last().is_some_and(|last| !last.text.trim().is_empty())
        {
            self.items.push(Item { text: "\n".into(), entry: None });
        }
        self.items.push(Item { text: String::new(), entry: None });
        self.replace(self.items.len() - 1, vec![entry]);
    }

    pub fn text(&self) -> String {
        self.items.iter().map(|item| item.text.as_str()).collect()
    }

    /// An entry in Salt's terms, under the type, address and suite that come first in `like`.
    pub fn describe(&self, index: usize, like: &Entry) -> Map {
        let Some(Item { text, entry: Some(entry) }) = self.items.get(index) else {
            return Map::new();
        };
        let pick = |own: &[String], named: &[String]| {
            let found = own.iter().find(|it| named.first().is_some_and(|name| same_uri(it, name)));
            found.or(own.first()).cloned().unwrap_or_default()
        };
        let (kind, uri, dist) = (
            pick(&entry.types, &like.types),
            pick(&entry.uris, &like.uris),
            pick(&entry.suites, &like.suites),
        );
        let line = if is_deb822(&self.path) {
            let (types, uris, suites) = (vec![kind.clone()], vec![uri.clone()], vec![dist.clone()]);
            let options = entry.options.iter().rev().cloned().collect();
            Entry { types, uris, suites, options, comment: String::new(), ..entry.clone() }.line()
        } else {
            text.trim().into()
        };
        let signedby = entry.option("signed-by").or((!is_deb822(&self.path)).then_some(""));
        map! {
            "file" => &self.path, "comps" => entry.comps.clone(),
            "disabled" => entry.disabled, "enabled" => !entry.disabled,
            "dist" => dist, "suites" => entry.suites.clone(),
            "type" => kind, "types" => entry.types.clone(),
            "uri" => uri, "uris" => entry.uris.clone(),
            "line" => line, "architectures" => entry.architectures(), "signedby" => signedby,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_a_line_from_a_stanza_keeps_all_else_that_it_gives() {
        let text = "# ours\nTypes: deb deb-src\nURIs: http://x/\nSuites: a b\nComponents: main\nX-Note: kept\n";
        let mut list = List::parse(Path::new("x.sources"), text);
        let rest = list.items[0]
            .entry
            .as_ref()
            .unwrap()
            .without(&Entry::from_line("deb http://x a main").unwrap());
        list.replace(0, rest);
        let (sources, binaries) = (
            text.replace("deb deb-src", "deb-src"),
            text.replace(" deb-src", "").replace("a b", "b"),
        );
        assert_eq!(list.text(), format!("{sources}\n{binaries}"));
    }

    #[test]
    fn prose_is_not_an_entry() {
        assert!(
            ["# deb packages come from here", "deb [arch=x http://x a", "deb http://x"]
                .iter()
                .all(|line| Entry::from_line(line).is_none())
        );
    }
}
