use salar_data::{Args, Arguments, Map, Result, Value, bail, map, merge};
use salar_engine::{Call, Caller, Function, Module, Scope, function};

use crate::fields::Fields;
use crate::job::Target;
use crate::master::mine::{CONTENT, GUARDED};
use crate::wire::messages::{DeleteFromMine, FlushMine, GetMine, Message, UpdateMine};

pub const MODULE: Module =
    Module::new("mine", "What minions publish for each other.").functions(&[
        function::<Delete>("delete"),
        function::<Flush>("flush"),
        function::<Get>("get").pure(),
        function::<Send>("send"),
        function::<Update>("update"),
        function::<Valid>("valid").reads(),
    ]);

/// With no master, each id's entries are kept under this name on the machine itself.
const LOCAL: &str = "mine.v1";

/// Sends a change to the master, or with none, makes it in the machine's own entries.
fn change(scope: &Scope, request: impl Message, locally: impl FnOnce(&Map)) -> Result<Value> {
    match scope.mine(request.into_map())? {
        Some(reply) if reply == "" => bail!("the master did not take it; its log has the cause"),
        Some(_) => Ok(true.into()),
        None => scope.edit_stored(LOCAL, |all| {
            let own = all.map(&scope.id());
            locally(&own);
            all.insert(scope.id(), own);
            true.into()
        }),
    }
}

fn publish(scope: &Scope, entries: Map) -> Result<Value> {
    change(scope, UpdateMine { entries: entries.clone(), clear: false }, |own| own.update(&entries))
}

/// Calls the function of an entry. `args` may hold `mine_function` and who may read the result.
fn entry(cx: &Call, name: &str, mut args: Args) -> Result<Value> {
    let function = args.take("mine_function").map_or(name.into(), |function| function.to_str());
    let (readers, kind) =
        (args.take("allow_tgt").filter(Value::is_truthy), args.take("allow_tgt_type"));
    let value = Call::changing(cx, &cx.host_mut()?, Caller::State).call(&function, args)?;
    let Some(readers) = readers else { return Ok(value) };
    let guarded = map! { CONTENT => value, GUARDED => 1, "allow_tgt" => readers };
    if let Some(kind) = kind.filter(Value::is_truthy) {
        guarded.insert("allow_tgt_type", kind);
    }
    Ok(guarded.into())
}

/// Return what the targeted minions have published, by id. With no master, only this machine has.
#[derive(Arguments)]
struct Get {
    /// The target expression. Pillar is compared exactly.
    tgt: Value,
    /// The entry. With several, the result is by entry first.
    fun: Value,
    /// How the expression is read.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
    /// Leave out this minion's own.
    #[arg(default)]
    exclude_minion: bool,
}

impl Get {
    fn own_entries(&self, cx: &Call) -> Result<Map> {
        let (found, own) = (Map::new(), cx.stored(LOCAL)?.map(&cx.id()));
        let is_meant =
            || cx.call_built_in(&format!("match.{}", self.tgt_type), Args::new().arg(&self.tgt));
        if own.is_empty() || !is_meant()?.is_truthy() {
            return Ok(found);
        }
        let names = self.fun.one_or_many().iter().map(Value::to_str).collect::<Vec<_>>().join(",");
        for (name, value) in names.split(',').filter_map(|name| Some((name, own.get(name)?))) {
            let by_id =
                map! { cx.id() => value.get(GUARDED).and(value.get(CONTENT)).unwrap_or(value) };
            if self.fun.as_list().is_none() && !names.contains(',') {
                return Ok(by_id);
            }
            found.insert(name, by_id);
        }
        Ok(found)
    }
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        let request = Target::new(self.tgt.clone(), &self.tgt_type)?.to_map();
        request.update(&GetMine { names: self.fun.clone() }.into_map());
        let found = match cx.mine(request)? {
            Some(Value::Map(found)) => found,
            Some(_) => bail!("the master could not read the mine; its log has the cause"),
            None => self.own_entries(cx)?,
        };
        if self.exclude_minion {
            found.remove(cx.id().as_str());
        }
        Ok(found.into())
    }
}

/// Call a function, and publish what it returns.
#[derive(Arguments)]
struct Send {
    /// The entry, and unless there is a `mine_function`, the function.
    name: String,
    /// The function's arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Its named arguments; also `mine_function`, and `allow_tgt` and `allow_tgt_type` for who may read it.
    #[arg(extra)]
    kwargs: Map,
}

