use salar_data::regex::{Flags, Pattern};
use salar_data::{Map, Prerequisite, Result, Str, Value, bail, error, map, time};
use salar_engine::{Arguments, Call, FromValue, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::document::{Backup, Document, Edit};
use super::path::UserPath;
use super::permissions::{Mode, Ownership};

/// Insert, replace or delete a line of a file.
#[derive(Arguments)]
pub struct Line {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    change: LineChange,
    /// Create the file if it is not there.
    #[arg(default)]
    create: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of the file.
    file_mode: Option<Mode>,
}

/// Insert, replace or delete a line of a file, and return the diff.
#[derive(Arguments)]
pub struct LineFunction {
    /// The file.
    path: UserPath,
    #[arg(flatten)]
    change: LineChange,
}

#[derive(Arguments)]
struct LineChange {
    /// The line.
    content: Option<Str>,
    /// The line to replace or delete: a regular expression or a piece of text. By default it is
    /// `content`.
    #[arg(name = "match")]
    sought: Option<Str>,
    /// `ensure`, `insert`, `replace` or `delete`.
    #[arg(needed)]
    mode: Action,
    /// Where to insert, on every run: `start` or `end`.
    location: Option<Str>,
    /// Put the line before the one that matches this.
    before: Option<Str>,
    /// Put the line after the one that matches this.
    after: Option<Str>,
    /// Show a diff. Turn it off for secrets.
    #[arg(default = true)]
    show_changes: bool,
    /// Keep the old file, with the time added to its name.
    #[arg(default)]
    backup: bool,
    /// Have the function return false, rather than fail, when the file does not exist.
    #[arg(default)]
    quiet: bool,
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
    fn edit(&self, document: Document) -> Result<Option<Edit>> {
        let mut lines: Vec<String> = document.text.split_inclusive('\n').map(Into::into).collect();
        // Salt counts the nothing after the last line break as a line, and files show it.
        if document.text.ends_with('\n') {
            lines.push(String::new());
        }
        match (self.mode, self.content.as_deref()) {
            (Action::Delete, _) => {
                if let Some(index) = self.sought_in(&lines)? {
                    let doomed = lines[index].clone();
                    lines.retain(|line| *line != doomed);
                }
            }
            (_, None) => bail!("argument `content` is required, except to delete"),
            (Action::Replace, Some(content)) => {
                if let Some(index) = self.sought_in(&lines)? {
                    lines[index] = self.indented(content, &lines[index]);
                }
            }
            (Action::Insert, Some(content)) if self.location.is_some() => {
                self.put_at_edge(&mut lines, content)?
            }
            (_, Some(content)) => self
                .put_by_neighbours(&mut lines, content)
                .map_err(|error| error.missing(Prerequisite::path(&document.path)))?,
        }
        let last = lines.pop().unwrap_or_default();
        let ended = lines.iter().map(|line| match line.ends_with(['\n', '\r']) {
            true => [line.as_str(), ""],
            false => [line.trim_end(), "\n"],
        });
        let text = ended.flatten().chain([last.as_str()]).collect();
        document.revise(text)
    }

    fn sought_in(&self, lines: &[String]) -> Result<Option<usize>> {
        let has_neighbours = self.before.is_some() || self.after.is_some();
        let sought = self.sought.as_ref().filter(|sought| !sought.is_empty());
        let sought = sought.or(self.content.as_ref().filter(|_| !has_neighbours));
        Ok(matching(lines, sought)?.first().copied())
    }

    fn indented(&self, content: &str, like: &str) -> String {
        if !self.indent {
            return content.into();
        }
        let margin = &like[..like.len() - like.trim_start_matches([' ', '\t']).len()];
        [margin, content.trim_start()].concat()
    }

    fn put_at_edge(&self, lines: &mut Vec<String>, content: &str) -> Result<()> {
        match (self.location.as_deref(), lines.last()) {
            (Some("start"), _) => lines.insert(0, format!("{}\n", content.trim_end())),
            (Some("end"), Some(last)) => lines.push(self.indented(content, last)),
            (Some("end"), None) => lines.push(content.into()),
            _ => bail!("`location` must be `start` or `end`"),
        }
        Ok(())
    }

    fn put_by_neighbours(&self, lines: &mut Vec<String>, content: &str) -> Result<()> {
        let after = only(lines, "after", self.after.as_ref())?;
        let before = only(lines, "before", self.before.as_ref())?;
        let bare = |line: &str| line.trim_end_matches(['\r', '\n']).len();
        let is_there = |index: Option<usize>| {
            let line = index.and_then(|index| lines.get(index));
            line.is_some_and(|line| line[..bare(line)] == content[..bare(content)])
        };
        // Where the line goes, and the line whose indentation it takes.
        let (place, model) = match (self.mode, after, before) {
            (_, None, None) if self.after.is_some() || self.before.is_some() => {
                bail!("no line matches `before` or `after`")
            }
            (_, None, None) => {
                bail!("give `before` or `after`, or with `mode: insert`, `location`")
            }
            (_, Some(after), None) if is_there(Some(after + 1)) => return Ok(()),
            (_, Some(after), None) => (after + 1, after),
            (_, None, Some(before)) if is_there(before.checked_sub(1)) => return Ok(()),
            (Action::Insert, _, Some(before)) => (before, before),
            (_, None, Some(before)) => (before, before.checked_sub(1).unwrap_or(lines.len() - 1)),
            _ if lines.iter().any(|line| line.trim_start() == content) => return Ok(()),
            (_, Some(after), Some(before)) if before == after + 1 => (before, after),
            (_, Some(after), Some(before)) if before == after + 2 => {
                lines.remove(after + 1);
                (after + 1, after)
            }
            _ => bail!("`after` and `before` must match lines with at most one line between them"),
        };
        let line = self.indented(content, &lines[model]);
        // Salt misses the line that it has itself indented, and adds it again on every run.
        let neighbour = if after.is_some() { Some(place) } else { place.checked_sub(1) };
        let is_one_sided = self.mode == Action::Ensure && after.is_some() != before.is_some();
        let neighbour = neighbour.filter(|_| is_one_sided).and_then(|index| lines.get(index));
        if neighbour.is_none_or(|neighbour| neighbour.trim_end() != line.trim_end()) {
            lines.insert(place, line);
        }
        Ok(())
    }

    fn save(&self, host: &HostMut, edit: &Edit) -> Result<()> {
        let suffix = self.backup.then(|| time::strftime(&time::now(), ".%Y-%m-%d-%H-%M-%S"));
        edit.save(host, &Backup(suffix.transpose()?.map(Str::from)))
    }
}

/// The lines that match `sought` as a regular expression, or hold it as text.
fn matching(lines: &[String], sought: Option<&Str>) -> Result<Vec<usize>> {
    let Some(sought) = sought.filter(|sought| !sought.is_empty()) else { return Ok(Vec::new()) };
    let pattern = Pattern::new(sought, Flags::DOTALL)?;
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.contains(sought.as_str()) || pattern.is_found(line)? {
            found.push(index);
        }
    }
    Ok(found)
}

