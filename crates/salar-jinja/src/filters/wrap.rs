//! `wordwrap`, which breaks lines where Python's `textwrap` does.

use salar_data::{Args, Result, Str, Value, bail};

use crate::State;
use crate::python::{self, bind, expect_int, expect_str};

/// The options for wrapping text.
struct Wrapping {
    width: usize,
    breaks_long_words: bool,
    breaks_on_hyphens: bool,
}

pub fn word_wrap(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let names = ["width", "break_long_words", "wrapstring", "break_on_hyphens"];
    let ([], [width, long_words, line_end, hyphens]) = bind(args, [], names)?;
    let Ok(width @ 1..) = usize::try_from(width.as_ref().map_or(Ok(79), expect_int)?) else {
        bail!("the width must be more than 0");
    };
    let enabled = |option: Option<Value>| option.as_ref().map_or(Ok(true), python::is_true);
    let wrapping = Wrapping {
        width,
        breaks_long_words: enabled(long_words)?,
        breaks_on_hyphens: enabled(hyphens)?,
    };
    let line_end: Str = match python::given(line_end) {
        Some(line_end) => expect_str(&line_end)?.clone(),
        None => (&state.environment().syntax.newline_sequence).into(),
    };
    let mut lines = Vec::new();
    for (paragraph, _) in python::split_lines(expect_str(&value)?) {
        let before = lines.len();
        wrapping.fill(&paragraph.chars().collect::<Vec<_>>(), &mut lines);
        if lines.len() == before {
            lines.push("".into());
        }
        crate::limits::check_list(lines.len())?;
    }
    python::join(&line_end, &lines).map(Value::from)
}

/// Implements Python's `textwrap.wrap`.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text: Vec<char> =
        text.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }).collect();
    let mut lines = Vec::new();
    Wrapping { width: width.max(1), breaks_long_words: true, breaks_on_hyphens: true }
        .fill(&text, &mut lines);
    lines.iter().map(Value::to_string).collect()
}

fn is_blank(c: &char) -> bool {
    matches!(c, ' ' | '\t')
}

impl Wrapping {
    /// Tells whether a line may end just before `at`.
    fn can_break(&self, text: &[char], at: usize) -> bool {
        if is_blank(&text[at - 1]) != is_blank(&text[at]) {
            return true;
        }
        let letter = |c: &char| *c == '_' || c.is_alphabetic();
        let word = |c: &char| *c == '_' || c.is_alphanumeric();
        let ends_word = |c: &char| word(c) || "!\"'&.,?".contains(*c);
        let (before, after) = text.split_at(at);
        let after_hyphen = || {
            let has_stem =
                matches!(before, [.., a, b, '-'] | [.., a, '-', b, '-'] if letter(a) && letter(b));
            has_stem && matches!(after, [a, b, ..] | [a, '-', b, ..] if letter(a) && letter(b))
        };
        let is_dash_at = |start: usize| {
            let end = start + text[start..].iter().take_while(|c| **c == '-').count();
            end >= start + 2
                && start > 0
                && ends_word(&text[start - 1])
                && text.get(end).is_some_and(word)
        };
        let beside_dash = || match (text[at - 1] == '-', text[at] == '-') {
            (false, true) => is_dash_at(at),
            (true, false) => {
                is_dash_at(at - before.iter().rev().take_while(|c| **c == '-').count())
            }
            _ => false,
        };
        self.breaks_on_hyphens && (after_hyphen() || beside_dash())
    }

    fn fill(&self, text: &[char], lines: &mut Vec<Value>) {
        let breaks: Vec<usize> =
            (1..=text.len()).filter(|at| *at == text.len() || self.can_break(text, *at)).collect();
        let break_after = |at: usize| {
            breaks.get(breaks.partition_point(|end| *end <= at)).map_or(text.len(), |end| *end)
        };
        let (mut start, first_line) = (0, lines.len());
        while start < text.len() {
            if lines.len() > first_line && is_blank(&text[start]) {
                start = break_after(start);
            }
            let limit = start.saturating_add(self.width);
            let (mut last_piece, mut end) = (start, start);
            while end < text.len() && break_after(end) <= limit {
                (last_piece, end) = (end, break_after(end));
            }
            if break_after(end) - end > self.width && (self.breaks_long_words || end == start) {
                last_piece = end;
                end = if self.breaks_long_words {
                    end + self.cut(&text[end..limit])
                } else {
                    break_after(end)
                };
            }
            let kept = if text[last_piece..end].iter().all(is_blank) { last_piece } else { end };
            if kept > start {
                lines.push(String::from_iter(&text[start..kept]).into());
            }
            start = end;
        }
    }

    /// Returns how much of the part of a long word that fits is put on the line.
    fn cut(&self, fitting: &[char]) -> usize {
        let hyphen = fitting.iter().rposition(|c| *c == '-');
        hyphen
            .filter(|at| self.breaks_on_hyphens && fitting[..*at].iter().any(|c| *c != '-'))
            .map_or(fitting.len(), |at| at + 1)
    }
}
