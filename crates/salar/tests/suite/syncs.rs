//! What is synced to disk and when, as `strace` sees it.

use crate::scratch::{SALAR, Scratch};

/// Returns the calls of a run that sync or publish something under `root/`, or print the report.
fn calls(scratch: &Scratch) -> Vec<String> {
    let traced = "fsync,fdatasync,syncfs,rename,renameat,renameat2,linkat,write";
    let line = format!("-fy -o trace -e trace={traced} '{SALAR}' call -c conf state.apply main");
    scratch.finish(scratch.command("strace", &line)).exits(0);
    let name = |line: &str| {
        let (name, arguments) = line.split_once(' ')?.1.trim_start().split_once('(')?;
        match name {
            "write" => arguments.starts_with("1<").then_some("report"),
            _ if !arguments.contains("@ROOT@") && !arguments.contains("/proc/self/fd") => None,
            "fsync" | "fdatasync" => Some("sync"),
            "syncfs" => Some("syncfs"),
            _ => ["/item", "\"item"].iter().any(|it| arguments.contains(it)).then_some("publish"),
        }
    };
    scratch.read("trace").lines().filter_map(name).map(String::from).collect()
}

fn files(count: usize, text: &str) -> String {
    format!(
        "{{% for n in range({count}) %}}\n@ROOT@/item{{{{ n }}}}: {{file.managed: [contents: {text}]}}\n{{% endfor %}}"
    )
}

#[test]
fn many_new_files_are_synced_once_and_before_the_report() {
    let mut calls = calls(&Scratch::with_main(&files(100, "new")));
    assert_eq!(calls.iter().filter(|call| *call == "publish").count(), 100);
    calls.dedup();
    assert_eq!(calls, ["publish", "syncfs", "report"]);
}

#[test]
fn a_few_new_files_are_synced_one_by_one_with_their_folder() {
    let calls = calls(&Scratch::with_main(&files(2, "new")));
    assert_eq!(calls[..6], ["publish", "publish", "sync", "sync", "sync", "report"]);
}

#[test]
fn a_file_is_on_disk_before_it_replaces_another() {
    let scratch = Scratch::with_main(&files(100, "old"));
    scratch.call("state.apply main").exits(0);
    scratch.write("states/main.sls", &files(100, "new"));
    let mut calls = calls(&scratch);
    calls.dedup();
    assert_eq!(calls, [["sync", "publish"].repeat(100), vec!["syncfs", "report"]].concat());
}

#[test]
fn a_copy_of_a_local_file_is_on_disk_before_the_next_state() {
    let scratch = Scratch::with_main("'@ROOT@/item': {file.managed: [source: '@BASE@/original']}");
    scratch.write("original", "the only copy");
    assert_eq!(calls(&scratch)[..2], ["sync", "publish"]);
}

#[test]
fn a_run_that_changes_nothing_syncs_nothing() {
    let scratch = Scratch::with_main(&files(3, "old"));
    scratch.call("state.apply main").exits(0);
    assert!(calls(&scratch).iter().all(|call| call == "report"));
    assert!(!scratch.read("trace").contains("sync("));
}
