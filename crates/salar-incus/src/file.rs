//! A file that belongs in an instance.

use std::io::Read;
use std::path::PathBuf;

use salar_data::{Args, Arguments, FromValue, Map, Reader, Result, Str, Value, bail, error, map};
use salar_engine::fetch::{Fetcher, Verification};
use salar_host::{Attributes, Host, Mode};

use crate::client::{FileKind, Instance};
use crate::settings::change;

#[derive(Arguments)]
pub struct File {
    /// A path on this machine, or a `salt://` or web address.
    #[arg(alias = "source_path")]
    source: Option<Value>,
    /// The absolute path inside the instance.
    #[arg(alias = "target_path")]
    pub target_file: Str,
    /// The file's exact text, in place of `source`.
    #[arg(alias = "contents")]
    content: Option<Str>,
    /// For a new file, 0 by default.
    uid: Option<u32>,
    /// For a new file, 0 by default.
    gid: Option<u32>,
    /// For a new file, `'0644'` by default.
    mode: Option<Mode>,
    /// Make the folders above it, with its owner and the mode 0755.
    #[arg(default)]
    create_directories: bool,
    #[arg(flatten)]
    verification: Verification,
}

impl FromValue for File {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        Reader::parse(Args::from_map(&Map::from_value(value)?))
    }
}

/// A [`File`] whose content has been fetched.
pub struct Ready {
    pub target: Str,
    content: Content,
    attributes: Attributes,
    create_directories: bool,
}

/// The content of a [`Ready`] file: a text, or a file on this machine.
enum Content {
    Text(Str),
    Path(PathBuf),
}

impl File {
    /// Checks the arguments, without fetching anything.
    pub fn lint(&self) -> Result<()> {
        let target = &self.target_file;
        if !target.starts_with('/') || target.ends_with('/') {
            bail!("`{target}` is not the absolute path of a file");
        }
        if self.source.is_some() == self.content.is_some() {
            bail!("{target} needs either `content` or `source`");
        }
        if self.mode.is_some_and(|mode| mode.0 > 0o777) {
            bail!("the server cannot give {target} a set-user-ID, set-group-ID or sticky bit");
        }
        Ok(())
    }

    /// Fetches and verifies the source, if there is one.
    pub fn fetch(&self, fetcher: &Fetcher) -> Result<Ready> {
        self.lint()?;
        let content = match &self.source {
            None => Content::Text(self.content.clone().unwrap_or_default()),
            Some(source) => {
                let chosen = self.verification.choose(fetcher, source)?;
                let checksum = self.verification.checksum(fetcher, &chosen, "")?;
                let path =
                    fetcher.verified(&chosen.origin, &self.verification.download(checksum))?;
                if !fetcher.host.is_file(&path) {
                    bail!("the source {} is not a file", chosen.origin);
                }
                Content::Path(path)
            }
        };
        let attributes =
            Attributes { uid: self.uid, gid: self.gid, mode: self.mode.map(|it| it.0) };
        let target = self.target_file.clone();
        let create_directories = self.create_directories;
        Ok(Ready { target, content, attributes, create_directories })
    }

    /// Removes the cached source if `keep_source` is false.
    pub fn forget(&self, fetcher: &Fetcher) -> Result<()> {
        match self.source.as_ref().filter(|_| !self.verification.keep_source) {
            Some(source) => fetcher.forget(&self.verification.choose(fetcher, source)?.origin),
            None => Ok(()),
        }
    }
}

impl Ready {
    fn open(&self, host: &Host) -> Result<Box<dyn Read + '_>> {
        Ok(match &self.content {
            Content::Text(text) => Box::new(text.as_bytes()),
            Content::Path(path) => Box::new(host.open(path)?),
        })
    }

    /// Returns how the instance's copy differs. The content is not shown: it may be a secret.
    pub fn changes(&self, host: &Host, instance: &Instance) -> Result<Map> {
        let target = &self.target;
        let found = match instance.stat(target)? {
            None => return Ok(map! { "content" => "created" }),
            Some(found) if found.kind == FileKind::File => found,
            Some(found) if found.kind == FileKind::Symlink => {
                return Ok(map! { "content" => "replaced" });
            }
            Some(_) => bail!("{target} in `{}` is a folder", instance.name),
        };
        let changes = Map::new();
        if !instance.holds(target, self.open(host)?)? {
            changes.insert("content", "replaced");
        }
        let Attributes { uid, gid, mode } = self.attributes;
        for (key, old, new) in [("uid", found.uid, uid), ("gid", found.gid, gid)] {
            if let Some(new) = new.filter(|new| *new != old) {
                changes.insert(key, change(old, new));
            }
        }
        if let Some(mode) = mode.filter(|mode| *mode != found.mode) {
            changes.insert("mode", change(Mode(found.mode), Mode(mode)));
        }
        Ok(changes)
    }

    /// Writes the file into the instance.
    pub fn push(&self, host: &Host, instance: &Instance) -> Result<()> {
        let content = self.open(host)?;
        let folder = self.target.rsplit_once('/').unwrap_or_default().0;
        if self.create_directories {
            instance.mkdirs(folder, Attributes { mode: None, ..self.attributes })?;
        }
        instance.push(&self.target, content, self.attributes).map_err(|error| {
            match instance.stat(&format!("{folder}/")) {
                Ok(None) => error!("the folder {folder} does not exist in `{}`", instance.name)
                    .hint("set `create_directories: True`"),
                _ => error,
            }
        })
    }
}
