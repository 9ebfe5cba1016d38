//! The entries of a run's log, and their form on disk: a tuple that starts with the entry's name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use salar_data::codec::{Bytes, Encode, Tuple};
use salar_data::limits::Budget;
use salar_data::{Map, Result, Str, Value};
use salar_host::{Attributes, Content, Form, Node, Snapshot, Thing};

use crate::frame;

/// The version of the format. The name of the folder has it too.
const VERSION: u32 = 1;

/// The purpose is why a run was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Apply,
    /// The run mends drift.
    Repair,
    /// The run is the health check of another.
    Verify,
    /// The run takes back the one of this number.
    Undo(u64),
}

impl Purpose {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Apply => "apply",
            Self::Repair => "repair",
            Self::Verify => "verify",
            Self::Undo(_) => "undo",
        }
    }

    pub(crate) fn undoes(self) -> Option<u64> {
        if let Self::Undo(number) = self { Some(number) } else { None }
    }
}

/// The header says what is known of a run at its start.
#[derive(Clone, Default)]
pub(crate) struct Header {
    /// The seconds from 1970.
    pub started: f64,
    pub purpose: Purpose,
    pub user: Str,
    pub revision: Option<Str>,
    pub jid: Option<Str>,
    /// The run is undone unless it is confirmed under this name.
    pub token: Option<Str>,
    /// The run is a part of the rollout that has this id.
    pub rollout: Option<Str>,
}

/// A watcher is a service that answers the changes of a state.
#[derive(Clone, PartialEq, Eq)]
pub struct Watcher {
    pub service: Str,
    pub reloads: bool,
}

/// The facts about one step of a run, which is most often a state.
#[derive(Clone, Default)]
pub(crate) struct StepInfo {
    pub id: Str,
    pub function: Str,
    pub name: Str,
    pub sls: Option<Str>,
    pub watchers: Vec<Watcher>,
    /// The state has `no_log`.
    pub is_private: bool,
    /// The state has `undo: False`.
    pub is_final: bool,
    /// The state runs code that may change anything without saying so.
    pub is_opaque: bool,
    /// All that the state changes is known to go through the journal.
    pub is_transparent: bool,
}

/// How a step ended.
#[derive(Clone)]
pub(crate) struct Ending {
    pub has_failed: bool,
    pub has_changed: bool,
    pub is_corrective: bool,
    pub comment: Str,
    pub changes: Map,
}

/// One entry of a log. A number that comes first is that of a step.
pub(super) enum Entry {
    Start(Header),
    Step(usize, StepInfo),
    /// The step runs a command.
    Ran(usize),
    /// The step's commands change only the paths that it names.
    Covered(usize),
    Irreversible(usize, Str),
    /// A path is about to change, and is now like this. Unless it `is_whole`, only its attributes are
    /// concerned. `unkept` says why its content is not in the log.
    Before {
        step: usize,
        path: PathBuf,
        was: Option<Snapshot>,
        is_whole: bool,
        unkept: Option<Str>,
    },
    /// A path is about to change again.
    Again(usize, PathBuf),
    /// A path is about to hold the content that has this digest.
    Announced(PathBuf, Str),
    /// A path holds, or is about to hold, what the run found at the second one.
    Moved(PathBuf, PathBuf),
    After(PathBuf, Option<Snapshot>),
    /// Something other than a step, such as a command, has changed the content of a path during the run.
    Foreign(PathBuf),
    /// These secrets are a part of a path.
    Hidden(Vec<Str>),
    /// This many bytes follow the entry, and have this digest.
    Content(Str, u64),
    Found(usize, Thing, Value),
    Left(Thing, Value),
    Done(usize, Ending),
    /// The log lacks what an undo needs, for this reason.
    Lost(Str),
    /// The run has ended, and the flag says whether it has done all that it set out to do.
    End(bool),
}

macro_rules! tuple {
    ($($item:expr),* $(,)?) => { Tuple(&[$(&$item),*]) };
}

macro_rules! framed {
    ($($item:expr),* $(,)?) => { frame::encode_from(&tuple![$($item),*]) };
}

fn spelt(path: &Path) -> Bytes<'_> {
    Bytes(path.as_os_str().as_bytes())
}

/// A snapshot, as a log holds it.
struct Stored<'a>(&'a Snapshot);

