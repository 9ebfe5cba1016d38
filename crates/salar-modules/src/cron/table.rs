//! A crontab: the user's own lines, then Salt's marker and the variables and jobs that it manages.
//!
//! A variable holds for the jobs below it, so no line ever moves.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;
use salar_data::{Map, map};

use super::job::{IDENTIFIER, Job};
use crate::support::file_index;

const MARKER: &str = "# Lines below here are managed by Salt, do not edit";

/// `Edited` says what an edit did to a table, or found there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edited {
    Present,
    New,
    Updated,
    Absent,
    Removed,
}

impl Edited {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Present | Self::Absent)
    }

    /// Returns the word by which Salt reports this result.
    pub fn word(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::New => "new",
            Self::Updated => "updated",
            Self::Absent => "absent",
            Self::Removed => "removed",
        }
    }
}

/// A job of a crontab, with the indexes of its lines.
pub struct Listed {
    pub job: Job,
    /// Whether the job is below the marker.
    pub is_managed: bool,
    line: usize,
    comments: Vec<usize>,
}

/// A key picks some of the jobs or variables of a table.
#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    /// The jobs of this name, and the nameless ones with this command.
    Name(String),
    Command(String),
    Variable(String),
}

/// A table with the lines of each job and variable, for the many states that find it already right.
pub struct Index {
    table: Table,
    marker: Option<usize>,
    lines: HashMap<Key, Vec<Vec<usize>>>,
}

impl Index {
    /// Returns a table with only what the keys pick, to be looked at and never installed.
    pub fn excerpt(&self, keys: &[Key]) -> Table {
        let picked = keys.iter().filter_map(|key| self.lines.get(key)).flatten().flatten();
        let lines: BTreeSet<_> = picked.chain(&self.marker).collect();
        Table { lines: lines.into_iter().map(|line| self.table.lines[*line].clone()).collect() }
    }
}

struct Variable {
    name: String,
    value: String,
    line: usize,
}

/// A `Table` is one user's crontab.
#[derive(Default)]
pub struct Table {
    /// The lines, each with its line break. Those that are written end in LF, since cron takes a CR
    /// for a part of the command.
    lines: Vec<Vec<u8>>,
}

impl Table {
    pub fn parse(content: &[u8]) -> Self {
        let mut lines: Vec<_> = content.lines_with_terminator().map(<[u8]>::to_vec).collect();
        // `crontab` refuses a last line that has no line break.
        if let Some(last) = lines.last_mut().filter(|last| !last.ends_with(b"\n")) {
            last.push(b'\n');
        }
        Self { lines }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.lines.concat()
    }

    fn bytes(&self, index: usize) -> &[u8] {
        self.lines.get(index).and_then(|line| line.lines().next()).unwrap_or_default()
    }

