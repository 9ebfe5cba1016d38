//! A request is a run that has been planned, and waits for someone to start it.

use salar_data::{Args, Arguments, FromValue, Map, Result, Str, Value, map};
use salar_engine::{Call, Function, Output, RunFunction};

const REQUESTS: &str = "requests.v1";

fn apply(cx: &Call, mods: &Value, arguments: &Map) -> Result<Output> {
    let args = Args::from_map(arguments);
    let args = if mods.is_none() { args } else { args.with("mods", mods) };
    cx.enter("state.apply", cx.modules().built_in().function("state.apply")?, args)
}

/// Make a dry run, and keep its arguments for `state.run_request`. They are stored in a file that only this user can read.
#[derive(Arguments)]
pub struct Request {
    /// SLS names or globs. By default, those of the top file.
    #[arg(default)]
    mods: Value,
    /// The request's name.
    #[arg(default = "default")]
    name: Str,
    /// The other arguments of `state.apply`.
    #[arg(extra)]
    kwargs: Map,
}

impl RunFunction for Request {
    fn run(self, cx: &Call) -> Result<Output> {
        cx.before_change()?;
        self.kwargs.insert("test", true);
        let planned = apply(cx, &self.mods, &self.kwargs)?.redacted(cx.secrets());
        let request =
            map! { "test_run" => planned.to_value(), "mods" => self.mods, "kwargs" => self.kwargs };
        cx.edit_stored(REQUESTS, |all| all.insert(self.name, request))?;
        Ok(planned)
    }
}

/// Return the requests by their names, or one of them.
#[derive(Arguments)]
pub struct Check {
    /// The request's name.
    name: Option<Str>,
}

impl Function for Check {
    fn call(self, cx: &Call) -> Result<Value> {
        let all = cx.stored(REQUESTS)?;
        Ok(self.name.map_or_else(|| all.clone().into(), |name| all.get(&name).unwrap_or_default()))
    }
}

/// Drop all requests, or one of them. Returns false if there is none of that name.
#[derive(Arguments)]
pub struct Clear {
    /// The request's name.
    name: Option<Str>,
}

impl Function for Clear {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.before_change()?;
        let clear = |all: &Map| match &self.name {
            Some(name) => all.remove(name.as_str()).is_some(),
            None => {
                all.edit(|entries| entries.retain(|_, _| false));
                true
            }
        };
        cx.edit_stored(REQUESTS, clear).map(Value::from)
    }
}

/// Apply what `state.request` has planned, and drop that request. A machine that has no request at
/// all returns an empty map.
#[derive(Arguments)]
pub struct Run {
    /// The request's name.
    #[arg(default = "default")]
    name: Str,
    /// Arguments of `state.apply`, in place of those of the request.
    #[arg(extra)]
    kwargs: Map,
}

impl RunFunction for Run {
    fn run(self, cx: &Call) -> Result<Output> {
        cx.before_change()?;
        let requests = cx.stored(REQUESTS)?;
        if requests.is_empty() && self.name == "default" {
            return Ok(Value::from(Map::new()).into());
        }
        let Some(Value::Map(request)) = requests.get(&self.name) else {
            salar_data::bail!("there is no request `{}`", self.name);
        };
        let arguments = Map::from_value(request.get("kwargs").unwrap_or_default())?;
        arguments.remove("test");
        arguments.update(&self.kwargs);
        let output = apply(cx, &request.get("mods").unwrap_or_default(), &arguments)?;
        // A run that was only tried, or that did not start, leaves the request standing.
        if matches!(output, Output::Report(_)) && !arguments.is_on("test") {
            cx.edit_stored(REQUESTS, |all| all.remove(self.name.as_str()))?;
        }
        Ok(output)
    }
}
