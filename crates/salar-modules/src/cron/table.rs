//! A crontab: the user's own lines, then Salt's marker, variables, timed jobs and `@` jobs.

use std::fmt;

use salar_data::{Map, map};

use super::job::{DISABLED, IDENTIFIER, Job, Schedule};

const MARKER: &str = "# Lines below here are managed by Salt, do not edit";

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

#[derive(Default)]
pub struct Table {
    preamble: Vec<String>,
    variables: Vec<(String, String)>,
    /// Lines below the marker that are in no form that Salt writes.
    foreign: Vec<String>,
    /// The timed ones come first.
    pub jobs: Vec<Job>,
    /// Comments that no job follows.
    closing: Vec<String>,
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let mut table = Self::default();
        let mut lines = text.lines();
        table.preamble =
            lines.by_ref().take_while(|line| *line != MARKER).map(Into::into).collect();
        for line in lines.filter(|line| *line != MARKER && !line.trim().is_empty()) {
            let assignment = line
                .split_once('=')
                .filter(|(name, _)| !name.is_empty() && !name.contains([' ', '\t']));
            if line.starts_with('#') && !line.starts_with(DISABLED) {
                table.closing.push(line.into());
            } else if let Some((name, value)) = assignment {
                table.variables.push((name.into(), value.into()));
            } else if let Some(job) = Job::parse(line, &table.closing) {
                table.jobs.push(job);
                table.closing.clear();
            } else {
                table.foreign.append(&mut table.closing);
                table.foreign.push(line.into());
            }
        }
        // A name with no job below it must not pass to another job.
        table.foreign.retain(|line| !(line.starts_with('#') && line.contains(IDENTIFIER)));
        table.jobs.sort_by_key(Job::is_special);
        table
    }

    /// As in Salt, a job that changes moves to the end.
    pub fn set_job(&mut self, wanted: Job) -> Edited {
        let found =
            self.jobs.iter().position(|job| job.is(&wanted.command, wanted.identifier.as_deref()));
        let new = wanted.settle(found.map(|index| &self.jobs[index]));
        let edited = match found {
            Some(index) if self.jobs[index].is_same(&new) => return Edited::Present,
            Some(index) => {
                self.jobs.remove(index);
                Edited::Updated
            }
            None => Edited::New,
        };
        self.jobs.push(new);
        self.jobs.sort_by_key(Job::is_special);
        edited
    }

    pub fn remove_job(
        &mut self,
        command: &str,
        identifier: Option<&str>,
        when: impl Fn(&Schedule) -> bool,
    ) -> Edited {
        let found =
            self.jobs.iter().position(|job| job.is(command, identifier) && when(&job.schedule));
        found.map(|index| self.jobs.remove(index)).map_or(Edited::Absent, |_| Edited::Removed)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) -> Edited {
        let value = if value.is_empty() { "\"\"" } else { value };
        if self.variables.iter().rfind(|(key, _)| key == name).is_some_and(|(_, old)| old == value)
        {
            return Edited::Present;
        }
        let existed = self.remove_variable(name).is_change();
        self.variables.push((name.into(), value.into()));
        if existed { Edited::Updated } else { Edited::New }
    }

    pub fn remove_variable(&mut self, name: &str) -> Edited {
        let removed = self.variables.extract_if(.., |(key, _)| key == name).count();
        if removed > 0 { Edited::Removed } else { Edited::Absent }
    }

    pub fn describe(&self) -> Map {
        let jobs = |special| -> Vec<Map> {
            self.jobs.iter().filter(|job| job.is_special() == special).map(Job::describe).collect()
        };
        let variables =
            self.variables.iter().map(|(name, value)| map! { "name" => name, "value" => value });
        map! { "pre" => self.preamble.clone(), "crons" => jobs(false), "special" => jobs(true), "env" => variables.collect::<Vec<_>>() }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.preamble.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "{MARKER}")?;
        for (name, value) in &self.variables {
            writeln!(f, "{name}={}", if value.is_empty() { "\"\"" } else { value })?;
        }
        self.foreign.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.jobs.iter().try_for_each(|job| write!(f, "{job}"))?;
        self.closing.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
