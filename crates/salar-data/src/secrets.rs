//! Decrypted values, and keeping them out of what is shown.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use aho_corasick::AhoCorasick;
use parking_lot::Mutex;

use crate::limits::Budget;
use crate::{Entries, Map, Result, Str, Value, json, shell, str_repr, yaml};

/// What stands in the place of hidden text.
pub const MASK: &str = "**********";

/// A shorter value is hidden only where it is a whole word, or little else would be left to read.
const SHORT: usize = 4;
/// What joins the module, id, name and function in the key of a state's result.
const JOINT: &str = "_|-";
/// Programs find their way through a result by these keys.
const STRUCTURE: [&str; 7] = ["changes", "comment", "diff", "name", "result", "retcode", "return"];

/// The sets that are alive and not empty. A set leaves when its job or configuration ends.
static ALIVE: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Returns the secrets of the configuration and of every job that is alive, for a logger to hide.
pub fn alive() -> Vec<Secrets> {
    ALIVE.lock().iter().filter_map(Weak::upgrade).map(Secrets).collect()
}

/// Returns a line of the log without the secrets of [`alive`].
pub fn fit_to_log(line: String) -> String {
    match &alive()[..] {
        [] => line,
        // One search for all, since masking a short value first could hide a longer one from it.
        [only] => only.redact(&line).into_owned(),
        several => Secrets::union(several).redact(&line).into_owned(),
    }
}

/// The values that were decrypted for one job or one configuration. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Shared>);

#[derive(Default)]
struct Shared {
    any: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    values: BTreeSet<Str>,
    /// The finder is built when it is next needed.
    finder: Option<Arc<Finder>>,
}

/// A search for every spelling of the values. If they are too many to search for, it has no
/// automaton, and all text is hidden.
struct Finder(Option<AhoCorasick>);

impl Secrets {
    /// Makes a set of these values.
    pub fn of(values: impl IntoIterator<Item = Str>) -> Self {
        let secrets = Self::default();
        secrets.add(values);
        secrets
    }

    /// Makes a set with the values of several, which the logger does not count again.
    pub fn union(all: &[Self]) -> Self {
        let values: BTreeSet<_> = all.iter().flat_map(Self::list).collect();
        let any = AtomicBool::new(!values.is_empty());
        Self(Arc::new(Shared { any, state: Mutex::new(State { values, finder: None }) }))
    }

    /// Adds values. One that is only white space is left out.
    pub fn add(&self, values: impl IntoIterator<Item = Str>) {
        for value in values.into_iter().filter(|value| !value.trim().is_empty()) {
            let mut state = self.0.state.lock();
            if state.values.insert(value) {
                state.finder = None;
            }
            if !self.0.any.swap(true, Ordering::AcqRel) {
                let mut alive = ALIVE.lock();
                alive.retain(|other| other.strong_count() > 0);
                alive.push(Arc::downgrade(&self.0));
            }
        }
    }

    /// Tells whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        !self.0.any.load(Ordering::Acquire)
    }

    /// Returns the values.
    pub fn list(&self) -> Vec<Str> {
        self.0.state.lock().values.iter().cloned().collect()
    }

    /// Returns the values, and lines of values, that `data` holds. Its receiver learns nothing new
    /// from them.
    pub fn within(&self, data: &Value) -> Vec<Str> {
        if self.is_empty() {
            return Vec::new();
        }
        let (text, values) = (data.to_string(), self.list());
        let parts: BTreeSet<_> = values.iter().flat_map(|value| parts(value)).collect();
        let is_there = |part: &&str| spellings(part).iter().any(|one| text.contains(one));
        parts.into_iter().filter(is_there).map(Str::from).collect()
    }

    fn finder(&self) -> Option<Arc<Finder>> {
        if self.is_empty() {
            return None;
        }
        let State { values, finder } = &mut *self.0.state.lock();
        let build = || {
            let all: BTreeSet<_> =
                values.iter().flat_map(|value| parts(value)).flat_map(spellings).collect();
            Arc::new(Finder(AhoCorasick::new(all).ok()))
        };
        Some(finder.get_or_insert_with(build).clone())
    }

    /// Returns a text with a mask in the place of each secret.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.finder().map_or(text.into(), |finder| finder.text(text))
    }

    /// Hides the secrets in the key of a state's result, whose module and function stay.
    pub fn redact_key(&self, key: &str) -> String {
        self.finder().map_or(key.into(), |finder| finder.key(key))
    }

    /// Returns a copy that is fit to show. The value itself is left as it is.
    pub fn redact_value(&self, value: &Value) -> Value {
        let Some(finder) = self.finder() else { return value.clone() };
        finder.value(value, &mut Budget::default()).unwrap_or_else(|_| MASK.into())
    }

    /// Returns a copy of a map that is fit to show.
    pub fn redact_map(&self, map: &Map) -> Map {
        self.redact_value(&map.clone().into()).as_map().cloned().unwrap_or_default()
    }
}