impl Encode for Stored<'_> {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        let Snapshot { form, attributes: Attributes { uid, gid, mode }, extended } = self.0;
        let pair = |(name, value): &(Vec<u8>, Vec<u8>)| {
            Value::tuple([Value::bytes(&name[..]), Value::bytes(&value[..])])
        };
        let extended: Vec<_> = extended.iter().map(pair).collect();
        let mut with = |form: Tuple| tuple![form, uid, gid, mode, &extended[..]].write(out, budget);
        match form {
            Form::File(Content {
                size,
                modified,
                digest,
                identity: [device, inode, born],
                names,
            }) => with(tuple![
                "file",
                size,
                Value::Int(*modified),
                digest,
                device,
                inode,
                born,
                names
            ]),
            Form::Folder => with(tuple!["folder"]),
            Form::Link(target) => with(tuple!["link", spelt(target)]),
            Form::Special(Node::Pipe) => with(tuple!["pipe"]),
            Form::Special(Node::Character(major, minor)) => with(tuple!["character", major, minor]),
            Form::Special(Node::Block(major, minor)) => with(tuple!["block", major, minor]),
            Form::Socket => with(tuple!["socket"]),
        }
    }
}

impl Encode for Watcher {
    fn write(&self, out: &mut Vec<u8>, budget: &mut Budget) -> Result<()> {
        tuple![self.service, self.reloads].write(out, budget)
    }
}

fn thing_value(Thing { kind, name, place, key }: &Thing) -> Value {
    Value::tuple([kind.into(), name.into(), place.into(), key.clone()])
}

/// The items of a tuple, which are read in turn. Each reader gives `None` for an item of another type.
pub(super) struct Items(std::vec::IntoIter<Value>);

impl Items {
    pub(super) fn of(value: &Value) -> Option<Self> {
        let (Value::Tuple(items) | Value::List(items)) = value else { return None };
        Some(Self(items.to_vec().into_iter()))
    }

    fn value(&mut self) -> Option<Value> {
        self.0.next()
    }

    fn inner(&mut self) -> Option<Self> {
        Self::of(&self.value()?)
    }

    fn number<T: TryFrom<i128>>(&mut self) -> Option<T> {
        self.value()?.as_int()?.try_into().ok()
    }

    fn flag(&mut self) -> Option<bool> {
        self.value()?.as_bool()
    }

    fn text(&mut self) -> Option<Str> {
        self.value()?.as_str().map(Str::from)
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        if let Value::Bytes(bytes) = self.value()? { Some(bytes.to_vec()) } else { None }
    }

    pub(super) fn path(&mut self) -> Option<PathBuf> {
        Some(OsStr::from_bytes(&self.bytes()?).into())
    }

    fn each<T>(&mut self, read: impl Fn(Self) -> Option<T>) -> Option<Vec<T>> {
        self.inner()?.0.map(|item| read(Self::of(&item)?)).collect()
    }

    fn snapshot(&mut self) -> Option<Option<Snapshot>> {
        let Some(mut items) = self.inner() else { return Some(None) };
        let mut of = items.inner()?;
        let form = match of.text()?.as_str() {
            "file" => Form::File(Content {
                size: of.number()?,
                modified: of.number()?,
                digest: of.text(),
                identity: [of.number()?, of.number()?, of.number()?],
                names: of.number()?,
            }),
            "folder" => Form::Folder,
            "link" => Form::Link(of.path()?),
            "pipe" => Form::Special(Node::Pipe),
            "character" => Form::Special(Node::Character(of.number()?, of.number()?)),
            "block" => Form::Special(Node::Block(of.number()?, of.number()?)),
            "socket" => Form::Socket,
            _ => return None,
        };
        let attributes =
            Attributes { uid: items.number(), gid: items.number(), mode: items.number() };
        let extended = items.each(|mut pair| Some((pair.bytes()?, pair.bytes()?)))?;
        Some(Some(Snapshot { form, attributes, extended }))
    }

    fn thing(&mut self) -> Option<Thing> {
        let mut of = self.inner()?;
        Some(Thing { kind: of.text()?, name: of.text()?, place: of.text()?, key: of.value()? })
    }

    fn header(&mut self) -> Option<Header> {
        self.number().filter(|version: &u32| *version == VERSION)?;
        let started = self.value()?.as_float()?;
        let purpose = match (self.text()?.as_str(), self.number()) {
            (_, Some(number)) => Purpose::Undo(number),
            ("repair", _) => Purpose::Repair,
            ("verify", _) => Purpose::Verify,
            _ => Purpose::Apply,
        };
        Some(Header {
            started,
            purpose,
            user: self.text()?,
            revision: self.text(),
            jid: self.text(),
            token: self.text(),
            rollout: self.text(),
        })
    }

