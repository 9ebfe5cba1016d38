//! Gives every variable a slot, by Jinja's rules of scope.
//!
//! A name belongs to a scope for the whole of it, so each scope is walked twice: first to declare
//! its names, then to bind them and enter the scopes inside. That is why a macro sees a variable
//! that is set below it, and why a `set` in a loop is forgotten at the end of each turn.

use std::sync::Arc;

use indexmap::IndexMap;
use salar_data::{Error, Location, Result, Source, Str};

use super::Template;
use super::ast::{
    Applied, Argument, Expr, ExprKind, For, Imported, Initial, Locals, Macro, Scope, Slot, Span,
    Statement, StatementKind, Target, Variable,
};

pub fn bind(template: &mut Template) -> Result<()> {
    let mut binder = Binder {
        source: &template.source,
        scopes: Vec::new(),
        frames: Vec::new(),
        place: Place::default(),
        error: None,
    };
    let routine = &mut template.routine;
    routine.slots = binder.frame(|binder| {
        binder.scope(&mut routine.scope, |binder| binder.place.top_level = true);
    });
    for block in &mut template.blocks {
        block.routine.slots = binder.frame(|binder| {
            binder.scope(&mut block.routine.scope, |binder| {
                block.parent.iter_mut().for_each(|variable| binder.parameter(variable));
            });
        });
    }
    binder.error.map_or(Ok(()), Err)
}

/// The binder walks a template and gives each variable its slot.
struct Binder<'a> {
    source: &'a Arc<Source>,
    scopes: Vec<Names>,
    /// The slots used so far by each enclosing routine.
    frames: Vec<u32>,
    place: Place,
    error: Option<Error>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The second walk.
    binding: bool,
    top_level: bool,
    conditional: bool,
    in_loop: bool,
}

/// The variables of one scope.
#[derive(Default)]
struct Names {
    frame: usize,
    /// Each name's index in the frame, and whether the scope assigns to it.
    slots: IndexMap<Str, (u32, bool), foldhash::fast::RandomState>,
    initial: Vec<(u32, Initial)>,
}

