//! A YAML file that data is merged into, with nothing lost that the data does not name.

use std::ops::Range;

use super::dump::{Layout, Style, dump};
use super::parser::{Event, Kind, Parser};
use super::{respell, scalar};
use crate::limits::NESTING;
use crate::verbatim::Verbatim;
use crate::{Map, Result, Str, Value, bail, error};

/// The text of one document, with the place of each value in it.
pub struct Draft<'a> {
    text: &'a str,
    root: Option<Node>,
    has_anchors: bool,
    /// The text has a comment, a tag or a spelling that loading and dumping it would lose.
    has_detail: bool,
    /// The text ends inside a block scalar, which a line break would add to.
    is_cut_short: bool,
}

struct Node {
    span: Range<usize>,
    anchor: Option<Str>,
    shape: Shape,
}

enum Shape {
    Scalar { text: Str, untyped: bool },
    Alias,
    List(Vec<Node>),
    Map { entries: Vec<(Node, Node)>, is_flow: bool },
}

/// Text that takes the place of a stretch of the document.
type Splice = (Range<usize>, String);

impl<'a> Draft<'a> {
    /// Parses a draft. `text` must be a document that loads.
    pub fn parse(text: &'a str) -> Result<Self> {
        let respelt = respell::for_libyaml(text);
        let mut reader = Reader {
            parser: Parser::new(&respelt),
            draft: Self {
                text,
                root: None,
                has_anchors: false,
                has_detail: false,
                is_cut_short: false,
            },
            scanned: 0,
        };
        if matches!(reader.next()?.kind, Kind::DocumentStart) {
            let event = reader.next()?;
            reader.draft.root = Some(reader.node(event, 0)?);
        }
        reader.look_for_comment(text.len()..text.len());
        Ok(reader.draft)
    }

    /// Tells whether a change to one value may show in others.
    pub fn has_anchors(&self) -> bool {
        self.has_anchors
    }

    /// Returns the document's data with its dates as they are spelt, if dumping that loses only the
    /// layout.
    pub fn plain_data(&self) -> Option<Map> {
        if self.has_detail || self.has_anchors {
            return None;
        }
        match self.root.as_ref().map(Node::data) {
            Some(Value::Map(map)) => Some(map),
            _ => Some(Map::new()),
        }
    }

    /// Returns the text with `changes` written into it. `merged` is all the data that it is then to
    /// hold.
    pub fn amend(&self, changes: &Map, merged: &Map, style: &Style) -> Result<String> {
        let style = Style {
            width: -1,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
            trim_end: true,
            ..style.clone()
        };
        let mut writer =
            Writer { text: self.text, is_cut_short: self.is_cut_short, style, splices: Vec::new() };
        match &self.root {
            Some(root @ Node { shape: Shape::Map { .. }, .. }) => {
                writer.amend(root, changes, merged)?;
            }
            Some(null) if !null.span.is_empty() => {
                let flow = writer.flow(merged.clone().into())?;
                writer.splices.push((null.span.clone(), flow));
            }
            _ => writer.add_lines(self.text.len(), merged, 0)?,
        }
        writer.splices.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied) = (String::new(), 0);
        for (range, new) in writer.splices {
            text.extend([self.text.get(copied..range.start).unwrap_or_default(), &new]);
            copied = range.end;
        }
        Ok(text + self.text.get(copied..).unwrap_or_default())
    }
}

impl Node {
    /// Returns the node's data, where dates are kept as they are spelt.
    fn data(&self) -> Value {
        match &self.shape {
            Shape::Scalar { text, untyped: true } if scalar::is_timestamp(text) => {
                Verbatim::value(text.clone())
            }
            Shape::Scalar { .. } | Shape::Alias => self.key(),
            Shape::List(items) => items.iter().map(Self::data).collect(),
            Shape::Map { entries, .. } => {
                let map: Map =
                    entries.iter().map(|(key, value)| (key.key(), value.data())).collect();
                map.into()
            }
        }
    }

