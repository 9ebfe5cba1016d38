//! The forms that a secret takes when a template quotes or encodes it.

use std::fmt::Write;

use crate::hash::hex;
use crate::{Result, Source, Value, base64, json, regex, shell, str_repr, yaml};

/// The fewest bytes of a secret whose encodings are unlikely to turn up by chance.
const ENCODED: usize = 6;
/// Base64 is searched for in pieces of this length, since its lines may be wrapped anywhere.
const PIECE: usize = 32;

/// Returns a text as it is, as YAML would read it, in either case, and quoted or escaped for JSON,
/// Python, YAML, a shell, a web address, HTML, XML and a regular expression.
pub(super) fn as_text(text: &str) -> Vec<String> {
    let mut all = vec![text.to_owned(), text.to_uppercase(), text.to_lowercase()];
    all.extend(as_number(text));
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return all;
    }
    let inner = |quoted: String| match quoted.strip_prefix(['"', '\'']) {
        Some(rest) => rest.strip_suffix(['"', '\'']).unwrap_or(rest).to_owned(),
        None => quoted,
    };
    let or_plain = |quoted: Result<String>| quoted.map_or_else(|_| text.to_owned(), inner);
    let as_json = |ensure_ascii| {
        json::dump(&text.into(), &json::Style { ensure_ascii, ..Default::default() })
    };
    let as_yaml = |allow_unicode| {
        let quoting = Some(yaml::Quoting::Double);
        let style = yaml::Style { quoting, allow_unicode, width: -1, ..yaml::Style::serializer() };
        yaml::dump(&text.into(), &style)
    };
    let in_address = percent_encoded(text);
    let in_xml = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    all.extend([
        or_plain(as_json(false)),
        or_plain(as_json(true)),
        or_plain(as_json(true).map(json::html_safe)),
        or_plain(as_yaml(false)),
        or_plain(as_yaml(true)),
        inner(str_repr(text)),
        inner(shell::quote(text)),
        text.replace('\'', "''"),
        text.replace('\'', "\\'"),
        regex::escape(text),
        in_address.replace("%2F", "/"),
        in_address.replace("%20", "+"),
        in_address,
        in_xml.replace('"', "&#34;").replace('\'', "&#39;"),
        in_xml.replace('"', "&quot;"),
        in_xml,
    ]);
    all
}

/// Returns what a text turns into if YAML takes it for a number, as it takes `0123` for 123 or 83.
fn as_number(text: &str) -> Vec<String> {
    let may_be_one = text.len() < 64 && text.starts_with(|c: char| "0123456789+-.".contains(c));
    if !may_be_one {
        return Vec::new();
    }
    let readings = [yaml::load_str(text), yaml::load_standard(&Source::sensitive("", text))];
    let numbers =
        readings.into_iter().flatten().filter(|it| matches!(it, Value::Int(_) | Value::Float(_)));
    numbers.map(|number| number.to_string()).collect()
}

fn percent_encoded(text: &str) -> String {
    text.bytes().fold(String::new(), |mut encoded, byte| {
        if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}

/// Returns stretches that give a secret away in hexadecimal or Base64, also where it was encoded
/// as a part of a longer text.
pub(super) fn as_code(secret: &str) -> Vec<String> {
    let bytes = secret.as_bytes();
    if bytes.len() < ENCODED {
        return Vec::new();
    }
    let mut all = vec![hex(&bytes[..bytes.len().min(PIECE)])];
    // Base64 works on groups of three bytes, and the secret may start anywhere in one.
    for skipped in 0..3 {
        let rest = &bytes[skipped..];
        let groups = base64::encode(&rest[..rest.len() / 3 * 3]);
        let shortest = if groups.len() > PIECE { PIECE } else { 8 };
        let pieces = groups.as_bytes().chunks(PIECE).filter(|piece| piece.len() >= shortest);
        all.extend(pieces.map(|piece| String::from_utf8_lossy(piece).into_owned()));
    }
    all
}
