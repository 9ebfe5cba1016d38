//! apt's lists of sources, in the one-line and the deb822 form. What is not edited stays as it is.

use std::path::{Path, PathBuf};

use salar_data::{Map, Result, map};
use salar_host::Host;

use super::entry::{Entry, same_uri};
use super::lines::{self, Layout, Line};
use super::stanza;

pub const MAIN: &str = "/etc/apt/sources.list";
pub const PARTS: &str = "/etc/apt/sources.list.d";

/// An entry, or the text between entries.
pub struct Item {
    lines: Vec<Line>,
    pub entry: Option<Entry>,
}

impl Item {
    fn between(lines: Vec<Line>) -> Self {
        Self { lines, entry: None }
    }

    fn is_blank(&self) -> bool {
        self.lines.iter().all(Line::is_blank)
    }
}

/// A `List` is one of apt's files of sources, open for editing.
pub struct List {
    pub path: PathBuf,
    pub items: Vec<Item>,
    layout: Layout,
}

pub fn is_deb822(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix == "sources")
}

/// Returns the line of `entry`, with the indentation of the line `old`, and the gap before its
/// comment.
fn rewritten(old: Option<&Line>, entry: &Entry) -> Line {
    let bytes = old.map_or(&[][..], |line| &line.bytes);
    let indentation = &bytes[..bytes.len() - bytes.trim_ascii_start().len()];
    let mut line = [indentation, entry.line().as_bytes()].concat();
    if !entry.comment.is_empty() {
        let comment = [b"#", &entry.comment[..]].concat();
        match bytes.trim_ascii_end().strip_suffix(&comment[..]) {
            Some(before) => line.extend(&bytes[before.trim_ascii_end().len()..]),
            None => line.extend([b" ", &comment[..]].concat()),
        }
    }
    match old {
        Some(old) => old.rewritten(line),
        None => Line::new(line),
    }
}

impl List {
    pub fn read(host: &Host, path: &Path) -> Result<Self> {
        let (layout, lines) = lines::split(&host.read(path)?.unwrap_or_default());
        let same_stanza = |a: &Line, b: &Line| is_deb822(path) && !a.is_blank() && !b.is_blank();
        let item = |lines: &[Line]| {
            let entry = if is_deb822(path) {
                stanza::parse(lines)
            } else {
                Entry::from_line(&lines[0].bytes)
            };
            Item { lines: lines.into(), entry }
        };
        Ok(Self {
            path: path.into(),
            items: lines.chunk_by(same_stanza).map(item).collect(),
            layout,
        })
    }

    /// Returns the files that apt reads.
    pub fn all(host: &Host) -> Result<Vec<Self>> {
        let parts = if host.is_dir(PARTS) { host.read_dir(PARTS)? } else { Vec::new() };
        let parts = parts.into_iter().filter(|entry| !entry.name().starts_with('.'));
        let parts = parts.map(|entry| entry.path);
        let parts =
            parts.filter(|path| is_deb822(path) || path.extension().is_some_and(|it| it == "list"));
        let paths = [MAIN.into()].into_iter().chain(parts).filter(|path| host.is_file(path));
        paths.map(|path| Self::read(host, &path)).collect()
    }

    /// Returns each entry, with its index among the items.
    pub fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((index, item.entry.as_ref()?)))
    }

    /// Tells whether the file has no entry, and nothing else but comments.
    pub fn is_spent(&self) -> bool {
        self.entries().next().is_none() && self.lines().all(|it| it.is_blank() || it.is_comment())
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.items.iter().flat_map(|item| &item.lines)
    }

    /// Puts any number of entries in the place of one, and returns the index after the last.
    pub fn replace(&mut self, index: usize, entries: Vec<Entry>) -> usize {
        let old = self.items.remove(index);
        let mut new = Vec::new();
        let deb822 = is_deb822(&self.path);
        for entry in entries {
            if deb822 && !new.is_empty() {
                new.push(Item::between(vec![Line::new("")]));
            }
            let lines = if old.entry.as_ref() == Some(&entry) {
                old.lines.clone()
            } else if deb822 {
                stanza::rewritten(&old.lines, &entry)
            } else {
                vec![rewritten(old.lines.first(), &entry)]
            };
            new.push(Item { lines, entry: Some(entry) });
        }
        if deb822 && new.is_empty() {
            // The comments above a stanza are often about the whole file.
            match stanza::header(&old.lines) {
                [] if index < self.items.len() => drop(self.items.remove(index)),
                [] => drop(self.items.pop()),
                header => new.push(Item::between(header.into())),
            }
        }
        let (start, count) = (index.min(self.items.len()), new.len());
        self.items.splice(start..start, new);
        start + count
    }

    /// Adds an entry at the end, and returns its index.
    pub fn push(&mut self, entry: Entry) -> usize {
        if is_deb822(&self.path) && self.items.last().is_some_and(|last| !last.is_blank()) {
            self.items.push(Item::between(vec![Line::new("")]));
        }
        self.items.push(Item::between(Vec::new()));
        self.replace(self.items.len() - 1, vec![entry]) - 1
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.layout.join(self.lines())
    }

    /// Returns an entry in Salt's terms, under the type, address and suite that come first in
    /// `like`.
    pub fn describe(&self, index: usize, like: &Entry) -> Map {
        let Some(Item { lines, entry: Some(entry) }) = self.items.get(index) else {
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
            Entry { types, uris, suites, options, ..entry.clone() }.line()
        } else {
            lines[0].text().trim().into()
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
