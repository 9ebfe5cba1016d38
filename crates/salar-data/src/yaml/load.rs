//! Builds values from the parser's events.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ecow::EcoVec;

use super::explain::{explain, warn_of_hidden_key};
use super::parser::{Event, Kind, Parser};
use super::scalar::{self, CORE_TAG, short_tag};
use super::{quick, respell};
use crate::limits::{NESTING, VALUES};
use crate::{Entries, Error, Location, Map, Result, Source, Str, Value};

/// Reads one document. Text with no document in it is `None`.
pub fn load(source: &Arc<Source>) -> Result<Value> {
    read(&source.text, Dialect::Salt, &|span| Location::new(source, span))
}

/// Works like [`load`], as the `yaml` renderer reads states and pillar: each map is
/// [`Map::ordered`].
pub fn load_ordered(source: &Arc<Source>) -> Result<Value> {
    read(&source.text, Dialect::Renderer, &|span| Location::new(source, span))
}

/// Works like [`load`], for text that is in no file. Errors give a line but do not quote it.
pub fn load_str(text: &str) -> Result<Value> {
    read(text, Dialect::Salt, &|span| Location::new(&Source::sensitive("<yaml>", text), span))
}

/// Loads YAML as the `yaml` serializer does, without Salt's changes to YAML 1.1: `0644` is octal,
/// and the last of a repeated key wins.
pub fn load_standard(source: &Arc<Source>) -> Result<Value> {
    read(&source.text, Dialect::Standard, &|span| Location::new(source, span))
}

/// Reads every document, as kubectl does: as [`load_standard`], but `=` and `12:30` are text.
pub fn load_documents(source: &Arc<Source>) -> Result<Vec<Value>> {
    let place = |span| Location::new(source, span);
    with_loader(&source.text, Dialect::Kubectl, &place, |loader| loader.documents())
}

/// The variant of YAML that a text is read as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Salt,
    Renderer,
    Standard,
    Kubectl,
}

impl Dialect {
    fn is_salts(self) -> bool {
        matches!(self, Self::Salt | Self::Renderer)
    }
}

fn read(text: &str, dialect: Dialect, place: &dyn Fn(Range<usize>) -> Location) -> Result<Value> {
    let quick =
        (dialect != Dialect::Standard).then(|| quick::load(text, dialect == Dialect::Renderer));
    quick.flatten().map_or_else(|| read_events(text, dialect, place), Ok)
}

/// Loads as [`load_ordered`] does, but never by the quick reader.
#[cfg(test)]
pub(super) fn thoroughly(text: &str) -> Result<Value> {
    read_events(text, Dialect::Renderer, &|span| Location::new(&Source::new("", text), span))
}

fn read_events(
    text: &str,
    dialect: Dialect,
    place: &dyn Fn(Range<usize>) -> Location,
) -> Result<Value> {
    with_loader(text, dialect, place, |loader| loader.document())
}

fn with_loader<T>(
    text: &str,
    dialect: Dialect,
    place: &dyn Fn(Range<usize>) -> Location,
    read: fn(&mut Loader) -> Result<T>,
) -> Result<T> {
    let text = respell::for_libyaml(text);
    let mut loader = Loader {
        parser: Parser::new(&text),
        text: &text,
        dialect,
        place,
        anchors: HashMap::new(),
        key_spans: Vec::new(),
        values: 0,
        deepest: 0,
    };
    read(&mut loader)
}

/// The value that an anchor names, with its size.
struct Anchor {
    value: Value,
    /// How many values it holds and how deeply they nest, with every alias expanded.
    values: usize,
    height: usize,
}

struct Loader<'a> {
    parser: Parser<'a>,
    text: &'a str,
    dialect: Dialect,
    place: &'a dyn Fn(Range<usize>) -> Location,
    /// An anchor whose value is still being read is `None`.
    anchors: HashMap<Str, Option<Anchor>>,
    /// Where the keys of all the open maps are.
    key_spans: Vec<Range<usize>>,
    values: usize,
    deepest: usize,
}

