use std::os::unix::fs::MetadataExt;

use salar_data::Prerequisite;

use super::scratch;
use crate::{Attributes, Kind};

#[test]
fn a_missing_parent_is_the_prerequisite() {
    let (host, folder) = scratch();
    let parent = folder.path().join("absent");
    let error = host.write(parent.join("file"), "x").unwrap_err();
    assert_eq!(error.prerequisite(), Some(&Prerequisite::path(parent)));
}

#[test]
fn a_chosen_umask_overrides_the_processs() {
    let (host, folder) = scratch();
    let host = crate::HostMut::new(host.with_umask(0o002));
    let (inner, file) = (folder.path().join("a/b"), folder.path().join("a/b/c"));
    assert_eq!(host.mkdirs(&inner, Attributes::default()).unwrap().len(), 2);
    host.write(&file, "").unwrap();
    let mode = |path| host.stat(path).unwrap().unwrap().mode() & 0o777;
    assert_eq!((mode(inner), mode(file)), (0o775, 0o664));
}

#[test]
fn removal_never_looks_through_a_link() {
    let (host, folder) = scratch();
    let at = |name| folder.path().join(name);
    host.mkdirs(at("real/inner"), Attributes::default()).unwrap();
    host.symlink("real", at("link")).unwrap();
    assert!(host.remove(at("link/")).unwrap());
    assert!(host.is_dir(at("real/inner")) && !host.remove(at("link")).unwrap());
}

#[test]
fn walks_end_at_a_loop_and_globs_skip_hidden_names() {
    let (host, folder) = scratch();
    let at = |name| folder.path().join(name);
    host.mkdirs(at("a/.hidden"), Attributes::default()).unwrap();
    host.symlink("..", at("a/up")).unwrap();
    host.symlink("a", at("b")).unwrap();
    let walked = host.walk_following(folder.path()).unwrap();
    let kinds: Vec<_> = walked.iter().map(|entry| entry.kind).collect();
    assert_eq!(kinds, [Kind::Directory, Kind::Directory, Kind::Symlink].repeat(2));
    assert_eq!(host.walk(folder.path()).unwrap().len(), 4);
    assert_eq!(host.glob(at("?/*").to_str().unwrap()), [at("a/up"), at("b/up")]);
}

#[test]
fn a_byte_that_is_not_utf8_is_an_error_with_its_line_or_is_replaced() {
    let (host, folder) = scratch();
    let path = folder.path().join("file");
    host.write(&path, b"first\ncaf\xe9\n").unwrap();
    let error = host.read_text(&path).unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("{}:2:4: byte 0xe9 is not UTF-8", path.display())),
        "{error}"
    );
    assert_eq!(host.read_lossy(&path).unwrap().unwrap(), "first\ncaf\u{fffd}\n");
}
