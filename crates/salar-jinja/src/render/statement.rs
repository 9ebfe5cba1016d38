//! Runs statements.

use salar_data::{Args, Result, Value, bail, error, limits};

use super::{Module, Output, State};
use crate::objects::{Namespace, defined};
use crate::python;
use crate::syntax::ast::{
    Capture, Expr, Filtered, Scope, Span, Statement, StatementKind, Target, Variable,
};

/// The way in which a run of statements ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Finished,
    Break,
    Continue,
}

impl State<'_> {
    pub(super) fn run_scope(&mut self, scope: &Scope, out: &mut Output) -> Result<Flow> {
        self.enter(scope);
        self.run(&scope.body, out)
    }

    pub(super) fn run(&mut self, body: &[Statement], out: &mut Output) -> Result<Flow> {
        for statement in body {
            match self.statement(statement, out) {
                Ok(Flow::Finished) => {}
                Ok(flow) => return Ok(flow),
                Err(error) => return Err(self.place(error, statement.span)),
            }
        }
        Ok(Flow::Finished)
    }

    fn statement(&mut self, statement: &Statement, out: &mut Output) -> Result<Flow> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Text
            | StatementKind::Newline
            | StatementKind::Print(_)
            | StatementKind::Block(..)
                if out.is_muted => {}
            StatementKind::Text => {
                let source = self.source();
                out.mark(source, span, true);
                out.text.push_str(&source.text[span.range()]);
                limits::check_text(out.text.len())?;
            }
            StatementKind::Newline => out.text.push_str(&self.environment.syntax.newline_sequence),
            StatementKind::Print(expression) => self.print(expression, span, out)?,
            StatementKind::Do(expression) => _ = self.evaluate(expression)?,
            StatementKind::If(branches, otherwise) => {
                for (condition, body) in branches {
                    if self.holds(condition)? {
                        return self.run(body, out);
                    }
                }
                return self.run(otherwise, out);
            }
            StatementKind::For(sequence, each) => return self.for_loop(sequence, each, out),
            StatementKind::Break => return Ok(Flow::Break),
            StatementKind::Continue => return Ok(Flow::Continue),
            StatementKind::Set(assignment) => {
                let value = self.evaluate(&assignment.1)?;
                self.assign(&assignment.0, value)?;
            }
            StatementKind::Filtered(block) => return self.filtered_block(block, span, out),
            StatementKind::Capture(capture) => self.capture_block(capture)?,
            StatementKind::With(assignments, scope) => {
                self.enter(scope);
                for (target, expression) in assignments {
                    let value = self.evaluate(expression)?;
                    self.assign(target, value)?;
                }
                return self.run(&scope.body, out);
            }
            StatementKind::Autoescape(enabled, scope) => {
                self.enter(scope);
                let (enabled, outer) = (self.holds(enabled)?, self.autoescape());
                self.frames[self.current].autoescape = enabled;
                let flow = self.run(&scope.body, out);
                self.frames[self.current].autoescape = outer;
                return flow;
            }
            StatementKind::Macro(name, definition) => {
                let value = self.define(definition);
                self.set(name, value, true);
            }
            StatementKind::CallBlock(call, body) => {
                let caller = self.define(body);
                let value = self.call(call, Some(caller), span)?;
                self.emit(&value, span, out)?;
            }
            StatementKind::Include(include) => self.include(include, span, out)?,
            StatementKind::Import(import) => self.import(import, span)?,
            StatementKind::Extends(parent) => self.extend(parent, out)?,
            StatementKind::Block(index, locals) => self.block(*index, locals.as_deref(), out)?,
        }
        Ok(Flow::Finished)
    }

    fn print(&mut self, expression: &Expr, span: Span, out: &mut Output) -> Result<()> {
        let value = self.evaluate(expression)?;
        out.mark(self.source(), span, false);
        let start = out.text.len();
        match &value {
            Value::Str(text) => out.text.push_str(text),
            other => (self.environment.extensions.print)(other, &mut out.text)
                .map_err(|error| self.place(error, expression.span))?,
        }
        if self.autoescape() && !python::is_markup(&value) {
            let plain = out.text.split_off(start);
            python::write_escaped(&plain, &mut out.text);
        }
        limits::check_text(out.text.len())
    }

    /// Writes what a block produced, which is never escaped.
    pub(super) fn emit(&self, value: &Value, span: Span, out: &mut Output) -> Result<()> {
        out.mark(self.source(), span, false);
        python::write(value, &mut out.text)?;
        limits::check_text(out.text.len())
    }

    fn filtered_block(&mut self, block: &Filtered, span: Span, out: &mut Output) -> Result<Flow> {
        let mut body = Output::default();
        let flow = self.run_scope(&block.scope, &mut body)?;
        if flow != Flow::Finished {
            return Ok(flow);
        }
        let mut value = self.captured(body);
        for filter in &block.filters {
            value = self.filter(value, filter)?;
        }
        match &block.target {
            Some(target) => self.assign(target, value)?,
            None => self.emit(&value, span, out)?,
        }
        Ok(flow)
    }

    fn capture_block(&mut self, capture: &Capture) -> Result<()> {
        let mut body = Output::traced();
        self.run_scope(&capture.scope, &mut body)?;
        let value = (capture.filter)(self, Module::of_text(body), Args::new())?;
        self.assign(&capture.target, value)
    }

    pub(super) fn set(&mut self, variable: &Variable, value: Value, is_exported: bool) {
        if variable.top_level {
            let is_exported = is_exported && !variable.name.starts_with('_');
            let context = self.frame().context;
            self.contexts[context]
                .assigned
                .insert(variable.name.clone(), (value.clone(), is_exported));
        }
        self.write(variable.slot, value);
    }

    pub(super) fn assign(&mut self, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Variable(variable) => self.set(variable, value, true),
            Target::Member(owner, name) => {
                let found = self.variable(owner);
                let namespace = defined(&found)?.as_object::<Namespace>().ok_or_else(|| {
                    error!("cannot set an attribute of `{}`, which is not a namespace", owner.name)
                        .hint("make one with `namespace()`, or change a map with `do map.update(...)`")
                })?;
                namespace.0.insert(name, value);
            }
            Target::Unpack(targets) => {
                let values = python::members(&value)?;
                if values.len() != targets.len() {
                    bail!("expected {} values to unpack, found {}", targets.len(), values.len());
                }
                for (target, value) in targets.iter().zip(values) {
                    self.assign(target, value)?;
                }
            }
        }
        Ok(())
    }
}
