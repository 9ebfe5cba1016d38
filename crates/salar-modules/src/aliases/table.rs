//! The file of mail aliases.

use std::path::PathBuf;

use salar_data::{Result, Value, bail};
use salar_engine::{FromValue, Session};
use salar_host::{Host, HostMut};

use crate::field::{Trimmed, check_word, checked_text, forbid};
use crate::{machine, program};

checked_text! {
    /// The name of an alias.
    Alias, |text| check_word(text).and_then(|()| forbid(text, ":#"))
}

/// Where mail goes: one text, or a list that is joined by commas.
pub struct Target(pub String);

impl FromValue for Target {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        let items = Vec::<Trimmed>::from_value(value)?;
        let text = items.iter().map(|item| &*item.0).collect::<Vec<_>>().join(", ");
        if text.is_empty() {
            bail!("it must not be empty");
        }
        forbid(&text, "#").map(|()| Self(text))
    }
}

/// An alias with the indented lines that continue it, or with no name, any other line.
struct Entry {
    name: String,
    target: String,
    /// With the white space before it.
    comment: String,
    text: String,
}

fn split_comment(line: &str) -> (&str, &str) {
    let mut marks = line.match_indices('#').map(|(index, _)| &line[..index]);
    let before = marks.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(line);
    let (before, comment) = line.split_at(before.trim_end().len());
    (before.trim_start(), comment.trim_end())
}

impl Entry {
    fn new(name: &str, target: &str, comment: &str) -> Self {
        let text = format!("{name}: {target}{comment}");
        Self { name: name.into(), target: target.into(), comment: comment.into(), text }
    }

    fn parse(line: &str) -> Self {
        match line.split_once(':').filter(|(name, _)| !name.contains('#')) {
            Some((name, rest)) => {
                let (target, comment) = split_comment(rest);
                Self::new(name.trim(), target, comment)
            }
            None => Self { text: line.trim().into(), ..Self::new("", "", "") },
        }
    }
}

pub struct Aliases {
    path: PathBuf,
    entries: Vec<Entry>,
}

impl Aliases {
    pub fn open(session: &Session, host: &Host) -> Result<Self> {
        let path = machine::configured_path(session, "aliases.file")?;
        Ok(Self { entries: parse(&machine::read(host, &path)?.unwrap_or_default()), path })
    }

    /// Each name, with its target.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        let named = self.entries.iter().filter(|entry| !entry.name.is_empty());
        named.map(|entry| (entry.name.as_str(), entry.target.as_str()))
    }

    pub fn target(&self, alias: &str) -> Option<&str> {
        self.all().filter(|(name, _)| *name == alias).last().map(|(_, target)| target)
    }

    /// Gives an alias its target, or without one, removes it.
    pub fn save(&self, host: &HostMut, alias: &Alias, target: Option<&Target>) -> Result<()> {
        host.write(&self.path, render(&self.entries, alias, target.map(|target| &*target.0)))?;
        if host.which("newaliases").is_some()
            && let Err(error) = program::run(host, &["newaliases"])
        {
            log::warn!("the mail server has not read {}: {error}", self.path.display());
        }
        Ok(())
    }
}

fn parse(text: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    let lines: Vec<_> = text.lines().collect();
    for (number, line) in lines.iter().enumerate() {
        let more = split_comment(line).0;
        let continues = line.starts_with(char::is_whitespace) && !more.is_empty();
        match entries.iter().rposition(|entry| !entry.name.is_empty()).filter(|_| continues) {
            Some(index) => {
                // Comments in between belong to the alias too.
                let count = entries.drain(index + 1..).count();
                let between: String =
                    lines[number - count..number].iter().map(|line| format!("{line}\n")).collect();
                let entry = &mut entries[index];
                entry.target = format!("{} {more}", entry.target).trim_start().into();
                entry.text = format!("{}\n{between}{line}", entry.text);
            }
            None => entries.push(Entry::parse(line)),
        }
    }
    entries
}

fn render(entries: &[Entry], alias: &str, mut target: Option<&str>) -> String {
    let mut text = String::new();
    for entry in entries {
        if entry.name != alias {
            machine::append(&mut text, &entry.text);
        } else if let Some(target) = target.take() {
            machine::append(&mut text, &Entry::new(alias, target, &entry.comment).text);
        }
    }
    target.inspect(|target| machine::append(&mut text, &Entry::new(alias, target, "").text));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_keeps_the_lines_that_continue_it() {
        let text = "staff: ann,\n  # away\n\tbob\nroot: ann\n";
        let entries = parse(text);
        assert_eq!(entries[0].target, "ann, bob");
        assert_eq!(render(&entries, "www", Some("root")), format!("{text}www: root\n"));
        assert_eq!(render(&entries, "staff", None), "root: ann\n");
    }
}