impl Binder<'_> {
    fn fail(&mut self, message: impl Into<String>, span: Span) {
        let source = self.source;
        self.error
            .get_or_insert_with(|| Error::new(message).at(Location::new(source, span.range())));
    }

    /// Binds a routine, and returns the size of its frame.
    fn frame(&mut self, bind: impl FnOnce(&mut Self)) -> u32 {
        let in_loop = std::mem::take(&mut self.place.in_loop);
        self.frames.push(0);
        bind(self);
        self.place.in_loop = in_loop;
        self.frames.pop().unwrap_or(0)
    }

    /// Binds a scope. `header` visits the parameters and expressions that belong to it.
    fn scope(&mut self, scope: &mut Scope, mut header: impl FnMut(&mut Self)) {
        let outer = self.place;
        self.scopes.push(Names { frame: self.frames.len(), ..Names::default() });
        for binding in [false, true] {
            self.place = Place { binding, in_loop: outer.in_loop, ..Place::default() };
            header(self);
            self.statements(&mut scope.body);
        }
        scope.initial = self.scopes.pop().unwrap_or_default().initial;
        self.place = outer;
    }

    fn slot(&self, names: &Names, index: u32) -> Slot {
        Slot { hops: (self.frames.len() - names.frame) as u32, index }
    }

    fn find(&self, name: &str) -> Option<Slot> {
        self.scopes.iter().rev().find_map(|names| Some(self.slot(names, names.slots.get(name)?.0)))
    }

    fn declare(&mut self, name: &Str, initial: Initial, is_assigned: bool) {
        let (Some(names), Some(size)) = (self.scopes.last_mut(), self.frames.last_mut()) else {
            return;
        };
        let (_, assigned) = names.slots.entry(name.clone()).or_insert_with(|| {
            names.initial.push((*size, initial));
            *size += 1;
            (*size - 1, false)
        });
        *assigned |= is_assigned;
    }

    fn load(&mut self, variable: &mut Variable) {
        match self.find(&variable.name) {
            Some(slot) => variable.slot = slot,
            None => self.declare(&variable.name, Initial::Context(variable.name.clone()), false),
        }
    }

    fn store(&mut self, variable: &mut Variable) {
        variable.top_level = self.place.top_level;
        let initial = match self.find(&variable.name) {
            Some(slot) if self.place.binding => return variable.slot = slot,
            Some(slot) => Initial::Outer(slot),
            None if self.place.conditional => Initial::Context(variable.name.clone()),
            None => Initial::Nothing,
        };
        self.declare(&variable.name, initial, true);
    }

    fn parameter(&mut self, variable: &mut Variable) {
        self.declare(&variable.name, Initial::Nothing, true);
        self.load(variable);
    }

    fn target(&mut self, target: &mut Target, assign: fn(&mut Self, &mut Variable)) {
        match target {
            Target::Variable(variable) => assign(self, variable),
            Target::Member(namespace, _) => self.load(namespace),
            Target::Unpack(targets) => {
                targets.iter_mut().for_each(|each| self.target(each, assign))
            }
        }
    }

    fn locals(&self, locals: &mut Option<Locals>) {
        let Some(locals) = locals.as_mut().filter(|_| self.place.binding) else { return };
        for names in &self.scopes {
            let assigned = names.slots.iter().filter(|(_, (_, is_assigned))| *is_assigned);
            locals.extend(
                assigned.map(|(name, (index, _))| (name.clone(), self.slot(names, *index))),
            );
        }
    }

    fn conditionally(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.place.conditional, true);
        visit(self);
        self.place.conditional = outer;
    }

    fn require<F>(&mut self, applied: &Applied<F>, kind: &str) {
        if applied.function.is_none() && !self.place.conditional {
            self.fail(format!("there is no {kind} named `{}`", applied.name), applied.span);
        }
    }

    fn expression(&mut self, expression: &mut Expr) {
        match &mut expression.kind {
            ExprKind::Variable(variable) => self.load(variable),
            ExprKind::Filter(filter) => self.require(&filter.1, "filter"),
            ExprKind::Test(test) => self.require(&test.1, "test"),
            kind @ ExprKind::Conditional(..) => {
                return self.conditionally(|binder| kind.each_child(&mut |e| binder.expression(e)));
            }
            _ => {}
        }
        expression.kind.each_child(&mut |child| self.expression(child));
    }

    fn arguments(&mut self, arguments: &mut [Argument]) {
        arguments.iter_mut().for_each(|argument| self.expression(&mut argument.value));
    }

    fn statements(&mut self, body: &mut [Statement]) {
        for statement in body {
            self.statement(statement);
            if self.place.binding {
                self.inner_scopes(&mut statement.kind);
            }
        }
    }

    /// Visits the parts of a statement that belong to the current scope.
    fn statement(&mut self, statement: &mut Statement) {
        match &mut statement.kind {
            StatementKind::Text | StatementKind::Newline | StatementKind::Autoescape(..) => {}
            StatementKind::Print(value) | StatementKind::Do(value) => self.expression(value),
            StatementKind::If(branches, otherwise) => self.conditionally(|binder| {
                for (condition, body) in branches {
                    binder.expression(condition);
                    binder.statements(body);
                }
                binder.statements(otherwise);
            }),
            StatementKind::For(sequence, _) => self.expression(sequence),
            StatementKind::Break | StatementKind::Continue => {
                if !self.place.in_loop {
                    self.fail("`break` and `continue` belong inside a `for` loop", statement.span);
                }
            }
            StatementKind::Set(assignment) => {
                if self.place.in_loop
                    && matches!(&assignment.0, Target::Variable(v) if v.name == "loop")
                {
                    self.fail("cannot assign to `loop` inside a loop", statement.span);
                }
                self.expression(&mut assignment.1);
                self.target(&mut assignment.0, Self::store);
            }
            StatementKind::Filtered(block) => {
                block.target.iter_mut().for_each(|target| self.target(target, Self::store));
            }
            StatementKind::Capture(capture) => self.target(&mut capture.target, Self::store),
            StatementKind::With(assignments, _) => {
                assignments.iter_mut().for_each(|(_, value)| self.expression(value));
            }
            StatementKind::Macro(name, _) => self.store(name),
            StatementKind::CallBlock(call, _) => {
                self.expression(&mut call.callee);
                self.arguments(&mut call.arguments);
            }
            StatementKind::Include(include) => {
                self.expression(&mut include.template);
                self.locals(&mut include.context);
            }
            StatementKind::Import(import) => {
                self.expression(&mut import.template);
                self.locals(&mut import.context);
                match &mut import.imported {
                    Imported::Module(name) | Imported::Filtered(name, _) => self.store(name),
                    Imported::Names(names) => {
                        names.iter_mut().for_each(|(_, name)| self.store(name))
                    }
                }
            }
            StatementKind::Extends(template) => {
                if !self.place.top_level {
                    self.fail("`extends` belongs at the top level of a template", statement.span);
                }
                self.expression(template);
            }
            StatementKind::Block(_, locals) => self.locals(locals),
        }
    }

    /// Binds the scopes inside a statement. Nothing shares the loops and macros of a template until
    /// it is bound.
    fn inner_scopes(&mut self, statement: &mut StatementKind) {
        match statement {
            StatementKind::For(_, each) => match Arc::get_mut(each) {
                Some(each) if each.recursive.is_some() => {
                    each.recursive = Some(self.frame(|binder| binder.for_loop(each)));
                }
                Some(each) => self.for_loop(each),
                None => {}
            },
            StatementKind::Macro(_, definition) | StatementKind::CallBlock(_, definition) => {
                if let Some(definition) = Arc::get_mut(definition) {
                    definition.routine.slots = self.frame(|binder| binder.macro_scope(definition));
                }
            }
            StatementKind::Filtered(block) => self.scope(&mut block.scope, |binder| {
                for filter in &mut block.filters {
                    binder.require(filter, "filter");
                    binder.arguments(&mut filter.arguments);
                }
            }),
            StatementKind::Capture(capture) => {
                self.scope(&mut capture.scope, |binder| binder.place.in_loop = false);
            }
            StatementKind::With(assignments, scope) => self.scope(scope, |binder| {
                assignments
                    .iter_mut()
                    .for_each(|(target, _)| binder.target(target, Self::parameter));
            }),
            StatementKind::Autoescape(enabled, scope) => {
                self.scope(scope, |binder| binder.expression(enabled));
            }
            _ => {}
        }
    }

    fn for_loop(&mut self, each: &mut For) {
        if let Some((target, condition, scope)) = &mut each.condition {
            self.scope(scope, |binder| {
                binder.target(target, Self::parameter);
                binder.expression(condition);
            });
        }
        self.scope(&mut each.scope, |binder| {
            binder.place.in_loop = true;
            binder.target(&mut each.target, Self::parameter);
            each.handle.iter_mut().for_each(|handle| binder.parameter(handle));
        });
        self.scope(&mut each.otherwise, |_| {});
    }

    fn macro_scope(&mut self, definition: &mut Macro) {
        let Macro { parameters, caller, varargs, kwargs, routine, .. } = definition;
        self.scope(&mut routine.scope, |binder| {
            let declared = parameters.iter_mut().map(|(variable, _)| variable);
            for variable in declared.chain(&mut *caller).chain(&mut *varargs).chain(&mut *kwargs) {
                binder.parameter(variable);
            }
            for default in parameters.iter_mut().filter_map(|(_, default)| default.as_mut()) {
                binder.expression(default);
            }
        });
    }
}
