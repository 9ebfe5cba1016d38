//! What the parity cases cannot show of the `file` states: owners, secrets and backups.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::scratch::{Scratch, is_root};

/// The user, the group and the mode.
fn permissions(scratch: &Scratch, name: &str) -> (u32, u32, u32) {
    let file = fs::symlink_metadata(scratch.path(name)).unwrap();
    (file.uid(), file.gid(), file.mode() & 0o7777)
}

#[test]
fn owners_are_set_reported_and_kept() {
    if !is_root("giving files away") {
        return;
    }
    let scratch = Scratch::with_main(
        "\
new: {file.managed: [name: @ROOT@/a/new, contents: x, user: 4001, group: 4002, mode: 4750, makedirs: True]}
old: {file.managed: [name: @ROOT@/old, user: 4001]}
edit: {file.replace: [name: @ROOT@/old, pattern: x, repl: y]}
link: {file.symlink: [name: @ROOT@/tree/link, target: @ROOT@/outside, user: 4003, group: 4003]}
tree: {file.directory: [name: @ROOT@/tree, user: 4003, recurse: [user]]}
copy: {file.copy: [name: @ROOT@/copy, source: @ROOT@/a/new, preserve: True]}
",
    );
    scratch.write("root/old", "x").write("root/outside", "").write("root/tree/sub/f", "");
    fs::set_permissions(scratch.path("root/old"), fs::Permissions::from_mode(0o4711)).unwrap();
    let ran = scratch.call("state.apply main --out json");
    let changes = json!({"diff": "New file", "user": 4001, "group": 4002, "mode": "4750"});
    assert_eq!(ran.exits(0).state("new")["changes"], changes);
    assert_eq!(ran.state("old")["changes"], json!({"user": 4001}));
    for (name, expected) in [
        ("root/a", (4001, 4002, 0o750)),
        ("root/a/new", (4001, 4002, 0o4750)),
        ("root/copy", (4001, 4002, 0o4750)),
        ("root/old", (4001, 0, 0o4711)),
        ("root/old.bak", (4001, 0, 0o4711)),
    ] {
        assert_eq!(permissions(&scratch, name), expected, "{name}");
    }
    let owners = ["root/tree/sub/f", "root/tree/link", "root/outside"];
    assert_eq!(owners.map(|name| permissions(&scratch, name).0), [4003, 4003, 0]);
    let again = scratch.call("state.apply main --out json").returned();
    assert!(again.as_object().unwrap().values().all(|state| state["changes"] == json!({})));
}

#[test]
fn a_missing_user_fails_only_the_real_run_and_leaves_nothing() {
    let scratch = Scratch::with_main(
        "f: {file.managed: [name: @ROOT@/a/f, contents: x, user: no-such-user, makedirs: True]}",
    );
    assert_eq!(
        scratch.call("state.apply main test=True --out json").state("f")["result"],
        json!(null)
    );
    scratch.call("state.apply main").says("the user no-such-user does not exist");
    assert!(!scratch.path("root/a").exists());
}

#[test]
fn hidden_content_is_in_no_report() {
    let scratch = Scratch::with_main(
        "\
new: {file.managed: [name: @ROOT@/new, contents: hunter2, new_file_diff: True, show_changes: False]}
checked: {file.managed: [name: @ROOT@/c, contents: hunter2, check_cmd: 'sh -c \"cat $0; false\"', show_changes: False]}
merged: {file.serialize: [name: @ROOT@/m, dataset: {k: hunter2}, merge_if_exists: True, show_changes: False]}
",
    );
    scratch.write("root/m", "k: old");
    scratch.call("state.apply main test=True").never_says("hunter2");
    scratch.call("state.apply main").says("rejected").never_says("hunter2");
    assert_eq!(scratch.read("root/m"), "k: hunter2\n");
}

#[test]
fn the_copy_for_check_cmd_and_the_backup_are_as_private_as_the_file() {
    let scratch = Scratch::with_main(
        "\
f:
  file.managed:
    - name: @ROOT@/private/f
    - contents: new
    - check_cmd: sh -c 'stat -c %a $0 > @ROOT@/seen'
    - tmp_dir: @BASE@/pillar
    - backup: minion
",
    );
    scratch.write("root/private/f", "old");
    fs::set_permissions(scratch.path("root/private"), fs::Permissions::from_mode(0o700)).unwrap();
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/seen"), "600\n");
    assert_eq!(fs::read_dir(scratch.path("pillar")).unwrap().count(), 0);

    let backups = "var/var/cache/salt/minion/file_backup";
    assert_eq!(permissions(&scratch, backups).2, 0o700);
    let copy = salar_host::Host::new().walk(scratch.path(backups)).unwrap().pop().unwrap();
    assert_eq!(fs::read(copy.path).unwrap(), b"old");
}

