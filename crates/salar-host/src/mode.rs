//! A file's mode, as an argument.

use std::os::unix::fs::MetadataExt;

use salar_data::{FromValue, Result, Str, Value, error};

use crate::Metadata;

/// Permission bits, written as octal digits whether YAML took them for text or for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl FromValue for Mode {
    const KIND: &'static str = "mode";

    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?;
        let digits = text.trim_matches(['"', '\'']).trim_start_matches("0o");
        let bits = u32::from_str_radix(digits, 8).ok().filter(|bits| *bits <= 0o7777);
        bits.map(Self).ok_or_else(|| error!("`{text}` is not an octal mode, such as '0644'"))
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        format!("{:04o}", mode.0).into()
    }
}

impl Mode {
    /// Returns the mode of a file, without its type.
    pub fn of(file: &Metadata) -> Self {
        Self(file.mode() & 0o7777)
    }

    /// Returns the mode for the folders above a file: whoever has any right to the file may enter
    /// them.
    pub fn searchable(self) -> Self {
        let classes = [0o700, 0o070, 0o007].into_iter().filter(|class| self.0 & class != 0);
        Self(classes.fold(self.0 & 0o777, |bits, class| bits | class & 0o111))
    }
}
