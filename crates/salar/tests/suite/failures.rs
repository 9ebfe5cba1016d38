//! Checks that each failure in a parity case or a twin case has the reason that the case means to show.
//!
//! Salt's record says only that a state or a call failed, since salar words its messages itself. So a
//! line `? ID: WORDS` in the head of the case gives words that the state's comment must have. A call
//! that fails as a whole has the id `<error>`. A failure is held against the nearest such line below
//! its call, so one line serves a dry run and the runs after it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::scratch::Ran;

/// What stands in a record for a call that failed as a whole, and in a `?` line for its id.
pub const ERROR: &str = "<error>";

/// A state or a call that failed.
pub struct Failure {
    /// The index of the call among the lines of the case's head.
    line: usize,
    id: String,
    message: String,
}

impl Failure {
    /// The failure of a whole call. Quoted source is left out of its message, since the case wrote that.
    pub fn of_call(line: usize, ran: &Ran) -> Self {
        let returned =
            serde_json::from_str::<Value>(&ran.stdout).map(|whole| text(&whole["local"]));
        let printed = format!("{}\n{}", returned.as_ref().unwrap_or(&ran.stdout), ran.stderr);
        let is_quote = |line: &&str| {
            line.split_once(" | ").is_some_and(|(margin, _)| margin.trim().parse::<u32>().is_ok())
        };
        let message = printed.lines().filter(|line| !is_quote(line)).collect::<Vec<_>>().join("\n");
        Self { line, id: ERROR.into(), message }
    }

    /// The states that failed in the value that a call returned.
    pub fn of_states(line: usize, returned: &Value) -> Vec<Self> {
        let mut failures = Vec::new();
        for (key, state) in returned.as_object().into_iter().flatten() {
            if state["result"] == false {
                let id = state["__id__"].as_str().unwrap_or(key).into();
                failures.push(Self { line, id, message: text(&state["comment"]) });
            }
        }
        failures
    }
}

/// Returns a message as text. A list of messages has one on each line.
fn text(message: &Value) -> String {
    match message {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Describes each failure that lacks its words or has no `?` line, and each `?` line that is idle.
pub fn unexplained(head: &[&str], failures: &[Failure]) -> Option<String> {
    let (mut faults, mut used) = (String::new(), BTreeSet::new());
    for Failure { line, id, message } in failures {
        let prefix = format!("? {id}: ");
        let place = format!("line {}: `{id}` failed with {message:?}", line + 1);
        let Some(first) = (*line..head.len()).find(|&at| head[at].starts_with(&prefix)) else {
            faults += &format!("{place}, and needs a line `{prefix}WORDS` below its call\n");
            continue;
        };
        // An id may hold several states, each with a line of its own.
        let mut lines = (first..head.len()).take_while(|&at| head[at].starts_with(&prefix));
        let is_said = |at: &usize| {
            let words = head[*at][prefix.len()..].trim();
            !words.is_empty() && message.contains(words)
        };
        if let Some(at) = lines.find(is_said) {
            used.insert(at);
        } else {
            faults += &format!("{place}, which lacks the words of line {}\n", first + 1);
            used.insert(first);
        }
    }
    for (at, line) in head.iter().enumerate() {
        if line.starts_with("? ") && !used.contains(&at) {
            faults += &format!("line {}: no call above it fails so\n", at + 1);
        }
    }
    if faults.is_empty() { None } else { Some(faults) }
}

#[test]
fn a_failure_needs_its_own_words() {
    let stderr = "error: no such file\n 3 | denied: true\n".into();
    let ran = Ran { status: Some(1), stdout: String::new(), stderr };
    let faults =
        |head: &[&str]| unexplained(head, &[Failure::of_call(0, &ran)]).unwrap_or_default();
    assert_eq!(faults(&["$ a", "$ b", "? <error>: such file"]), "");
    assert!(faults(&["$ a"]).contains("needs a line `? <error>: WORDS`"));
    assert!(faults(&["$ a", "? <error>: denied"]).contains("lacks the words of line 2"));
    assert!(faults(&["$ a", "? <error>: "]).contains("lacks the words of line 2"));
    assert_eq!(
        faults(&["$ a", "? <error>: file", "? motd: file"]),
        "line 3: no call above it fails so\n"
    );
}