    fn step(&mut self) -> Option<StepInfo> {
        Some(StepInfo {
            id: self.text()?,
            function: self.text()?,
            name: self.text()?,
            sls: self.text(),
            watchers: self
                .each(|mut of| Some(Watcher { service: of.text()?, reloads: of.flag()? }))?,
            is_private: self.flag()?,
            is_final: self.flag()?,
            is_opaque: self.flag()?,
            is_transparent: self.flag()?,
        })
    }

    fn ending(&mut self) -> Option<Ending> {
        Some(Ending {
            has_failed: self.flag()?,
            has_changed: self.flag()?,
            is_corrective: self.flag()?,
            comment: self.text()?,
            changes: self.value()?.as_map()?.clone(),
        })
    }
}

impl Entry {
    /// Tells whether the entry is part of what `salar history` shows of a run that cannot be undone.
    pub(super) fn is_summary(&self) -> bool {
        matches!(
            self,
            Self::Start(_) | Self::Step(..) | Self::Done(..) | Self::Lost(_) | Self::End(_)
        )
    }

    /// Returns the entry as it is written to a log.
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        match self {
            Self::Start(Header { started, purpose, user, revision, jid, token, rollout }) => {
                let (name, undoes) = (purpose.name(), purpose.undoes());
                framed![
                    "start", VERSION, started, name, undoes, user, revision, jid, token, rollout
                ]
            }
            Self::Step(step, it) => framed![
                "step",
                step,
                it.id,
                it.function,
                it.name,
                it.sls,
                &it.watchers[..],
                it.is_private,
                it.is_final,
                it.is_opaque,
                it.is_transparent
            ],
            Self::Ran(step) => framed!["ran", step],
            Self::Covered(step) => framed!["covered", step],
            Self::Irreversible(step, reason) => framed!["irreversible", step, reason],
            Self::Before { step, path, was, is_whole, unkept } => {
                framed!["before", step, spelt(path), was.as_ref().map(Stored), is_whole, unkept]
            }
            Self::Again(step, path) => framed!["again", step, spelt(path)],
            Self::Announced(path, digest) => framed!["announced", spelt(path), digest],
            Self::Moved(path, from) => framed!["moved", spelt(path), spelt(from)],
            Self::After(path, is) => framed!["after", spelt(path), is.as_ref().map(Stored)],
            Self::Content(digest, size) => framed!["content", digest, size],
            Self::Found(step, thing, value) => framed!["found", step, thing_value(thing), value],
            Self::Left(thing, value) => framed!["left", thing_value(thing), value],
            Self::Done(
                step,
                Ending { has_failed, has_changed, is_corrective, comment, changes },
            ) => {
                framed!["done", step, has_failed, has_changed, is_corrective, comment, changes]
            }
            Self::Lost(reason) => framed!["lost", reason],
            Self::Foreign(path) => framed!["foreign", spelt(path)],
            Self::Hidden(secrets) => framed!["hidden", &secrets[..]],
            Self::End(is_complete) => framed!["end", is_complete],
        }
    }

    pub(super) fn from_value(value: &Value) -> Option<Self> {
        let mut of = Items::of(value)?;
        Some(match of.text()?.as_str() {
            "start" => Self::Start(of.header()?),
            "step" => Self::Step(of.number()?, of.step()?),
            "ran" => Self::Ran(of.number()?),
            "covered" => Self::Covered(of.number()?),
            "irreversible" => Self::Irreversible(of.number()?, of.text()?),
            "before" => Self::Before {
                step: of.number()?,
                path: of.path()?,
                was: of.snapshot()?,
                is_whole: of.flag()?,
                unkept: of.text(),
            },
            "again" => Self::Again(of.number()?, of.path()?),
            "announced" => Self::Announced(of.path()?, of.text()?),
            "moved" => Self::Moved(of.path()?, of.path()?),
            "after" => Self::After(of.path()?, of.snapshot()?),
            "content" => Self::Content(of.text()?, of.number()?),
            "found" => Self::Found(of.number()?, of.thing()?, of.value()?),
            "left" => Self::Left(of.thing()?, of.value()?),
            "done" => Self::Done(of.number()?, of.ending()?),
            "lost" => Self::Lost(of.text()?),
            "foreign" => Self::Foreign(of.path()?),
            "hidden" => Self::Hidden(of.inner()?.0.map(|it| it.to_str()).collect()),
            "end" => Self::End(of.flag()?),
            _ => return None,
        })
    }
}
