//! `extends`, blocks, `super` and `self`.

use std::sync::Arc;

use salar_data::{Args, Object, Result, Str, Value, bail};

use super::{Closure, Context, Frame, Output, State};
use crate::python;
use crate::syntax::ast::{Expr, Slot};

/// The `self` object of a template, whose attributes are the blocks.
struct Blocks(Closure);

/// A handle calls one template's version of a block as a function.
pub struct BlockHandle {
    closure: Closure,
    name: Str,
    /// The search for it starts this far up the lineage.
    generation: usize,
}

impl Object for Blocks {
    fn type_name(&self) -> &'static str {
        "TemplateReference"
    }
}

impl Object for BlockHandle {
    fn type_name(&self) -> &'static str {
        "BlockReference"
    }

    fn is_callable(&self) -> bool {
        true
    }
}

/// A version of a block.
struct Found {
    generation: usize,
    template: usize,
    index: usize,
}

impl State<'_> {
    pub(super) fn extend(&mut self, parent: &Expr, out: &mut Output) -> Result<()> {
        if out.is_muted {
            bail!("the template extends more than one other");
        }
        let parent = self.require(parent, "extended by")?;
        let context = self.frame().context;
        let lineage = &mut self.contexts[context].lineage;
        if lineage.len() >= crate::limits::CALLS {
            bail!("templates extend each other more than {} levels deep", crate::limits::CALLS);
        }
        lineage.push(parent);
        out.is_muted = true;
        Ok(())
    }

    fn find_block(&self, context: usize, name: &str, from: usize) -> Option<Found> {
        let mut lineage = self.contexts[context].lineage.iter().enumerate().skip(from);
        lineage.find_map(|(generation, &template)| {
            let blocks = &self.templates[template].template.blocks;
            let index = blocks.iter().position(|block| block.name == name)?;
            Some(Found { generation, template, index })
        })
    }

    pub(super) fn block(
        &mut self,
        index: usize,
        locals: Option<&[(Str, Slot)]>,
        out: &mut Output,
    ) -> Result<()> {
        let Frame { template, context, .. } = *self.frame();
        let name = self.templates[template].template.blocks[index].name.clone();
        let Some(locals) = locals else { return self.run_block(context, &name, 0, out) };
        let (given, lineage) = (self.context_with(locals), self.contexts[context].lineage.clone());
        let scoped = Context { given, lineage, ..Context::default() };
        self.in_context(scoped, |state, context| state.run_block(context, &name, 0, out))
    }

    fn run_block(
        &mut self,
        context: usize,
        name: &Str,
        from: usize,
        out: &mut Output,
    ) -> Result<()> {
        let Some(Found { generation, template, index }) = self.find_block(context, name, from)
        else {
            bail!("no parent template has a block named `{name}`");
        };
        let parsed = self.templates[template].template.clone();
        let block = &parsed.blocks[index];
        if block.required && from == 0 {
            bail!("the required block `{name}` is not filled in");
        }
        let frame = Frame { template, context, ..Frame::default() };
        self.in_frame(frame, block.routine.slots, |state| {
            state.enter(&block.routine.scope);
            if let Some(variable) = &block.parent {
                let closure = state.capture();
                let parent =
                    state.block_handle(closure, name, generation + 1).unwrap_or_else(|| {
                        state.undefined(format!("no parent template has a block named `{name}`"))
                    });
                state.write(variable.slot, parent);
            }
            state.run(&block.routine.scope.body, out).map(|_| ())
        })
    }

    pub(super) fn blocks_handle(&mut self) -> Value {
        Value::Object(Arc::new(Blocks(self.capture())))
    }

    fn block_handle(&self, closure: Closure, name: &Str, from: usize) -> Option<Value> {
        let generation =
            self.find_block(self.inside(closure).ok()?.context, name, from)?.generation;
        Some(Value::Object(Arc::new(BlockHandle { closure, name: name.clone(), generation })))
    }

    /// Evaluates `self.name` and `super.super`.
    pub(super) fn block_attribute(&self, subject: &Value, name: &Str) -> Option<Value> {
        if let Some(Blocks(closure)) = subject.as_object() {
            return self.block_handle(*closure, name, 0);
        }
        let block = subject.as_object::<BlockHandle>().filter(|_| name == "super")?;
        self.block_handle(block.closure, &block.name, block.generation + 1)
    }

    pub(super) fn call_block(&mut self, block: &BlockHandle, args: Args) -> Result<Value> {
        python::bind(args, [], [])?;
        let (context, mut out) = (self.inside(block.closure)?.context, Output::default());
        self.run_block(context, &block.name, block.generation, &mut out)?;
        self.made(self.captured(out))
    }
}
