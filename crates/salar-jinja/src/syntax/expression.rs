//! The grammar of expressions, from the loosest operator to the tightest.

use salar_data::{Result, Str, Value};

use super::ast::{Applied, Argument, Attribute, Call, Expr, ExprKind, Passing, Span, Variable};
use super::lexer::Kind;
use super::literal;
use super::parser::Parser;
use crate::methods::Methods;
use crate::python::{self, Comparison, Operator};
use crate::{Filter, limits};

type Rule<'a> = fn(&mut Parser<'a>) -> Result<Expr>;

impl<'a> Parser<'a> {
    fn node(&self, mut kind: ExprKind, start: Span) -> Result<Expr> {
        let mut height = 0;
        kind.each_child(&mut |child| height = height.max(child.height + 1));
        let span = self.since(start);
        if height > limits::CHAIN {
            let message = format!("the expression chains more than {} operations", limits::CHAIN);
            return Err(self.error(message, span));
        }
        Ok(Expr { kind, span, height })
    }

    /// Parses one `item`, or several with commas as a tuple.
    pub fn tuple_of(&mut self, item: Rule<'a>) -> Result<Expr> {
        let first = item(self)?;
        if self.word() != "," {
            return Ok(first);
        }
        let start = first.span;
        let mut items = vec![first];
        while self.eat(",")
            && self.word() != ")"
            && !matches!(self.peek().kind, Kind::PrintEnd | Kind::TagEnd)
        {
            items.push(item(self)?);
        }
        self.node(ExprKind::Tuple(items), start)
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let mut value = parser.or()?;
            while parser.eat("if") {
                let (start, condition) = (value.span, parser.or()?);
                let otherwise = parser.eat("else").then(|| parser.expression()).transpose()?;
                let kind =
                    ExprKind::Conditional([condition, value].into(), otherwise.map(Box::new));
                value = parser.node(kind, start)?;
            }
            Ok(value)
        })
    }

    /// Parses an expression with no inline `if`.
    pub fn or(&mut self) -> Result<Expr> {
        self.logical("or", Self::and, ExprKind::Or)
    }

    fn and(&mut self) -> Result<Expr> {
        self.logical("and", Self::not, ExprKind::And)
    }

    fn logical(
        &mut self,
        word: &str,
        operand: Rule<'a>,
        join: fn(Box<[Expr; 2]>) -> ExprKind,
    ) -> Result<Expr> {
        let mut left = operand(self)?;
        while self.eat(word) {
            let (start, right) = (left.span, operand(self)?);
            left = self.node(join([left, right].into()), start)?;
        }
        Ok(left)
    }

    fn not(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        if !self.eat("not") {
            return self.comparison();
        }
        let operand = self.nested(Self::not)?;
        self.node(ExprKind::Not(operand.into()), start)
    }

    fn comparison(&mut self) -> Result<Expr> {
        let first = self.sum()?;
        let mut rest = Vec::new();
        loop {
            let comparison = match self.word() {
                "==" => Comparison::Equal,
                "!=" => Comparison::NotEqual,
                "<" => Comparison::Less,
                "<=" => Comparison::LessOrEqual,
                ">" => Comparison::Greater,
                ">=" => Comparison::GreaterOrEqual,
                "in" => Comparison::In,
                "not" if self.word_at(1) == "in" => Comparison::NotIn,
                _ => break,
            };
            self.position += if comparison == Comparison::NotIn { 2 } else { 1 };
            rest.push((comparison, self.sum()?));
        }
        let start = first.span;
        if rest.is_empty() {
            Ok(first)
        } else {
            self.node(ExprKind::Compare(first.into(), rest), start)
        }
    }

    fn sum(&mut self) -> Result<Expr> {
        self.arithmetic(&[Operator::Add, Operator::Subtract], Self::concatenation)
    }

    fn concatenation(&mut self) -> Result<Expr> {
        let first = self.product()?;
        if self.word() != "~" {
            return Ok(first);
        }
        let start = first.span;
        let mut parts = vec![first];
        while self.eat("~") {
            parts.push(self.product()?);
        }
        self.node(ExprKind::Concat(parts), start)
    }

    fn product(&mut self) -> Result<Expr> {
        use Operator::{Divide, FloorDivide, Multiply, Remainder};
        self.arithmetic(&[Multiply, Divide, FloorDivide, Remainder], Self::power)
    }

    /// Parses a power. Unlike Python's, Jinja's `**` groups from the left.
    fn power(&mut self) -> Result<Expr> {
        self.arithmetic(&[Operator::Power], Self::filtered)
    }

    fn arithmetic(&mut self, operators: &[Operator], operand: Rule<'a>) -> Result<Expr> {
        let mut left = operand(self)?;
        while self.peek().kind == Kind::Symbol
            && let Some(operator) = operators.iter().find(|operator| self.eat(operator.symbol()))
        {
            let (start, right) = (left.span, operand(self)?);
            left = self.node(ExprKind::Binary(*operator, [left, right].into()), start)?;
        }
        Ok(left)
    }

    fn filtered(&mut self) -> Result<Expr> {
        let mut value = self.signed()?;
        loop {
            let start = value.span;
            value = match self.word() {
                "|" => {
                    self.advance();
                    let filter = self.filter()?;
                    self.node(ExprKind::Filter((value, filter).into()), start)?
                }
                "is" => self.test(value)?,
                "(" => self.call(value)?,
                _ => return Ok(value),
            };
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        let sign = match self.word() {
            "-" => ExprKind::Negative,
            "+" => ExprKind::Positive,
            _ => return self.postfix(),
        };
        let start = self.advance().span;
        let operand = self.nested(Self::signed)?;
        self.node(sign(operand.into()), start)
    }

    fn dotted_name(&mut self) -> Result<(Str, Span)> {
        let start = self.peek().span;
        let mut name = self.name()?.to_owned();
        while self.eat(".") {
            name.extend([".", self.name()?]);
        }
        Ok((name.into(), self.since(start)))
    }

    pub fn filter(&mut self) -> Result<Applied<Filter>> {
        let (name, span) = self.dotted_name()?;
        let arguments = if self.word() == "(" { self.arguments()? } else { Vec::new() };
        Ok(Applied { function: self.environment.filter(&name), name, span, arguments })
    }

    fn test(&mut self, subject: Expr) -> Result<Expr> {
        let start = subject.span;
        self.advance();
        let negated = self.eat("not");
        let (name, span) = self.dotted_name()?;
        let arguments = match (self.peek().kind, self.word()) {
            (_, "(") => self.arguments()?,
            (_, "else" | "or" | "and") => Vec::new(),
            (_, "is") => return Err(self.error("tests cannot be chained", self.peek().span)),
            (Kind::Name | Kind::String | Kind::Integer | Kind::Float, _) | (_, "[" | "{") => {
                vec![Argument { passing: Passing::Positional, value: self.postfix()? }]
            }
            _ => Vec::new(),
        };
        let test = Applied { function: self.environment.test(&name), name, span, arguments };
        let test = self.node(ExprKind::Test((subject, test).into()), start)?;
        if negated { self.node(ExprKind::Not(test.into()), start) } else { Ok(test) }
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut value = self.primary()?;
        loop {
            value = match self.word() {
                "." => self.attribute(value)?,
                "[" => self.subscript(value)?,
                "(" => self.call(value)?,
                _ => return Ok(value),
            };
        }
    }

    fn attribute(&mut self, subject: Expr) -> Result<Expr> {
        let start = subject.span;
        self.advance();
        let kind = if self.peek().kind == Kind::Integer {
            ExprKind::Item([subject, self.primary()?].into())
        } else {
            let name = self.name()?;
            let methods = Methods::named(name);
            ExprKind::Attribute(Attribute { subject, name: name.into(), methods }.into())
        };
        self.node(kind, start)
    }

    fn subscript(&mut self, subject: Expr) -> Result<Expr> {
        let start = subject.span;
        self.advance();
        let first = self.slice_bound()?;
        let kind = if self.eat(":") {
            let stop = self.slice_bound()?;
            let step = if self.eat(":") { self.slice_bound()? } else { self.none() };
            ExprKind::Slice([subject, first, stop, step].into())
        } else if self.eat(",") {
            let mut keys = vec![first];
            keys.extend(self.separated("]", Self::expression)?);
            let key = self.node(ExprKind::Tuple(keys), start)?;
            return self.node(ExprKind::Item([subject, key].into()), start);
        } else {
            ExprKind::Item([subject, first].into())
        };
        self.expect("]")?;
        self.node(kind, start)
    }

    fn slice_bound(&mut self) -> Result<Expr> {
        if matches!(self.word(), ":" | "]") { Ok(self.none()) } else { self.expression() }
    }

    fn none(&self) -> Expr {
        Expr { kind: ExprKind::Constant(Value::None), span: self.peek().span, height: 0 }
    }

    fn call(&mut self, callee: Expr) -> Result<Expr> {
        let (start, arguments) = (callee.span, self.arguments()?);
        self.node(ExprKind::Call(Call { callee, arguments }.into()), start)
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.expect("(")?;
        let mut positional_allowed = true;
        self.separated(")", |parser| {
            let token = parser.peek();
            let passing = if parser.eat("*") {
                Passing::Spread
            } else if parser.eat("**") {
                Passing::SpreadNamed
            } else if token.kind == Kind::Name && parser.word_at(1) == "=" {
                parser.position += 2;
                Passing::Named(parser.text(token).into())
            } else if positional_allowed {
                Passing::Positional
            } else {
                return Err(parser.error("a positional argument must come first", token.span));
            };
            positional_allowed = matches!(passing, Passing::Positional);
            Ok(Argument { passing, value: parser.expression()? })
        })
    }

    /// Items with commas between them, up to and including `closer`.
    pub fn separated<T>(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.eat(",") && self.word() != closer {
                return Err(self.expected(&format!("`,` or `{closer}`")));
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Result<Expr> {
        let token = self.advance();
        let kind = match (token.kind, self.text(token)) {
            (Kind::Name, "true" | "True") => ExprKind::Constant(true.into()),
            (Kind::Name, "false" | "False") => ExprKind::Constant(false.into()),
            (Kind::Name, "none" | "None") => ExprKind::Constant(Value::None),
            (Kind::Name, name) => {
                self.mentions.count(name);
                ExprKind::Variable(Variable::new(name))
            }
            (Kind::String, quoted) => ExprKind::Constant(self.strings(quoted, token.span)?.into()),
            (Kind::Float, text) => ExprKind::Constant(python::parse_float(text).into()),
            (Kind::Integer, text) => match python::parse_int(text, 0) {
                Ok(Some(number)) => ExprKind::Constant(number.into()),
                Ok(None) => {
                    let error = self.error("a number cannot start with 0", token.span);
                    return Err(error.hint("put a file mode in quotes"));
                }
                Err(error) => return Err(error.at(self.location(token.span))),
            },
            (Kind::Symbol, "(") if self.eat(")") => ExprKind::Tuple(Vec::new()),
            (Kind::Symbol, "(") => {
                let inner = self.tuple_of(Self::expression)?;
                self.expect(")")?;
                inner.kind
            }
            (Kind::Symbol, "[") => ExprKind::List(self.separated("]", Self::expression)?),
            (Kind::Symbol, "{") => ExprKind::Map(self.separated("}", |parser| {
                let key = parser.expression()?;
                if matches!(key.kind, ExprKind::Map(_)) || parser.word() == "}" {
                    return Err(parser.expected("`:`").hint("`{{ }}` is not needed inside a tag"));
                }
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?),
            _ => {
                self.position -= 1;
                return Err(self.expected("an expression"));
            }
        };
        self.node(kind, token.span)
    }

    /// Parses a string literal, joined with those that follow it.
    fn strings(&mut self, quoted: &str, span: Span) -> Result<Str> {
        let first = self.string(quoted, span)?;
        if self.peek().kind != Kind::String {
            return Ok(first);
        }
        let mut joined = first.to_string();
        while self.peek().kind == Kind::String {
            let token = self.advance();
            joined.push_str(&self.string(self.text(token), token.span)?);
        }
        Ok(joined.into())
    }

    fn string(&self, quoted: &str, span: Span) -> Result<Str> {
        literal::unescape(&quoted[1..quoted.len() - 1], &self.environment.syntax.newline_sequence)
            .map_err(|error| error.at(self.location(span)))
    }
}
