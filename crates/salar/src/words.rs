//! A function's arguments on the command line.

use std::time::Duration;

use salar_data::{Args, FromValue, Result, Value, cli};
use salar_engine::Registry;

#[derive(clap::Args)]
pub struct Reading {
    /// Arguments to take as text and not as YAML
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    no_parse: Vec<String>,
}

impl Reading {
    /// Reads the words as YAML, except where `function` takes text and YAML would change it.
    pub fn parse(&self, function: &str, words: &[String]) -> Result<Args> {
        self.parse_for(crate::jobs::registry, function, words)
    }

    /// Works like [`Reading::parse`], for a function of another registry.
    pub fn parse_for(
        &self,
        registry: fn() -> Registry,
        function: &str,
        words: &[String],
    ) -> Result<Args> {
        let verbatim: Vec<_> = self.no_parse.iter().map(String::as_str).collect();
        let args = cli::parse_arguments_except(words, &verbatim)?;
        let mut typed = Args::new();
        for word in words {
            typed = match cli::split_named(word) {
                Some((name, text)) => typed.with(name, as_typed(text)),
                None => typed.arg(as_typed(word)),
            };
        }
        if args.positional == typed.positional && args.named == typed.named {
            return Ok(args);
        }
        Ok(with_typed_text(&registry(), function, args, typed))
    }
}

/// Returns the value of a word, or the word itself if it is a number or boolean that prints
/// otherwise.
fn as_typed(word: &str) -> Value {
    match cli::parse_value(word) {
        scalar @ (Value::Int(_) | Value::Float(_) | Value::Bool(_)) if scalar.to_str() != word => {
            word.into()
        }
        value => value,
    }
}

/// Takes from `typed` what a built-in function, or the state that `state.single` names, takes as text.
fn with_typed_text(registry: &Registry, function: &str, mut args: Args, mut typed: Args) -> Args {
    if function != "state.single" || args.positional.is_empty() {
        return match registry.find_function(function) {
            Some(entry) => entry.signature.with_typed_text(args, &typed),
            None => args,
        };
    }
    let state = args.positional.remove(0);
    typed.positional.remove(0);
    if let Some((module, name)) = state.to_str().split_once('.')
        && let Ok(entry) = registry.state(module, name)
    {
        args = entry.signature.with_typed_text(args, &typed);
    }
    args.positional.insert(0, state);
    args
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    Duration::from_value(text.into()).map_err(|error| error.to_string())
}

pub fn duration(text: &str) -> Result<Duration, String> {
    salar_data::time::span(text).map_err(|error| error.to_string())
}
