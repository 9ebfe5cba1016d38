//! A text file under edit. Editors see UTF-8 with `\n`; the file keeps its encoding and line ends.

use std::path::PathBuf;

use salar_data::{Context, FromValue, Map, Prerequisite, Result, Str, Value, bail, error, map};
use salar_engine::{Outcome, Plan, Scope, is_private, summary_of_diff};
use salar_host::{Attributes, Host, HostMut, Replace};

use super::content::diff_lines;
use super::encoding::{BOM, Charset, Encoding};
use super::line_forms::{LineEnds, LineForms};
use super::path::UserPath;

/// The bit of `access` that asks for the right to write.
const WRITE: u32 = 2;

/// A `Document` is a text file that is open for editing. It remembers the encoding and the line
/// ends.
pub struct Document {
    pub path: UserPath,
    pub text: String,
    /// What the file holds, with the byte order mark.
    bytes: Vec<u8>,
    /// The byte order mark that the file has or is to get, or nothing.
    mark: Vec<u8>,
    charset: Charset,
    forms: LineForms,
    /// `None` for a file that is yet to be made.
    attributes: Option<Attributes>,
}

impl Document {
    pub fn open(host: &Host, path: &UserPath, encoding: Option<Encoding>) -> Result<Self> {
        Self::find(host, path, encoding)?.ok_or_else(|| path.absent())
    }

    /// Opens a file, or returns `None` if it is missing. A binary file is an error.
    pub fn find(host: &Host, path: &UserPath, encoding: Option<Encoding>) -> Result<Option<Self>> {
        let document = Self::read(host, path, encoding)?.refuse_binary()?;
        Ok(Some(document).filter(|document| !document.is_new()))
    }

    /// Returns the file, or an empty one to be made.
    pub fn open_or_new(host: &Host, path: &UserPath) -> Result<Self> {
        Self::read(host, path, None)?.refuse_binary()
    }

    /// Opens the file as [`Document::open_or_new`] does, whatever bytes it holds.
    pub fn read(host: &Host, path: &UserPath, encoding: Option<Encoding>) -> Result<Self> {
        let found = host.stat(path)?;
        let bytes = match &found {
            Some(found) if !found.is_file() => bail!("{path} is not a regular file"),
            Some(_) => host.read(path)?.unwrap_or_default(),
            None => Vec::new(),
        };
        let (charset, mark) = match (Charset::by_mark(&bytes), encoding) {
            (Some((charset, body)), _) => (charset, bytes[..bytes.len() - body.len()].to_vec()),
            (None, Some(given)) if bytes.is_empty() => (given.charset, given.mark()?),
            (None, given) => (given.map_or(Charset::Utf8, |given| given.charset), Vec::new()),
        };
        let mut document = Self {
            path: path.clone(),
            text: String::new(),
            bytes,
            mark,
            charset,
            forms: LineForms::default(),
            attributes: found.as_ref().map(Attributes::of),
        };
        let decoded = document.decode(LineEnds::Usual);
        (document.text, document.forms) =
            decoded.ok_or_else(|| error!("{path} is not {} text", charset.name()))?;
        Ok(document)
    }

    fn refuse_binary(self) -> Result<Self> {
        if self.text.chars().take(512).any(|c| c == '\0') {
            bail!("{} is a binary file", self.path);
        }
        Ok(self)
    }

    fn decode(&self, ends: LineEnds) -> Option<(String, LineForms)> {
        let body = self.bytes.get(self.mark.len()..).unwrap_or_default();
        LineForms::decode(body, self.charset, ends)
    }

    fn show(&mut self, ends: LineEnds) {
        if let Some(decoded) = self.decode(ends) {
            (self.text, self.forms) = decoded;
        }
    }

    pub fn is_new(&self) -> bool {
        self.attributes.is_none()
    }

    /// Shows the line ends as they are, if `pattern` is about them.
    pub fn expose_line_ends_to(&mut self, pattern: &str) {
        if ["\r", r"\r", r"\x0d", r"\x0D"].iter().any(|it| pattern.contains(it)) {
            self.show(LineEnds::Raw);
        }
    }

    /// Takes a `\r` alone for the end of a line even where other lines end in `\n`.
    pub fn split_at_any_line_end(&mut self) {
        if self.text.contains('\r') {
            self.show(LineEnds::Any);
        }
    }

    /// Returns the text of a source to add to the file. Its lines that are not UTF-8 keep their
    /// bytes.
    pub fn admit(&mut self, source: &[u8]) -> Str {
        self.forms.admit(source).into()
    }