impl Function for Send {
    fn call(self, cx: &Call) -> Result<Value> {
        let value =
            entry(cx, &self.name, Args { positional: self.args, ..Args::from_map(&self.kwargs) })?;
        publish(cx, map! { self.name => value })
    }
}

/// Publish the entries of `mine_functions`. One that fails is logged, and keeps its last value.
#[derive(Arguments)]
struct Update {
    /// Remove this minion's other entries.
    #[arg(default)]
    clear: bool,
    /// In place of those of the configuration, grains and pillar.
    #[arg(default)]
    mine_functions: Value,
}

impl Function for Update {
    fn call(self, cx: &Call) -> Result<Value> {
        let definitions = match self.mine_functions {
            Value::Map(given) if !given.is_empty() => given,
            Value::List(names) if !names.is_empty() => {
                names.items().iter().map(|name| (name, ())).collect()
            }
            _ => configured(cx)?,
        };
        if definitions.is_empty() {
            return Ok(Value::None);
        }
        let data = Map::new();
        for (name, definition) in definitions.entries().iter() {
            let args =
                definition.one_or_many().into_iter().fold(Args::new(), |args, item| match item {
                    Value::Map(named) => named
                        .entries()
                        .iter()
                        .fold(args, |args, (key, value)| args.with(&key.to_str(), value)),
                    empty if empty == "" && definition.as_list().is_none() => args,
                    positional => args.arg(positional),
                });
            match entry(cx, &name.to_str(), args) {
                Ok(value) => drop(data.insert(name, value)),
                Err(error) => {
                    log::error!("the mine entry `{name}` was not updated: {error}");
                    cx.set_retcode(1);
                }
            }
        }
        // Salt 3008 stores nothing when it is asked to clear as well.
        self.clear.then(|| Flush {}.call(cx)).transpose()?;
        publish(cx, data)
    }
}

/// Returns the `mine_functions` of pillar, grains and the configuration together.
fn configured(cx: &Call) -> Result<Map> {
    let (all, own) = (Map::new(), cx.settings().modules.mine_functions.clone());
    for source in [cx.pillar()?.map("mine_functions"), cx.grains()?.map("mine_functions"), own] {
        all.update(&merge::replica(&source)?);
    }
    Ok(all)
}

/// Return the entries of `mine_functions` whose functions exist, or null if there are no entries.
#[derive(Arguments)]
struct Valid {}

impl Function for Valid {
    fn call(self, cx: &Call) -> Result<Value> {
        let (all, valid) = (configured(cx)?, Map::new());
        for (name, definition) in all.entries().iter() {
            let items = definition.one_or_many();
            let function = items.iter().find_map(|item| item.get("mine_function"));
            if cx.modules().function(&function.as_ref().unwrap_or(name).to_str()).is_err() {
                continue;
            }
            let (named, positional): (Vec<_>, Vec<_>) =
                items.into_iter().partition(|it| it.as_map().is_some());
            let pairs = named
                .iter()
                .filter_map(Value::as_map)
                .flat_map(|named| Args::from_map(named).named);
            let pairs = pairs.filter(|(key, _)| {
                !["mine_function", "allow_tgt", "allow_tgt_type"].contains(&key.as_str())
            });
            let arguments: Value = positional
                .into_iter()
                .chain(pairs.map(|(key, it)| map! { key => it }.into()))
                .collect();
            valid.insert(
                name,
                function
                    .map_or(definition.clone(), |function| map! { function => arguments }.into()),
            );
        }
        Ok(if all.is_empty() { Value::None } else { valid.into() })
    }
}

/// Remove one of this minion's entries.
#[derive(Arguments)]
struct Delete {
    /// The entry.
    fun: String,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        change(cx, DeleteFromMine { name: self.fun.clone() }, |own| {
            drop(own.remove(self.fun.as_str()))
        })
    }
}

/// Remove all of this minion's entries.
#[derive(Arguments)]
struct Flush {}

impl Function for Flush {
    fn call(self, cx: &Call) -> Result<Value> {
        change(cx, FlushMine {}, |own| own.edit(|entries| entries.retain(|_, _| false)))
    }
}
