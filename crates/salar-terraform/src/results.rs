//! What a run of states returned, whoever ran it. Nothing in it is trusted to have the usual shape.

use salar_data::{Error, Result, Value, bail, error};
use salar_engine::{Record, Report, Verdict};

/// Shorter secrets are not hidden: they would be found all over ordinary words.
const SHORTEST_SECRET: usize = 4;
/// How many characters of something unexpected are quoted.
const EXCERPT: usize = 300;

/// How Salt and salar say that another run holds the lock. They say it as they would a compile error.
const BUSY: [&str; 2] = ["is running as PID", "another state run for"];

/// Returns the states of a return in the order in which they ran, or the reason why none did.
pub fn read(returned: &Value) -> Result<Vec<Record>> {
    match returned {
        Value::Map(_) => {
            Report::from_salt(returned).map(|it| it.records).ok_or_else(|| unexpected(returned))
        }
        Value::List(errors) if !errors.to_vec().is_empty() => match lines(returned) {
            text if BUSY.iter().any(|it| text.contains(it)) => bail!("no state ran\n{text}"),
            text => bail!("the states did not compile\n{text}"),
        },
        Value::Str(reason) => bail!("no state ran\n{reason}"),
        other => Err(unexpected(other)),
    }
}

/// Returns a state's function and id.
pub fn title(state: &Record) -> String {
    match state.tag_parts() {
        ["", ..] => state.tag.clone(),
        [module, id, _, function] => format!("{module}.{function} {id}"),
    }
}

fn lines(value: &Value) -> String {
    value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}

/// Fails unless every state succeeded.
pub fn require_success(states: &[Record]) -> Result<()> {
    let line = |state: &Record| {
        let note = if state.result == Verdict::Pending { " (only tested)" } else { "" };
        format!("\n  {}{note}: {}", title(state), state.comment.trim().replace('\n', "\n    "))
    };
    let failures: Vec<_> =
        states.iter().filter(|it| it.result != Verdict::Success).map(line).collect();
    if !failures.is_empty() {
        bail!("{} of {} states failed{}", failures.len(), states.len(), failures.concat());
    }
    Ok(())
}

/// Makes the error for a reply of the wrong shape, and quotes its start.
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
