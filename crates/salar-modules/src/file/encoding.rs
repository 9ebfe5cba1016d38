//! The text encodings that salar reads and writes, under Python's names.

use salar_data::{Arguments, FromValue, Result, Str, Value, bail, error};

pub const BOM: char = '\u{feff}';

/// A `Charset` is a character encoding that files can be read and written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    Ascii,
    Latin1,
    Utf16 { big_endian: bool },
    Utf32 { big_endian: bool },
    Other(&'static encoding_rs::Encoding),
}

impl Charset {
    /// Returns the charset whose byte order mark starts `bytes`, and the bytes after that mark.
    pub fn by_mark(bytes: &[u8]) -> Option<(Self, &[u8])> {
        Some(match bytes {
            [0xef, 0xbb, 0xbf, rest @ ..] => (Self::Utf8, rest),
            [0xff, 0xfe, 0, 0, rest @ ..] => (Self::Utf32 { big_endian: false }, rest),
            [0, 0, 0xfe, 0xff, rest @ ..] => (Self::Utf32 { big_endian: true }, rest),
            [0xff, 0xfe, rest @ ..] => (Self::Utf16 { big_endian: false }, rest),
            [0xfe, 0xff, rest @ ..] => (Self::Utf16 { big_endian: true }, rest),
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Ascii => "ASCII",
            Self::Latin1 => "Latin-1",
            Self::Utf16 { .. } => "UTF-16",
            Self::Utf32 { .. } => "UTF-32",
            Self::Other(it) => it.name(),
        }
    }

    /// Decodes bytes, or returns `None` when they are not valid. A byte order mark stays in the
    /// text.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Other(it) => {
                it.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
            }
            Self::Ascii if !bytes.is_ascii() => None,
            Self::Utf8 | Self::Ascii => str::from_utf8(bytes).ok().map(Into::into),
            Self::Latin1 => Some(bytes.iter().copied().map(char::from).collect()),
            Self::Utf16 { big_endian } => {
                let (units, []) = bytes.as_chunks() else { return None };
                let read = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                char::decode_utf16(units.iter().copied().map(read)).map(Result::ok).collect()
            }
            Self::Utf32 { big_endian } => {
                let (units, []) = bytes.as_chunks() else { return None };
                let read = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
                units.iter().copied().map(read).map(char::from_u32).collect()
            }
        }
    }

    /// Encodes text. `unfit` says what to do with a character that the charset lacks.
    pub fn encode(self, text: &str, unfit: Unfit) -> Result<Vec<u8>> {
        let has = |c: char| match self {
            Self::Other(it) => !it.encode(c.encode_utf8(&mut [0; 4])).2,
            Self::Ascii => c.is_ascii(),
            _ => u8::try_from(c).is_ok(),
        };
        match self {
            Self::Utf8 => return Ok(text.into()),
            Self::Utf16 { big_endian } => {
                let write = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                return Ok(text.encode_utf16().flat_map(write).collect());
            }
            Self::Utf32 { big_endian } => {
                let write = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
                return Ok(text.chars().map(u32::from).flat_map(write).collect());
            }
            Self::Ascii | Self::Latin1 | Self::Other(_) => {}
        }
        let mut fitting = String::with_capacity(text.len());
        for (c, code) in text.chars().map(|c| (c, u32::from(c))) {
            match unfit {
                _ if has(c) => fitting.push(c),
                Unfit::Fail => bail!("{} has no character U+{code:04X}", self.name()),
                Unfit::Drop => {}
                Unfit::Question => fitting.push('?'),
                Unfit::Entity => fitting += &format!("&#{code};"),
                Unfit::Escape if code < 0x100 => fitting += &format!("\\x{code:02x}"),
                Unfit::Escape if code < 0x10000 => fitting += &format!("\\u{code:04x}"),
                Unfit::Escape => fitting += &format!("\\U{code:08x}"),
            }
        }
        Ok(match self {
            Self::Other(it) => it.encode(&fitting).0.into(),
            _ => fitting.chars().map(|c| c as u8).collect(),
        })
    }
}

