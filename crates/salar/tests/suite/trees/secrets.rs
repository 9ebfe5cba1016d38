use serde_json::json;

use super::sh;
use crate::fleet::rig::{Fleet, Make};
use crate::lab::on_both;
use crate::scratch::Scratch;

const SECRET: &str = "it's-hunter2";
const KEYS: &str = "gpg_keydir: @BASE@/keys\n";

const STATES: &str = r#"
file:
  file.managed:
    - name: @ROOT@/conf
    - contents: "password={{ pillar.password }}"
command:
  cmd.run:
    - name: echo {{ pillar.password | quote }}; exit 1
    - fire_event: told
event: {event.send: [name: sent, data: {value: "{{ pillar.password }}"}]}
{% do salt['log.warning']('logged ' ~ pillar.password) %}
"#;

/// Makes a key, whose agent ends with its folder, and a pillar with one encrypted value. Gives the message.
fn seal(scratch: &Scratch) -> String {
    let script = format!(
        "mkdir -m 700 keys; export GNUPGHOME=$PWD/keys
        gpg -q --batch --passphrase '' --quick-generate-key test future-default
        printf \"{SECRET}\" | gpg --armor --encrypt -r test"
    );
    let message = json!(sh(scratch, &script)).to_string();
    scratch.write("pillar/top.sls", "base: {'*': [secret]}").write("states/main.sls", STATES);
    scratch.write("pillar/secret.sls", &format!("#!yaml|gpg\npassword: {message}"));
    scratch.write("conf/minion.d/keys.conf", KEYS).write("root/conf", "password=hunter2-of-old\n");
    message
}

#[test]
fn a_decrypted_value_is_used_and_never_shown() {
    let scratch = Scratch::new();
    seal(&scratch);
    scratch.write("states/broken.sls", "{{ salt['file.read'](pillar.password) }}");
    scratch.write("states/named.sls", "{{ pillar.password | json }}: test.nop");
    for line in [
        "plan main -c conf -l debug",
        "apply main -c conf -l debug",
        "apply broken -c conf",
        "check broken -c conf",
        "graph named -c conf",
        "call -c conf -l debug state.apply main",
        "call -c conf --out json state.show_sls main",
        "call -c conf --out yaml pillar.raw",
        "call -c conf pillar.items",
    ] {
        scratch.salar(line).says("**********").never_says("hunter2");
    }
    assert_eq!(scratch.read("root/conf"), format!("password={SECRET}\n"));
    assert_eq!(scratch.call("--out json pillar.get password").returned(), SECRET);
}

#[test]
fn salt_decrypts_the_same_tree_to_the_same_data() {
    if !crate::lab::is_offered() {
        return;
    }
    let scratch = Scratch::new();
    let message = seal(&scratch);
    let text = serde_json::from_str::<String>(&message).unwrap();
    scratch.write("conf/minion.d/keys.conf", &format!("{KEYS}decrypt_pillar: ['late:inner']"));
    scratch.write("pillar/top.sls", "base: {'*': [secret, mixed, late]}");
    let mixed = json!({"list": [1, text], "within": format!("a {text}b"), "flat": text.replace('\n', "\\n")});
    scratch.write("pillar/mixed.sls", &format!("#!jinja|yaml|gpg\n{mixed}"));
    scratch.write("pillar/late.sls", &json!({"late": {"inner": [text], "kept": text}}).to_string());
    let line = "--out json pillar.items unmask=True";
    let salt = scratch.command(Make::Salt.programs().join("salt-call"), &format!("-c conf {line}"));
    let pillar = scratch.call(line).returned();
    assert_eq!(pillar, scratch.finish(salt).returned());
    assert_eq!(pillar["late"], json!({"inner": [SECRET], "kept": text}));
}