#[test]
fn a_large_file_is_compared_to_its_end_and_not_diffed() {
    let scratch = Scratch::with_main("f: {file.managed: [name: @ROOT@/f, source: salt://large]}");
    let mut bytes = b"line\n".repeat(4 << 20);
    scratch.write_bytes("root/f", &bytes);
    bytes.push(b'!');
    scratch.write_bytes("states/large", &bytes);
    let ran = scratch.call("state.apply main --out json");
    assert_eq!(ran.state("f")["changes"], json!({"diff": "Replace large file"}));
    assert!(fs::read(scratch.path("root/f")).unwrap() == bytes);
}

#[test]
fn an_edit_keeps_lines_that_end_in_a_carriage_return_alone() {
    for (call, after) in [
        ("ini.set_option @ROOT@/f '{s: {b: 3, c: 4}}'", "[s]\ra=1\rb=3\rc=4\r"),
        ("file.line @ROOT@/f mode=delete match=^a", "[s]\rb=2\r"),
        ("state.single file.keyvalue @ROOT@/f key=a value=5", "[s]\ra=5\rb=2\r"),
    ] {
        let scratch = Scratch::new();
        scratch.write("root/f", "[s]\ra=1\rb=2\r");
        scratch.call(call).exits(0);
        assert_eq!(scratch.read("root/f"), after);
    }
}

#[test]
fn an_edit_keeps_utf_16_and_hard_links() {
    let scratch = Scratch::with_main("f: {file.append: [name: @ROOT@/f, text: é]}");
    scratch.write_bytes("root/f", b"\xfe\xff\0a\0\r\0\n");
    fs::hard_link(scratch.path("root/f"), scratch.path("root/twin")).unwrap();
    scratch.call("state.apply main").exits(0);
    assert_eq!(fs::read(scratch.path("root/twin")).unwrap(), b"\xfe\xff\0a\0\r\0\n\0\xe9\0\r\0\n");
}

#[test]
fn a_copy_into_a_folder_spares_what_else_it_holds() {
    let scratch = Scratch::with_main(
        "@ROOT@/opt: {file.copy: [source: @ROOT@/app/, subdir: True, force: True]}",
    );
    scratch.write("root/opt/other", "kept").write("root/app/file", "copied");
    scratch.salar("apply main").exits(0);
    assert_eq!(
        ["root/opt/other", "root/opt/app/file"].map(|it| scratch.read(it)),
        ["kept", "copied"]
    );
}

#[test]
fn a_hash_in_the_wrong_argument_is_refused() {
    let scratch = Scratch::new();
    scratch.write("root/source", "text");
    for (arguments, advice) in [
        ("sources=[@ROOT@/source] source_hash=md5=00", "go in `source_hashes`"),
        ("source=@ROOT@/source source_hashes=[md5=00]", "goes in `source_hash`"),
    ] {
        scratch.call(&format!("state.single file.append @ROOT@/file {arguments}")).says(advice);
    }
}

#[test]
fn edits_of_settings_settle_or_are_refused() {
    let scratch = Scratch::with_main(
        r#"
@ROOT@/mixed: {file.serialize: [serializer: configparser, merge_if_exists: True, dataset: {main: {MaxConn: 2}}]}
@ROOT@/block: {ini.options_present: [sections: {main: {a: "b\n"}}]}
@ROOT@/ini: {ini.options_present: [sections: {main: {a: "b\nc=d"}}]}
@ROOT@/pairs: {file.keyvalue: [key: a, value: "b\nc=d", append_if_not_found: True]}
"#,
    );
    for name in ["block", "ini", "pairs"] {
        scratch.write(&format!("root/{name}"), "");
    }
    scratch.salar("apply main").says("must be indented").says("must be one line");
    scratch.salar("apply main").says("0 changed, 2 failed, 2 already right");
    assert_eq!(scratch.read("root/mixed").trim_end(), "[main]\nmaxconn = 2");
}

#[test]
fn a_link_is_replaced_although_its_target_has_the_right_hash() {
    let scratch = Scratch::with_main(
        "@ROOT@/link: {file.managed: [source: @ROOT@/source, follow_symlinks: False,
          source_hash: md5=1cb251ec0d568de6a929b520c4aed8d1]}",
    );
    scratch.write("root/source", "text");
    std::os::unix::fs::symlink("source", scratch.path("root/link")).unwrap();
    scratch.salar("apply main").exits(0);
    assert!(fs::symlink_metadata(scratch.path("root/link")).unwrap().is_file());
}
