//! What an undo takes back, what it leaves, and how it says so.

use std::fs;

use super::{apply, assert_is, configure, history, history_holds, picture, shell, undo};
use crate::scratch::Scratch;

#[test]
fn an_undo_shows_its_plan_and_goes_ahead_only_if_told() {
    let scratch = Scratch::new();
    undo(&scratch, "").exits(1).says("no run to undo");
    scratch.write("root/app.conf", "password = old-secret\n");
    apply(&scratch, "@ROOT@/app.conf: {file.managed: [contents: new]}").exits(0);
    for (flags, status) in [("--dry-run", 0), ("", 1)] {
        let ran = scratch.salar(&format!("undo -c conf {flags}"));
        ran.exits(status).says("@ROOT@/app.conf").never_says("old-secret");
        assert_eq!(scratch.read("root/app.conf"), "new\n");
    }
    undo(&scratch, "7").exits(1).says("the history has no run 7");
    scratch.call("state.undo").exits(0).never_says("old-secret");
    assert_eq!(scratch.read("root/app.conf"), "password = old-secret\n");
    assert_eq!(history(&scratch, "1")["undone_by"], 2);
}

#[test]
fn an_earlier_run_is_undone_by_its_number() {
    let scratch = Scratch::new();
    apply(&scratch, "@ROOT@/first: {file.managed: [contents: one]}").exits(0);
    apply(&scratch, "@ROOT@/second: {file.managed: [contents: two]}").exits(0);
    undo(&scratch, "1").exits(0);
    assert!(!scratch.path("root/first").exists() && scratch.path("root/second").exists());
}

#[test]
fn a_command_is_named_before_anything_is_done_and_makes_the_undo_partial() {
    let scratch = Scratch::new();
    let tree = "@ROOT@/made: {file.managed: [contents: x]}\nmigrate: {cmd.run: [name: touch @ROOT@/migrated]}";
    apply(&scratch, tree).exits(0);
    undo(&scratch, "--dry-run").exits(3).says("migrate").says("Not taken back");
    let said = undo(&scratch, "").exits(3).stdout.clone();
    assert!(said.find("Not taken back").unwrap() < said.find("@ROOT@/made").unwrap(), "{said}");
    assert!(!scratch.path("root/made").exists() && scratch.path("root/migrated").exists());
}

#[test]
fn what_has_changed_or_come_since_stays() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        "for it in edited chmodded relinked deleted plain; do echo old >$it; done; mkdir other",
    );
    let tree =
        "{% for it in ['edited', 'chmodded', 'relinked', 'plain', 'site/new', 'site/deep/new'] %}
@ROOT@/{{ it }}: {file.managed: [contents: new, makedirs: True]}
{% endfor %}
@ROOT@/deleted: file.absent";
    apply(&scratch, tree).exits(0);
    let later = "echo mine | tee edited deleted site/upload other/file; chmod 600 chmodded; ln -sf other/file relinked";
    shell(&scratch, later);
    let mut expected = picture(&scratch);
    let ran = undo(&scratch, "");
    ran.exits(3)
        .says("@ROOT@/edited has changed since")
        .says("@ROOT@/site stays, because it holds");
    assert_eq!(scratch.read("root/plain"), "old\n");
    expected.retain(|path, _| !path.ends_with("new") && !path.ends_with("deep"));
    scratch.write("root/plain", "new\n");
    assert_is(&scratch, &expected, &ran.stdout);
}

#[test]
fn a_folder_that_has_become_a_link_is_not_followed() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        "mkdir home elsewhere; echo old >home/file; echo new >elsewhere/file; echo new >elsewhere/made",
    );
    apply(
        &scratch,
        "files: {file.managed: [names: [@ROOT@/home/file, @ROOT@/home/made], contents: new]}",
    )
    .exits(0);
    shell(&scratch, "mv home moved; ln -s elsewhere home");
    let before = picture(&scratch);
    let ran = undo(&scratch, "");
    assert_is(&scratch, &before, &ran.stdout);
    ran.exits(3);
}

#[test]
fn no_content_is_kept_for_a_private_state() {
    for keyword in ["no_log: True", "undo: False"] {
        let scratch = Scratch::new();
        scratch.write("root/key", "former-secret\n").write("root/open", "former-text\n");
        let tree = format!(
            "@ROOT@/key: {{file.managed: [contents: latter-secret, {keyword}]}}\n@ROOT@/open: {{file.managed: [contents: x]}}"
        );
        apply(&scratch, &tree).exits(0);
        assert!(history_holds(&scratch, "former-text"));
        undo(&scratch, "").exits(3).says("@ROOT@/key");
        assert_eq!(
            [scratch.read("root/key"), scratch.read("root/open")],
            ["latter-secret\n", "former-text\n"]
        );
        assert!(!history_holds(&scratch, "-secret"), "{keyword}");
    }
}

