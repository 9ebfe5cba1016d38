use std::os::unix::fs::FileTypeExt;

use salar_data::{Map, Result, bail, error, map};
use salar_engine::{Module, state};
use salar_host::Host;

use crate::file::UserPath;
use crate::support::arguments::Word;
use crate::support::{Program, Steps, states};

pub const MODULE: Module = Module::new("blockdev", "Block devices, and the file systems on them.")
    .states(&[state::<Formatted>("formatted"), state::<Tuned>("tuned")])
    .examples(include_str!("examples.sls"));

/// Returns what a device holds: a file system or the like, or else a partition table. It is empty if there is no signature.
pub fn content(host: &Host, device: &UserPath) -> Result<String> {
    if !host.exists(device.absolute()?) {
        return Err(device.absent());
    }
    // A device that cannot be read would look empty.
    host.open(device)?;
    let output =
        Program::new(["blkid", "--probe", "--output=export", device.text()]).query(host)?;
    if output.status == 2 && output.stderr.is_empty() {
        return Ok(String::new());
    }
    let listed = Program::stdout("blkid", output)?;
    let field = |name| crate::support::text::variable(&listed, name);
    Ok(field("TYPE")
        .or_else(|| field("PTTYPE").map(|it| format!("a {it} partition table")))
        .unwrap_or_default())
}

states! {
    /// Make a file system on a device that holds nothing.
    Formatted(cx) {
        /// The device.
        name: UserPath,
        /// The type of the file system.
        #[arg(default = "ext4")]
        fs_type: Word,
        /// Also replace what the device holds.
        #[arg(default)]
        force: bool,
        /// With ext, the bytes for each inode. With XFS, the size of an inode.
        inode_size: Option<u32>,
        /// With ext, 1 leaves the inode table to be cleared later.
        lazy_itable_init: Option<u32>,
        /// With FAT, 12, 16 or 32.
        fat: Option<u32>,
    } => {
        let (old, kind, steps) = (content(cx.host, name)?, &**fs_type, Steps::new(name.to_string(), format!("formatted with {fs_type}")));
        if old == kind || old == "vfat" && ["fat", "msdos"].contains(&kind) {
            return Ok(steps.plan());
        } else if !old.is_empty() && !force {
            return Err(error!("{name} holds {old}").hint("`force: True` formats it, and loses all that it holds"));
        }
        let inodes = inode_size.map(|it| if kind == "xfs" { format!("size={it}") } else { it.to_string() });
        let program = Program::new([if kind == "swap" { "mkswap".into() } else { format!("mkfs.{kind}") }.as_str()])
            .option("-i", inodes)
            .option("-E", lazy_itable_init.map(|it| format!("lazy_itable_init={it}")))
            .option("-F", *fat)
            .flag("-F", *force && kind.starts_with("ext"))
            .flag("-f", *force && ["xfs", "btrfs", "swap"].contains(&kind));
        steps.run(program.arg(&**name).uninterruptible()).changes(map! { "new" => kind, "old" => old }).plan()
    };

    /// Set how far a device reads ahead, and whether it can be written.
    Tuned(cx) {
        /// The device.
        name: UserPath,
        /// The sectors to read ahead.
        #[arg(name = "read-ahead")]
        ahead: Option<u64>,
        /// The same for its file system.
        #[arg(name = "filesystem-read-ahead")]
        files_ahead: Option<u64>,
        /// Whether it can only be read.
        #[arg(name = "read-only")]
        only_reads: Option<bool>,
        /// The opposite.
        #[arg(name = "read-write")]
        writes: Option<bool>,
    } => {
        if !cx.host.stat(name.absolute()?)?.ok_or_else(|| name.absent())?.file_type().is_block_device() {
            bail!("{name} is not a block device");
        }
        let (blockdev, changes, mut steps) = (Program::new(["blockdev"]), Map::new(), Steps::new(name.to_string(), "tuned"));
        let get = |option: &str| blockdev.clone().args([option, name.text()]).read(cx.host).map(|it| it.trim().to_owned());
        for (key, option, new) in [("read-ahead", "ra", ahead), ("filesystem-read-ahead", "fra", files_ahead)] {
            let (Some(new), old) = (new, get(&format!("--get{option}"))?) else { continue };
            // The kernel keeps whole pages, of eight sectors each.
            if old != (new / 8 * 8).to_string() {
                changes.insert(key, format!("Changed from {old} to {new}"));
                steps = steps.run(blockdev.clone().option(&format!("--set{option}"), Some(new)).arg(&**name));
            }
        }
        let is_locked = get("--getro")? == "1";
        for (key, new, old) in [("read-only", only_reads, is_locked), ("read-write", writes, !is_locked)] {
            if new.is_some_and(|new| new != old) {
                changes.insert(key, if old { "Changed from True to False" } else { "Changed from False to True" });
                steps = steps.run(blockdev.clone().args([if is_locked { "--setrw" } else { "--setro" }, name.text()]));
            }
        }
        steps.foreseen(changes).plan()
    };
}
