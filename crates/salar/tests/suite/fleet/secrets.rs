//! Secrets of each sort, planted in a fleet and then searched for wherever it writes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::rig::{Daemon, Fleet, Make};
use crate::trees::sh;

/// Every planted secret has this in it.
const MARK: &str = "hunter2";

const STATES: &str = r#"
{% set all = [pillar.sealed, pillar.db.password, pillar.mirror, pillar.fetched, pillar.token, pillar.db.password | base64_encode] %}
@ROOT@/{{ grains.id }}:
  file.managed: [contents: {{ all | json }}]
{% for value in all %}
{{ ('echo ' ~ value ~ '; exit ' ~ loop.index0 % 2) | json }}:
  cmd.run: [fire_event: told, output_loglevel: quiet]
{% endfor %}
script: {cmd.script: [source: 'salt://script', template: jinja]}
event: {event.send: [name: sent, data: {value: {{ pillar.db.password }}}]}
"#;

fn planted(minion: Make) -> Fleet {
    let settings = "gpg_keydir: @BASE@/keys\nvault: {driver: yaml, files: [@BASE@/vault]}\nreactor: [{hook: [salt://react.sls]}]";
    let mut fleet = Fleet::plan(Make::Salar, settings);
    let message = sh(
        &fleet,
        "mkdir -m 700 keys; export GNUPGHOME=$PWD/keys
        gpg -q --batch --passphrase '' --quick-generate-key test future-default
        printf hunter2-sealed | gpg --armor --encrypt -r test",
    );
    fleet
        .write("vault", "entry: hunter2-fetched")
        .write("pillar/top.sls", "base: {'*': [sealed, plain]}");
    fleet.write("pillar/sealed.sls", &format!("#!yaml|gpg\nsealed: {}", json!(message)));
    fleet.write(
        "pillar/plain.sls",
        "db: {password: hunter2-named}\nmirror: https://ann:hunter2-login@mirror.example/x
fetched: {{ salt['sdb.get']('sdb://vault/entry') }}\nadmin_password: postgres\nrole: postgres",
    );
    fleet
        .write("states/main.sls", STATES)
        .write("states/script", "#!/bin/sh\necho {{ pillar.sealed }}");
    fleet.write("states/broken.sls", "{{ salt['file.read'](pillar.db.password) }}");
    fleet.write(
        "states/react.sls",
        "a: {local.file.write: [tgt: a, arg: [@ROOT@/reacted, {{ data.data.token }}]]}",
    );
    fleet.write("root/a", "old\n");
    fleet.start_master();
    fleet.add_minion("a", minion, "");
    fleet.await_minion("a");
    fleet.watch_events();
    fleet
}

/// Runs jobs that succeed and jobs that fail. Their callers see data, and no secret in a report.
fn exercise(fleet: &mut Fleet) {
    let applied = fleet.exec("a state.apply main pillar='{token: hunter2-argument}'");
    applied.exits(1).says("**********").never_says(MARK).never_says("aHVudGVy");
    assert_eq!(fleet.read("root/a").matches(MARK).count(), 5);
    fleet.exec("a state.apply broken").exits(1).never_says(MARK);
    fleet.exec("a shadow.gen_password hunter2-declared");
    fleet.exec("a event.send hook token=hunter2-event").exits(0);
    fleet.await_file("root/reacted");
    for restarts in [true, false] {
        assert_eq!(fleet.ask("a pillar.get db:password")["a"], "hunter2-named");
        assert_eq!(
            fleet.ask("a cmd.run 'grep sealed @ROOT@/a' output_loglevel=quiet")["a"],
            "hunter2-sealed"
        );
        for target in ["role:postgres", "db:password:hunter2-named", "sealed:hunter2-sealed"] {
            let preview = fleet.exec(&format!("--preview-target -I {target}"));
            preview.exits(0).says("- a");
        }
        fleet.exec("--preview-target -C 'not I@role:postgres'").exits(2);
        if restarts {
            fleet.stop("master");
            fleet.start_master();
            fleet.await_minion("a");
        }
    }
    assert_eq!(fleet.read("root/reacted"), "hunter2-event\n");
    for (jid, _) in fleet.runner("jobs.list_jobs").as_object().unwrap() {
        fleet.run(&format!("jobs.list_job {jid}")).never_says(MARK);
    }
    fleet.run("cache.pillar a").says("hunter2-named").never_says("hunter2-sealed");
}

