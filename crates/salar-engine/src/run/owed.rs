//! Reactions that are owed: a state has changed, and one that answers its change has yet to run.
//!
//! A debt goes to disk before the change is made, so that it outlasts a kill or a loss of power.
//! It is an entry in a folder, whose name holds a digest of each of the two states.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use salar_compile::{Followers, Graph};
use salar_data::Result;
use salar_data::hash::Algorithm;
use salar_host::{Attributes, OwnFiles};

use super::Record;
use super::places::Places;
use crate::Scope;

/// The moment at which a state answers a change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Moment {
    /// It answers in its own turn, for `watch` or `onchanges`.
    Turn,
    /// It answers at the end of the run, for `listen`.
    End,
}

/// A reactor that has this many debts from one run is sure to run, and is given no more.
const ENOUGH: usize = 16;

/// A chunk that answers changes, and when it does.
type Reactor = (usize, Moment);

/// One debt of a reactor.
struct Debt {
    source: usize,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// The source is at work, and may yet change nothing.
    Likely,
    /// The source has changed in this run.
    Due,
    /// An earlier run left it.
    Inherited,
}

/// The ledger holds the reactions that one run's states owe.
pub(crate) struct Ledger<'a> {
    scope: &'a Scope,
    graph: &'a Graph,
    files: OwnFiles,
    is_dry: bool,
    /// The reactors of each source. A run that changes nothing never needs them.
    reactors: OnceLock<Followers<Reactor>>,
    debts: Mutex<HashMap<Reactor, Vec<Debt>>>,
    /// The sources that have debts which may yet be dropped.
    changing: Mutex<HashSet<usize>>,
}

impl<'a> Ledger<'a> {
    /// Reads the debts that earlier runs have left to the states of this graph.
    pub(super) fn open(scope: &'a Scope, graph: &'a Graph) -> Self {
        let files = OwnFiles::new(scope.host(), Places::of(scope).owed);
        let (reactors, debts, changing) = (OnceLock::new(), Mutex::default(), Mutex::default());
        let ledger = Self {
            scope,
            graph,
            files,
            is_dry: scope.settings().run.test,
            reactors,
            debts,
            changing,
        };
        let entries = ledger.files.read_dir(ledger.files.root()).unwrap_or_default();
        if entries.is_empty() {
            return ledger;
        }
        let mut chunks = HashMap::<_, Vec<_>>::default();
        (0..graph.chunks.len())
            .for_each(|it| chunks.entry(ledger.digest(it)).or_default().push(it));
        for entry in entries {
            let digest = entry.name().rsplit('-').next().unwrap_or_default().to_owned();
            for &source in chunks.get(&digest).into_iter().flatten() {
                let name = entry.name();
                let named = name.split('-').nth(1).and_then(|digest| chunks.get(digest));
                let is_named = |it: &&Reactor| {
                    named.is_some_and(|all| all.contains(&it.0))
                        && ledger.path(**it, source) == entry.path
                };
                let reactors: HashSet<_> = ledger.reactors().of(source).filter(is_named).collect();
                for reactor in reactors {
                    let debt = Debt { source, standing: Standing::Inherited };
                    ledger.debts.lock().entry(*reactor).or_default().push(debt);
                }
            }
        }
        ledger
    }

    fn reactors(&self) -> &Followers<Reactor> {
        let graph = self.graph;
        self.reactors.get_or_init(|| {
            // The states that this run leaves out are owed their reactions too.
            let nodes = graph.nodes.iter().filter(|node| !node.trial);
            let in_turn = nodes.flat_map(|node| {
                let needs = node.needs.iter().filter(|need| need.requisite.answers_changes());
                needs.map(|need| (need.nodes, (node.chunk, Moment::Turn)))
            });
            let at_end = graph
                .listeners
                .iter()
                .chain(&graph.left_out)
                .map(|it| (it.sources, (it.chunk, Moment::End)));
            Followers::new(graph.nodes.len(), &graph.groups, in_turn.chain(at_end))
        })
    }

