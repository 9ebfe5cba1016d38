use salar_data::regex::{Flags, Pattern};
use salar_data::{Prerequisite, Result, Str, Value, bail, error};
use salar_engine::{Arguments, Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::accumulated::Accumulators;
use super::document::{Backup, Document, Edit, Revision};
use super::path::UserPath;
use super::texts::Texts;
use crate::machine::end_line;

/// Keep the lines between two markers in a file.
///
/// The block is `content`, then what `file.accumulated` has gathered, then the sources.
#[derive(Arguments)]
pub struct Blockreplace {
    /// The absolute path of the file.
    name: UserPath,
    #[arg(flatten)]
    block: Block,
    #[arg(flatten)]
    texts: Texts,
    /// Add a line break before the end marker. By default one is added unless the text has one.
    append_newline: Option<bool>,
}

/// Replace the lines between two markers in a file, and return the diff.
#[derive(Arguments)]
pub struct BlockreplaceFunction {
    /// The file.
    path: UserPath,
    #[arg(flatten)]
    block: Block,
    /// Only return the diff.
    #[arg(default)]
    dry_run: bool,
    /// Add a line break before the end marker. With null, one is added unless the text has one.
    #[arg(default = false)]
    append_newline: Option<bool>,
}

#[derive(Arguments)]
struct Block {
    /// Text that marks the line before the block.
    #[arg(default = "#-- start managed zone --")]
    marker_start: Str,
    /// Text that marks the end of the block.
    #[arg(default = "#-- end managed zone --")]
    marker_end: Str,
    /// The text of the block.
    #[arg(default)]
    content: Str,
    /// Add the block at the end when the markers are not there.
    #[arg(default)]
    append_if_not_found: bool,
    /// Add the block at the start when the markers are not there.
    #[arg(default)]
    prepend_if_not_found: bool,
    /// Keep the old file under this suffix, or `False` to keep none.
    #[arg(default = ".bak")]
    backup: Backup,
    /// Show a diff. Turn it off for secrets.
    #[arg(default = true)]
    show_changes: bool,
    /// Add the block before the first line that matches this, when the markers are not there.
    #[arg(default)]
    insert_before_match: Str,
    /// Add the block after the first line that matches this, when the markers are not there.
    #[arg(default)]
    insert_after_match: Str,
}

impl Block {
    fn edit(
        &self,
        document: Document,
        content: &str,
        newline: Option<bool>,
    ) -> Result<Option<Edit>> {
        let places = [
            self.append_if_not_found,
            self.prepend_if_not_found,
            !self.insert_before_match.is_empty(),
            !self.insert_after_match.is_empty(),
        ];
        if places.into_iter().filter(|is_given| *is_given).count() > 1 {
            bail!("give only one of the arguments that say where a new block goes");
        }
        let old = &document.text;
        let first_line = old.split_inclusive('\n').next().unwrap_or_default();
        let eol = if first_line.ends_with("\r\n") { "\r\n" } else { "\n" };
        let mut body = content.replace("\r\n", "\n").replace('\n', eol);
        if newline.unwrap_or(!content.ends_with('\n')) {
            body += eol;
        }
        let text = match self.refill(&document, &body, eol)? {
            Some(text) => text,
            None => {
                let (head, tail) = old.split_at(
                    self.place(&document)
                        .map_err(|error| error.missing(Prerequisite::path(&document.path)))?,
                );
                let mut text = head.to_owned();
                end_line(&mut text);
                let end = self.marker_end.trim_end_matches(['\r', '\n']);
                text.extend([&self.marker_start, eol, &body, end, eol, tail]);
                text
            }
        };
        document.revise(text)
    }

    /// The text with `body` in each marked block, or `None` when there is none.
    fn refill(&self, document: &Document, body: &str, eol: &str) -> Result<Option<String>> {
        let (mut text, mut opened, mut is_found) = (String::new(), None, false);
        for (number, line) in (1..).zip(document.text.split_inclusive('\n')) {
            if line.contains(self.marker_start.as_str()) {
                opened = opened.or(Some(number));
                text += line;
            } else if opened.is_none() {
                text += line;
            } else if let Some(start) = line.find(self.marker_end.as_str()) {
                text.extend([body, line[start..].trim_end_matches(['\r', '\n']), eol]);
                (opened, is_found) = (None, true);
            }
        }
        if let Some(number) = opened {
            bail!("the block that starts on line {number} of {} has no end marker", document.path);
        }
        Ok(is_found.then_some(text))
    }

    /// The offset at which a new block goes.
    fn place(&self, document: &Document) -> Result<usize> {
        if self.prepend_if_not_found || self.append_if_not_found {
            return Ok(if self.append_if_not_found { document.text.len() } else { 0 });
        }
        let goes_after = self.insert_before_match.is_empty();
        let sought = if goes_after { &self.insert_after_match } else { &self.insert_before_match };
        if sought.is_empty() {
            return Err(error!("the markers are not in {}", document.path)
                .hint("set `append_if_not_found: True` to add the block"));
        }
        let (pattern, mut offset) = (Pattern::new(sought, Flags::NONE)?, 0);
        for line in document.text.split_inclusive('\n') {
            if pattern.is_found(line)? {
                return Ok(if goes_after { offset + line.len() } else { offset });
            }
            offset += line.len();
        }
        bail!("the markers are not in {}, and no line matches `{sought}`", document.path)
    }
}

impl State for Blockreplace {
    type Work = Revision;

    fn check(&self, cx: &Step) -> Result<Plan<Revision>> {
        let document = Document::open(cx.host, self.name.absolute()?, None)?;
        let mut content = self.block.content.to_string();
        for item in cx.shared::<Accumulators>().of_block(&self.name, &cx.chunk.id) {
            content.extend([if content.is_empty() { "" } else { "\n" }, &item.to_str()]);
        }
        content.extend(self.texts.fetch(cx)?.iter().map(Str::as_str));
        let edit = self.block.edit(document, &content, self.append_newline)?;
        Ok(Revision::plan(&self.name, edit, |edit| edit.summary(self.block.show_changes)))
    }

    fn apply(&self, work: Revision, _: &Step, host: &HostMut) -> Result<Outcome> {
        work.apply(host, &self.block.backup)
    }
}

impl Function for BlockreplaceFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        let (block, document) = (&self.block, Document::open(cx.host, &self.path, None)?);
        match block.edit(document, &block.content, self.append_newline)? {
            None if block.show_changes => Ok("".into()),
            None => Ok(false.into()),
            Some(edit) if self.dry_run => Ok(edit.summary(block.show_changes)),
            Some(edit) => {
                edit.save(cx.host, &block.backup).map(|()| edit.summary(block.show_changes))
            }
        }
    }
}
