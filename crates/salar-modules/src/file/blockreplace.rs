use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Prerequisite, Result, Str, Value, bail, error};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::accumulated::Accumulators;
use super::document::{Backup, Document, Edit, Revision};
use super::markers::Markers;
use super::other_editors::OtherEditors;
use super::path::UserPath;
use super::texts::Texts;
use crate::support::text::end_line;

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
    /// Text that marks the line before the block, as whole words of it.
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
    /// Show a diff. By default, a file that only its owner may read shows only a count of lines.
    show_changes: Option<bool>,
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
        others: &OtherEditors,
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
        let markers = Markers::new(&self.marker_start, &self.marker_end, others)?;
        let (path, old) = (&document.path, &document.text);
        let mut body = content.replace("\r\n", "\n");
        if newline.unwrap_or(!content.ends_with('\n')) {
            body.push('\n');
        }
        let text = match markers.refill(path, old, &body)? {
            Some(text) if text == *old => return Ok(None),
            Some(text) => text,
            None => {
                let place = self.place(&document);
                let place = place.map_err(|error| error.missing(Prerequisite::path(path)))?;
                let (head, tail) = old.split_at(place);
                let mut text = head.to_owned();
                end_line(&mut text);
                text.extend([markers.start, "\n", &body, markers.end, "\n", tail]);
                text
            }
        };
        if !matches!(markers.refill(path, &text, &body), Ok(Some(again)) if again == text) {
            return Err(error!("the text of the block holds one of its markers")
                .hint("take the markers out of the text, or choose others"));
        }
        document.revise(text)
    }

    /// Returns the offset at which a new block goes.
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
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Revision>> {
        let mut document = Document::open(cx.host, self.name.absolute()?, None)?;
        let mut content = self.block.content.to_string();
        for item in cx.shared::<Accumulators>().of_block(&self.name, &cx.chunk.id) {
            content.extend([if content.is_empty() { "" } else { "\n" }, &item.to_str()]);
        }
        for source in self.texts.fetch(cx)? {
            content += &document.admit(&source);
        }
        let edit =
            self.block.edit(document, &content, self.append_newline, &OtherEditors::of(cx))?;
        Ok(Revision::plan(&self.name, edit, |edit| edit.summary(self.block.show_changes)))
    }

    fn apply(&self, work: Revision, _: &Step, host: &HostMut) -> Result<Outcome> {
        work.apply(host, &self.block.backup)
    }
}

impl Function for BlockreplaceFunction {
    fn call(self, cx: &Call) -> Result<Value> {
        let (block, document) = (&self.block, Document::open(cx.host, &self.path, None)?);
        match block.edit(document, &block.content, self.append_newline, &OtherEditors::default())? {
            None if block.show_changes != Some(false) => Ok("".into()),
            None => Ok(false.into()),
            Some(edit) if self.dry_run => Ok(edit.returned(cx, block.show_changes)),
            Some(edit) => edit
                .save(&cx.host_mut()?, &block.backup)
                .map(|()| edit.returned(cx, block.show_changes)),
        }
    }
}
