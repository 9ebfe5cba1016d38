//! How each line of a file is stored, so that an edit keeps the bytes of the lines that it leaves.

use std::collections::{HashMap, HashSet, VecDeque};

use salar_data::{Result, bail};

use super::encoding::{Charset, Unfit};

/// `LineEnds` says which line ends an editor sees as `\n`.
#[derive(Clone, Copy, PartialEq)]
pub enum LineEnds {
    /// Every `\r` shows as it is.
    Raw,
    /// `\r\n`, and also `\r` alone in a file that has no `\n`.
    Usual,
    /// `\r\n` and `\r` alone.
    Any,
}

#[derive(Clone, Copy)]
struct Form {
    end: &'static str,
    is_latin1: bool,
}

const PLAIN: Form = Form { end: "\n", is_latin1: false };

/// `LineForms` remember the encoding and the end of each line of a file, so that an edit keeps
/// them.
#[derive(Default)]
pub struct LineForms {
    /// One for each line, or none when every line is plain.
    forms: Vec<Form>,
    /// A new line is written in Latin-1 if it can be, since all the file's other text is.
    is_latin1: bool,
    /// New lines that come in Latin-1 from a source, and keep their bytes.
    sourced_latin1: HashSet<String>,
}

impl LineForms {
    /// Returns the text of `bytes`, unless they are not in `charset`. A line that should be UTF-8
    /// and is not is read as Latin-1, which keeps any bytes.
    pub fn decode(bytes: &[u8], charset: Charset, ends: LineEnds) -> Option<(String, Self)> {
        let splits_at_return = |has_newline: bool| match ends {
            LineEnds::Raw => false,
            LineEnds::Usual => !has_newline,
            LineEnds::Any => true,
        };
        let mut text = String::new();
        let mut forms = Self::default();
        match charset.decode(bytes) {
            Some(whole) if ends == LineEnds::Raw || !whole.contains('\r') => text = whole,
            Some(whole) => {
                let at_return = splits_at_return(whole.contains('\n'));
                for line in whole.split_inclusive('\n') {
                    forms.add(&mut text, line, false, ends, at_return);
                }
            }
            None if charset == Charset::Utf8 => {
                let at_return = splits_at_return(bytes.contains(&b'\n'));
                let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
                forms.is_latin1 = lines().all(|it| it.is_ascii() || str::from_utf8(it).is_err());
                for line in lines() {
                    match str::from_utf8(line) {
                        Ok(line) => forms.add(&mut text, line, forms.is_latin1, ends, at_return),
                        Err(_) => {
                            let line = Charset::Latin1.decode(line)?;
                            forms.add(&mut text, &line, true, ends, at_return);
                        }
                    }
                }
            }
            None => return None,
        }
        Some((text, forms))
    }

    /// Adds what a file holds up to a `\n`, which is several lines if it is split `at_return`.
    fn add(
        &mut self,
        text: &mut String,
        stored: &str,
        is_latin1: bool,
        ends: LineEnds,
        at_return: bool,
    ) {
        let has_crlf = ends != LineEnds::Raw && (at_return || !stored.ends_with("\r\r\n"));
        let (mut rest, end) = match stored.strip_suffix("\r\n") {
            Some(rest) if has_crlf => (rest, Some("\r\n")),
            _ => stored.strip_suffix('\n').map_or((stored, None), |rest| (rest, Some("\n"))),
        };
        while at_return && let Some((line, after)) = rest.split_once('\r') {
            text.extend([line, "\n"]);
            self.forms.push(Form { end: "\r", is_latin1 });
            rest = after;
        }
        text.push_str(rest);
        if let Some(end) = end {
            text.push('\n');
            self.forms.push(Form { end, is_latin1 });
        } else if !rest.is_empty() {
            let end = self.forms.last().unwrap_or(&PLAIN).end;
            self.forms.push(Form { end, is_latin1 });
        }
    }

    /// Returns the text of a source whose lines may be added to the file, whatever bytes they are.
    pub fn admit(&mut self, source: &[u8]) -> String {
        let mut text = String::new();
        for line in source.split_inclusive(|byte| *byte == b'\n') {
            match str::from_utf8(line) {
                Ok(line) => text += line,
                Err(_) => {
                    let line: String = line.iter().copied().map(char::from).collect();
                    self.sourced_latin1.insert(line.trim_end_matches(['\r', '\n']).to_owned());
                    text += &line;
                }
            }
        }
        text
    }

    /// Returns `new`, an edit of the decoded text `old`, with the file's line ends: as text, and as
    /// bytes.
    pub fn encode(&self, old: &str, new: &str, charset: Charset) -> Result<(String, Vec<u8>)> {
        if self.forms.is_empty() && self.sourced_latin1.is_empty() {
            return Ok((new.to_owned(), charset.encode(new, Unfit::Fail)?));
        }
        let old: Vec<_> = old.split_inclusive('\n').map(bare).collect();
        let new: Vec<_> = new.split_inclusive('\n').collect();
        let origins = origins(&old, &new.iter().copied().map(bare).collect::<Vec<_>>());
        let mut text = String::new();
        let mut bytes = Vec::new();
        let form_of = |index: usize| self.forms.get(index).copied().unwrap_or(PLAIN);
        let mut form = form_of(0);
        for (line, origin) in new.into_iter().zip(origins) {
            form = match origin {
                Some(index) => form_of(index),
                None => Form { is_latin1: self.is_latin1, ..form },
            };
            let is_kept = origin.is_some_and(|index| old[index] == bare(line));
            if !is_kept && charset == Charset::Utf8 && self.sourced_latin1.contains(bare(line)) {
                form.is_latin1 = true;
            }
            let line = match line.strip_suffix('\n') {
                Some(body) if !body.ends_with('\r') => [body, form.end].concat(),
                _ => line.to_owned(),
            };
            let fits = line.chars().all(|c| u8::try_from(c).is_ok());
            if form.is_latin1 && !fits {
                let before = origin.map_or("", |index| old[index]);
                if before.chars().any(|c| !c.is_ascii() && line.contains(c)) {
                    bail!("a line that is in Latin-1 would gain a character that Latin-1 lacks");
                }
            }
            let charset = if form.is_latin1 && fits { Charset::Latin1 } else { charset };
            bytes.extend(charset.encode(&line, Unfit::Fail)?);
            text += &line;
        }
        Ok((text, bytes))
    }
}

fn bare(line: &str) -> &str {
    line.strip_suffix('\n').unwrap_or(line)
}

/// Returns, for each new line, the old line that it is or whose place it takes. No editor moves a
/// line, so lines with the same text are matched in order.
fn origins(old: &[&str], new: &[&str]) -> Vec<Option<usize>> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let from_the_end = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = from_the_end.take_while(|(a, b)| a == b).count();
    let (old_end, middle) = (old.len() - tail, &new[head..new.len() - tail]);

    let mut places: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (index, line) in old.iter().enumerate().take(old_end).skip(head) {
        places.entry(line).or_default().push_back(index);
    }
    let kept: Vec<_> = middle.iter().map(|line| places.get_mut(line)?.pop_front()).collect();
    let taken: HashSet<_> = kept.iter().flatten().copied().collect();

    let mut origins: Vec<_> = (0..head).map(Some).collect();
    let mut next = head;
    for origin in kept {
        let replaced = Some(next).filter(|next| *next < old_end && !taken.contains(next));
        let origin = origin.or(replaced);
        next = origin.map_or(next, |index| index + 1);
        origins.push(origin);
    }
    origins.extend((old_end..old.len()).map(Some));
    origins
}
