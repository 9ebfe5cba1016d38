//! The parser's state, and its view of the tokens.

use std::sync::Arc;

use salar_data::{Error, Location, Result, Source};

use super::Template;
use super::ast::{Block, Routine, Scope, Span};
use super::lexer::{Kind, Token};
use crate::{Environment, limits};

pub struct Parser<'a> {
    pub environment: &'a Environment,
    pub source: &'a Arc<Source>,
    tokens: Vec<Token>,
    pub position: usize,
    depth: usize,
    pub mentions: Mentions,
    pub blocks: Vec<Block>,
}

/// Running counts of the names that exist only in a body that uses them.
#[derive(Clone, Copy, Default)]
pub struct Mentions {
    pub loop_handle: usize,
    pub caller: usize,
    pub varargs: usize,
    pub kwargs: usize,
    pub parent_block: usize,
}

impl Mentions {
    pub fn count(&mut self, name: &str) {
        match name {
            "loop" => self.loop_handle += 1,
            "caller" => self.caller += 1,
            "varargs" => self.varargs += 1,
            "kwargs" => self.kwargs += 1,
            "super" => self.parent_block += 1,
            _ => {}
        }
    }
}

impl<'a> Parser<'a> {
    pub fn new(environment: &'a Environment, source: &'a Arc<Source>, tokens: Vec<Token>) -> Self {
        let (mentions, blocks) = Default::default();
        Self { environment, source, tokens, position: 0, depth: 0, mentions, blocks }
    }

    pub fn template(mut self) -> Result<Template> {
        let body = self.statements(&[])?;
        let routine = Routine { slots: 0, scope: Scope { initial: Vec::new(), body } };
        Ok(Template { source: self.source.clone(), routine, blocks: self.blocks })
    }

    fn token_at(&self, position: usize) -> Token {
        let end = self.source.text.len();
        let past_the_end = Token { kind: Kind::End, span: Span::new(end, end) };
        self.tokens.get(position).copied().unwrap_or(past_the_end)
    }

    pub fn peek(&self) -> Token {
        self.token_at(self.position)
    }

    pub fn advance(&mut self) -> Token {
        self.position += 1;
        self.token_at(self.position - 1)
    }

    pub fn text(&self, token: Token) -> &'a str {
        &self.source.text[token.span.range()]
    }

    /// Returns the name or symbol `ahead` tokens from here, or nothing for any other token.
    pub fn word_at(&self, ahead: usize) -> &'a str {
        let token = self.token_at(self.position + ahead);
        if matches!(token.kind, Kind::Name | Kind::Symbol) { self.text(token) } else { "" }
    }

    pub fn word(&self) -> &'a str {
        self.word_at(0)
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, description: &str) -> Result<Token> {
        if self.peek().kind == kind { Ok(self.advance()) } else { Err(self.expected(description)) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        self.expect_kind(Kind::Name, "a name").map(|token| self.text(token))
    }

    /// Returns the span from `start` to the end of the last token read.
    pub fn since(&self, start: Span) -> Span {
        Span { start: start.start, end: self.token_at(self.position.saturating_sub(1)).span.end }
    }

    pub fn location(&self, span: Span) -> Location {
        Location::new(self.source, span.range())
    }

    pub fn error(&self, message: impl Into<String>, span: Span) -> Error {
        Error::new(message).at(self.location(span))
    }

    pub fn expected(&self, description: &str) -> Error {
        let token = self.peek();
        let found = match token.kind {
            Kind::Name if self.source.sensitive => "a name".into(),
            Kind::Name | Kind::Symbol => format!("`{}`", self.text(token)),
            Kind::String => "a string".into(),
            Kind::Integer | Kind::Float => "a number".into(),
            Kind::PrintEnd | Kind::TagEnd => "the end of the tag".into(),
            Kind::Text | Kind::PrintStart | Kind::TagStart => "text".into(),
            Kind::End => "the end of the template".into(),
        };
        let error = self.error(format!("expected {description}, found {found}"), token.span);
        match self.word() {
            "{" => error.hint("`{{ }}` is not needed inside a tag"),
            _ => error,
        }
    }

    /// Parses one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING {
            let message = format!("the template nests more than {} levels deep", limits::NESTING);
            return Err(self.error(message, self.peek().span));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}
