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

/// Reads the escapes, such as `\040` for a space, of the mount tables and of `getfacl`.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let byte = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(before.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = if byte.is_some() { &after[3..] } else { after.strip_prefix('\\').unwrap_or(after) };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into()
}
