//! Leaves out the branches of a template that only another version of Salt would take.

use salar_data::Result;
use salar_data::regex::Pattern;
use salar_host::grains::SALT_VERSION;

const STATEMENT: &str = r"(?s)\{#.*?#\}|\{%[-+]?\s*(if|elif|else|endif|for|endfor)\b(.*?)[-+]?%\}";
/// One comparison of this machine's grain with a list, or of its first number with a number.
const COMPARISON: &str = r#"(?x) ^
    (?: grains\.saltversioninfo
      | grains\[ ['"]saltversioninfo['"] \]
      | (?: grains\.get | salt\.grains\.get | salt\[ ['"]grains\.get['"] \] ) \( ['"]saltversioninfo['"] \) )
    (\[0\])? \s* ([<>]=?|[=!]=) \s* (\d+ | \[\d[\d,\s]*\]) $"#;

/// An `if` or a `for` that has not ended yet.
#[derive(Default)]
struct Open {
    /// The branch at hand is never taken.
    is_dead: bool,
    /// An earlier branch, or this one, is always taken.
    is_decided: bool,
}

/// Returns what a condition gives under salar, if it asks only for the version.
fn verdict(comparison: &Pattern, condition: &str) -> Option<bool> {
    let condition = condition.trim();
    let found = comparison.find_iter(condition).next()?.ok()?;
    let (is_first, operand) = (found.span(1).is_some(), &condition[found.span(3)?]);
    if is_first == operand.starts_with('[') {
        return None;
    }
    let numbers = operand.split(['[', ',', ']']).map(str::trim).filter(|it| !it.is_empty());
    let theirs: Vec<i64> = numbers.map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let own = SALT_VERSION.map(i64::from);
    let order = own[..if is_first { 1 } else { 2 }].cmp(&theirs);
    Some(match &condition[found.span(2)?] {
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "==" => order.is_eq(),
        _ => order.is_ne(),
    })
}

/// Returns the text with the dead branches emptied. Its lines keep their numbers.
pub fn without_dead_branches(text: String) -> Result<String> {
    if !text.contains("saltversioninfo") {
        return Ok(text);
    }
    let comparison = Pattern::new(COMPARISON, Default::default())?;
    let (mut live, mut done, mut open) = (String::new(), 0, Vec::<Open>::new());
    for found in Pattern::new(STATEMENT, Default::default())?.find_iter(&text) {
        let found = found?;
        let (Some(whole), Some(word), Some(rest)) = (found.span(0), found.span(1), found.span(2))
        else {
            continue;
        };
        if open.iter().any(|it| it.is_dead) {
            live.extend(text[done..whole.start].matches('\n'));
            live += &text[whole.clone()];
        } else {
            live += &text[done..whole.end];
        }
        done = whole.end;
        match &text[word] {
            "endif" | "endfor" => drop(open.pop()),
            word => {
                open.extend(matches!(word, "if" | "for").then(Open::default));
                let Some(branch) = open.last_mut() else { continue };
                let verdict = verdict(&comparison, &text[rest]);
                branch.is_dead = branch.is_decided || verdict == Some(false);
                branch.is_decided |= verdict == Some(true);
            }
        }
    }
    Ok(live + &text[done..])
}