    /// Returns the value of a scalar, as the loader reads it.
    fn key(&self) -> Value {
        match &self.shape {
            Shape::Scalar { text, untyped: true } => match scalar::octal(text) {
                Some(number) => number.into(),
                None => scalar::untyped(text.clone()).unwrap_or_else(|_| text.clone().into()),
            },
            Shape::Scalar { text, .. } => text.clone().into(),
            _ => Value::None,
        }
    }

    /// Tells whether a dump would spell this scalar in a way that some reader takes for another
    /// value.
    fn would_be_respelt(&self) -> bool {
        let Shape::Scalar { text, untyped } = &self.shape else { return false };
        let is_text = scalar::resolve(text) == scalar::Type::Text;
        // YAML 1.2 has numbers that YAML 1.1 lacks, and some readers take `y` for true.
        let is_ambiguous = text.parse::<f64>().is_ok()
            || text.starts_with("0o")
            || matches!(text.as_str(), "y" | "Y" | "n" | "N");
        if !untyped {
            return is_text && is_ambiguous;
        }
        match self.key() {
            Value::None => false,
            Value::Str(_) => !is_text,
            value => dump(&value, &Style::serializer()).is_ok_and(|dumped| *text != *dumped),
        }
    }
}

struct Reader<'a, 'p> {
    parser: Parser<'p>,
    draft: Draft<'a>,
    /// How much of the text has been searched for comments.
    scanned: usize,
}

impl Reader<'_, '_> {
    fn next(&mut self) -> Result<Event> {
        self.parser.next().map_err(|problem| error!("invalid YAML: {}", problem.message))
    }

    /// Searches up to the end of a scalar. Only the header of a block scalar can hold a comment.
    fn look_for_comment(&mut self, scalar: Range<usize>) {
        let text = self.draft.text;
        let gap = text.get(self.scanned..scalar.start).unwrap_or_default();
        let first_line = text.get(scalar.clone()).and_then(|it| it.lines().next());
        let header = first_line.filter(|line| line.starts_with(['|', '>'])).unwrap_or_default();
        self.draft.has_detail |= gap.contains('#') || header.contains('#');
        self.draft.is_cut_short |=
            !header.is_empty() && scalar.end == text.len() && !text.ends_with('\n');
        self.scanned = scalar.end;
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node> {
        if depth > NESTING {
            bail!("YAML nests more than {NESTING} levels deep");
        }
        let Event { kind, anchor, tag, mut span } = event;
        self.draft.has_anchors |= anchor.is_some();
        self.draft.has_detail |= tag.is_some();
        let is_flow = self.draft.text.get(span.clone()).is_some_and(|it| it.ends_with(['{', '[']));
        let shape = match kind {
            Kind::Scalar { text, untyped, .. } => {
                self.look_for_comment(span.clone());
                Shape::Scalar { text, untyped }
            }
            Kind::ListStart => Shape::List(self.members(&mut span, is_flow, depth)?),
            Kind::MapStart => {
                let mut members = self.members(&mut span, is_flow, depth)?.into_iter();
                let entries: Vec<_> =
                    std::iter::from_fn(|| members.next().zip(members.next())).collect();
                self.draft.has_detail |= entries.iter().any(|(key, _)| {
                    matches!(&key.shape, Shape::Scalar { text, untyped: true } if scalar::is_timestamp(text))
                });
                Shape::Map { entries, is_flow }
            }
            _ => Shape::Alias,
        };
        let node = Node { span, anchor, shape };
        self.draft.has_detail |= node.would_be_respelt();
        Ok(node)
    }

    /// Reads to the end of a list or a map, and stretches its `span` that far.
    fn members(
        &mut self,
        span: &mut Range<usize>,
        is_flow: bool,
        depth: usize,
    ) -> Result<Vec<Node>> {
        let mut members = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event.kind, Kind::End) {
                if is_flow {
                    span.end = event.span.end;
                }
                return Ok(members);
            }
            let member = self.node(event, depth + 1)?;
            span.end = member.span.end;
            members.push(member);
        }
    }
}

struct Writer<'a> {
    text: &'a str,
    is_cut_short: bool,
    style: Style,
    splices: Vec<Splice>,
}

