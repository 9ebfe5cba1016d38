//! Evaluates expressions.

use salar_data::{Args, Entries, Error, List, Map, Result, Str, Value, bail, error, limits};

use super::State;
use super::loops::Loop;
use crate::methods::Methods;
use crate::objects::{Builtin, Undefined, defined};
use crate::python::{self, Comparison};
use crate::syntax::ast::{Applied, Argument, Call, Expr, ExprKind, Passing, Span, Variable};
use crate::{Filter, Test};

impl State<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expr) -> Result<Value> {
        self.compute(expression).map_err(|error| self.place(error, expression.span))
    }

    pub(super) fn holds(&mut self, condition: &Expr) -> Result<bool> {
        let value = self.evaluate(condition)?;
        python::is_true(&value).map_err(|error| self.place(error, condition.span))
    }

    pub(super) fn variable(&self, variable: &Variable) -> Value {
        match self.read(variable.slot) {
            Some(value) => value.clone(),
            None => Undefined::variable(&variable.name, self.environment.lenient),
        }
    }

    fn compute(&mut self, expression: &Expr) -> Result<Value> {
        Ok(match &expression.kind {
            ExprKind::Constant(value) => value.clone(),
            ExprKind::Variable(variable) => self.variable(variable),
            ExprKind::List(items) => Value::List(self.list(items)?),
            ExprKind::Tuple(items) => Value::Tuple(self.list(items)?),
            ExprKind::Map(pairs) => self.map(pairs)?.into(),
            ExprKind::Attribute(attribute) => {
                let subject = self.evaluate(&attribute.subject)?;
                self.attribute_with(&subject, &attribute.name, &attribute.methods)?
            }
            ExprKind::Item(pair) => {
                let (subject, key) = (self.evaluate(&pair[0])?, self.evaluate(&pair[1])?);
                self.item(&subject, &key)?
            }
            ExprKind::Slice(parts) => self.slice(parts)?,
            ExprKind::Call(call) => self.call(call, None, expression.span)?,
            ExprKind::Filter(filter) => {
                let subject = self.evaluate(&filter.0)?;
                self.filter(subject, &filter.1)?
            }
            ExprKind::Test(test) => self.test(&test.0, &test.1)?.into(),
            ExprKind::Not(operand) => (!self.holds(operand)?).into(),
            ExprKind::Negative(operand) => python::negative(&self.evaluate(operand)?)?,
            ExprKind::Positive(operand) => python::positive(&self.evaluate(operand)?)?,
            ExprKind::Binary(operator, pair) => {
                let (left, right) = (self.evaluate(&pair[0])?, self.evaluate(&pair[1])?);
                self.made(operator.apply(&left, &right)?)?
            }
            ExprKind::And(pair) => self.short_circuit(pair, false)?,
            ExprKind::Or(pair) => self.short_circuit(pair, true)?,
            ExprKind::Concat(parts) => self.concatenate(parts)?,
            ExprKind::Compare(first, rest) => self.compare(first, rest)?.into(),
            ExprKind::Conditional(pair, otherwise) => match (self.holds(&pair[0])?, otherwise) {
                (true, _) => self.evaluate(&pair[1])?,
                (false, Some(otherwise)) => self.evaluate(otherwise)?,
                (false, None) => {
                    Undefined::because("an inline `if` was false and has no `else`", true)
                }
            },
        })
    }

    fn list(&mut self, items: &[Expr]) -> Result<List> {
        items.iter().map(|item| self.evaluate(item)).collect()
    }

    fn map(&mut self, pairs: &[(Expr, Expr)]) -> Result<Map> {
        let mut entries = Entries::with_capacity(pairs.len());
        for (key, value) in pairs {
            let key = self.evaluate(key)?;
            python::check_key(&key)?;
            entries.insert(key, self.evaluate(value)?);
        }
        Ok(entries.into())
    }

    fn slice(&mut self, [subject, start, stop, step]: &[Expr; 4]) -> Result<Value> {
        let subject = self.evaluate(subject)?;
        let bounds = [self.evaluate(start)?, self.evaluate(stop)?, self.evaluate(step)?];
        self.made(python::slice(&subject, &bounds)?)
    }

    fn short_circuit(&mut self, [left, right]: &[Expr; 2], stops_on: bool) -> Result<Value> {
        let value = self.evaluate(left)?;
        if python::is_true(&value)? == stops_on { Ok(value) } else { self.evaluate(right) }
    }

    fn concatenate(&mut self, parts: &[Expr]) -> Result<Value> {
        if self.autoescape() {
            let parts = self.list(parts)?.items();
            let separator = Str::default().with_markup(parts.iter().any(python::is_markup));
            return self.made(python::join(&separator, &parts)?.into());
        }
        let mut text = String::with_capacity(64);
        for part in parts {
            let value = self.evaluate(part)?;
            python::write(&value, &mut text).map_err(|error| self.place(error, part.span))?;
            limits::check_text(text.len())?;
        }
        self.made(text.into())
    }

    fn compare(&mut self, first: &Expr, rest: &[(Comparison, Expr)]) -> Result<bool> {
        let mut left = self.evaluate(first)?;
        for (comparison, operand) in rest {
            let right = self.evaluate(operand)?;
            if !comparison.apply(&left, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    /// Looks up a real attribute or method, never an item.
    pub(crate) fn own_attribute(
        &mut self,
        subject: &Value,
        name: &Str,
        methods: &Methods,
    ) -> Result<Option<Value>> {
        let Value::Object(object) = subject else { return Ok(methods.bind(subject, name)) };
        if let Some(handle) = defined(subject)?.as_object::<Loop>() {
            return self.loop_attribute(handle, name);
        }
        Ok(object.attribute(name).or_else(|| self.block_attribute(subject, name)))
    }

    /// Evaluates `subject.name`: an attribute, or else an item.
    fn attribute_with(&mut self, subject: &Value, name: &Str, methods: &Methods) -> Result<Value> {
        let found = self.own_attribute(subject, name, methods)?.or_else(|| match subject {
            Value::Map(map) => map.get(name),
            Value::Object(object) => object.item(&name.into()),
            _ => None,
        });
        Ok(found
            .unwrap_or_else(|| Undefined::member(subject, &name.into(), self.environment.lenient)))
    }

    /// Evaluates `subject[key]`: an item, or else an attribute.
    pub fn item(&mut self, subject: &Value, key: &Value) -> Result<Value> {
        let found = match (python::item(subject, key)?, key) {
            (None, Value::Str(name)) => self.own_attribute(subject, name, &Methods::named(name))?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| Undefined::member(subject, key, self.environment.lenient)))
    }

    /// Evaluates `subject.name(...)`, or returns `None` if there is no such method.
    pub fn call_method(
        &mut self,
        subject: &Value,
        name: &Str,
        args: Args,
    ) -> Result<Option<Value>> {
        let method = self.own_attribute(subject, name, &Methods::named(name))?;
        method.map(|method| self.call_value(&method, args)).transpose()
    }

    fn arguments(&mut self, arguments: &[Argument]) -> Result<Args> {
        let mut args = Args::new();
        let mut named = |name: Str, value| {
            if args.named.iter().any(|(known, _)| *known == name) {
                Err(error!("the argument `{name}` is given twice"))
            } else {
                args.named.push((name, value));
                Ok(())
            }
        };
        for argument in arguments {
            let value = self.evaluate(&argument.value)?;
            match &argument.passing {
                Passing::Positional => args.positional.push(value),
                Passing::Spread => args.positional.extend(python::members(&value)?),
                Passing::Named(name) => named(name.clone(), value)?,
                Passing::SpreadNamed => {
                    for (name, value) in python::expect_map(&value)?.entries().iter() {
                        named(python::expect_str(name)?.clone(), value.clone())?;
                    }
                }
            }
        }
        Ok(args)
    }

    pub(super) fn call(&mut self, call: &Call, caller: Option<Value>, span: Span) -> Result<Value> {
        let callee = match &call.callee.kind {
            ExprKind::Attribute(attribute) => {
                let subject = self.evaluate(&attribute.subject)?;
                // Calling a method directly spares making a value of it.
                if caller.is_none() && attribute.methods.applies_to(&subject) {
                    let args = self.arguments(&call.arguments)?;
                    let result = attribute.methods.call(&subject, args);
                    let result =
                        result.map_err(|error| within(error, "method", &attribute.name))?;
                    return if subject.as_map().is_some() { Ok(result) } else { self.made(result) };
                }
                self.attribute_with(&subject, &attribute.name, &attribute.methods)?
            }
            _ => self.evaluate(&call.callee)?,
        };
        let mut args = self.arguments(&call.arguments)?;
        args.named.extend(caller.map(|caller| ("caller".into(), caller)));
        self.call_value(&callee, args)
            .map_err(|error| error.via("called from", self.location(span)))
    }

    fn call_value(&mut self, callee: &Value, args: Args) -> Result<Value> {
        if let Some(definition) = callee.as_object() {
            self.call_macro(definition, args)
        } else if let Some(builtin) = callee.as_object::<Builtin>() {
            (builtin.function)(self, args).map_err(|error| within(error, "function", &builtin.name))
        } else if let Some(handle) = callee.as_object() {
            self.recurse(handle, args)
        } else if let Some(block) = callee.as_object() {
            self.call_block(block, args)
        } else if let Value::Object(object) = callee {
            object.call(args)
        } else {
            bail!("cannot call a value of type {}", callee.type_name())
        }
    }

    pub(super) fn filter(&mut self, subject: Value, filter: &Applied<Filter>) -> Result<Value> {
        let Some(function) = filter.function else {
            return Err(
                self.place(error!("there is no filter named `{}`", filter.name), filter.span)
            );
        };
        let args = self.arguments(&filter.arguments)?;
        let result = function(self, subject, args);
        self.made(result.map_err(|error| within(error, "filter", &filter.name))?)
    }

    /// Applies a filter on behalf of another, as `map` does. It may be `map` again.
    pub(crate) fn apply(&mut self, filter: Filter, subject: Value, args: Args) -> Result<Value> {
        let _depth = super::Depth::descend()?;
        let result = filter(self, subject, args)?;
        self.made(result)
    }

    fn test(&mut self, subject: &Expr, test: &Applied<Test>) -> Result<bool> {
        let Some(function) = test.function else {
            return Err(self.place(error!("there is no test named `{}`", test.name), test.span));
        };
        let (subject, args) = (self.evaluate(subject)?, self.arguments(&test.arguments)?);
        function(self, &subject, args).map_err(|error| within(error, "test", &test.name))
    }
}

/// Names what failed, unless the error already has a place of its own.
#[cold]
fn within(error: Error, kind: &str, name: &str) -> Error {
    if error.location().is_some() { error } else { error.context(format_args!("{kind} `{name}`")) }
}
