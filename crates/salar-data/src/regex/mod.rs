//! Python's regular expressions.

mod found;
mod replacement;
#[cfg(test)]
mod tests;
mod translate;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use fancy_regex::{Regex, RegexBuilder, RegexInput};
use parking_lot::Mutex;

pub use found::Match;
pub use replacement::Replacement;
use translate::Assumptions;

use crate::{Result, Str, error, limits};

/// How often one search may backtrack.
const BACKTRACKS: usize = limits::large(100_000_000);
/// A long-lived process forgets its compiled patterns when it has this many.
const CACHED: usize = 1024;

/// Python's flags, with Python's numbers. Combine them with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const IGNORECASE: Self = Self(2);
    pub const MULTILINE: Self = Self(8);
    pub const DOTALL: Self = Self(16);
    pub const VERBOSE: Self = Self(64);
    /// `\w`, `\d`, `\s` and `\b` know only ASCII, as in a pattern of bytes.
    pub const ASCII: Self = Self(256);

    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// A flag by its name in Python's `re`, long or short, in any case.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_uppercase().as_str() {
            "I" | "IGNORECASE" => Self::IGNORECASE,
            "M" | "MULTILINE" => Self::MULTILINE,
            "S" | "DOTALL" => Self::DOTALL,
            "X" | "VERBOSE" => Self::VERBOSE,
            "A" | "ASCII" | "L" | "LOCALE" => Self::ASCII,
            "U" | "UNICODE" | "NOFLAG" => Self::NONE,
            _ => crate::bail!("regular expressions have no flag `{name}`"),
        })
    }

    /// Returns these flags if `wanted`, and otherwise none.
    pub fn when(self, wanted: bool) -> Self {
        if wanted { self } else { Self::NONE }
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A compiled pattern. Cloning is cheap. A search fails only when it meets a limit.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Compiled>);

type Program = OnceLock<Box<Result<Regex, String>>>;

#[derive(Debug)]
struct Compiled {
    source: Str,
    flags: Flags,
    /// The name of each group, from group 1 on.
    names: Vec<Option<Str>>,
    /// The assumptions that make a difference to this pattern.
    relevant: Assumptions,
    /// By goal and by assumptions. Most patterns only ever need the first.
    programs: [[Program; 4]; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Any,
    ToTheEnd,
    NotEmpty,
}

impl Pattern {
    /// Compiles a pattern, or finds it compiled already.
    pub fn new(source: &str, flags: Flags) -> Result<Self> {
        static CACHE: Mutex<BTreeMap<(Str, Flags), Pattern>> = Mutex::new(BTreeMap::new());
        let key = (Str::from(source), flags);
        if let Some(pattern) = CACHE.lock().get(&key) {
            return Ok(pattern.clone());
        }
        let translate::Translation { names, relevant, .. } =
            translate::translate(source, flags, Assumptions::default())?;
        let compiled = Compiled {
            source: key.0.clone(),
            flags,
            names,
            relevant,
            programs: Default::default(),
        };
        let pattern = Self(Arc::new(compiled));
        pattern.program(Goal::Any, Assumptions::default())?;
        let mut cache = CACHE.lock();
        if cache.len() >= CACHED {
            cache.clear();
        }
        cache.insert(key, pattern.clone());
        Ok(pattern)
    }

    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// How many groups there are, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.names.len()
    }

