//! Respells a pattern of Python's for `fancy-regex`, leaving nothing that the two read differently.

use std::fmt::Write;

use super::Flags;
use crate::{Error, Result, Str, error};

/// The assumptions about the text to be searched. Each makes a pattern much slower to compile or to
/// run, so it is paid for only when it is true.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Assumptions {
    pub unicode: bool,
    /// Python's `$` also matches before a line break that ends the text.
    pub final_newline: bool,
}

/// A Python pattern after its translation, with the names of its groups.
pub(super) struct Translation {
    pub text: String,
    pub names: Vec<Option<Str>>,
    /// The assumptions that were consulted.
    pub relevant: Assumptions,
}

pub(super) fn translate(
    source: &str,
    flags: Flags,
    assumptions: Assumptions,
) -> Result<Translation> {
    let out =
        Translation { text: String::new(), names: Vec::new(), relevant: Assumptions::default() };
    let mut translator = Translator {
        source,
        rest: source,
        flags,
        assumptions,
        out,
        open: Vec::new(),
        last: Last::Nothing,
    };
    while let Some(c) = translator.next() {
        translator.element(c)?;
    }
    if !translator.open.is_empty() {
        return Err(translator.invalid("a `(` is never closed"));
    }
    if translator.flags.contains(Flags::IGNORECASE) {
        translator.out.text.insert_str(0, "(?i)");
    }
    Ok(translator.out)
}

/// The last element read, to which a quantifier would apply.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Nothing,
    Atom,
    Quantifier,
}

struct Translator<'a> {
    source: &'a str,
    rest: &'a str,
    flags: Flags,
    assumptions: Assumptions,
    out: Translation,
    /// For each open group: the flags outside it, and where its translation starts.
    open: Vec<(Flags, usize)>,
    last: Last,
}

/// One member of a character class.
enum Member {
    Char(char),
    Set(String),
}

impl<'a> Translator<'a> {
    fn invalid(&self, why: impl std::fmt::Display) -> Error {
        let position = self.source[..self.source.len() - self.rest.len()].chars().count();
        error!("invalid regular expression: {why}, at character {position}")
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let halves = self.rest.split_once(end);
        let (taken, rest) = halves.ok_or_else(|| self.invalid(format!("a `{end}` is missing")))?;
        self.rest = rest;
        Ok(taken)
    }

    fn put(&mut self, text: &str, last: Last) {
        self.out.text.push_str(text);
        self.last = last;
    }

