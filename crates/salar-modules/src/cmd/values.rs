//! The types of the options of a command.

use log::Level;
use salar_data::{FromValue, Result, Value, bail, error};

/// An `Environment` holds the variables to set for a command.
#[derive(Default)]
pub(super) struct Environment(pub Vec<(String, String)>);

impl FromValue for Environment {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        let mut variables = Vec::new();
        for group in value.one_or_many().iter().filter(|group| group.is_truthy()) {
            let Value::Map(group) = group else {
                bail!("expected `NAME: value` pairs, found {}", group.kind())
            };
            let text =
                |value: &Value| if value.is_none() { String::new() } else { value.to_string() };
            variables.extend(
                group.entries().iter().map(|(name, value)| (name.to_string(), text(value))),
            );
        }
        Ok(Self(variables))
    }
}

/// An `Encoding` says how a command's output is decoded.
#[derive(Clone, Copy, Default)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    Latin1,
}

impl FromValue for Encoding {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)?.to_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" | "ascii" => Ok(Self::Utf8),
            "latin1" | "iso88591" => Ok(Self::Latin1),
            other => bail!("salar has no encoding `{other}`"),
        }
    }
}

impl Encoding {
    pub(super) fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes).into_owned(),
            Self::Latin1 => bytes.iter().copied().map(char::from).collect(),
        }
    }
}

/// A log level, or none for `quiet`.
#[derive(Clone, Copy)]
pub(super) struct LogLevel(pub Option<Level>);

impl FromValue for LogLevel {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match String::from_value(value)?.to_lowercase().as_str() {
            "quiet" => None,
            "critical" | "error" => Some(Level::Error),
            "warning" | "warn" => Some(Level::Warn),
            "info" | "profile" => Some(Level::Info),
            "debug" => Some(Level::Debug),
            "trace" | "garbage" | "all" => Some(Level::Trace),
            other => {
                return Err(error!("`{other}` is not a log level")
                    .hint("use quiet, error, warning, info, debug or trace"));
            }
        }))
    }
}