fn only(lines: &[String], argument: &str, sought: Option<&Str>) -> Result<Option<usize>> {
    match matching(lines, sought)?[..] {
        [] => Ok(None),
        [index] => Ok(Some(index)),
        [first, second, ..] => Err(error!(
            "`{argument}` must match one line, and matches lines {} and {}",
            first + 1,
            second + 1
        )),
    }
}

pub struct Work {
    edit: Option<Edit>,
    changes: Map,
}

impl State for Line {
    type Work = Work;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, name) = (cx.host, self.name.absolute()?);
        let document = Document::open_or_new(host, name)?;
        if document.is_new() && !self.create {
            return Err(name.absent());
        }
        let permissions = self.ownership.with_mode(self.file_mode);
        let is_right =
            host.stat(name)?.is_some_and(|file| permissions.drift(host, &file).is_empty());
        let edit = self.change.edit(document)?;
        let (changes, preview) = match &edit {
            None if is_right => return Ok(name.unchanged("is as it should be")),
            // As in Salt, only a change to the text counts as one.
            None => {
                let predicate = "would be created or have its permissions set";
                (Map::new(), name.done(predicate, Map::new()).noticeable())
            }
            Some(edit) => {
                let changes = map! { "diff" => edit.summary(self.change.show_changes) };
                (changes.clone(), name.pending("would be edited", changes))
            }
        };
        Ok(Plan::change(Work { edit, changes }, preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let permissions = self.ownership.with_mode(self.file_mode);
        if host.exists(&self.name) {
            permissions.enforce(host, &self.name, true)?;
        } else {
            host.write_from(&self.name, std::io::empty(), permissions.resolve(host)?)?;
        }
        let Some(edit) = work.edit else {
            return Ok(self
                .name
                .done("was created or had its permissions set", work.changes)
                .noticeable());
        };
        self.change.save(host, &edit)?;
        Ok(self.name.done("was edited", work.changes))
    }
}

impl Function for LineFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.change.quiet && !cx.host.is_file(&self.path) {
            return Ok(false.into());
        }
        let document = Document::open(cx.host, &self.path, None)?;
        let Some(edit) = self.change.edit(document)? else { return Ok(false.into()) };
        if !cx.session.flag("test") {
            self.change.save(cx.host, &edit)?;
        }
        Ok(edit.summary(self.change.show_changes))
    }
}
