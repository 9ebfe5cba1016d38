//! Log lines with fields, in logfmt.

use std::borrow::Cow;

/// The target of a log record whose text is already `key=value` pairs.
pub const FIELDS: &str = "salar::fields";

/// The most characters of one value that are logged, since peers choose some values.
const LONGEST: usize = 4000;

/// Quotes a value so that it cannot pose as a further field or line.
pub fn quoted(text: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_alphanumeric() || "-_./:@*+,".contains(c);
    if (1..LONGEST).contains(&text.len()) && text.chars().all(plain) {
        return text.into();
    }
    format!("{:?}", text.chars().take(LONGEST).collect::<String>()).into()
}

/// Writes a log line with fields, as in
/// `note!(Warn, "a request was refused", id = id, cause = error)`.
#[macro_export]
macro_rules! note {
    ($level:ident, $message:literal $(, $key:ident = $value:expr)* $(,)?) => {
        log::log!(
            target: $crate::FIELDS,
            log::Level::$level,
            concat!("msg=\"", $message, "\"" $(, " ", stringify!($key), "={}")*)
            $(, $crate::quoted(&$value.to_string()))*
        )
    };
}

pub(crate) use note;

#[cfg(test)]
mod tests {
    use super::quoted;

    #[test]
    fn a_value_stays_one_field() {
        assert_eq!(quoted("web-1.example.com"), "web-1.example.com");
        assert_eq!(quoted("a\nlevel=\"x\" \x1b"), r#""a\nlevel=\"x\" \u{1b}""#);
        assert_eq!(quoted(""), "\"\"");
    }
}