#[test]
fn a_file_that_is_too_large_is_named_in_the_plan_and_left() {
    let scratch = Scratch::with_main("@ROOT@/large: file.absent\n@ROOT@/small: file.absent");
    configure(&scratch, "state_history_file_size: 1");
    scratch.write_bytes("root/large", &vec![7; 2 << 20]).write("root/small", "kept");
    scratch.salar("plan -c conf main").says("too large to keep for an undo: @ROOT@/large");
    scratch.write("states/clean.sls", "@ROOT@: {file.directory: [clean: True]}");
    scratch.salar("plan -c conf clean").says("too large to keep for an undo: @ROOT@/large");
    scratch.salar("apply -c conf main").exits(0);
    undo(&scratch, "").exits(3).says("@ROOT@/large");
    assert!(!scratch.path("root/large").exists());
    assert_eq!(scratch.read("root/small"), "kept");
}

#[test]
fn an_archive_that_was_extracted_is_taken_back() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        "mkdir -p app/bin; echo new >app/bin/run; echo new >app/conf; tar czf ../states/app.tgz app; rm -r app/bin; echo old >app/conf",
    );
    let before = picture(&scratch);
    apply(&scratch, "@ROOT@: {archive.extracted: [source: 'salt://app.tgz', overwrite: True]}")
        .exits(0);
    assert_eq!(fs::read(scratch.path("root/app/conf")).unwrap(), b"new\n");
    let ran = undo(&scratch, "");
    assert_is(&scratch, &before, &ran.exits(0).stdout);
}

#[test]
fn a_failed_verification_undoes_the_run() {
    let scratch = Scratch::with_main("@ROOT@/app.conf: {file.managed: [contents_pillar: text]}");
    scratch.write("states/health.sls", "works: {cmd.run: [name: grep -q good @ROOT@/app.conf]}");
    let apply = |text: &str| {
        scratch.salar(&format!("apply -c conf main --verify health --pillar 'text: {text}'"))
    };
    apply("good").exits(0);
    apply("bad").exits(1).says("works");
    assert_eq!(scratch.read("root/app.conf"), "good\n");
    // A health check that does not compile is found before any change.
    scratch.write("states/health.sls", "works: [unclosed");
    apply("other").exits(1).says("health.sls");
    assert_eq!(scratch.read("root/app.conf"), "good\n");
}

#[test]
fn a_verification_never_undoes_an_earlier_run() {
    let scratch = Scratch::new();
    apply(&scratch, "@ROOT@/made: {file.managed: [contents: x]}").exits(0);
    scratch.write("states/health.sls", "works: test.fail_without_changes");
    scratch.salar("apply -c conf main --verify health").exits(1);
    assert!(scratch.path("root/made").exists());
    configure(&scratch, "state_history: False");
    scratch
        .write("root/made", "mine")
        .salar("apply -c conf main --verify health")
        .exits(1)
        .says("state_history");
    assert_eq!(scratch.read("root/made"), "mine");
}

#[test]
fn what_a_command_wrote_into_a_file_of_the_run_stays() {
    let made = "made: {file.managed: [name: @ROOT@/file, contents: placeholder]}";
    let after = "more: {file.append: [name: @ROOT@/file, text: more]}";
    for (command, after) in
        [("mv upload file", ""), ("cat upload >>file", ""), ("cat upload >>file", after)]
    {
        let scratch = Scratch::new();
        scratch.write("root/upload", "precious\n");
        apply(
            &scratch,
            &format!("{made}\nit: {{cmd.run: [name: '{command}', cwd: @ROOT@]}}\n{after}"),
        )
        .exits(0);
        undo(&scratch, "").exits(3).says("@ROOT@/file was also changed by a command");
        assert!(scratch.read("root/file").contains("precious"));
    }
}

#[test]
fn what_a_command_wrote_into_a_file_that_the_run_closed_is_not_opened_again() {
    let closed = "closed: {file.managed: [name: @ROOT@/file, mode: '600', replace: false]}";
    for (command, after) in [
        ("echo secret >>file", ""),
        ("umask 077; echo secret >new; mv new file", ""),
        (
            "echo secret >>file",
            "more: {file.managed: [name: @ROOT@/file, mode: '400', replace: false]}",
        ),
        ("echo secret >>file", "more: {file.append: [name: @ROOT@/file, text: more]}"),
    ] {
        let scratch = Scratch::new();
        scratch.write("root/file", "public\n");
        shell(&scratch, "chmod 644 file");
        let command = format!("it: {{cmd.run: [name: '{command}', cwd: @ROOT@]}}");
        apply(&scratch, &format!("{closed}\n{command}\n{after}")).exits(0);
        let left = picture(&scratch);
        undo(&scratch, "").exits(3).says("@ROOT@/file");
        assert_is(&scratch, &left, &command);
    }
}

