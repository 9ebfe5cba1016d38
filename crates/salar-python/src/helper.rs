//! The Python process of a job. States that run side by side each get one.

use std::io::Write;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use salar_data::{Error, Map, Result, Value, error, list};
use salar_engine::{Scope, frame};
use salar_host::{Command, Conversation};

use crate::callbacks::Frame;
use crate::{interpreter, shipped};

/// With `-c`, the current folder would be searched for modules first.
const START: &str = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.stdin.buffer.read(int(sys.argv[1])))";

/// A pool of Python helper processes that threads share.
#[derive(Default)]
pub(super) struct Helpers(Mutex<Pool>);

/// The helpers that are idle, and those that are in use.
#[derive(Default)]
struct Pool {
    idle: Vec<Arc<Helper>>,
    /// A thread that is called back into Python uses the helper that is waiting for it.
    busy: Vec<(ThreadId, Arc<Helper>)>,
}

/// A Python process that runs a tree's custom code.
struct Helper {
    process: Conversation,
    /// Why it can no longer be used.
    ended: Mutex<Option<Error>>,
}

impl Helpers {
    pub(super) fn ask(&self, frame: &Frame, verb: &str, fields: Map) -> Result<Value> {
        let (me, mut pool) = (thread::current().id(), self.0.lock());
        if let Some((_, helper)) = pool.busy.iter().find(|(thread, _)| *thread == me).cloned() {
            drop(pool);
            return helper.ask(frame, verb, fields);
        }
        let idle = pool.idle.pop();
        drop(pool);
        let helper = idle.map_or_else(|| Helper::start(frame.scope).map(Arc::new), Ok)?;
        self.0.lock().busy.push((me, helper.clone()));
        let answer = helper.ask(frame, verb, fields);
        let mut pool = self.0.lock();
        pool.busy.retain(|(thread, _)| *thread != me);
        if helper.ended.lock().is_none() {
            pool.idle.push(helper);
        }
        answer
    }
}

impl Helper {
    fn start(scope: &Scope) -> Result<Self> {
        let python = &interpreter::interpreter(scope);
        let host = scope.host().without_runas();
        if host.which(python).is_none() {
            return Err(error!("it needs Python, and `{python}` is not installed")
                .hint("install it, or name another in `python_interpreter`"));
        }
        let program = shipped::program();
        let command = Command::program([python, "-Buc", START, &program.len().to_string()]);
        let helper = Self { process: host.converse(&command)?, ended: Mutex::default() };
        (&helper.process).write_all(program.as_bytes()).map_err(|_| helper.end())?;
        helper.receive().map(|_| helper)
    }

    fn ask(&self, frame: &Frame, verb: &str, fields: Map) -> Result<Value> {
        frame.scope.cancel().check()?;
        self.send(&encoded(verb, fields.into())?)?;
        loop {
            let received = self.receive();
            let (kind, content) =
                received.or_else(|error| frame.scope.cancel().check().and(Err(error)))?;
            // Standard output is for the job's result alone.
            self.process.printed().lines().for_each(|line| log::warn!("Python printed: {line}"));
            let reply = match kind.as_str() {
                "answer" => return Ok(content),
                "failure" => return Err(Error::new(content.to_string())),
                verb => frame.answer(verb, &content).and_then(|value| encoded("answer", value)),
            };
            self.send(&reply.or_else(|error| encoded("failure", error.to_string().into()))?)?;
        }
    }

    fn send(&self, frame: &[u8]) -> Result<()> {
        (&self.process).write_all(frame).map_err(|_| self.end())
    }

    fn receive(&self) -> Result<(String, Value)> {
        let message =
            frame::read(&mut &self.process).map_err(|_| self.end())?.map_err(|error| {
                self.end();
                self.ended.lock().insert(error.context("Python's answer")).clone()
            })?;
        let mut parts = message.one_or_many().into_iter();
        Ok((parts.next().unwrap_or_default().to_string(), parts.next().unwrap_or_default()))
    }

    /// Ends the process, and says why it ended. The next call starts another.
    fn end(&self) -> Error {
        let describe = || {
            let status = self.process.end();
            error!("{}", format!("Python ended ({status})\n{}", self.process.printed()).trim_end())
        };
        self.ended.lock().get_or_insert_with(describe).clone()
    }
}

fn encoded(kind: &str, content: Value) -> Result<Vec<u8>> {
    frame::encode(&list![kind, content].into())
}
