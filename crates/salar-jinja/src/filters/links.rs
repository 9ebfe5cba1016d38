//! `urlize`, which turns the addresses in a text into links.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use salar_data::limits::check_text;
use salar_data::{Args, Result, Str, Value};

use crate::State;
use crate::python::{self, bind, escape, expect_str, given, is_space};

/// The options of the `urlize` filter.
struct Links {
    attributes: String,
    longest_label: usize,
    extra_schemes: Vec<Str>,
}

pub fn urlize(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let names = ["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"];
    let ([], [limit, no_follow, target, rel, schemes]) = bind(args, [], names)?;
    let rel = given(rel).as_ref().map(python::to_str).transpose()?.unwrap_or_default();
    let mut relations: BTreeSet<_> = rel.split_whitespace().chain(["noopener"]).collect();
    relations.extend(python::flag(no_follow)?.then_some("nofollow"));
    let mut attributes =
        format!(" rel=\"{}\"", escape(&Vec::from_iter(relations).join(" ").into())?);
    if let Some(target) = target.filter(Value::is_truthy) {
        attributes += &format!(" target=\"{}\"", escape(&target)?);
    }
    let limit = given(limit).as_ref().map(python::expect_int).transpose()?;
    let schemes = given(schemes).as_ref().map(python::members).transpose()?.unwrap_or_default();
    let links = Links {
        attributes,
        longest_label: limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX),
        extra_schemes: schemes
            .iter()
            .map(|scheme| expect_str(scheme).cloned())
            .collect::<Result<_>>()?,
    };
    let mut out = String::new();
    for piece in escape(&value)?.split_inclusive(is_space) {
        let word = address_in(piece.trim_end_matches(is_space));
        let link = links.link(&piece[word.clone()]);
        out.extend([
            &piece[..word.start],
            link.as_deref().unwrap_or(&piece[word.clone()]),
            &piece[word.end..],
        ]);
        check_text(out.len())?;
    }
    Ok(Str::from(out).with_markup(state.autoescape()).into())
}

/// Returns the part of a word inside its punctuation. Brackets that it opens stay closed.
fn address_in(word: &str) -> std::ops::Range<usize> {
    let mut rest = word;
    while let Some(inner) = ["(", "&lt;"].iter().find_map(|open| rest.strip_prefix(open)) {
        rest = inner;
    }
    let start = word.len() - rest.len();
    while let Some(inner) =
        [")", ".", ",", "&gt;"].iter().find_map(|close| rest.strip_suffix(close))
    {
        rest = inner;
    }
    let mut end = start + rest.len();
    for (open, close) in [("(", ")"), ("&lt;", "&gt;")] {
        let count = |text| word[start..end].matches(text).count();
        let wanted = if count(open) > count(close) { count(open) } else { 0 };
        end += word[end..]
            .match_indices(close)
            .take(wanted)
            .last()
            .map_or(0, |(at, _)| at + close.len());
    }
    start..end
}

impl Links {
    fn link(&self, word: &str) -> Option<String> {
        let attributes = &self.attributes;
        if is_web_address(word) {
            let has_scheme = word.starts_with("http://") || word.starts_with("https://");
            let mut label: String = word.chars().take(self.longest_label).collect();
            label.push_str(if label.len() < word.len() { "..." } else { "" });
            let scheme = if has_scheme { "" } else { "https://" };
            return Some(format!("<a href=\"{scheme}{word}\"{attributes}>{label}</a>"));
        }
        let bare = Some(word).filter(|word| {
            !word.starts_with("www.") && !word.starts_with('@') && !word.contains(':')
        });
        if let Some(address) =
            word.strip_prefix("mailto:").or(bare).filter(|address| is_email(address))
        {
            return Some(format!("<a href=\"mailto:{address}\">{address}</a>"));
        }
        let is_extra =
            |scheme: &Str| word.len() > scheme.len() && word.starts_with(scheme.as_str());
        self.extra_schemes
            .iter()
            .any(is_extra)
            .then(|| format!("<a href=\"{word}\"{attributes}>{word}</a>"))
    }
}

fn is_word(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

fn is_email(word: &str) -> bool {
    let Some((user, domain)) = word.rsplit_once('@') else { return false };
    let has_suffix = domain
        .rsplit_once('.')
        .is_some_and(|(_, last)| !last.is_empty() && last.chars().all(is_word));
    !user.is_empty()
        && has_suffix
        && domain.starts_with(is_word)
        && domain.chars().all(|c| is_word(c) || ".-".contains(c))
}

fn is_web_address(word: &str) -> bool {
    let word = word.to_lowercase();
    let after_scheme = word.strip_prefix("http://").or(word.strip_prefix("https://"));
    let authority = after_scheme.unwrap_or(&word).split(['/', '?', '#']).next().unwrap_or_default();
    let is_port = |port: &str| {
        (1..=5).contains(&port.len()) && port.bytes().all(|byte| byte.is_ascii_digit())
    };
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| is_port(port))
        .map_or(authority, |(host, _)| host);
    let (domain, last) = host.rsplit_once('.').unwrap_or(("", host));
    let has_labels = |shortest: usize| {
        domain.split('.').all(|label| {
            label.len() >= shortest && label.chars().all(|c| is_word(c) || "%-".contains(c))
        })
    };
    if after_scheme.is_none() && !host.starts_with("www.") {
        return has_labels(2)
            && ["com", "net", "int", "edu", "gov", "org", "info", "mil"].contains(&last);
    }
    let is_suffix = last.starts_with("xn--")
        || (last.len() >= 2 && last.bytes().all(|byte| byte.is_ascii_lowercase()));
    let is_ip = host.parse::<Ipv4Addr>().is_ok()
        || host.trim_matches(['[', ']']).parse::<Ipv6Addr>().is_ok();
    is_ip || (is_suffix && (domain.is_empty() || has_labels(1)))
}
