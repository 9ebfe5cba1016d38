//! What an application tells the engine: syntax, extra vocabulary, and where templates come from.

use std::sync::Arc;

use salar_data::{Args, Result, Value, error};

use crate::{State, Template, Variables, filters, objects, predicates};

/// The function behind a filter, as in `value | name(...)`.
pub type Filter = fn(&mut State, Value, Args) -> Result<Value>;
/// The function behind a test, as in `value is name(...)`.
pub type Test = fn(&mut State, &Value, Args) -> Result<bool>;
/// A function that every template can call by name.
pub type Global = fn(&mut State, Args) -> Result<Value>;

/// Jinja's lexer options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Syntax {
    pub block_start: String,
    pub block_end: String,
    pub variable_start: String,
    pub variable_end: String,
    pub comment_start: String,
    pub comment_end: String,
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: String,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start: "{%".into(),
            block_end: "%}".into(),
            variable_start: "{{".into(),
            variable_end: "}}".into(),
            comment_start: "{#".into(),
            comment_end: "#}".into(),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: false,
            lstrip_blocks: false,
            newline_sequence: "\n".into(),
            keep_trailing_newline: false,
        }
    }
}

/// The shapes of tag that an application can add.
#[derive(Clone, Copy)]
pub enum Tag {
    /// `{% tag as name %}...{% end %}` assigns the body, as a [`crate::Module`], through a filter.
    Capture { end: &'static str, filter: Filter },
    /// `{% tag 'file' as name %}` imports a template and assigns it through a filter.
    Import { filter: Filter },
    /// `{% tag as label %}...{% end %}` runs its body in the surrounding scope.
    Section { end: &'static str },
}

/// An application's vocabulary. It takes precedence over Jinja's own.
#[derive(Clone, Copy)]
pub struct Extensions {
    pub filter: fn(&str) -> Option<Filter>,
    pub test: fn(&str) -> Option<Test>,
    pub global: fn(&str) -> Option<Global>,
    pub tag: fn(&str) -> Option<Tag>,
    /// Writes what `{{ }}` prints for a value that is not a string.
    pub print: fn(&Value, &mut String) -> Result<()>,
}

impl Default for Extensions {
    fn default() -> Self {
        Self {
            filter: |_| None,
            test: |_| None,
            global: |_| None,
            tag: |_| None,
            print: crate::python::write,
        }
    }
}

/// The settings with which templates are parsed and rendered.
#[derive(Clone, Default)]
pub struct Environment {
    pub syntax: Syntax,
    pub extensions: Extensions,
    /// An undefined value prints as nothing, is false and is empty, instead of being an error.
    pub lenient: bool,
}

impl Environment {
    pub(crate) fn filter(&self, name: &str) -> Option<Filter> {
        (self.extensions.filter)(name).or_else(|| filters::named(name))
    }

    pub(crate) fn test(&self, name: &str) -> Option<Test> {
        (self.extensions.test)(name).or_else(|| predicates::named(name))
    }

    pub(crate) fn global(&self, name: &str) -> Option<Global> {
        (self.extensions.global)(name).or_else(|| objects::global(name))
    }
}

/// The application's side of one render.
pub trait Host {
    /// Returns the template of that name, if there is one. A render asks once for each that it
    /// finds.
    fn load(&mut self, name: &str) -> Result<Option<Arc<Template>>>;

    /// Returns what a template sees when it is imported or included without context.
    fn globals(&self) -> Variables {
        Variables::default()
    }

    /// Lets the application's filters reach the application.
    fn call(&self, function: &str, _args: Args) -> Result<Value> {
        Err(error!("`{function}` is not available"))
    }
}
