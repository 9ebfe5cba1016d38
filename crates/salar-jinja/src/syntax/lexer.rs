//! Splits a template into text and the tokens of its tags, and applies whitespace control.

use std::ops::Range;
use std::sync::Arc;

use salar_data::{Error, Location, Result, Source};

use super::ast::Span;
use super::literal;
use crate::Syntax;
use crate::python::is_space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    PrintStart,
    PrintEnd,
    TagStart,
    TagEnd,
    Name,
    String,
    Integer,
    Float,
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The kind of an opening delimiter.
#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Print,
    Tag,
    Comment,
    LineTag,
    LineComment,
}

struct Lexer<'a> {
    source: &'a Arc<Source>,
    syntax: &'a Syntax,
    text: &'a str,
    at: usize,
    tokens: Vec<Token>,
    /// Longest first, so that `<%=` wins over `<%`.
    openers: Vec<(Opener, &'a str)>,
}

pub fn tokenize(source: &Arc<Source>, syntax: &Syntax, header: Range<usize>) -> Result<Vec<Token>> {
    let mut text = source.text.as_str();
    if !syntax.keep_trailing_newline {
        text = text.strip_suffix('\n').unwrap_or(text);
    }
    let mut openers = vec![
        (Opener::Print, syntax.variable_start.as_str()),
        (Opener::Tag, &syntax.block_start),
        (Opener::Comment, &syntax.comment_start),
    ];
    openers.extend(syntax.line_statement_prefix.as_deref().map(|p| (Opener::LineTag, p)));
    openers.extend(syntax.line_comment_prefix.as_deref().map(|p| (Opener::LineComment, p)));
    openers.sort_by_key(|(_, delimiter)| std::cmp::Reverse(delimiter.len()));
    let tokens = Vec::with_capacity((text.len() / 4).min(1024));
    let mut lexer = Lexer { source, syntax, text, at: 0, tokens, openers };
    let (before, after) = (&text[..header.start.min(text.len())], header.end.min(text.len()));
    lexer.at = after;
    let strips_header = !before.is_empty()
        && lexer.next_opener().is_some_and(|(_, opener)| {
            text[after..opener.start].chars().all(is_space) && text[opener.end..].starts_with('-')
        });
    lexer.at = 0;
    lexer.text_until(if strips_header { before.trim_end_matches(is_space) } else { before }.len());
    lexer.at = after;
    lexer.run()?;
    Ok(lexer.tokens)
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn error(&self, message: impl Into<String>, span: Range<usize>) -> Error {
        Error::new(message).at(Location::new(self.source, span))
    }

    fn push(&mut self, kind: Kind, length: usize) {
        self.tokens.push(Token { kind, span: Span::new(self.at, self.at + length) });
        self.at += length;
    }

    fn text_until(&mut self, end: usize) {
        if end > self.at {
            self.push(Kind::Text, end - self.at);
        }
    }

    fn run(&mut self) -> Result<()> {
        while let Some((opener, span)) = self.next_opener() {
            let end = self.text_before(&span, opener);
            self.at = span.start;
            match opener {
                Opener::Print => self.tag(opener, Kind::PrintStart, end)?,
                Opener::Tag if self.raw(span.start..end)? => {}
                Opener::Tag | Opener::LineTag => self.tag(opener, Kind::TagStart, end)?,
                Opener::Comment => self.comment(span.start..end)?,
                Opener::LineComment => self.at = self.line_end(end),
            }
        }
        self.text_until(self.text.len());
        self.push(Kind::End, 0);
        Ok(())
    }

    fn line_end(&self, from: usize) -> usize {
        self.text[from..].find('\n').map_or(self.text.len(), |offset| from + offset)
    }

    fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.text.as_bytes()[at - 1] == b'\n'
    }

    fn next_opener(&self) -> Option<(Opener, Range<usize>)> {
        let bytes = self.text.as_bytes();
        let first = |index: usize| self.openers[index].1.as_bytes()[0];
        let mut from = self.at;
        loop {
            let rest = &bytes[from..];
            let at = from
                + match self.openers.len() {
                    3 => memchr::memchr3(first(0), first(1), first(2), rest)?,
                    count => rest.iter().position(|byte| (0..count).any(|n| first(n) == *byte))?,
                };
            for (opener, delimiter) in &self.openers {
                if bytes[at..].starts_with(delimiter.as_bytes())
                    && let Some(start) = self.opener_start(*opener, at)
                {
                    return Some((*opener, start..at + delimiter.len()));
                }
            }
            from = at + 1;
        }
    }

    /// Returns where an opening delimiter starts. Line statements and line comments take the blanks
    /// before their prefix with them.
    fn opener_start(&self, opener: Opener, at: usize) -> Option<usize> {
        let before = &self.text[self.at..at];
        match opener {
            Opener::LineTag => Some(self.at + before.trim_end_matches([' ', '\t', '\x0b']).len())
                .filter(|start| self.starts_line(*start)),
            Opener::LineComment => {
                Some(self.at + before.trim_end_matches(|c| c != '\n' && is_space(c)).len())
            }
            _ => Some(at),
        }
    }

    /// Emits the text up to a delimiter, and returns the end of the delimiter with its sign.
    fn text_before(&mut self, delimiter: &Range<usize>, opener: Opener) -> usize {
        let text = &self.text[self.at..delimiter.start];
        let sign = self.text.as_bytes().get(delimiter.end).filter(|byte| b"+-".contains(byte));
        let kept = match sign {
            Some(b'-') => text.trim_end_matches(is_space),
            None if self.syntax.lstrip_blocks && opener != Opener::Print => {
                let bare = text.trim_end_matches(|c| c != '\n' && is_space(c));
                if self.starts_line(self.at + bare.len()) { bare } else { text }
            }
            _ => text,
        };
        self.text_until(self.at + kept.len());
        delimiter.end + usize::from(sign.is_some())
    }

    /// Returns the text after a closing delimiter at the start of `text`, less the whitespace that
    /// it eats.
    fn after_closer(&self, text: &'a str, delimiter: &str, is_block: bool) -> Option<&'a str> {
        let signed = |sign| text.strip_prefix(sign)?.strip_prefix(delimiter);
        if let Some(rest) = signed('-') {
            return Some(rest.trim_start_matches(is_space));
        }
        if is_block && let Some(rest) = signed('+') {
            return Some(rest);
        }
        let rest = text.strip_prefix(delimiter)?;
        let trims = is_block && self.syntax.trim_blocks;
        Some(rest.strip_prefix('\n').filter(|_| trims).unwrap_or(rest))
    }

    fn comment(&mut self, opener: Range<usize>) -> Result<()> {
        let (body, closer) = (&self.text[opener.end..], &self.syntax.comment_end);
        let rest = body.find(closer.as_str()).and_then(|at| {
            let signed = usize::from(body[..at].ends_with(['+', '-']));
            self.after_closer(&body[at - signed..], closer, true)
        });
        let rest = rest.ok_or_else(|| self.error("this comment is never closed", opener))?;
        self.at = self.text.len() - rest.len();
        Ok(())
    }

    /// Reads a `raw` block, if the tag that opens here starts one.
    fn raw(&mut self, opener: Range<usize>) -> Result<bool> {
        let Syntax { block_start, block_end, .. } = self.syntax;
        let after_word = |text: &'a str, word| {
            Some(text.trim_start_matches(is_space).strip_prefix(word)?.trim_start_matches(is_space))
        };
        let Some(body) = after_word(&self.text[opener.end..], "raw")
            .and_then(|rest| self.after_closer(rest, block_end, false))
        else {
            return Ok(false);
        };
        self.at = self.text.len() - body.len();
        for (offset, _) in body.match_indices(block_start.as_str()) {
            let inside = &body[offset + block_start.len()..];
            if let Some(rest) =
                after_word(inside.strip_prefix(['+', '-']).unwrap_or(inside), "endraw")
                    .and_then(|rest| self.after_closer(rest, block_end, true))
            {
                let start = self.at + offset;
                self.text_before(&(start..start + block_start.len()), Opener::Tag);
                self.at = self.text.len() - rest.len();
                return Ok(true);
            }
        }
        Err(self.error("this `raw` has no `endraw`", opener))
    }

    fn after_tag(&self, opener: Opener) -> Option<&'a str> {
        let rest = self.rest();
        match opener {
            Opener::Print => self.after_closer(rest, &self.syntax.variable_end, false),
            Opener::Tag => self.after_closer(rest, &self.syntax.block_end, true),
            _ => match rest.trim_start_matches(is_space) {
                "" => Some(""),
                next => rest[..rest.len() - next.len()].rfind('\n').map(|at| &rest[at + 1..]),
            },
        }
    }

    fn tag(&mut self, opener: Opener, kind: Kind, opener_end: usize) -> Result<()> {
        let opening = self.at..opener_end;
        self.push(kind, opening.len());
        let mut brackets = Vec::new();
        loop {
            let rest = self.rest();
            if brackets.is_empty()
                && let Some(after) = self.after_tag(opener)
            {
                let kind = if opener == Opener::Print { Kind::PrintEnd } else { Kind::TagEnd };
                self.push(kind, rest.len() - after.len());
                return Ok(());
            }
            match rest.chars().next() {
                None => return Err(self.error("this tag is never closed", opening)),
                Some(c) if is_space(c) => {
                    self.at += rest.len() - rest.trim_start_matches(is_space).len();
                }
                Some(c) => self.token(c, &mut brackets)?,
            }
        }
    }

    fn token(&mut self, first: char, brackets: &mut Vec<char>) -> Result<()> {
        let rest = self.rest();
        let here = self.at..self.at + first.len_utf8();
        let (kind, length) = match first {
            '0'..='9' => literal::measure_number(rest, self.text[..self.at].ends_with('.')),
            '\'' | '"' => match literal::measure_string(rest) {
                Some(length) => (Kind::String, length),
                None => return Err(self.error("this string is never closed", here)),
            },
            '(' | '[' | '{' => {
                brackets.push(match first {
                    '(' => ')',
                    '[' => ']',
                    _ => '}',
                });
                (Kind::Symbol, 1)
            }
            ')' | ']' | '}' => match brackets.pop() {
                Some(closer) if closer == first => (Kind::Symbol, 1),
                Some(closer) => {
                    return Err(self.error(format!("expected `{closer}`, found `{first}`"), here));
                }
                None => return Err(self.error(format!("unexpected `{first}`"), here)),
            },
            _ if matches!(rest.get(..2), Some("//" | "**" | "==" | "!=" | "<=" | ">=")) => {
                (Kind::Symbol, 2)
            }
            '+' | '-' | '*' | '/' | '%' | '~' | '<' | '>' | '=' | '.' | ':' | '|' | ',' | ';' => {
                (Kind::Symbol, 1)
            }
            _ if first == '_' || first.is_alphabetic() => {
                let end = rest.find(|c: char| c != '_' && !c.is_alphanumeric());
                (Kind::Name, end.unwrap_or(rest.len()))
            }
            _ => return Err(self.error(format!("unexpected character {first:?} in a tag"), here)),
        };
        self.push(kind, length);
        Ok(())
    }
}
