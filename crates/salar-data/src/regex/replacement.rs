use super::translate::{Numeric, control, numeric};
use super::{Match, Pattern};
use crate::{Result, error, limits};

/// A replacement takes the place of a match. It is text with `\1`, `\g<name>` and escapes such as
/// `\n` in it.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// Each group, with the text that comes before it.
    parts: Vec<(String, usize)>,
    tail: String,
}

impl Replacement {
    pub fn parse(template: &str, pattern: &Pattern) -> Result<Self> {
        let invalid =
            |why: String| error!("invalid replacement: {why}").hint(r"write `\\` for a backslash");
        let (mut parts, mut text, mut rest) = (Vec::new(), String::new(), template);
        while let Some((before, escape)) = rest.split_once('\\') {
            text.push_str(before);
            let c =
                escape.chars().next().ok_or_else(|| invalid("it ends in a backslash".into()))?;
            rest = &escape[c.len_utf8()..];
            let mut group = None;
            match (c, control(c)) {
                ('g', _) => {
                    let name;
                    (name, rest) = rest
                        .strip_prefix('<')
                        .and_then(|rest| rest.split_once('>'))
                        .ok_or_else(|| invalid(r"`\g` needs a group, as in `\g<1>`".into()))?;
                    let number = name.parse().ok().or_else(|| pattern.group_number(name));
                    group =
                        Some(number.ok_or_else(|| invalid(format!("no group is named `{name}`")))?);
                }
                ('0'..='9', _) => {
                    rest = escape;
                    match numeric(&mut rest, false) {
                        Some(Numeric::Char(c)) => text.push(c),
                        Some(Numeric::Group(number)) => group = Some(number),
                        None => return Err(invalid(r"an octal escape is above `\377`".into())),
                    }
                }
                (_, Some(c)) => text.push(c),
                ('\\', _) => text.push(c),
                _ if c.is_ascii_alphabetic() => {
                    return Err(invalid(format!(r"`\{c}` means nothing")));
                }
                _ => text.extend(['\\', c]),
            }
            match group {
                Some(number) if number > pattern.group_count() => {
                    return Err(invalid(format!("the pattern has no group {number}")));
                }
                Some(number) => parts.push((std::mem::take(&mut text), number)),
                None => {}
            }
        }
        Ok(Self { parts, tail: text + rest })
    }

    /// Returns each group that the replacement names, with the text that comes before it.
    pub fn parts(&self) -> &[(String, usize)] {
        &self.parts
    }

    /// Returns the text after the last group.
    pub fn tail(&self) -> &str {
        &self.tail
    }

    /// Appends the replacement for one match.
    pub fn expand(&self, found: &Match, out: &mut String) -> Result<()> {
        for (text, group) in &self.parts {
            out.push_str(text);
            out.push_str(found.group(*group).unwrap_or_default());
            limits::check_text(out.len())?;
        }
        out.push_str(&self.tail);
        Ok(())
    }
}
