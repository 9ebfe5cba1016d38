use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;

use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::scratch;
use crate::{Attributes, Command, Host, Replace};

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("broken"))
    }
}

#[test]
fn a_failing_stream_leaves_the_old_file_and_no_litter() {
    let (host, folder) = scratch();
    let path = folder.path().join("file");
    host.write(&path, "old").unwrap();
    assert!(host.write_from(&path, b"new".chain(Broken), Replace::default()).is_err());
    assert_eq!(host.read(&path).unwrap().unwrap(), b"old");
    assert_eq!(host.read_dir(folder.path()).unwrap().len(), 1);
}

#[test]
fn content_is_private_until_it_is_in_place() {
    let (host, folder) = scratch();
    let fill = |file: &mut crate::File| {
        assert_eq!(file.metadata()?.mode() & 0o077, 0);
        Ok(())
    };
    host.write_with(folder.path().join("file"), Attributes::mode(0o644), fill).unwrap();
}

#[test]
fn the_owner_mode_and_extended_attributes_are_kept() {
    let (host, folder) = scratch();
    let path = folder.path().join("file");
    let owner = (host.uid() == 0).then_some(4242);
    host.write_from(&path, &b"old"[..], Attributes { uid: owner, gid: owner, mode: Some(0o4750) })
        .unwrap();
    let has_attributes = setxattr(&path, "user.note", b"kept", XattrFlags::empty()).is_ok();
    let before = host.stat(&path).unwrap().unwrap();
    host.write(&path, "new").unwrap();
    let after = host.stat(&path).unwrap().unwrap();
    assert_eq!(after.mode() & 0o7777, 0o4750);
    assert!(Attributes::of(&after) == Attributes::of(&before) && after.ino() != before.ino());
    assert_eq!(getxattr(&path, "user.note", &mut [0; 9]).ok(), has_attributes.then_some(4));
}

#[test]
fn an_acl_is_kept_and_bounded_by_the_new_mode() {
    let (host, folder) = scratch();
    let (path, name) = (folder.path().join("file"), "system.posix_acl_access");
    let acl = |mask: u8| {
        let entries = [(1, 6, !0), (2, 6, 4242_u32), (4, 0, !0), (0x10, mask, !0), (0x20, 0, !0)];
        let bytes = entries.map(|(tag, bits, id)| [[tag, 0, bits, 0], id.to_le_bytes()].concat());
        [vec![2, 0, 0, 0], bytes.concat()].concat()
    };
    host.write(&path, "old").unwrap();
    if setxattr(&path, name, &acl(6), XattrFlags::empty()).is_ok() {
        host.write_from(&path, &b"new"[..], Attributes::mode(0o640)).unwrap();
        let mut found = [0; 44];
        getxattr(&path, name, &mut found).unwrap();
        assert_eq!(found[..], acl(4));
    }
}

#[test]
fn links_are_followed_replaced_or_kept_as_asked() {
    let (host, folder) = scratch();
    let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
    host.symlink("file", &soft).unwrap();
    host.write(&soft, "through a dangling link").unwrap();
    host.hardlink(&file, &hard).unwrap();
    host.write_from(&soft, &b"both"[..], Replace { keep_hard_links: true, ..Replace::default() })
        .unwrap();
    host.write_from(&soft, &b"own"[..], Replace { replace_link: true, ..Replace::default() })
        .unwrap();
    let texts = [file, soft, hard].map(|path| host.read_text(path).unwrap().unwrap());
    assert_eq!(texts, ["both", "own", "both"]);
}

/// Runs the named test again where `$SALAR_MOUNTS` is a small file system with a bind mount in it.
/// The mounts are private to that process. Machines that forbid them have nothing to test.
fn with_mounts(test: &str) -> Option<std::path::PathBuf> {
    let (host, folder) = scratch();
    if let Some(mounts) = host.env("SALAR_MOUNTS") {
        return Some(mounts.into());
    }
    let script = r#"cd / && mount -t tmpfs -o size=256k none "$SALAR_MOUNTS" && cd "$SALAR_MOUNTS" &&
        echo old > real && touch bound && mount --bind real bound && echo mounted && exec "$@""#;
    let command = Command::program(["unshare", "-rm", "sh", "-c", script, "sh"])
        .arg(std::env::current_exe().unwrap())
        .arg(test)
        .env("SALAR_MOUNTS", folder.path().to_str().unwrap());
    let output = host.run(&command).unwrap_or_default();
    let text = output.stdout_text();
    assert!(!text.starts_with("mounted") || text.contains("1 passed"), "{text}");
    None
}

