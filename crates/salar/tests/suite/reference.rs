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
    pages.insert("settings.md".into(), page("settings"));
    assert!(pages["settings.md"].contains("| `master_port` | integer, default `4506` |"));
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

#[test]
fn every_state_has_an_example_that_compiles() {
    let scratch = Scratch::new();
    // The examples of `sls_applied` name it.
    scratch.write("states/nginx.sls", "nginx: pkg.installed");
    let manual = scratch.salar("doc --markdown '*'").exits(0).stdout.clone();
    let states = scratch.call("--out json sys.list_state_functions").returned();
    for state in states.as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        let (_, rest) = manual.split_once(&format!("## `{state}` (state)")).unwrap();
        let section = rest.split("\n## ").next().unwrap();
        let Some((_, rest)) = section.split_once("```yaml\n") else {
            panic!("`{state}` needs an example, below `## {state}` in its module's examples");
        };
        let example = rest.split("```").next().unwrap();
        let is_declared = example.lines().any(|line| line.trim().trim_end_matches(':') == state);
        assert!(is_declared, "the example of `{state}` does not use it:\n{example}");
        scratch.write(&format!("states/{}.sls", state.replace('.', "-")), example);
        for (_, source) in example.lines().filter_map(|line| line.split_once("salt://")) {
            let inside = if state == "file.recurse" { "/index.html" } else { "" };
            scratch.write(&format!("states/{source}{inside}"), "");
        }
    }
    scratch.salar("check -c conf --all --strict").exits(0).says("no problems");
}

#[test]
fn the_manual_of_a_state_ends_with_its_example() {
    let page = Scratch::new().salar("doc cron.env_absent").exits(0).stdout.clone();
    let example = "\nExample:\n\n  MAILTO:\n    cron.env_absent:\n      - user: deploy\n";
    assert!(page.ends_with(example), "{page}");
}
