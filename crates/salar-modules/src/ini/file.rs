//! An INI file on disk, which keeps its encoding and its line ends.

use salar_data::{Arguments, Context, Result, Str, bail};
use salar_host::{Host, HostMut};

use super::document::Document;
use crate::file::UserPath;
use crate::file::document::{self as text_file, Backup, Edit};
use crate::file::encoding::Encoding;

#[derive(Arguments)]
pub struct Syntax {
    /// What stands between an option and its value.
    #[arg(default = "=")]
    separator: Str,
    /// `utf-8`, `utf-16`, `latin-1` or the like. By default the file's own, or UTF-8.
    encoding: Option<Encoding>,
}

/// An `IniFile` is a parsed document, with the file that it was read from.
pub struct IniFile {
    pub document: Document,
    stored: text_file::Document,
}

impl Syntax {
    /// Reads and parses a file. A file that does not exist is read as an empty one.
    pub fn open(&self, host: &Host, path: &UserPath) -> Result<IniFile> {
        if self.separator.is_empty() {
            bail!("the separator is empty");
        }
        let mut stored = text_file::Document::read(host, path, self.encoding)?;
        stored.split_at_any_line_end();
        Ok(IniFile { document: Document::parse(&stored.text, &self.separator), stored })
    }
}

impl IniFile {
    /// Returns the edit that makes the file hold the document, unless it already does.
    pub fn edit(self) -> Result<Option<Edit>> {
        let text =
            self.document.render().context(|| format!("cannot edit {}", self.stored.path))?;
        self.stored.revise(text)
    }

    pub fn save(self, host: &HostMut) -> Result<()> {
        self.edit()?.map_or(Ok(()), |edit| edit.save(host, &Backup::default()))
    }
}
