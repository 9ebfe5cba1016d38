use salar_data::{Arguments, Map, Result, Value, map};
use salar_engine::{Call, Function, Module, Outcome, Plan, Scope, State, Step, function, state};
use salar_host::HostMut;

use crate::fields::some_of;

pub const MODULE: Module = Module::new("event", "Put events on the master's bus.")
    .functions(&[function::<FireMaster>("fire_master"), function::<Send>("send")])
    .states(&[
        state::<Fire<false>>("fire_master"),
        state::<Fire<false>>("send"),
        state::<Fire<true>>("wait").strict(),
    ])
    .examples(include_str!("event.sls"));

/// Sends an event. Returns false when there is no master.
fn fire(scope: &Scope, tag: &str, data: Value) -> Result<bool> {
    let sent = scope.events().fire(tag, &data)?;
    if !sent {
        log::warn!("there is no master, so the event `{tag}` was not sent");
    }
    Ok(sent)
}

#[derive(Arguments)]
#[arg(refuse(preload = "put it in `data`"))]
struct Content {
    /// What the event carries.
    data: Option<Map>,
    /// Add the environment's variables: all, or those in a list.
    #[arg(default)]
    with_env: Value,
    /// The same for grains.
    #[arg(default)]
    with_grains: Value,
    /// The same for pillar.
    #[arg(default)]
    with_pillar: Value,
    /// Add `saltenv` and `pillarenv`.
    #[arg(default)]
    with_env_opts: bool,
}

impl Content {
    fn gather(&self, scope: &Scope, extra: &Map) -> Result<Value> {
        let sources: [(_, _, &dyn Fn() -> Result<Map>); 3] = [
            ("environ", &self.with_env, &|| Ok(scope.host().environment().into_iter().collect())),
            ("grains", &self.with_grains, &|| scope.grains()),
            ("pillar", &self.with_pillar, &|| scope.pillar()),
        ];
        let all = Map::new();
        for (key, wanted, source) in sources.into_iter().filter(|(_, wanted, _)| wanted.is_truthy())
        {
            all.insert(
                key,
                if wanted.as_bool().is_some() { source()? } else { some_of(&source()?, wanted) },
            );
        }
        if self.with_env_opts {
            let top = &scope.settings().top;
            all.update(
                &map! { "saltenv" => top.saltenv.clone(), "pillarenv" => top.pillarenv.clone() },
            );
        }
        [Some(extra), self.data.as_ref()].into_iter().flatten().for_each(|more| all.update(more));
        Ok(all.into())
    }
}

/// Send an event to the master. Returns false if there is none.
#[derive(Arguments)]
struct Send {
    /// The tag. The master's own, such as `salt/job/...`, are refused.
    tag: String,
    #[arg(flatten)]
    content: Content,
    /// More for it to carry.
    #[arg(extra)]
    extra: Map,
}

impl Function for Send {
    fn call(self, cx: &Call) -> Result<Value> {
        fire(cx, &self.tag, self.content.gather(cx, &self.extra)?).map(Value::from)
    }
}

/// Send any value to the master as an event.
#[derive(Arguments)]
#[arg(refuse(preload = "put it in `data`"))]
struct FireMaster {
    /// What the event carries.
    data: Value,
    /// The tag.
    tag: String,
}

impl Function for FireMaster {
    fn call(self, cx: &Call) -> Result<Value> {
        fire(cx, &self.tag, self.data).map(Value::from)
    }
}

/// Send an event to the master. `event.wait` does so only when a watched state has changed.
#[derive(Arguments)]
struct Fire<const WAITS: bool> {
    /// The tag.
    name: String,
    #[arg(flatten)]
    content: Content,
    /// Report the tag and the data as changes.
    #[arg(default = true)]
    show_changed: bool,
    /// More for it to carry.
    #[arg(extra)]
    extra: Map,
}

impl<const WAITS: bool> Fire<WAITS> {
    fn changes(&self) -> Map {
        if self.show_changed {
            map! { "tag" => &self.name, "data" => self.content.data.clone() }
        } else {
            Map::new()
        }
    }
}

impl<const WAITS: bool> State for Fire<WAITS> {
    type Work = ();
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        if WAITS { Ok(Plan::unchanged("")) } else { self.react(cx) }
    }

    fn react(&self, _: &Step) -> Result<Plan<()>> {
        Ok(Plan::change((), Outcome::pending("The event would be sent").changes(self.changes())))
    }

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        let sent = cx.events().fire(&self.name, &self.content.gather(cx, &self.extra)?)?;
        Ok(Outcome::success(if sent {
            "The event was sent"
        } else {
            "There is no master to send the event to"
        })
        .changes(self.changes()))
    }
}
