//! `onlyif`, `unless`, `creates` and `check_cmd`.

use std::path::{Path, PathBuf};

use salar_compile::Chunk;
use salar_data::yaml::Spelling;
use salar_data::{Args, Error, Result, Str, Value, bail, error, keypath};

use super::slots;
use crate::{Call, Caller, Step};

/// The arguments of a state that its `onlyif` and `unless` commands run with too.
const OPTIONS: [&str; 7] =
    ["cwd", "env", "prepend_path", "runas", "shell", "success_retcodes", "timeout"];

/// Each guard that tests something, the answer that stops the state, and what is then said.
const TESTING: [(&str, bool, &str); 2] =
    [("onlyif", false, "`onlyif` is false"), ("unless", true, "`unless` is true")];

/// A test is one item of `onlyif` or `unless`.
enum Test {
    /// A template has answered already.
    Fixed(bool),
    Command(Str),
    /// A call, and its place among the guard's items.
    Function(Value, usize),
}

/// Tells whether an argument that a state lacks is meant for its guards.
pub fn is_guard_option(chunk: &Chunk, argument: &str) -> bool {
    OPTIONS.contains(&argument) && (chunk.low.contains("onlyif") || chunk.low.contains("unless"))
}

/// Tells whether a chunk has `onlyif`, `unless` or `creates`.
pub(super) fn has_any(chunk: &Chunk) -> bool {
    ["onlyif", "unless", "creates"].into_iter().any(|key| chunk.option(key).is_some())
}

/// Returns the reason why the state is not to run, if a guard gives one. As in Salt, every guard is
/// asked. One that cannot answer is an error, unless another stops the state anyway.
pub(super) fn objection(step: &Step) -> Result<Option<&'static str>> {
    let mut answers = Vec::new();
    for (key, stops_if, reason) in TESTING {
        let holds = all_hold(step, key).map_err(|error| step.blame(key, error));
        answers.push(holds.map(|holds| (holds == Some(stops_if)).then_some(reason)));
    }
    answers.push(created_paths(step).map(|paths| {
        let exists =
            |path: &Str| step.host.exists(&**path) || step.host.exists(in_cwd(step.chunk, path));
        let is_done = !paths.is_empty() && paths.iter().all(exists);
        is_done.then_some("what it `creates` exists")
    }));
    if let Some(reason) = answers.iter().flatten().flatten().next() {
        return Ok(Some(reason));
    }
    answers.into_iter().find(Result::is_err).unwrap_or(Ok(None))
}

/// Returns what is wrong with the guards, as far as can be told without asking them.
pub(super) fn faults(step: &Step) -> Vec<Error> {
    let mut faults = Vec::from_iter(created_paths(step).err());
    for (key, ..) in TESTING {
        let exists = |test: &Test| match test {
            Test::Function(call, _) => step.modules().parameters(&function_name(call)?).map(drop),
            _ => Ok(()),
        };
        let checked = tests(step.chunk, key).and_then(|tests| tests.iter().try_for_each(exists));
        faults.extend(checked.err().map(|error| step.blame(key, error)));
    }
    faults
}

/// Returns the items of a guard. One that a template left empty is not known to be true or false.
fn items(chunk: &Chunk, key: &str) -> Result<Vec<Value>> {
    let items = match chunk.low.get(key) {
        None => Vec::new(),
        Some(Value::None) => vec![Value::None],
        Some(given) => given.one_or_many(),
    };
    let is_blank = |it: &Value| it.is_none() || it.as_str().is_some_and(|it| it.trim().is_empty());
    if items.iter().any(is_blank) {
        return Err(error!("`{key}` is empty").hint("leave it out where there is nothing to test"));
    }
    Ok(items)
}

fn tests(chunk: &Chunk, key: &str) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for (index, item) in items(chunk, key)?.into_iter().enumerate() {
        tests.push(match item {
            Value::Bool(answer) => Test::Fixed(answer),
            // This is how a template prints a boolean between quotes.
            Value::Str(text) if matches!(text.trim(), "True" | "False") => {
                Test::Fixed(text.trim() == "True")
            }
            Value::Str(command) => Test::Command(command),
            Value::Map(call) if call.is_empty() => continue,
            Value::Map(_) => Test::Function(item, index),
            other => {
                bail!("`{key}` takes a command, a function or a boolean, not {}", other.kind())
            }
        });
    }
    Ok(tests)
}

fn created_paths(step: &Step) -> Result<Vec<Str>> {
    let path = |item: Value| match item {
        Value::Str(path) => Ok(path),
        other => Err(error!("`creates` takes paths, not {}", other.kind())),
    };
    let paths =
        items(step.chunk, "creates").and_then(|items| items.into_iter().map(path).collect());
    paths.map_err(|error| step.blame("creates", error))
}

