//! Functions on devices, file systems, attributes and security contexts.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

use salar_data::{Map, Result, Str, Value, bail, map};
use salar_host::Host;

use super::describe::kind;
use crate::file::flags::{Flags, spell};
use crate::file::path::UserPath;
use crate::support::arguments::Word;
use crate::support::{Program, functions};

fn is_of_kind(host: &Host, path: &UserPath, letter: char) -> Result<bool> {
    Ok(host.stat(path)?.is_some_and(|file| kind(&file).1 == letter))
}

fn context(host: &Host, path: &UserPath) -> Result<String> {
    Ok(match host.extended_attribute(path, "security.selinux")? {
        Some(label) => String::from_utf8_lossy(&label).trim_end_matches('\0').into(),
        None => format!("No selinux context information is available for {path}"),
    })
}

functions! {
    /// Return whether a path is a block device (`is_blkdev`) or a character device (`is_chrdev`).
    IsDevice<IS_BLOCK>(cx) {
        /// The path.
        name: UserPath,
    } => is_of_kind(cx.host, &name, if IS_BLOCK { 'b' } else { 'c' })?;

    /// Return whether a path is a named pipe.
    IsFifo(cx) {
        /// The path.
        name: UserPath,
    } => is_of_kind(cx.host, &name, 'p')?;

    /// Return a device's major and minor numbers, or zeros for anything else.
    GetDevmm(cx) {
        /// The path.
        name: UserPath,
    } => {
        let device = cx.host.stat(&name)?.map_or(0, |file| file.rdev());
        vec![device >> 8 & 0xfff, device & 0xff | device >> 12 & 0xf_ff00]
    };

    /// Return `..`.
    Pardir(_) {} => "..";

    /// Return the kernel's figures on the file system that holds a path.
    Statvfs(cx) {
        /// The absolute path.
        path: UserPath,
    } => {
        let it = cx.host.statvfs(path.absolute()?)?;
        map! {
            "f_bavail" => it.f_bavail, "f_bfree" => it.f_bfree, "f_blocks" => it.f_blocks, "f_bsize" => it.f_bsize,
            "f_favail" => it.f_favail, "f_ffree" => it.f_ffree, "f_files" => it.f_files, "f_flag" => it.f_flag.bits(),
            "f_frsize" => it.f_frsize, "f_namemax" => it.f_namemax,
        }
    };

    /// Return the size of a file, or of all the files below a folder. A file with several names counts once.
    Diskusage(cx) {
        /// The path.
        path: UserPath,
    } => {
        let below = if cx.host.is_dir(&path) { cx.host.walk(&path)? } else { Vec::new() };
        let files = below.iter().map(|it| it.path.as_path()).chain([&*path]).filter_map(|it| cx.host.stat(it).ok()?);
        let mut seen = HashSet::new();
        files.filter(|it| !it.is_dir() && seen.insert((it.dev(), it.ino()))).map(|it| it.len()).sum::<u64>()
    };

    /// Return the letters of the attributes of a file, or of each file in a folder.
    Lsattr(cx) {
        /// The path.
        path: UserPath,
    } => {
        let letters = |bits| spell(bits).chars().map(String::from).collect::<Value>();
        if cx.host.is_dir(&path) {
            let entries = cx.host.read_dir(&path)?.into_iter().filter(|it| !it.name().starts_with('.'));
            entries.filter_map(|it| Some((letters(cx.host.flags(&it.path).ok()?), it.path))).map(|(set, path)| (path, set)).collect::<Map>()
        } else {
            map! { path.text() => letters(cx.host.flags(&path)?) }
        }
    };

    /// Add attributes to files, or remove them.
    #[arg(refuse(flags = "name each file", version = "run `chattr -v`"))]
    Chattr(cx) {
        /// The files.
        #[arg(rest)]
        files: Vec<UserPath>,
        /// `add` or `remove`.
        operator: Str,
        /// The letters, such as `i`.
        attributes: Flags,
    } => {
        for file in &files {
            let (old, bits) = (cx.host.flags(file)?, attributes.bits);
            cx.host_mut()?.set_flags(file, match operator.as_str() {
                "add" => old | bits,
                "remove" => old & !bits,
                _ => bail!("`operator` is `add` or `remove`"),
            })?;
        }
        true
    };

    /// Return a path's SELinux context.
    GetSelinuxContext(cx) {
        /// The path.
        path: UserPath,
    } => context(cx.host, &path)?;

    /// Set parts of a path's SELinux context, and return the whole.
    #[arg(refuse(persist = "use `selinux.fcontext_policy_present`"))]
    SetSelinuxContext(cx) {
        /// The path.
        path: UserPath,
        /// The user.
        user: Option<Word>,
        /// The role.
        role: Option<Word>,
        /// The type.
        #[arg(name = "type")]
        kind: Option<Word>,
        /// The range.
        range: Option<Word>,
    } => {
        let program = Program::new(["chcon"]).option("-u", user).option("-r", role).option("-t", kind).option("-l", range);
        program.arg("--").arg(&*path).run(&cx.host_mut()?)?;
        context(cx.host, &path)?
    };

    /// Give a path the SELinux context that the policy has for it.
    Restorecon(cx) {
        /// The path.
        path: UserPath,
        /// Also all below it.
        #[arg(default)]
        recursive: bool,
    } => Program::new(["restorecon", "-F"]).flag("-R", recursive).arg("--").arg(&*path).run(&cx.host_mut()?).map(|()| true)?;
}
