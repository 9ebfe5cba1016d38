//! The hosts file. A new line has the layout that Salt gives it, and an old one keeps its own.

use bstr::ByteSlice;
use salar_data::yaml::Spelling;
use salar_data::{FromValue, Map, Result, Value, bail, net};
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use crate::support::arguments::{Line, check_word, checked_text, forbid};
use crate::support::lines::{Revision, word_places};
use crate::support::{TextFile, machine};

checked_text! {
    /// An IP address, perhaps with a `%zone`.
    Address, |text| {
        if net::parse_address(text.split('%').next().unwrap_or_default()).is_none() {
            bail!("expected an IP address");
        }
        check_name(text)
    }
}

checked_text! {
    /// One name of a host.
    HostName, check_name
}

fn check_name(text: &str) -> Result<()> {
    check_word(text).and_then(|()| forbid(text, "#"))
}

/// `Names` are host names from a list or from one text, joined by spaces.
pub struct Names(pub String);

impl FromValue for Names {
    const KIND: &'static str = "list";
    const SPELLING: Spelling = Spelling::Text;

    fn from_value(value: Value) -> Result<Self> {
        let lines = Vec::<Line>::from_value(value)?;
        let names: Vec<_> = lines.iter().flat_map(|line| line.split_whitespace()).collect();
        names.iter().try_for_each(|name| check_name(name))?;
        Ok(Self(names.join(" ")))
    }
}

/// A `Row` is one line, in two parts that together are all of it.
struct Row<'a> {
    /// The address and its names.
    fields: &'a [u8],
    /// What follows the last name: white space, and perhaps a comment.
    rest: &'a [u8],
}

impl<'a> Row<'a> {
    fn parse(line: &'a [u8]) -> Self {
        let fields = line[..line.find_byte(b'#').unwrap_or(line.len())].trim_ascii_end();
        Self { fields, rest: &line[fields.len()..] }
    }

    fn words(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.fields.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
    }

    fn is_for(&self, address: &str) -> bool {
        self.words().next() == Some(address.as_bytes())
    }

    fn names(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.words().skip(1)
    }

    fn has(&self, name: &str) -> bool {
        self.names().any(|other| other == name.as_bytes())
    }

    fn comment(&self) -> Option<&'a [u8]> {
        let comment = self.rest.trim_ascii().strip_prefix(b"#")?.trim_ascii();
        (!comment.is_empty()).then_some(comment)
    }

    /// Returns the line up to its first name.
    fn before_names(&self) -> Vec<u8> {
        match word_places(self.fields).nth(1) {
            Some(first) => self.fields[..first.start].into(),
            None => [self.fields, b"\t\t"].concat(),
        }
    }

    fn without(&self, name: &str) -> Revision {
        let places: Vec<_> = word_places(self.fields).collect();
        let (mut line, mut is_first) = (self.before_names(), true);
        for pair in places.windows(2).filter(|it| self.fields[it[1].clone()] != *name.as_bytes()) {
            let start = if std::mem::take(&mut is_first) { pair[1].start } else { pair[0].end };
            line.extend(&self.fields[start..pair[1].end]);
        }
        if is_first { Revision::Remove } else { Revision::Replace([&line, self.rest].concat()) }
    }
}

fn shown(bytes: &[u8]) -> String {
    bytes.to_str_lossy().into()
}

fn spelt_comment(comment: &str) -> Vec<u8> {
    format!("\t\t# {comment}").into()
}

/// `Hosts` is the hosts file, open for editing.
pub struct Hosts {
    pub file: TextFile,
}

impl Hosts {
    pub fn open(scope: &Scope, host: &Host) -> Result<Self> {
        let path = machine::configured_path(scope, "hosts.file")?;
        Ok(Self { file: TextFile::read(host, path)? })
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        self.file.write(host)
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.file.lines.iter().map(Row::parse)
    }

    /// Returns each line that has an address, after that address and its names.
    pub fn entries(&self) -> impl Iterator<Item = (&[u8], impl Iterator<Item = &[u8]>, &[u8])> {
        self.file.lines.iter().filter_map(|line| {
            let row = Row::parse(line);
            Some((row.words().next()?, row.names(), line))
        })
    }

    /// Returns the lines of an address, each with its index.
    fn rows_of(&self, address: &str) -> impl Iterator<Item = (usize, Row<'_>)> {
        let lines = self.file.lines.iter().enumerate();
        let likely =
            lines.filter(move |(_, line)| line.trim_ascii_start().starts_with(address.as_bytes()));
        likely
            .map(|(index, line)| (index, Row::parse(line)))
            .filter(move |(_, row)| row.is_for(address))
    }

