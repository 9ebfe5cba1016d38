//! The edit that the state and the function `file.line` make.

use std::ops::Range;

use salar_data::{Arguments, FromValue, Prerequisite, Result, Str, Value, bail, time};
use salar_host::HostMut;

use super::document::{Backup, Document, Edit};
use super::line_search::Sought;
use super::other_editors::OtherEditors;
use super::words::has_whole;

#[derive(Arguments)]
pub struct LineChange {
    /// The line.
    content: Option<Str>,
    /// The lines to replace or delete: a regular expression or a piece of text. By default they
    /// are those that have `content` as whole words.
    #[arg(name = "match")]
    sought: Option<Str>,
    /// `ensure`, `insert`, `replace` or `delete`.
    #[arg(needed)]
    mode: Action,
    /// Where to insert, unless the line is there: `start` or `end`.
    location: Option<Str>,
    /// Put the line before the one that matches this.
    before: Option<Str>,
    /// Put the line after the one that matches this.
    after: Option<Str>,
    /// Show a diff. By default, a file that only its owner may read shows only a count of lines.
    pub show_changes: Option<bool>,
    /// Keep the old file, with the time added to its name.
    #[arg(default)]
    backup: bool,
    /// Have the function return false, rather than fail, when the file does not exist.
    #[arg(default)]
    pub quiet: bool,
    /// Indent the line as its neighbour is.
    #[arg(default = true)]
    indent: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Ensure,
    Insert,
    Replace,
    Delete,
}

impl FromValue for Action {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        Ok(match Str::from_value(value)?.to_lowercase().as_str() {
            "ensure" => Self::Ensure,
            "insert" => Self::Insert,
            "replace" => Self::Replace,
            "delete" => Self::Delete,
            _ => bail!("expected `ensure`, `insert`, `replace` or `delete`"),
        })
    }
}

impl LineChange {
    /// Returns the edit that makes this change to the document, unless none is needed.
    pub fn edit(&self, mut document: Document, others: &OtherEditors) -> Result<Option<Edit>> {
        if self.content.is_none() && self.mode != Action::Delete {
            bail!("argument `content` is required, except to delete");
        }
        document.split_at_any_line_end();
        let content = self.content.as_deref().unwrap_or_default();
        let mut draft = Draft {
            change: self,
            others,
            content,
            wanted: content.trim_end().split('\n').collect(),
            lines: document.text.split_inclusive('\n').map(Into::into).collect(),
            is_ended: document.text.ends_with('\n'),
        };
        match self.mode {
            Action::Delete => draft.delete()?,
            Action::Replace => draft.replace()?,
            Action::Insert if self.location.is_some() => draft.put_at_edge()?,
            Action::Insert | Action::Ensure => draft
                .put_by_anchors()
                .map_err(|error| error.missing(Prerequisite::path(&document.path)))?,
        }
        document.revise(draft.lines.concat())
    }

    pub fn save(&self, host: &HostMut, edit: &Edit) -> Result<()> {
        let suffix = self.backup.then(|| time::strftime(&time::now(), ".%Y-%m-%d-%H-%M-%S"));
        edit.save(host, &Backup(suffix.transpose()?.map(Str::from)))
    }

    fn pattern(&self) -> Result<Option<Sought<'_>>> {
        self.sought.as_deref().filter(|text| !text.is_empty()).map(Sought::pattern).transpose()
    }
}

/// The lines of a file while they are edited.
struct Draft<'a> {
    change: &'a LineChange,
    others: &'a OtherEditors<'a>,
    content: &'a str,
    /// The lines of `content`, of which there is usually one.
    wanted: Vec<&'a str>,
    lines: Vec<String>,
    /// The file ends in a line break.
    is_ended: bool,
}

