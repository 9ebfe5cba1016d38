use std::sync::OnceLock;
use std::time::Duration;

use salar_data::{Args, Arguments, Map, Result, Value, bail, error, json, map};
use salar_engine::{Call, Function, Module, Scope, function};

use crate::MasterData;
use crate::job::Answer;

pub const MODULE: Module = Module::new("state", "Orchestration, and the event bus.").functions(&[
    function::<Events>("event").reads(),
    function::<Orchestrate<false>>("orch"),
    function::<Orchestrate<true>>("orch_show_sls").reads(),
    function::<Orchestrate<false>>("orchestrate"),
    function::<Orchestrate<true>>("orchestrate_show_sls").reads(),
    function::<Single>("orchestrate_single"),
    function::<Orchestrate<false>>("sls"),
]);

/// Runs on the master, beside any other run.
fn apply(cx: &Call, function: &str, args: Args) -> Result<Value> {
    let Answer { value, retcode } =
        Answer::new(cx.call(function, args.with("concurrent", true))?, cx.retcode());
    let retcode = retcode.min(1);
    cx.set_retcode(retcode);
    Ok(map! { "data" => map! { cx.id() => value }, "outputter" => "highstate", "retcode" => retcode }.into())
}

/// Apply SLS files on the master, whose `salt.*` states direct the minions. It takes no state lock. `orchestrate_show_sls` only compiles them.
#[derive(Arguments)]
struct Orchestrate<const SHOW: bool> {
    /// SLS names.
    mods: Value,
    /// The environment of the file roots.
    #[arg(default = "base")]
    saltenv: String,
    /// A dry run.
    test: Option<bool>,
    /// SLS names, or `{id: NAME}` maps, to leave out.
    exclude: Option<Value>,
    /// Data to merge over the master's pillar.
    pillar: Option<Map>,
    /// The one environment of the pillar roots to use.
    pillarenv: Option<String>,
}

impl<const SHOW: bool> Function for Orchestrate<SHOW> {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut args = Args::new()
            .arg(self.mods)
            .with("saltenv", self.saltenv)
            .with("test", self.test)
            .with("pillar", self.pillar)
            .with("pillarenv", self.pillarenv);
        args.named.extend(self.exclude.map(|exclude| ("exclude".into(), exclude)));
        if !SHOW {
            return apply(cx, "state.sls", args);
        }
        Ok(map! { cx.id() => cx.call("state.show_sls", args)? }.into())
    }
}

/// Apply one state on the master.
#[derive(Arguments)]
struct Single {
    /// The state, such as `salt.function`.
    fun: String,
    /// Its name.
    name: Value,
    /// Its other arguments, and `test` and `pillar`.
    #[arg(extra)]
    extra: Map,
}

impl Function for Single {
    fn call(self, cx: &Call) -> Result<Value> {
        apply(cx, "state.single", Args::from_map(&self.extra).arg(self.fun).arg(self.name))
    }
}

#[derive(Default)]
struct Printer(OnceLock<fn(&str) -> Result<bool>>);

/// Lets `state.event` print. `print` says whether anyone still reads.
pub(super) fn print_events_with(scope: &Scope, print: fn(&str) -> Result<bool>) {
    scope.cache::<Printer>().0.get_or_init(|| print);
}

/// Print events as they come: the tag, a tab, and the data as JSON.
#[derive(Arguments)]
struct Events {
    /// A glob of tags.
    #[arg(default = "*")]
    tagmatch: String,
    /// End after this many. Below zero, never.
    #[arg(default = "-1")]
    count: i64,
    /// Print nothing, and only wait.
    #[arg(default)]
    quiet: bool,
    /// Indent the JSON.
    #[arg(default)]
    pretty: bool,
    /// Whose bus it is. Only `master` has one.
    #[arg(default = "master")]
    node: String,
}

impl Function for Events {
    fn call(self, cx: &Call) -> Result<Value> {
        let print = cx.cache::<Printer>().0.get().copied();
        if self.node != "master" {
            bail!("`node` can only be `master`");
        }
        if print.is_none() && (!self.quiet || self.count < 0) {
            return Err(error!("there is nowhere to print events here")
                .hint("pass `quiet=True` and a `count`"));
        }
        let mut client = MasterData::of(cx)?.connect()?;
        client.watch(&self.tagmatch)?;
        log::info!("watching `{}`", self.tagmatch);
        let style = json::Style {
            sort_keys: self.pretty,
            ..if self.pretty { json::Style::indented(4) } else { json::Style::default() }
        };
        let mut left = self.count;
        while left != 0 {
            let Some(event) = client.next_event(Duration::MAX)? else { continue };
            left = left.saturating_sub(1);
            let data = json::dump(&event.data, &style)
                .or_else(|_| json::dump(&event.data.to_str().into(), &style))?;
            if let Some(print) = print.filter(|_| !self.quiet)
                && !print(&format!("{}\t{data}\n", event.tag))?
            {
                break;
            }
        }
        Ok(Value::None)
    }
}
