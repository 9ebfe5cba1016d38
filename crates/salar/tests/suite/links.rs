//! What another user can leave in a state's way: links and named pipes.

use std::os::unix::fs::{MetadataExt, chown, lchown, symlink};

use crate::scratch::{Scratch, is_root};

const USER: u32 = 4321;

/// `root/home` is a user's, with their links `file` and `folder`, which lead into `root/OWNER`.
fn home_with_links_to(owner: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("root/home/own", "key=1\n").write(&format!("root/{owner}/file"), "key=1\n");
    for (link, target) in [("file", "/file"), ("folder", ""), ("dangling", "/new")] {
        let link = scratch.path(&format!("root/home/{link}"));
        symlink(scratch.path(&format!("root/{owner}{target}")), &link).unwrap();
        lchown(link, Some(USER), None).unwrap();
    }
    for path in ["root/home", "root/theirs", "root/theirs/file"] {
        _ = chown(scratch.path(path), Some(USER), None);
    }
    scratch.write("states/tree/file", "x");
    scratch.call("cmd.run 'tar -cf a.tar -C states tree' cwd=@BASE@").exits(0);
    scratch
}

const STATES: [&str; 17] = [
    "file.managed H/file user=4321 mode=600 replace=False",
    "file.managed H/file contents=x",
    "file.managed H/dangling contents=x",
    "file.managed H/folder/deep/new contents=x makedirs=True",
    "file.managed H/copy source=H/file",
    "file.copy H/copy source=H/file",
    "file.append H/file text=x",
    "file.replace H/folder/file pattern=key repl=x",
    "ini.options_present H/file sections={key:\\ 2}",
    "file.touch H/file mtime=1",
    "file.absent H/folder/file",
    "file.rename H/moved source=H/folder/file",
    "file.directory H/folder clean=True",
    "file.directory H/folder mode=750 recurse=[mode]",
    "file.directory H mode=750 recurse=[mode] follow_symlinks=True",
    "file.recurse H/folder source=salt://tree",
    "archive.extracted H/folder source=@BASE@/a.tar",
];

fn single(state: &str) -> String {
    format!("state.single {}", state.replace(" H", " @ROOT@/home").replace("=H", "=@ROOT@/home"))
}

#[test]
fn root_does_not_follow_a_users_link_to_what_is_not_theirs() {
    if !is_root("links of another user") {
        return;
    }
    let scratch = home_with_links_to("roots");
    let stamp = || {
        let of =
            |path| scratch.path(path).metadata().map(|it| (it.ctime(), it.ctime_nsec())).unwrap();
        [of("root/roots"), of("root/roots/file"), of("root/home")]
    };
    let before = stamp();
    for state in STATES {
        for flags in ["test=True", ""] {
            scratch.call(&format!("{} {flags}", single(state))).exits(1).says("is not theirs");
            assert_eq!(stamp(), before, "{state}");
        }
    }
    scratch.call("file.chown @ROOT@/home/file 4321 0").exits(1).says("is not theirs");
    for source in ["file", "folder", ""] {
        let line = format!("file.copy @ROOT@/home/{source} @ROOT@/copy recurse=True");
        scratch.call(&line).exits(1).says("is not theirs");
        assert!(!scratch.path("root/copy").exists());
    }
    // The link itself is theirs to lose.
    scratch.call(&single("file.managed H/file contents=x follow_symlinks=False")).exits(0);
    scratch.call(&single("file.absent H/folder")).exits(0);
    assert_eq!(stamp()[..2], before[..2]);
}

#[test]
fn root_follows_a_users_link_to_what_is_theirs() {
    if !is_root("links of another user") {
        return;
    }
    for state in STATES {
        home_with_links_to("theirs").call(&single(state)).exits(0);
    }
    // No user can have put a link into a folder that only root may change.
    let scratch = home_with_links_to("roots");
    chown(scratch.path("root/home"), Some(0), None).unwrap();
    scratch.call(&single("file.managed H/file contents=x")).exits(0);
    assert_eq!(scratch.read("root/roots/file"), "x\n");
}

#[test]
fn a_named_pipe_in_place_of_a_file_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("conf/minion.d/files.conf", "hosts.file: @ROOT@/pipe\naliases.file: @ROOT@/pipe");
    scratch.call("file.mknod @ROOT@/pipe p").exits(0);
    for line in [
        "state.single host.present name ip=192.0.2.1",
        "state.single alias.present name target=root",
        "state.single mount.fstab_present /dev/x fs_file=/x fs_vfstype=ext4 config=@ROOT@/pipe",
        "state.single ini.options_present @ROOT@/pipe 'sections={a: b}'",
        "state.single file.serialize @ROOT@/pipe 'dataset={a: b}' merge_if_exists=True",
        "state.single file.append @ROOT@/out source=@ROOT@/pipe",
        "state.single file.managed @ROOT@/pipe contents=x",
        "state.single x509.private_key_managed @ROOT@/pipe",
        "file.get_hash @ROOT@/pipe",
        "file.grep @ROOT@/pipe x",
    ] {
        scratch.call(line).exits(1).says("not a regular file");
    }
}
