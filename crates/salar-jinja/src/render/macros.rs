//! Macros, and the bodies of `call` blocks.

use std::sync::Arc;

use salar_data::{Args, Map, Object, Result, Value, bail, error, str_repr};

use super::{Closure, Frame, Output, State};
use crate::syntax::ast;

/// A macro as a value: its definition, and the closure that it was defined in.
pub struct Macro {
    definition: Arc<ast::Macro>,
    closure: Closure,
    autoescape: bool,
}

impl Object for Macro {
    fn type_name(&self) -> &'static str {
        "Macro"
    }

    fn repr(&self) -> String {
        format!("<Macro {}>", str_repr(&self.definition.name))
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        let definition = &self.definition;
        Some(match name {
            "name" => definition.name.clone().into(),
            "arguments" => {
                Value::tuple(definition.parameters.iter().map(|(p, _)| p.name.clone().into()))
            }
            "catch_varargs" => definition.varargs.is_some().into(),
            "catch_kwargs" => definition.kwargs.is_some().into(),
            "caller" => definition.caller.is_some().into(),
            _ => return None,
        })
    }

    fn is_callable(&self) -> bool {
        true
    }
}

impl State<'_> {
    pub(super) fn define(&mut self, definition: &Arc<ast::Macro>) -> Value {
        let (closure, autoescape) = (self.capture(), self.autoescape());
        Value::Object(Arc::new(Macro { definition: definition.clone(), closure, autoescape }))
    }

    pub(super) fn call_macro(&mut self, callee: &Macro, args: Args) -> Result<Value> {
        let frame = Frame { autoescape: callee.autoescape, ..self.inside(callee.closure)? };
        let routine = &callee.definition.routine;
        let mut out = Output::default();
        self.in_frame(frame, routine.slots, |state| {
            state.enter(&routine.scope);
            state.receive(&callee.definition, args)?;
            state.run(&routine.scope.body, &mut out)
        })?;
        self.made(self.captured(out))
    }

    fn receive(&mut self, definition: &ast::Macro, mut args: Args) -> Result<()> {
        let ast::Macro { name, parameters, .. } = definition;
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        for (parameter, _) in parameters {
            if let Some(value) = positional.next().or_else(|| args.take(&parameter.name)) {
                self.write(parameter.slot, value);
            }
        }
        if let Some(variable) = &definition.caller {
            let caller = args.take("caller").filter(|caller| !caller.is_none());
            let absent = || self.undefined("the macro was not called from a `call` block");
            self.write(variable.slot, caller.unwrap_or_else(absent));
        }
        match (&definition.kwargs, args.named.first()) {
            (Some(variable), _) => self.write(variable.slot, Map::from_iter(args.named).into()),
            (None, Some((extra, _)))
                if parameters.iter().any(|(known, _)| known.name == *extra) =>
            {
                bail!("the macro `{name}` is given `{extra}` twice");
            }
            (None, Some((extra, _))) => {
                let known = parameters.iter().map(|(parameter, _)| parameter.name.as_str());
                return Err(
                    error!("the macro `{name}` has no argument `{extra}`").suggest(extra, known)
                );
            }
            (None, None) => {}
        }
        match &definition.varargs {
            Some(variable) => self.write(variable.slot, Value::tuple(positional)),
            None if positional.len() == 0 => {}
            None => bail!("the macro `{name}` takes at most {} arguments", parameters.len()),
        }
        for (parameter, default) in parameters {
            if let (None, Some(default)) = (self.read(parameter.slot), default) {
                let value = self.evaluate(default)?;
                self.write(parameter.slot, value);
            }
        }
        Ok(())
    }
}