/// Returns the forms in which a secret may appear: whole, or line by line.
fn parts(value: &str) -> impl Iterator<Item = &str> {
    value.lines().map(str::trim).filter(|line| line.len() >= SHORT).chain([value.trim()])
}

/// Returns a text as it is, and quoted for JSON, Python, YAML or a shell.
fn spellings(text: &str) -> [String; 10] {
    let inner = |quoted: String| match quoted.strip_prefix(['"', '\'']) {
        Some(rest) => rest.strip_suffix(['"', '\'']).unwrap_or(rest).to_owned(),
        None => quoted,
    };
    let or_plain = |quoted: Result<String>| quoted.map_or_else(|_| text.to_owned(), inner);
    let as_json = |ensure_ascii| {
        json::dump(&text.into(), &json::Style { ensure_ascii, ..Default::default() })
    };
    let as_yaml = |allow_unicode| {
        let quoting = Some(yaml::Quoting::Double);
        let style = yaml::Style { quoting, allow_unicode, width: -1, ..yaml::Style::serializer() };
        yaml::dump(&text.into(), &style)
    };
    [
        text.to_owned(),
        or_plain(as_json(false)),
        or_plain(as_json(true)),
        or_plain(as_json(true).map(json::html_safe)),
        or_plain(as_yaml(false)),
        or_plain(as_yaml(true)),
        inner(str_repr(text)),
        inner(shell::quote(text)),
        text.replace('\'', "''"),
        text.replace('\'', "\\'"),
    ]
}

impl Finder {
    /// Returns the places of the secrets in order, with those that touch made one.
    fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        let Some(automaton) = &self.0 else { return std::iter::once(0..text.len()).collect() };
        let in_word = |at: Option<usize>| {
            at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let mut spans: Vec<_> =
            automaton.find_overlapping_iter(text).map(|found| found.range()).collect();
        spans.retain(|span| {
            span.len() >= SHORT || !(in_word(span.start.checked_sub(1)) || in_word(Some(span.end)))
        });
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        spans
    }

