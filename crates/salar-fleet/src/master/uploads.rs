//! `_file_recv`: the files that minions push, each below its own id.

use std::collections::HashMap;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::OFlags;
use salar_data::{Context, Result, bail, error};
use salar_host::{Attributes, File, Host, Kind};

use super::Master;
use crate::daemon::own;
use crate::note::note;
use crate::wire::messages::Upload;

/// The room that a file or a folder is taken to need beside its content.
const ENTRY: u64 = 4096;
/// An upload leaves this much of the disk to the job store.
const SPARE: u64 = 256 << 20;
const DEEPEST: usize = 64;

/// For each minion, the bytes that its files take, once they have been counted.
#[derive(Default)]
pub(super) struct Usage(Mutex<HashMap<String, Arc<Mutex<Option<u64>>>>>);

fn count(host: &Host, folder: &Path) -> Result<u64> {
    host.read_dir(folder)?.iter().try_fold(0, |sum, entry| {
        let content = match entry.kind {
            Kind::Directory => count(host, &entry.path)?,
            _ => host.lstat(&entry.path)?.map_or(0, |file| file.len()),
        };
        Ok(sum + ENTRY + content)
    })
}

/// Returns the file that an upload names below `root`, and how many parts of its path are new.
fn locate(host: &Host, root: &Path, upload: &Upload) -> Result<(PathBuf, u64)> {
    let is_odd = |name: &str| matches!(name, "" | "." | "..") || name.contains(['/', '\0']);
    if !(1..=DEEPEST).contains(&upload.path.len()) || upload.path.iter().any(|name| is_odd(name)) {
        bail!("the path of an upload has 1 to {DEEPEST} plain names");
    }
    let (mut path, mut new) = (root.to_path_buf(), 0);
    for name in &upload.path {
        path.push(name.as_str());
        match host.lstat(&path)? {
            Some(found) if found.is_symlink() => bail!("an upload follows no link"),
            found => new += u64::from(found.is_none()),
        }
    }
    Ok((path, new))
}

/// Writes a piece at its own place, so that it does no harm if it comes twice.
fn write(path: &Path, Upload { offset, data, .. }: &Upload) -> std::io::Result<()> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let file =
        File::options().write(true).create(true).truncate(false).custom_flags(flags).open(path)?;
    file.write_all_at(data, *offset)?;
    file.set_len(offset + data.len() as u64)
}

impl Master {
    /// Writes one piece of a minion's file.
    pub(super) fn take_upload(&self, id: &str, upload: &Upload) -> Result<()> {
        let (config, settings) = (self.config(), &self.config().delegation);
        if !settings.file_recv {
            return Err(error!("it takes no files without `file_recv: True`"));
        }
        let end = upload.offset.saturating_add(upload.data.len() as u64);
        let size = end.max(upload.size.unwrap_or_default());
        if size > settings.file_recv_max_size.saturating_mul(1 << 20) {
            bail!(
                "the file is larger than {} MiB (`file_recv_max_size`)",
                settings.file_recv_max_size
            );
        }
        let root = config.process.cachedir.join("minions").join(id).join("files");
        let host = own(&root);
        let usage = self.uploads.0.lock().entry(id.into()).or_default().clone();
        let mut usage = usage.lock();
        host.make_folder(&root, Attributes::mode(0o700))?;
        let (path, new) = locate(&host, &root, upload)?;
        let before = host.lstat(&path)?.map_or(0, |file| file.len());
        if upload.offset > before {
            bail!("a piece of the file is missing");
        }
        // The whole file must fit, so that no earlier copy is cut short in vain.
        let after =
            |used: u64, size: u64| used.saturating_sub(before).saturating_add(size + new * ENTRY);
        let fits =
            |used: &u64| after(*used, size) <= settings.file_recv_max_total.saturating_mul(1 << 20);
        // Files may have been taken away since they were counted.
        let used = usage.take().filter(fits).map_or_else(|| count(&host, &root), Ok)?;
        if !fits(&used) {
            let most = settings.file_recv_max_total;
            bail!("the files of `{id}` would take more than {most} MiB (`file_recv_max_total`)");
        }
        let needed = size.saturating_sub(before).saturating_add(SPARE);
        if host.space(&root)?.bytes.is_some_and(|free| free < needed) {
            bail!("its disk is too full for the file");
        }
        host.make_folder(path.parent().unwrap_or(&root), Attributes::default())?;
        write(&path, upload).context(|| "it cannot write the file")?;
        *usage = Some(after(used, end));
        if upload.offset == 0 {
            note!(Info, "a minion pushes a file", id = id, file = path.display());
        }
        Ok(())
    }
}