#[track_caller]
fn holds_no_secret(fleet: &Fleet, folders: &str) {
    let found = fleet.finish(fleet.command("grep", &format!("-rlaE '{MARK}|aHVudGVy' {folders}")));
    assert_eq!((found.status, found.stdout.as_str()), (Some(1), ""), "{}", found.stderr);
}

#[test]
fn no_planted_secret_is_shown_logged_announced_or_stored() {
    let mut fleet = planted(Make::Salar);
    exercise(&mut fleet);
    fleet.call_as("a", "cmd.run 'grep named @ROOT@/a'").says("hunter2-named");

    fleet.exec("-I db:password:hunter2-named test.ping").exits(0);

    // A private diff goes to the caller who asks, and to nobody else.
    fleet.write("root/private", "hunter2-unknown\n");
    fs::set_permissions(fleet.path("root/private"), fs::Permissions::from_mode(0o600)).unwrap();
    let line = "a state.single file.managed @ROOT@/private contents=new test=True";
    fleet.exec(line).says("1 line removed").never_says(MARK);
    fleet.exec(&format!("--show-secrets {line}")).says("-hunter2-unknown");

    // This return waits in the outbox.
    let line = "a cmd.run 'touch @BASE@/began; until [ -e @BASE@/go ]; do sleep 0.1; done; cat @ROOT@/a | head -2'";
    let mut caller = Daemon::start(
        fleet.program(Make::Salar, "salt", "master", line),
        fleet.path("events/caller"),
    );
    fleet.await_file("began");
    fleet.stop("master");
    fleet.write("go", "");
    let outbox = fleet.path("a/var/cache/salt/minion/salar/outbox.v1");
    crate::lab::eventually("the return waits", || fs::read_dir(&outbox).unwrap().count() > 0);
    holds_no_secret(&fleet, "master a events var tmp");
    fleet.start_master();
    assert_eq!(caller.0.wait().unwrap().code(), Some(1));
    assert!(fleet.read("events/caller").contains("only its masked copy is left"));
}

#[test]
fn a_secret_stays_one_when_it_passes_through_the_mine() {
    let fleet = Fleet::plan(Make::Salar, "");
    fleet
        .write("pillar/top.sls", "base: {a: [own]}")
        .write("pillar/own.sls", "join_token: hunter2-mined");
    fleet.write(
        "states/main.sls",
        "@ROOT@/joined: {file.managed: [contents: {{ salt['mine.get']('a', 'join').a }}]}",
    );
    fleet.write("root/joined", "old\n");
    let mut fleet = fleet.with(&["a", "b"]);
    fleet.watch_events();
    fleet.exec("a mine.send join mine_function=pillar.get key=join_token").exits(0);
    let planned = fleet.call_as("b", "state.apply main test=True");
    planned.exits(0).says("+**********").never_says(MARK);
    fleet.exec("b state.apply main").exits(0).never_says(MARK);
    assert_eq!(fleet.ask("b mine.get a join")["b"]["a"], "hunter2-mined");
    assert_eq!(fleet.read("root/joined"), "hunter2-mined\n");
    fleet.run("mine.get a join").says("hunter2-mined");
    holds_no_secret(&fleet, "a b events");
}

#[test]
fn what_a_salt_minion_returns_is_masked_by_the_master() {
    let mut fleet = planted(Make::Salt3006);
    exercise(&mut fleet);
    holds_no_secret(&fleet, "master events");
}

#[test]
fn a_master_decrypts_a_message_once_for_all_minions_until_its_key_goes() {
    let fleet = planted(Make::Salar);
    fleet.write("keys/gpg.conf", "verbose\nlogger-file @BASE@/gpg.log").write("gpg.log", "");
    let decryptions = || fleet.read("gpg.log").matches("encrypted with").count();
    let sealed = || fleet.ask("a pillar.items unmask=True")["a"]["sealed"].clone();
    assert_eq!([sealed(), sealed(), sealed()], ["hunter2-sealed"; 3]);
    // The plaintext may have expired once meanwhile.
    let before = decryptions();
    assert!(before <= 1);
    sh(&fleet, "rm keys/private-keys-v1.d/*; gpgconf --homedir keys --kill gpg-agent");
    fleet.exec("a pillar.items unmask=True").never_says("hunter2-sealed");
    assert!(decryptions() > before);
}