    /// Returns the chunks that answer the changes of one.
    pub(crate) fn reactors_of(&self, source: usize) -> impl Iterator<Item = usize> {
        self.reactors().of(source).map(|(chunk, _)| *chunk)
    }

    fn path(&self, (reactor, moment): Reactor, source: usize) -> PathBuf {
        let moment = if moment == Moment::End { "listen" } else { "watch" };
        self.files.root().join(format!("{moment}-{}-{}", self.digest(reactor), self.digest(source)))
    }

    /// Returns what tells a chunk from all others, in this run and in a later one.
    fn digest(&self, index: usize) -> String {
        let chunk = &self.graph.chunks[index];
        // A command is often corrected, or holds a date, and is then still the same state.
        let name = if chunk.state == "cmd" {
            let before = self.graph.chunks[..index].iter().rev();
            before.take_while(|it| it.id == chunk.id && it.state == "cmd").count().into()
        } else {
            chunk.name.clone()
        };
        // One step of an orchestration may be run for several targets.
        let target = chunk.low.get("tgt").unwrap_or_default();
        let machine = if self.scope.machine().is_here() { "".into() } else { self.scope.id() };
        let key = format!("{machine}\0{}\0{}\0{name}\0{target}", chunk.state, chunk.id);
        Algorithm::Sha256.hex(key.as_bytes())[..32].to_owned()
    }

    /// Notes, before a state changes anything, that its reactors will owe an answer.
    pub(crate) fn before_change(&self, source: usize, target: Option<&Path>) {
        let mut all = self.debts.lock();
        for reactor in self.reactors().of(source) {
            let debts = all.entry(*reactor).or_default();
            let due = debts.iter().filter(|debt| debt.standing == Standing::Due).count();
            if let Some(known) = debts.iter().find(|debt| debt.source == source) {
                if known.standing == Standing::Inherited
                    && self.files.symlink("owed", self.renewal(*reactor, source)).is_ok()
                {
                    self.changing.lock().insert(source);
                }
                continue;
            }
            if due >= ENOUGH {
                continue;
            }
            let is_first = due == 0;
            debts.push(Debt { source, standing: Standing::Likely });
            self.changing.lock().insert(source);
            // A full disk must not stop the state that frees it.
            if let Err(error) = self.write(*reactor, source, is_first && !self.is_beside(target)) {
                log::warn!("a reaction would be lost if this run were cut off: {error}");
            }
        }
    }

    /// Returns the entry that gives an inherited debt a later time, while its source may be changing again.
    fn renewal(&self, reactor: Reactor, source: usize) -> PathBuf {
        self.path(reactor, source).with_extension("again")
    }

