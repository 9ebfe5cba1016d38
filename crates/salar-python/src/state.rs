//! Custom states.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use parking_lot::Mutex;
use salar_compile::{Requisite, is_keyword};
use salar_config::{Overrides, RunSettings};
use salar_data::{Error, Map, Result, Role, Str, Value, bail, error, map};
use salar_engine::source::{AnyFunction, AnyState, Depth, Effect, Invocation, Invoked, Kind};
use salar_engine::source::{Unreadable, is_guard_option};
use salar_engine::{Outcome, StateEntry, Step, Verdict};

use crate::Custom;
use crate::callbacks::{Frame, field};
use crate::callee::Callee;

/// A state that the tree's Python has, or whose `watch` it answers. Unlike a built-in state, it
/// reads `test` for itself.
pub(crate) struct CustomState {
    pub callee: Option<Callee>,
    /// The built-in state, where the tree has only the `mod_watch` of its module.
    pub built_in: Option<&'static StateEntry>,
}

impl AnyState for CustomState {
    fn takes(&self, argument: &str) -> bool {
        match &self.callee {
            Some(callee) => callee.parameters().iter().any(|(name, _)| name == argument),
            None => self.built_in.is_some_and(|entry| entry.takes(argument)),
        }
    }

    fn bridged_package(&self) -> Option<Str> {
        self.callee.as_ref()?.file.package.clone()
    }

    fn makes(&self, step: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![step.chunk.name.to_string().into()])
    }

    fn invoke(&self, invocation: Invocation) -> Result<Result<Invoked>, Unreadable> {
        invoke(invocation)
    }
}

fn invoke(mut call: Invocation) -> Result<Result<Invoked>, Unreadable> {
    let (step, chunk) = (call.step, call.step.chunk);
    let function = if call.react { "mod_watch" } else { &chunk.function };
    let found = Custom::of(step).find_anywhere(Kind::State, &chunk.state, function);
    let Some(callee) = found.map_err(Unreadable::Wrong)? else {
        // The tree has only the state or only `mod_watch`, and leaves the other to the built-in
        // module.
        let built_in = step.modules().built_in().state(&chunk.state, &chunk.function);
        return built_in.map_err(Unreadable::Wrong)?.invoke(call);
    };
    let low = chunk.whole_low();
    if call.react {
        let watched: Value = step.triggers().map(|chunk| chunk.whole_low()).collect();
        low.update(&map! { "fun" => "mod_watch", "sfun" => &chunk.function });
        low.insert("__reqs__", map! { "watch" => watched });
        call.args = call.args.with("sfun", &chunk.function).with("__reqs__", low.get("__reqs__"));
    }
    if !call.react
        && matches!(call.depth, Depth::Check | Depth::Apply)
        && let Err(error) = aggregate(&callee, &mut call, &low)
    {
        return Ok(Err(error));
    }
    let kwargs = bind(&callee, &call, &low).map_err(Unreadable::Unknown)?;
    if matches!(call.depth, Depth::Read | Depth::Validate) {
        return Ok(Ok(Invoked { outcome: Outcome::success(""), effects: Vec::new() }));
    }
    Ok(run(&callee, step, call.depth == Depth::Check, kwargs, low))
}

/// `mod_aggregate` sets this on each state whose work it has taken over.
const MARK: &str = "__agg__";

/// The states of a run that have that mark.
#[derive(Default)]
struct Aggregated(Mutex<HashSet<[Str; 4]>>);

/// Lets the `mod_aggregate` of a tree's module change the state's arguments, if the state asks for that.
fn aggregate(callee: &Callee, call: &mut Invocation, low: &Map) -> Result<()> {
    let step = call.step;
    let is_offered = callee.file.package.is_none() && callee.file.may_have("mod_aggregate");
    let Some((chunks, running)) = is_offered.then(|| step.aggregable()).flatten() else {
        return Ok(());
    };
    let (taken, key) = (step.shared::<Aggregated>(), |chunk: &Map| {
        ["state", "__id__", "name", "fun"].map(|it| chunk.get(it).unwrap_or_default().to_str())
    });
    if taken.0.lock().contains(&key(low)) {
        return Ok(());
    }
    chunks
        .iter()
        .filter(|it| taken.0.lock().contains(&key(it)))
        .for_each(|it| drop(it.insert(MARK, true)));
    let own = chunks.iter().position(|it| key(it) == key(low));
    let fields = map! { "own" => own, "chunks" => chunks, "running" => running, "saltenv" => step.saltenv() };
    let reply = callee.ask(&Frame::new(step, step.host, None), "aggregate", fields)?;
    let marked = field::<Vec<Map>>(&reply, "chunks")?.into_iter().filter(|it| it.is_on(MARK));
    taken.0.lock().extend(marked.map(|it| key(&it)).filter(|it| *it != key(low)));
    let changed: Map = field(&reply, "low")?;
    for (name, value) in changed.entries().iter() {
        let name = name.to_str();
        if !is_keyword(&name) && low.get(&name).as_ref() != Some(value) {
            call.args.take(&name);
            call.args.named.push((name.clone(), value.clone()));
            low.insert(name, value);
        }
    }
    Ok(())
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
    let settings = step.settings().with(&Overrides::new().set(RunSettings::TEST, dry))?;
    let (scope, host) = (&step.with_settings(settings), step.host);
    let fields = map! { "kwargs" => kwargs, "low" => low, "saltenv" => step.saltenv(), "umask" => host.umask() };
    if !dry {
        step.before_change();
    }
    let reply = callee.ask(&Frame::new(scope, host, Some(step)), "state", fields);
    if !dry {
        host.forget_accounts();
        scope.invalidate_sources();
    }
    let reply = reply?;
    let outcome = outcome(step, &field(&reply, "value")?).map_err(|error| {
        error.context(format_args!("`{}` of {}", callee.name, callee.file.address()))
    })?;
    let is_pending = outcome.result == Verdict::Pending;
    let effects = if is_pending { vec![Effect::Unpredictable] } else { Vec::new() };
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
    let (mut result, mut comments) = (Verdict::from_salt(&result), lines(comment));
    for part in returned.get("sub_state_run").unwrap_or_default().one_or_many() {
        // Salt lists each part as a result of its own. Here a part must not be the only one to know of a change.
        if let Some(Value::Map(own)) =
            part.get("changes").filter(|it| it.is_truthy() && changes.is_empty())
        {
            changes.update(&own);
            if result == Verdict::Success {
                result = Verdict::from_salt(&part.get("result").unwrap_or_default());
            }
        }
        if part.get("result").is_some_and(|result| result.as_bool() == Some(false)) {
            result = Verdict::Failure;
            comments.extend(lines(part.get("comment").unwrap_or_default()));
        }
    }
    Ok(Outcome::new(result, comments.join("\n")).changes(changes).named(name))
}
