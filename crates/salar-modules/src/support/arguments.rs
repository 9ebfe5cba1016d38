//! The types of arguments. Text that is bound for a command line or a line of a system file cannot
//! break out of it.

use salar_data::{FromValue, Result, Str, Value, bail};

/// Declares a text type that only holds what `$check` lets through.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(salar_data::Str);

        impl $name {
            pub fn new(text: &str) -> salar_data::Result<Self> {
                let check: fn(&str) -> salar_data::Result<()> = $check;
                check(text).map(|()| Self(text.into()))
            }
        }

        impl salar_data::FromValue for $name {
            const KIND: &'static str = "text";

            fn from_value(value: salar_data::Value) -> salar_data::Result<Self> {
                Self::new(&<salar_data::Str as salar_data::FromValue>::from_value(value)?)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}
pub(crate) use checked_text;

checked_text! {
    /// Stays on one line.
    Line, check_line
}

checked_text! {
    /// One field of a line, which is neither an option nor the start of a comment.
    Word, check_word
}

checked_text! {
    /// One argument of a program, which may hold spaces but is not an option.
    Operand, check_operand
}

checked_text! {
    /// The name of a user or a group. Those of a Windows domain may hold spaces.
    Account, |text| check_operand(text).and_then(|()| forbid(text, ":,/"))
}

/// A line that may come from a block of YAML, and so with white space around it.
pub struct Trimmed(pub Str);

impl FromValue for Trimmed {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?;
        check_line(text.trim()).map(|()| Self(text.trim().into()))
    }
}

/// An optional argument that callers also leave out by giving empty text.
pub struct OrBlank<T>(pub Option<T>);

impl<T: FromValue> FromValue for OrBlank<T> {
    const KIND: &'static str = T::KIND;
    const SPELLING: salar_data::yaml::Spelling = T::SPELLING;

    fn from_value(value: Value) -> Result<Self> {
        let is_given = !value.is_none() && value.as_str() != Some("");
        is_given.then(|| T::from_value(value)).transpose().map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

/// A boolean that may be written as text, as configuration files have it.
#[derive(Clone, Copy)]
pub struct Switch(pub bool);

impl FromValue for Switch {
    const KIND: &'static str = "boolean";

    fn from_value(value: Value) -> Result<Self> {
        let Some(text) = value.as_str() else { return Ok(Self(value.is_truthy())) };
        match text.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "" | "0" | "false" | "no" | "off" | "none" => Ok(Self(false)),
            _ => bail!("expected true or false"),
        }
    }
}

/// A list, or text with commas.
#[derive(Clone)]
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: FromValue> FromValue for Several<T> {
    const KIND: &'static str = "list";
    const SPELLING: salar_data::yaml::Spelling = T::SPELLING;

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(text) => text.split(',').map(|part| T::from_value(part.trim().into())).collect(),
            None => Vec::from_value(value),
        }
        .map(Self)
    }
}

/// Fails unless the text is one line, with no control character but tabs.
pub fn check_line(text: &str) -> Result<()> {
    if text.contains(|it: char| it.is_control() && it != '\t') {
        bail!("it must be one line, with no control characters");
    }
    Ok(())
}

/// Fails unless the text is one line that a program will not take for an option.
pub fn check_operand(text: &str) -> Result<()> {
    match text.chars().next() {
        None => bail!("it must not be empty"),
        Some(first @ ('-' | '#')) => bail!("it must not start with `{first}`"),
        Some(_) => check_line(text),
    }
}

/// Fails unless the text is one word that is neither an option nor the start of a comment.
pub fn check_word(text: &str) -> Result<()> {
    check_operand(text)?;
    if text.contains(char::is_whitespace) {
        bail!("it must be one word");
    }
    Ok(())
}

/// Fails if the text has any of these characters.
pub fn forbid(text: &str, characters: &str) -> Result<()> {
    match text.chars().find(|it| characters.contains(*it)) {
        Some(found) => bail!("it must not contain `{found}`"),
        None => Ok(()),
    }
}

/// Treats empty text as an argument that was left out, as Salt does.
pub fn given<T: std::ops::Deref<Target = str>>(text: &Option<T>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_pose_as_an_option_or_a_line() {
        assert!(["-o", "#a", "a b", "a\nb", "", "a\0"].iter().all(|text| Word::new(text).is_err()));
        assert!(["a\nb", "a\rb"].iter().all(|text| Line::new(text).is_err()));
        assert!(Word::new("g++-12").is_ok() && Line::new("-a\tb c").is_ok());
    }
}
