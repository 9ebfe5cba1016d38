//! An archive is extracted again when it changes, and only if it fits.

use crate::scratch::{SALAR, Scratch, is_root};

/// Makes `states/NAME.tar`, in which each of `files` below `app/` holds `text`.
fn pack(scratch: &Scratch, name: &str, files: &[&str], text: &str) {
    _ = std::fs::remove_dir_all(scratch.path("pack"));
    for file in files {
        scratch.write(&format!("pack/app/{file}"), text);
    }
    scratch.call(&format!("cmd.run 'tar -cf states/{name}.tar -C pack app' cwd=@BASE@")).exits(0);
}

fn state(id: &str, archive: &str, more: &str) -> String {
    format!(
        "{id}: {{archive.extracted: [name: @ROOT@/opt, source: 'salt://{archive}.tar', {more}]}}\n"
    )
}

/// Applies a tree, sees that it has settled, and gives the content of `app/a`.
#[track_caller]
fn apply(scratch: &Scratch, tree: &str) -> String {
    scratch.write("states/main.sls", tree).salar("apply -c conf main").exits(0);
    scratch.salar("plan --exit-code -c conf main").exits(0);
    scratch.read("root/opt/app/a")
}

#[test]
fn another_version_is_extracted_under_any_name() {
    let scratch = Scratch::new();
    for (id, archive, version) in
        [("it", "app", "1"), ("it", "app", "2"), ("app-3", "app-3", "3"), ("renamed", "other", "4")]
    {
        pack(&scratch, archive, &["a"], version);
        assert_eq!(apply(&scratch, &state(id, archive, "")), version);
    }
    assert_eq!(apply(&scratch, &state("app-3", "app-3", "")), "3");
    pack(&scratch, "app-3", &["a"], "5");
    assert_eq!(apply(&scratch, &state("app-3", "app-3", "source_hash_update: False")), "3");
    assert_eq!(apply(&scratch, &state("app-3", "app-3", "")), "5");
}

#[test]
fn what_is_found_in_place_is_left_until_the_archive_changes() {
    let scratch = Scratch::new();
    pack(scratch.write("root/opt/app/a", "edited"), "app", &["a"], "1");
    assert_eq!(apply(&scratch, &state("it", "app", "")), "edited");
    pack(&scratch, "app", &["a"], "2");
    assert_eq!(apply(&scratch, &state("it", "app", "")), "2");
}

#[test]
fn an_archive_that_is_laid_over_another_stays_on_top() {
    let (scratch, both) =
        (Scratch::new(), state("base", "base", "") + &state("patch", "patch", ""));
    pack(&scratch, "patch", &["a"], "patched");
    for version in ["1", "2"] {
        pack(&scratch, "base", &["a", "b", "c"], version);
        assert_eq!(apply(&scratch, &both), "patched");
        assert_eq!(scratch.read("root/opt/app/b"), version);
    }
    assert_eq!(apply(&scratch, &state("base", "base", "")), "patched");
}

#[test]
fn a_hash_in_the_first_version_of_the_cache_still_counts() {
    let scratch = Scratch::new();
    pack(scratch.write("root/opt/app/a", "1"), "app", &["a"], "2");
    let key = scratch.expand("salt://app.tar\0@ROOT@/opt");
    let name = salar_data::hash::Algorithm::Sha256.hex(key.as_bytes());
    let record = format!("var/var/cache/salt/minion/archive_hash/v1/{name}");
    scratch.write(&record, &"0".repeat(64));
    assert_eq!(apply(&scratch, &state("it", "app", "")), "2");
    assert!(!scratch.path(&record).exists());
}

#[test]
fn an_archive_that_cannot_fit_leaves_nothing() {
    if !is_root("a small file system") {
        return;
    }
    let scratch = Scratch::with_main(&state("it", "app", ""));
    let names: Vec<_> = (0..30).map(|number| number.to_string()).collect();
    pack(
        &scratch,
        "app",
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
        &"x".repeat(50_000),
    );
    for (limit, cause) in [("size=1m", "KiB are free"), ("nr_inodes=20", "has room for")] {
        let script =
            format!("mount -t tmpfs -o {limit} none root; {SALAR} apply -c conf main; ls root");
        let ran = scratch
            .finish(scratch.command("unshare", &format!("--mount sh -c '{script} | wc -l'")));
        assert!(ran.says("does not fit").says(cause).stdout.ends_with("\n0\n"), "{ran:?}");
    }
}

#[test]
fn two_archives_that_are_found_in_one_folder_are_both_left() {
    let scratch = Scratch::new();
    pack(scratch.write("root/opt/app/a", "edited"), "part-1", &["a"], "1");
    pack(&scratch, "part-2", &["a"], "2");
    let both = state("first", "part-1", "") + &state("second", "part-2", "");
    assert_eq!(apply(&scratch, &both), "edited");
    pack(&scratch, "part-1", &["a"], "3");
    assert_eq!(apply(&scratch, &both), "2");
}
