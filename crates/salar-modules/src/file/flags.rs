//! The attributes that `chattr` sets and `lsattr` shows.

use std::path::Path;

use salar_data::{FromValue, Map, Result, Str, Value, bail, map};
use salar_engine::Scope;
use salar_engine::history::{Keeper, Undoing};
use salar_host::{Host, HostMut, Thing};

/// In the order that `lsattr` prints them.
const LETTERS: [(char, u32); 14] = [
    ('s', 0x1),
    ('u', 0x2),
    ('S', 0x8),
    ('D', 0x1_0000),
    ('i', 0x10),
    ('a', 0x20),
    ('d', 0x40),
    ('A', 0x80),
    ('c', 0x4),
    ('j', 0x4000),
    ('t', 0x8000),
    ('T', 0x2_0000),
    ('e', EXTENTS),
    ('C', 0x80_0000),
];
/// How the file is stored. It cannot be cleared.
const EXTENTS: u32 = 0x8_0000;

/// `Flags` are the attributes of a file that `lsattr` shows, as letters and as bits.
pub struct Flags {
    letters: Str,
    pub bits: u32,
}

impl FromValue for Flags {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let (letters, mut bits) = (Str::from_value(value)?, 0);
        for letter in letters.chars() {
            match LETTERS.iter().find(|(known, _)| *known == letter) {
                Some((_, bit)) => bits |= bit,
                None => bail!("`{letter}` is not one of the attributes {}", spell(u32::MAX)),
            }
        }
        Ok(Self { letters, bits })
    }
}

impl Flags {
    pub fn letters(&self) -> &Str {
        &self.letters
    }

    /// Returns the bits that the file has and those that it should have, if they differ.
    pub fn drift(&self, host: &Host, path: &Path) -> Result<Option<(u32, u32)>> {
        let managed = LETTERS.iter().fold(0, |bits, (_, bit)| bits | bit) & !EXTENTS;
        let old = host.flags(path)?;
        Ok(Some((old, old & !managed | self.bits)).filter(|(old, new)| old != new))
    }

    /// Sets the file's attributes, and returns the old and the new ones if they differed.
    pub fn enforce(&self, host: &HostMut, path: &Path) -> Result<Option<Map>> {
        let Some((old, new)) = self.drift(host, path)? else { return Ok(None) };
        host.will_change("attributes", &host.real_path(path).to_string_lossy());
        host.set_flags(path, new)?;
        Ok(Some(map! { "old" => spell(old), "new" => &self.letters }))
    }
}

/// Returns the letters of the attributes that are set.
pub fn spell(bits: u32) -> String {
    LETTERS.iter().filter(|(_, bit)| bits & bit != 0).map(|(letter, _)| letter).collect()
}

/// The keeper of the attributes that `chattr` sets.
pub struct Letters;

impl Keeper for Letters {
    fn kind(&self) -> &'static str {
        "attributes"
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        let bits = cx
            .host()
            .exists(thing.name.as_str())
            .then(|| cx.host().flags(thing.name.as_str()))
            .transpose()?;
        Ok(bits.map(|bits| map! { "letters" => spell(bits) }).into())
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        _: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let flags = wanted.get("letters").map(Flags::from_value).transpose()?;
        flags.map(|it| it.enforce(&cx.host, thing.name.as_str().as_ref())).transpose().map(|_| None)
    }

    fn is_public(&self) -> bool {
        true
    }
}
