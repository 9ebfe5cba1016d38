//! A text file under edit. Editors see UTF-8 with `\n`; the file keeps its encoding and line ends.

use std::borrow::Cow;
use std::path::PathBuf;

use salar_data::{Context, Map, Prerequisite, Result, Str, Value, bail, error, map};
use salar_engine::{FromValue, Outcome, Plan};
use salar_host::{Attributes, Host, HostMut, Replace};

use super::content::diff_lines;
use super::encoding::{BOM, Charset, Encoding, Unfit};
use super::path::UserPath;

pub struct Document {
    pub path: UserPath,
    pub text: String,
    charset: Charset,
    has_bom: bool,
    /// Every line ends in `\r\n`. A file that mixes line ends is edited as it is.
    is_crlf: bool,
    /// `None` for a file that is yet to be made.
    attributes: Option<Attributes>,
}

impl Document {
    pub fn open(host: &Host, path: &UserPath, encoding: Option<Encoding>) -> Result<Self> {
        Self::find(host, path, encoding)?.ok_or_else(|| path.absent())
    }

    /// The file, or an empty one to be made.
    pub fn open_or_new(host: &Host, path: &UserPath) -> Result<Self> {
        Ok(Self::find(host, path, None)?.unwrap_or_else(|| Self {
            path: path.clone(),
            text: String::new(),
            charset: Charset::Utf8,
            has_bom: false,
            is_crlf: false,
            attributes: None,
        }))
    }

    pub fn find(host: &Host, path: &UserPath, encoding: Option<Encoding>) -> Result<Option<Self>> {
        let Some(found) = host.stat(path)? else { return Ok(None) };
        if !found.is_file() {
            bail!("{path} is not a regular file");
        }
        let Some(bytes) = host.read(path)? else { return Ok(None) };
        let charset = match (encoding, Charset::detect(&bytes)) {
            // A mark in the file settles its byte order.
            (Some(given), seen) if !given.marked || given.charset.name() != seen.name() => {
                given.charset
            }
            (_, seen) => seen,
        };
        let text = charset.decode(&bytes);
        let mut text = text.ok_or_else(|| error!("{path} is not {} text", charset.name()))?;
        if text.chars().take(512).any(|c| c == '\0') {
            bail!("{path} is a binary file");
        }
        let has_bom = text.starts_with(BOM);
        if has_bom {
            text.remove(0);
        }
        let is_crlf = text.contains("\r\n")
            && text.matches("\r\n").count() == text.matches('\n').count()
            && !text.contains("\r\r\n");
        if is_crlf {
            text = text.replace("\r\n", "\n");
        }
        let attributes = Some(Attributes::of(&found));
        Ok(Some(Self { path: path.clone(), text, charset, has_bom, is_crlf, attributes }))
    }

    pub fn is_new(&self) -> bool {
        self.attributes.is_none()
    }

    /// Shows the line ends as they are, if `pattern` is about them.
    pub fn expose_line_ends_to(&mut self, pattern: &str) {
        let names_return = ["\r", r"\r", r"\x0d", r"\x0D"].iter().any(|it| pattern.contains(it));
        if names_return && std::mem::take(&mut self.is_crlf) {
            self.text = self.text.replace('\n', "\r\n");
        }
    }

    /// `text` with the file's own line ends.
    fn with_line_ends<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_crlf {
            text.replace("\r\n", "\n").replace('\n', "\r\n").into()
        } else {
            text.into()
        }
    }

    fn outward(&self, text: &str, with_bom: bool) -> String {
        let bom = with_bom.then_some(BOM).into_iter();
        bom.chain(self.with_line_ends(text).chars()).collect()
    }

    /// The edit that makes the file hold `text`, unless it already does.
    pub fn revise(self, text: String) -> Result<Option<Edit>> {
        let text = if self.is_crlf { text.replace("\r\n", "\n") } else { text };
        if text == self.text {
            return Ok(None);
        }
        let bytes = self.charset.encode(&self.outward(&text, self.has_bom), Unfit::Fail);
        let bytes = bytes.context(|| format!("cannot keep the encoding of {}", self.path))?;
        Ok(Some(Edit { document: self, text, bytes }))
    }
}

pub struct Edit {
    pub document: Document,
    pub text: String,
    bytes: Vec<u8>,
}

impl Edit {
    pub fn diff(&self) -> String {
        let document = &self.document;
        let with_bom = document.has_bom && document.charset == Charset::Utf8;
        let texts = [&document.text, &self.text].map(|text| document.outward(text, with_bom));
        let [old, new] =
            texts.each_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        diff_lines(&old, &new)
    }

    /// What most editors report: the diff, or only that there is one.
    pub fn summary(&self, show_changes: bool) -> Value {
        if show_changes { self.diff().into() } else { true.into() }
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
        host.write_from(
            path,
            &self.bytes[..],
            Replace { keep_hard_links: true, ..Replace::default() },
        )
    }
}

/// What is added to a file's name for the copy that is kept of it. False keeps none.
#[derive(Default)]
pub struct Backup(pub Option<Str>);

impl FromValue for Backup {
    const KIND: &'static str = "suffix";

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(value.is_truthy().then(|| Str::from_value(value)).transpose()?))
    }
}

/// The work of an editing state: an edit, and the changes to report for it.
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

    pub fn apply(self, host: &HostMut, backup: &Backup) -> Result<Outcome> {
        self.edit.save(host, backup)?;
        Ok(self.edit.document.path.done("was edited", self.changes))
    }
}
