//! An INI file on disk, which keeps its encoding and its line ends.

use std::path::{Path, PathBuf};

use salar_data::{Result, Str, bail, error};
use salar_engine::Arguments;
use salar_host::{Host, HostMut};

use super::document::Document;
use crate::file::encoding::{BOM, Charset, Encoding, Unfit};

#[derive(Arguments)]
pub struct Syntax {
    /// What stands between an option and its value.
    #[arg(default = "=")]
    separator: Str,
    /// `utf-8`, `utf-16`, `latin-1` or the like. By default the file's own, or UTF-8.
    encoding: Option<Encoding>,
}

pub struct IniFile {
    pub document: Document,
    path: PathBuf,
    /// Nothing if the file does not exist.
    original: Option<Vec<u8>>,
    charset: Charset,
    marked: bool,
    crlf: bool,
}

impl Syntax {
    pub fn open(&self, host: &Host, path: &Path) -> Result<IniFile> {
        if self.separator.is_empty() {
            bail!("the separator is empty");
        }
        let original = host.read(path)?;
        let bytes = original.as_deref().unwrap_or_default();
        let (charset, starts_marked) = match (Charset::detect(bytes), self.encoding) {
            (marked @ (Charset::Utf16 { .. } | Charset::Utf32 { .. }), _) => (marked, true),
            (_, Some(named)) => (named.charset, named.marked),
            (detected, None) => (detected, false),
        };
        let text = charset
            .decode(bytes)
            .ok_or_else(|| error!("{} is not valid {}", path.display(), charset.name()))?;
        Ok(IniFile {
            document: Document::parse(text.trim_start_matches(BOM), &self.separator),
            path: path.to_owned(),
            charset,
            marked: text.starts_with(BOM) || text.is_empty() && starts_marked,
            crlf: text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')),
            original,
        })
    }
}

impl IniFile {
    pub fn exists(&self) -> bool {
        self.original.is_some()
    }

    /// What the file should hold, unless it holds just that.
    pub fn new_content(&self, no_spaces: bool) -> Result<Option<Vec<u8>>> {
        let mut text = self.document.render(no_spaces);
        if self.crlf {
            text = text.replace('\n', "\r\n");
        }
        if self.marked {
            text.insert(0, BOM);
        }
        let bytes = self.charset.encode(&text, Unfit::Fail)?;
        Ok(Some(bytes).filter(|bytes| self.original.as_ref() != Some(bytes)))
    }

    pub fn save(&self, host: &HostMut, no_spaces: bool) -> Result<()> {
        self.new_content(no_spaces)?.map_or(Ok(()), |bytes| host.write(&self.path, bytes))
    }
}