    /// Returns a line to look at. It is never written back.
    fn text(&self, index: usize) -> Cow<'_, str> {
        self.bytes(index).to_str_lossy()
    }

    fn marker(&self) -> Option<usize> {
        (0..self.lines.len()).find(|index| self.bytes(*index) == MARKER.as_bytes())
    }

    fn ensure_marker(&mut self) -> usize {
        self.marker().unwrap_or_else(|| {
            self.lines.push(format!("{MARKER}\n").into());
            self.lines.len() - 1
        })
    }

    /// Returns all the jobs, those above the marker too.
    pub fn jobs(&self) -> Vec<Listed> {
        let mut jobs = Vec::new();
        let mut is_managed = false;
        let mut comments = Vec::new();
        let mut is_named = false;
        for line in 0..self.lines.len() {
            let text = self.text(line);
            let comment = text.trim_start().strip_prefix('#');
            if text == MARKER {
                is_managed = true;
            } else if let Some(job) = Job::parse(&text, comments.iter().map(|it| self.text(*it))) {
                jobs.push(Listed { job, is_managed, line, comments: comments.clone() });
            } else if text.contains(IDENTIFIER) && comment.is_some() {
                // A name with no job below it must not pass to another job.
                if is_named {
                    comments.clear();
                }
                is_named = true;
                comments.push(line);
                continue;
            } else if let Some(comment) = comment {
                // The name above a job that was turned into a comment ends with that job.
                if !is_named || Job::parse(comment, []).is_none() {
                    comments.push(line);
                    continue;
                }
            } else if is_named && text.trim().is_empty() {
                continue;
            }
            comments.clear();
            is_named = false;
        }
        jobs
    }

    /// Makes an index of the table.
    pub fn into_index(self) -> Index {
        let mut lines = Vec::new();
        for Listed { job, line, comments, .. } in self.jobs() {
            let own = [comments, vec![line]].concat();
            lines.push((Key::Name(job.name().unwrap_or(&job.command).into()), own.clone()));
            lines.push((Key::Command(job.command), own));
        }
        lines
            .extend(self.variables().into_iter().map(|it| (Key::Variable(it.name), vec![it.line])));
        Index { lines: file_index::grouped(lines), marker: self.marker(), table: self }
    }

    /// Returns the assignments below the marker.
    fn variables(&self) -> Vec<Variable> {
        let parse = |line| {
            let text = self.text(line);
            let (name, value) = text.split_once('=')?;
            let name = name.trim();
            let is_name = !name.is_empty() && !name.starts_with('#') && !name.contains([' ', '\t']);
            is_name.then(|| Variable { name: name.into(), value: value.trim().into(), line })
        };
        (self.marker().unwrap_or(self.lines.len())..self.lines.len()).filter_map(parse).collect()
    }

    /// Adds a job, or updates the one that it matches. `is_declared` tells whether a state of this
    /// run is about the job of that name.
    pub fn set_job(&mut self, wanted: Job, is_declared: &dyn Fn(&str) -> bool) -> Edited {
        let mut jobs = self.jobs();
        jobs.retain(|listed| listed.is_managed);
        let likeness = |old: &Job| {
            let new = wanted.clone().settle(Some(old));
            let is_at_same_time = new.schedule == old.schedule;
            // Until a job is given a name, its command is its name.
            let gets_a_name = || {
                is_at_same_time
                    && old.command == new.command
                    && old.name() == Some(&old.command)
                    && new.name().is_some()
                    && !is_declared(&old.command)
            };
            let is_it = old.is(&new.command, new.identifier.as_deref());
            (is_it || gets_a_name())
                .then(|| (old.is_same(&new), old.name() == new.name(), is_it, is_at_same_time))
        };
        // Of several that are as alike, the first is taken.
        let could_be = |listed: &&Listed| {
            listed.job.command == wanted.command
                || listed.job.name() == wanted.identifier.as_deref()
        };
        let found = jobs.iter().rev().filter(could_be);
        let found = found.filter_map(|listed| Some((likeness(&listed.job)?, listed)));
        let Some((_, old)) = found.max_by_key(|(likeness, _)| *likeness) else {
            self.add_job(&wanted.settle(None), &jobs);
            return Edited::New;
        };
        let new = wanted.settle(Some(&old.job));
        if old.job.is_same(&new) {
            return Edited::Present;
        }
        if old.job.line() != new.line() {
            self.lines[old.line] = new.line().into();
        }
        if !old.job.has_same_comment(&new) || old.comments.is_empty() {
            self.lines.insert(old.line, new.heading().into());
            self.remove_lines(&old.comments);
        } else if let Some(name) = new.name().filter(|name| old.job.name() != Some(name)) {
            self.name_job(old, name);
        }
        Edited::Updated
    }

    /// Inserts a new job. As in Salt, the timed jobs come before the `@` jobs, and all come after
    /// the variables.
    fn add_job(&mut self, job: &Job, others: &[Listed]) {
        let marker = self.ensure_marker();
        let earlier = others.iter().filter(|other| job.is_special() || !other.job.is_special());
        let variables = self.variables().into_iter().map(|variable| variable.line);
        let last = earlier.map(|other| other.line).chain(variables).max().unwrap_or(marker);
        self.lines.insert(last + 1, (job.heading() + &job.line()).into());
    }

    /// Puts a name at the end of the comment that a job has.
    fn name_job(&mut self, listed: &Listed, name: &str) {
        let named = listed.comments.iter().find(|line| self.bytes(**line).contains_str(IDENTIFIER));
        let Some(&line) = named.or(listed.comments.last()) else { return };
        let old = self.bytes(line);
        let comment = old[..old.find(IDENTIFIER).unwrap_or(old.len())].trim_ascii_end();
        self.lines[line] = [comment, format!(" {IDENTIFIER}:{name}\n").as_bytes()].concat();
    }

    /// Empties the lines, so that the indexes of the others still hold.
    fn remove_lines(&mut self, indexes: &[usize]) {
        for index in indexes {
            self.lines[*index].clear();
        }
    }

    /// Removes each job that `goes` picks. A comment that the user wrote above the marker stays.
    pub fn remove_jobs(&mut self, goes: impl Fn(&Listed) -> bool) -> Edited {
        let mut edited = Edited::Absent;
        for listed in self.jobs().into_iter().filter(goes) {
            self.remove_lines(&[listed.line]);
            if listed.is_managed || listed.job.identifier.is_some() {
                self.remove_lines(&listed.comments);
            }
            edited = Edited::Removed;
        }
        edited
    }

    /// Sets a variable. Of one that is set several times, the last assignment is the one meant.
    pub fn set_variable(&mut self, name: &str, value: &str) -> Edited {
        let (variables, value) = (self.variables(), quoted_if_empty(value));
        let line = format!("{name}={value}\n").into();
        if let Some(old) = variables.iter().rfind(|old| old.name == name) {
            if quoted_if_empty(&old.value) == value.trim() {
                return Edited::Present;
            }
            self.lines[old.line] = line;
            return Edited::Updated;
        }
        let marker = self.ensure_marker();
        let first_job = self.jobs().iter().find(|listed| listed.is_managed).map(|it| it.line);
        let before_jobs = variables.iter().rfind(|it| first_job.is_none_or(|job| it.line < job));
        self.lines.insert(before_jobs.map_or(marker, |variable| variable.line) + 1, line);
        Edited::New
    }

    pub fn remove_variable(&mut self, name: &str) -> Edited {
        let mut edited = Edited::Absent;
        for Variable { line, .. } in self.variables().into_iter().filter(|it| it.name == name) {
            let above = self.text(line - 1);
            let has_comment = above.trim_start().starts_with('#') && above != MARKER;
            // A blank line keeps the variable's comment from becoming that of the next job.
            self.lines[line] = if has_comment { b"\n".into() } else { Vec::new() };
            edited = Edited::Removed;
        }
        edited
    }

    /// Describes the table as a map, in Salt's form.
    pub fn describe(&self) -> Map {
        let all = self.jobs();
        let jobs = |special| -> Vec<Map> {
            let managed = all.iter().filter(|listed| listed.is_managed).map(|listed| &listed.job);
            managed.filter(|job| job.is_special() == special).map(Job::describe).collect()
        };
        let own = 0..self.marker().unwrap_or(self.lines.len());
        let own: Vec<_> = own.map(|line| self.text(line).into_owned()).collect();
        let describe = |it: Variable| map! { "name" => it.name, "value" => it.value };
        let variables: Vec<_> = self.variables().into_iter().map(describe).collect();
        map! { "pre" => own, "crons" => jobs(false), "special" => jobs(true), "env" => variables }
    }
}

fn quoted_if_empty(value: &str) -> &str {
    if value.trim().is_empty() { "\"\"" } else { value }
}