    /// The named groups and their numbers.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.names.iter().zip(1..).filter_map(|(name, number)| Some((name.as_deref()?, number)))
    }

    pub fn group_number(&self, name: &str) -> Option<usize> {
        self.group_names().find(|(known, _)| *known == name).map(|(_, number)| number)
    }

    pub fn is_found(&self, text: &str) -> Result<bool> {
        Ok(self.search(text)?.is_some())
    }

    /// Python's `search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(Goal::Any, self.assumptions(text), RegexInput::new(text))
    }

    /// Python's `match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(Goal::Any, self.assumptions(text), RegexInput::new(text).anchored(true))
    }

    /// Python's `fullmatch`.
    pub fn full_match<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(Goal::ToTheEnd, self.assumptions(text), RegexInput::new(text).anchored(true))
    }

    /// Python's `finditer`: an empty match may touch the match before it and the one after it.
    pub fn find_iter<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let assumptions = self.assumptions(text);
        let mut next = Some((0, false));
        std::iter::from_fn(move || {
            let (from, after_empty) = next.take()?;
            let found = self.resume(text, from, after_empty, assumptions).transpose()?;
            next = found.as_ref().ok().map(|found| (found.end(), found.as_str().is_empty()));
            Some(found)
        })
    }

    /// Python's `sub`. A `count` of 0 replaces every match.
    pub fn sub(&self, replacement: &str, text: &str, count: usize) -> Result<String> {
        Ok(self.subn(replacement, text, count)?.0)
    }

    /// Python's `subn`: the new text, and how many matches were replaced.
    pub fn subn(&self, replacement: &str, text: &str, count: usize) -> Result<(String, usize)> {
        let replacement = Replacement::parse(replacement, self)?;
        self.sub_with(text, count, |found, out| replacement.expand(found, out))
    }

    /// Like [`Pattern::subn`], where `replace` appends what takes the place of a match.
    pub fn sub_with(
        &self,
        text: &str,
        count: usize,
        mut replace: impl FnMut(&Match, &mut String) -> Result<()>,
    ) -> Result<(String, usize)> {
        let (mut out, mut copied, mut replaced) = (String::with_capacity(text.len()), 0, 0);
        for found in self.find_iter(text).take(at_most(count)) {
            let found = found?;
            out.push_str(&text[copied..found.start()]);
            replace(&found, &mut out)?;
            limits::check_text(out.len())?;
            (copied, replaced) = (found.end(), replaced + 1);
        }
        out.push_str(&text[copied..]);
        Ok((out, replaced))
    }

    /// Python's `split`: the groups of each separator come between the pieces.
    pub fn split<'t>(&self, text: &'t str, count: usize) -> Result<Vec<Option<&'t str>>> {
        let (mut pieces, mut copied) = (Vec::new(), 0);
        for found in self.find_iter(text).take(at_most(count)) {
            let found = found?;
            pieces.push(Some(&text[copied..found.start()]));
            pieces.extend(found.groups());
            copied = found.end();
        }
        pieces.push(Some(&text[copied..]));
        Ok(pieces)
    }

    fn resume<'t>(
        &self,
        text: &'t str,
        mut from: usize,
        after_empty: bool,
        assumptions: Assumptions,
    ) -> Result<Option<Match<'t>>> {
        if after_empty {
            let Some(next) = text[from..].chars().next() else { return Ok(None) };
            // A pattern that can only match nothing has no such program.
            if self.program(Goal::NotEmpty, assumptions).is_ok() {
                let here = RegexInput::new(text).from_pos(from).anchored(true);
                if let Some(found) = self.run(Goal::NotEmpty, assumptions, here)? {
                    return Ok(Some(found));
                }
            }
            from += next.len_utf8();
        }
        self.run(Goal::Any, assumptions, RegexInput::new(text).from_pos(from))
    }

    fn assumptions(&self, text: &str) -> Assumptions {
        let relevant = self.0.relevant;
        Assumptions {
            unicode: relevant.unicode && !text.is_ascii(),
            final_newline: relevant.final_newline && text.ends_with('\n'),
        }
    }

    fn program(&self, goal: Goal, assumptions: Assumptions) -> Result<&Regex> {
        let Compiled { source, flags, programs, .. } = &*self.0;
        let index = usize::from(assumptions.unicode) * 2 + usize::from(assumptions.final_newline);
        let build = || {
            let text =
                translate::translate(source, *flags, assumptions).map_err(|e| e.to_string())?.text;
            let text = if goal == Goal::ToTheEnd { format!(r"(?:{text})\z") } else { text };
            RegexBuilder::new(&text)
                .backtrack_limit(BACKTRACKS)
                .find_not_empty(goal == Goal::NotEmpty)
                .build()
                .map_err(|cause| format!("invalid regular expression: {cause}"))
        };
        let program = programs[goal as usize][index].get_or_init(|| Box::new(build()));
        program.as_ref().as_ref().map_err(|message| error!("{message}"))
    }

    fn run<'t>(
        &self,
        goal: Goal,
        assumptions: Assumptions,
        input: RegexInput<'t, str>,
    ) -> Result<Option<Match<'t>>> {
        let text = input.haystack();
        let captures = self.program(goal, assumptions)?.captures_input(input).map_err(|_| {
            error!("a regular expression backtracks too much on this text")
                .hint("avoid a repetition inside a repetition, such as `(a+)+`")
        })?;
        Ok(captures.map(|captures| {
            let span = |number| captures.get(number).map(|group| group.range());
            Match::new(text, (0..=self.group_count()).map(span).collect())
        }))
    }
}

fn at_most(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let special = |c| "()[]{}?*+-|^$\\.&~# \t\n\r\u{b}\u{c}".contains(c);
    text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}
