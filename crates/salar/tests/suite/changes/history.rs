//! What the history records, and how it is bounded.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{apply, configure, history, history_folder, shell, undo};
use crate::scratch::{SALAR, Scratch, is_root};

fn numbers(runs: &Value) -> Vec<u64> {
    runs.as_array().unwrap().iter().map(|it| it["run"].as_u64().unwrap()).collect()
}

#[test]
fn runs_that_change_something_are_listed_shown_and_searched() {
    let scratch = Scratch::with_main(
        "conf: {file.managed: [name: @ROOT@/etc/app.conf, contents: one, makedirs: True]}",
    );
    let git = "git -C ../states -c user.name=t -c user.email=t@example.org";
    shell(
        &scratch,
        &format!(
            "{git} init -q; {git} add .; {git} commit -qm tree; {git} rev-parse HEAD >../revision"
        ),
    );
    scratch.salar("plan -c conf main");
    assert_eq!(history(&scratch, ""), json!([]));
    (0..2).for_each(|_| _ = scratch.salar("apply -c conf main").exits(0));
    apply(&scratch, "log: {file.directory: [name: @ROOT@/log]}").exits(0);

    let (runs, revision) = (history(&scratch, ""), scratch.read("revision").trim().to_owned());
    assert_eq!(numbers(&runs), [2, 1]);
    assert_eq!(
        [&runs[1]["revision"], &runs[0]["revision"]],
        [&json!(revision), &json!(revision + "-dirty")]
    );
    let host = salar_host::Host::new();
    assert_eq!(runs[0]["user"], *host.user_by_id(host.uid()).unwrap().name);
    for (flags, found) in [
        ("--path root/etc", &[1][..]),
        ("--state 'l*'", &[2]),
        ("--path root/et", &[]),
        ("-n 1", &[2]),
    ] {
        assert_eq!(numbers(&history(&scratch, flags)), found, "{flags}");
    }
    scratch.salar("history -c conf 1").exits(0).says("created @ROOT@/etc/app.conf");
    assert_eq!(scratch.call("--out json history.list").returned(), runs);
    assert_eq!(scratch.call("--out json history.show 2").returned()["states"][0]["id"], "log");
    for path in [history_folder(&scratch), history_folder(&scratch).join("1.run")] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o77, 0);
    }
}

#[test]
fn a_change_is_corrective_if_the_state_is_as_it_was() {
    let scratch = Scratch::new();
    let cause = |contents: &str| {
        apply(&scratch, &format!("@ROOT@/file: {{file.managed: [contents: {contents}]}}")).exits(0);
        let run = history(&scratch, "")[0]["run"].to_string();
        history(&scratch, &run)["states"][0]["cause"].clone()
    };
    assert_eq!(cause("one"), "intentional");
    scratch.write("root/file", "edited");
    assert_eq!([cause("one"), cause("two")], ["corrective", "intentional"]);
}

#[test]
fn the_history_shows_no_secret() {
    let scratch = Scratch::new();
    scratch.write("root/key", "former-secret\n");
    apply(&scratch, "@ROOT@/key: {file.managed: [contents: latter-secret, mode: 600]}").exits(0);
    for flags in ["1", "1 --out json", "--path root"] {
        scratch
            .salar(&format!("history -c conf {flags}"))
            .exits(0)
            .says("@ROOT@/key")
            .never_says("-secret");
    }
}

#[test]
fn orphans_are_what_states_that_have_gone_left_behind() {
    let scratch = Scratch::new();
    scratch.write("states/top.sls", "base: {'*': [main]}");
    let state = |id: &str, file: &str| {
        format!("{id}: {{file.managed: [name: @ROOT@/{file}, contents: x]}}\n")
    };
    let tree = ["stays", "dropped", "cleared", "renamed"].map(|it| state(it, it)).concat();
    scratch.write("states/main.sls", &tree).salar("apply -c conf").exits(0);
    assert_eq!(history(&scratch, "--orphans"), json!([]));
    scratch.write("states/main.sls", &(state("stays", "stays") + &state("other", "renamed")));
    fs::remove_file(scratch.path("root/cleared")).unwrap();
    let orphans = scratch.call("--out json history.orphans").exits(0).returned();
    assert_eq!(
        (orphans.as_array().unwrap().len(), &orphans[0]["id"]),
        (1, &json!("dropped")),
        "{orphans}"
    );
    scratch.salar("history -c conf --orphans").exits(0).says("created @ROOT@/dropped");

    scratch.write("states/site/page", "");
    for id in ["former", "latter"] {
        scratch.write(
            "states/main.sls",
            &format!("{id}: {{file.recurse: [name: @ROOT@/site, source: 'salt://site']}}"),
        );
        scratch.salar("apply -c conf").exits(0);
    }
    scratch.salar("history -c conf --orphans").exits(0).never_says("site");
}

#[test]
fn the_oldest_runs_go_when_the_history_is_too_large_or_too_old() {
    let scratch = Scratch::with_main("@ROOT@/file: file.absent");
    configure(&scratch, "state_history_size: 1");
    for _ in 0..6 {
        scratch.write_bytes("root/file", &vec![7; 300 << 10]).salar("apply -c conf main").exits(0);
    }
    assert_eq!(numbers(&history(&scratch, "")), [6, 5, 4]);
    let folder = history_folder(&scratch);
    shell(&scratch, &format!("cd {}; touch -d '91 days ago' 4.run 5.run tidied", folder.display()));
    scratch.salar("apply -c conf main").exits(0);
    assert_eq!(numbers(&history(&scratch, "")), [6]);

    scratch.write_bytes("root/file", &vec![7; 900 << 10]);
    scratch.salar("apply -c conf main").exits(0).says("too large to keep for an undo");
    undo(&scratch, "").exits(3).says("@ROOT@/file");
}

#[test]
fn a_full_disk_stops_no_run() {
    if !is_root("a small file system") {
        return;
    }
    for free in [0, 200] {
        let scratch = Scratch::with_main(
            "@ROOT@/old: file.absent\n@ROOT@/new: {file.managed: [contents: x]}",
        );
        scratch.write_bytes("root/old", &vec![7; 400 << 10]);
        let folder = history_folder(&scratch).display().to_string();
        let script = format!(
            "mkdir -p {folder}; mount -t tmpfs -o size=1m,mode=700 none {folder}; head -c {}K /dev/zero >{folder}/filler
             {SALAR} apply -c conf main; ! {SALAR} undo -c conf --yes",
            1024 - free
        );
        let mut command = scratch.command("unshare", "--mount sh -ec");
        command.arg(script);
        scratch.finish(command).exits(0).says("this run cannot be undone");
        assert!(!scratch.path("root/old").exists() && scratch.path("root/new").exists());
    }
}

#[test]
fn the_history_can_be_turned_off() {
    let scratch = Scratch::new();
    configure(&scratch, "state_history: False");
    apply(&scratch, "@ROOT@/file: {file.managed: [contents: x]}").exits(0);
    assert_eq!(history(&scratch, ""), json!([]));
}