impl Writer<'_> {
    fn amend(&mut self, map: &Node, changes: &Map, merged: &Map) -> Result<()> {
        let Shape::Map { entries, is_flow } = &map.shape else { return Ok(()) };
        let added = Map::new();
        for (key, change) in changes.entries().iter() {
            let value = merged.lookup(key).unwrap_or_default();
            let Some((name, old)) = entries.iter().rfind(|(name, _)| name.key() == *key) else {
                added.insert(key, value);
                continue;
            };
            match (&old.shape, change, &value) {
                (Shape::Map { .. }, Value::Map(changes), Value::Map(merged)) => {
                    self.amend(old, changes, merged)?;
                }
                _ => self.replace(name, old, value, *is_flow)?,
            }
        }
        if added.is_empty() {
            return Ok(());
        }
        if *is_flow {
            let flow = self.flow(added.into())?;
            let inner = flow.trim_start_matches('{').strip_suffix('}').unwrap_or_default();
            let (at, new) = match entries.last() {
                Some((_, last)) => (last.span.end, format!(", {inner}")),
                None => (map.span.end - 1, inner.to_owned()),
            };
            self.splices.push((at..at, new));
            return Ok(());
        }
        let Some((last, _)) = entries.last() else { return Ok(()) };
        let column = self.column(last);
        if self.is_cut_short && map.span.end == self.text.len() {
            return self.add_lines(last.span.start - column, &added, column);
        }
        self.add_lines(map.span.end, &added, column)
    }

    /// Adds entries after the line that holds the offset `after`.
    fn add_lines(&mut self, after: usize, entries: &Map, column: usize) -> Result<()> {
        let (head, tail) = self.text.split_at_checked(after).unwrap_or((self.text, ""));
        let margin = " ".repeat(column);
        let lines = margin.clone() + &self.block(entries.clone(), &margin)?;
        let (at, new) = match tail.find('\n') {
            _ if head.is_empty() || head.ends_with('\n') => (after, lines + "\n"),
            Some(end) => (after + end + 1, lines + "\n"),
            None => (self.text.len(), format!("\n{lines}")),
        };
        self.splices.push((at..at, new));
        Ok(())
    }

    /// Replaces what follows the colon of an entry.
    fn replace(&mut self, name: &Node, old: &Node, value: Value, is_flow: bool) -> Result<()> {
        let rest = self.text.get(name.span.end..old.span.end).unwrap_or_default();
        let Some(rest) = rest.trim_start_matches([' ', '\t']).strip_prefix(':') else {
            bail!("a key that is to change is not followed by a colon");
        };
        let mut start = old.span.end - rest.len();
        let end = start + rest.trim_ascii_end().len();
        let mut new = if is_flow {
            let list = self.flow(vec![value].into())?;
            format!(" {}", list.get(1..list.len() - 1).unwrap_or_default())
        } else {
            let entry: Map = [("key", value)].into_iter().collect();
            let entry = self.block(entry, &" ".repeat(self.column(name)))?;
            entry.split_once(':').map(|(_, value)| value.to_owned()).unwrap_or_default()
        };
        if let Some(anchor) = &old.anchor {
            new.insert_str(0, &format!(" &{anchor}"));
        }
        // The spaces that line a value up with others stay.
        let gap = self.text.get(start..old.span.start).unwrap_or_default();
        if new.starts_with(' ') && start < end && gap.bytes().all(|byte| byte == b' ') {
            start += gap.len().saturating_sub(1);
        }
        self.splices.push((start..end, new));
        Ok(())
    }

    fn column(&self, node: &Node) -> usize {
        let head = self.text.get(..node.span.start).unwrap_or_default();
        let line = head.rsplit('\n').next().unwrap_or_default();
        line.len() - line.trim_start_matches(' ').len()
    }

    /// Entries in block style, with `margin` before each line but the first.
    fn block(&self, entries: Map, margin: &str) -> Result<String> {
        let style = Style { layout: Layout::Block, ..self.style.clone() };
        Ok(dump(&entries.into(), &style)?.replace('\n', &format!("\n{margin}")))
    }

    fn flow(&self, value: Value) -> Result<String> {
        dump(&value, &Style { layout: Layout::Flow, ..self.style.clone() })
    }
}
