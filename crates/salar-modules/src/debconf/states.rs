use salar_data::{Arguments, FromValue, Map, Result, Str, Value, error};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::database::{self, Answer};
use crate::fetch::{Download, Fetcher, Variables};
use crate::support::arguments::{Switch, Word};

/// Answer a package's questions, before or after it is installed.
#[derive(Arguments)]
pub struct Set {
    /// The package.
    name: Word,
    /// For each question, its `type` and `value`.
    #[arg(numbers_as_text)]
    data: Map,
}

impl Set {
    fn answers(&self) -> Result<Vec<Answer>> {
        let answer = |(question, entry): (&Value, &Value)| {
            let part = |key| {
                entry.get(key).ok_or_else(|| error!("the answer to {question} has no `{key}`"))
            };
            let kind = Word::from_value(part("type")?)?;
            let value = match &*kind {
                "boolean" => Switch::from_value(part("value")?)?.0.to_string(),
                _ => Option::from_value(part("value")?)?.unwrap_or_default(),
            };
            Answer::new(&self.name, &Word::from_value(question.clone())?, &kind, &value)
        };
        self.data.entries().iter().map(answer).collect()
    }
}

fn changes(answers: &[Answer], prefix: &str) -> Map {
    let shown = |it: &Answer| {
        format!("{prefix}{}", if it.kind == "password" { "(password hidden)" } else { &it.value })
    };
    answers.iter().map(|answer| (&answer.question, shown(answer))).collect()
}

impl State for Set {
    type Work = Vec<Answer>;

    fn lint(&self, _: &Step) -> Result<()> {
        self.answers().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Answer>>> {
        let (mut answers, known) = (self.answers()?, database::read(cx.host)?);
        answers.retain(|answer| !answer.is_among(&known));
        if answers.is_empty() {
            return Ok(Plan::unchanged("The answers are set"));
        }
        let preview =
            Outcome::pending("The answers would be set").changes(changes(&answers, "New value: "));
        Ok(Plan::change(answers, preview))
    }

    fn apply(&self, answers: Vec<Answer>, _: &Step, host: &HostMut) -> Result<Outcome> {
        database::load(host, answers.iter().map(Answer::line).collect::<String>())?;
        Ok(Outcome::success("Set the answers").changes(changes(&answers, "")))
    }
}

/// Load a preseed file of answers. As in Salt, it reports no `changes`.
#[derive(Arguments)]
pub struct SetFile {
    /// Only a label.
    #[arg(name = "name")]
    _name: Str,
    /// The file: `salt://`, a path or a web address.
    source: Str,
    /// The template engine to render it with.
    template: Option<Str>,
    #[arg(flatten)]
    variables: Variables,
}

impl State for SetFile {
    type Work = Vec<u8>;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<u8>>> {
        let fetcher = Fetcher::for_state(cx);
        let origin = fetcher.origin(&self.source)?;
        let how = Download::default();
        let variables = self.variables.over(Map::new());
        let content = fetcher.content(&origin, &how, self.template.as_deref(), variables)?;
        // debconf joins a line that ends in a backslash to the next.
        let text = String::from_utf8_lossy(&content).replace("\\\n", "");
        let known = database::read(cx.host)?;
        let mut lines = text
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        if lines.all(|line| Answer::parse(line).is_some_and(|answer| answer.is_among(&known))) {
            return Ok(Plan::unchanged("The answers are set"));
        }
        Ok(Plan::change(content, Outcome::pending("The answers would be set")))
    }

    fn apply(&self, content: Vec<u8>, _: &Step, host: &HostMut) -> Result<Outcome> {
        database::load(host, content)?;
        Ok(Outcome::success("Set the answers"))
    }
}
