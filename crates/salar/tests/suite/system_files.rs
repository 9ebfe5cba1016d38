//! Editing the files of keys, hosts and grains, where one state alone does not show the outcome.

use serde_json::json;

use crate::scratch::{CONFIGURATION, Scratch};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5";
const PLACE: &str = "user: {{ grains.username }}, config: @ROOT@/keys";

#[test]
fn revoking_keys_from_a_missing_source_fails() {
    let scratch =
        Scratch::with_main(&format!("x: {{ssh_auth.absent: [source: 'salt://gone', {PLACE}]}}"));
    scratch.write("root/keys", &format!("{KEY} leaver\n"));
    scratch.call("--retcode-passthrough state.apply main").exits(2).says("salt://gone");
    assert_eq!(scratch.read("root/keys"), format!("{KEY} leaver\n"));
}

#[test]
fn two_states_grant_one_key_on_two_lines() {
    let lines = ["10.0.0.1", "10.0.0.2"].map(|address| format!("from=\"{address}\" {KEY} ci"));
    let states = lines.iter().map(|line| format!("'{line}': {{ssh_auth.present: [{PLACE}]}}\n"));
    let scratch = Scratch::with_main(&states.collect::<String>());
    scratch.write("root/keys", &format!("{KEY} anywhere\n"));
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/keys"), lines.join("\n") + "\n");
    let again = scratch.call("--out json state.apply main");
    assert!(lines.iter().all(|line| again.state(line)["changes"] == json!({})), "{again:?}");
}

#[test]
fn a_host_key_that_is_no_key_displaces_none() {
    let scratch = Scratch::new();
    scratch.write("root/known", &format!("web {KEY}\n"));
    let state = "ssh_known_hosts.present web key=PUBLICKEY enc=ssh-ed25519 config=@ROOT@/known";
    scratch.call(&format!("--retcode-passthrough state.single {state}")).exits(2).says("Base64");
    assert_eq!(scratch.read("root/known"), format!("web {KEY}\n"));
}

#[test]
fn two_names_of_one_address_keep_a_comment_each() {
    let scratch = Scratch::with_main(
        "db: {host.present: [ip: 10.0.0.1, comment: first]}
web: {host.present: [ip: 10.0.0.1, comment: second]}",
    );
    scratch.write("conf/minion", &format!("{CONFIGURATION}hosts.file: @ROOT@/hosts\n"));
    scratch.call("state.apply main").exits(0);
    assert_eq!(
        scratch.read("root/hosts"),
        "10.0.0.1\t\tdb\t\t# first\n10.0.0.1\t\tweb\t\t# second\n"
    );
    let again = scratch.call("--out json state.apply main");
    assert!(["db", "web"].iter().all(|id| again.state(id)["changes"] == json!({})), "{again:?}");
}

#[test]
fn the_grains_file_keeps_its_comments_and_its_order() {
    let scratch = Scratch::with_main(
        "zone: {grains.present: [value: south]}
old: {grains.absent: [destructive: True]}
duties: {grains.list_absent: [value: mail]}
more: {grains.append: [name: duties, value: [dns, ntp]]}
added: {grains.present: [value: 1]}",
    );
    let file = |zone: &str, old: &str, duties: &str, added: &str| {
        let text = format!(
            "zone: {zone}  # By the door\n\nspaced:   [a,  b]\n{old}duties:\n{duties}# End\n{added}"
        );
        [b"# Caf\xe9\n", text.as_bytes()].concat()
    };
    let duties = "  - mail\n  # For now\n  - web  # Port 80\n  - mail\n";
    scratch.write_bytes("conf/grains", &file("north", "old: 1\n", duties, ""));
    let wanted = file("south", "", "  # For now\n- web  # Port 80\n- dns\n- ntp\n", "added: 1\n");
    for _ in 0..2 {
        scratch.call("--retcode-passthrough state.apply main").exits(0);
        let left = std::fs::read(scratch.path("conf/grains")).unwrap();
        assert_eq!(left.escape_ascii().to_string(), wanted.escape_ascii().to_string());
    }
}

#[test]
fn a_nested_grain_changes_alone() {
    let scratch = Scratch::with_main(
        "place:rack: {grains.present: [value: 2]}
duties: {grains.list_present: [value: dns]}",
    );
    let place = |rack| format!("place:\n  zone: 010  # North\n  rack: {rack}  # Top\n  os: 1.10\n");
    scratch.write("conf/grains", &format!("{}duties:\n- 'web'  # Port 80\n", place(1)));
    scratch.call("--retcode-passthrough state.apply main").exits(0);
    let left = std::fs::read_to_string(scratch.path("conf/grains")).unwrap();
    assert_eq!(left, format!("{}duties:\n- web  # Port 80\n- dns\n", place(2)));
}
