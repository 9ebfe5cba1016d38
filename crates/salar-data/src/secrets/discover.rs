//! Recognizes secrets by the name that they stand under, and logins in addresses.

use super::MASK;
use super::finder::is_unusual;
use crate::limits::Budget;
use crate::{Map, Result, Str, Value};

/// A word that ends in one of these names a secret, as `dbpassword` does.
const ENDINGS: [&str; 12] = [
    "accesskey",
    "apikey",
    "authkey",
    "bindpw",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "privkey",
    "rootpw",
    "secret",
    "token",
];
/// These name a secret only as whole words.
const WORDS: [&str; 9] =
    ["credential", "dbpass", "pass", "psk", "pw", "pwd", "requirepass", "secretkey", "masterauth"];
/// `key` names a secret after one of these.
const KINDS_OF_KEY: [&str; 14] = [
    "access",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "preshared",
    "priv",
    "private",
    "shared",
    "signing",
    "tls",
];
/// `pass` is nginx's word for a destination after one of these.
const PROXIES: [&str; 6] = ["fastcgi", "grpc", "memcached", "proxy", "scgi", "uwsgi"];
/// A name that ends in one of these only describes a secret, as `password_file` does.
const DESCRIPTIONS: &str = "action address age algo algorithm attempt authentication backend bit \
    changed class cmd command complexity count database day db dest dir directory domain driver \
    enable enabled encoding encryption endpoint engine env expiration expire expiry field function inactive package policie file \
    filename folder format group header history host hostname interval len length lifetime \
    location lock login max method min mode mount name namespace owner path pillar policy port \
    prefix prompt provider ref region required role rotation scheme server size source target \
    timeout ttl type uri url user username var version";
/// A name that starts with one of these counts or chooses secrets, as `max_tokens` does.
const QUANTIFIERS: [&str; 7] = ["enable", "existing", "max", "min", "num", "show", "use"];
/// In a map of secrets, a key that ends in one of these holds none.
const LABELS: &str = "enabled file function group length mode name namespace owner package path policie ref ttl type username version";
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

/// Splits a name such as `db.adminPasswords` into words, in lower case and in the singular.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for c in name.chars() {
        if !c.is_ascii_alphabetic() || (c.is_ascii_uppercase() && previous.is_ascii_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_ascii_alphabetic()) {
            word.push(c.to_ascii_lowercase());
        }
        previous = c;
    }
    for word in words.iter_mut().filter(|word| word.ends_with('s') && !word.ends_with("ss")) {
        word.pop();
    }
    words.retain(|word| !word.is_empty());
    words
}

fn ends_in(words: &[String], list: &str) -> bool {
    words.last().is_some_and(|last| list.split_whitespace().any(|word| word == last))
}

/// Tells whether a key or an argument of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    // Most names are ruled out here, without a copy being made.
    let hints = |pair: &[u8]| {
        let pair = [pair[0], pair[1]].map(|byte| byte.to_ascii_lowercase());
        matches!(&pair, b"ss" | b"pw" | b"cr" | b"ke" | b"sk" | b"au" | b"ub")
    };
    if name.len() > 100 || name.starts_with('/') || !name.as_bytes().windows(2).any(hints) {
        return false;
    }
    let words = words(name);
    if words == ["kubeconfig", "data"] {
        return true;
    }
    let names_one = |(index, word): (usize, &String)| {
        let before = index.checked_sub(1).map_or("", |before| words[before].as_str());
        match word.as_str() {
            "key" => KINDS_OF_KEY.contains(&before),
            "pass" => !PROXIES.contains(&before),
            word => WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)),
        }
    };
    // These are the working folder, and a directive of Apache's and nginx's.
    let is_known = ["PWD", "ServerTokens", "server_tokens"].contains(&name);
    let is_quantity = words.first().is_some_and(|first| QUANTIFIERS.contains(&first.as_str()));
    !is_known
        && !is_quantity
        && !ends_in(&words, DESCRIPTIONS)
        && words.iter().enumerate().any(names_one)
}

