//! Secrets that were never encrypted, and files that only their owner may read.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::scratch::Scratch;

fn with_pillar(main: &str, pillar: &str) -> Scratch {
    let scratch = Scratch::with_main(main);
    scratch.write("pillar/top.sls", "base: {'*': [data]}").write("pillar/data.sls", pillar);
    scratch
}

#[test]
fn a_secret_of_each_sort_is_hidden_in_reports_and_logs() {
    let scratch = with_pillar(
        "{% set all = [pillar.db.password, pillar.get('token'), salt['sdb.get']('sdb://vault/entry'), pillar.mirror] %}
{% for value in all + [all[0] | base64_encode, all[0] | urlencode, all[0] | e | string] %}
{{ ('echo ' ~ value | quote ~ '; exit 1') | json }}: cmd.run
{% endfor %}
own: {cmd.run: [name: echo $API_KEY, env: {API_KEY: hunter2-env}]}
printed: {cmd.run: [name: cat @BASE@/remote]}",
        "db: {password: 'hunter2/a&b'}\nmirror: https://ann:hunter2-url@mirror.example/x",
    );
    scratch.write("conf/minion.d/vault.conf", "vault: {driver: yaml, files: [@BASE@/vault]}");
    scratch.write("vault", "entry: hunter2-sdb").write("remote", "https://ann:hunter2-git@host/x");
    for line in [
        "plan -c conf main --pillar token=hunter2-arg",
        "apply -c conf main --pillar token=hunter2-arg",
        "call -c conf -l debug --out json state.apply main pillar='{token: hunter2-arg}'",
    ] {
        scratch.salar(line).says("**********").never_says("hunter2").never_says("aHVudGVy");
    }
    scratch.salar("plan -c conf main --pillar token=x --show-secrets").says("hunter2/a&b");
}

#[test]
fn the_caller_of_a_function_that_reads_gets_the_true_data() {
    let scratch = with_pillar("", "db: {password: hunter2, port: 5432}");
    scratch.write("root/conf", "hunter2");
    let returned = |line: &str| scratch.call(&format!("--out json {line}")).returned();
    assert_eq!(returned("pillar.get db:password"), "hunter2");
    assert_eq!(returned("pillar.items"), json!({"db": {"password": "hunter2", "port": 5432}}));
    assert_eq!(returned("config.get db:password"), "hunter2");
    assert_eq!(returned("cmd.run 'echo {{ pillar.db.password }}' template=jinja"), "hunter2");
    assert_eq!(returned("pillar.get db:port unmask=False"), "**********");
}

#[test]
fn masking_leaves_longer_words_alone() {
    let scratch = with_pillar(
        "postgresql: {cmd.run: [name: echo postgres-primary postgres]}",
        "password: postgres",
    );
    let state = scratch.call("--out json state.apply main").state("postgresql");
    assert_eq!(state["changes"]["stdout"], "postgres-primary **********");
}

#[test]
fn the_diff_of_a_private_file_is_a_count_of_lines() {
    for (mode, state) in [
        (0o600, "file.managed: [contents: 'key = fresh'"),
        (0o644, "file.managed: [contents: 'key = fresh', mode: 0600"),
        (0o644, "file.managed: [contents: 'key = fresh', mode: '0400'"),
        (0o400, "file.replace: [pattern: stale, repl: fresh"),
        (0o600, "file.keyvalue: [key: key, value: fresh, separator: ' = '"),
        (0o600, "file.line: [match: stale, content: 'key = fresh', mode: replace"),
        (0o600, "file.recurse: [name: @ROOT@, source: 'salt://tree'"),
    ] {
        let scratch = Scratch::with_main(&format!("@ROOT@/conf: {{{state}]}}"));
        scratch
            .write("states/shown.sls", &format!("@ROOT@/conf: {{{state}, show_changes: True]}}"));
        scratch.write("root/conf", "key = stale\n").write("states/tree/conf", "key = fresh\n");
        fs::set_permissions(scratch.path("root/conf"), fs::Permissions::from_mode(mode)).unwrap();
        for asked in ["plan -c conf shown", "plan -c conf main --show-secrets"] {
            scratch.salar(asked).exits(0).says("stale");
        }
        for line in ["plan -c conf main", "apply -c conf main"] {
            let ran = scratch.salar(line);
            ran.exits(0)
                .says("1 line added, 1 line removed")
                .never_says("stale")
                .never_says("fresh");
        }
    }
}

#[test]
fn functions_and_ini_states_quote_no_private_file() {
    let scratch =
        Scratch::with_main("@ROOT@/conf: {ini.options_present: [sections: {main: {key: fresh}}]}");
    scratch.write("root/conf", "[main]\nkey = stale\n");
    fs::set_permissions(scratch.path("root/conf"), fs::Permissions::from_mode(0o600)).unwrap();
    scratch
        .salar("apply -c conf main")
        .exits(0)
        .says("key")
        .never_says("stale")
        .never_says("fresh");
    scratch.call("file.replace @ROOT@/conf fresh newer").says("1 line added").never_says("fresh");
    scratch.call("file.replace @ROOT@/conf newer newest show_changes=True").says("+key = newest");
}

#[test]
fn a_line_that_holds_a_secret_is_not_on_its_shells_command_line() {
    let main = "a: {cmd.run: [name: 'echo {{ pillar.password }} >@ROOT@/used; cat /proc/$$/cmdline >@ROOT@/seen; env >>@ROOT@/seen']}";
    let scratch = with_pillar(main, "password: hunter2");
    scratch.salar("apply -c conf main").exits(0);
    assert_eq!(scratch.read("root/used"), "hunter2\n");
    assert!(!scratch.read("root/seen").contains("hunter2"));
}

#[test]
fn a_public_key_is_not_masked_for_the_lines_that_it_shares_with_a_private_one() {
    let shared = "AQEAzIdEbSkbPIc5F/aezmlaSharedByBothKeysBecauseItIsTheModulus012";
    let key =
        format!("-----BEGIN PRIVATE KEY-----\nMIIEvwIBADAN\n{shared}\n-----END PRIVATE KEY-----\n");
    let scratch = Scratch::with_main(
        "{% if pillar.private_key %}\nit: {cmd.run: [name: cat @ROOT@/shown]}\n{% endif %}",
    );
    let pillar = serde_json::json!({ "private_key": key }).to_string();
    scratch.write("pillar/top.sls", "base: {'*': [it]}").write("pillar/it.sls", &pillar);
    scratch.write("root/shown", &key).call("state.apply main").exits(0).never_says(shared);
    let public =
        format!("-----BEGIN PUBLIC KEY-----\nMIIBIjANBgkq\n{shared}\n-----END PUBLIC KEY-----\n");
    scratch.write("root/shown", &public).call("state.apply main").exits(0).says(shared);
}
