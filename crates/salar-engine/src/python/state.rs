//! Custom states, and the built-in ones that they call through `__states__`.

use salar_compile::Requisite;
use salar_data::{Args, Error, Map, Result, Value, bail, error, map};
use salar_host::HostMut;

use super::callbacks::{Frame, field};
use super::{Callee, Kind};
use crate::invoke::{Depth, Invocation, Invoked, Unreadable};
use crate::outcome::Effect;
use crate::run::{arguments, is_guard_option};
use crate::{Outcome, Role, Signature, StateEntry, Step};

/// Stands for every custom state. Unlike ours, such a state reads `test` for itself.
pub(super) static ENTRY: StateEntry = StateEntry {
    signature: Signature { name: "", doc: "", parameters: Vec::new },
    reacts: true,
    keeps: &[],
    strict: false,
    makes: |step, _| Ok(vec![step.chunk.name.to_string().into()]),
    lane: |_| None,
    invoke,
};

fn invoke(mut call: Invocation) -> Result<Result<Invoked>, Unreadable> {
    let (step, chunk) = (call.step, call.step.chunk);
    let function = if call.react { "mod_watch" } else { &chunk.function };
    let found = step.session.custom().find(Kind::State, &chunk.state, function);
    let Some(callee) = found.map_err(Unreadable::Wrong)? else {
        // It overrides a state of a built-in module, and leaves `watch` to that module.
        let own = step.session.registry().state(&chunk.state, &chunk.function);
        return (own.map_err(Unreadable::Wrong)?.invoke)(call);
    };
    let low = chunk.low.shallow_copy();
    if call.react {
        let watched: Value = step.triggers().map(|chunk| chunk.low.clone()).collect();
        low.update(&map! { "fun" => "mod_watch", "sfun" => &chunk.function });
        low.insert("__reqs__", map! { "watch" => watched });
        call.args = call.args.with("sfun", &chunk.function).with("__reqs__", low.get("__reqs__"));
    }
    let kwargs = bind(&callee, &call, &low).map_err(Unreadable::Unknown)?;
    if matches!(call.depth, Depth::Read | Depth::Validate) {
        return Ok(Ok(Invoked { outcome: Outcome::success(""), effects: Vec::new() }));
    }
    Ok(run(&callee, step, call.depth == Depth::Check, kwargs, low))
}

/// Gives a custom state its own arguments, and those of the engine's keywords that it names.
fn bind(
    callee: &Callee,
    Invocation { step, args, react, .. }: &Invocation,
    low: &Map,
) -> Result<Map> {
    let (parameters, kwargs) = (callee.parameters(), Map::new());
    let takes_any = parameters.iter().any(|(_, role)| *role == Role::Extra);
    let named = parameters.iter().filter(|(_, role)| !matches!(role, Role::Extra | Role::Rest));
    let named: Vec<_> = named.map(|(name, _)| name.as_str()).collect();
    for name in &named {
        if let Some(value) = low.get(name) {
            kwargs.insert(*name, value);
        }
    }
    for (name, value) in &args.named {
        // What the function makes of free keywords is unknown, but it is hardly a guard.
        let is_slip = || step.misspelling_of(name, value, &[]).is_some_and(is_guard_or_requisite);
        if named.contains(&name.as_str()) || (takes_any && !is_slip()) {
            kwargs.insert(name, value);
        } else if !(is_guard_option(step.chunk, name)
            || (*react && ["sfun", "__reqs__"].contains(&&**name)))
        {
            let title = format!("{}.{}", step.chunk.state, callee.name);
            return Err(step.unknown_argument(&title, name, &named));
        }
    }
    Ok(kwargs)
}

fn is_guard_or_requisite(keyword: &str) -> bool {
    let stem = keyword.strip_suffix("_in").unwrap_or(keyword);
    matches!(stem, "onlyif" | "unless") || Requisite::parse(stem).is_some()
}

