use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Result, bail};

use super::scratch;
use crate::{Attributes, Change, Command, HostMut, Journal, Node, OwnFiles};

/// A journal that hears each change, and refuses it.
#[derive(Default)]
struct Refusing(Mutex<Vec<String>>);

impl Journal for Refusing {
    fn record(&self, change: Change) -> Result<()> {
        self.0.lock().push(change.to_string());
        bail!("the journal is full")
    }
}

#[test]
fn no_change_is_made_before_the_journal_has_it() {
    let (plain, folder) = scratch();
    let [old, empty, new] = ["old", "empty", "new"].map(|name| folder.path().join(name));
    plain.write_from(&old, &b"kept"[..], Attributes::mode(0o640)).unwrap();
    plain.mkdir(&empty, Attributes::default()).unwrap();
    let changed = plain.stat(&old).unwrap().unwrap().modified().unwrap();
    let journal = Arc::new(Refusing::default());
    let host = HostMut::new(plain.with_journal(journal.clone()));
    let touch = Command::program(["touch"]).arg(&new);

    let attempts = [
        (host.write(&old, "x"), "write @/old"),
        (host.append(&old, b"x"), "write @/old"),
        (host.write_control(&old, "x"), "write @/old"),
        (host.mkdir(&new, Attributes::default()), "create @/new"),
        (host.mknod(&new, Node::Pipe, Attributes::default()), "create @/new"),
        (host.symlink(&old, &new), "create @/new"),
        (host.hardlink(&old, &new), "create @/new"),
        (host.copy_tree(&old, &new, Attributes::default()), "write @/new"),
        (host.remove(&old).map(drop), "remove @/old"),
        (host.rmdir(&empty), "remove @/empty"),
        (host.rename(&old, &new), "move @/old to @/new"),
        (host.rename_only(&old, &new), "move @/old to @/new"),
        (host.chmod(&old, 0o600), "set the attributes of @/old"),
        (host.chown(&old, Some(1), None), "set the attributes of @/old"),
        (host.lchown(&old, Some(1), None), "set the attributes of @/old"),
        (host.set_flags(&old, 0), "set the attributes of @/old"),
        (host.set_times(&old, None, Some(std::time::UNIX_EPOCH)), "set the attributes of @/old"),
        (host.run(&touch).map(drop), "run touch"),
        (host.without_runas().start(&touch).map(drop), "run touch"),
    ];
    let heard = journal.0.lock().clone();
    assert_eq!(heard.len(), attempts.len());
    for ((result, expected), heard) in attempts.into_iter().zip(heard) {
        assert_eq!(heard.replace(folder.path().to_str().unwrap(), "@"), expected);
        assert_eq!(result.unwrap_err().to_string(), "the journal is full");
    }
    let after = plain.stat(&old).unwrap().unwrap();
    assert_eq!(plain.read_text(&old).unwrap().unwrap(), "kept");
    assert_eq!((crate::Mode::of(&after).0, after.modified().unwrap()), (0o640, changed));
    assert!(plain.is_dir(&empty) && !plain.exists(&new));
}

#[test]
fn own_files_stay_below_their_root_and_out_of_the_journal() {
    let (host, folder) = scratch();
    let root = folder.path().join("cache");
    let own = OwnFiles::new(&host.with_journal(Arc::new(Refusing::default())), &root);
    own.make_folder(&root, Attributes::mode(0o700)).unwrap();
    own.write(root.join("copy"), "x").unwrap();
    for outside in [folder.path().join("cache2"), root.join("../other")] {
        assert!(own.write(&outside, "x").unwrap_err().to_string().contains("is outside"));
        assert!(own.rename(root.join("copy"), &outside).is_err());
        assert!(!host.exists(outside));
    }
}
