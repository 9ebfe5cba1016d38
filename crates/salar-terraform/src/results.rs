//! What a run of states returned, whoever ran it. Nothing in it is trusted to have the usual shape.

use salar_data::{Error, Result, Value, bail, error};

/// Shorter secrets are not hidden: they would be found all over ordinary words.
const SHORTEST_SECRET: usize = 4;
/// How many characters of something unexpected are quoted.
const EXCERPT: usize = 300;

/// How Salt and salar say that another run holds the lock. They say it as they would a compile error.
const BUSY: [&str; 2] = ["is running as PID", "another state run for"];

/// The result of one state.
pub struct State {
    /// Its function and id.
    pub title: String,
    /// `None` when a dry run would change something.
    pub result: Option<bool>,
    pub has_changes: bool,
    comment: String,
}

/// Returns the states of a return in the order in which they ran, or the reason why none did.
pub fn read(returned: &Value) -> Result<Vec<State>> {
    match returned {
        Value::Map(states) => {
            let mut entries: Vec<_> =
                states.entries().iter().map(numbered).collect::<Result<_>>()?;
            entries.sort_by_key(|(number, _)| *number);
            Ok(entries.into_iter().map(|(_, state)| state).collect())
        }
        Value::List(errors) if !errors.to_vec().is_empty() => match lines(returned) {
            text if BUSY.iter().any(|it| text.contains(it)) => bail!("no state ran\n{text}"),
            text => bail!("the states did not compile\n{text}"),
        },
        Value::Str(reason) => bail!("no state ran\n{reason}"),
        other => Err(unexpected(other)),
    }
}

fn numbered((key, state): (&Value, &Value)) -> Result<(Option<i128>, State)> {
    let result = match state.get("result") {
        Some(Value::Bool(result)) => Some(result),
        Some(Value::None) => None,
        _ => return Err(unexpected(Value::from(salar_data::map! { key => state }))),
    };
    let key = key.to_str();
    let title = match key.split("_|-").collect::<Vec<_>>()[..] {
        [module, id, .., function] => format!("{module}.{function} {id}"),
        _ => key.to_string(),
    };
    let has_changes = state.get("changes").is_some_and(|changes| changes.is_truthy());
    let comment = state.get("comment").as_ref().map(lines).unwrap_or_default();
    let number = state.get("__run_num__").and_then(|number| number.as_int());
    Ok((number, State { title, result, has_changes, comment }))
}

fn lines(value: &Value) -> String {
    value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}

/// Fails unless every state succeeded.
pub fn require_success(states: &[State]) -> Result<()> {
    let line = |state: &State| {
        let note = if state.result.is_none() { " (only tested)" } else { "" };
        format!("\n  {}{note}: {}", state.title, state.comment.trim().replace('\n', "\n    "))
    };
    let failures: Vec<_> = states.iter().filter(|it| it.result != Some(true)).map(line).collect();
    if !failures.is_empty() {
        bail!("{} of {} states failed{}", failures.len(), states.len(), failures.concat());
    }
    Ok(())
}

pub fn unexpected(reply: impl std::fmt::Debug) -> Error {
    let text = format!("{reply:?}");
    let more = if text.chars().count() > EXCERPT { "..." } else { "" };
    error!("the reply is not what was expected\n{text:.EXCERPT$}{more}")
}

/// Returns a text without the secrets, and without anything that could drive a terminal.
pub fn fit_to_show(text: &str, secrets: &[impl AsRef<str>]) -> String {
    let mut secrets: Vec<_> = secrets.iter().map(AsRef::as_ref).collect();
    secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hidden = secrets.iter().fold(text.to_owned(), |text, it| text.replace(it, "(sensitive)"));
    hidden.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