    fn element(&mut self, c: char) -> Result<()> {
        let has = |flag| self.flags.contains(flag);
        match c {
            ' ' | '\t'..='\r' if has(Flags::VERBOSE) => {}
            '#' if has(Flags::VERBOSE) => {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest)
            }
            '.' if has(Flags::DOTALL) => self.put("(?s:.)", Last::Atom),
            '.' => self.put(".", Last::Atom),
            '^' if has(Flags::MULTILINE) => self.put("(?m:^)", Last::Nothing),
            '^' => self.put(r"\A", Last::Nothing),
            '$' if has(Flags::MULTILINE) => self.put("(?m:$)", Last::Nothing),
            '$' => {
                self.out.relevant.final_newline = true;
                self.put(
                    if self.assumptions.final_newline { r"(?=\n?\z)" } else { r"\z" },
                    Last::Nothing,
                );
            }
            '|' => self.put("|", Last::Nothing),
            '(' => self.group()?,
            ')' => self.close()?,
            '[' => self.class()?,
            '*' | '+' | '?' => self.quantifier(&c.to_string())?,
            '{' => match self.bounds()? {
                Some(bounds) => self.quantifier(&bounds)?,
                None => self.put(&literal(c), Last::Atom),
            },
            '\\' => self.escape()?,
            _ => self.put(&literal(c), Last::Atom),
        }
        Ok(())
    }

    /// Braces that do not hold a count are ordinary characters.
    fn bounds(&mut self) -> Result<Option<String>> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let inside = &self.rest[..self.rest.len() - after.len()];
        let (low, high) = inside.split_once(',').unwrap_or((inside, inside));
        if inside.is_empty() || high.contains(',') || !after.starts_with('}') {
            return Ok(None);
        }
        self.rest = &after[1..];
        let count = |digits: &str, default| {
            if digits.is_empty() { Ok(default) } else { digits.parse::<u32>() }
        };
        match (count(low, 0), count(high, u32::MAX)) {
            (Ok(low), Ok(u32::MAX)) => Ok(Some(format!("{{{low},}}"))),
            (Ok(low), Ok(high)) if low <= high => Ok(Some(format!("{{{low},{high}}}"))),
            _ => Err(self.invalid("these counts are out of order or too large")),
        }
    }

    fn quantifier(&mut self, text: &str) -> Result<()> {
        match self.last {
            Last::Nothing => return Err(self.invalid("there is nothing to repeat")),
            Last::Quantifier => return Err(self.invalid("a repetition is repeated")),
            Last::Atom => self.put(text, Last::Quantifier),
        }
        if let Some(manner) = ["?", "+"].into_iter().find(|manner| self.eat(manner)) {
            self.put(manner, Last::Quantifier);
        }
        Ok(())
    }

    fn group(&mut self) -> Result<()> {
        let outside = self.flags;
        let plain = ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind));
        let opening = if let Some(kind) = plain {
            format!("({kind}")
        } else if self.eat("?#") {
            return self.until(')').map(drop);
        } else if self.eat("?P=") {
            let number = self.until(')').and_then(|name| self.group_number(name))?;
            return self.reference(number);
        } else if self.eat("?(") {
            let name = self.until(')')?;
            format!("(?({})", name.parse().or_else(|_| self.group_number(name))?)
        } else if self.eat("?P<") {
            let name = self.until('>')?;
            let valid = name.starts_with(|c: char| !c.is_numeric())
                && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            if !valid || self.group_number(name).is_ok() {
                return Err(self.invalid("this group's name is invalid or taken"));
            }
            self.out.names.push(Some(name.into()));
            "(".to_owned()
        } else if self.eat("?") {
            if !self.inline_flags()? {
                return Ok(());
            }
            let ignores_case = |flags: Flags| flags.contains(Flags::IGNORECASE);
            match (ignores_case(outside), ignores_case(self.flags)) {
                (false, true) => "(?i:".to_owned(),
                (true, false) => "(?-i:".to_owned(),
                _ => "(?:".to_owned(),
            }
        } else {
            self.out.names.push(None);
            "(".to_owned()
        };
        self.open.push((outside, self.out.text.len()));
        self.put(&opening, Last::Nothing);
        Ok(())
    }

    /// Closes a group. `fancy-regex` will not repeat an empty group or a look-around, so these get
    /// a filling.
    fn close(&mut self) -> Result<()> {
        let start;
        (self.flags, start) =
            self.open.pop().ok_or_else(|| self.invalid("a `)` closes nothing"))?;
        self.put(")", Last::Atom);
        let group = &self.out.text[start..];
        let hollow = ["(?:)", "(?=", "(?!", "(?<"].iter().any(|opening| group.starts_with(opening));
        if hollow && self.rest.starts_with(['*', '+', '?', '{']) {
            self.out.text.insert_str(start, "(?:");
            self.out.text.push_str("x{0})");
        }
        Ok(())
    }

    /// Tells whether the flags open a group, as in `(?i:`, or hold for the whole pattern, as in
    /// `(?i)`.
    fn inline_flags(&mut self) -> Result<bool> {
        let mut clearing = false;
        loop {
            match self.next() {
                Some(':') => return Ok(true),
                Some(')') if self.out.text.is_empty() && !clearing => return Ok(false),
                Some(')') => return Err(self.invalid("flags such as `(?i)` must come first")),
                Some('-') if !clearing => clearing = true,
                Some('u') => self.flags.0 &= !Flags::ASCII.0,
                Some(c @ ('a' | 'i' | 'L' | 'm' | 's' | 'x')) => {
                    let Flags(bit) = Flags::named(&c.to_string())?;
                    self.flags.0 = if clearing { self.flags.0 & !bit } else { self.flags.0 | bit };
                }
                _ => return Err(self.invalid("Python has no such kind of group")),
            }
        }
    }

    fn group_number(&self, name: &str) -> Result<usize> {
        let index = self.out.names.iter().position(|known| known.as_deref() == Some(name));
        index
            .map(|index| index + 1)
            .ok_or_else(|| self.invalid(format!("no group is named `{name}`")))
    }

    fn reference(&mut self, number: usize) -> Result<()> {
        if number > self.out.names.len() {
            return Err(self.invalid(format!("there is no group {number} yet")));
        }
        self.put(&format!(r"(?:\{number})"), Last::Atom);
        Ok(())
    }

    fn escape(&mut self) -> Result<()> {
        match self.rest.chars().next() {
            Some('0'..='9') => {
                match numeric(&mut self.rest, false) {
                    Some(Numeric::Char(c)) => self.put(&literal(c), Last::Atom),
                    Some(Numeric::Group(number)) => self.reference(number)?,
                    None => return Err(self.invalid(r"an octal escape is above `\377`")),
                }
                return Ok(());
            }
            Some('A') => self.put(r"\A", Last::Nothing),
            Some('Z') => self.put(r"\z", Last::Nothing),
            Some(c @ ('b' | 'B')) => self.boundary(c),
            _ => {
                match self.escaped_member()? {
                    Member::Char(c) => self.put(&literal(c), Last::Atom),
                    Member::Set(set) => self.put(&set, Last::Atom),
                }
                return Ok(());
            }
        }
        self.next();
        Ok(())
    }

    fn boundary(&mut self, kind: char) {
        let ascii = self.flags.contains(Flags::ASCII);
        self.out.relevant.unicode |= ascii;
        let word = "[0-9A-Z_a-z]";
        let (after_word, after_other) = if kind == 'b' { ('!', '=') } else { ('=', '!') };
        let text = if ascii && self.assumptions.unicode {
            format!("(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))")
        } else {
            format!(r"\{kind}")
        };
        self.put(&text, Last::Nothing);
    }

    /// Reads an escape that may stand inside a class.
    fn escaped_member(&mut self) -> Result<Member> {
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return match numeric(&mut self.rest, true) {
                Some(Numeric::Char(c)) => Ok(Member::Char(c)),
                _ => Err(self.invalid("this is not an octal escape")),
            };
        }
        let c = self.next().ok_or_else(|| self.invalid("it ends in a backslash"))?;
        let digits = match (c, control(c)) {
            (_, Some(c)) => return Ok(Member::Char(c)),
            ('d' | 'D' | 's' | 'S' | 'w' | 'W', _) => return Ok(Member::Set(self.shorthand(c))),
            ('x', _) => 2,
            ('u', _) => 4,
            ('U', _) => 8,
            ('N', _) => return Err(self.invalid(r"`\N{NAME}` is not supported")),
            _ if c.is_ascii_alphabetic() => {
                return Err(self.invalid(format!(r"`\{c}` means nothing")));
            }
            _ => return Ok(Member::Char(c)),
        };
        let hex = self.rest.get(..digits).filter(|hex| !hex.starts_with('+'));
        let code = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let code = code.filter(|code| *code <= u32::from(char::MAX));
        let code =
            code.ok_or_else(|| self.invalid(format!(r"`\{c}` needs {digits} hex digits")))?;
        self.rest = &self.rest[digits..];
        // No text holds a surrogate, so the nearest character serves as the end of a range.
        Ok(Member::Char(char::from_u32(code).unwrap_or('\u{d7ff}')))
    }

    fn shorthand(&mut self, name: char) -> String {
        let ascii = self.flags.contains(Flags::ASCII);
        self.out.relevant.unicode |= !ascii;
        let members = match (name.to_ascii_lowercase(), self.assumptions.unicode && !ascii) {
            ('d', false) => "0-9",
            ('d', true) => r"\p{Nd}",
            ('w', false) => "0-9A-Z_a-z",
            ('w', true) => r"\p{L}\p{N}_",
            (_, false) if ascii => r"\t-\r\x20",
            (_, false) => r"\t-\r\x1c-\x20",
            (_, true) => r"\s\x1c-\x1f",
        };
        format!("[{}{members}]", if name.is_ascii_uppercase() { "^" } else { "" })
    }

    fn class(&mut self) -> Result<()> {
        let mut class = String::from(if self.eat("^") { "[^" } else { "[" });
        loop {
            let member = self.member()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                match (member, self.member()?) {
                    (Member::Char(low), Member::Char(high)) if low <= high => {
                        _ = write!(class, "{}-{}", literal(low), literal(high));
                    }
                    _ => return Err(self.invalid("this is not a range of characters")),
                }
            } else {
                class += &match member {
                    Member::Char(c) => literal(c),
                    Member::Set(set) => set,
                };
            }
            if self.eat("]") {
                self.put(&(class + "]"), Last::Atom);
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Result<Member> {
        match self.next() {
            Some('\\') => self.escaped_member(),
            Some(c) => Ok(Member::Char(c)),
            None => Err(self.invalid("a `[` is never closed")),
        }
    }
}

fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!(r"\x{{{:x}}}", u32::from(c)) }
}

/// Returns the control character that a letter after a backslash stands for.
pub(super) fn control(letter: char) -> Option<char> {
    let index = "abtnvfr".find(letter)?;
    ('\u{7}'..='\r').nth(index)
}

/// The meaning of a numeric escape: a character, or a reference to a group.
pub(super) enum Numeric {
    Char(char),
    Group(usize),
}

/// Reads the digits after a backslash: octal if they start with 0, are three, or are in a class.
pub(super) fn numeric(rest: &mut &str, in_class: bool) -> Option<Numeric> {
    let run = |radix, most| rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    let octal = in_class || rest.starts_with('0') || run(8, 3) == 3;
    let digits;
    (digits, *rest) = rest.split_at(if octal { run(8, 3) } else { run(10, 2) });
    if octal {
        u8::from_str_radix(digits, 8).ok().map(|code| Numeric::Char(code.into()))
    } else {
        digits.parse().ok().map(Numeric::Group)
    }
}
