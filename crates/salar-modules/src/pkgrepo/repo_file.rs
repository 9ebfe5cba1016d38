//! One of dnf's `.repo` files. What is not edited stays as it is.

use std::ops::Range;
use std::path::{Path, PathBuf};

use salar_data::{Map, Result, Value};
use salar_host::Host;

use super::lines::{self, Layout, Line};

/// A `RepoFile` is one of dnf's `.repo` files, open for editing.
pub struct RepoFile {
    pub path: PathBuf,
    lines: Vec<Line>,
    layout: Layout,
    /// The file as it was read.
    original: Vec<u8>,
}

fn heading(line: &Line) -> Option<String> {
    let text = line.text();
    let text = text.split(['#', ';']).next()?.trim();
    Some(text.strip_prefix('[')?.strip_suffix(']')?.into())
}

fn is_comment(line: &Line) -> bool {
    line.is_comment() || line.bytes.trim_ascii_start().starts_with(b";")
}

/// Returns the name of the setting that starts on a line, in lower case.
fn key(line: &Line) -> Option<String> {
    let text = line.text();
    let (key, _) = text.split_once('=').filter(|_| !line.is_indented() && !is_comment(line))?;
    Some(key.trim_end().to_lowercase())
}

fn comment_texts(lines: &[Line]) -> Vec<String> {
    let text = |line: &Line| Some(line.text().strip_prefix('#')?.trim().to_owned());
    lines.iter().filter_map(text).collect()
}

impl RepoFile {
    pub fn read(host: &Host, path: &Path) -> Result<Self> {
        let original = host.read(path)?.unwrap_or_default();
        let (layout, lines) = lines::split(&original);
        Ok(Self { path: path.into(), lines, layout, original })
    }

