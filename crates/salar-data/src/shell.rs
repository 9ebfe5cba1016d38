//! Words of a POSIX shell, as Python's `shlex` quotes and splits them.

use crate::{Result, error};

/// Returns text that a shell reads back as the one word `word`.
pub fn quote(word: &str) -> String {
    let safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(&byte);
    if !word.is_empty() && word.bytes().all(safe) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

/// Splits at blanks, minding quotes and backslashes. Nothing is expanded, and `#` is ordinary.
pub fn split(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => {
                let next = chars.next().ok_or_else(|| error!("the command ends in a backslash"))?;
                let word = word.get_or_insert_default();
                if quote.is_some() && !matches!(next, '"' | '\\') {
                    word.push('\\');
                }
                word.push(next);
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(error!("the command has a {open} that is never closed")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_python_does() {
        let words = split(r##" a\ b '' "c\"\$"'d\' #e "##).unwrap();
        assert_eq!(words, ["a b", "", r#"c"\$d\"#, "#e"]);
        assert!(split("a 'b").is_err() && split("a\\").is_err());
    }

    #[test]
    fn a_quoted_word_stays_one_word() {
        assert_eq!(quote("a/b=1"), "a/b=1");
        for word in ["", "it's $HOME", "é\n\\"] {
            assert_eq!(split(&quote(word)).unwrap(), [word]);
        }
    }
}
