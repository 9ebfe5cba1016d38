//! The hosts file, edited into the layout that Salt gives it.

use std::collections::HashMap;
use std::path::PathBuf;

use salar_data::{Map, Result, Value, bail, map, net};
use salar_engine::{FromValue, Session};
use salar_host::{Host, HostMut};

use crate::field::{Line, check_word, checked_text, forbid};
use crate::machine;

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

/// Names in a list or in one text, joined by spaces.
pub struct Names(pub String);

impl FromValue for Names {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        let lines = Vec::<Line>::from_value(value)?;
        let names: Vec<_> = lines.iter().flat_map(|line| line.split_whitespace()).collect();
        names.iter().try_for_each(|name| check_name(name))?;
        Ok(Self(names.join(" ")))
    }
}

/// All that the file says of one address, or with no address, a comment line.
#[derive(Default)]
struct Row<'a> {
    address: &'a str,
    names: Vec<&'a str>,
    /// Of an address, the last is its own, and the others come from lines that were merged.
    comments: Vec<&'a str>,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Self {
        let (fields, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut words = fields.split_whitespace();
        let address = words.next().unwrap_or_default();
        let comment = if address.is_empty() { line.trim() } else { comment.trim() };
        let comments = if comment.is_empty() { Vec::new() } else { vec![comment] };
        Self { address, names: words.collect(), comments }
    }

    fn write(&self, text: &mut String) {
        let mut comments = self.comments.iter();
        let own = comments.next_back().copied();
        comments.for_each(|merged| machine::append(text, &format!("# {merged}")));
        match self.address {
            "" => machine::append(text, own.unwrap_or_default()),
            address => machine::append(text, line(address, &self.names.join(" "), own).trim_end()),
        }
    }
}

fn line(address: &str, names: &str, comment: Option<&str>) -> String {
    match comment {
        Some(comment) => format!("{address}\t\t{names}\t\t# {comment}"),
        None => format!("{address}\t\t{names}"),
    }
}

pub struct Hosts {
    pub path: PathBuf,
    text: String,
}

impl Hosts {
    pub fn open(session: &Session, host: &Host) -> Result<Self> {
        let path = machine::configured_path(session, "hosts.file")?;
        Ok(Self { text: machine::read(host, &path)?.unwrap_or_default(), path })
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        host.write(&self.path, &self.text)
    }

    fn lines(&self) -> impl Iterator<Item = Row<'_>> {
        self.text.lines().filter(|line| !line.trim().is_empty()).map(Row::parse)
    }

    /// One row for each address, where it first appears.
    fn rows(&self) -> Vec<Row<'_>> {
        let (mut rows, mut places) = (Vec::<Row>::new(), HashMap::new());
        for row in self.lines() {
            let place = *places.entry(row.address).or_insert(rows.len());
            match rows.get_mut(place).filter(|_| !row.address.is_empty()) {
                Some(first) => {
                    first.names.extend(row.names);
                    first.comments.extend(row.comments);
                }
                None => rows.push(row),
            }
        }
        rows
    }

    pub fn describe(&self) -> Map {
        let (all, mut remarks) = (Map::new(), 0..);
        for row in self.rows() {
            if row.address.is_empty() {
                all.insert(format!("comment-{}", remarks.next().unwrap_or_default()), row.comments);
                continue;
            }
            let entry = map! { "aliases" => row.names };
            row.comments.last().map(|comment| entry.insert("comment", *comment));
            all.insert(row.address, entry);
        }
        all
    }

    pub fn names(&self, address: &str) -> Vec<String> {
        let rows = self.lines().filter(|row| row.address == address);
        rows.flat_map(|row| row.names).map(Into::into).collect()
    }

    pub fn addresses(&self, name: &str) -> Vec<String> {
        let rows = self.rows().into_iter().filter(|row| row.names.contains(&name));
        rows.map(|row| row.address.into()).collect()
    }

    fn has(&self, address: &str, name: &str) -> bool {
        self.lines().any(|row| row.address == address && row.names.contains(&name))
    }

    /// Like the other edits, returns whether it changed anything.
    pub fn add(&mut self, address: &str, name: &str) -> bool {
        if self.has(address, name) {
            return false;
        }
        machine::append(&mut self.text, &line(address, name, None));
        self.text = render(&self.rows());
        true
    }

    pub fn comment(&mut self, address: &str, comment: &str) -> bool {
        let (mut rows, comment) = (self.rows(), comment.trim());
        let row = rows.iter_mut().find(|row| row.address == address);
        let Some(row) = row.filter(|row| row.comments.last().unwrap_or(&"") != &comment) else {
            return false;
        };
        row.comments.pop();
        row.comments.push(comment);
        self.text = render(&rows);
        true
    }

    pub fn remove(&mut self, address: &str, name: &str) -> bool {
        let had = self.has(address, name);
        if had {
            self.rewrite(address, |row| {
                let others = row.names.iter().filter(|other| **other != name);
                let names: String = others.map(|other| format!("{other} ")).collect();
                let comment = row.comments.first().map(|comment| format!("# {comment}"));
                (!names.is_empty())
                    .then(|| format!("{address}\t\t{names}{}", comment.unwrap_or_default()))
            });
        }
        had
    }

    pub fn replace(&mut self, address: &str, names: &Names, comment: Option<&str>) {
        let mut new = (!names.0.is_empty()).then(|| line(address, &names.0, comment));
        self.rewrite(address, |_| new.take());
        new.inspect(|new| machine::append(&mut self.text, new));
    }

    /// Replaces or drops each line of an address, and leaves the others as they are.
    fn rewrite(&mut self, address: &str, mut edit: impl FnMut(Row) -> Option<String>) {
        let mut text = String::new();
        for old in self.text.split_inclusive('\n') {
            let row = Row::parse(old);
            if row.address != address {
                text.push_str(old);
            } else if let Some(new) = edit(row) {
                machine::append(&mut text, &new);
            }
        }
        self.text = text;
    }
}

fn render(rows: &[Row]) -> String {
    let mut text = String::new();
    rows.iter().for_each(|row| row.write(&mut text));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_the_lines_of_an_address_loses_no_comment() {
        let text = "10.0.0.1 a # first\n\n10.0.0.1 b # second".into();
        let mut hosts = Hosts { path: PathBuf::new(), text };
        assert!(hosts.add("10.0.0.1", "c"));
        assert_eq!(hosts.text, "# first\n10.0.0.1\t\ta b c\t\t# second\n");
    }
}
