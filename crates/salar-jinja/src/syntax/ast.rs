//! The tree that is parsed, bound to slots, and then walked by every render.

use std::sync::Arc;

use salar_data::{Str, Value};

use crate::methods::Methods;
use crate::python::{Comparison, Operator};
use crate::{Filter, Test};

/// Bytes of the source, which is at most `limits::TEXT` long.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The place where a variable lives: `hops` routines outwards, at `index` in that routine's frame.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub hops: u32,
    pub index: u32,
}

pub struct Variable {
    pub name: Str,
    pub slot: Slot,
    /// Assigning to it also sets a variable of the template, which blocks and importers see.
    pub top_level: bool,
}

impl Variable {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), slot: Slot::default(), top_level: false }
    }
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The longest path to a leaf, which bounds every recursion over the tree.
    pub height: u16,
}

pub enum ExprKind {
    Constant(Value),
    Variable(Variable),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Attribute(Box<Attribute>),
    Item(Box<[Expr; 2]>),
    /// The subject, start, stop and step.
    Slice(Box<[Expr; 4]>),
    Call(Box<Call>),
    Filter(Box<(Expr, Applied<Filter>)>),
    Test(Box<(Expr, Applied<Test>)>),
    Not(Box<Expr>),
    Negative(Box<Expr>),
    Positive(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Concat(Vec<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    /// The condition and the value; then the value otherwise.
    Conditional(Box<[Expr; 2]>, Option<Box<Expr>>),
}

pub struct Attribute {
    pub subject: Expr,
    pub name: Str,
    pub methods: Methods,
}

pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Argument>,
}

pub struct Argument {
    pub passing: Passing,
    pub value: Expr,
}

/// The way in which an argument is passed.
pub enum Passing {
    Positional,
    Named(Str),
    /// `*values`
    Spread,
    /// `**values`
    SpreadNamed,
}

/// A filter or test with its arguments. An unknown one is allowed in a branch that never runs.
pub struct Applied<F> {
    pub name: Str,
    pub span: Span,
    pub function: Option<F>,
    pub arguments: Vec<Argument>,
}

impl ExprKind {
    pub fn each_child(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        let mut applied = |subject: &mut Expr, arguments: &mut [Argument]| {
            visit(subject);
            arguments.iter_mut().for_each(|argument| visit(&mut argument.value));
        };
        match self {
            Self::Constant(_) | Self::Variable(_) => {}
            Self::Call(call) => applied(&mut call.callee, &mut call.arguments),
            Self::Filter(filter) => applied(&mut filter.0, &mut filter.1.arguments),
            Self::Test(test) => applied(&mut test.0, &mut test.1.arguments),
            Self::List(items) | Self::Tuple(items) | Self::Concat(items) => {
                items.iter_mut().for_each(visit);
            }
            Self::Map(pairs) => pairs.iter_mut().flat_map(|(k, v)| [k, v]).for_each(visit),
            Self::Attribute(attribute) => visit(&mut attribute.subject),
            Self::Item(pair) | Self::Binary(_, pair) | Self::And(pair) | Self::Or(pair) => {
                pair.iter_mut().for_each(visit);
            }
            Self::Slice(parts) => parts.iter_mut().for_each(visit),
            Self::Not(operand) | Self::Negative(operand) | Self::Positive(operand) => {
                visit(operand)
            }
            Self::Compare(first, rest) => {
                visit(first);
                rest.iter_mut().for_each(|(_, operand)| visit(operand));
            }
            Self::Conditional(pair, otherwise) => {
                pair.iter_mut().chain(otherwise.as_deref_mut()).for_each(visit);
            }
        }
    }
}

/// The left side of an assignment.
pub enum Target {
    Variable(Variable),
    /// `namespace.attribute`
    Member(Variable, Str),
    Unpack(Vec<Target>),
}

/// The value that a scope's variable holds before anything is assigned to it.
pub enum Initial {
    Nothing,
    Outer(Slot),
    Context(Str),
}

/// Statements whose assignments are not seen outside.
#[derive(Default)]
pub struct Scope {
    pub initial: Vec<(u32, Initial)>,
    pub body: Vec<Statement>,
}

/// A scope with a frame of its own: a template, a macro or a block.
#[derive(Default)]
pub struct Routine {
    pub slots: u32,
    pub scope: Scope,
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    /// The source text under the statement's span.
    Text,
    /// A line end, when `newline_sequence` is not the source's.
    Newline,
    Print(Expr),
    Do(Expr),
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    For(Box<Expr>, Arc<For>),
    Break,
    Continue,
    Set(Box<(Target, Expr)>),
    /// A `set` block, or a `filter` block if it has no target.
    Filtered(Box<Filtered>),
    Capture(Box<Capture>),
    With(Vec<(Target, Expr)>, Scope),
    Autoescape(Box<Expr>, Scope),
    Macro(Variable, Arc<Macro>),
    CallBlock(Box<Call>, Arc<Macro>),
    Include(Box<Include>),
    Import(Box<Import>),
    Extends(Expr),
    /// An index into the template's blocks, and the variables that a scoped block sees.
    Block(usize, Option<Locals>),
}

/// The variables in scope, to hand to another template.
pub type Locals = Vec<(Str, Slot)>;

pub struct For {
    pub target: Target,
    /// The `if` clause has its own copy of the target, because `loop.last` looks ahead.
    pub condition: Option<(Target, Expr, Scope)>,
    pub scope: Scope,
    pub otherwise: Scope,
    /// `loop`, if the body may use it.
    pub handle: Option<Variable>,
    /// The size of the frame that each level of a recursive loop gets.
    pub recursive: Option<u32>,
}

pub struct Filtered {
    pub target: Option<Target>,
    pub filters: Vec<Applied<Filter>>,
    pub scope: Scope,
}

pub struct Capture {
    pub target: Target,
    pub filter: Filter,
    pub scope: Scope,
}

pub struct Macro {
    pub name: Str,
    pub parameters: Vec<(Variable, Option<Expr>)>,
    pub caller: Option<Variable>,
    pub varargs: Option<Variable>,
    pub kwargs: Option<Variable>,
    pub routine: Routine,
}

pub struct Include {
    pub template: Expr,
    pub ignore_missing: bool,
    pub context: Option<Locals>,
}

pub struct Import {
    pub template: Expr,
    pub context: Option<Locals>,
    pub imported: Imported,
}

/// The names that an import binds.
pub enum Imported {
    Module(Variable),
    Filtered(Variable, Filter),
    Names(Vec<(Str, Variable)>),
}

pub struct Block {
    pub name: Str,
    pub required: bool,
    /// `super`, if the body uses it.
    pub parent: Option<Variable>,
    pub routine: Routine,
}