    /// Returns the id in each heading.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        self.lines.iter().filter_map(heading)
    }

    pub fn has(&self, id: &str) -> bool {
        self.ids().any(|it| it == id)
    }

    /// Returns the lines from each heading of `id` to the next heading. dnf joins repeated
    /// sections.
    fn sections(&self, id: &str) -> Vec<Range<usize>> {
        let starts =
            (0..self.lines.len()).filter(|at| heading(&self.lines[*at]).as_deref() == Some(id));
        let section = |start: usize| {
            let body = self.lines[start + 1..].iter().take_while(|line| heading(line).is_none());
            start..start + 1 + body.count()
        };
        starts.map(section).collect()
    }

    /// Returns the name and the lines of each setting of `id`.
    fn places(&self, id: &str) -> Vec<(String, Range<usize>)> {
        let mut places = Vec::new();
        for section in self.sections(id) {
            for start in section.clone() {
                let Some(name) = key(&self.lines[start]) else { continue };
                let following = self.lines[start + 1..section.end].iter();
                let more = following.take_while(|line| line.is_indented() && !line.is_blank());
                places.push((name, start..start + 1 + more.count()));
            }
        }
        places
    }

    /// Returns the comments right below the settings of a section. Those that touch the next
    /// heading are about that.
    fn own_comments(&self, section: &Range<usize>) -> Range<usize> {
        let is_content =
            |line: &Line| !line.is_blank() && (!is_comment(line) || line.is_indented());
        let settings =
            self.lines[section.clone()].iter().rposition(|it| is_content(it) && !is_comment(it));
        let mut start = section.start + settings.unwrap_or_default() + 1;
        start += self.lines[start..section.end].iter().take_while(|line| is_content(line)).count();
        let end =
            start + self.lines[start..section.end].iter().take_while(|it| is_comment(it)).count();
        if end == section.end && end < self.lines.len() { start..start } else { start..end }
    }

    /// Returns a repository's settings as text, and its `comments` as a list.
    pub fn settings(&self, id: &str) -> Map {
        let settings = Map::new();
        for (name, place) in self.places(id) {
            let lines = self.lines[place].iter().filter(|line| !is_comment(line));
            let text =
                lines.map(|line| line.text().trim().to_owned()).collect::<Vec<_>>().join("\n");
            settings.insert(name, text.split_once('=').map_or("", |(_, value)| value.trim()));
        }
        let sections = self.sections(id).into_iter();
        let comments: Vec<_> = sections.flat_map(|it| comment_texts(&self.lines[it])).collect();
        if !comments.is_empty() {
            settings.insert("comments", Value::from(comments));
        }
        settings
    }

    pub fn add(&mut self, id: &str) {
        // A comment at the end stays with the section that it follows.
        if self.lines.last().is_some_and(is_comment) {
            self.lines.push(Line::new(""));
        }
        self.lines.extend([Line::new(format!("[{id}]")), Line::new("")]);
    }

    pub fn remove(&mut self, id: &str) {
        for section in self.sections(id).into_iter().rev() {
            let end = self.own_comments(&section).end;
            let blanks = self.lines[end..section.end].iter().take_while(|line| line.is_blank());
            self.lines.drain(section.start..end + blanks.count());
        }
    }

    /// Tells whether the file has nothing but comments.
    pub fn is_spent(&self) -> bool {
        self.lines.iter().all(|line| line.is_blank() || is_comment(line))
    }

    /// Sets one of a repository's settings. Further lines of `value` are indented, and so stay part
    /// of it.
    pub fn set(&mut self, id: &str, name: &str, value: &str) {
        let Some(section) = self.sections(id).pop() else { return };
        let (places, mut parts) = (self.places(id), value.split('\n'));
        let first = parts.next().unwrap_or_default();
        let (place, first) = match places.iter().rfind(|(it, _)| it.eq_ignore_ascii_case(name)) {
            Some((_, place)) => {
                let old = &self.lines[place.start];
                (place.clone(), old.rewritten([old.label(b'='), first.as_bytes()].concat()))
            }
            None => {
                let end = places.last().map_or(0, |(_, last)| last.end).max(section.start + 1);
                (end..end, Line::new(format!("{name}={first}")))
            }
        };
        let lines = [first].into_iter().chain(parts.map(|part| Line::new(format!(" {part}"))));
        self.rewrite(place, lines.collect());
    }

    /// Removes one of a repository's settings.
    pub fn unset(&mut self, id: &str, name: &str) {
        for (found, place) in self.places(id).into_iter().rev() {
            if found.eq_ignore_ascii_case(name) {
                self.rewrite(place, Vec::new());
            }
        }
    }

    /// Replaces the lines of a setting, but for the comments among them.
    fn rewrite(&mut self, place: Range<usize>, mut lines: Vec<Line>) {
        lines.extend(self.lines[place.clone()].iter().filter(|line| is_comment(line)).cloned());
        self.lines.splice(place, lines);
    }

    /// Returns the comments that [`RepoFile::set_comments`] would replace.
    pub fn comments(&self, id: &str) -> Vec<String> {
        let own = self.sections(id).pop().map(|section| self.own_comments(&section));
        comment_texts(&self.lines[own.unwrap_or_default()])
    }

    /// Replaces the comments below a repository's settings.
    pub fn set_comments(&mut self, id: &str, comments: &[String]) {
        let Some(section) = self.sections(id).pop() else { return };
        let own = self.own_comments(&section);
        let mut lines: Vec<_> =
            comments.iter().map(|text| Line::new(format!("# {text}"))).collect();
        if self.lines.get(own.end).is_some_and(|next| !next.is_blank()) {
            lines.push(Line::new(""));
        }
        self.lines.splice(own, lines);
    }

    /// Returns the file's path and its new content, if that differs from what was read.
    pub fn edited(&self) -> Option<(PathBuf, Option<Vec<u8>>)> {
        let bytes = self.layout.join(&self.lines);
        (bytes != self.original).then(|| (self.path.clone(), Some(bytes)))
    }
}
