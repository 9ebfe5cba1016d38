//! Regular expressions.

use salar_data::regex::{self, Flags, Match, Pattern};
use salar_data::{Args, Result, Value, glob};
use salar_jinja::Filter;
use salar_jinja::python::{self, bind, expect_str, flag};

use super::plain;

const FLAGS: [&str; 2] = ["ignorecase", "multiline"];

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "regex_escape" => {
            |_, value, args| plain(&value, args, |text| Ok(regex::escape(expect_str(text)?)))
        }
        "regex_search" => |_, text, args| Ok(groups(pattern(args)?.search(expect_str(&text)?)?)),
        "regex_match" => {
            |_, text, args| Ok(groups(pattern(args)?.match_start(expect_str(&text)?)?))
        }
        "regex_replace" => |_, text, args| {
            let ([pattern, replacement], flags) = bind(args, ["rgx", "val"], FLAGS)?;
            compile(&pattern, flags)?
                .sub(expect_str(&replacement)?, expect_str(&text)?, 0)
                .map(Value::from)
        },
        "check_whitelist_blacklist" => |_, value, args| {
            let ([], [allowed, forbidden]) = bind(args, [], ["whitelist", "blacklist"])?;
            Ok((is_listed(&value, allowed)? != Some(false)
                && is_listed(&value, forbidden)? != Some(true))
            .into())
        },
        _ => return None,
    })
}

pub fn matches(text: &Value, args: Args) -> Result<bool> {
    Ok(pattern(args)?.match_start(expect_str(text)?)?.is_some())
}

fn pattern(args: Args) -> Result<Pattern> {
    bind(args, ["rgx"], FLAGS).and_then(|([pattern], flags)| compile(&pattern, flags))
}

fn compile(pattern: &Value, [ignore_case, multiline]: [Option<Value>; 2]) -> Result<Pattern> {
    let flags =
        Flags::IGNORECASE.when(flag(ignore_case)?) | Flags::MULTILINE.when(flag(multiline)?);
    Pattern::new(expect_str(pattern)?, flags)
}

/// Returns the groups, or the whole match if the pattern has none.
fn groups(found: Option<Match>) -> Value {
    match found {
        None => Value::None,
        Some(found) if found.groups().next().is_none() => Value::tuple([found.as_str().into()]),
        Some(found) => Value::tuple(found.groups().map(Value::from)),
    }
}

/// Tells whether any entry matches as a glob or a regular expression. Returns `None` if the list is
/// empty.
fn is_listed(value: &Value, list: Option<Value>) -> Result<Option<bool>> {
    let entries = match list.filter(Value::is_truthy) {
        None => return Ok(None),
        Some(single @ Value::Str(_)) => vec![single],
        Some(list) => python::members(&list)?,
    };
    let text = expect_str(value)?;
    Ok(Some(entries.iter().any(|entry| glob::matches_or_regex(&entry.to_str(), text))))
}