    /// Returns when the last of these sources began the change that a chunk has to answer, if that is on record.
    pub(crate) fn time_of(&self, reactor: usize, sources: &[usize]) -> Option<SystemTime> {
        let time = |source: &usize| {
            let paths = [Moment::Turn, Moment::End].map(|it| {
                [self.path((reactor, it), *source), self.renewal((reactor, it), *source)]
            });
            paths
                .iter()
                .flatten()
                .filter_map(|path| self.files.lstat(path).ok()??.modified().ok())
                .max()
        };
        sources.iter().map(time).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// Tells whether a path is on the debts' file system. Its journal then has the debt before the change.
    fn is_beside(&self, target: Option<&Path>) -> bool {
        let device =
            |path: &Path| path.ancestors().find_map(|it| Some(self.files.stat(it).ok()??.dev()));
        target.is_some_and(|target| device(target) == device(self.files.root()))
    }

    /// Writes a debt. One that need not be synced is a link, which costs no wait.
    fn write(&self, reactor: Reactor, source: usize, must_sync: bool) -> Result<()> {
        self.files.make_folder(self.files.root(), Attributes::mode(0o700))?;
        let path = self.path(reactor, source);
        if must_sync { self.files.write(path, "") } else { self.files.symlink("owed", path) }
    }

    /// Keeps the debts that a state has caused, and drops them if it has changed nothing.
    pub(super) fn after_change(&self, source: usize, record: &Record) {
        let mut all = self.debts.lock();
        if !self.changing.lock().remove(&source) {
            return;
        }

        // A command that fails reports its output as changes, and has made nothing to answer.
        let is_failed_command = record.failed() && self.graph.chunks[source].state == "cmd";
        let has_done_something =
            (record.failed() && record.was_cut_off) || (record.changed() && !is_failed_command);
        for reactor in self.reactors().of(source) {
            let Some(debts) = all.get_mut(reactor) else { continue };
            if debts.iter().any(|it| it.source == source && it.standing == Standing::Inherited) {
                let (renewal, path) = (self.renewal(*reactor, source), self.path(*reactor, source));
                // One that is left only has a reaction done once more.
                _ = if has_done_something {
                    self.files.rename(renewal, path)
                } else {
                    self.files.remove(renewal).map(drop)
                };
            }
            let is_open = |it: &Debt| it.source == source && it.standing == Standing::Likely;
            let Some(at) = debts.iter().position(is_open) else { continue };
            if record.changed() && !record.failed() {
                debts[at].standing = Standing::Due;
            } else if !has_done_something {
                self.remove(*reactor, &debts.remove(at));
            }
        }
    }

    /// Returns the sources whose change in an earlier run a reactor has yet to answer. One that has
    /// failed in this run must not be answered now.
    pub(super) fn inherited(&self, reactor: Reactor, records: &[Option<Record>]) -> Vec<usize> {
        let is_sound = |source: usize| records[source].as_ref().is_some_and(|it| !it.failed());
        let all = self.debts.lock();
        let debts = all.get(&reactor).into_iter().flatten();
        let owed = debts.filter(|it| it.standing == Standing::Inherited && is_sound(it.source));
        owed.map(|debt| debt.source).collect()
    }

    /// Drops the debts that a reactor has answered. They stay if it failed, and so do those to a
    /// source that has not run, or that failed while the reactor had no other reason to run.
    pub(super) fn settle(&self, reactor: Reactor, record: &Record, records: &[Option<Record>]) {
        let mut all = self.debts.lock();
        let Some(debts) = all.get_mut(&reactor).filter(|_| !record.failed()) else { return };
        let is_answered = |debt: &mut Debt| {
            records[debt.source].as_ref().is_some_and(|it| record.ran() || !it.failed())
        };
        for debt in debts.extract_if(.., is_answered) {
            self.remove(reactor, &debt);
        }
    }

    fn remove(&self, reactor: Reactor, debt: &Debt) {
        if self.is_dry {
            return;
        }
        let is_inherited = debt.standing == Standing::Inherited;
        let renewal = is_inherited.then(|| self.renewal(reactor, debt.source));
        let mut paths = renewal.into_iter().chain([self.path(reactor, debt.source)]);
        if let Err(error) = paths.try_for_each(|path| self.files.remove(path).map(drop)) {
            log::warn!("the next run may repeat a reaction: {error}");
        }
    }

    /// Says why a reactor runs although none of its sources has changed in this run.
    pub(super) fn reason(&self, sources: &[usize], records: &[Option<Record>]) -> Option<String> {
        let is_quiet = |source: &&usize| !records[**source].as_ref().is_some_and(Record::changed);
        let source = records[*sources.iter().find(is_quiet)?].as_ref()?;
        Some(format!("Owed since an earlier run, which changed `{}` and did not react", source.id))
    }
}

impl Drop for Ledger<'_> {
    fn drop(&mut self) {
        if !self.is_dry && !self.debts.get_mut().is_empty() {
            // The folder stays while it holds a debt.
            let _ = self.files.rmdir(self.files.root());
        }
    }
}
