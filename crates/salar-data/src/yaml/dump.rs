//! Turns values into the emitter's events.

use std::collections::HashMap;
use std::ffi::{CStr, CString};

use super::astral::StandIn;
use super::emitter::{Emitter, Event};
use super::scalar::{self, Type};
use crate::limits::Budget;
use crate::verbatim::Verbatim;
use crate::{Result, Str, Value, bail, base64, float_repr, key_order};

/// The layout of lists and maps, which is PyYAML's `default_flow_style`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Block,
    Flow,
    /// Flow where every member is a plain scalar, block elsewhere.
    Mixed,
}

impl Layout {
    pub fn from_flow_style(flow_style: &Value) -> Self {
        match flow_style {
            Value::None => Self::Mixed,
            flag if flag.is_truthy() => Self::Flow,
            _ => Self::Block,
        }
    }
}

/// The quoting of every scalar, which is PyYAML's `default_style`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Single,
    Double,
    Literal,
    Folded,
}

/// The default is how Salt writes YAML everywhere but in its serializer.
#[derive(Clone, Debug)]
pub struct Style {
    pub layout: Layout,
    pub quoting: Option<Quoting>,
    pub sort_keys: bool,
    /// Whether `sort_keys` also holds for a map that is [`crate::Map::ordered`].
    pub sort_ordered: bool,
    /// Negative for no limit.
    pub width: i32,
    /// From 2 to 9; any other number means 2.
    pub indent: i32,
    pub allow_unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
    /// Leaves out the final line break, and a `...` before it.
    pub trim_end: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            layout: Layout::Mixed,
            quoting: None,
            sort_keys: true,
            sort_ordered: false,
            width: 80,
            indent: 2,
            allow_unicode: true,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
            trim_end: false,
        }
    }
}

impl Style {
    /// Returns the style of the `yaml` filter of templates.
    pub fn filter(layout: Layout) -> Self {
        Self { layout, trim_end: true, ..Self::default() }
    }

    /// Returns the style of the `yaml` serializer. `file.serialize` sets [`Layout::Block`] on top
    /// of it.
    pub fn serializer() -> Self {
        Self { sort_ordered: true, allow_unicode: false, trim_end: true, ..Self::default() }
    }

    /// Returns the style of `--out yaml`.
    pub fn outputter() -> Self {
        Self { layout: Layout::Block, ..Self::default() }
    }

    /// Applies one keyword argument of PyYAML's `dump`.
    pub fn set(&mut self, option: &str, value: &Value) -> Result<()> {
        let number = |default: i32| match (value, value.as_float()) {
            (Value::None, _) => Ok(default),
            (_, Some(number)) => Ok(number as i32),
            _ => Err(crate::error!("`{option}` must be a number, not {}", value.kind())),
        };
        match option {
            "default_flow_style" => self.layout = Layout::from_flow_style(value),
            "default_style" => {
                self.quoting = match value.as_str() {
                    Some("'") => Some(Quoting::Single),
                    Some("\"") => Some(Quoting::Double),
                    Some("|") => Some(Quoting::Literal),
                    Some(">") => Some(Quoting::Folded),
                    _ if !value.is_truthy() => None,
                    _ => bail!("`default_style` must be one of ' \" | >"),
                }
            }
            "sort_keys" => self.sort_keys = value.is_truthy(),
            "width" => self.width = number(80)?,
            "indent" => self.indent = number(2)?,
            "allow_unicode" => self.allow_unicode = value.is_truthy(),
            "explicit_start" => self.explicit_start = value.is_truthy(),
            "explicit_end" => self.explicit_end = value.is_truthy(),
            "canonical" => self.canonical = value.is_truthy(),
            _ => bail!("the YAML writer has no option `{option}`"),
        }
        Ok(())
    }
}

pub fn dump(value: &Value, style: &Style) -> Result<String> {
    let mut plan = Plan { style, nodes: Vec::new(), seen: HashMap::new(), anchors: HashMap::new() };
    plan.add(value, &mut Budget::default())?;
    let texts = plan.nodes.iter_mut().filter_map(|node| match node {
        Node::Scalar(text, _) => Some(text),
        _ => None,
    });
    let stand_in = StandIn::insert(&mut texts.collect::<Vec<_>>());
    let mut emitter = Emitter::new(style);
    emitter.emit(Event::StreamStart)?;
    emitter.emit(Event::DocumentStart { explicit: style.explicit_start })?;
    for (index, node) in plan.nodes.iter().enumerate() {
        emitter.emit(plan.event(index, node))?;
    }
    emitter.emit(Event::DocumentEnd { explicit: style.explicit_end })?;
    emitter.emit(Event::StreamEnd)?;
    let mut text = emitter.into_text();
    if let Some(stand_in) = stand_in {
        text = stand_in.resolve(&text);
    }
    if style.trim_end {
        let kept = text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).len();
        text.truncate(kept);
    }
    Ok(text)
}

const TEXT: &CStr = c"tag:yaml.org,2002:str";
const BINARY: &CStr = c"tag:yaml.org,2002:binary";

