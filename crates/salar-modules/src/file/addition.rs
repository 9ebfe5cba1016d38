//! What `append` and `prepend` share: the text, and whether a file has it already.

use salar_data::{Arguments, Map, Prerequisite, Result, Str, Value, bail, map};
use salar_engine::{Outcome, Plan, Step};
use salar_host::{Attributes, HostMut};

use super::content::{HIDDEN, spell};
use super::document::{Backup, Document, Edit};
use super::path::{UserPath, ensure_parent};
use super::texts::Texts;

#[derive(Arguments)]
pub struct Addition {
    /// The absolute path of the file, which is created if it is not there.
    pub name: UserPath,
    /// The text, or a list of texts. Each is added unless the file has it.
    #[arg(text)]
    text: Option<Value>,
    /// Make the folders above the file.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    texts: Texts,
    /// Show a diff. Unless this is given, a file that only its owner may read shows only a count of lines.
    #[arg(default = true)]
    show_changes: bool,
}

/// `Work` is the edit that adds the text, and the changes to report.
pub struct Work {
    /// `None` when there is only an empty file to make.
    edit: Option<Edit>,
    changes: Map,
}

impl Addition {
    /// Returns the file, and the lines of the texts for which `is_there` is false, each with its
    /// end.
    pub fn lacking(
        &self,
        cx: &Step,
        is_there: impl Fn(&Document, &str) -> bool,
    ) -> Result<(Document, String)> {
        let mut document = Document::open_or_new(cx.host, self.name.absolute()?)?;
        let sources = self.texts.fetch(cx)?;
        let mut texts: Vec<Str> = sources.iter().map(|source| document.admit(source)).collect();
        if texts.is_empty() {
            let Some(text) = &self.text else { bail!("give `text`, `source` or `sources`") };
            texts = text.one_or_many().iter().map(spell).collect::<Result<_>>()?;
        }
        let mut lines = String::new();
        for text in texts {
            if !is_there(&document, &text) {
                lines.extend(text.lines().flat_map(|line| [line, "\n"]));
            }
        }
        Ok((document, lines))
    }

    /// Plans to make the file hold `text`. `diff` describes the edit.
    pub fn plan(
        &self,
        document: Document,
        text: String,
        diff: fn(&Edit) -> String,
    ) -> Result<Plan<Work>> {
        let (name, is_new) = (&self.name, document.is_new());
        let edit = document.revise(text)?;
        let describe = |edit| if self.show_changes { diff(edit) } else { HIDDEN.into() };
        let changes: Map = edit.iter().map(|edit| ("diff", describe(edit))).collect();
        let preview = match (is_new, &edit) {
            (false, None) => return Ok(name.unchanged("has the text")),
            (false, Some(_)) => name.pending("would be edited", changes.clone()),
            (true, _) => name.pending("would be created", map! { "new" => name.text() }),
        };
        Ok(Plan::change(Work { edit, changes }, preview).creates(Prerequisite::path(name)))
    }

    pub fn apply(&self, work: Work, host: &HostMut) -> Result<Outcome> {
        ensure_parent(host, &self.name, self.makedirs, Attributes::default())?;
        match work.edit {
            Some(edit) => edit.save(host, &Backup::default())?,
            None => host.write(&self.name, "")?,
        }
        Ok(self.name.done("was edited", work.changes))
    }
}

/// Tells whether whole lines of `file` are the words of `text`, with any white space between. There
/// may be none, as in `a=1` for `a = 1`, unless that joins two words into one.
pub fn has_words(file: &str, text: &str) -> bool {
    let words: Vec<_> = text.lines().flat_map(words).collect();
    let is_blank = |text: &str| text.split('\n').next().unwrap_or_default().trim_ascii().is_empty();
    let mut starts = std::iter::once(0).chain(file.match_indices('\n').map(|(at, _)| at + 1));
    starts.any(|start| {
        let rest = &file[start..];
        if is_blank(rest) {
            return words.is_empty();
        }
        let after = words.iter().try_fold(rest, |rest, word| {
            let after = rest.trim_ascii_start().strip_prefix(word)?;
            let is_cut =
                word.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
            (!is_cut).then_some(after)
        });
        after.is_some_and(is_blank)
    })
}

/// Splits a line into words. In Salt, double quotes hold a word together only on a line that also
/// has a single quote.
fn words(line: &str) -> Vec<&str> {
    let has_quoting = line.contains('\'') && !line.contains("'\\\"");
    let mut words = Vec::new();
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('"').filter(|_| has_quoting).and_then(|it| it.find('"'));
        let end = quoted.map(|inner| inner + 2).or(rest.find(|c: char| c.is_ascii_whitespace()));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        words.push(word);
        rest = after.trim_ascii_start();
    }
    words
}
