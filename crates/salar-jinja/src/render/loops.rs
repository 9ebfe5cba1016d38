//! `for` loops and their `loop` variable.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Args, List, Object, Result, Value, bail};

use super::statement::Flow;
use super::{Closure, Output, State};
use crate::objects::Function;
use crate::python::{self, Iter};
use crate::syntax::ast::{Expr, For};

/// The value of `loop`.
pub struct Loop {
    each: Arc<For>,
    /// Where the loop runs. It is valid only while there is a cursor.
    home: Closure,
    depth: usize,
    progress: Arc<Mutex<Progress>>,
}

/// The progress of a running loop.
#[derive(Default)]
struct Progress {
    cursor: Option<Cursor>,
    /// The current turn, counted from 1.
    turn: usize,
    length: Option<usize>,
    previous: Option<Value>,
    current: Option<Value>,
    last_changed: Option<List>,
}

/// A loop's position in its items. Items are tested as late as possible, since the body may change
/// what the condition reads.
struct Cursor {
    source: Iter,
    accepted: VecDeque<Value>,
}

impl Object for Loop {
    fn type_name(&self) -> &'static str {
        "LoopContext"
    }

    fn is_callable(&self) -> bool {
        true
    }
}

impl State<'_> {
    pub(super) fn for_loop(
        &mut self,
        from: &Expr,
        each: &Arc<For>,
        out: &mut Output,
    ) -> Result<Flow> {
        let sequence = self.evaluate(from)?;
        let source = python::iterate(&sequence).map_err(|error| self.place(error, from.span))?;
        let Some(slots) = each.recursive else { return self.repeat(each, source, 1, out) };
        let frame = self.inside(Closure { render: self.id, frame: self.current })?;
        self.in_frame(frame, slots, |state| state.repeat(each, source, 1, out))
    }

    /// Evaluates `loop(children)`.
    pub(super) fn recurse(&mut self, handle: &Loop, args: Args) -> Result<Value> {
        let Some(slots) = handle.each.recursive else {
            bail!("only a loop that is marked `recursive` can be called");
        };
        if handle.progress.lock().cursor.is_none() {
            bail!("the loop has ended");
        }
        let ([sequence], []) = python::bind(args, ["iterable"], [])?;
        let source = python::iterate(&sequence)?;
        self.inside(handle.home)?;
        let (frame, mut out) = (self.frames[handle.home.frame], Output::default());
        self.in_frame(frame, slots, |state| {
            state.repeat(&handle.each, source, handle.depth + 1, &mut out)
        })?;
        Ok(self.captured(out))
    }

    fn repeat(
        &mut self,
        each: &Arc<For>,
        mut source: Iter,
        depth: usize,
        out: &mut Output,
    ) -> Result<Flow> {
        let mut has_finished = false;
        if each.handle.is_none() {
            while let Some(item) = self.next_accepted(each, &mut source)? {
                match self.turn(each, item, None, out)? {
                    Flow::Break => break,
                    flow => has_finished |= flow == Flow::Finished,
                }
            }
        } else {
            let cursor = Some(Cursor { source, accepted: VecDeque::new() });
            let progress = Arc::new(Mutex::new(Progress { cursor, ..Progress::default() }));
            let home = Closure { render: self.id, frame: self.current };
            let handle = Arc::new(Loop { each: each.clone(), home, depth, progress });
            let result = self.repeat_with_handle(&handle, out);
            let mut progress = handle.progress.lock();
            // Emptied, so that loops which hold each other cannot form a long chain or a cycle.
            *progress = Progress { turn: progress.turn, ..Progress::default() };
            has_finished = result?;
        }
        // As in Jinja, `else` runs unless some turn reached the end of the body.
        if has_finished { Ok(Flow::Finished) } else { self.run_scope(&each.otherwise, out) }
    }

    /// Returns whether any turn reached the end of the body.
    fn repeat_with_handle(&mut self, handle: &Arc<Loop>, out: &mut Output) -> Result<bool> {
        let mut has_finished = false;
        while let Some(item) = self.look_ahead(handle, 1, |cursor| cursor.accepted.pop_front())? {
            {
                let mut progress = handle.progress.lock();
                progress.turn += 1;
                progress.previous = progress.current.replace(item.clone());
            }
            match self.turn(&handle.each, item, Some(handle), out)? {
                Flow::Break => break,
                flow => has_finished |= flow == Flow::Finished,
            }
        }
        Ok(has_finished)
    }

    fn turn(
        &mut self,
        each: &For,
        item: Value,
        handle: Option<&Arc<Loop>>,
        out: &mut Output,
    ) -> Result<Flow> {
        self.enter(&each.scope);
        self.assign(&each.target, item)?;
        if let Some((variable, handle)) = each.handle.as_ref().zip(handle) {
            self.write(variable.slot, Value::Object(handle.clone()));
        }
        self.run(&each.scope.body, out)
    }

    fn next_accepted(&mut self, each: &For, source: &mut Iter) -> Result<Option<Value>> {
        for item in source {
            self.spend(1)?;
            let item = item?;
            let Some((target, condition, scope)) = &each.condition else { return Ok(Some(item)) };
            self.enter(scope);
            self.assign(target, item.clone())?;
            if self.holds(condition)? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    /// Finds up to `count` coming items, and then inspects the cursor.
    fn look_ahead<T>(
        &mut self,
        handle: &Loop,
        count: usize,
        inspect: impl FnOnce(&mut Cursor) -> T,
    ) -> Result<T> {
        let Some(mut cursor) = handle.progress.lock().cursor.take() else {
            bail!("the loop has ended");
        };
        self.inside(handle.home)?;
        let asker = std::mem::replace(&mut self.current, handle.home.frame);
        let mut fill = || {
            while cursor.accepted.len() < count
                && let Some(item) = self.next_accepted(&handle.each, &mut cursor.source)?
            {
                cursor.accepted.push_back(item);
            }
            Ok(())
        };
        let result = fill().map(|()| inspect(&mut cursor));
        self.current = asker;
        handle.progress.lock().cursor = Some(cursor);
        result
    }

    fn loop_length(&mut self, handle: &Loop) -> Result<usize> {
        if let Some(length) = handle.progress.lock().length {
            return Ok(length);
        }
        let count = if handle.each.condition.is_some() { usize::MAX } else { 0 };
        let coming = self.look_ahead(handle, count, |c| c.accepted.len() + c.source.remaining())?;
        let mut progress = handle.progress.lock();
        let length = progress.turn + coming;
        Ok(*progress.length.insert(length))
    }

    pub(super) fn loop_attribute(&mut self, handle: &Loop, name: &str) -> Result<Option<Value>> {
        let turn = handle.progress.lock().turn as i128;
        Ok(Some(match name {
            "index" => turn.into(),
            "index0" => (turn - 1).into(),
            "first" => (turn == 1).into(),
            "last" => self.look_ahead(handle, 1, |cursor| cursor.accepted.is_empty())?.into(),
            "length" => self.loop_length(handle)?.into(),
            "revindex" => (self.loop_length(handle)? as i128 - turn + 1).into(),
            "revindex0" => (self.loop_length(handle)? as i128 - turn).into(),
            "depth" => handle.depth.into(),
            "depth0" => (handle.depth - 1).into(),
            "previtem" => {
                let previous = handle.progress.lock().previous.clone();
                previous.unwrap_or_else(|| self.undefined("there is no previous item"))
            }
            "nextitem" => self
                .look_ahead(handle, 1, |cursor| cursor.accepted.front().cloned())?
                .unwrap_or_else(|| self.undefined("there is no next item")),
            "cycle" => Function::value("cycle", move |args| {
                let mut choices = python::positional(args)?;
                match (turn.max(1) as usize - 1).checked_rem(choices.len()) {
                    Some(index) => Ok(choices.swap_remove(index)),
                    None => bail!("there is nothing to cycle through"),
                }
            }),
            "changed" => {
                let progress = handle.progress.clone();
                Function::value("changed", move |args| {
                    let now: List = python::positional(args)?.into_iter().collect();
                    let before = progress.lock().last_changed.replace(now.clone());
                    Ok(before.is_none_or(|before| before.items() != now.items()).into())
                })
            }
            _ => return Ok(None),
        }))
    }
}
