use std::collections::BTreeMap;

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};

use super::database::{self, Answer};
use crate::fetch::{Download, Fetcher};
use crate::support::arguments::Word;

/// Return, for each package, a list of its questions as `[question, type, value]`.
#[derive(Arguments)]
pub struct GetSelections {
    /// Include the questions whose answer is empty.
    #[arg(default = true)]
    fetchempty: bool,
}

impl Function for GetSelections {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut all: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for Answer { package, question, kind, value } in database::read(cx.host)? {
            if self.fetchempty || !value.is_empty() {
                all.entry(package).or_default().push(vec![question, kind, value]);
            }
        }
        Ok(Value::Map(all.into_iter().collect()))
    }
}

/// Return a package's questions as `[question, type, value]`, or null if it has none.
#[derive(Arguments)]
pub struct Show {
    /// The package.
    name: Str,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(GetSelections { fetchempty: true }.call(cx)?.get(&self.name).into())
    }
}

/// Answer one question. Returns true.
#[derive(Arguments)]
pub struct Set {
    /// The package.
    package: Word,
    /// The question.
    question: Word,
    /// Its type, such as `string`, `boolean` or `select`.
    #[arg(name = "type")]
    kind: Word,
    /// The answer.
    value: String,
    /// Further words of the answer.
    #[arg(rest)]
    extra: Vec<String>,
}

impl Function for Set {
    fn call(self, cx: &Call) -> Result<Value> {
        // YAML has read `true` as a boolean, which prints in a form that debconf does not know.
        let value = if &*self.kind == "boolean" { self.value.to_lowercase() } else { self.value };
        let value = [vec![value], self.extra].concat().join(" ");
        database::load(
            &cx.host_mut()?,
            Answer::new(&self.package, &self.question, &self.kind, &value)?.line(),
        )?;
        Ok(true.into())
    }
}

/// Load a preseed file of answers. Returns true.
#[derive(Arguments)]
pub struct SetFile {
    /// The file: `salt://`, a path or a web address.
    path: Str,
    /// The environment of a `salt://` address.
    #[arg(default = "base")]
    saltenv: Str,
}

impl Function for SetFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        let answers = fetcher.read(&fetcher.origin(&self.path)?, &Download::default())?;
        database::load(&cx.host_mut()?, answers)?;
        Ok(true.into())
    }
}
