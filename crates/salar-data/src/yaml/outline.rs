//! Finds where a value was written. Values carry no places, so this reads the text again.

use std::collections::HashMap;
use std::ops::Range;

use super::parser::{Kind, Parser};
use super::{respell, scalar};
use crate::Str;
use crate::limits::NESTING;

/// A step leads from a map or list to one member. A key that is not text goes by its Python `str`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(Str),
    Index(usize),
}

/// The shape of a document, with the place of each key and item.
#[derive(Default)]
pub struct Outline {
    /// The root comes first.
    nodes: Vec<Node>,
    /// The key and the value of each entry of the root, which may have many thousands.
    top: HashMap<Str, (usize, usize)>,
}

struct Node {
    span: Range<usize>,
    shape: Shape,
}

pub(super) enum Shape {
    /// The value as Python prints it, and the text that was typed.
    Scalar(Str, Str),
    List(Vec<usize>),
    /// Keys and values by turns.
    Map(Vec<usize>),
    Alias(usize),
}

impl Outline {
    /// Reads the outline of a YAML text. Text that is not valid gives the outline of what comes
    /// before the fault.
    pub fn parse(text: &str) -> Self {
        let text = respell::for_libyaml(text);
        let mut parser = Parser::new(&text);
        let mut nodes: Vec<Node> = Vec::new();
        let (mut open, mut anchors) = (Vec::<usize>::new(), HashMap::new());
        while let Ok(event) = parser.next() {
            let shape = match event.kind {
                Kind::DocumentStart => continue,
                Kind::DocumentEnd | Kind::StreamEnd => break,
                _ if open.len() > NESTING => break,
                Kind::End => {
                    open.pop();
                    continue;
                }
                Kind::Scalar { text, untyped: true, .. } => {
                    let value = scalar::untyped(text.clone());
                    Shape::Scalar(value.map_or_else(|_| text.clone(), |it| it.to_str()), text)
                }
                Kind::Scalar { text, .. } => Shape::Scalar(text.clone(), text),
                Kind::ListStart => Shape::List(Vec::new()),
                Kind::MapStart => Shape::Map(Vec::new()),
                Kind::Alias(name) => match anchors.get(&name) {
                    Some(target) => Shape::Alias(*target),
                    None => break,
                },
            };
            let index = nodes.len();
            if let Some(Shape::List(members) | Shape::Map(members)) =
                open.last().map(|parent| &mut nodes[*parent].shape)
            {
                members.push(index);
            }
            if matches!(shape, Shape::List(_) | Shape::Map(_)) {
                open.push(index);
            }
            anchors.extend(event.anchor.map(|name| (name, index)));
            nodes.push(Node { span: event.span, shape });
        }
        let mut top = HashMap::new();
        if let Some(Shape::Map(members)) = nodes.first().map(|root| &root.shape) {
            for pair in members.chunks_exact(2) {
                if let Shape::Scalar(key, _) = &nodes[pair[0]].shape {
                    top.insert(key.clone(), (pair[0], pair[1]));
                }
            }
        }
        Self { nodes, top }
    }

    /// Returns the span of the deepest key or item of `path` that exists.
    pub fn locate(&self, path: &[Step]) -> Option<Range<usize>> {
        let (mut node, mut span) = (0, None);
        for step in path {
            let Some((mark, next)) = self.member(node, step) else { break };
            (node, span) = (next, Some(self.nodes[mark].span.clone()));
        }
        span
    }

    /// Returns the node that marks a member of a list or map, and the member's value.
    pub(super) fn member(&self, node: usize, step: &Step) -> Option<(usize, usize)> {
        match (self.shape(node)?, step) {
            (Shape::List(items), Step::Index(index)) => {
                items.get(*index).map(|item| (self.headline(*item), *item))
            }
            (_, Step::Key(key)) => self.entry(node, key),
            _ => None,
        }
    }

    pub(super) fn shape(&self, node: usize) -> Option<&Shape> {
        match &self.nodes.get(node)?.shape {
            Shape::Alias(target) => Some(&self.nodes[*target].shape),
            shape => Some(shape),
        }
    }

    /// Returns the node to point at for `node`. The start of a block map has no width, so its first
    /// key stands for it.
    fn headline(&self, node: usize) -> usize {
        match &self.nodes[node].shape {
            Shape::Map(members) => members.first().copied().unwrap_or(node),
            _ => node,
        }
    }

    /// Returns the key and the value of an entry of a map, or of a map that is merged into it.
    fn entry(&self, map: usize, key: &str) -> Option<(usize, usize)> {
        if map == 0
            && let Some(pair) = self.top.get(key)
        {
            return Some(*pair);
        }
        let mut pending = vec![map];
        for _ in 0..self.nodes.len() {
            let node = pending.pop()?;
            match self.shape(node)? {
                Shape::List(maps) if node != map => pending.extend(maps),
                Shape::Map(members) => {
                    for pair in members.chunks_exact(2) {
                        match self.shape(pair[0])? {
                            Shape::Scalar(name, _) if name == key => {
                                return Some((pair[0], pair[1]));
                            }
                            Shape::Scalar(name, _) if name == "<<" => pending.push(pair[1]),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        None
    }
}
