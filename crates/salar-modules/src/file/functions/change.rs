//! Functions that make, write and remove paths, and set their permissions.

use salar_data::{Arguments, FromValue, Result, Str, Value};
use salar_engine::{Call, Function};
use salar_host::{HostMut, Replace};

use crate::file::document::{Backup, Document};
use crate::file::path::{UserPath, normalize, split};
use crate::file::permissions::{Account, Mode, Ownership};
use crate::support::text::end_line;

#[derive(Arguments)]
struct Folders {
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of each new folder.
    mode: Option<Mode>,
}

impl Folders {
    fn make(&self, host: &HostMut, path: &str) -> Result<()> {
        host.mkdirs(path, self.ownership.with_mode(self.mode).resolve(host)?).map(drop)
    }
}

/// Make a folder and those above it.
#[derive(Arguments)]
pub struct Mkdir {
    /// The folder.
    #[arg(alias = "name")]
    dir_path: UserPath,
    #[arg(flatten)]
    folders: Folders,
}

impl Function for Mkdir {
    fn call(self, cx: &Call) -> Result<Value> {
        self.folders.make(&cx.host_mut()?, &normalize(self.dir_path.text())).map(|()| true.into())
    }
}

/// Make the folders above a path. End it with a slash to make that folder too.
#[derive(Arguments)]
pub struct Makedirs {
    /// The path.
    path: UserPath,
    #[arg(flatten)]
    folders: Folders,
}

impl Function for Makedirs {
    fn call(self, cx: &Call) -> Result<Value> {
        let folder = normalize(split(self.path.text()).0);
        if cx.host.is_dir(&folder) {
            return Ok(format!("Directory '{folder}' already exists").into());
        }
        self.folders.make(&cx.host_mut()?, &folder).map(Value::from)
    }
}

/// Remove a file, a link, or a folder with all that it holds. Return whether it was there.
#[derive(Arguments)]
#[arg(inert(force = "only for Windows"))]
pub struct Remove {
    /// The absolute path.
    path: UserPath,
}

impl Function for Remove {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.host_mut()?.remove(self.path.absolute()?).map(Value::from)
    }
}

/// Set the owner and the group of a path; `lchown` sets those of a link itself.
#[derive(Arguments)]
pub struct Chown<const FOLLOWS: bool> {
    /// The path.
    path: UserPath,
    #[arg(flatten)]
    ownership: Ownership,
}

impl<const FOLLOWS: bool> Function for Chown<FOLLOWS> {
    fn call(self, cx: &Call) -> Result<Value> {
        let (host, path) = (&cx.host_mut()?, &self.path);
        let owner = self.ownership.with_mode(None).resolve(host)?;
        if FOLLOWS && host.exists(path) {
            host.chown(path, owner.uid, owner.gid)
        } else {
            host.lchown(path, owner.uid, owner.gid)
        }
        .map(Value::from)
    }
}

/// Set the group of a path.
#[derive(Arguments)]
pub struct Chgrp {
    /// The path.
    path: UserPath,
    /// The group, by name or id.
    group: Account,
}

impl Function for Chgrp {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.host_mut()?.chown(self.path, None, Some(self.group.gid(cx.host)?)).map(Value::from)
    }
}

/// Set the mode of a path, and return it.
#[derive(Arguments)]
pub struct SetMode {
    /// The path.
    path: UserPath,
    /// The mode, such as `'0644'`.
    mode: Mode,
}

impl Function for SetMode {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.host_mut()?.chmod(self.path, self.mode.0).map(|()| self.mode.into())
    }
}

#[derive(Arguments)]
struct Lines {
    /// The file.
    path: UserPath,
    /// The lines.
    #[arg(rest, text)]
    lines: Vec<Value>,
    /// The lines as a list, for those that hold `=`.
    #[arg(text)]
    args: Option<Value>,
}

impl Lines {
    /// Returns the text, and Salt's words for having added it.
    fn text(&self, verb: &str) -> Result<(String, Value)> {
        let lines = self.args.as_ref().map_or_else(|| self.lines.clone(), Value::one_or_many);
        let said = format!("{verb} {} lines to \"{}\"", lines.len(), self.path);
        let mut text = String::new();
        for line in lines {
            let line =
                if let Value::Bytes(_) = line { Str::from_value(line)? } else { line.to_str() };
            text.extend([line.as_str(), "\n"]);
        }
        Ok((text, said.into()))
    }
}

fn save(host: &HostMut, document: Document, text: String) -> Result<()> {
    document.revise(text)?.map_or(Ok(()), |edit| edit.save(host, &Backup::default()))
}

/// Write lines to a file, in place of what it holds.
#[derive(Arguments)]
pub struct Write {
    #[arg(flatten)]
    lines: Lines,
}

impl Function for Write {
    fn call(self, cx: &Call) -> Result<Value> {
        let (text, said) = self.lines.text("Wrote")?;
        let how = Replace { keep_hard_links: true, ..Replace::default() };
        cx.host_mut()?.write_from(&self.lines.path, text.as_bytes(), how).map(|()| said)
    }
}

/// Add lines at the end of a file that exists.
#[derive(Arguments)]
pub struct Append {
    #[arg(flatten)]
    lines: Lines,
}

impl Function for Append {
    fn call(self, cx: &Call) -> Result<Value> {
        let (lines, said) = self.lines.text("Wrote")?;
        let document = Document::read(cx.host, &self.lines.path, None)?;
        if document.is_new() {
            return Err(self.lines.path.absent());
        }
        let mut text = document.text.clone();
        end_line(&mut text);
        save(&cx.host_mut()?, document, text + &lines).map(|()| said)
    }
}

/// Add lines at the start of a file.
#[derive(Arguments)]
pub struct Prepend {
    #[arg(flatten)]
    lines: Lines,
}

impl Function for Prepend {
    fn call(self, cx: &Call) -> Result<Value> {
        let (lines, said) = self.lines.text("Prepended")?;
        let document = Document::open_or_new(cx.host, &self.lines.path)?;
        let text = lines + &document.text;
        save(&cx.host_mut()?, document, text).map(|()| said)
    }
}
