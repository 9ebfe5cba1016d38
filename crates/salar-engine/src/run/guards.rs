//! `onlyif`, `unless`, `creates` and `check_cmd`.

use salar_compile::Chunk;
use salar_data::{Args, Result, Value, error, keypath};
use salar_host::HostMut;

use super::slots;
use crate::{Call, Caller, Step};

/// The arguments of a state that its `onlyif` and `unless` commands run with too.
const OPTIONS: [&str; 7] =
    ["cwd", "env", "prepend_path", "runas", "shell", "success_retcodes", "timeout"];

pub(crate) fn is_guard_option(chunk: &Chunk, argument: &str) -> bool {
    OPTIONS.contains(&argument) && (chunk.low.contains("onlyif") || chunk.low.contains("unless"))
}

/// Why the state is not to run, if a guard says so. As in Salt, every guard is asked.
pub(super) fn objection(step: &Step) -> Result<Option<&'static str>> {
    let low = step.chunk.low.entries();
    let mut objection = None;
    for (key, stops_if, reason) in
        [("onlyif", false, "`onlyif` is false"), ("unless", true, "`unless` is true")]
    {
        let Some(tests) = low.get(key) else { continue };
        if all_hold(step, key, tests, stops_if).map_err(|error| step.blame(key, error))?
            == Some(stops_if)
        {
            objection = objection.or(Some(reason));
        }
    }
    if let Some(paths @ (Value::Str(_) | Value::List(_))) = low.get("creates")
        && paths.one_or_many().iter().all(|path| step.host.exists(path.to_string()))
    {
        objection = objection.or(Some("what it `creates` exists"));
    }
    Ok(objection)
}

/// `None` when there is nothing to test. A command that cannot start counts as `fallback`.
fn all_hold(step: &Step, key: &str, tests: &Value, fallback: bool) -> Result<Option<bool>> {
    let host = HostMut::new(step.host.clone());
    let mut verdict = None;
    for test in tests.one_or_many() {
        let cx = Call::new(step.session, &host, Caller::State);
        let holds = match &test {
            Value::Str(_) => {
                succeeds(&cx, command_options(step.chunk).arg(test)).unwrap_or_else(|error| {
                    step.warn(step.blame(
                        key,
                        error.context(format_args!(
                            "`{key}` could not be tested, and counts as {fallback}"
                        )),
                    ));
                    fallback
                })
            }
            Value::Map(_) => function_holds(&cx, &test)?,
            other => {
                let warning = error!(
                    "`{key}` has no effect: it takes a command or a function, not {}",
                    other.kind()
                );
                step.warn(step.blame(key, warning.hint("put a command such as `false` in quotes")));
                return Ok(None);
            }
        };
        if !holds {
            return Ok(Some(false));
        }
        verdict = Some(true);
    }
    Ok(verdict)
}

fn command_options(chunk: &Chunk) -> Args {
    let excluded = chunk.low.get("cmd_opts_exclude").unwrap_or_default().one_or_many();
    let wanted = OPTIONS.into_iter().filter(|option| !excluded.iter().any(|name| name == option));
    // As in Salt, text in `env` sets no variable: old trees name a file environment so.
    let given =
        |option| chunk.low.get(option).filter(|it| option != "env" || it.as_str().is_none());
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

fn function_holds(cx: &Call, test: &Value) -> Result<bool> {
    let mut args = test.deep_copy()?.as_map().map(Args::from_map).unwrap_or_default();
    let function = args
        .take("fun")
        .ok_or_else(|| error!("a guard that is a map names its function with `fun`"))?;
    let path = args.take("get_return").filter(Value::is_truthy);
    args.positional = args.take("args").unwrap_or_default().one_or_many();
    for value in args.positional.iter_mut().chain(args.named.iter_mut().map(|(_, value)| value)) {
        *value = slots::fill(value, cx)?;
    }
    let value = cx.call(&function.to_str(), args)?;
    let value = path.map_or(Some(value.clone()), |path| keypath::get(&value, &path.to_str(), ":"));
    Ok(cx.retcode() == 0 && value.is_some_and(|value| value.is_truthy()))
}

/// Whether all the commands of `check_cmd` succeed, or `None` if there are none.
pub(super) fn check_cmd(step: &Step) -> Result<Option<bool>> {
    let Some(commands) = step.chunk.low.get("check_cmd").filter(Value::is_truthy) else {
        return Ok(None);
    };
    let host = HostMut::new(step.host.clone());
    for command in commands.one_or_many() {
        if !succeeds(&Call::new(step.session, &host, Caller::State), Args::new().arg(command))? {
            return Ok(Some(false));
        }
    }
    Ok(Some(true))
}
