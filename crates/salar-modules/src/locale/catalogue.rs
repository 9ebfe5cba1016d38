//! The compiled locales, and compiling more.

use salar_data::{Prerequisite, Result, bail, error};
use salar_host::{Host, HostMut};

use crate::support::arguments::checked_text;
use crate::support::lines::Revision;
use crate::support::{Program, TextFile};

const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";
const WANTED: &str = "/etc/locale.gen";

checked_text! {
    /// `language_TERRITORY.codeset@modifier`, perhaps with a space and a character map after it.
    Locale, |text| {
        let is_word = |word: &str| {
            word.starts_with(|it: char| it.is_ascii_alphabetic())
                && word.chars().all(|it| it.is_ascii_alphanumeric() || "_.@-".contains(it))
        };
        if !text.splitn(2, ' ').all(is_word) {
            bail!("expected a locale such as `en_US.UTF-8`");
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Parts<'a> {
    /// The language and the territory.
    place: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

impl<'a> Parts<'a> {
    fn of(locale: &'a str) -> Self {
        let split = |text: &'a str, mark| text.split_once(mark).unwrap_or((text, ""));
        let (rest, charmap) = split(locale.trim(), ' ');
        let (rest, modifier) = split(rest, '@');
        let (place, codeset) = split(rest, '.');
        Self { place, codeset, modifier, charmap }
    }

    /// Tells whether two locales are the same to the C library, for which `UTF-8` is `utf8`.
    fn is(self, other: Self) -> bool {
        let plain = |codeset: &str| codeset.replace('-', "").to_lowercase();
        self.place.eq_ignore_ascii_case(other.place)
            && self.modifier == other.modifier
            && plain(self.codeset) == plain(other.codeset)
    }
}

/// A `Recipe` says how a locale is compiled.
pub enum Recipe {
    /// By `locale-gen`, from this line of its list.
    Listed(String),
    /// By `localedef`, from this source and character map.
    Defined(String, String),
}

/// Returns the names of the locales that are compiled.
pub fn list(host: &Host) -> Result<Vec<String>> {
    let text = Program::new(["locale", "-a"]).read(host)?;
    Ok(text.lines().map(Into::into).collect())
}

impl Locale {
    /// Returns the locale's name, without the character map.
    pub fn name(&self) -> &str {
        self.split(' ').next().unwrap_or_default()
    }

    pub fn is_compiled(&self, host: &Host) -> Result<bool> {
        Ok(list(host)?.iter().any(|known| Parts::of(known).is(Parts::of(self))))
    }

    /// Finds how this machine can compile the locale.
    pub fn recipe(&self, host: &Host) -> Result<Recipe> {
        let wanted = Parts::of(self);
        if host.is_file(WANTED) && Program::is_installed(host, "locale-gen") {
            let fits =
                |line: Parts| line.is(wanted) && ["", line.charmap].contains(&wanted.charmap);
            let supported = host.read_lossy(SUPPORTED)?.unwrap_or_default();
            let line = supported.lines().find(|line| fits(Parts::of(line)));
            let line = line.ok_or_else(|| error!("there is no locale {self} in {SUPPORTED}"))?;
            return Ok(Recipe::Listed(line.trim().into()));
        }
        let source = format!("{}@{}", wanted.place, wanted.modifier);
        let source = source.trim_end_matches('@');
        let path = format!("/usr/share/i18n/locales/{source}");
        if !host.is_file(&path) {
            return Err(error!("the locale {self} has no source {path}")
                .hint("the sources are in the package locales, or glibc-locale-source")
                .missing(Prerequisite::path(path)));
        }
        let charmap = match [wanted.charmap, wanted.codeset] {
            ["", ""] => bail!("the locale {self} names no character set"),
            ["", "utf8"] => "UTF-8",
            ["", charmap] | [charmap, _] => charmap,
        };
        Ok(Recipe::Defined(source.into(), charmap.into()))
    }

    pub fn compile(&self, host: &HostMut, recipe: Recipe) -> Result<()> {
        match recipe {
            Recipe::Listed(line) => {
                enable(host, &line)?;
                Program::localized(["locale-gen", self.name()]).run(host)?;
            }
            Recipe::Defined(source, charmap) => {
                Program::localized(["localedef", "-i", &source, "-f", &charmap, self.name()])
                    .run(host)?;
            }
        }
        if !self.is_compiled(host)? {
            bail!("the locale {self} is still missing after it was compiled");
        }
        Ok(())
    }
}

/// Puts a line in the list of the locales that are compiled.
fn enable(host: &HostMut, line: &str) -> Result<()> {
    let mut file = TextFile::read(host, WANTED)?;
    if file.lines.iter().any(|old| old.trim_ascii() == line.as_bytes()) {
        return Ok(());
    }
    let is_off = |old: &[u8]| {
        old.trim_ascii().strip_prefix(b"#").is_some_and(|rest| rest.trim_ascii() == line.as_bytes())
    };
    match file.lines.iter().position(is_off) {
        Some(off) => {
            // Salt leaves a blank line after it.
            let on = || Revision::Replace(format!("{line}\n").into());
            file.lines.revise(|index, _| if index == off { on() } else { Revision::Keep });
        }
        None => file.lines.push(line),
    }
    file.write(host)
}
