//! Finds the secrets in data: under their names, assigned in text, and as logins in addresses.

use super::MASK;
use super::finder::is_unusual;
use super::names::{is_secret_entry, is_secret_name};
use crate::limits::Budget;
use crate::{Result, Str, Value};

/// A value that starts so says where a secret is, and is none itself.
const PLACES: [&str; 12] = [
    "/etc/", "/home/", "/opt/", "/root/", "/run/", "/srv/", "/tmp/", "/usr/", "/var/", "file://",
    "salt://", "sdb://",
];
/// These values are answers and placeholders, whatever name they stand under.
const NO_SECRETS: [&str; 15] = [
    "disabled",
    "enabled",
    "false",
    "no",
    "none",
    "null",
    "off",
    "on",
    "optional",
    "required",
    "requisite",
    "sufficient",
    "true",
    "yes",
    MASK,
];
/// A shorter value is hidden where it stands under its name, and is not searched for elsewhere.
const SHORTEST: usize = 3;

/// Tells whether a text is an absolute path. Base64 may start with a slash too, but has capitals and no dot.
fn is_path(text: &str) -> bool {
    let is_usual = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-@".contains(c));
    is_usual
        && text.strip_prefix('/').is_some_and(|rest| rest.contains('/'))
        && (text.contains('.') || !text.contains(char::is_uppercase))
}

/// Returns the text of a value that could be a secret.
pub(super) fn candidate(value: &Value) -> Option<Str> {
    let text = match value {
        Value::Str(text) => text.clone(),
        Value::Int(_) | Value::Float(_) => value.to_str(),
        Value::Bytes(bytes) => str::from_utf8(bytes).ok()?.into(),
        _ => return None,
    };
    let is_plain = text.trim().is_empty()
        || NO_SECRETS.iter().any(|word| text.eq_ignore_ascii_case(word))
        || PLACES.iter().any(|start| text.starts_with(start))
        || is_path(&text);
    (!is_plain).then_some(text)
}

/// The secrets that a search of data has found.
#[derive(Default)]
pub struct Found(Vec<Str>);

impl Found {
    /// Tells whether nothing was found.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the logins in a value, and all that it holds under the name of a secret.
    pub fn add_data(&mut self, value: &Value) {
        self.add(value, Names::Count(false));
    }

    /// Adds a value that is known to be secret, with all that it holds.
    pub fn add_secret(&mut self, value: &Value) {
        self.add(value, Names::Count(true));
    }

    /// Adds only the logins in a value.
    pub fn add_logins_in(&mut self, value: &Value) {
        self.add(value, Names::Ignored);
    }

    fn add(&mut self, value: &Value, names: Names) {
        // Data that is past the limits is refused before it could be shown.
        let _ = self.walk(value, names, &mut Budget::default());
    }

    fn walk(&mut self, value: &Value, names: Names, budget: &mut Budget) -> Result<()> {
        match value {
            Value::List(list) | Value::Tuple(list) => {
                let items = list.items();
                budget.within(items.len(), |budget| {
                    items.iter().try_for_each(|item| self.walk(item, names, budget))
                })
            }
            Value::Map(map) => {
                let entries = map.entries();
                budget.within(entries.len(), |budget| {
                    entries.iter().try_for_each(|(key, member)| {
                        let names = match names {
                            Names::Count(is_inside) => {
                                Names::Count(is_secret_entry(map, key, is_inside))
                            }
                            Names::Ignored => Names::Ignored,
                        };
                        self.walk(member, names, budget)
                    })
                })
            }
            scalar => {
                if let Some(text) = scalar.as_str() {
                    self.add_logins(text);
                    if names != Names::Ignored {
                        self.add_assignments(text);
                    }
                }
                let is_private_key = scalar
                    .as_str()
                    .is_some_and(|it| it.starts_with("-----BEGIN ") && it.contains("PRIVATE KEY"));
                if names == Names::Count(true) || is_private_key {
                    let shortest =
                        |text: &str| SHORTEST + usize::from(text.chars().all(char::is_numeric));
                    self.0.extend(
                        candidate(scalar).filter(|text| text.trim().len() >= shortest(text)),
                    );
                }
                Ok(())
            }
        }
    }

    /// Adds each value that a text assigns to the name of a secret, as in `password=VALUE`. Prose has
    /// such pairs too, so only a value that is no ordinary word counts.
    pub fn add_assignments(&mut self, text: &str) {
        for (at, _) in text.match_indices(['=', ':']) {
            let before = text[..at].trim_end_matches([' ', '"', '\'']);
            let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
            let length = before.bytes().rev().take(64).take_while(in_name).count();
            if !is_secret_name(&before[before.len() - length..]) {
                continue;
            }
            let rest = text[at + 1..].trim_start_matches(' ');
            let value = match rest.chars().next() {
                Some(quote @ ('"' | '\'')) => rest[1..].split([quote, '\n']).next(),
                _ => rest.split(|c: char| c.is_whitespace() || ",;&\"'".contains(c)).next(),
            };
            let is_literal = |it: &&str| {
                is_unusual(it) && !it.starts_with(['$', '{', '%', '<', '*']) && !it.contains('(')
            };
            self.0.extend(value.filter(is_literal).and_then(|it| candidate(&it.into())));
        }
    }

    /// Adds the login of each address in a text, such as `user:password` before an `@`.
    pub fn add_logins(&mut self, text: &str) {
        if !text.contains('@') {
            return;
        }
        for rest in text.split("://").skip(1) {
            let whole = rest
                .split(|c: char| c == '"' || c == '`' || c.is_whitespace())
                .next()
                .unwrap_or_default();
            let start = whole.split('/').next().unwrap_or_default();
            // What follows a colon is a port, or else a password, which may hold a slash.
            let is_password = start
                .rsplit_once(':')
                .is_some_and(|(_, it)| it.contains(|c: char| !c.is_ascii_digit() && c != ']'));
            let authority = if !start.contains('@') && is_password { whole } else { start };
            let Some((login, _)) = authority.rsplit_once('@') else { continue };
            match login.split_once(':') {
                // These are hidden already, or stand for a variable.
                _ if login.contains(MASK) || login.contains(['<', '{']) => {}
                Some((_, "")) | None if login.len() >= 16 => self.0.push(login.into()),
                Some((_, "")) | None => {}
                Some((_, password)) if is_unusual(password) => {
                    self.0.extend([login.into(), password.into()]);
                }
                Some(_) => self.0.push(login.into()),
            }
        }
    }
}

impl IntoIterator for Found {
    type Item = Str;
    type IntoIter = std::vec::IntoIter<Str>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// The part that the names of keys play in a search.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Names {
    /// Names count, and the flag says whether the value is under that of a secret.
    Count(bool),
    Ignored,
}

/// Returns the logins in a value, and all that it holds under the name of a secret.
pub fn found_in(value: &Value) -> Found {
    let mut found = Found::default();
    found.add_data(value);
    found
}
