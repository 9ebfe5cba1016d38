//! What the engine settles before a state sees its arguments.

use std::borrow::Cow;

use salar_compile::{Chunk, is_keyword};
use salar_data::{Args, Result, Value, bail, error, glob, near_miss, target};
use salar_host::Host;

use super::retry::Retry;
use super::slots;
use crate::source::StateRef;
use crate::{Call, Caller, Outcome, Step};

/// Finds the state's function, and checks the arguments that are the engine's.
pub(super) fn admit(step: &Step) -> Result<StateRef> {
    let chunk = step.chunk;
    let retry = Retry::parse(chunk.option("retry"))
        .map_err(|error| step.blame("retry", error.context("argument `retry`")))?;
    for option in retry.iter().flat_map(|retry| retry.unknown.keys()) {
        let error = step.blame("retry", error!("`retry` has no option `{option}`"));
        match near_miss(&option.to_str(), ["attempts", "interval", "splay", "until"]) {
            Some(meant) => return Err(error.hint(format!("did you mean `{meant}`?"))),
            None => step.warn(error),
        }
    }
    if chunk.option("undo").is_some_and(|value| value.as_bool().is_none()) {
        return Err(step.blame("undo", error!("`undo` must be true or false")));
    }
    step.modules().state(&chunk.state, &chunk.function)
}

/// Returns the state's own arguments, as copies that it may change, and the engine's.
pub(crate) fn arguments(chunk: &Chunk) -> Result<(Args, Args)> {
    let (mut own, mut keywords) = (Args::new(), Args::new());
    let low = chunk.low.entries();
    own.named.reserve(low.len());
    for (key, value) in low.iter() {
        match key.to_str() {
            key if key.starts_with("__") => {}
            key if is_keyword(&key) => keywords.named.push((key, value.clone())),
            key => own.named.push((key, value.deep_copy()?)),
        }
    }
    Ok((own, keywords))
}

/// Returns what [`arguments`] does, with the value of each slot in its place.
pub(crate) fn filled_arguments(step: &Step) -> Result<(Args, Args)> {
    let (mut own, keywords) = arguments(step.chunk)?;
    for (key, value) in own.named.iter_mut().filter(|(_, value)| slots::contains(value)) {
        let filled = slots::fill(value, &Call::new(step, step.host, Caller::State));
        *value = filled.map_err(|error| step.blame(key, error))?;
    }
    Ok((own, keywords))
}

/// Returns the host that a state works through, with its `runas` and `umask` applied.
pub(super) fn host_for<'a>(host: &'a Host, chunk: &Chunk) -> Result<Cow<'a, Host>> {
    let mut host = Cow::Borrowed(host);
    // The guards of a command run as its user too, under either name of that argument.
    let user = || chunk.low.get("user").filter(|_| chunk.state == "cmd");
    if let Some(user) = chunk.option("runas").or_else(user).filter(Value::is_truthy) {
        host = Cow::Owned(host.with_runas(&user.to_str()));
    }
    if let Some(umask) = chunk.option("umask").filter(|umask| !umask.is_none()) {
        let Some(umask) =
            u32::from_str_radix(&umask.to_str(), 8).ok().filter(|umask| *umask <= 0o777)
        else {
            return Err(error!("`umask` is `{umask}`, not an octal number such as 022")
                .at(chunk.argument_location("umask")));
        };
        host = Cow::Owned(host.with_umask(umask));
    }
    Ok(host)
}

/// Applies the operator's switches: the `state_runs_disabled` grain and `global_state_conditions`.
pub(super) fn forbidden(step: &Step) -> Result<Option<Outcome>> {
    let Step { scope, chunk, .. } = step;
    let function = || format!("{}.{}", chunk.state, chunk.function);
    let disabled = scope.grains()?.get("state_runs_disabled").unwrap_or_default().one_or_many();
    if let Some(pattern) =
        disabled.iter().find(|pattern| glob::matches(&pattern.to_str(), &function()))
    {
        bail!("`{}` is disabled; `state.enable {pattern}` allows it again", function());
    }
    let conditions = &scope.settings().run.global_state_conditions;
    if conditions.is_empty() {
        return Ok(None);
    }
    let mut verdicts = Vec::new();
    for condition in ["*", &chunk.state, &function()]
        .into_iter()
        .filter_map(|key| conditions.get(key))
        .flat_map(|list| list.one_or_many())
    {
        verdicts.push(scope.as_subject(|subject| {
            target::matches(&condition.to_str(), target::Kind::Compound, subject)
        })??);
    }
    let refused = !verdicts.is_empty() && !verdicts.contains(&true);
    Ok(refused.then(|| {
        Outcome::pending("Not run: this machine meets none of the `global_state_conditions`")
    }))
}
