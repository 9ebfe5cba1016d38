//! Respells what libyaml would refuse or misread. Every token keeps its offset.

use std::borrow::Cow;
use std::ops::Range;

use super::parser::{Kind, Parser};

const PAIR: usize = r"\ud83d\ude80".len();

pub(super) fn for_libyaml(text: &str) -> Cow<'_, str> {
    // An included file may start with a byte-order mark, which would become part of its first key.
    const MARKED: &str = "\n\u{feff}";
    let text = join_surrogates(text);
    if text.contains(MARKED) { text.replace(MARKED, "\n# \n").into() } else { text }
}

/// Joins surrogate pairs. JSON writes 🚀 as `\ud83d\ude80`. Inside double quotes, each such pair
/// becomes one escape.
fn join_surrogates(text: &str) -> Cow<'_, str> {
    let pairs = pairs(text);
    if pairs.is_empty() {
        return text.into();
    }
    let mut pairs = pairs.into_iter().peekable();
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for span in double_quoted(text, pairs.clone().map(|(offset, _)| offset)) {
        while let Some((offset, c)) = pairs.next_if(|(offset, _)| *offset < span.end) {
            if offset > span.start {
                out.push_str(&text[copied..offset]);
                out.push_str(&format!("\\U{:08X}", u32::from(c)));
                copied = offset + PAIR;
            }
        }
        out.push_str(&text[copied..span.end]);
        copied = span.end;
        out.extend(std::iter::repeat_n(' ', copied - out.len()));
    }
    out.push_str(&text[copied..]);
    out.into()
}

fn pairs(text: &str) -> Vec<(usize, char)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + PAIR / 2)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let pair = |at: usize| {
        let c = char::decode_utf16([unit(at)?, unit(at + PAIR / 2)?]).next()?.ok()?;
        let backslashes = text[..at].bytes().rev().take_while(|byte| *byte == b'\\').count();
        (c > '\u{ffff}' && backslashes % 2 == 0).then_some((at, c))
    };
    text.match_indices('\\').filter_map(|(at, _)| pair(at)).collect()
}

/// Finds the double-quoted scalars. Only the parser knows what is quoted, so it reads a copy with
/// the pairs blotted out.
fn double_quoted(text: &str, pairs: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut blotted = text.to_owned();
    pairs.for_each(|at| blotted.replace_range(at..at + PAIR, r"\u0020\u0020"));
    let mut parser = Parser::new(&blotted);
    let (mut spans, mut depth) = (Vec::new(), 0);
    while let Ok(event) = parser.next() {
        match event.kind {
            Kind::Scalar { double_quoted: true, .. } => spans.push(event.span),
            Kind::ListStart | Kind::MapStart if depth <= crate::limits::NESTING => depth += 1,
            Kind::End => depth -= 1,
            Kind::StreamEnd | Kind::ListStart | Kind::MapStart => break,
            _ => {}
        }
    }
    spans
}
