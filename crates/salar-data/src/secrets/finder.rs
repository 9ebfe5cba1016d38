//! The search for secrets in text and data.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{MASK, phrase, spellings};
use crate::limits::Budget;
use crate::{Entries, Map, Result, Str, Value, base64};

/// A shorter line of a secret is not searched for by itself.
const SHORTEST_LINE: usize = 4;
/// What joins the module, id, name and function in the key of a state's result.
const JOINT: &str = "_|-";
/// Programs find their way through a result by these keys.
const STRUCTURE: [&str; 7] = ["changes", "comment", "diff", "name", "result", "retcode", "return"];
/// The numbers under these keys are salar's own, whatever secret they happen to equal.
const COUNTS: [&str; 6] = ["__run_num__", "duration", "len", "pid", "retcode", "start_time"];

/// The reach of a spelling says where it counts as the secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// It could be a part of an ordinary word or number, so it counts only as a whole one.
    Word,
    /// It is too unusual to turn up by chance.
    Anywhere,
    /// It is a stretch of Base64 or hexadecimal, which is hidden with all that adjoins it.
    Code,
    /// It is the first word of a secret whose other words may follow after any quoting or folding.
    Phrase,
}

/// A finder searches for every spelling of some secrets.
pub(super) struct Finder {
    /// If the secrets are too many to search for, there is no automaton and all text is hidden.
    automaton: Option<AhoCorasick>,
    /// For each pattern of the automaton, its reach and the secret or line that it spells.
    patterns: Vec<(Reach, Str)>,
    /// The private keys among the secrets, and their lines.
    keys: BTreeSet<Str>,
}

/// Tells whether a text is unlikely to be a part of any ordinary word or number.
pub(super) fn is_unusual(text: &str) -> bool {
    let is_plain = text.chars().all(char::is_alphabetic) || text.chars().all(char::is_numeric);
    text.len() >= if is_plain { 16 } else { 8 }
}

impl Finder {
    pub(super) fn new(values: &BTreeSet<Str>) -> Self {
        let mut all = BTreeSet::new();
        for value in values {
            let whole = Str::from(value.trim());
            all.extend(
                spellings::as_code(&whole)
                    .into_iter()
                    .map(|code| (code, Reach::Code, whole.clone())),
            );
            for bytes in [whole.to_string(), format!("{whole}\n")] {
                all.insert((base64::encode(bytes.as_bytes()), Reach::Word, whole.clone()));
            }
            let lines = whole.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
            for part in lines.filter(|line| *line != whole.as_str()).chain([whole.as_str()]) {
                let reach = if is_unusual(part) { Reach::Anywhere } else { Reach::Word };
                let part = Str::from(part);
                all.extend(
                    spellings::as_text(&part).into_iter().map(|it| (it, reach, part.clone())),
                );
                all.extend(
                    phrase::first_word(&part)
                        .map(|word| (word.into(), Reach::Phrase, part.clone())),
                );
            }
        }
        all.retain(|(pattern, ..)| !pattern.is_empty());
        // The other kinds take longer to build than a job takes to search its output.
        let mut builder = AhoCorasick::builder();
        builder
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .dense_depth(1)
            .ascii_case_insensitive(true);
        let automaton = builder.build(all.iter().map(|(pattern, ..)| pattern)).ok();
        let keys = values.iter().filter(|value| value.contains("PRIVATE KEY-----"));
        let keys = keys.flat_map(|key| key.lines().chain([key.as_str()]));
        Self {
            automaton,
            keys: keys.map(|part| part.trim().into()).collect(),
            patterns: all.into_iter().map(|(_, reach, part)| (reach, part)).collect(),
        }
    }