#[test]
fn a_folder_that_a_command_replaced_is_named_as_left() {
    let scratch = Scratch::new();
    shell(&scratch, "mkdir -m 755 folder");
    let command = "it: {cmd.run: [name: 'mv folder real; ln -s real folder', cwd: @ROOT@]}";
    apply(&scratch, &format!("@ROOT@/folder: {{file.directory: [mode: '750']}}\n{command}"))
        .exits(0);
    undo(&scratch, "").exits(3).says("@ROOT@/folder has changed since").never_says("0777");
}

#[test]
fn a_file_is_found_behind_a_link_that_a_parallel_command_made() {
    let scratch = Scratch::new();
    shell(&scratch, "mkdir real");
    let tree = "\
swap: {cmd.run: [name: 'touch begun; until [ -d last ]; do sleep .02; done; rmdir folder; ln -s real folder', cwd: @ROOT@, parallel: true]}
wait: {cmd.run: [name: 'until [ -e begun ]; do sleep .02; done', cwd: @ROOT@]}
@ROOT@/folder: file.directory
last: {file.directory: [name: @ROOT@/last]}
@ROOT@/folder/file: {file.managed: [contents: new, require: [swap]]}";
    apply(&scratch, tree).exits(0);
    assert_eq!(scratch.read("root/real/file"), "new\n");
    undo(&scratch, "").exits(3);
    assert!(!scratch.path("root/real/file").exists());
}

#[test]
fn a_link_whose_target_has_gained_a_slash_stays() {
    let scratch = Scratch::new();
    apply(&scratch, "@ROOT@/link: {file.symlink: [target: place]}").exits(0);
    shell(&scratch, "ln -sfn place/ link");
    undo(&scratch, "").exits(3).says("@ROOT@/link has changed since");
    assert!(scratch.path("root/link").is_symlink());
}

#[test]
fn a_clone_is_named_as_left() {
    let scratch = Scratch::new();
    shell(
        &scratch,
        "git init -q up; git -C up -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m first",
    );
    apply(&scratch, "@ROOT@/up: {git.latest: [target: @ROOT@/clone]}").exits(0);
    undo(&scratch, "").exits(3).says("it ran git");
}

#[test]
fn a_file_that_has_got_other_content_is_not_opened_to_others() {
    let scratch = Scratch::new();
    scratch.write("root/key", "");
    apply(&scratch, "@ROOT@/key: {file.managed: [mode: 600, replace: False]}").exits(0);
    let before = picture(scratch.write("root/key", "a secret by now"));
    assert_is(&scratch, &before, &undo(&scratch, "").exits(3).says("might expose").stdout);
}

#[test]
fn a_log_that_is_damaged_is_no_success() {
    let scratch = Scratch::new();
    apply(&scratch, "@ROOT@/file: {file.managed: [contents: x]}").exits(0);
    shell(
        &scratch,
        &format!(
            "cd {}; chmod u+w 1.run; truncate -s 150 1.run; chmod u-w 1.run",
            super::history_folder(&scratch).display()
        ),
    );
    undo(&scratch, "").exits(1).says("damaged");
}

#[test]
fn a_secret_in_a_path_stays_hidden_after_it_has_left_pillar() {
    let scratch = Scratch::with_main(
        "link: {file.symlink: [name: @ROOT@/link, target: '/x/{{ pillar.password }}']}\nfile: {file.touch: [name: '@ROOT@/{{ pillar.password }}']}",
    );
    for password in ["former-secret", "latter-secret"] {
        scratch.salar(&format!("apply -c conf main --pillar password={password}")).exits(0);
    }
    scratch.write("states/main.sls", "other: test.nop");
    for line in [
        "history --orphans",
        "undo --dry-run",
        "undo --yes",
        "history 1",
        "history 3 --out json",
        "history --path root",
    ] {
        scratch.salar(&format!("{line} -c conf")).exits(0).says("@ROOT@/*").never_says("-secret");
    }
}

#[test]
fn the_last_copy_of_some_data_stays_and_so_does_a_commands_link() {
    let remove = "gone: {cmd.run: [name: rm -r @ROOT@/old]}";
    for (tree, kept) in [
        (format!("@ROOT@/new: {{file.copy: [source: @ROOT@/old]}}\n{remove}"), "root/new/db"),
        (format!("@ROOT@/new: {{file.managed: [source: @ROOT@/old/db]}}\n{remove}"), "root/new"),
        (format!("@ROOT@/new: {{file.hardlink: [target: @ROOT@/old/db]}}\n{remove}"), "root/new"),
        ("@ROOT@/new: file.directory\nlink: {cmd.run: [name: 'cd @ROOT@; rmdir new; ln -s old new']}".into(), "root/new/db"),
    ] {
        let scratch = Scratch::new();
        scratch.write("root/old/db", "data");
        apply(&scratch, &tree).exits(0);
        undo(&scratch, "").exits(3);
        assert_eq!(scratch.read(kept), "data", "{tree}");
    }
}
