//! `salar key`, and how keys come to be accepted.

use serde_json::{Value, json};

use super::rig::{Fleet, Make};
use super::stranger::Stranger;
use crate::lab::eventually;

fn listed(fleet: &Fleet, folder: &str) -> Value {
    serde_json::from_str::<Value>(&fleet.key("-L --out json").exits(0).stdout).unwrap()[folder]
        .clone()
}

#[test]
fn a_key_waits_and_is_accepted_rejected_denied_and_deleted() {
    let mut fleet = Fleet::plan(Make::Salar, "auto_accept: False").with(&[]);
    fleet.watch_events();
    fleet.add_minion("web", Make::Salar, "");
    fleet.await_log("web", "salar key -a web");
    assert_eq!(
        fleet.key("").stdout,
        "Accepted Keys:\nDenied Keys:\nUnaccepted Keys:\nweb\nRejected Keys:\n"
    );
    assert_eq!(fleet.await_event("salt/auth")["act"], "pend");
    fleet.call_as("web", "test.ping").exits(1).says("has not accepted the key");
    fleet.key("-a web").exits(1).says("pass -y");
    fleet.key("-y -a 'db*'").exits(0).says("does not match");
    fleet.key("-y -a 'w*'").exits(0).says("Key for minion web accepted.");
    assert_eq!(fleet.await_event("salt/key")["act"], "accept");
    fleet.await_event("salt/minion/web/start");
    assert_eq!(
        fleet.key("-p web").stdout.trim(),
        format!(
            "Accepted Keys:\nweb:  {}",
            fleet.read("web/etc/salt/pki/minion/minion.pub").trim()
        )
    );

    // Another key under the same id is filed apart, and changes nothing.
    assert_eq!(Stranger::new(&fleet, "web").knock(), Some(false.into()));
    assert_eq!(
        [listed(&fleet, "minions"), listed(&fleet, "minions_denied")],
        [json!(["web"]), json!(["web"])]
    );
    assert_eq!(fleet.pinged("web"), "web");

    fleet.key("-y -r web").says("does not match");
    fleet.key("-y -r web --include-accepted").says("Key for minion web rejected.");
    assert_eq!(fleet.await_event("key")["rotate_aes_key"], true);
    fleet.call_as("web", "test.ping").exits(1).says("has rejected the key");
    fleet.stop("web");
    fleet.key("-y -D").exits(0);
    assert_eq!(
        [listed(&fleet, "minions_rejected"), listed(&fleet, "minions_denied")],
        [json!([]), json!([])]
    );
}

#[test]
fn some_keys_are_accepted_with_nobody_asked() {
    let settings = "auto_accept: False\nautosign_file: /autosign\nautoreject_file: /autoreject\nautosign_grains_dir: /grains";
    let mut fleet = Fleet::plan(Make::Salar, settings).with(&[]);
    fleet
        .write("master/autosign", "# comment\nweb*\ndb[0-9]+\n")
        .write("master/autoreject", "web-bad");
    fleet
        .write("master/etc/salt/pki/master/minions_autosign/once", "")
        .write("master/grains/ticket", "abc\n");
    for (id, verdict) in [
        ("web1", None),
        ("db12", None),
        ("db1x", Some(true)),
        ("web-bad", Some(false)),
        ("once", None),
    ] {
        assert_eq!(Stranger::new(&fleet, id).knock(), verdict.map(Into::into), "{id}");
    }
    assert!(!fleet.path("master/etc/salt/pki/master/minions_autosign/once").exists());
    fleet.add_minion("bygrain", Make::Salar, "autosign_grains: [ticket]\ngrains: {ticket: abc}");
    fleet.await_minion("bygrain");

    std::fs::set_permissions(
        fleet.path("master/autosign"),
        std::os::unix::fs::PermissionsExt::from_mode(0o666),
    )
    .unwrap();
    assert_eq!(Stranger::new(&fleet, "web2").knock(), Some(true.into()));
}

#[test]
fn a_minion_believes_only_the_master_that_it_knows() {
    let mut fleet = Fleet::of(&["a"]);
    let finger = fleet.key("-f master.pub").stdout.split_whitespace().last().unwrap().to_owned();
    fleet.configure_minion("b", &format!("master_finger: '{}'", finger.replace(':', ":0")));
    fleet.call_as("b", "test.ping").exits(1).says("not `master_finger`");
    assert!(!fleet.path("b/etc/salt/pki/minion/minion_master.pub").exists());
    fleet.configure_minion("b", &format!("master_finger: '{finger}'"));
    fleet.call_as("b", "test.ping").exits(0);

    fleet.stop("master");
    std::fs::remove_file(fleet.path("master/etc/salt/pki/master/master.pem")).unwrap();
    fleet.write("master/etc/master.d/test.conf", "master_sign_pubkey: True");
    fleet.start_master();
    fleet.await_log("a", "the master's key is not the one in");
    fleet.call_as("a", "test.ping").exits(1).says("minion_master.pub");

    // A key that the signing key vouches for may take the pinned one's place.
    fleet.configure_minion("a", "verify_master_pubkey_sign: True");
    fleet.write(
        "a/etc/salt/pki/minion/master_sign.pub",
        &fleet.read("b/etc/salt/pki/minion/minion.pub"),
    );
    fleet.call_as("a", "test.ping").exits(1).says("is not signed by");
    fleet.write(
        "a/etc/salt/pki/minion/master_sign.pub",
        &fleet.read("master/etc/salt/pki/master/master_sign.pub"),
    );
    fleet.call_as("a", "test.ping").exits(0);
    eventually("the running minion takes the new key too", || {
        fleet.runner("-t 1 manage.up") == json!(["a"])
    });
}