impl Loader<'_> {
    fn error(&self, span: &Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at((self.place)(span.clone()))
    }

    fn next(&mut self) -> Result<Event> {
        self.parser.next().map_err(|problem| explain(&problem, self.text, self.place))
    }

    fn document(&mut self) -> Result<Value> {
        if matches!(self.next()?.kind, Kind::StreamEnd) {
            return Ok(Value::None);
        }
        let root = self.next()?;
        let value = self.node(root, 0)?;
        loop {
            let event = self.next()?;
            match event.kind {
                Kind::DocumentEnd => {}
                Kind::StreamEnd => return Ok(value),
                _ => return Err(self.error(&event.span, "only one YAML document is allowed")),
            }
        }
    }

    fn documents(&mut self) -> Result<Vec<Value>> {
        let mut documents = Vec::new();
        loop {
            match self.next()?.kind {
                Kind::StreamEnd => return Ok(documents),
                Kind::DocumentEnd => self.anchors.clear(),
                _ => {
                    let root = self.next()?;
                    documents.push(self.node(root, 0)?);
                }
            }
        }
    }

    fn node(&mut self, mut event: Event, depth: usize) -> Result<Value> {
        let Some(name) = event.anchor.take() else { return self.content(event, depth) };
        if self.anchors.insert(name.clone(), None).is_some() {
            return Err(self.error(&event.span, format!("the anchor `&{name}` is defined twice")));
        }
        let (before, deepest) = (self.values, std::mem::replace(&mut self.deepest, depth));
        let value = self.content(event, depth)?;
        let (values, height) = (self.values - before, self.deepest - depth);
        self.anchors.insert(name, Some(Anchor { value: value.clone(), values, height }));
        self.deepest = self.deepest.max(deepest);
        Ok(value)
    }

    fn count(&mut self, values: usize, depth: usize, span: &Range<usize>) -> Result<()> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        if depth > NESTING {
            return Err(self.error(span, format!("YAML nests more than {NESTING} levels deep")));
        }
        if self.values > VALUES {
            let message = format!("YAML holds more than {VALUES} values once aliases are expanded");
            return Err(self.error(span, message));
        }
        Ok(())
    }

    fn content(&mut self, event: Event, depth: usize) -> Result<Value> {
        let Event { kind, tag, span, .. } = event;
        let tag = tag.filter(|tag| tag != "!");
        match kind {
            Kind::Scalar { text, untyped, .. } => {
                self.count(1, depth, &span)?;
                if untyped && !text.is_ascii() {
                    warn_of_hidden_key(&text, || (self.place)(span.clone()));
                }
                let untyped = untyped
                    && !(self.dialect == Dialect::Kubectl && (text == "=" || text.contains(':')));
                let is_int =
                    tag.as_ref().map_or(untyped, |tag| tag.strip_prefix(CORE_TAG) == Some("int"));
                if is_int
                    && !self.dialect.is_salts()
                    && let Some(number) = scalar::octal(&text)
                {
                    return Ok(number.into());
                }
                match tag {
                    Some(tag) => scalar::tagged(text, &tag),
                    None if untyped => scalar::untyped(text),
                    None => Ok(Value::Str(text)),
                }
                .map_err(|error| error.at((self.place)(span)))
            }
            Kind::Alias(name) => self.alias(&name, depth, &span),
            Kind::ListStart | Kind::MapStart => {
                self.count(1, depth + 1, &span)?;
                let value = match kind {
                    Kind::ListStart => self.list(depth + 1)?,
                    _ => self.map(depth + 1)?,
                };
                let Some(tag) = tag else { return Ok(value) };
                retag(&value, &tag).ok_or_else(|| {
                    let (tag, kind) = (short_tag(&tag), value.kind());
                    self.error(&span, format!("the YAML tag `{tag}` cannot stand on {kind}"))
                })
            }
            _ => Err(self.error(&span, "invalid YAML: a value is missing")),
        }
    }

    fn alias(&mut self, name: &str, depth: usize, span: &Range<usize>) -> Result<Value> {
        match self.anchors.get(name) {
            Some(Some(anchor)) => {
                let value = anchor.value.clone();
                self.count(anchor.values, depth + anchor.height, span)?;
                Ok(value)
            }
            Some(None) => Err(self.error(span, "this alias is inside the value that it names")),
            // The name is left out: it may be a password that happens to start with a star.
            None => Err(self
                .error(span, "this alias names no earlier anchor")
                .hint("quote text that starts with `*`")),
        }
    }

    fn list(&mut self, depth: usize) -> Result<Value> {
        let mut items = EcoVec::new();
        loop {
            match self.next()? {
                Event { kind: Kind::End, .. } => return Ok(Value::List(items.into())),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value> {
        // Most maps in a state file have one entry.
        let mut entries = Entries::with_capacity(1);
        let mut merges = Vec::new();
        let base = self.key_spans.len();
        loop {
            let mut event = self.next()?;
            let span = event.span.clone();
            match &mut event.kind {
                Kind::End => break,
                Kind::Scalar { text, untyped: true, .. } if text == "<<" => {
                    let event = self.next()?;
                    merges.push((self.node(event, depth)?, span));
                    continue;
                }
                Kind::Scalar { text, untyped, .. } if text == "=" => *untyped = false,
                _ => {}
            }
            let key = self.node(event, depth)?;
            if matches!(key, Value::List(_) | Value::Map(_)) {
                return Err(self
                    .error(&span, format!("{} cannot be a key", key.kind()))
                    .hint("if these are Jinja's braces, the text was not rendered as a template"));
            }
            let event = self.next()?;
            let value = self.node(event, depth)?;
            let earlier = entries.position(&key);
            entries.insert(key, value);
            if let Some(index) = earlier
                && self.dialect.is_salts()
            {
                let key = entries.get_index(index).map(|(key, _)| key.to_str()).unwrap_or_default();
                let first = (self.place)(self.key_spans[base + index].clone());
                let error = self.error(&span, format!("the key `{key}` appears twice"));
                return Err(error.via("first at", first));
            }
            self.key_spans.push(span);
        }
        self.key_spans.truncate(base);
        if !merges.is_empty() {
            entries = self.merge(merges, entries)?;
        }
        Ok(Value::Map(if self.dialect == Dialect::Renderer {
            Map::ordered(entries)
        } else {
            entries.into()
        }))
    }

    /// Applies the merge keys of a map. Merged entries come first, and give way to the map's own.
    fn merge(&self, merges: Vec<(Value, Range<usize>)>, own: Entries) -> Result<Entries> {
        let mut merged = Entries::default();
        for (value, span) in merges {
            let parts = value.as_list().map_or_else(|| vec![value.clone()], |list| list.to_vec());
            for part in parts.iter().rev() {
                let Some(map) = part.as_map() else {
                    return Err(self.error(&span, format!("`<<` merges maps, not {}", part.kind())));
                };
                for (key, value) in map.entries().iter().filter(|(key, _)| !own.contains_key(*key))
                {
                    if merged.insert(key.clone(), value.clone()).is_some()
                        && self.dialect.is_salts()
                    {
                        let message = format!("the key `{key}` is in two of the merged maps");
                        return Err(self.error(&span, message).hint("set it in this map too"));
                    }
                }
            }
        }
        merged.extend(own);
        Ok(merged)
    }
}

fn retag(value: &Value, tag: &str) -> Option<Value> {
    match (value, tag.strip_prefix(CORE_TAG)?) {
        (Value::List(_), "seq") | (Value::Map(_), "map" | "omap") => Some(value.clone()),
        (Value::Map(map), "set") => Some(map.keys().into()),
        (Value::List(list), "omap" | "pairs") => {
            let pair = |item: &Value| {
                item.as_map()?.only_entry().map(|(key, value)| Value::tuple([key, value]))
            };
            list.items().iter().map(pair).collect()
        }
        _ => None,
    }
}