/// An encoding is the value of an `encoding` argument.
#[derive(Clone, Copy)]
pub struct Encoding {
    pub charset: Charset,
    /// Text starts with a byte order mark.
    pub marked: bool,
}

impl Encoding {
    /// Returns the byte order mark that a new file starts with, or nothing.
    pub fn mark(self) -> Result<Vec<u8>> {
        if self.marked {
            self.charset.encode(&BOM.to_string(), Unfit::Fail)
        } else {
            Ok(Vec::new())
        }
    }
}

/// Finds an encoding by Python's name for it, which `key` is without its separators.
fn other(name: &str, key: &str) -> Option<&'static encoding_rs::Encoding> {
    let label = match key {
        "cp932" | "shiftjis" => "sjis",
        "cp936" => "gbk",
        "cp949" | "euckr" => "euc-kr",
        "cp950" => "big5",
        "cp874" => "tis-620",
        "eucjp" => "euc-jp",
        "iso2022jp" => "iso-2022-jp",
        "latin9" => "l9",
        "macroman" => "mac",
        "maccyrillic" => "x-mac-cyrillic",
        other => other,
    };
    let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
    find(label).or_else(|| find(&name.replace('_', "-"))).filter(|it| it.output_encoding() == *it)
}

impl FromValue for Encoding {
    const KIND: &'static str = "encoding";

    fn from_value(value: Value) -> Result<Self> {
        let name = Str::from_value(value)?;
        let key = name.to_ascii_lowercase().replace(['-', '_', ' '], "");
        let big_endian = key.ends_with("be");
        let charset = match key.as_str() {
            "utf8" | "utf8sig" | "u8" => Charset::Utf8,
            "ascii" | "usascii" => Charset::Ascii,
            "latin1" | "latin" | "l1" | "iso88591" => Charset::Latin1,
            "utf16" | "utf16le" | "utf16be" => Charset::Utf16 { big_endian },
            "utf32" | "utf32le" | "utf32be" => Charset::Utf32 { big_endian },
            _ => Charset::Other(other(&name, &key).ok_or_else(|| {
                error!("salar has no encoding `{name}`")
                    .hint("it has those of Unicode, of Windows and of ISO 8859, and the common East Asian ones")
            })?),
        };
        Ok(Self { charset, marked: matches!(key.as_str(), "utf8sig" | "utf16" | "utf32") })
    }
}

/// `Unfit` says what becomes of a character that the encoding lacks.
#[derive(Clone, Copy)]
pub enum Unfit {
    Fail,
    Drop,
    Question,
    Entity,
    Escape,
}

impl FromValue for Unfit {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Ok(match Str::from_value(value)?.as_str() {
            "strict" => Self::Fail,
            "ignore" => Self::Drop,
            "replace" => Self::Question,
            "xmlcharrefreplace" => Self::Entity,
            "backslashreplace" => Self::Escape,
            _ => bail!("expected strict, ignore, replace, xmlcharrefreplace or backslashreplace"),
        })
    }
}

#[derive(Arguments)]
pub struct Encode {
    /// The encoding to write the text in, if not UTF-8, by Python's name: such as `utf-16`, `latin-1`, `cp1252` or `shift_jis`.
    pub encoding: Option<Encoding>,
    /// What to do with a character that the encoding lacks: `strict`, `ignore`, `replace`,
    /// `xmlcharrefreplace` or `backslashreplace`.
    #[arg(default = "strict")]
    encoding_errors: Unfit,
}

impl Encode {
    /// Encodes text as the arguments ask, or as UTF-8 if they name no encoding.
    pub fn bytes(&self, mut text: String) -> Result<Vec<u8>> {
        let Some(Encoding { charset, marked }) = self.encoding else { return Ok(text.into()) };
        if marked {
            text.insert(0, BOM);
        }
        charset.encode(&text, self.encoding_errors)
    }
}

/// Splits text as Python's `splitlines` does, which knows more line ends than Rust's `lines`.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    salar_jinja::python::split_lines(text).map(|(line, _)| line)
}