#[test]
fn no_master_is_looked_for_under_a_default_name() {
    let fleet = Fleet::plan(Make::Salar, "");
    fleet.write("lone/etc/minion", "id: lone\nroot_dir: @BASE@/lone");
    fleet.call_as("lone", "test.ping").exits(1).says("no master is configured").says("--local");
    fleet
        .finish(fleet.program(Make::Salar, "salt-minion", "lone", ""))
        .exits(1)
        .says("no master is configured");
}

/// Replaces every key of a fleet, and brings its minions back as an operator would.
fn regenerate(master: Make, minions: &[(&str, Make)]) {
    let mut fleet = Fleet::plan(master, "");
    fleet.start_master();
    minions.iter().for_each(|(id, make)| fleet.add_minion(id, *make, ""));
    minions.iter().for_each(|(id, _)| fleet.await_minion(id));
    let keys = |fleet: &Fleet| -> Vec<_> {
        let files =
            minions.iter().map(|(id, _)| format!("minions/{id}")).chain(["master.pub".into()]);
        files.map(|file| fleet.read(&format!("master/etc/salt/pki/master/{file}"))).collect()
    };
    let before = keys(&fleet);

    fleet
        .run(if master == Make::Salar { "manage.key_regen timeout=15" } else { "manage.key_regen" })
        .exits(0)
        .says("Restart the");
    if master == Make::Salar {
        assert_eq!(listed(&fleet, "minions"), json!([]));
        // With `auto_accept`, this sign-in would pin the key that is about to go.
        fleet.call_as("a", "test.ping").says("refused the sign-in");
    }
    fleet.stop("master");
    fleet.start_master();
    minions.iter().for_each(|(id, _)| fleet.await_minion(id));
    assert!(keys(&fleet).iter().all(|key| !before.contains(key)));
    assert_eq!(fleet.ask("a pillar.items"), json!({"a": {}}));
}

#[test]
fn a_master_replaces_all_keys() {
    regenerate(Make::Salar, &[("a", Make::Salar), ("b", Make::Salt)]);
}

#[test]
fn a_salt_master_replaces_a_minions_keys() {
    regenerate(Make::Salt, &[("a", Make::Salar)]);
}

#[test]
fn no_key_is_replaced_if_a_minion_or_a_job_would_be_lost() {
    let mut fleet = Fleet::of(&["a", "gone"]);
    let finger = fleet.key("-f master.pub --out json").exits(0).stdout.clone();
    let finger = serde_json::from_str::<Value>(&finger).unwrap()["local"]["master.pub"].clone();
    fleet.add_minion("picky", Make::Salar, &format!("master_finger: {finger}"));
    fleet.await_minion("picky");
    fleet.stop("gone");
    fleet.add_minion("old", Make::Salt3006, "");
    fleet.add_minion(
        "dark",
        Make::Salar,
        "grains: {minion_blackout: True, minion_blackout_whitelist: [config.get, test.ping]}",
    );
    ["old", "dark"].iter().for_each(|id| fleet.await_minion(id));

    fleet
        .run("manage.key_regen timeout=15")
        .exits(1)
        .says("gone does not answer")
        .says("picky has `master_finger`")
        .says("old runs a Salt that must")
        .says("dark is in a blackout");
    let jid = fleet.send("--queue-for 1h gone test.ping");
    fleet.run("manage.key_regen force=True").exits(1).says("queued jobs are sealed");
    fleet.run("salt.cmd saltutil.regen_keys").says("runs only on a minion");
    assert_eq!(fleet.pinged("-L a,picky"), "a picky");

    fleet.run(&format!("offline.cancel {jid}")).exits(0);
    fleet.stop("old");
    fleet.run("manage.key_regen force=True timeout=5").exits(1).says("gone does not answer");
    fleet.stop("master");
    fleet.start_master();
    fleet.call_as("gone", "--local saltutil.regen_keys").exits(0);
    fleet.start("gone", Make::Salar, "salt-minion");
    ["a", "gone"].iter().for_each(|id| fleet.await_minion(id));
}
