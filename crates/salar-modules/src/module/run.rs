use salar_data::yaml::Spelling;
use salar_data::{Args, Arguments, Error, Map, Result, Role, Str, Value, error, map};
use salar_engine::{Call, Caller, Outcome, Plan, State, Step};
use salar_host::HostMut;

/// Call functions. `module.wait` and `module.watch` call them only when a state under `watch` or `listen` changes.
///
/// In the new style each argument is a function, such as `file.touch`, with a list of its arguments; `:label` after
/// the name tells two calls of one function apart. In the old style `name` is the function, and the other arguments
/// are its own, with `m_` in front of `name`, `names`, `fun`, `state` and `saltenv`.
#[derive(Arguments)]
#[arg(refuse(returner = "give the job a returner with `--return`"))]
pub struct Run<const WAITS: bool> {
    /// In the old style, the function.
    name: Str,
    /// The functions, or in the old style the function's arguments.
    #[arg(extra)]
    kwargs: Map,
}

/// `Work` holds the functions to call, and the name to report.
pub struct Work {
    calls: Vec<Planned>,
    title: Value,
}

/// `Planned` is one function to call, under the key that its result is reported by.
struct Planned {
    key: Str,
    function: Str,
    args: Args,
}

impl<const WAITS: bool> Run<WAITS> {
    fn is_new_style(&self) -> bool {
        !self.kwargs.is_empty() && self.kwargs.keys().iter().all(|key| key.to_str().contains('.'))
    }

    /// Plans the calls. In the new style Salt reports the list of its keyword arguments as the
    /// state's name. In a reaction that list has some of Salt's own, which are `added`.
    fn plan(&self, cx: &Step, added: &[&str]) -> Plan<Work> {
        let keys = self.kwargs.keys().into_iter().chain(added.iter().copied().map(Value::from));
        let title = if self.is_new_style() { keys.collect() } else { Value::from(&self.name) };
        match self.calls(cx) {
            Ok(calls) => {
                let names: Vec<_> =
                    calls.iter().map(|call| format!("`{}`", call.function)).collect();
                let preview =
                    Outcome::pending(format!("Would call {}", names.join(", "))).named(&title);
                Plan::change(Work { calls, title }, preview).unpredictable()
            }
            Err(error) => Plan::settled(Outcome::failure(error.to_string()).named(title)),
        }
    }

    fn calls(&self, cx: &Step) -> Result<Vec<Planned>> {
        if !self.is_new_style() {
            return Ok(vec![self.old_style(cx)?]);
        }
        let call = |(key, given): (&Value, &Value)| {
            let key = key.to_str();
            let function = Str::from(key.split(':').next().unwrap_or_default());
            cx.modules().parameters(&function).map_err(|error| cx.blame(&key, error))?;
            let typed = cx.chunk.as_typed(&key, given.clone(), Spelling::Text);
            let args =
                cx.modules().with_typed_text(&function, arguments(given), &arguments(&typed));
            Ok(Planned { key, function, args })
        };
        self.kwargs.entries().iter().map(call).collect()
    }

    /// Replaces the error when its cause is a stray word beside new-style calls, which makes Salt
    /// take the state for an old-style one.
    fn explain(&self, cx: &Step, error: Error) -> Error {
        let keys: Vec<_> = self.kwargs.keys().iter().map(Value::to_str).collect();
        match keys.iter().find(|key| !key.contains('.')) {
            Some(stray) if keys.iter().any(|key| key.contains('.')) => {
                let error =
                    error!("`{stray}` is neither a function nor an argument of `module.run`");
                cx.blame(stray, error)
            }
            _ => cx.blame("name", error),
        }
    }

