//! Walks a template's tree.
//!
//! All frames of a render live in its [`State`], and a macro refers to its surroundings by index.
//! So variables need no locks, and a macro that refers to itself makes no reference cycle.

mod depth;
mod expression;
mod inheritance;
mod loops;
mod macros;
mod modules;
mod output;
mod statement;
mod variables;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::IndexMap;
use salar_data::{Error, Location, Map, Result, Source, Str, Value, bail};

pub(crate) use depth::Depth;
pub use modules::Module;
pub use output::{Output, SourceMap};
pub use variables::Variables;

use crate::objects::{Builtin, Undefined};
use crate::syntax::ast::{Initial, Scope, Slot, Span};
use crate::{Environment, Host, Template, limits};

type Named<T> = IndexMap<Str, T, foldhash::fast::RandomState>;

/// The state of a render in progress, as filters, tests and globals see it.
pub struct State<'a> {
    environment: &'a Environment,
    host: &'a mut dyn Host,
    id: u64,
    templates: Vec<Loaded>,
    template_names: Named<usize>,
    contexts: Vec<Context>,
    frames: Vec<Frame>,
    slots: Vec<Option<Value>>,
    /// The index of the running routine's frame.
    current: usize,
    /// How many values refer to a frame. A frame is freed unless this grew while it ran.
    closures: usize,
    steps: usize,
}

/// A template that has been loaded during a render.
struct Loaded {
    template: Arc<Template>,
    /// A template imported without context runs once.
    module: Option<Arc<Module>>,
}

/// The context of one run of a template is shared with the templates that it extends.
#[derive(Default)]
struct Context {
    given: Variables,
    /// What the top level has assigned, and whether an importer may see it.
    assigned: Named<(Value, bool)>,
    /// This template and those that it extends, in the order that blocks are looked for.
    lineage: Vec<usize>,
}

/// The frame of one running routine.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// The first of its slots.
    base: usize,
    /// The frame in which the routine was defined.
    outer: usize,
    template: usize,
    context: usize,
    autoescape: bool,
}

/// A frame that a value refers to.
#[derive(Clone, Copy)]
struct Closure {
    render: u64,
    frame: usize,
}

impl Environment {
    pub fn render(
        &self,
        template: &Arc<Template>,
        variables: Variables,
        host: &mut dyn Host,
    ) -> Result<String> {
        let mut output = Output::default();
        State::new(self, host).render(template, variables, &mut output)?;
        Ok(output.text)
    }

    /// Renders, and records which part of which template wrote each part of the output.
    pub fn render_traced(
        &self,
        template: &Arc<Template>,
        variables: Variables,
        host: &mut dyn Host,
    ) -> Result<Output> {
        let mut output = Output::traced();
        State::new(self, host).render(template, variables, &mut output)?;
        Ok(output)
    }
}

impl<'a> State<'a> {
    fn new(environment: &'a Environment, host: &'a mut dyn Host) -> Self {
        static RENDERS: AtomicU64 = AtomicU64::new(0);
        Self {
            environment,
            host,
            id: RENDERS.fetch_add(1, Ordering::Relaxed),
            templates: Vec::new(),
            template_names: Named::default(),
            contexts: Vec::new(),
            frames: vec![Frame::default()],
            slots: Vec::with_capacity(24),
            current: 0,
            closures: 0,
            steps: 0,
        }
    }

    fn render(
        mut self,
        template: &Arc<Template>,
        given: Variables,
        out: &mut Output,
    ) -> Result<()> {
        out.text.reserve(template.source.text.len() * 2);
        self.templates.push(Loaded { template: template.clone(), module: None });
        self.run_template(0, given, out, |_| ())
            .map_err(|error| error.at(Location::new(&template.source, 0..0)))
    }

    pub fn host(&self) -> &dyn Host {
        self.host
    }