fn text(path: std::path::PathBuf) -> String {
    Host::new().read_text(path).unwrap().unwrap()
}

#[test]
fn a_full_disk_leaves_the_old_file() {
    let Some(mounts) = with_mounts("a_full_disk_leaves_the_old_file") else { return };
    let (host, _) = scratch();
    for name in ["real", "bound", "new"] {
        let error = host.write(mounts.join(name), vec![b'x'; 1 << 20]).unwrap_err();
        assert!(error.message().to_string().contains("no space left"), "{error}");
    }
    // The staged copy fits, and then there is no room to write it in place.
    assert!(host.write(mounts.join("bound"), vec![b'x'; 200 << 10]).is_err());
    assert_eq!(text(mounts.join("real")), "old\n");
    assert_eq!(host.read_dir(mounts).unwrap().len(), 2);
}

#[test]
fn a_bind_mount_is_written_in_place() {
    let Some(mounts) = with_mounts("a_bind_mount_is_written_in_place") else { return };
    let (host, folder) = scratch();
    host.write(mounts.join("bound"), "1").unwrap();
    assert_eq!(text(mounts.join("real")), "1");
    assert_eq!(host.read_dir(&mounts).unwrap().len(), 2);

    host.write(folder.path().join("file"), "moved").unwrap();
    host.rename(folder.path(), mounts.join("across")).unwrap();
    assert!(text(mounts.join("across/file")) == "moved" && !host.exists(folder.path()));
}

#[test]
fn proc_is_written_in_place() {
    let (host, _) = scratch();
    host.write("/proc/thread-self/comm", "renamed").unwrap();
    assert_eq!(text("/proc/thread-self/comm".into()), "renamed\n");
}

#[test]
fn what_a_killed_write_left_is_cleared_by_the_next_and_a_living_one_is_spared() {
    let (host, folder) = scratch();
    let digest = salar_data::hash::Algorithm::Sha256.hex(b"file");
    let (path, left) =
        (folder.path().join("file"), folder.path().join(format!(".salar-{}", &digest[..16])));
    host.write(&path, "old").unwrap();
    let living = std::fs::File::create(&left).unwrap();
    living.lock().unwrap();
    host.write(&path, "newer").unwrap();
    assert!(left.exists());
    living.unlock().unwrap();
    host.write(&path, "newest").unwrap();
    assert_eq!(
        (host.read_dir(folder.path()).unwrap().len(), host.read(&path).unwrap().unwrap()),
        (1, b"newest".into())
    );
}

#[test]
fn content_of_any_length_arrives_whole() {
    let (host, folder) = scratch();
    for length in [0, 1, (64 << 10) - 1, 64 << 10, (64 << 10) + 1, 300_000] {
        let [source, copy] =
            ["source", "copy"].map(|it| folder.path().join(format!("{it}{length}")));
        let content: Vec<_> = (0..length).map(|at| (at % 251) as u8).collect();
        host.write(&source, &content).unwrap();
        host.write_from(&copy, host.open(source).unwrap(), Replace::default()).unwrap();
        assert!(host.read(copy).unwrap().unwrap() == content, "{length}");
    }
}

#[test]
fn a_new_folder_has_its_mode_and_owner_whatever_it_inherits() {
    let (host, folder) = scratch();
    host.chmod(folder.path(), 0o2755).unwrap();
    let owner = (host.uid() == 0).then_some(4242);
    for (uid, mode) in
        [(None, 0o700), (None, 0o777), (None, 0o2700), (None, 0o1700), (owner, 0o2750)]
    {
        let path = folder.path().join(format!("{mode:o}"));
        host.mkdir(&path, Attributes { uid, gid: None, mode: Some(mode) }).unwrap();
        let made = host.stat(path).unwrap().unwrap();
        assert_eq!((made.uid(), made.mode() & 0o7777), (uid.unwrap_or(host.uid()), mode));
    }
}