/// Tells whether the value under a key is secret, given whether the map around it is.
fn is_secret_entry(map: &Map, key: &Value, is_inside_secret: bool) -> bool {
    let Some(name) = key.as_str() else { return is_inside_secret };
    if !is_inside_secret {
        return is_secret_name(name);
    }
    let words = words(name);
    // Beside a `password`, `user` and `host` only say where it is used. Without one they name passwords.
    let is_record =
        || map.entries().keys().take(50).any(|key| key.as_str().is_some_and(is_secret_name));
    !(ends_in(&words, LABELS) || (ends_in(&words, DESCRIPTIONS) && words.len() == 1 && is_record()))
}

/// Tells whether a text is an absolute path. Base64 may start with a slash too, but has capitals and no dot.
fn is_path(text: &str) -> bool {
    let is_usual = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-@".contains(c));
    is_usual
        && text.strip_prefix('/').is_some_and(|rest| rest.contains('/'))
        && (text.contains('.') || !text.contains(char::is_uppercase))
}

/// Returns the text of a value that could be a secret.
fn candidate(value: &Value) -> Option<Str> {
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
            Value::List(list) | Value::Tuple(list) => budget.within(list.len(), |budget| {
                list.items().iter().try_for_each(|item| self.walk(item, names, budget))
            }),
            Value::Map(map) => budget.within(map.len(), |budget| {
                map.entries().iter().try_for_each(|(key, member)| {
                    let names = match names {
                        Names::Count(is_inside) => {
                            Names::Count(is_secret_entry(map, key, is_inside))
                        }
                        Names::Ignored => Names::Ignored,
                    };
                    self.walk(member, names, budget)
                })
            }),
            scalar => {
                if let Some(text) = scalar.as_str() {
                    self.add_logins(text);
                    if names != Names::Ignored {
                        self.add_assignments(text);
                    }
                }
                if names == Names::Count(true) {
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

/// Returns a copy of data with a mask for each value under the name of a secret, however short.
pub fn masked_by_name(data: &Value) -> Value {
    let is_hidden = |value: &Value, is_named| {
        is_named && (matches!(value, Value::Bytes(_)) || candidate(value).is_some())
    };
    mask(data, false, &is_hidden, &mut Budget::default()).unwrap_or_else(|_| MASK.into())
}

/// Returns a copy of data with a mask for each value that is one of `secrets`. Where a secret stands
/// under a name that says so, the values elsewhere that equal it stay.
pub(super) fn masked_where_equal(data: &Value, secrets: &[Str]) -> Value {
    let named: Vec<_> = found_in(data).into_iter().collect();
    let is_hidden = |value: &Value, is_named: bool| {
        let text = value.to_str();
        secrets.iter().any(|it| it.trim() == text.trim()) && (is_named || !named.contains(&text))
    };
    mask(data, false, &is_hidden, &mut Budget::default()).unwrap_or_else(|_| MASK.into())
}

/// Copies data with a mask for each scalar that `is_hidden`, which learns if its name is a secret's.
fn mask(
    value: &Value,
    is_secret: bool,
    is_hidden: &dyn Fn(&Value, bool) -> bool,
    budget: &mut Budget,
) -> Result<Value> {
    match value {
        Value::List(list) => budget.within(list.len(), |budget| {
            list.items().iter().map(|item| mask(item, is_secret, is_hidden, budget)).collect()
        }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            let copy: Map = map.shallow_copy();
            for (key, member) in map.entries().iter() {
                copy.insert(
                    key,
                    mask(member, is_secret_entry(map, key, is_secret), is_hidden, budget)?,
                );
            }
            Ok(copy.into())
        }),
        scalar if is_hidden(scalar, is_secret) => Ok(MASK.into()),
        other => Ok(other.clone()),
    }
}