    fn old_style(&self, cx: &Step) -> Result<Planned> {
        let parameters =
            cx.modules().parameters(&self.name).map_err(|error| self.explain(cx, error))?;
        let named = || {
            let named =
                parameters.iter().filter(|(_, role)| !matches!(role, Role::Rest | Role::Extra));
            named.map(|(name, _)| name.as_str())
        };
        let mut args = Args::new();
        let mut rest = Vec::new();
        for (key, value) in Args::from_map(&self.kwargs).named {
            let spelling = cx.modules().spelling(&self.name, key.trim_start_matches("m_"));
            let value = cx.chunk.as_typed(&key, value, spelling);
            let name = key
                .strip_prefix("m_")
                .filter(|name| ["name", "names", "fun", "state", "saltenv"].contains(name))
                .unwrap_or(&key);
            match value {
                value if named().any(|known| known == name) => args = args.with(name, value),
                value if parameters.contains(&(name.into(), Role::Rest)) => {
                    rest = value.one_or_many()
                }
                Value::Map(more) if name == "kwargs" => {
                    args.named.extend(Args::from_map(&more).named)
                }
                value => cx.reject_or_warn(&self.name, &key, &value, &Vec::from_iter(named()))?,
            }
        }
        // The parameters in front of the open list must be positional too.
        if !rest.is_empty() {
            let leading = parameters.iter().take_while(|(_, role)| *role != Role::Rest);
            args.positional =
                leading.map(|(name, _)| args.take(name).unwrap_or_default()).chain(rest).collect();
        }
        Ok(Planned { key: "ret".into(), function: self.name.clone(), args })
    }
}

impl<const WAITS: bool> State for Run<WAITS> {
    type Work = Work;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        if WAITS { Ok(Plan::unchanged("No watched state changed")) } else { Ok(self.plan(cx, &[])) }
    }

    fn react(&self, cx: &Step) -> Result<Plan<Work>> {
        Ok(self.plan(
            cx,
            if cx.triggers().next().is_some() { &["sfun", "__reqs__"] } else { &["sfun"] },
        ))
    }

    fn apply(&self, Work { calls, mut title }: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = map! {};
        let mut lines = Vec::new();
        let mut succeeded = true;
        for Planned { key, function, args } in calls {
            let _turn = edits_files(&function).then(|| cx.hold_edits());
            let call = Call::changing(cx, host, Caller::ModuleRun);
            let returned = call.call(&function, args).and_then(|value| value.deep_copy());
            let fault = match &returned {
                Ok(Value::Bool(false)) => Some(format!("`{function}` returned false")),
                // A run that did not compile. Salt takes its list of errors for a success.
                Ok(Value::List(errors)) if call.retcode() != 0 => {
                    Some(errors.items().iter().map(|error| format!("{error}\n")).collect())
                }
                Ok(value) => failure_in(value).map(|why| format!("`{function}` failed: {why}")),
                Err(error) => Some(error.to_string()),
            };
            if returned.is_err() {
                title = Value::from(&self.name);
            }
            let good = fault.is_none();
            succeeded &= good;
            lines.push(fault.unwrap_or_else(|| format!("Called `{function}`")));
            if let Some(value) = returned.ok().filter(|_| good || !self.is_new_style()) {
                changes.insert(key, value);
            }
        }
        Ok(Outcome::new(succeeded, lines.join("\n")).changes(changes).named(title))
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        self.calls(cx).map(drop)
    }

    /// Accepts every extra argument, since each is judged against the function that gets it.
    fn expects(&self, _: &str, _: &Step) -> bool {
        true
    }
}

/// Returns the arguments of a new-style call: each map in the list holds named ones.
fn arguments(list: &Value) -> Args {
    let mut args = Args::new();
    for item in list.one_or_many() {
        match item {
            Value::Map(named) => args.named.extend(Args::from_map(&named).named),
            positional => args.positional.push(positional),
        }
    }
    args
}

/// Tells whether a function may read a file, change a part and write it back.
fn edits_files(function: &str) -> bool {
    const MODULES: [&str; 9] =
        ["aliases", "cron", "file", "grains", "hosts", "ini", "mount", "ssh", "sysctl"];
    function.split_once('.').is_some_and(|(module, _)| MODULES.contains(&module))
}

/// Returns what is said by the first map, at any depth, with a false `result` or a `retcode` other
/// than 0.
fn failure_in(value: &Value) -> Option<String> {
    value.as_map()?.entries().iter().find_map(|(key, member)| {
        let said = || {
            ["comment", "stderr"]
                .into_iter()
                .find_map(|key| value.get(key).filter(Value::is_truthy))
        };
        let why =
            || said().map_or_else(|| format!("its `{key}` is {member}"), |said| said.to_string());
        match key.as_str() {
            Some("result") if member.as_bool() == Some(false) => Some(why()),
            Some("retcode") if member.as_int() != Some(0) => Some(why()),
            _ => failure_in(member),
        }
    })
}