    pub fn environment(&self) -> &'a Environment {
        self.environment
    }

    /// Returns the variables that the running template was given or has set at its top level.
    pub fn variables(&self) -> Map {
        self.context_with(&[]).to_map()
    }

    /// Returns an undefined value, which fails with `message` when it is used.
    pub fn undefined(&self, message: impl Into<Str>) -> Value {
        Undefined::because(message, self.environment.lenient)
    }

    pub(crate) fn autoescape(&self) -> bool {
        self.frame().autoescape
    }

    /// Counts work against the render's limit.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > limits::STEPS {
            bail!("the template takes more than the limit of {} steps", limits::STEPS);
        }
        Ok(())
    }

    /// Counts the work of making a new value.
    fn made(&mut self, value: Value) -> Result<Value> {
        let bytes = match &value {
            Value::Str(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(list) | Value::Tuple(list) => list.len() * size_of::<Value>(),
            Value::Object(object) => object.length().unwrap_or(0),
            _ => return Ok(value),
        };
        salar_data::limits::check_text(value.as_str().map_or(0, str::len))?;
        self.spend(bytes / limits::BYTES_A_STEP).map(|()| value)
    }

    fn frame(&self) -> &Frame {
        &self.frames[self.current]
    }

    fn source(&self) -> &Arc<Source> {
        &self.templates[self.frame().template].template.source
    }

    fn location(&self, span: Span) -> Location {
        Location::new(self.source(), span.range())
    }

    #[cold]
    fn place(&self, error: Error, span: Span) -> Error {
        error.at(self.location(span))
    }

    fn position(&self, slot: Slot) -> usize {
        let frame = (0..slot.hops).fold(self.frame(), |frame, _| &self.frames[frame.outer]);
        frame.base + slot.index as usize
    }

    fn read(&self, slot: Slot) -> Option<&Value> {
        self.slots[self.position(slot)].as_ref()
    }

    fn write(&mut self, slot: Slot, value: Value) {
        let position = self.position(slot);
        self.slots[position] = Some(value);
    }

    /// Gives a scope's variables their first values.
    fn enter(&mut self, scope: &Scope) {
        let base = self.frame().base;
        for (index, initial) in &scope.initial {
            self.slots[base + *index as usize] = match initial {
                Initial::Nothing => None,
                Initial::Outer(slot) => self.read(*slot).cloned(),
                Initial::Context(name) => self.resolve(name),
            };
        }
    }

    fn resolve(&mut self, name: &Str) -> Option<Value> {
        if name == "self" {
            return Some(self.blocks_handle());
        }
        let context = &self.contexts[self.frame().context];
        let assigned = context.assigned.get(name).map(|(value, _)| value);
        let found = assigned.or_else(|| context.given.get(name)).cloned();
        found.or_else(|| Some(Builtin::value(name, self.environment.global(name)?)))
    }

    /// Returns what a template that is given the current context sees.
    fn context_with(&self, locals: &[(Str, Slot)]) -> Variables {
        let context = &self.contexts[self.frame().context];
        let assigned = context.assigned.iter().map(|(name, (value, _))| (name, value));
        let locals = locals.iter().filter_map(|(name, slot)| Some((name, self.read(*slot)?)));
        let entries = assigned.chain(locals).map(|(name, value)| (name.clone(), value.clone()));
        context.given.with(entries.collect())
    }

    /// Runs a routine in a new frame of `slots` slots, which is otherwise like `frame`.
    fn in_frame<T>(
        &mut self,
        frame: Frame,
        slots: u32,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let _depth = Depth::descend()?;
        self.spend(1 + slots as usize / 4)?;
        let (base, index, closures) = (self.slots.len(), self.frames.len(), self.closures);
        self.slots.resize(base + slots as usize, None);
        self.frames.push(Frame { base, ..frame });
        let caller = std::mem::replace(&mut self.current, index);
        let result = run(self);
        self.current = caller;
        if self.closures == closures {
            self.frames.truncate(index);
            self.slots.truncate(base);
        }
        result
    }

    fn in_context<T>(&mut self, context: Context, run: impl FnOnce(&mut Self, usize) -> T) -> T {
        let (index, closures) = (self.contexts.len(), self.closures);
        self.contexts.push(context);
        let result = run(self, index);
        if self.closures == closures {
            self.contexts.truncate(index);
        }
        result
    }

    /// Refers to the current frame, and keeps it until the render ends.
    fn capture(&mut self) -> Closure {
        self.closures += 1;
        Closure { render: self.id, frame: self.current }
    }

    /// Returns a frame for a routine that was defined in a captured one.
    fn inside(&self, closure: Closure) -> Result<Frame> {
        match self.frames.get(closure.frame) {
            Some(frame) if closure.render == self.id => {
                Ok(Frame { outer: closure.frame, ..*frame })
            }
            _ => bail!("a macro, block or loop cannot be used outside the render that made it"),
        }
    }

    /// Returns captured output as a value: it is already escaped if escaping is on.
    fn captured(&self, output: Output) -> Value {
        Str::from(output.text).with_markup(self.autoescape()).into()
    }
}
