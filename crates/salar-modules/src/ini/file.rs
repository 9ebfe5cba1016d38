//! An INI file on disk, which keeps its encoding and its line ends.

use std::path::{Path, PathBuf};

use salar_data::{Result, Str, bail, error};
use salar_engine::Arguments;
use salar_host::{Host, HostMut};

use super::document::Document;

#[derive(Arguments)]
pub struct Syntax {
    /// What stands between an option and its value.
    #[arg(default = "=")]
    separator: Str,
    /// `utf-8`, `utf-16`, `latin-1` or the like. By default the file's own, or UTF-8.
    encoding: Option<Str>,
}

pub struct IniFile {
    pub document: Document,
    path: PathBuf,
    /// Nothing if the file does not exist.
    original: Option<Vec<u8>>,
    encoding: Encoding,
    marked: bool,
    crlf: bool,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Latin1,
    Utf16 { big_endian: bool },
}

impl Syntax {
    pub fn open(&self, host: &Host, path: &Path) -> Result<IniFile> {
        if self.separator.is_empty() {
            bail!("the separator is empty");
        }
        let original = host.read(path)?;
        let bytes = original.as_deref().unwrap_or_default();
        let named = self.encoding.as_deref().map(Encoding::named).transpose()?;
        let (encoding, starts_marked) = match (bytes, named) {
            ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => {
                (Encoding::Utf16 { big_endian: bytes[0] == 0xfe }, true)
            }
            (_, Some(named)) => named,
            _ if str::from_utf8(bytes).is_ok() => (Encoding::Utf8, false),
            _ => (Encoding::Latin1, false),
        };
        let text = encoding
            .decode(bytes)
            .ok_or_else(|| error!("{} is not in this encoding", path.display()))?;
        Ok(IniFile {
            document: Document::parse(text.trim_start_matches('\u{feff}'), &self.separator),
            path: path.to_owned(),
            encoding,
            marked: text.starts_with('\u{feff}') || text.is_empty() && starts_marked,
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
            text.insert(0, '\u{feff}');
        }
        let bytes = self.encoding.encode(&text);
        let bytes = bytes.ok_or_else(|| {
            error!("the encoding of {} lacks a character of the new text", self.path.display())
        })?;
        Ok(Some(bytes).filter(|bytes| self.original.as_ref() != Some(bytes)))
    }

    pub fn save(&self, host: &HostMut, no_spaces: bool) -> Result<()> {
        self.new_content(no_spaces)?.map_or(Ok(()), |bytes| host.write(&self.path, bytes))
    }
}

impl Encoding {
    /// The encoding, and whether a new file starts with a byte order mark.
    fn named(name: &str) -> Result<(Self, bool)> {
        Ok(match name.to_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "ascii" => (Self::Utf8, false),
            "utf8sig" => (Self::Utf8, true),
            "latin1" | "iso88591" => (Self::Latin1, false),
            "utf16" => (Self::Utf16 { big_endian: false }, true),
            "utf16le" => (Self::Utf16 { big_endian: false }, false),
            "utf16be" => (Self::Utf16 { big_endian: true }, false),
            _ => bail!("salar lacks the encoding `{name}`"),
        })
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Utf8 => String::from_utf8(bytes.to_vec()).ok(),
            Self::Latin1 => Some(bytes.iter().copied().map(char::from).collect()),
            Self::Utf16 { big_endian } => {
                let (pairs, []) = bytes.as_chunks() else { return None };
                let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect()
            }
        }
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect(),
            Self::Utf16 { big_endian } => {
                let pair = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(text.encode_utf16().flat_map(pair).collect())
            }
        }
    }
}
