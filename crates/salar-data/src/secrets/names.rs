//! Tells the names that hold a secret from those that do not.

use crate::{Map, Value};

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
const KINDS_OF_KEY: [&str; 15] = [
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
    "ssl",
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
pub(super) fn is_secret_entry(map: &Map, key: &Value, is_inside_secret: bool) -> bool {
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
