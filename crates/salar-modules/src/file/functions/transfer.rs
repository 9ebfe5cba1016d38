//! Functions that copy, move and link.

use std::path::Path;

use salar_data::{Arguments, Result, Str, Value, bail, map};
use salar_engine::{Call, Function};
use salar_host::{Attributes, HostMut, Kind};

use crate::file::path::{UserPath, normalize, refuse_overlap};

/// Copy a file or a folder. The copy gets the owner and the mode of the source.
#[derive(Arguments)]
pub struct Copy {
    /// The absolute path of the source.
    src: UserPath,
    /// The path of the copy.
    dst: UserPath,
    /// Copy a folder, over what `dst` holds.
    #[arg(default)]
    recurse: bool,
    /// Remove what `dst` holds first, and keep the modes of what is copied.
    #[arg(default)]
    remove_existing: bool,
}

impl Function for Copy {
    fn call(self, cx: &Call) -> Result<Value> {
        let (host, src, dst) = (&cx.host_mut()?, self.src.absolute()?, &self.dst);
        host.check_links(src)?;
        let source = host.stat(src)?.ok_or_else(|| src.absent())?;
        let mut attributes = Attributes::of(&source);
        if host.uid() != 0 {
            (attributes.uid, attributes.gid) = (None, None);
        }
        refuse_overlap(host, &host.real_path(src), &host.real_path(dst))?;
        match (source.is_dir(), self.recurse) {
            (false, _) if !source.is_file() => bail!("{src} is neither a file nor a folder"),
            (false, _) => host.write_from(dst, host.open(src)?, attributes)?,
            (true, false) => bail!("{src} is a folder; set `recurse=True` to copy it"),
            (true, true) => self.copy_folder(host, attributes)?,
        }
        Ok(true.into())
    }
}

impl Copy {
    fn copy_folder(&self, host: &HostMut, attributes: Attributes) -> Result<()> {
        let entries = host.walk_following(&self.src)?;
        entries.iter().try_for_each(|entry| host.check_links(&entry.path))?;
        if self.remove_existing {
            host.remove(&self.dst)?;
        }
        host.mkdirs(crate::file::path::parent(&self.dst), Attributes::default())?;
        host.mkdirs(&self.dst, Attributes::mode(0o700))?;
        let mut folders = vec![(self.dst.to_path_buf(), attributes)];
        for entry in entries {
            let copy = self.dst.join(entry.path.strip_prefix(&self.src).unwrap_or(Path::new("")));
            let source = host.stat(&entry.path)?.filter(|_| self.remove_existing);
            let kept = Attributes {
                mode: source.and_then(|it| Attributes::of(&it).mode),
                ..Attributes::default()
            };
            match entry.kind {
                Kind::File => host.write_from(copy, host.open(&entry.path)?, kept)?,
                Kind::Directory => {
                    host.mkdirs(&copy, Attributes::default())?;
                    folders.push((copy, kept));
                }
                _ => bail!("{} is neither a file nor a folder", entry.path.display()),
            }
        }
        folders
            .into_iter()
            .rev()
            .try_for_each(|(folder, wanted)| host.set_attributes(folder, wanted))
    }
}

/// Rename a path within its file system.
#[derive(Arguments)]
pub struct Rename {
    /// The absolute path.
    src: UserPath,
    /// Its new path.
    dst: UserPath,
}

impl Function for Rename {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.host_mut()?.rename_only(self.src.absolute()?, &self.dst).map(|()| true.into())
    }
}

/// Move a path, also to another file system. When `dst` is a folder, it is moved into it.
#[derive(Arguments)]
pub struct Move {
    #[arg(flatten)]
    paths: Rename,
    /// Act as `file.rename`.
    #[arg(default)]
    disallow_copy_and_unlink: bool,
}

impl Function for Move {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.disallow_copy_and_unlink {
            return self.paths.call(cx);
        }
        let (src, dst) = (self.paths.src.absolute()?, self.paths.dst.absolute()?);
        let inside = src.file_name().filter(|_| cx.host.is_dir(dst)).map(|name| dst.join(name));
        if let Some(taken) = inside.as_ref().filter(|inside| cx.host.exists(inside)) {
            bail!("{} exists", taken.display());
        }
        cx.host_mut()?.rename(src, inside.as_deref().unwrap_or(dst))?;
        Ok(map! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") }.into())
    }
}

/// Make a symbolic link.
#[derive(Arguments)]
#[arg(inert(follow_symlinks = "a link at `path` is never followed"))]
pub struct Symlink {
    /// What it points to.
    src: Str,
    /// The absolute path of the link.
    path: UserPath,
    /// Replace a file or a link that is there.
    #[arg(default)]
    force: bool,
    /// The same as `force`: the replacement is atomic in any case.
    #[arg(default)]
    atomic: bool,
}

impl Function for Symlink {
    fn call(self, cx: &Call) -> Result<Value> {
        let (host, path) = (&cx.host_mut()?, self.path.absolute()?);
        let now = host.read_link(path)?.map(|target| normalize(&target.to_string_lossy()));
        if now != Some(normalize(&self.src)) {
            if !self.force && !self.atomic && host.lstat(path)?.is_some() {
                bail!("{path} exists; set `force=True` to replace it");
            }
            host.symlink(self.src.as_str(), path)?;
        }
        Ok(true.into())
    }
}

/// Make a hard link.
#[derive(Arguments)]
pub struct Link {
    /// The absolute path of the file.
    src: UserPath,
    /// Its further name.
    path: UserPath,
}

impl Function for Link {
    fn call(self, cx: &Call) -> Result<Value> {
        if cx.host.lstat(&self.path)?.is_some() {
            bail!("{} exists", self.path);
        }
        cx.host_mut()?.hardlink(self.src.absolute()?, &self.path).map(|()| true.into())
    }
}
