//! The grammar of tags.

use std::sync::Arc;

use salar_data::Result;

use super::ast::{
    Applied, Block, Capture, ExprKind, Filtered, For, Import, Imported, Include, Locals, Macro,
    Routine, Scope, Span, Statement, StatementKind, Target, Variable,
};
use super::lexer::Kind;
use super::parser::Parser;
use crate::python::is_space;
use crate::{Filter, Tag};

const TAGS: [&str; 18] = [
    "if",
    "for",
    "set",
    "do",
    "macro",
    "call",
    "filter",
    "with",
    "include",
    "import",
    "from",
    "extends",
    "block",
    "break",
    "continue",
    "print",
    "autoescape",
    "raw",
];

impl Parser<'_> {
    /// Statements up to a tag named in `ends`, which is left to be read, or to the end of the text.
    pub fn statements(&mut self, ends: &[&str]) -> Result<Vec<Statement>> {
        let mut body = Vec::new();
        loop {
            let token = self.advance();
            let start = self.peek().span;
            match token.kind {
                Kind::Text => self.text_statements(token.span, &mut body),
                Kind::PrintStart => {
                    let value = self.tuple_of(Self::expression)?;
                    self.expect_kind(Kind::PrintEnd, "the end of the expression")?;
                    let span = self.since(token.span);
                    body.push(Statement { kind: StatementKind::Print(value), span });
                }
                Kind::TagStart if ends.contains(&self.word()) => return Ok(body),
                Kind::TagStart => {
                    if let Some(kind) = self.nested(|parser| parser.tag(ends, &mut body))? {
                        body.push(Statement { kind, span: self.since(start) });
                    }
                    self.expect_kind(Kind::TagEnd, "the end of the tag")?;
                }
                _ => return Ok(body),
            }
        }
    }

    fn text_statements(&self, span: Span, body: &mut Vec<Statement>) {
        let mut push =
            |kind, start, end| body.push(Statement { kind, span: Span::new(start, end) });
        let mut rest = span.range();
        if self.environment.syntax.newline_sequence != "\n" {
            while let Some(offset) = self.source.text[rest.clone()].find('\n') {
                let line_end = rest.start + offset;
                push(StatementKind::Text, rest.start, line_end);
                push(StatementKind::Newline, line_end, line_end + 1);
                rest.start = line_end + 1;
            }
        }
        push(StatementKind::Text, rest.start, rest.end);
    }

    /// Parses the body of the tag that began at `opened`. The last of `ends` is the one that closes
    /// it.
    fn body(&mut self, opened: Span, ends: &[&str]) -> Result<Vec<Statement>> {
        self.eat(":");
        self.expect_kind(Kind::TagEnd, "the end of the tag")?;
        let body = self.statements(ends)?;
        if self.peek().kind == Kind::End {
            let (name, end) = (&self.source.text[opened.range()], ends.last().unwrap_or(&""));
            return Err(self.error(format!("this `{name}` has no `{end}`"), opened));
        }
        Ok(body)
    }

    /// Parses a body with its closing tag's name.
    fn scope(&mut self, opened: Span, end: &str) -> Result<Scope> {
        let body = self.body(opened, &[end])?;
        self.advance();
        Ok(Scope { initial: Vec::new(), body })
    }

    /// Returns the tag's statement, unless it has added its statements to `body` itself.
    fn tag(&mut self, ends: &[&str], body: &mut Vec<Statement>) -> Result<Option<StatementKind>> {
        let token = self.expect_kind(Kind::Name, "the name of a tag")?;
        let opened = token.span;
        Ok(Some(match self.text(token) {
            "if" => self.if_tag(opened)?,
            "for" => self.for_tag(opened)?,
            "set" => self.set_tag(opened)?,
            "do" => StatementKind::Do(self.tuple_of(Self::expression)?),
            "break" => StatementKind::Break,
            "continue" => StatementKind::Continue,
            "with" => self.with_tag(opened)?,
            "macro" => {
                let name = self.assignable_name()?;
                let mut definition = self.signature(&name.name)?;
                self.macro_body(&mut definition, opened, "endmacro")?;
                StatementKind::Macro(name, Arc::new(definition))
            }
            "call" => self.call_tag(opened)?,
            "filter" => {
                let mut filters = vec![self.filter()?];
                filters.extend(self.filters()?);
                let scope = self.scope(opened, "endfilter")?;
                StatementKind::Filtered(Filtered { target: None, filters, scope }.into())
            }
            "autoescape" => {
                let enabled = self.expression()?.into();
                StatementKind::Autoescape(enabled, self.scope(opened, "endautoescape")?)
            }
            "include" => self.include_tag()?,
            "import" => self.import_tag(None)?,
            "from" => self.names_import_tag()?,
            "extends" => StatementKind::Extends(self.expression()?),
            "block" => self.block_tag(opened)?,
            "print" => {
                while self.peek().kind != Kind::TagEnd {
                    let value = self.expression()?;
                    body.push(Statement { span: value.span, kind: StatementKind::Print(value) });
                    if !self.eat(",") {
                        break;
                    }
                }
                return Ok(None);
            }
            name => match (self.environment.extensions.tag)(name) {
                Some(Tag::Import { filter }) => self.import_tag(Some(filter))?,
                Some(Tag::Capture { end, filter }) => {
                    self.expect("as")?;
                    let (target, scope) = (self.targets(false)?, self.scope(opened, end)?);
                    StatementKind::Capture(Capture { target, filter, scope }.into())
                }
                Some(Tag::Section { end }) => {
                    self.expect("as")?;
                    body.push(Statement {
                        kind: StatementKind::Do(self.expression()?),
                        span: opened,
                    });
                    body.extend(self.scope(opened, end)?.body);
                    return Ok(None);
                }
                None if name.starts_with("end") || matches!(name, "else" | "elif") => {
                    let error = self.error(format!("unexpected `{name}`"), opened);
                    return Err(match ends.last() {
                        Some(end) => error.hint(format!("the open block ends with `{end}`")),
                        None => error.hint("no block is open here"),
                    });
                }
                None => {
                    let known = TAGS.into_iter().chain(ends.iter().copied());
                    let error = self.error(format!("unknown tag `{name}`"), opened);
                    return Err(error.suggest(name, known));
                }
            },
        }))
    }

    fn if_tag(&mut self, opened: Span) -> Result<StatementKind> {
        let mut branches = Vec::new();
        loop {
            let condition = self.tuple_of(Self::or)?;
            branches.push((condition, self.body(opened, &["elif", "else", "endif"])?));
            match self.name()? {
                "elif" => {}
                "else" => {
                    return Ok(StatementKind::If(branches, self.scope(opened, "endif")?.body));
                }
                _ => return Ok(StatementKind::If(branches, Vec::new())),
            }
        }
    }

    fn for_tag(&mut self, opened: Span) -> Result<StatementKind> {
        let target_position = self.position;
        let target = self.targets(false)?;
        self.expect("in")?;
        let sequence = self.tuple_of(Self::or)?;
        let mut condition = None;
        if self.eat("if") {
            let resume = std::mem::replace(&mut self.position, target_position);
            let candidate = self.targets(false)?;
            self.position = resume;
            condition = Some((candidate, self.expression()?, Scope::default()));
        }
        let recursive = self.eat("recursive");
        let mentions = self.mentions.loop_handle;
        let scope = Scope { initial: Vec::new(), body: self.body(opened, &["else", "endfor"])? };
        let has_handle = recursive || self.mentions.loop_handle > mentions;
        let otherwise = match self.name()? {
            "else" => self.scope(opened, "endfor")?,
            _ => Scope::default(),
        };
        let (handle, recursive) =
            (has_handle.then(|| Variable::new("loop")), recursive.then_some(0));
        let each = For { target, condition, scope, otherwise, handle, recursive };
        Ok(StatementKind::For(sequence.into(), Arc::new(each)))
    }

    fn set_tag(&mut self, opened: Span) -> Result<StatementKind> {
        let target = self.targets(true)?;
        if self.eat("=") {
            return Ok(StatementKind::Set((target, self.tuple_of(Self::expression)?).into()));
        }
        if self.word() == "[" {
            return Err(self
                .expected("`=`")
                .hint("change an item with `do map.update({key: value})`"));
        }
        let (filters, scope) = (self.filters()?, self.scope(opened, "endset")?);
        Ok(StatementKind::Filtered(Filtered { target: Some(target), filters, scope }.into()))
    }

    fn filters(&mut self) -> Result<Vec<Applied<Filter>>> {
        std::iter::from_fn(|| self.eat("|").then(|| self.filter())).collect()
    }

    fn with_tag(&mut self, opened: Span) -> Result<StatementKind> {
        let mut assignments = Vec::new();
        while self.peek().kind != Kind::TagEnd {
            if !assignments.is_empty() {
                self.expect(",")?;
            }
            let target = self.targets(false)?;
            self.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(StatementKind::With(assignments, self.scope(opened, "endwith")?))
    }

    fn assignable_name(&mut self) -> Result<Variable> {
        if matches!(self.word(), "true" | "false" | "none" | "True" | "False" | "None") {
            return Err(self.expected("a name to assign to"));
        }
        self.name().map(Variable::new)
    }

    fn targets(&mut self, allow_members: bool) -> Result<Target> {
        let first = self.target(allow_members)?;
        if self.word() != "," {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.eat(",") && !matches!(self.word(), ")" | "in") {
            targets.push(self.target(allow_members)?);
        }
        Ok(Target::Unpack(targets))
    }

    fn target(&mut self, allow_members: bool) -> Result<Target> {
        if self.eat("(") {
            let inner = self.nested(|parser| parser.targets(false))?;
            return self.expect(")").map(|()| inner);
        }
        let variable = self.assignable_name()?;
        if allow_members && self.eat(".") {
            return Ok(Target::Member(variable, self.name()?.into()));
        }
        Ok(Target::Variable(variable))
    }

    fn signature(&mut self, name: &str) -> Result<Macro> {
        let mut parameters = Vec::new();
        if name != "caller" || self.word() == "(" {
            self.expect("(")?;
            let mut needs_default = false;
            parameters = self.separated(")", |parser| {
                let variable = parser.assignable_name()?;
                let default = parser.eat("=").then(|| parser.expression()).transpose()?;
                if needs_default && default.is_none() {
                    return Err(parser.expected("a default, as the parameter before has one"));
                }
                needs_default = default.is_some();
                Ok((variable, default))
            })?;
        }
        let (caller, varargs, kwargs, routine) = Default::default();
        Ok(Macro { name: name.into(), parameters, caller, varargs, kwargs, routine })
    }

    fn macro_body(&mut self, definition: &mut Macro, opened: Span, end: &str) -> Result<()> {
        let before = self.mentions;
        definition.routine.scope = self.scope(opened, end)?;
        let implicit = |name: &str, is_used: bool| {
            let is_declared =
                definition.parameters.iter().any(|(variable, _)| variable.name == name);
            (is_used && !is_declared).then(|| Variable::new(name))
        };
        definition.caller = implicit("caller", self.mentions.caller > before.caller);
        definition.varargs = implicit("varargs", self.mentions.varargs > before.varargs);
        definition.kwargs = implicit("kwargs", self.mentions.kwargs > before.kwargs);
        Ok(())
    }

    fn call_tag(&mut self, opened: Span) -> Result<StatementKind> {
        let mut caller = self.signature("caller")?;
        let callee = self.expression()?;
        let ExprKind::Call(call) = callee.kind else {
            return Err(self.error("expected a call of a macro", callee.span));
        };
        self.macro_body(&mut caller, opened, "endcall")?;
        Ok(StatementKind::CallBlock(call, Arc::new(caller)))
    }

    fn at_context_clause(&self) -> bool {
        matches!(self.word(), "with" | "without") && self.word_at(1) == "context"
    }

    fn context_clause(&mut self, mut with_context: bool) -> Option<Locals> {
        if self.at_context_clause() {
            with_context = self.word() == "with";
            self.position += 2;
        }
        with_context.then(Locals::new)
    }

    fn include_tag(&mut self) -> Result<StatementKind> {
        let template = self.expression()?;
        let ignore_missing =
            self.word_at(1) == "missing" && self.eat("ignore") && self.eat("missing");
        let context = self.context_clause(true);
        Ok(StatementKind::Include(Include { template, ignore_missing, context }.into()))
    }

    fn import_tag(&mut self, filter: Option<Filter>) -> Result<StatementKind> {
        let template = self.expression()?;
        self.expect("as")?;
        let variable = self.assignable_name()?;
        let imported = match filter {
            Some(filter) => Imported::Filtered(variable, filter),
            None => Imported::Module(variable),
        };
        let context = self.context_clause(false);
        Ok(StatementKind::Import(Import { template, context, imported }.into()))
    }

    fn names_import_tag(&mut self) -> Result<StatementKind> {
        let template = self.expression()?;
        self.expect("import")?;
        let mut names = Vec::new();
        while !self.at_context_clause() {
            if self.word().starts_with('_') {
                return Err(self.error("a name that starts with `_` is private", self.peek().span));
            }
            let original = self.assignable_name()?;
            let name = original.name.clone();
            names.push((name, if self.eat("as") { self.assignable_name()? } else { original }));
            if !self.eat(",") {
                break;
            }
        }
        let (context, imported) = (self.context_clause(false), Imported::Names(names));
        Ok(StatementKind::Import(Import { template, context, imported }.into()))
    }

    fn block_tag(&mut self, opened: Span) -> Result<StatementKind> {
        let name = self.name()?;
        let (scoped, required) = (self.eat("scoped"), self.eat("required"));
        let mut mentions = self.mentions;
        let scope = self.scope(opened, "endblock")?;
        self.eat(name);
        let uses_parent = self.mentions.parent_block > mentions.parent_block;
        mentions.loop_handle += usize::from(scoped);
        self.mentions = mentions;
        let is_blank = |statement: &Statement| {
            matches!(statement.kind, StatementKind::Text | StatementKind::Newline)
                && self.source.text[statement.span.range()].chars().all(is_space)
        };
        if required && !scope.body.iter().all(is_blank) {
            return Err(self.error("a required block must be empty", opened));
        }
        if self.blocks.iter().any(|block| block.name == name) {
            return Err(self.error(format!("the block `{name}` is defined twice"), opened));
        }
        let parent = uses_parent.then(|| Variable::new("super"));
        let routine = Routine { slots: 0, scope };
        self.blocks.push(Block { name: name.into(), required, parent, routine });
        Ok(StatementKind::Block(self.blocks.len() - 1, scoped.then(Locals::new)))
    }
}