fn run(callee: &Callee, step: &Step, dry: bool, kwargs: Map, low: Map) -> Result<Invoked> {
    let (session, host) = (&step.session.with_test(dry), &HostMut::new(step.host.clone()));
    let fields = map! { "kwargs" => kwargs, "low" => low, "saltenv" => step.saltenv(), "umask" => host.umask() };
    let reply = callee.ask(&Frame { session, host, step: Some(step) }, "state", fields);
    if !dry {
        host.forget_accounts();
        session.invalidate_sources();
    }
    let reply = reply?;
    let outcome = outcome(step, &field(&reply, "value")?).map_err(|error| {
        error.context(format_args!("`{}` of salt://{}", callee.name, callee.file.name()))
    })?;
    let effects = if outcome.result.is_none() { vec![Effect::Unpredictable] } else { Vec::new() };
    Ok(Invoked { outcome, effects })
}

fn outcome(step: &Step, returned: &Value) -> Result<Outcome> {
    if returned.as_map().is_none() {
        bail!("it returned {}, not a map", returned.kind());
    }
    let field = |name| returned.get(name).ok_or_else(|| error!("what it returned has no `{name}`"));
    let (name, result, comment) = (field("name")?, field("result")?, field("comment")?);
    let Value::Map(changes) = field("changes")? else { bail!("its `changes` are not a map") };
    let lines = |value: Value| value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>();
    for warning in lines(returned.get("warnings").unwrap_or_default()) {
        step.warn(Error::new(warning));
    }
    let (mut result, mut comments) =
        ((!result.is_none()).then(|| result.is_truthy()), lines(comment));
    for part in returned.get("sub_state_run").unwrap_or_default().one_or_many() {
        if part.get("result").is_some_and(|result| result.as_bool() == Some(false)) {
            result = Some(false);
            comments.extend(lines(part.get("comment").unwrap_or_default()));
        }
    }
    Ok(Outcome::new(result, comments.join("\n")).changes(changes).named(name))
}

/// Runs a built-in state for `__states__`. As in Salt, it runs with no guards and no requisites.
pub(super) fn built_in(frame: &Frame, name: &str, mut args: Args) -> Result<Value> {
    let Some(outer) = frame.step else { bail!("only a state can call `__states__`") };
    let (module, function) = name.split_once('.').unwrap_or((name, ""));
    let react = function == "mod_watch";
    let function =
        if react { args.take("sfun").unwrap_or_default().to_str() } else { function.into() };
    let entry = frame.session.registry().state(module, &function)?;

    let name = args.positional.first().or(args.get("name")).cloned().unwrap_or_default();
    let chunk =
        outer.chunk.calling(module.into(), function, name, args.named.into_iter().collect());
    let saltenv = chunk.low.get("saltenv").filter(Value::is_truthy);
    let step = Step {
        session: frame.session,
        chunk: &chunk,
        saltenv: saltenv.map_or_else(|| outer.saltenv.clone(), |name| name.to_str()),
        warnings: Default::default(),
        ..*outer
    };
    let (own, keywords) = arguments(&chunk)?;
    let args = Args { positional: args.positional, ..own };
    let depth = if frame.session.flag("test") { Depth::Check } else { Depth::Apply };
    let invocation = Invocation { step: &step, args, keywords, depth, react, strict: entry.strict };
    let outcome = match (entry.invoke)(invocation) {
        Ok(Ok(invoked)) => invoked.outcome,
        Ok(Err(error)) | Err(Unreadable::Wrong(error) | Unreadable::Unknown(error)) => {
            Outcome::failure(error.to_string())
        }
        Err(Unreadable::Missing(error)) => return Err(error),
    };
    outer.warnings.lock().extend(step.warnings.into_inner());
    let Outcome { result, changes, comment, name, .. } = outcome;
    let name = name.unwrap_or_else(|| chunk.name.clone());
    Ok(map! { "name" => name, "result" => result, "changes" => changes, "comment" => comment }
        .into())
}