    /// Returns each place where a secret stands, with the secret or its line.
    fn matches<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (Range<usize>, &'a Str)> {
        let found = self.automaton.iter().flat_map(move |it| it.find_overlapping_iter(text));
        found.filter_map(move |found| {
            let (reach, part) = &self.patterns[found.pattern()];
            let span = match reach {
                Reach::Word => Some(found.range()).filter(|span| is_whole_word(text, span))?,
                Reach::Anywhere => found.range(),
                Reach::Phrase => phrase::extent(text, found.start(), part)?,
                Reach::Code => with_adjoining_code(text, found.range()),
            };
            let is_public = self.keys.contains(part) && is_in_certificate(text, span.start);
            (!is_public).then_some((span, part))
        })
    }

    /// Returns the secrets, and lines of secrets, that a text holds.
    pub(super) fn parts_in(&self, text: &str) -> Vec<Str> {
        let parts: BTreeSet<_> = self.matches(text.as_bytes()).map(|(_, part)| part).collect();
        parts.into_iter().cloned().collect()
    }

    /// Returns the places of the secrets in order, with those that touch made one.
    fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        if self.automaton.is_none() {
            return std::iter::once(0..text.len()).collect();
        }
        let mut spans: Vec<_> = self.matches(text).map(|(span, _)| span).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        spans
    }

    fn bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut shown = Vec::new();
        let mut from = 0;
        for span in self.spans(text) {
            shown.extend([&text[from..span.start], MASK.as_bytes()].concat());
            from = span.end;
        }
        (from > 0).then(|| [&shown, &text[from..]].concat())
    }

    pub(super) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(shown) = self.bytes(text.as_bytes()) else { return text.into() };
        let shown = String::from_utf8_lossy(&shown).into_owned();
        // What a change takes away may be the secret's earlier value, which nobody knows any more.
        let adds_secret = shown.lines().any(|line| line.starts_with('+') && line.contains(MASK));
        let is_diff = adds_secret || shown.contains("\n@@ -");
        let arrow = format!(" -> {MASK}");
        if !is_diff && !shown.contains(&arrow) {
            return shown.into();
        }
        let line = |line: &'_ str| match line.split_once(&arrow) {
            _ if is_diff && line.starts_with('-') && line.trim_end() != "---" => {
                format!("-{MASK}\n")
            }
            Some((before, after)) => {
                let key = before.find(": ").map_or("", |at| &before[..at + 2]);
                format!("{key}{MASK}{arrow}{after}")
            }
            None => line.to_owned(),
        };
        shown.split_inclusive('\n').map(line).collect::<String>().into()
    }

    pub(super) fn key(&self, key: &str) -> String {
        let parts = key.split_once(JOINT).and_then(|(module, rest)| {
            rest.rsplit_once(JOINT).map(|(middle, function)| (module, middle, function))
        });
        match parts {
            Some((module, middle, function)) => {
                let middle = middle.split(JOINT).map(|part| self.text(part));
                [module, &middle.collect::<Vec<_>>().join(JOINT), function].join(JOINT)
            }
            None if STRUCTURE.contains(&key) || key.starts_with("__") => key.into(),
            None => self.text(key).into(),
        }
    }

    pub(super) fn value(&self, value: &Value, budget: &mut Budget) -> Result<Value> {
        Ok(match value {
            Value::Str(text) => match self.text(text) {
                Cow::Borrowed(_) => value.clone(),
                Cow::Owned(shown) => shown.into(),
            },
            Value::Bytes(bytes) => self.bytes(bytes).map_or_else(|| value.clone(), Value::bytes),
            Value::Int(_) | Value::Float(_) if self.text(&value.to_str()) == MASK => MASK.into(),
            Value::List(list) | Value::Tuple(list) => {
                let items = budget.within(list.len(), |budget| {
                    list.items().iter().map(|item| self.value(item, budget)).collect()
                })?;
                if let Value::List(_) = value { Value::List(items) } else { Value::Tuple(items) }
            }
            Value::Map(map) => budget.within(map.len(), |budget| self.map(map, budget))?.into(),
            other => other.clone(),
        })
    }

    fn map(&self, map: &Map, budget: &mut Budget) -> Result<Map> {
        let mut shown = Entries::default();
        for (key, value) in map.entries().iter() {
            let is_count = key.as_str().is_some_and(|key| COUNTS.contains(&key))
                && (value.as_float().is_some()
                    || *key == "start_time" && map.contains("__run_num__"));
            let mut key = key.as_str().map_or_else(|| key.clone(), |key| self.key(key).into());
            // Keys that differ only in their secrets must stay apart, or a failure could vanish.
            while shown.contains_key(&key) {
                let text = key.to_string();
                let at = text.find(MASK).unwrap_or(text.len());
                key = [&text[..at], "*", &text[at..]].concat().into();
            }
            shown.insert(key, if is_count { value.clone() } else { self.value(value, budget)? });
        }
        for (old, new) in [("old", "new"), ("before", "after")]
            .map(|(old, new)| (Value::from(old), Value::from(new)))
        {
            if shown.get(&new).is_some_and(|new| *new == MASK)
                && let Some(old) = shown.get_mut(&old).filter(|old| old.is_truthy())
            {
                *old = MASK.into();
            }
        }
        Ok(if map.is_ordered() { Map::ordered(shown) } else { shown.into() })
    }
}