    /// Returns an entry for each address, where it first appears, and for each comment line.
    pub fn describe(&self) -> Map {
        let all = Map::new();
        let mut remarks = 0..;
        for row in self.rows() {
            let Some(address) = row.words().next().map(shown) else {
                if !row.rest.trim_ascii().is_empty() {
                    let key = format!("comment-{}", remarks.next().unwrap_or_default());
                    all.insert(key, vec![shown(row.rest.trim_ascii())]);
                }
                continue;
            };
            let entry = all.get(&address).and_then(|it| it.as_map().cloned()).unwrap_or_default();
            let names = entry.get("aliases").and_then(|it| it.as_list().cloned());
            let names = names.unwrap_or_default();
            row.names().for_each(|name| names.push(shown(name)));
            entry.insert("aliases", names);
            if let Some(comment) = row.comment() {
                entry.insert("comment", shown(comment));
            }
            all.insert(address, entry);
        }
        all
    }

    /// Returns the names of an address.
    pub fn names(&self, address: &str) -> Vec<String> {
        self.rows_of(address).flat_map(|(_, row)| row.names()).map(shown).collect()
    }

    /// Returns the addresses that have a name, each once.
    pub fn addresses(&self, name: &str) -> Vec<String> {
        let mut addresses = Vec::new();
        let rows = self.file.lines.containing(name.as_bytes()).map(Row::parse);
        for address in rows.filter(|row| row.has(name)).filter_map(|it| it.words().next()) {
            if !addresses.contains(&shown(address)) {
                addresses.push(shown(address));
            }
        }
        addresses
    }

    fn rewrite(&mut self, index: usize, edit: impl Fn(Row) -> Vec<u8>) -> bool {
        self.file.lines.revise(|place, line| {
            if place == index { Revision::Replace(edit(Row::parse(line))) } else { Revision::Keep }
        })
    }

    /// Gives an address one more name. Like the other edits, this returns whether it changed
    /// anything.
    pub fn add(&mut self, address: &str, name: &str) -> bool {
        if self.rows_of(address).any(|(_, row)| row.has(name)) {
            return false;
        }
        let Some(last) = self.rows_of(address).last().map(|(index, _)| index) else {
            self.file.lines.push(format!("{address}\t\t{name}"));
            return true;
        };
        self.rewrite(last, |row| [row.fields, b" ", name.as_bytes(), row.rest].concat())
    }

    /// Returns the line that has an address's comment, which is the last one on any of its lines.
    fn commented_row(&self, address: &str) -> Option<(usize, Row<'_>)> {
        let commented = self.rows_of(address).filter(|(_, row)| row.comment().is_some()).last();
        commented.or_else(|| self.rows_of(address).last())
    }

    fn set_comment(&mut self, index: usize, comment: &str) -> bool {
        let rest = if comment.is_empty() { Vec::new() } else { spelt_comment(comment) };
        self.rewrite(index, |row| [row.fields, &rest].concat())
    }

    /// Sets the comment of an address, and returns whether that changed anything.
    pub fn comment(&mut self, address: &str, comment: &str) -> bool {
        let Some((index, row)) = self.commented_row(address) else { return false };
        let comment = comment.trim();
        row.comment().unwrap_or_default() != comment.as_bytes() && self.set_comment(index, comment)
    }

    /// Sets the comment on the line of a name. If that has one of the comments that other names
    /// have `taken`, the name moves to a line of its own.
    pub fn comment_name(
        &mut self,
        address: &str,
        name: &str,
        comment: &str,
        taken: &[String],
    ) -> bool {
        let has =
            |row: &Row, comment: &str| row.comment().unwrap_or_default() == comment.as_bytes();
        let Some((index, row)) = self.rows_of(address).find(|(_, row)| row.has(name)) else {
            return false;
        };
        if has(&row, comment) || self.commented_row(address).is_some_and(|it| has(&it.1, comment)) {
            return false;
        }
        if row.names().count() == 1 || !taken.iter().any(|other| has(&row, other)) {
            return self.set_comment(index, comment);
        }
        self.remove(address, name);
        self.file
            .lines
            .push([format!("{address}\t\t{name}").into(), spelt_comment(comment)].concat());
        true
    }

    pub fn remove(&mut self, address: &str, name: &str) -> bool {
        self.file.lines.revise(|_, line| {
            let row = Row::parse(line);
            if row.is_for(address) && row.has(name) { row.without(name) } else { Revision::Keep }
        })
    }

    /// Leaves an address one line with these names, or with none, no line.
    pub fn replace(&mut self, address: &str, names: &Names, comment: Option<&str>) -> bool {
        let mut names = Some(names.0.as_bytes()).filter(|names| !names.is_empty());
        let comment = comment.map(spelt_comment);
        let changed = self.file.lines.revise(|_, line| {
            let row = Row::parse(line);
            if !row.is_for(address) {
                return Revision::Keep;
            }
            let Some(names) = names.take() else { return Revision::Remove };
            let rest = comment.as_deref().unwrap_or(row.rest);
            Revision::Replace([&row.before_names(), names, rest].concat())
        });
        let Some(names) = names else { return changed };
        self.file
            .lines
            .push([address.as_bytes(), b"\t\t", names, &comment.unwrap_or_default()].concat());
        true
    }
}
