//! Text to tree: the lexer, the parser, and the binding of names to slots.

pub(crate) mod ast;
mod expression;
mod lexer;
mod literal;
mod parser;
mod scopes;
mod statement;

use std::ops::Range;
use std::sync::Arc;

use salar_data::{Location, Result, Source, bail, limits};

use crate::{Environment, Syntax};

/// A parsed template.
pub struct Template {
    pub(crate) source: Arc<Source>,
    pub(crate) routine: ast::Routine,
    pub(crate) blocks: Vec<ast::Block>,
}

impl Environment {
    pub fn parse(&self, source: &Arc<Source>) -> Result<Arc<Template>> {
        self.parse_without(&with_unix_line_ends(source), 0..0)
    }

    /// Parses a source from [`with_unix_line_ends`] as if the lines in `header` were not there.
    /// What comes before them is plain text.
    pub fn parse_without(
        &self,
        source: &Arc<Source>,
        header: Range<usize>,
    ) -> Result<Arc<Template>> {
        let whole = || Location::new(source, 0..0);
        limits::check_text(source.text.len()).map_err(|error| error.at(whole()))?;
        self.syntax.validate().map_err(|error| error.at(whole()))?;
        let tokens = lexer::tokenize(source, &self.syntax, Location::new(source, header).span)?;
        let mut template = parser::Parser::new(self, source, tokens).template()?;
        scopes::bind(&mut template)?;
        Ok(Arc::new(template))
    }
}

impl Syntax {
    fn validate(&self) -> Result<()> {
        let starts = [&self.block_start, &self.variable_start, &self.comment_start];
        let ends = [&self.block_end, &self.variable_end, &self.comment_end];
        let prefixes = self.line_statement_prefix.iter().chain(&self.line_comment_prefix);
        if starts.into_iter().chain(ends).chain(prefixes).any(String::is_empty) {
            bail!("a Jinja delimiter cannot be empty");
        }
        if starts[0] == starts[1] || starts[1] == starts[2] || starts[0] == starts[2] {
            bail!("Jinja's block, variable and comment start strings must differ");
        }
        if !matches!(self.newline_sequence.as_str(), "\n" | "\r\n" | "\r") {
            bail!("`newline_sequence` must be \\n, \\r\\n or \\r");
        }
        Ok(())
    }
}

/// Turns CR LF and a lone CR into LF, as Jinja reads them.
pub fn with_unix_line_ends(source: &Arc<Source>) -> Arc<Source> {
    if !source.text.contains('\r') {
        return source.clone();
    }
    source.with_text(source.text.replace("\r\n", "\n").replace('\r', "\n"))
}