enum Node {
    Scalar(Str, &'static CStr),
    Start { map: bool, flow: bool },
    End { map: bool },
    Alias(usize),
}

/// The whole document, laid out first because an anchor comes before the alias that calls for it.
struct Plan<'a> {
    style: &'a Style,
    nodes: Vec<Node>,
    /// Holding the value keeps its address from being used again.
    seen: HashMap<usize, (usize, Value)>,
    anchors: HashMap<usize, CString>,
}

impl Plan<'_> {
    fn add(&mut self, value: &Value, budget: &mut Budget) -> Result<()> {
        let (text, tag) = match value {
            Value::None => ("null".into(), c"tag:yaml.org,2002:null"),
            Value::Bool(flag) => (flag.to_string().into(), c"tag:yaml.org,2002:bool"),
            Value::Int(_) => (value.to_str(), c"tag:yaml.org,2002:int"),
            Value::Float(number) => (float(*number).into(), c"tag:yaml.org,2002:float"),
            Value::Str(text) => (text.clone(), TEXT),
            Value::Bytes(bytes) => (base64::encode_lines(bytes).into(), BINARY),
            Value::Object(object) => match value.as_object() {
                Some(Verbatim(date)) => (date.clone(), c"tag:yaml.org,2002:timestamp"),
                None => return budget.within(1, |budget| self.add(&object.to_data()?, budget)),
            },
            Value::Tuple(list) if list.is_empty() => return self.members(false, &[], budget),
            Value::List(list) | Value::Tuple(list) if self.alias(list.address(), value) => {
                return Ok(());
            }
            Value::Map(map) if self.alias(map.address(), value) => return Ok(()),
            Value::List(list) | Value::Tuple(list) => {
                return self.members(false, &list.items(), budget);
            }
            Value::Map(map) => {
                let entries = map.entries();
                let sorts = self.style.sort_keys && (self.style.sort_ordered || !map.is_ordered());
                let sorted = sorts.then(|| key_order::sorted(&entries)).flatten();
                let pairs = sorted.unwrap_or_else(|| entries.iter().collect());
                let members = pairs.into_iter().flat_map(|(k, v)| [k.clone(), v.clone()]);
                return self.members(true, &members.collect::<Vec<_>>(), budget);
            }
        };
        self.nodes.push(Node::Scalar(text, tag));
        Ok(())
    }

    /// Adds an alias if this list or map was met before.
    fn alias(&mut self, address: usize, value: &Value) -> bool {
        let Some((first, _)) = self.seen.get(&address) else {
            self.seen.insert(address, (self.nodes.len(), value.clone()));
            return false;
        };
        let name = format!("id{:03}", self.anchors.len() + 1);
        self.anchors.entry(*first).or_insert(CString::new(name).unwrap_or_default());
        self.nodes.push(Node::Alias(*first));
        true
    }

    fn members(&mut self, map: bool, members: &[Value], budget: &mut Budget) -> Result<()> {
        let start = self.nodes.len();
        self.nodes.push(Node::Start { map, flow: false });
        budget.within(members.len(), |budget| {
            members.iter().try_for_each(|member| self.add(member, budget))
        })?;
        let flow = match self.style.layout {
            Layout::Block => false,
            Layout::Flow => true,
            Layout::Mixed => self.nodes[start + 1..].iter().all(|node| {
                matches!(node, Node::Scalar(_, tag) if *tag != BINARY && self.style.quoting.is_none())
            }),
        };
        self.nodes[start] = Node::Start { map, flow };
        self.nodes.push(Node::End { map });
        Ok(())
    }

    fn event<'a>(&'a self, index: usize, node: &'a Node) -> Event<'a> {
        let anchor = |index| self.anchors.get(&index).map(CString::as_c_str);
        match *node {
            Node::Scalar(ref text, tag) => {
                let (quoted, binary) = (tag == TEXT, tag == BINARY);
                let plain = if quoted { reads_as_text(text) } else { !binary };
                let quoting = if binary { Some(Quoting::Literal) } else { self.style.quoting };
                Event::Scalar { text, tag, plain, quoted, quoting }
            }
            Node::Start { map: true, flow } => Event::MapStart { anchor: anchor(index), flow },
            Node::Start { map: false, flow } => Event::ListStart { anchor: anchor(index), flow },
            Node::End { map: true } => Event::MapEnd,
            Node::End { map: false } => Event::ListEnd,
            Node::Alias(first) => Event::Alias(anchor(first).unwrap_or_default()),
        }
    }
}

fn reads_as_text(text: &str) -> bool {
    scalar::resolve(text) == Type::Text && !scalar::is_timestamp(text)
}

fn float(number: f64) -> String {
    let text = float_repr(number);
    match text.as_str() {
        "nan" | "inf" => format!(".{text}"),
        "-inf" => "-.inf".to_owned(),
        _ if text.contains('.') => text,
        _ => text.replacen('e', ".0e", 1),
    }
}
