//! Changes that are reviewed, undone and kept in place.

mod drift;
mod generated;
mod history;
mod machines;
mod saved_plans;
mod undoing;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::scratch::{Ran, Scratch};

/// All that an undo must bring back, for each path below a folder.
type Picture = BTreeMap<PathBuf, String>;

fn extended_attributes(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut names = vec![0; 4096];
    let length = rustix::fs::llistxattr(path, &mut names[..]).unwrap();
    let value = |name: &str| {
        let mut value = vec![0; 4096];
        let length = rustix::fs::lgetxattr(path, name, &mut value[..]).unwrap();
        (name.to_owned(), value[..length].to_vec())
    };
    std::str::from_utf8(&names[..length]).unwrap().split_terminator('\0').map(value).collect()
}

fn picture(scratch: &Scratch) -> Picture {
    let (mut picture, mut first_names) = (Picture::new(), BTreeMap::new());
    let mut paths = std::collections::BTreeSet::from([scratch.path("root")]);
    while let Some(path) = paths.pop_first() {
        let stat = fs::symlink_metadata(&path).unwrap();
        let content = if stat.is_dir() {
            paths.extend(fs::read_dir(&path).unwrap().map(|it| it.unwrap().path()));
            String::new()
        } else if stat.is_file() {
            let first = first_names.entry(stat.ino()).or_insert_with(|| path.clone());
            format!("{} {:?}", first.display(), fs::read(&path).unwrap().escape_ascii().to_string())
        } else {
            format!("{:?}", fs::read_link(&path).ok())
        };
        let (mode, owner, more) =
            (stat.mode(), (stat.uid(), stat.gid()), extended_attributes(&path));
        picture.insert(path, format!("{mode:o} {owner:?} {more:?} {content}"));
    }
    picture
}

/// Fails with the paths that differ.
#[track_caller]
fn assert_is(scratch: &Scratch, expected: &Picture, context: &str) {
    let now = picture(scratch);
    let paths: std::collections::BTreeSet<_> = now.keys().chain(expected.keys()).collect();
    let differing = paths.into_iter().filter(|it| now.get(*it) != expected.get(*it));
    let lines: Vec<_> = differing
        .map(|it| {
            format!("{}\n  was {:?}\n  is  {:?}", it.display(), expected.get(it), now.get(it))
        })
        .collect();
    assert!(lines.is_empty(), "{}\n{context}", lines.join("\n"));
}

/// Runs a shell script in `root/`.
#[track_caller]
fn shell(scratch: &Scratch, script: &str) {
    let mut command = scratch.command("sh", "-ec");
    command.arg(scratch.expand(script)).current_dir(scratch.path("root"));
    scratch.finish(command).exits(0);
}

fn apply(scratch: &Scratch, tree: &str) -> Ran {
    scratch.write("states/main.sls", tree).salar("apply -c conf main")
}

fn undo(scratch: &Scratch, more: &str) -> Ran {
    scratch.salar(&format!("undo -c conf --yes {more}"))
}

/// Returns what `salar history --out json` prints.
#[track_caller]
fn history(scratch: &Scratch, more: &str) -> Value {
    scratch.salar(&format!("history -c conf --out json {more}")).exits(0).returned()
}

fn configure(scratch: &Scratch, settings: &str) {
    scratch.write("conf/minion.d/more.conf", settings);
}

fn history_folder(scratch: &Scratch) -> PathBuf {
    let is_root = salar_host::Host::new().uid() == 0;
    scratch.path(if is_root {
        "var/var/lib/salar/history.v1"
    } else {
        "var/var/cache/salt/minion/history.v1"
    })
}

/// Tells whether any file of the history holds a text.
fn history_holds(scratch: &Scratch, text: &str) -> bool {
    let mut command = scratch.command("grep", "-rqF");
    command.arg(text).arg(history_folder(scratch));
    let status = scratch.finish(command).status;
    assert!(matches!(status, Some(0 | 1)));
    status == Some(0)
}
