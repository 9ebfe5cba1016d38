//! Running whole templates: the first one, includes and imports.

use std::sync::Arc;

use salar_data::{Args, Error, Object, Result, Str, Value, error};

use super::{Context, Frame, Loaded, Named, Output, State, Variables};
use crate::objects::Undefined;
use crate::python;
use crate::syntax::ast::{Expr, Import, Imported, Include, Locals, Span};

/// An imported template: its variables and macros, and the text that it rendered.
pub struct Module {
    exports: salar_data::Map,
    output: Output,
}

impl Module {
    pub(super) fn of_text(output: Output) -> Value {
        Value::Object(Arc::new(Self { exports: salar_data::Map::new(), output }))
    }

    pub fn output(&self) -> &Output {
        &self.output
    }
}

impl Object for Module {
    fn type_name(&self) -> &'static str {
        "TemplateModule"
    }

    fn text(&self) -> Result<String> {
        Ok(self.output.text.clone())
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        self.exports.get(name)
    }
}

fn not_found(names: &[Value]) -> Error {
    let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() {
        error!("the list of templates is empty")
    } else {
        error!("there is no template {}", names.join(" or "))
    }
}

impl State<'_> {
    /// Runs a template and those that it extends, and then inspects what it has assigned.
    pub(super) fn run_template<T>(
        &mut self,
        template: usize,
        given: Variables,
        out: &mut Output,
        inspect: impl FnOnce(&Named<(Value, bool)>) -> T,
    ) -> Result<T> {
        let was_muted = out.is_muted;
        let context = Context { given, lineage: vec![template], ..Context::default() };
        let result = self.in_context(context, |state, context| {
            let mut generation = 0;
            while let Some(&template) = state.contexts[context].lineage.get(generation) {
                out.is_muted = false;
                let parsed = state.templates[template].template.clone();
                let frame = Frame { template, context, ..Frame::default() };
                let routine = &parsed.routine;
                state
                    .in_frame(frame, routine.slots, |state| state.run_scope(&routine.scope, out))?;
                generation += 1;
            }
            Ok(inspect(&state.contexts[context].assigned))
        });
        out.is_muted = was_muted;
        result
    }

    fn load(&mut self, name: &Str) -> Result<Option<usize>> {
        if let Some(index) = self.template_names.get(name) {
            return Ok(Some(*index));
        }
        let Some(template) = self.host.load(name)? else { return Ok(None) };
        self.template_names.insert(name.clone(), self.templates.len());
        self.templates.push(Loaded { template, module: None });
        Ok(Some(self.templates.len() - 1))
    }

    /// Loads the template that an expression names.
    pub(super) fn require(&mut self, name: &Expr, how: &str) -> Result<usize> {
        let value = self.evaluate(name)?;
        python::expect_str(&value)
            .and_then(|text| {
                self.load(text)?.ok_or_else(|| not_found(std::slice::from_ref(&value)))
            })
            .map_err(|error| error.via(how, self.location(name.span)))
    }

    pub(super) fn include(
        &mut self,
        include: &Include,
        span: Span,
        out: &mut Output,
    ) -> Result<()> {
        let names = match self.evaluate(&include.template)? {
            Value::Str(name) => vec![name.into()],
            other => python::members(crate::objects::defined(&other)?)?,
        };
        let mut attempt = || {
            for name in names.iter().filter(|name| name.as_object::<Undefined>().is_none()) {
                let Some(template) = self.load(python::expect_str(name)?)? else { continue };
                return match &include.context {
                    Some(locals) => {
                        self.run_template(template, self.context_with(locals), out, |_| ())
                    }
                    None => {
                        let module = self.module(template, None)?;
                        self.emit(&Value::Object(module), span, out)
                    }
                };
            }
            if include.ignore_missing { Ok(()) } else { Err(not_found(&names)) }
        };
        attempt().map_err(|error| error.via("included from", self.location(include.template.span)))
    }

    fn module(&mut self, template: usize, locals: Option<&Locals>) -> Result<Arc<Module>> {
        let given = match (locals, &self.templates[template].module) {
            (Some(locals), _) => self.context_with(locals),
            (None, Some(module)) => return Ok(module.clone()),
            (None, None) => self.host.globals(),
        };
        let mut output = Output::traced();
        let exports = self.run_template(template, given, &mut output, |assigned| {
            let exported = assigned.iter().filter(|(_, (_, is_exported))| *is_exported);
            exported.map(|(name, (value, _))| (name, value)).collect()
        })?;
        self.spend(output.text.len() / crate::limits::BYTES_A_STEP)?;
        let module = Arc::new(Module { exports, output });
        if locals.is_none() {
            self.templates[template].module = Some(module.clone());
        }
        Ok(module)
    }

    pub(super) fn import(&mut self, import: &Import, span: Span) -> Result<()> {
        let template = self.require(&import.template, "imported from")?;
        let traced = |state: &Self, error: Error| error.via("imported from", state.location(span));
        let module = self.module(template, import.context.as_ref()).map_err(|e| traced(self, e))?;
        match &import.imported {
            Imported::Module(variable) => self.set(variable, Value::Object(module), false),
            Imported::Filtered(variable, filter) => {
                let value = filter(self, Value::Object(module), Args::new());
                self.set(variable, value.map_err(|error| traced(self, error))?, true);
            }
            Imported::Names(names) => {
                for (name, variable) in names {
                    let value = module.attribute(name).unwrap_or_else(|| {
                        let file = &self.templates[template].template.source.name;
                        self.undefined(format!("{file} does not define `{name}`"))
                    });
                    self.set(variable, value, false);
                }
            }
        }
        Ok(())
    }
}