    fn bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut shown, mut from) = (Vec::new(), 0);
        for span in self.spans(text) {
            shown.extend([&text[from..span.start], MASK.as_bytes()].concat());
            from = span.end;
        }
        (from > 0).then(|| [&shown, &text[from..]].concat())
    }

    fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(shown) = self.bytes(text.as_bytes()) else { return text.into() };
        let shown = String::from_utf8_lossy(&shown).into_owned();
        if !shown.contains("\n@@ -") {
            return shown.into();
        }
        // What a diff takes away may be the secret's earlier value, which nobody knows any more.
        let line = |line: &'_ str| {
            if line.starts_with('-') && line.trim_end() != "---" {
                format!("-{MASK}\n")
            } else {
                line.to_owned()
            }
        };
        shown.split_inclusive('\n').map(line).collect::<String>().into()
    }

    fn key(&self, key: &str) -> String {
        let parts = key.split_once(JOINT).and_then(|(module, rest)| {
            rest.rsplit_once(JOINT).map(|(middle, function)| (module, middle, function))
        });
        match parts {
            Some((module, middle, function)) => [module, &self.text(middle), function].join(JOINT),
            None if STRUCTURE.contains(&key) || key.starts_with("__") => key.into(),
            None => self.text(key).into(),
        }
    }

    fn value(&self, value: &Value, budget: &mut Budget) -> Result<Value> {
        Ok(match value {
            Value::Str(text) => self.text(text).as_ref().into(),
            Value::Bytes(bytes) => self.bytes(bytes).map_or_else(|| value.clone(), Value::bytes),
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
            let mut key = key.as_str().map_or_else(|| key.clone(), |key| self.key(key).into());
            // Keys that differ only in their secrets must stay apart, or a failure could vanish.
            while shown.contains_key(&key) {
                let text = key.to_string();
                let at = text.find(MASK).unwrap_or(text.len());
                key = [&text[..at], "*", &text[at..]].concat().into();
            }
            shown.insert(key, self.value(value, budget)?);
        }
        Ok(if map.is_ordered() { Map::ordered(shown) } else { shown.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    fn secrets(values: &[&str]) -> Secrets {
        Secrets::of(values.iter().map(|value| Str::from(*value)))
    }

    #[test]
    fn the_log_hides_a_secret_only_while_its_job_is_alive() {
        let (short, long) = (secrets(&["lived-for"]), secrets(&["lived-for-a-job"]));
        assert_eq!(fit_to_log("a lived-for-a-job b".into()), format!("a {MASK} b"));
        drop((short, long));
        let is_kept = |set: &Secrets| set.list().iter().any(|value| value.starts_with("lived"));
        assert!(!alive().iter().any(is_kept));
    }

    #[test]
    fn a_value_is_found_with_its_characters_escaped() {
        let secrets = secrets(&["p&ssword", "pässword"]);
        for text in [r"p\u0026ssword", r"p\u00e4ssword", r"p\xE4ssword"] {
            assert_eq!(secrets.redact(text), MASK);
        }
    }

    #[test]
    fn a_value_is_found_however_it_is_written() {
        let secrets = secrets(&["it's \"x\"", "first line\n  second line\n", "abcd", "cdef", "42"]);
        for (text, shown) in [
            (r#"{"a": "it's \"x\""}"#, r##"{"a": "#"}"##),
            (r#"echo 'it'"'"'s "x"'"#, "echo '#'"),
            (r#"a: 'it''s "x"'"#, "a: '#'"),
            ("+first line\n+    second line\n", "+#\n+    #\n"),
            ("-pabcdef!", "-p#!"),
            ("pin=42 in 1942", "pin=# in 1942"),
            (
                "--- \n+++ \n@@ -1 +1 @@\n-key=old\n+key=abcd\n",
                "--- \n+++ \n@@ -1 +1 @@\n-#\n+key=#\n",
            ),
        ] {
            assert_eq!(secrets.redact(text).replace(MASK, "#"), shown);
        }
    }

    #[test]
    fn a_receiver_is_told_only_of_what_it_gets() {
        let secrets = secrets(&["for: this one\nfor: another", "unused"]);
        assert_eq!(secrets.within(&map! { "a" => "for: this one" }.into()), ["for: this one"]);
    }

    #[test]
    fn no_result_is_lost_and_its_structure_stays() {
        let result = |result: bool| map! { "result" => result };
        let report = map! { "cmd_|-a_|-one1_|-run" => result(false), "cmd_|-a_|-two2_|-run" => result(true) };
        let shown = secrets(&["one1", "two2", "result", "run"]).redact_value(&report.into());
        assert_eq!(
            shown.to_string().replace(MASK, "#"),
            "{'cmd_|-a_|-#_|-run': {'result': False}, 'cmd_|-a_|-#*_|-run': {'result': True}}"
        );
    }
}
