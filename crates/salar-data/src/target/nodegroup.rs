//! Node groups: names for compound expressions or lists of ids.

use super::compound::OPERATORS;
use crate::limits::Budget;
use crate::{Map, Result, Str, Value, bail};

/// Returns the name in `N@name`.
pub(super) fn reference(word: &str) -> Option<&str> {
    word.strip_prefix("N@").filter(|name| !name.is_empty())
}

/// Returns the words that a group stands for, with the groups that it names expanded.
pub(super) fn words(name: &str, nodegroups: &Map) -> Result<Vec<Str>> {
    let mut out = Vec::new();
    expand(name, nodegroups, &mut Vec::new(), &mut out, &mut Budget::default())?;
    Ok(out)
}

fn expand(
    name: &str,
    nodegroups: &Map,
    open: &mut Vec<Str>,
    out: &mut Vec<Str>,
    budget: &mut Budget,
) -> Result<()> {
    if open.iter().any(|outer| outer == name) {
        bail!("the node group `{name}` contains itself");
    }
    let words: Vec<Str> = match nodegroups.get(name) {
        Some(Value::Str(text)) => text.split_whitespace().map(Str::from).collect(),
        Some(Value::List(list) | Value::Tuple(list)) => {
            list.items().iter().map(Value::to_str).collect()
        }
        Some(other) => {
            bail!("the node group `{name}` must be text or a list, not {}", other.kind())
        }
        None => bail!("there is no node group `{name}`"),
    };
    if words.iter().all(|word| is_id(word)) {
        let regex =
            words.iter().any(|word| word.contains(['(', ')', '[', ']', '{', '}', '\\', '?']));
        out.push(format!("{}@{}", if regex { 'E' } else { 'L' }, words.join(",")).into());
        return Ok(());
    }
    // Salt pastes in an outermost group that names no other without parentheses, so an operator
    // beside it binds to one word of it. Existing trees select their machines that way.
    let enclosed = !open.is_empty() || words.iter().any(|word| reference(word).is_some());
    out.extend(enclosed.then(|| "(".into()));
    open.push(name.into());
    budget.within(words.len(), |budget| {
        for word in &words {
            match reference(word) {
                Some(inner) => expand(inner, nodegroups, open, out, budget)?,
                None => out.push(word.clone()),
            }
        }
        Ok(())
    })?;
    open.pop();
    out.extend(enclosed.then(|| ")".into()));
    Ok(())
}

fn is_id(word: &str) -> bool {
    !OPERATORS.contains(&word)
        && !word.contains('*')
        && !matches!(word.as_bytes(), [b'A'..=b'Z', b'@', ..])
}