impl Draft<'_> {
    fn delete(&mut self) -> Result<()> {
        let doomed = match self.change.pattern()? {
            Some(sought) => sought.among(&self.lines)?,
            None if self.wanted.len() > 1 => self.copies().flatten().collect(),
            None => Sought::content(self.content).among(&self.lines)?,
        };
        if !doomed.is_empty() {
            self.refuse_anchors()?;
        }
        for index in doomed {
            self.lines[index].clear();
        }
        Ok(())
    }

    /// Replaces the first line that matches. A new line that does not match would leave the next
    /// one to the next run, so then that is replaced too.
    fn replace(&mut self) -> Result<()> {
        let copies: Vec<_> = self.copies().collect();
        let sought = match self.change.pattern()? {
            Some(sought) => sought.replaced_by(self.content),
            None if copies.is_empty() => Sought::words(self.content),
            None => return Ok(()),
        };
        for index in sought.among(&self.lines)? {
            if self.wanted.len() > 1 && copies.iter().any(|copy| copy.contains(&index)) {
                break;
            }
            self.refuse_anchors()?;
            let mut line = self.indented(&self.lines[index]);
            if self.lines[index].ends_with('\n') {
                line = ended(line);
            }
            let new: Vec<String> = line.split_inclusive('\n').map(Into::into).collect();
            self.lines[index] = line;
            if !sought.among(&new)?.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Fails if there is an anchor and no `match`. In that case Salt leaves the line as it is, and
    /// succeeds.
    fn refuse_anchors(&self) -> Result<()> {
        let LineChange { sought, before, after, .. } = self.change;
        if sought.is_none() && (before.is_some() || after.is_some()) {
            bail!("`before` and `after` do not choose a line to replace or delete: give `match`");
        }
        Ok(())
    }

    fn put_at_edge(&mut self) -> Result<()> {
        let is_start = match self.change.location.as_deref() {
            Some("start") => true,
            Some("end") => false,
            _ => bail!("`location` must be `start` or `end`"),
        };
        let is_at_edge = |copy: Range<usize>| {
            let beyond = if is_start { &self.lines[..copy.start] } else { &self.lines[copy.end..] };
            // Another state may have added to the same end of the file since.
            beyond.iter().all(|line| !is_start && line.trim().is_empty()) || self.others.exist()
        };
        if self.copies().any(is_at_edge) {
            return Ok(());
        }
        if is_start {
            self.lines.insert(0, format!("{}\n", self.content.trim_end()));
        } else if self.lines.is_empty() {
            self.lines.push(self.content.into());
        } else {
            // Salt counts the nothing after the last line break as a line, and files show it.
            let last = if self.is_ended { "" } else { &self.lines[self.lines.len() - 1] };
            let line = self.indented(last);
            self.lines.push(format!("\n{line}"));
        }
        Ok(())
    }

    fn put_by_anchors(&mut self) -> Result<()> {
        let LineChange { before, after, mode, .. } = self.change;
        if before.is_none() && after.is_none() {
            bail!("give `before` or `after`, or with `mode: insert`, `location`");
        }
        // Salt counts the nothing after the last line break as a line, which may be an anchor.
        if self.is_ended {
            self.lines.push(String::new());
        }
        let after = self.anchor("after", after.as_deref())?;
        let before = self.anchor("before", before.as_deref())?;
        if self.is_in_place(after, before) {
            return Ok(());
        }
        // Where the line goes, and the line whose indentation it takes.
        let (place, model) = match (after, before) {
            (None, None) => bail!("no line matches `before` or `after`"),
            (Some(after), None) => (after + 1, after),
            (_, Some(before)) if *mode == Action::Insert => (before, before),
            (None, Some(before)) => (before, before.checked_sub(1).unwrap_or(self.lines.len() - 1)),
            _ if self.lines.iter().any(|line| line.trim_start() == self.content) => return Ok(()),
            (Some(after), Some(before)) if self.are_of_others(after + 1..before) => {
                (after + 1, after)
            }
            (Some(after), Some(before)) if before == after + 2 => {
                self.lines.remove(after + 1);
                (after + 1, after)
            }
            _ => bail!("`after` and `before` must match lines with at most one line between them"),
        };
        let line = self.indented(&self.lines[model]);
        if place < self.lines.len() {
            self.lines.insert(place, ended(line));
        } else if line.trim().is_empty() {
            self.lines.push("\n\n".into());
        } else {
            self.lines.push(format!("\n{line}"));
        }
        Ok(())
    }

    /// Tells whether the content is between its anchors, or next to its only one. Lines that other
    /// states put next to the same anchor may stand between.
    fn is_in_place(&self, after: Option<usize>, before: Option<usize>) -> bool {
        self.copies().any(|copy| match (after, before) {
            _ if after.or(before).is_some_and(|anchor| copy.contains(&anchor)) => true,
            (Some(after), Some(before)) if after < before => {
                after < copy.start && copy.start <= before
            }
            (_, Some(before)) => self.are_of_others(copy.end..before),
            (Some(after), None) => self.are_of_others(after + 1..copy.start),
            (None, None) => false,
        })
    }

    /// Tells whether other states put all these lines there. That is false of a range that runs
    /// backwards.
    fn are_of_others(&self, range: Range<usize>) -> bool {
        self.lines
            .get(range)
            .is_some_and(|lines| lines.iter().all(|line| self.others.declare(line)))
    }

    /// Returns the one line that `before` or `after` names, if any matches.
    fn anchor(&self, argument: &str, text: Option<&str>) -> Result<Option<usize>> {
        let Some(text) = text else { return Ok(None) };
        let mut found = Sought::pattern(text)?.among(&self.lines)?;
        // A line that was added beside the anchor may match too, and so may `web10` for `web1`.
        let tests: [&dyn Fn(&str) -> bool; 3] = [
            &|line| !self.wanted.iter().any(|own| own.trim() == line.trim()),
            &|line| has_whole(line, text),
            &|line| !self.others.declare(line),
        ];
        for test in tests {
            if found.len() > 1 && found.iter().any(|index| test(&self.lines[*index])) {
                found.retain(|index| test(&self.lines[*index]));
            }
        }
        if let [first, second, ..] = found[..] {
            let (first, second) = (first + 1, second + 1);
            bail!("`{argument}` must match one line, and matches lines {first} and {second}");
        }
        Ok(found.first().copied())
    }

    /// Returns each place where the file has the content.
    fn copies(&self) -> impl Iterator<Item = Range<usize>> {
        let is_same = |(line, wanted): (&String, &&str)| {
            let ignores_margin = self.change.indent && line.trim() == wanted.trim();
            !line.is_empty() && (ignores_margin || line.trim_end() == wanted.trim_end())
        };
        let count = self.wanted.len();
        let runs = self.lines.windows(count).enumerate();
        runs.filter(move |(_, run)| run.iter().zip(&self.wanted).all(is_same))
            .map(move |(start, _)| start..start + count)
    }

    /// Returns the content, with the indentation of the line `like`.
    fn indented(&self, like: &str) -> String {
        if !self.change.indent {
            return self.content.into();
        }
        let margin = &like[..like.len() - like.trim_start_matches([' ', '\t']).len()];
        [margin, self.content.trim_start()].concat()
    }
}

fn ended(line: String) -> String {
    if line.ends_with('\n') { line } else { format!("{}\n", line.trim_end()) }
}
