pub mod table;

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function, Module, function};
use table::{Alias, Aliases, Target};

pub const MODULE: Module = Module::new(
    "aliases",
    "The mail aliases in `/etc/aliases`, or in the file that the setting `aliases.file` names.",
)
.functions(&[
    function::<GetTarget>("get_target").reads(),
    function::<HasTarget>("has_target").reads(),
    function::<ListAliases>("list_aliases").reads(),
    function::<RmAlias>("rm_alias"),
    function::<SetTarget>("set_target"),
]);

fn open(cx: &Call) -> Result<Aliases> {
    Aliases::open(cx, cx.host)
}

fn settle(cx: &Call, alias: &Alias, target: Option<&Target>) -> Result<Value> {
    let aliases = open(cx)?;
    if !aliases.is_settled(alias, target) {
        aliases.save(&cx.host_mut()?, alias, target)?;
    }
    Ok(true.into())
}

/// Return the target of each alias.
#[derive(Arguments)]
struct ListAliases;

impl Function for ListAliases {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Value::Map(open(cx)?.all().collect()))
    }
}

/// Return the target of an alias, or empty text.
#[derive(Arguments)]
struct GetTarget {
    /// The alias.
    alias: Str,
}

impl Function for GetTarget {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(open(cx)?.target(&self.alias).unwrap_or_default().into())
    }
}

/// Tell whether an alias has just this target.
#[derive(Arguments)]
struct HasTarget {
    /// The alias.
    alias: Str,
    /// The target, or a list of them.
    target: Target,
}

impl Function for HasTarget {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok((open(cx)?.target(&self.alias) == Some(&self.target.0)).into())
    }
}

/// Set the target of an alias. Returns true.
#[derive(Arguments)]
struct SetTarget {
    /// The alias.
    alias: Alias,
    /// The target, or a list of them.
    target: Target,
}

impl Function for SetTarget {
    fn call(self, cx: &Call) -> Result<Value> {
        settle(cx, &self.alias, Some(&self.target))
    }
}

/// Remove an alias. Returns true.
#[derive(Arguments)]
struct RmAlias {
    /// The alias.
    alias: Alias,
}

impl Function for RmAlias {
    fn call(self, cx: &Call) -> Result<Value> {
        settle(cx, &self.alias, None)
    }
}