    /// Returns the edit that makes the file hold `text`, unless it already does.
    pub fn revise(self, text: String) -> Result<Option<Edit>> {
        if text == self.text {
            return Ok(None);
        }
        let encoded = self.forms.encode(&self.text, &text, self.charset);
        let (_, body) = encoded.context(|| format!("cannot keep the encoding of {}", self.path))?;
        let bytes = [&self.mark[..], &body].concat();
        if bytes == self.bytes {
            return Ok(None);
        }
        Ok(Some(Edit { document: self, text, bytes }))
    }
}

/// An `Edit` is a document with its new text, which is yet to be saved.
pub struct Edit {
    pub document: Document,
    pub text: String,
    /// What the file is to hold.
    pub bytes: Vec<u8>,
}

impl Edit {
    /// Returns a unified diff of the edit.
    pub fn diff(&self) -> String {
        let Document { text: old, forms, charset, mark, .. } = &self.document;
        let texts = [old, &self.text].map(|text| {
            let (mut shown, _) = forms.encode(old, text, *charset).unwrap_or_default();
            if *charset == Charset::Utf8 && !mark.is_empty() {
                shown.insert(0, BOM);
            }
            shown
        });
        let [old, new] =
            texts.each_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        diff_lines(&old, &new)
    }

    /// Returns what most editors report: the diff, or only that there is one.
    pub fn summary(&self, show_changes: Option<bool>) -> Value {
        if show_changes == Some(false) { true.into() } else { self.diff().into() }
    }

    /// Returns the [`Edit::summary`] that a function gives, which holds nothing of a private file unless
    /// that was asked for. The engine sees to that for a state.
    pub fn returned(&self, scope: &Scope, show_changes: Option<bool>) -> Value {
        let is_asked_for = show_changes.is_some() || scope.settings().output.show_secrets;
        match self.summary(show_changes) {
            diff if !is_asked_for && is_private(scope.host(), &self.document.path) => {
                summary_of_diff(&diff)
            }
            summary => summary,
        }
    }

    /// Writes the file, and before that a copy of the old one if `backup` has a suffix.
    pub fn save(&self, host: &HostMut, backup: &Backup) -> Result<()> {
        let Document { path, attributes, .. } = &self.document;
        if let (Some(suffix), Some(mut attributes)) = (&backup.0, *attributes) {
            let mut copy = host.real_path(path).into_os_string();
            copy.push(suffix.as_str());
            if host.uid() != 0 && attributes.uid != Some(host.uid()) {
                attributes = Attributes::mode(0o600);
            }
            let how = Replace { attributes, replace_link: true, ..Replace::default() };
            host.write_from(PathBuf::from(copy), host.open(path)?, how)?;
        }
        // A program that has the file open, such as the writer of a log, keeps hold of it.
        if let Some(added) = self.bytes.strip_prefix(&self.document.bytes[..])
            && !self.document.is_new()
            && host.can_access(path, WRITE)
        {
            return host.append(path, added);
        }
        host.write_from(
            path,
            &self.bytes[..],
            Replace { keep_hard_links: true, ..Replace::default() },
        )
    }
}

/// A backup is what is added to a file's name for the copy that is kept of it. False keeps none.
#[derive(Default)]
pub struct Backup(pub Option<Str>);

impl FromValue for Backup {
    const KIND: &'static str = "suffix";

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(value.is_truthy().then(|| Str::from_value(value)).transpose()?))
    }
}

/// A revision is an edit, with the changes to report.
pub struct Revision {
    pub edit: Edit,
    pub changes: Map,
}

impl Revision {
    /// Plans `edit`, if there is one, with `describe` as the `diff` of its changes.
    pub fn plan(
        name: &UserPath,
        edit: Option<Edit>,
        describe: impl FnOnce(&Edit) -> Value,
    ) -> Plan<Self> {
        let Some(edit) = edit else { return name.unchanged("is as it should be") };
        let changes = map! { "diff" => describe(&edit) };
        let preview = name.pending("would be edited", changes.clone());
        Plan::change(Self { edit, changes }, preview).creates(Prerequisite::path(name))
    }

    /// Saves the edit, and returns the outcome that reports it.
    pub fn apply(self, host: &HostMut, backup: &Backup) -> Result<Outcome> {
        self.edit.save(host, backup)?;
        Ok(self.edit.document.path.done("was edited", self.changes))
    }
}
