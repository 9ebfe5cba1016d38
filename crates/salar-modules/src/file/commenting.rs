//! What `comment` and `uncomment` share.

use salar_data::regex::{self, Flags, Pattern};
use salar_data::{Error, Map, Prerequisite, Result, Str, Value, error, map};
use salar_engine::{Arguments, Call, Function, Outcome, Plan};
use salar_host::HostMut;

use super::content::diff_lines;
use super::document::{Backup, Document};
use super::path::UserPath;
use super::replace::search;

#[derive(Arguments)]
pub struct Commenting {
    /// A regular expression for the lines, without the comment mark.
    regex: Str,
    /// The comment mark.
    #[arg(default = "#")]
    char: Str,
    /// Keep the old file under this suffix, or `False` to keep none.
    #[arg(default = ".bak")]
    backup: Backup,
}

/// `regex` taken apart, so that it can stand inside a larger pattern.
pub struct Parts<'a> {
    /// Such as `(?i)`, which must stay at the start.
    pub flags: &'a str,
    /// The comment mark, escaped.
    pub mark: String,
    pub core: &'a str,
    /// `$`, or nothing.
    pub end: &'a str,
}

impl Commenting {
    pub fn parts(&self) -> Parts<'_> {
        let letters = self.regex.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
        let letters = letters.filter(|(letters, _)| letters.chars().all(|c| "aiLmsux".contains(c)));
        let (flags, rest) =
            self.regex.split_at(letters.map_or(0, |(letters, _)| letters.len() + 3));
        let rest = rest.trim_start_matches('^');
        let is_anchored = rest.ends_with('$') && !rest.ends_with("\\$");
        let (core, end) = rest.split_at(rest.len() - usize::from(is_anchored));
        Parts { flags, mark: regex::escape(&self.char), core, end }
    }

    pub fn not_found(&self, name: &UserPath) -> Error {
        error!("nothing in {name} matches `{}`", self.regex).missing(Prerequisite::path(name))
    }

    /// The new text, and a diff of only the lines that change.
    fn rewrite(&self, text: &str, comments: bool) -> Result<(String, String)> {
        let Parts { flags, mark, core, end } = self.parts();
        let lead = if comments { String::new() } else { format!(r"{mark}\s*") };
        let pattern = Pattern::new(&format!("{flags}{lead}({core}){end}"), Flags::NONE)?;
        let (mut rewritten, mut old, mut new) = (String::new(), Vec::new(), Vec::new());
        for line in text.split_inclusive('\n') {
            if pattern.match_start(line)?.is_none() {
                rewritten += line;
                continue;
            }
            let bare = || line.trim_start_matches(|c| self.char.contains(c)).into();
            let changed = if comments { [&self.char, line].concat() } else { bare() };
            rewritten += &changed;
            old.push(line);
            new.push(changed);
        }
        Ok((rewritten, diff_lines(&old, &new)))
    }

    pub fn plan(&self, document: Document) -> Plan<Document> {
        let name = &document.path;
        let preview = name.pending("would be edited", map! { name.text() => "updated" });
        let rewritten = Prerequisite::path(name);
        Plan::change(document, preview).creates(rewritten)
    }

    /// Edits the file, and fails unless `goal` is then found in it.
    pub fn apply(
        &self,
        host: &HostMut,
        document: Document,
        comments: bool,
        goal: &str,
    ) -> Result<Outcome> {
        let (name, (text, _)) = (document.path.clone(), self.rewrite(&document.text, comments)?);
        let is_reached = search(&text, goal, Flags::MULTILINE)?;
        let changes = Map::new();
        if let Some(edit) = document.revise(text)? {
            edit.save(host, &self.backup)?;
            changes.insert("diff", edit.diff());
        }
        let predicate = match (is_reached, changes.is_empty()) {
            (true, true) => "is as it should be",
            (true, false) => "was edited",
            (false, _) => {
                "still lacks the wanted line: `regex` must match from the start of a line"
            }
        };
        Ok(name.outcome(Some(is_reached), predicate).changes(changes))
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
        let (text, diff) = self.commenting.rewrite(&document.text, COMMENTS)?;
        let Some(edit) = document.revise(text)? else { return Ok(false.into()) };
        edit.save(cx.host, &self.commenting.backup).map(|()| diff.into())
    }
}
