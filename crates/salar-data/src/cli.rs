//! Salt's command-line arguments, which are YAML when that is likely to be what was meant.

use crate::{Args, Result, Value, yaml};

/// Parses the arguments of a command line. `name=value` is a named argument, and anything else is
/// positional. The last of a name wins.
pub fn parse_arguments(words: &[String]) -> Result<Args> {
    parse_arguments_except(words, &[])
}

/// Works like [`parse_arguments`], but the named arguments in `verbatim` stay text: Salt's
/// `--no-parse`.
pub fn parse_arguments_except(words: &[String], verbatim: &[&str]) -> Result<Args> {
    Ok(words.iter().fold(Args::new(), |args, word| match split_named(word) {
        Some((name, text)) if verbatim.contains(&name) => args.with(name, text),
        Some((name, text)) => args.with(name, parse_value(text)),
        None => args.arg(parse_value(word)),
    }))
}

/// Returns the two halves of `name=value`. A comparison, or a script of several lines, is not one.
pub fn split_named(word: &str) -> Option<(&str, &str)> {
    let (name, text) = word.split_once('=')?;
    let text = text.strip_suffix('\n').unwrap_or(text);
    let named = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
        && !text.starts_with('=')
        && !text.contains('\n');
    named.then_some((name, text))
}

/// Parses one argument as YAML. Text that is not valid YAML, or that is YAML only by accident,
/// stays as it is.
pub fn parse_value(text: &str) -> Value {
    let trimmed = text.trim();
    let grouped_digits =
        text.contains('_') && trimmed.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit());
    if matches!(trimmed, "" | "---" | "...")
        || matches!(text, "|" | "!")
        || grouped_digits
        || text.contains(['\t', '\r', '\n'])
    {
        return text.into();
    }
    if text == "None" {
        return Value::None;
    }
    let Ok(value) = yaml::load_str(text) else { return text.into() };
    let meant = match &value {
        Value::None | Value::Str(_) => !text.contains('#'),
        _ if text.contains('#') => true,
        Value::Map(_) => text.starts_with('{'),
        Value::List(_) => text.starts_with('['),
        Value::Bytes(_) => false,
        _ => true,
    };
    if meant { value } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_typed_as_in_salt() {
        let words =
            ["0644", "1_000", "None", "yes", "a: b", "{a: b}", "- a", "a #b", "'1'", "*", ""];
        let values: Value = words.into_iter().map(parse_value).collect();
        let expected =
            "[644, '1_000', None, True, 'a: b', {'a': 'b'}, '- a', 'a #b', '1', '*', '']";
        assert_eq!(values.to_string(), expected);
    }

    #[test]
    fn only_a_name_and_one_equals_sign_make_a_named_argument() {
        let words = ["a.b=1", "a==1", "1a=2", "a b=1", "x=1\ny", "a.b=[2]"].map(String::from);
        let args = parse_arguments(&words).unwrap();
        assert_eq!(format!("{:?}", args.named), r#"[("a.b", [2])]"#);
        assert_eq!(args.positional.len(), 4);
    }
}
