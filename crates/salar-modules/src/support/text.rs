//! Small pieces of the syntax of system files.

/// Gives the last line of `text` its line break, so that more can follow.
pub fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// Returns the value that a file of `NAME="value"` lines gives to a name.
pub fn variable(text: &str, name: &str) -> Option<String> {
    let value = text.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim().trim_matches(['"', '\'']).into())
}

/// Works like [`salar_host::unescape`], on text.
pub fn unescape(text: &str) -> String {
    String::from_utf8_lossy(&salar_host::unescape(text.as_bytes())).into()
}
