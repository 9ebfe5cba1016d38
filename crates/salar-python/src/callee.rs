//! One custom function or state, and calls to it.

use std::sync::Arc;

use salar_data::{Args, Map, Result, Role, Str, Value, map};
use salar_engine::source::AnyFunction;
use salar_engine::{Access, Call, Caller, InDryRun, Output, Scope};

use crate::callbacks::{Frame, field};
use crate::{Custom, File};

/// A callee is a function or a state in one of the tree's files.
pub(crate) struct Callee {
    pub file: Arc<File>,
    pub name: Str,
    /// What Python said of it when the file was loaded.
    pub description: Value,
}

/// Returns the fields of a message that calls a function.
pub(crate) fn call_fields(scope: &Scope, Args { positional, named }: &Args) -> Map {
    map! { "args" => positional.clone(), "kwargs" => Map::from_iter(named.clone()), "saltenv" => scope.settings().saltenv() }
}

impl Callee {
    /// Sends Python a message about this callee, and returns the answer.
    pub(crate) fn ask(&self, frame: &Frame, verb: &str, fields: Map) -> Result<Value> {
        fields.update(&map! { "file" => self.file.name(), "name" => &self.name });
        Custom::of(frame.scope).shared.helpers.ask(frame, verb, fields)
    }
}

impl AnyFunction for Callee {
    fn parameters(&self) -> Vec<(Str, Role)> {
        let role = |kind: &Value| match kind.as_str() {
            Some("VAR_POSITIONAL") => Role::Rest,
            Some("VAR_KEYWORD") => Role::Extra,
            _ => Role::Optional { default: "" },
        };
        let all = field::<Map>(&self.description, "parameters").unwrap_or_default().entries();
        all.iter().map(|(name, kind)| (name.to_str(), role(kind))).collect()
    }

    /// Returns [`Access::Changes`]. Nothing tells what a tree's function does, so each counts as
    /// changing.
    fn access(&self) -> Access {
        Access::Changes
    }

    /// Trees ask questions with their own functions. The built-in ones that those call are held back.
    fn in_dry_run(&self) -> InDryRun {
        InDryRun::Runs
    }

    fn call(&self, cx: &Call, args: Args) -> Result<Output> {
        let takes_any = || self.parameters().iter().any(|(_, role)| matches!(role, Role::Extra));
        let args = match cx.asker().filter(|_| cx.caller == Caller::Job && takes_any()) {
            Some(asker) => args.with("__pub_id", asker),
            None => args,
        };
        let reply = self.ask(&Frame::new(cx, cx.host, None), "function", call_fields(cx, &args));
        cx.host.forget_accounts();
        let reply = reply?;
        for pair in args.positional.iter().zip(field::<Vec<Value>>(&reply, "args")?) {
            match pair {
                (given, changed) if *given == changed => {}
                (Value::Map(given), Value::Map(changed)) => {
                    given.edit(|all| all.clone_from(&changed.entries()))
                }
                (Value::List(given), Value::List(changed)) => {
                    given.edit(|all| *all = changed.items())
                }
                _ => {}
            }
        }
        field::<Option<i32>>(&reply, "retcode")?.inspect(|retcode| cx.set_retcode(*retcode));
        field(&reply, "value").map(Output::Value)
    }
}
