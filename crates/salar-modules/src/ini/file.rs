//! An INI file on disk, which keeps its encoding and its line ends.

use salar_data::{Arguments, Context, Result, Str, bail};
use salar_engine::Step;
use salar_host::{Host, HostMut};

use super::document::Document;
use super::index::Index;
use crate::file::UserPath;
use crate::file::document::{self as text_file, Backup, Edit};
use crate::file::encoding::Encoding;
use crate::support::file_index;

/// A state that names more sections and options than this reads the whole file.
const FEW: usize = 100;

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
        let stored = self.read(host, path)?;
        Ok(IniFile { document: Document::parse(&stored.text, &self.separator), stored })
    }

    /// Returns the part of a file that has these names, if the file is worth indexing.
    pub fn excerpt(&self, cx: &Step, path: &UserPath, names: &[String]) -> Option<Document> {
        let found =
            cx.host.stat(path).ok()?.filter(|_| self.encoding.is_none() && names.len() <= FEW);
        let build = || Some(Index::parse(&self.read(cx.host, path).ok()?.text, &self.separator));
        let index = file_index::of(cx, path, found, build)?;
        (index.separator == *self.separator).then(|| index.excerpt(names))
    }

    fn read(&self, host: &Host, path: &UserPath) -> Result<text_file::Document> {
        if self.separator.is_empty() {
            bail!("the separator is empty");
        }
        let mut stored = text_file::Document::read(host, path, self.encoding)?;
        stored.split_at_any_line_end();
        Ok(stored)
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
