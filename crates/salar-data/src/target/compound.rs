//! Compound expressions, such as `web* and not G@os:Debian`.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::{Kind, Test, nodegroup};
use crate::limits::NESTING;
use crate::regex::{Flags, Pattern};
use crate::{Map, Result, Str, bail};

pub(super) const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

pub(super) fn expand(words: Vec<Str>, nodegroups: &Map) -> Result<Vec<Str>> {
    let mut expanded = Vec::with_capacity(words.len());
    for word in words {
        match nodegroup::reference(&word) {
            Some(name) => expanded.extend(nodegroup::words(name, nodegroups)?),
            None => expanded.push(word),
        }
    }
    Ok(expanded)
}

pub(super) fn parse(words: Vec<Str>, nodegroups: &Map) -> Result<Test> {
    let mut parser = Parser {
        words: expand(words, nodegroups)?.into_iter().peekable(),
        nodegroups,
        negations: 0,
    };
    let test = parser.either(0)?;
    match parser.words.next() {
        Some(word) if word == ")" => bail!("a `)` closes nothing"),
        Some(word) => bail!("`and` or `or` is missing before `{word}`"),
        None => Ok(test),
    }
}

struct Parser<'a> {
    words: Peekable<IntoIter<Str>>,
    nodegroups: &'a Map,
    /// How many `not` operators the next word stands under.
    negations: usize,
}

impl Parser<'_> {
    fn eat(&mut self, operator: &str) -> bool {
        self.words.next_if(|word| word == operator).is_some()
    }

    fn either(&mut self, depth: usize) -> Result<Test> {
        let mut tests = vec![self.both(depth)?];
        while self.eat("or") {
            tests.push(self.both(depth)?);
        }
        Ok(Test::Any(tests))
    }

    /// Parses tests that are joined by `and`. `a not b` is short for `a and not b`.
    fn both(&mut self, depth: usize) -> Result<Test> {
        let mut tests = vec![self.operand(depth)?];
        while self.eat("and") || self.words.peek().is_some_and(|word| word == "not") {
            tests.push(self.operand(depth)?);
        }
        Ok(Test::All(tests))
    }

    fn operand(&mut self, depth: usize) -> Result<Test> {
        if depth > NESTING {
            bail!("it nests more than {NESTING} levels deep");
        }
        match self.words.next().as_deref() {
            None => bail!("it ends where a target should be"),
            Some("not") if self.eat("not") => bail!("`not` follows `not`"),
            Some("not") => {
                self.negations += 1;
                let test = self.operand(depth + 1)?;
                self.negations -= 1;
                Ok(Test::Not(Box::new(test)))
            }
            Some("(") => {
                let test = self.either(depth + 1)?;
                if !self.eat(")") {
                    bail!("a `(` is never closed; parentheses need spaces around them");
                }
                Ok(test)
            }
            Some(word @ ("and" | "or" | ")")) => bail!("`{word}` is where a target should be"),
            Some(word) => self.single(word),
        }
    }

    fn single(&self, word: &str) -> Result<Test> {
        let (kind, delimiter, pattern) = match prefix(word) {
            Some(('G', delimiter, pattern)) => (Kind::Grain, delimiter, pattern),
            Some(('P', delimiter, pattern)) => (Kind::GrainPcre, delimiter, pattern),
            Some(('I', delimiter, pattern)) => (Kind::Pillar, delimiter, pattern),
            Some(('J', delimiter, pattern)) => (Kind::PillarPcre, delimiter, pattern),
            Some(('L', "", pattern)) => (Kind::List, "", pattern),
            Some(('S', "", pattern)) => (Kind::Ipcidr, "", pattern),
            Some(('E', "", pattern)) => (Kind::Pcre, "", pattern),
            Some(('T', "", pattern)) => {
                let (kind, id) = pattern.split_once(':').unwrap_or((pattern, ""));
                let id = Some(id).filter(|id| !id.is_empty()).map(Str::from);
                return Ok(Test::Resource { kind: kind.into(), id });
            }
            Some(('M', "", pattern)) => return Ok(Test::Manager(pattern.into())),
            Some(('R', "", _)) => bail!("salar lacks the `R@` matcher"),
            _ => (Kind::Glob, "", word),
        };
        let delimiter = if delimiter.is_empty() { ":" } else { delimiter };
        // Under `not`, a faulty word that matched nothing would select every machine.
        let is_negated = self.negations > 0;
        if is_negated && matches!(kind, Kind::GrainPcre | Kind::PillarPcre) {
            Pattern::new(pattern, Flags::NONE)?;
        }
        Test::parse(pattern, kind, delimiter, self.nodegroups).or_else(|error| {
            if kind == Kind::Pcre || is_negated {
                return Err(error);
            }
            // The rest of the expression still counts, as it does in Salt.
            log::warn!("`{word}` matches nothing: {error}");
            Ok(Test::Any(Vec::new()))
        })
    }
}

/// Returns the letter, the delimiter and the pattern of `G@a:b` or `G%@a%b`.
fn prefix(word: &str) -> Option<(char, &str, &str)> {
    let letter = word.chars().next().filter(char::is_ascii_uppercase)?;
    let rest = &word[1..];
    let width = rest.chars().next().filter(|_| "GPIJ".contains(letter)).map_or(0, char::len_utf8);
    [width, 0].into_iter().find_map(|width| {
        let pattern = rest[width..].strip_prefix('@').filter(|pattern| !pattern.is_empty())?;
        Some((letter, &rest[..width], pattern))
    })
}