/// Returns where a command that runs in the state's `cwd` makes `path`.
pub(super) fn in_cwd(chunk: &Chunk, path: &str) -> PathBuf {
    let cwd = chunk.low.get("cwd").unwrap_or_default();
    Path::new(cwd.as_str().unwrap_or_default()).join(path)
}

/// Tells whether all the tests of the guard `key` hold. Returns `None` when there is nothing to
/// test.
fn all_hold(step: &Step, key: &str) -> Result<Option<bool>> {
    let tests = tests(step.chunk, key)?;
    for test in &tests {
        let holds = match test {
            Test::Fixed(answer) => *answer,
            Test::Command(command) => command_holds(step, command)
                .map_err(|error| error.context(format_args!("`{key}` has not answered")))?,
            Test::Function(call, index) => {
                let given = step.chunk.low.get(key).unwrap_or_default();
                let typed = step.chunk.as_typed(key, given, Spelling::Text).one_or_many();
                let cx = Call::new(step, step.host, Caller::Guard);
                let holds = function_holds(&cx, call, typed.get(*index).unwrap_or(call))?;
                // A guard that a dry run could not ask must not hide its state from the plan.
                if cx.was_withheld() { key == "onlyif" } else { holds }
            }
        };
        if !holds {
            return Ok(Some(false));
        }
    }
    Ok((!tests.is_empty()).then_some(true))
}

fn command_holds(step: &Step, command: &Str) -> Result<bool> {
    let options = command_options(step);
    let is_excluded = !options.named.iter().any(|(name, _)| name == "runas");
    let host = if is_excluded { step.host.without_runas() } else { step.host.clone() };
    succeeds(&Call::new(step.scope, &host, Caller::Guard), options.arg(command))
}

fn command_options(step: &Step) -> Args {
    let chunk = step.chunk;
    let excluded = chunk.low.get("cmd_opts_exclude").unwrap_or_default().one_or_many();
    let is_command = chunk.state == "cmd";
    let given = |option: &str| match option {
        "runas" => step.host.runas().map(Value::from),
        // As in Salt, text in `env` sets no variable: old trees name a file environment so.
        "env" => {
            let env = chunk.low.get(option).filter(|it| it.as_str().is_none())?;
            Some(chunk.as_typed(option, env, Spelling::Text))
        }
        // A user's login shell, or the time to wait for a server, says nothing about a guard.
        "shell" | "timeout" => {
            let value = chunk.low.get(option)?;
            (is_command || !step.modules().state_takes(&chunk.state, &chunk.function, option))
                .then_some(value)
        }
        _ => chunk.low.get(option),
    };
    let wanted = OPTIONS.into_iter().filter(|option| !excluded.iter().any(|name| name == option));
    Args {
        positional: Vec::new(),
        named: wanted.filter_map(|option| Some((option.into(), given(option)?))).collect(),
    }
}

fn succeeds(cx: &Call, args: Args) -> Result<bool> {
    Ok(!cx
        .call("cmd.retcode", args.with("python_shell", true).with("ignore_retcode", true))?
        .is_truthy())
}

fn function_name(call: &Value) -> Result<Str> {
    let name = call.get("fun").map(|name| name.to_str());
    name.ok_or_else(|| {
        error!("a guard that is a map names its function with `fun`")
            .hint("put a command that holds `: ` in quotes")
    })
}

fn function_arguments(call: &Value) -> Result<Args> {
    let mut args = call.deep_copy()?.as_map().map(Args::from_map).unwrap_or_default();
    args.take("fun");
    args.take("get_return");
    args.positional = args.take("args").unwrap_or_default().one_or_many();
    Ok(args)
}

/// Tells whether a guard's test that calls a function holds. `typed` is `test` with its numbers as
/// they were typed.
fn function_holds(cx: &Call, test: &Value, typed: &Value) -> Result<bool> {
    let function = function_name(test)?;
    let path = test.get("get_return").filter(Value::is_truthy);
    let (args, typed) = (function_arguments(test)?, function_arguments(typed)?);
    let mut args = cx.modules().with_typed_text(&function, args, &typed);
    for value in args.positional.iter_mut().chain(args.named.iter_mut().map(|(_, value)| value)) {
        *value = slots::fill(value, cx)?;
    }
    let value = cx.call(&function, args)?;
    let value = path.map_or(Some(value.clone()), |path| keypath::get(&value, &path.to_str(), ":"));
    Ok(cx.retcode() == 0 && value.is_some_and(|value| value.is_truthy()))
}

/// Tells whether all the commands of `check_cmd` succeed, or `None` if there are none.
pub(super) fn check_cmd(step: &Step) -> Result<Option<bool>> {
    let Some(commands) = step.chunk.option("check_cmd").filter(Value::is_truthy) else {
        return Ok(None);
    };
    for command in commands.one_or_many() {
        if !succeeds(&Call::new(step, step.host, Caller::State), Args::new().arg(command))? {
            return Ok(Some(false));
        }
    }
    Ok(Some(true))
}
