//! A function's arguments on the command line.

use std::time::Duration;

use salar_data::{Args, Result, cli};
use salar_engine::FromValue;

#[derive(clap::Args)]
pub struct Reading {
    /// Arguments to take as text and not as YAML
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    no_parse: Vec<String>,
}

impl Reading {
    pub fn parse(&self, words: &[String]) -> Result<Args> {
        let verbatim: Vec<_> = self.no_parse.iter().map(String::as_str).collect();
        cli::parse_arguments_except(words, &verbatim)
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    Duration::from_value(text.into()).map_err(|error| error.to_string())
}
