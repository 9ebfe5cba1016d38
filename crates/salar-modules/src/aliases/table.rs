//! The file of mail aliases.

use bstr::ByteSlice;
use salar_data::yaml::Spelling;
use salar_data::{FromValue, Result, Value, bail};
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use crate::support::arguments::{Trimmed, check_word, checked_text, forbid};
use crate::support::lines::{Lines, Revision, split_comment};
use crate::support::{Program, TextFile, machine};

checked_text! {
    /// The name of an alias.
    Alias, |text| check_word(text).and_then(|()| forbid(text, ":#"))
}

/// A `Target` is where mail goes: one text, or a list that is joined by commas.
pub struct Target(pub String);

impl FromValue for Target {
    const KIND: &'static str = "list";
    const SPELLING: Spelling = Spelling::Text;

    fn from_value(value: Value) -> Result<Self> {
        let items = Vec::<Trimmed>::from_value(value)?;
        let text = items.iter().map(|item| &*item.0).collect::<Vec<_>>().join(", ");
        if text.is_empty() {
            bail!("it must not be empty");
        }
        forbid(&text, "#").map(|()| Self(text))
    }
}

/// An alias, as it is read. It is never written back.
struct Entry {
    name: String,
    target: String,
    /// The indexes of its first line, and of the indented ones that continue it.
    lines: Vec<usize>,
}

/// `Aliases` is the file of mail aliases, with the entries that were read from it.
pub struct Aliases {
    file: TextFile,
    entries: Vec<Entry>,
}

impl Aliases {
    pub fn open(scope: &Scope, host: &Host) -> Result<Self> {
        let path = machine::configured_path(scope, "aliases.file")?;
        let file = TextFile::read(host, path)?;
        Ok(Self { entries: parse(&file.lines), file })
    }

    /// Returns each name, with its target.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), entry.target.as_str()))
    }

    /// Returns where an alias sends mail. Of an alias that is repeated, the last counts.
    pub fn target(&self, alias: &str) -> Option<&str> {
        self.all().filter(|(name, _)| *name == alias).last().map(|(_, target)| target)
    }

    /// Tells whether an alias has this target, or with none, is absent. Mail servers differ in
    /// which of several entries they take, so all must agree.
    pub fn is_settled(&self, alias: &str, target: Option<&Target>) -> bool {
        let target = target.map(|target| target.0.as_str());
        self.target(alias) == target
            && self.all().all(|(name, old)| name != alias || Some(old) == target)
    }

    /// Gives an alias its target, or without one, removes it.
    pub fn save(&self, host: &HostMut, alias: &Alias, target: Option<&Target>) -> Result<()> {
        let entries = self.entries.iter().filter(|entry| entry.name == **alias);
        let old: Vec<_> = entries.flat_map(|entry| &entry.lines).collect();
        let mut new = target.map(|target| format!("{alias}: {}", target.0));
        let mut file = self.file.clone();
        file.lines.revise(|index, line| {
            if !old.contains(&&index) {
                return Revision::Keep;
            }
            let with_comment = |new: String| [new.as_bytes(), split_comment(line).1].concat();
            new.take().map(with_comment).map_or(Revision::Remove, Revision::Replace)
        });
        if let Some(new) = new {
            file.lines.push(new);
        }
        file.write(host)?;
        if Program::is_installed(host, "newaliases")
            && let Err(error) = Program::localized(["newaliases"]).run(host)
        {
            // Otherwise the next run would take the work for done.
            self.file.restore(host)?;
            return Err(error.context(format_args!("{} is left as it was", file.path.display())));
        }
        Ok(())
    }
}

fn parse(lines: &Lines) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for (index, line) in lines.iter().enumerate() {
        let text = split_comment(line).0.to_str_lossy();
        if text.trim().is_empty() {
            continue;
        }
        if let Some(entry) = entries.last_mut().filter(|_| text.starts_with([' ', '\t'])) {
            entry.target = format!("{} {}", entry.target, text.trim()).trim_start().into();
            entry.lines.push(index);
        } else if let Some((name, target)) = text.split_once(':') {
            let (name, target) = (name.trim().into(), target.trim().into());
            entries.push(Entry { name, target, lines: vec![index] });
        }
    }
    entries
}
