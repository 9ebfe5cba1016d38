//! Reports on many machines, in which what is the same for several is printed once.

use std::collections::HashMap;
use std::time::Duration;

use salar_data::{Error, Result, Severity};

use super::{Tally, counted};
use crate::console::{self, BOLD, Paint, YELLOW, defused};

/// A heading names this many machines, and counts the rest.
const MOST_NAMED: usize = 5;

/// One piece of a machine's report.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Entry {
    Text(String),
    /// An error or a warning, which goes to standard error.
    Problem(String),
}

impl Entry {
    pub fn problem(severity: Severity, error: &Error) -> Self {
        let text = error.report(severity, Paint::for_stream(&std::io::stderr()).0);
        Self::Problem(salar_data::secrets::fit_to_log(text) + "\n")
    }
}

/// Some machines, and the entries that they and no others have.
pub struct Group<'a> {
    pub machines: Vec<&'a str>,
    pub entries: Vec<&'a Entry>,
}

/// Sorts entries by the machines that have them. The largest group comes first, so the odd ones end the report.
pub fn of<'a>(reports: &[(&'a str, &'a [Entry])]) -> Vec<Group<'a>> {
    let (mut owners, mut order) = (HashMap::<_, Vec<&str>>::new(), Vec::new());
    for (machine, entries) in reports {
        for entry in entries.iter().filter(|it| **it != Entry::Text(String::new())) {
            let machines = owners.entry(entry).or_default();
            order.extend(machines.is_empty().then_some(entry));
            machines.extend((machines.last() != Some(machine)).then_some(*machine));
        }
    }
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for entry in order {
        let place = *places.entry(&owners[entry]).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { machines: owners[entry].clone(), entries: Vec::new() });
        }
        groups[place].entries.push(entry);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.machines.len()));
    groups
}

/// The way in which groups are named.
#[derive(Clone, Copy)]
pub struct Naming {
    /// The word for one machine.
    pub noun: &'static str,
    /// Every machine of a group is named.
    pub is_whole: bool,
}

impl Naming {
    /// Returns the line above a group, such as "412 minions: web01, web02 and 410 more".
    pub fn heading(self, machines: &[&str], paint: Paint) -> String {
        let (named, more) = machines.split_at(if self.is_whole {
            machines.len()
        } else {
            machines.len().min(MOST_NAMED)
        });
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        let names = named.join(", ").replace('\n', " ");
        match machines {
            [_] => format!("{}\n", paint.on(YELLOW.bold(), format!("Only {}", defused(&names)))),
            _ => format!(
                "{}: {}{more}\n",
                paint.on(BOLD, counted(machines.len(), self.noun)),
                defused(&names)
            ),
        }
    }

    /// Prints the groups of some reports, and then one line for each tally that they have.
    pub fn print(
        self,
        reports: &[(&str, &[Entry])],
        tallies: &[(&str, Tally)],
        elapsed: Duration,
    ) -> Result<()> {
        let paint = Paint::for_stream(&std::io::stdout());
        for Group { machines, entries } in of(reports) {
            let (mut text, mut problems) = (String::new(), String::new());
            for entry in entries {
                match entry {
                    Entry::Text(own) => text += own,
                    Entry::Problem(own) => problems += own,
                }
            }
            if !problems.is_empty() {
                console::print_error(
                    &(self.heading(&machines, Paint::for_stream(&std::io::stderr())) + &problems),
                );
            }
            if !text.is_empty() {
                console::print(&(self.heading(&machines, paint) + &text + "\n"))?;
            }
        }
        let lines: Vec<_> =
            tallies.iter().map(|(_, tally)| [Entry::Text(tally.line(paint, elapsed))]).collect();
        let lines: Vec<_> =
            tallies.iter().zip(&lines).map(|((machine, _), line)| (*machine, &line[..])).collect();
        for Group { machines, entries } in of(&lines) {
            let who = if let [one] = machines[..] {
                defused(one).into_owned()
            } else {
                counted(machines.len(), self.noun)
            };
            if let [Entry::Text(line)] = entries[..] {
                console::print(&format!("{who}: {line}\n"))?;
            }
        }
        Ok(())
    }
}
