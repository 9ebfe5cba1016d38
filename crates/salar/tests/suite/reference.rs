use std::collections::BTreeMap;
use std::fs;

use crate::scratch::{Scratch, repository};

#[test]
fn the_reference_is_fresh() {
    let (scratch, folder) = (Scratch::new(), repository().join("docs/reference"));
    let page =
        |name: &str| scratch.salar(&format!("doc --markdown {name}")).exits(0).stdout.clone();
    let index = page("");
    let modules = index.lines().filter_map(|row| row.strip_prefix("| [`")?.split('`').next());
    let mut pages: BTreeMap<_, _> =
        modules.map(|module| (format!("{module}.md"), page(module))).collect();
    assert!(pages["file.md"].contains("## `file.managed` (state)"));
    assert!(index.contains("| `pkgrepo` | [yes](pkgrepo.md) | |\n"));
    assert!(index.contains("| `win_iis` | no | all |\n"));
    pages.insert("README.md".into(), index);

    if std::env::var_os("SALAR_WRITE_REFERENCE").is_some() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        pages.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    let stored: BTreeMap<_, _> = fs::read_dir(&folder).unwrap().map(read).collect();
    let stale: Vec<_> = pages
        .keys()
        .chain(stored.keys())
        .filter(|name| pages.get(*name) != stored.get(*name))
        .collect();
    assert!(stale.is_empty(), "run dev/reference: {stale:?}");
}
