//! The options of `tar` and `unzip` that salar honours without running either.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use salar_data::{Error, Result, error, glob, shell};

use super::read::{Format, Kind, Member, path_of};

/// `Options` say which members to extract, and how.
#[derive(Default)]
pub struct Options {
    /// Salt would run GNU tar, whose ways differ a little from Python's.
    pub as_gnu_tar: bool,
    pub strip: usize,
    excluded: Vec<String>,
    /// Only these members, when there are any.
    chosen: Vec<String>,
    wildcards: bool,
    pub same_owner: Option<bool>,
    pub same_permissions: Option<bool>,
    pub numeric_owner: bool,
    pub touch: bool,
    pub skip_old_files: bool,
}

fn unsupported(option: &str) -> Error {
    error!("salar does not have the option `{option}`")
        .hint("the reference lists those that it has; for others, use `cmd.run` with `creates`")
}

impl Options {
    pub fn parse(line: Option<&str>, format: Format) -> Result<Self> {
        let Some(line) = line else { return Ok(Self::default()) };
        let words = shell::split(line)?;
        if format == Format::Zip {
            // Overwrite, and be quiet.
            let is_usual = |word: &str| word.trim_start_matches(['-', 'o', 'q']).is_empty();
            let other = words.iter().find(|word| !is_usual(word));
            return other.map_or(Ok(Self::default()), |word| Err(unsupported(word)));
        }
        let mut options = Self { as_gnu_tar: true, ..Self::default() };
        let mut words = words.into_iter().enumerate();
        while let Some((position, word)) = words.next() {
            if word.starts_with("--") {
                let (name, value) =
                    word.split_once('=').map_or((&*word, None), |(a, b)| (a, Some(b)));
                options.long(name, || {
                    let value = value.map(str::to_owned).or_else(|| Some(words.next()?.1));
                    value.ok_or_else(|| error!("the option `{name}` needs a value"))
                })?;
            } else if word.starts_with('-') || position == 0 {
                word.trim_start_matches('-').chars().try_for_each(|it| options.short(it))?;
            } else {
                options.chosen.push(word.trim_end_matches('/').into());
            }
        }
        Ok(options)
    }

    fn short(&mut self, letter: char) -> Result<()> {
        match letter {
            'x' | 'f' | 'v' | 'z' | 'j' | 'J' | 'a' => {}
            'p' => self.same_permissions = Some(true),
            'o' => self.same_owner = Some(false),
            'm' => self.touch = true,
            other => return Err(unsupported(&format!("-{other}"))),
        }
        Ok(())
    }

    fn long(&mut self, name: &str, mut value: impl FnMut() -> Result<String>) -> Result<()> {
        match name.trim_start_matches('-') {
            "extract" | "verbose" | "gzip" | "gunzip" | "ungzip" | "bzip2" | "xz" | "lzma"
            | "zstd" | "auto-compress" | "overwrite" => {}
            "warning" => drop(value()?),
            "strip" | "strip-component" | "strip-components" => {
                self.strip = value()?.parse().map_err(|_| error!("`{name}` needs a number"))?;
            }
            "exclude" => self.excluded.push(value()?.trim_end_matches('/').into()),
            "wildcards" => self.wildcards = true,
            "same-owner" => self.same_owner = Some(true),
            "no-same-owner" => self.same_owner = Some(false),
            "same-permissions" | "preserve-permissions" => self.same_permissions = Some(true),
            "no-same-permissions" => self.same_permissions = Some(false),
            "numeric-owner" => self.numeric_owner = true,
            "touch" => self.touch = true,
            "skip-old-files" => self.skip_old_files = true,
            _ => return Err(unsupported(name)),
        }
        Ok(())
    }

    /// Returns the member under the name that it gets in the folder, unless it is left out.
    pub fn select(&self, mut member: Member) -> Option<Member> {
        if !self.includes(&member.name.to_string_lossy()) {
            return None;
        }
        member.name = self.stripped(&member.name)?;
        if let Kind::HardLink(target) = &mut member.kind {
            *target = self.stripped(target).unwrap_or_default();
        }
        Some(member)
    }

    fn includes(&self, name: &str) -> bool {
        let mut tails = name.match_indices('/').map(|(at, _)| &name[at + 1..]).chain([name]);
        let is_excluded = tails.any(|tail| self.excluded.iter().any(|it| covers(it, tail, true)));
        let is_chosen = self.chosen.iter().any(|it| covers(it, name, self.wildcards));
        !is_excluded && (is_chosen || self.chosen.is_empty())
    }

    /// Returns a member that was asked for and that the archive lacks.
    pub fn unmatched(&self, members: &[Member]) -> Option<&str> {
        let has = |it, member: &Member| covers(it, &member.name.to_string_lossy(), self.wildcards);
        self.chosen.iter().map(String::as_str).find(|it| !members.iter().any(|m| has(it, m)))
    }

    fn stripped(&self, name: &Path) -> Option<PathBuf> {
        let mut rest = name.as_os_str().as_bytes();
        for _ in 0..self.strip {
            rest = &rest[rest.iter().position(|byte| *byte == b'/')?..];
            rest = &rest[rest.iter().position(|byte| *byte != b'/')?..];
        }
        Some(path_of(rest).into())
    }

    /// Returns options that only leave out the members of these names.
    pub fn excluding(names: &[salar_data::Str]) -> Self {
        Self { excluded: names.iter().map(ToString::to_string).collect(), ..Self::default() }
    }

    /// Returns options that only remove `strip` leading parts from each name.
    pub fn stripping(strip: usize) -> Self {
        Self { strip, ..Self::default() }
    }
}

/// Tells whether the pattern names `name` or a folder above it.
fn covers(pattern: &str, name: &str, wildcards: bool) -> bool {
    let mut heads = name.match_indices('/').map(|(at, _)| &name[..at]).chain([name]);
    heads.any(|head| if wildcards { glob::matches(pattern, head) } else { pattern == head })
}