#[test]
fn a_master_with_gpg_cache_decrypts_a_message_once() {
    for cached in [true, false] {
        let fleet = Fleet::plan(Make::Salar, &format!("{KEYS}gpg_cache: {cached}"));
        seal(&fleet);
        fleet.write("keys/gpg.conf", "verbose\nlogger-file @BASE@/gpg.log");
        let fleet = fleet.with(&["m1"]);
        let decryptions = || {
            fleet.exec("m1 pillar.items unmask=True").says(SECRET);
            fleet.read("gpg.log").matches("encrypted with").count()
        };
        let before = decryptions();
        assert_eq!(decryptions() == before, cached);
        sh(&fleet, "rm keys/private-keys-v1.d/*; GNUPGHOME=keys gpgconf --kill gpg-agent");
        fleet.exec("m1 pillar.items unmask=True").says("pillar does not compile");
    }
}

#[test]
fn what_cannot_be_decrypted_stops_the_run() {
    let scratch = Scratch::new();
    let message = seal(&scratch);
    let stops = |why| {
        scratch
            .call("--retcode-passthrough state.apply main")
            .exits(5)
            .says(why)
            .never_says("BEGIN PGP");
        assert_eq!(scratch.read("root/conf"), "password=hunter2-of-old\n");
    };
    sh(&scratch, "mkdir -m 700 empty");
    scratch.write(
        "conf/minion.d/keys.conf",
        "gpg_keydir: @BASE@/empty\ngpg_decrypt_must_succeed: False",
    );
    stops("secret.sls:1:1");
    stops("`password`: cannot decrypt: gpg: decryption failed");
    scratch.write("conf/minion.d/keys.conf", &format!("{KEYS}decrypt_pillar: [password]"));
    scratch.write("pillar/secret.sls", &format!("password: {}", message.replace("-END", "")));
    stops("pillar `password`: a PGP message has no last line");
}

#[test]
fn pillar_enc_decrypts_what_comes_with_the_job() {
    let scratch = Scratch::new();
    let data = format!("pillar='{{\"given\": {}}}'", seal(&scratch));
    let ran = scratch.call(&format!("--out json pillar.items {data} pillar_enc=gpg unmask=True"));
    assert_eq!(ran.returned()["given"], SECRET);
}

#[test]
fn a_fleet_keeps_it_out_of_returns_events_logs_and_the_store() {
    let fleet = Fleet::plan(Make::Salar, &format!("{KEYS}decrypt_pillar: [given]"));
    let message = seal(&fleet);
    let mut fleet = fleet.with(&["m1"]);
    fleet.watch_events();
    fleet.exec("m1 state.apply main").says("+password=**********").never_says("hunter2");
    assert_eq!(fleet.read("root/conf"), format!("password={SECRET}\n"));
    fleet.exec("m1 cmd.run 'cat @ROOT@/conf' output_loglevel=quiet").says(SECRET);
    fleet.run("pillar.show_pillar m1").says("**********").never_says("hunter2");
    fleet.write(
        "states/orch.sls",
        r#"x: {salt.function: [name: test.echo, tgt: m1, arg: ["{{ pillar.password }}"]]}"#,
    );
    fleet.run("state.orchestrate orch").exits(0).never_says("hunter2");
    assert_eq!(fleet.await_event("sent")["data"]["value"], "**********");
    fleet.await_log("m1", "logged **********");
    // Only the minion's history has the file's old content, for an undo.
    assert_eq!(
        sh(&fleet, "grep -rla hunter2 master m1 events --exclude-dir history.v1 || true"),
        ""
    );
    assert_eq!(sh(&fleet, "grep -rhao 'hunter2.......' m1"), "hunter2-of-old\n");

    let data = format!("pillar='{{\"given\": {message}}}'");
    fleet.call_as("m1", &format!("pillar.items {data} unmask=True")).exits(1).never_says("hunter2");
    fleet.await_log("master", "a message that came with the job is not decrypted");
    assert_eq!(fleet.ask("m1 pillar.get password"), json!({ "m1": SECRET }));
    fleet.run("pillar.show_pillar m1 unmask=True").says("hunter2");
}

#[test]
fn an_agent_is_told_what_to_hide() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::new());
        seal(&scratch);
        scratch.write("states/main.sls", &STATES.replace("@ROOT@", ""));
        let line =
            format!("call -c conf --on {}:{} state.apply main", server.module, container.name);
        server.salar(&scratch, &line).says("logged **********").never_says("hunter2");
        container.run("cat /conf").says(SECRET);
    });
}
