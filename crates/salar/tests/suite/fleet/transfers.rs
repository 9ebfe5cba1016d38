//! Files that minions push to their master, and those that `salt-cp` sends them.

use std::os::unix::fs::PermissionsExt;

use salar_data::{Value, map};
use serde_json::json;

use super::rig::{Fleet, Make};
use super::stranger::Stranger;

const FILES: &str = "master/var/cache/salt/master/minions";

/// Checks both ways between the master and `a`, with a file of several pieces.
fn push_and_copy(fleet: &Fleet) {
    let large: Vec<u8> = (0..1_200_000_u32).map(|n| (n % 251) as u8).collect();
    fleet
        .write_bytes("out/large", &large)
        .write("out/deep/note.txt", "héllo\n")
        .write("out/empty", "");
    let read = |name: &str| std::fs::read(fleet.path(name)).unwrap();
    assert_eq!(fleet.ask("a cp.push @BASE@/out/large")["a"], true);
    assert!(read(&fleet.expand(&format!("{FILES}/a/files@BASE@/out/large"))) == large);
    assert_eq!(fleet.ask("a cp.push_dir @BASE@/out glob='*t*' upload_path=/kept")["a"], true);
    assert_eq!(fleet.read(&format!("{FILES}/a/files/kept/deep/note.txt")), "héllo\n");
    assert_eq!(fleet.read(&format!("{FILES}/a/files/kept/empty")), "");
    assert!(!fleet.path(FILES).join("a/files/kept/large").exists());

    let copy = |line: &str| fleet.finish(fleet.program(fleet.make, "salt-cp", "master", line));
    copy("a out/deep/note.txt @ROOT@").exits(0).says("@ROOT@/note.txt");
    assert_eq!(fleet.read("root/note.txt"), "héllo\n");
    std::fs::create_dir(fleet.path("out/hollow")).unwrap();
    std::fs::set_permissions(fleet.path("out/large"), PermissionsExt::from_mode(0o750)).unwrap();

    copy("-C a out @ROOT@/new").exits(0);

    assert!(read("root/new/out/large") == large && fleet.path("root/new/out/hollow").is_dir());
    assert_eq!(fleet.read("root/new/out/deep/note.txt"), "héllo\n");
    assert_eq!(
        fleet.path("root/new/out/large").metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
}

#[test]
fn files_go_both_ways_and_failures_are_reported() {
    let fleet = Fleet::plan(Make::Salar, "file_recv: True\nfile_recv_max_size: 2").with(&["a"]);
    push_and_copy(&fleet);
    assert_eq!(fleet.read("root/new/out/empty"), "");
    fleet.write_bytes("out/huge", &vec![0; 3 << 20]);
    fleet
        .exec("a cp.push @BASE@/out/huge remove_source=True")
        .exits(1)
        .says("`file_recv_max_size`");
    assert!(fleet.path("out/huge").exists());
    fleet.exec("a cp.push @BASE@/out/empty upload_path=/gone remove_source=True").exits(0);
    assert!(!fleet.path("out/empty").exists());
    fleet.exec("a cp.push out/large").exits(1).says("must be absolute");
    fleet.exec("a cp.push @BASE@/out/large upload_path=../b").exits(1).says("has `..`");

    let copy = |line: &str| fleet.finish(fleet.program(Make::Salar, "salt-cp", "master", line));
    copy("a out/large @ROOT@").exits(1).says("--chunked");
    copy("a out/deep/note.txt @ROOT@/none/").exits(1).says("there is no folder");
    copy("-C a out/large @ROOT@/note.txt/below").exits(1).says("ERROR");
    fleet.write("other/note.txt", "another");
    copy("a out/deep/note.txt other/note.txt @ROOT@/").exits(1).says("would both become");
    fleet.finish(fleet.command("chmod", "700 out/deep")).exits(0);
    copy("-C a out/deep @ROOT@/private").exits(0);
    assert_eq!(
        fleet.path("root/private/deep").metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
    copy("-C nobody out/large @ROOT@").exits(2);
    assert_eq!(fleet.ask("a cp.recv '{/x/y: text}' @ROOT@")["a"], json!({"@ROOT@/y": true}));
    fleet.exec("a cp.recv_chunked @ROOT@/y AAAA").exits(1).says("`chunk`");
    assert_eq!(fleet.read("root/y"), "text");
}

#[test]
fn a_minion_writes_only_below_its_id_and_within_its_limits() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.exec("a cp.push @BASE@/a/etc/minion").exits(1).says("`file_recv: True`");
    fleet.stop("master");
    let limits = "file_recv: True\nfile_recv_max_size: 1\nfile_recv_max_total: 1";
    fleet.write("master/etc/master.d/test.conf", limits);
    fleet.start_master();
    let odd = Stranger::signed_in(&fleet, "odd");
    let piece = |path: &[&str], offset: i64, size: usize| {
        map! { "cmd" => "_file_recv", "path" => path.to_vec(), "loc" => offset, "data" => Value::bytes(vec![7; size]) }
    };
    assert_eq!(odd.ask(piece(&["first"], 0, 600_000)), Value::from(true));
    let own = fleet.path(FILES).join("odd/files");
    std::os::unix::fs::symlink(fleet.path("root"), own.join("link")).unwrap();
    for (request, words) in [
        (piece(&["..", "..", "a", "x"], 0, 1), "plain names"),
        (piece(&["../x"], 0, 1), "plain names"),
        (piece(&[&fleet.expand("@ROOT@/x")], 0, 1), "plain names"),
        (piece(&[], 0, 1), "plain names"),
        (piece(&["link", "x"], 0, 1), "follows no link"),
        (piece(&["x"], -1, 1), "`loc`"),
        (piece(&["x"], 10, 1), "is missing"),
        (piece(&["first"], 600_000, 600_000), "`file_recv_max_size`"),
        (piece(&["second"], 0, 600_000), "`file_recv_max_total`"),
    ] {
        let refusal = odd.refusal(request);
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(fleet.path("root").read_dir().unwrap().count(), 0);
    assert_eq!(own.read_dir().unwrap().count(), 2);

    // A piece that comes twice counts once, and a file that is taken away makes room.
    (0..2).for_each(|_| assert_eq!(odd.ask(piece(&["first"], 600_000, 5)), Value::from(true)));
    assert_eq!(own.join("first").metadata().unwrap().len(), 600_005);
    std::fs::remove_file(own.join("first")).unwrap();
    assert_eq!(odd.ask(piece(&["second"], 0, 600_000)), Value::from(true));
}

#[test]
fn files_pass_between_a_salar_master_and_salts_minion() {
    let mut fleet = Fleet::plan(Make::Salar, "file_recv: True\nfile_recv_max_size: 2").with(&[]);
    fleet.add_minion("a", Make::Salt, "");
    fleet.await_minion("a");
    push_and_copy(&fleet);
    fleet.write_bytes("out/huge", &vec![0; 3 << 20]);
    assert_eq!(fleet.ask("a cp.push @BASE@/out/huge")["a"], false);
}

#[test]
fn files_pass_between_a_salt_master_and_salars_minion() {
    let fleet = Fleet::plan(Make::Salt, "file_recv: True\nfile_recv_max_size: 2").with(&["a"]);
    push_and_copy(&fleet);
    fleet.write_bytes("out/huge", &vec![0; 3 << 20]);
    fleet.exec("a cp.push @BASE@/out/huge").says("the master did not take");
}
