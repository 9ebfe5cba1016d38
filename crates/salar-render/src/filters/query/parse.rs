//! The grammar of JMESPath.

use salar_data::{Error, Result, Str, Value, bail, error, json};
use salar_jinja::python::Comparison;

use super::Query;

/// A query's depth is at most its length, so this bounds every recursion over it.
const LONGEST: usize = 10_000;

// How tightly each operator holds the query on its left.
const PIPE: u8 = 1;
const OR: u8 = 2;
const AND: u8 = 3;
const COMPARISON: u8 = 5;
const FLATTEN: u8 = 9;
const STAR: u8 = 20;
const FILTER: u8 = 21;
const DOT: u8 = 40;
const NOT: u8 = 45;
const BRACKET: u8 = 55;

const OPERATORS: [(&str, u8); 13] = [
    ("||", OR),
    ("|", PIPE),
    ("&&", AND),
    ("==", COMPARISON),
    ("!=", COMPARISON),
    ("<=", COMPARISON),
    (">=", COMPARISON),
    ("<", COMPARISON),
    (">", COMPARISON),
    ("[]", FLATTEN),
    ("[?", FILTER),
    ("[", BRACKET),
    (".", DOT),
];

pub fn parse(text: &str) -> Result<Query> {
    if text.len() > LONGEST {
        bail!("the query is longer than the limit of {LONGEST} bytes");
    }
    let mut parser = Parser { text, rest: text.trim_start() };
    let query = parser.query(0)?;
    if parser.rest.is_empty() { Ok(query) } else { Err(parser.expected("the end")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

fn then(first: Query, second: Query) -> Query {
    Query::Then([first, second].into())
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        error!(
            "expected {what} at character {} of the query",
            self.text.len() - self.rest.len() + 1
        )
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol) && !self.take(symbol.len()).is_empty()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn operator(&self) -> Option<(&'static str, u8)> {
        OPERATORS.into_iter().find(|(symbol, _)| self.rest.starts_with(symbol))
    }

    fn query(&mut self, floor: u8) -> Result<Query> {
        let mut left = self.operand()?;
        while let Some((symbol, power)) = self.operator().filter(|(_, power)| *power > floor) {
            if symbol.starts_with('[') {
                left = then(left, self.bracket()?);
                continue;
            }
            self.take(symbol.len());
            if symbol == "." && self.eat("*") {
                left = then(left, then(Query::Values, self.projection(DOT)?));
                continue;
            }
            let pair =
                [left, if symbol == "." { self.after_dot(power) } else { self.query(power) }?]
                    .into();
            left = match symbol {
                "||" => Query::Or(pair),
                "&&" => Query::And(pair),
                "==" => Query::Compare(Comparison::Equal, pair),
                "!=" => Query::Compare(Comparison::NotEqual, pair),
                "<=" => Query::Compare(Comparison::LessOrEqual, pair),
                ">=" => Query::Compare(Comparison::GreaterOrEqual, pair),
                "<" => Query::Compare(Comparison::Less, pair),
                ">" => Query::Compare(Comparison::Greater, pair),
                _ => Query::Then(pair),
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Query> {
        Ok(match self.rest.chars().next() {
            Some('[') => self.bracket()?,
            Some('\'') => Query::Literal(self.quoted('\'')?.replace("\\'", "'").into()),
            Some('`') => {
                let text = self.quoted('`')?.replace("\\`", "`");
                Query::Literal(json::load_str(&text).unwrap_or_else(|_| text.trim_start().into()))
            }
            _ if self.eat("@") => Query::Current,
            _ if self.eat("*") => then(Query::Values, self.projection(STAR)?),
            _ if self.eat("!") => Query::Not(self.query(NOT)?.into()),
            _ if self.eat("&") => Query::Reference(self.query(0)?.into()),
            _ if self.eat("(") => {
                self.query(0).and_then(|inner| self.expect(")").map(|()| inner))?
            }
            _ if self.eat("{") => Query::Map(self.separated("}", |parser| {
                let key = parser.name()?;
                parser.expect(":")?;
                Ok((key, parser.query(0)?))
            })?),
            _ => match self.name()? {
                name if self.eat("(") => {
                    Query::Call(name, self.separated(")", |parser| parser.query(0))?)
                }
                name => Query::Field(name),
            },
        })
    }

    fn separated<T>(&mut self, closer: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(closer).map(|()| items)
    }

    /// Returns the text between a pair of quotes, with its escapes as they are.
    fn quoted(&mut self, quote: char) -> Result<&'a str> {
        let mut is_escaped = false;
        let end = self.rest[1..].find(|c| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = c == '\\';
                c == quote
            }
        });
        let end = end.ok_or_else(|| self.expected(&format!("a closing {quote} for the one")))?;
        Ok(&self.take(end + 2)[1..=end])
    }

    fn name(&mut self) -> Result<Str> {
        if self.rest.starts_with('"') {
            return json::load_str(&format!("\"{}\"", self.quoted('"')?)).map(|name| name.to_str());
        }
        if !self.rest.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic()) {
            return Err(self.expected("a name"));
        }
        Ok(self
            .take(self.rest.bytes().take_while(|b| *b == b'_' || b.is_ascii_alphanumeric()).count())
            .into())
    }

    fn number(&mut self) -> Option<i128> {
        let length =
            self.rest.bytes().take_while(|byte| *byte == b'-' || byte.is_ascii_digit()).count();
        self.rest[..length].parse().ok().inspect(|_| _ = self.take(length))
    }

    fn bracket(&mut self) -> Result<Query> {
        if self.eat("[]") {
            return Ok(then(Query::Flatten, self.projection(FLATTEN)?));
        }
        if self.eat("[?") {
            let condition = self.query(0)?;
            self.expect("]")?;
            return Ok(then(Query::Where(condition.into()), self.projection(FILTER)?));
        }
        self.expect("[")?;
        if self.rest.strip_prefix('*').is_some_and(|rest| rest.trim_start().starts_with(']')) {
            self.take(1);
            return self.expect("]").and_then(|()| self.projection(STAR));
        }
        let start = self.number();
        if self.eat(":") {
            let stop = self.number();
            let step = if self.eat(":") { self.number() } else { None };
            self.expect("]")?;
            return Ok(then(
                Query::Slice([start, stop, step].map(Value::from)),
                self.projection(STAR)?,
            ));
        }
        match start {
            Some(index) => self.expect("]").map(|()| Query::Index(index)),
            None => self.separated("]", |parser| parser.query(0)).map(Query::List),
        }
    }

    fn after_dot(&mut self, floor: u8) -> Result<Query> {
        if self.eat("[") {
            return self.separated("]", |parser| parser.query(0)).map(Query::List);
        }
        if self.rest.starts_with(['*', '{']) { self.operand() } else { self.query(floor) }
    }

    /// Parses what follows a wildcard, which applies to each item, up to the first loose operator.
    fn projection(&mut self, floor: u8) -> Result<Query> {
        let each = match self.operator() {
            Some(("[" | "[?", _)) => self.query(floor)?,
            Some((".", _)) => self.expect(".").and_then(|()| self.after_dot(floor))?,
            _ => Query::Current,
        };
        Ok(Query::Each(each.into()))
    }
}