/// Tells whether a place lies in the Base64 of a certificate, a request or a public key. Such text
/// shares the public numbers with its private key, and so may share whole lines.
fn is_in_certificate(text: &[u8], at: usize) -> bool {
    let is_code = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/\r\n".contains(byte);
    let start = at - text[..at].iter().rev().take(1 << 16).take_while(is_code).count();
    let head = text[start..].trim_ascii_start().get(..8).and_then(|it| str::from_utf8(it).ok());
    // A private key starts with its version, which is a number.
    head.and_then(|head| base64::decode(head).ok()).is_some_and(|der| {
        matches!(
            der[..],
            [0x30, 0x82, _, _, 0x30 | 6, ..]
                | [0x30, 0x81, _, 0x30, ..]
                | [0x30, 0..=0x7f, 0x30, ..]
        )
    })
}

/// Tells whether a stretch is no part of a longer word, name or number.
fn is_whole_word(text: &[u8], span: &Range<usize>) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let goes_on = |edge: u8, mut outside: &mut dyn Iterator<Item = &u8>| match (
        (&mut outside).next().copied(),
        outside.next().copied(),
    ) {
        _ if !is_letter(edge) => false,
        (Some(b'-' | b'_'), Some(further)) => is_letter(further),
        (Some(b'.'), Some(further)) => edge.is_ascii_digit() && further.is_ascii_digit(),
        (next, _) => next.is_some_and(is_letter),
    };
    let before = &text[..span.start];
    // An option such as mysql's `-p` and an escape such as `\n` or `%3D` touch what follows them.
    let follows_mark = match before {
        [.., b'\\', b'n' | b'r' | b't'] | [b'-', b'p' | b'P'] | [.., b' ', b'-', b'p' | b'P'] => {
            true
        }
        [.., b'%', high, low] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        _ => false,
    };
    (follows_mark || !goes_on(text[span.start], &mut before.iter().rev()))
        && !goes_on(text[span.end - 1], &mut text[span.end..].iter())
}

/// Widens a stretch over the Base64 around it, which holds the secret's first and last bytes.
fn with_adjoining_code(text: &[u8], span: Range<usize>) -> Range<usize> {
    const REACH: usize = 76;
    let is_code = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let before = text[..span.start].iter().rev().take(REACH).take_while(is_code).count();
    let mut start = span.start - before;
    // A plus at the start of a line is most often a diff's.
    if text[start] == b'+' && start < span.start && text[..start].ends_with(b"\n") {
        start += 1;
    }
    let end = span.end + text[span.end..].iter().take(REACH).take_while(is_code).count();
    start..end + text[end..].iter().take(2).take_while(|byte| **byte == b'=').count()
}
