//! Extended attributes, which hold ACLs and SELinux labels.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{
    XattrFlags, fremovexattr, fsetxattr, getxattr, lgetxattr, listxattr, listxattr_query,
    llistxattr, llistxattr_query, lremovexattr, lsetxattr,
};
use rustix::io::Errno;
use salar_data::Result;

use crate::{Host, failure};

const ACL: &[u8] = b"system.posix_acl_access";
/// These attributes vouch for the old content. The kernel drops them on any write, too.
const TIED_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];
/// The kernel's bound on a list of names, and on one value.
const LARGEST: usize = 1 << 16;

impl Host {
    /// Reads an extended attribute, following links. Returns `None` when the path has no such
    /// attribute.
    pub fn extended_attribute(&self, path: &Path, name: &str) -> Result<Option<Vec<u8>>> {
        let mut value = vec![0; LARGEST];
        match getxattr(path, name, &mut value[..]) {
            Ok(length) => Ok(value.get(..length).map(<[u8]>::to_vec)),
            Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
            Err(cause) => Err(failure("read the attributes of", path, cause)),
        }
    }
}

/// The names and values of a path's extended attributes.
pub(crate) type Extended = Vec<(Vec<u8>, Vec<u8>)>;

/// Returns the attributes of a path itself that this process may read.
pub(crate) fn all(path: &Path) -> io::Result<Extended> {
    let mut names = match llistxattr_query(path) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(Vec::new()),
        _ => vec![0; LARGEST],
    };
    let length = llistxattr(path, &mut names[..])?;
    let (mut all, mut buffer) = (Vec::new(), vec![0; LARGEST]);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        match lgetxattr(path, name, &mut buffer[..]) {
            Ok(length) => all.push((name.to_vec(), buffer[..length].to_vec())),
            Err(Errno::NODATA | Errno::ACCESS) => {}
            Err(cause) => return Err(cause.into()),
        }
    }
    all.sort();
    Ok(all)
}

/// Gives a path itself these attributes and no others.
pub(crate) fn replace_all(path: &Path, wanted: &Extended) -> io::Result<()> {
    let present = all(path)?;
    // SELinux lets no file be without a label.
    let is_surplus =
        |name: &Vec<u8>| name != b"security.selinux" && wanted.iter().all(|it| it.0 != *name);
    for (name, _) in present.iter().filter(|(name, _)| is_surplus(name)) {
        lremovexattr(path, &name[..])?;
    }
    for (name, value) in wanted.iter().filter(|it| !present.contains(it)) {
        lsetxattr(path, &name[..], value, XattrFlags::empty())?;
    }
    Ok(())
}

/// Gives `new` the attributes of `old`, with its ACL bounded by the `mode` that it will have.
pub(crate) fn copy(old: &Path, new: &File, mode: u32) -> io::Result<()> {
    // One inherited from the folder could let in someone whom the old file kept out.
    let _ = fremovexattr(new, ACL);
    let mut names = match listxattr_query(old) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(()),
        _ => vec![0; LARGEST],
    };
    let length = listxattr(old, &mut names[..])?;
    let mut buffer = vec![0; LARGEST];
    for name in names[..length].split(|byte| *byte == 0) {
        if name.is_empty() || TIED_TO_CONTENT.contains(&name) {
            continue;
        }
        let length = getxattr(old, name, &mut buffer[..])?;
        let value = &mut buffer[..length];
        if name == ACL {
            bound_acl(value, mode);
        }
        match fsetxattr(new, name, value, XattrFlags::empty()) {
            // The file system labels all its files alike.
            Err(Errno::NOTSUP) => {}
            result => result?,
        }
    }
    Ok(())
}

/// Does to an ACL what `chmod` would, so that setting it never opens the file wider than `mode`.
fn bound_acl(acl: &mut [u8], mode: u32) {
    const HEADER: usize = 4;
    const MASK: u8 = 0x10;
    const OTHERS: u8 = 0x20;
    for entry in acl.get_mut(HEADER..).unwrap_or_default().as_chunks_mut::<8>().0 {
        let [tag, _, permissions, ..] = entry;
        match *tag {
            MASK => *permissions = (mode >> 3 & 7) as u8,
            OTHERS => *permissions = (mode & 7) as u8,
            _ => {}
        }
    }
}
