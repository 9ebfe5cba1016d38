//! What `comment` and `uncomment` share.

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Error, Prerequisite, Result, Str, Value, bail, error, map};
use salar_engine::{Call, Function, Outcome, Plan};
use salar_host::HostMut;

use super::content::diff_lines;
use super::document::{Backup, Document, Edit};
use super::path::UserPath;
use super::substitution::is_anchored;

const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Arguments)]
pub struct Commenting {
    /// A regular expression for the start of the lines, without the comment mark. The lines may be
    /// indented, unless it starts with `^`.
    regex: Str,
    /// The comment mark.
    #[arg(default = "#")]
    char: Str,
    /// Keep the old file under this suffix, or `False` to keep none.
    #[arg(default = ".bak")]
    backup: Backup,
}

/// The lines that `regex` names, whether they are comments or not.
pub struct Lines<'a> {
    pattern: Pattern,
    mark: &'a str,
    may_be_indented: bool,
    /// The lines are to become comments, rather than stop being so.
    comments: bool,
}

impl Commenting {
    /// Compiles `regex` into the search for the lines to comment or uncomment.
    pub fn lines(&self, comments: bool) -> Result<Lines<'_>> {
        if self.char.trim().is_empty() {
            bail!("`char` is empty");
        }
        // Users often write the mark in the pattern for the lines that are to lose it.
        let after_mark = self.regex.trim_start_matches('^').strip_prefix(self.char.as_str());
        let after_mark =
            after_mark.filter(|it| !it.is_empty() && !it.starts_with(['?', '*', '+', '{']));
        let source = after_mark.filter(|_| !comments).unwrap_or(&self.regex);
        Ok(Lines {
            pattern: Pattern::new(source, Flags::NONE)?,
            mark: &self.char,
            may_be_indented: !is_anchored(&self.regex),
            comments,
        })
    }

    /// Returns the error for a file in which no line matches.
    pub fn not_found(&self, name: &UserPath) -> Error {
        error!("no line of {name} starts with `{}`", self.regex).missing(Prerequisite::path(name))
    }

    pub fn plan(&self, edit: Edit) -> Plan<Edit> {
        let name = &edit.document.path;
        let preview = name.pending("would be edited", map! { name.text() => "updated" });
        let rewritten = Prerequisite::path(name);
        Plan::change(edit, preview).creates(rewritten)
    }

    pub fn apply(&self, host: &HostMut, edit: &Edit) -> Result<Outcome> {
        edit.save(host, &self.backup)?;
        Ok(edit.document.path.done("was edited", map! { "diff" => edit.diff() }))
    }
}

impl Lines<'_> {
    /// Returns the new text, and a diff of only the lines that change. `spared` has indexes of
    /// lines to leave.
    pub fn rewrite(&self, text: &str, spared: &[usize]) -> Result<(String, String)> {
        let mut rewritten = String::new();
        let mut old = Vec::new();
        let mut new = Vec::new();
        for (index, line) in text.split_inclusive('\n').enumerate() {
            if spared.contains(&index) {
                rewritten += line;
                continue;
            }
            let changed =
                if self.comments { self.commented(line)? } else { self.uncommented(line)? };
            rewritten += changed.as_deref().unwrap_or(line);
            if let Some(changed) = changed {
                old.push(line);
                new.push(changed);
            }
        }
        Ok((rewritten, diff_lines(&old, &new)))
    }

    /// Tells whether some line is already as it should be.
    pub fn has_one_done(&self, text: &str) -> Result<bool> {
        for line in text.split_inclusive('\n') {
            if self.comments {
                for (at, mark) in line.match_indices(self.mark) {
                    if self.starts(&line[at + mark.len()..])? {
                        return Ok(true);
                    }
                }
            } else if !self.is_comment(line) && self.starts(line)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn commented(&self, line: &str) -> Result<Option<String>> {
        let is_named = if self.may_be_indented {
            self.starts(line)?
        } else {
            self.pattern.match_start(line)?.is_some()
        };
        Ok((is_named && !self.is_comment(line)).then(|| [self.mark, line].concat()))
    }

    fn uncommented(&self, line: &str) -> Result<Option<String>> {
        let mut changed: Option<String> = None;
        loop {
            let line = changed.as_deref().unwrap_or(line);
            let is_flush = !self.may_be_indented || line.starts_with(self.mark);
            let comment = if is_flush { line } else { line.trim_start_matches(BLANKS) };
            match comment.strip_prefix(self.mark) {
                Some(body) if self.starts(body)? => {
                    let mut body = body.trim_start_matches(self.mark);
                    if self.mark.ends_with(BLANKS) {
                        body = body.trim_start_matches(BLANKS);
                    }
                    changed = Some([&line[..line.len() - comment.len()], body].concat());
                }
                _ => return Ok(changed),
            }
        }
    }

    /// Tells whether the pattern matches at the start of `text`, or after its indentation.
    fn starts(&self, text: &str) -> Result<bool> {
        let trimmed = text.trim_start_matches(BLANKS);
        Ok(self.pattern.match_start(trimmed)?.is_some()
            || (trimmed.len() < text.len() && self.pattern.match_start(text)?.is_some()))
    }

    fn is_comment(&self, line: &str) -> bool {
        // The space is a part of `REM `, but not of `# `.
        let is_word = self.mark.contains(char::is_alphanumeric);
        let mark = if is_word { self.mark.trim_start() } else { self.mark.trim() };
        line.trim_start_matches(BLANKS).starts_with(mark)
    }
}

/// Comment out or uncomment the lines that match, and return their diff, or false if none do.
#[derive(Arguments)]
pub struct CommentFunction<const COMMENTS: bool> {
    /// The file.
    path: UserPath,
    #[arg(flatten)]
    commenting: Commenting,
}

impl<const COMMENTS: bool> Function for CommentFunction<COMMENTS> {
    fn call(self, cx: &Call) -> Result<Value> {
        let document = Document::open(cx.host, &self.path, None)?;
        let (text, diff) = self.commenting.lines(COMMENTS)?.rewrite(&document.text, &[])?;
        let Some(edit) = document.revise(text)? else { return Ok(false.into()) };
        edit.save(&cx.host_mut()?, &self.commenting.backup).map(|()| diff.into())
    }
}
