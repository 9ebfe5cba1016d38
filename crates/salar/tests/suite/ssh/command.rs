//! `salar ssh` and `--on ssh://`.

use serde_json::json;

use super::Trial;
use crate::fleet::rig::free_port;
use crate::scratch::Scratch;

#[test]
fn a_roster_is_targeted_and_any_failure_shows_in_the_status() {
    let Some(trial) = Trial::new() else { return };
    let scratch = &trial.scratch;
    let settings = "roster_defaults: {port: @PORT@}\nssh_priv: @BASE@/key\nssh_list_nodegroups: {pair: 'web1,db'}\nssh_minion_opts: {shared: 7}";
    scratch.write("conf/master.d/ssh.conf", &trial.expand(settings));
    trial.roster(&format!(
        "{{% for n in [1, 2] %}}\nweb{{{{ n }}}}: 127.0.0.1\n{{% endfor %}}\n\
         db: {{host: 127.0.0.1, grains: {{role: data}}, minion_opts: {{answer: 42}}}}\n\
         x-dead: {{host: 127.0.0.1, port: {}}}\nx-typo: {{host: 127.0.0.1, prot: 22}}",
        free_port()
    ));
    // The first three send the binary at the same time.
    let all = trial.ask("'*' grains.get id");
    assert_eq!([&all["web1"], &all["web2"], &all["db"]], ["web1", "web2", "db"]);
    assert!(all["x-dead"].as_str().unwrap().contains("Connection refused"), "{all}");
    assert!(all["x-typo"].as_str().unwrap().contains("`prot`"), "{all}");
    for (target, expected) in [
        ("'web*'", json!({"web1": true, "web2": true})),
        ("-E 'web[2-9]'", json!({"web2": true})),
        ("-L db,web2", json!({"web2": true, "db": true})),
        ("-N pair", json!({"web1": true, "db": true})),
        ("-C 'not x-* and G@os:Debian and not G@role:data'", json!({"web1": true, "web2": true})),
        ("root@127.0.0.1", json!({"127.0.0.1": true})),
    ] {
        assert_eq!(trial.ask(&format!("{target} test.ping")), expected, "{target}");
    }
    assert_eq!(trial.ask("db config.get answer")["db"], 42);
    assert_eq!(trial.ask("db config.get shared")["db"], 7);
    scratch.write("strict", "web1: {host: 127.0.0.1, minion_opts: {disable_modules: [cmd]}}");
    trial.ssh("--roster-file strict web1 cmd.run true").exits(1).says("`disable_modules`");
    trial.ssh("-L db,x-dead test.ping").exits(1).says("db:\n    True");
    trial.ssh("nobody test.ping").exits(2).says("No host");
    trial.ssh("db cmd.run 'exit 3'").exits(3);

    let raw = trial.ask("db -r 'echo out; echo err >&2; exit' 4");
    assert_eq!(raw["db"], json!({"retcode": 4, "stdout": "out\n", "stderr": "err\n"}));
    trial.ssh("--max-procs 1 'web*' -r 'mkdir /run/turn && sleep 0.5 && rmdir /run/turn'").exits(0);
    let meeting = "touch /run/met.$$; timeout 100 sh -c \"until ls /run/met.* | sed -n 2p | grep -q .; do sleep 0.1; done\"";
    trial.ssh(&format!("--max-procs 2 'web*' -r '{meeting}'")).exits(0);

    scratch.write("Saltfile", "salt-ssh: {config_dir: conf, roster_file: elsewhere}");
    scratch.write("elsewhere", "other: 127.0.0.1").salar("link links").exits(0);
    let mut linked = scratch.command(scratch.path("links/salt-ssh"), "'*' test.ping");
    linked.env("PATH", scratch.expand("@BASE@/bin:/usr/bin"));
    scratch.finish(linked).exits(0).says("other:");
}

#[test]
fn states_run_over_one_login_with_the_hosts_own_pillar() {
    let Some(trial) = Trial::new() else { return };
    let scratch = &trial.scratch;
    let main = "{% for name in ['a', 'b', 'large'] %}\n/srv/{{ name }}: {file.managed: [source: 'salt://{{ name }}', template: jinja]}\n{% endfor %}";
    scratch.write("states/main.sls", main).write("states/top.sls", "base: {'G@os:Debian': [main]}");
    scratch.write("states/a", "{{ pillar.word }}\n").write("states/b", "");
    scratch
        .write("states/large", &"x".repeat(70_000))
        .write("states/bad.sls", "bad: test.fail_without_changes");
    scratch.write("pillar/top.sls", "base: {box: [box], 127.0.0.1: [address]}");
    scratch
        .write("pillar/box.sls", "word: by-roster")
        .write("pillar/address.sls", "word: by-address");

    trial.roster("box: {@AT@, @KEY@}");
    trial.ssh("box state.apply").exits(0).says("Succeeded: 3 (changed=3)");
    assert_eq!(trial.logins(), 1);
    assert_eq!(trial.inside("cat /srv/a /srv/b; wc -c </srv/large"), "by-roster\n70000\n");
    trial.ssh("box state.apply bad").exits(2);
    trial.ssh("box state.apply nothing").exits(1).says("there is no SLS `nothing`");

    let on = "--on 'ssh://root@127.0.0.1:@PORT@?priv=@BASE@/key'";
    trial.salar(&format!("plan --exit-code {on}")).exits(2).says("+by-address");
    assert_eq!(trial.inside("cat /srv/a"), "by-roster\n");
    trial.salar(&format!("apply {on}")).exits(0);
    trial.salar(&format!("plan --exit-code {on}")).exits(0);
    trial.salar(&format!("apply bad {on}")).exits(1);
    trial.salar(&format!("call -c conf {on} cmd.run 'cat /srv/a'")).exits(0).says("by-address");
}

#[test]
fn mistakes_are_reported_before_any_login() {
    let scratch = Scratch::new();
    scratch.write("conf/master", "id: master\nroot_dir: @BASE@/var");
    let ssh = |line: &str| scratch.salar(&format!("ssh -c conf {line}"));
    ssh("'*' test.ping").exits(1).says("there is no roster @BASE@/conf/roster");
    scratch.write("conf/roster", "box: {passwd: hunter2, host: [}");
    ssh("'*' test.ping").exits(1).says("conf/roster:1").never_says("hunter2");
    scratch.write("conf/roster", "box: [127.0.0.1]");
    ssh("'*' test.ping").exits(1).says("`box` is");
    scratch.write("conf/roster", "");
    ssh("'*' test.pong").exits(1).says("no function `test.pong`");
    ssh("-I a:b test.ping").exits(1).says("pillar does not select");
    ssh("-G a:b -r true").exits(1).says("needs the agent");
    scratch.salar("apply --on ssh://ann:word@127.0.0.1").exits(64).says("must not hold a password");
}

#[test]
fn custom_python_runs_on_the_host() {
    let Some(trial) = Trial::new() else { return };
    trial.scratch.write("conf/master.d/ssh.conf", "ssh_priv: @BASE@/key");
    trial.roster("web: {host: 127.0.0.1, port: @PORT@}");
    crate::trees::python::lay_out(&trial.scratch, "/note");
    assert_eq!(trial.ask("web mine_own.greet"), json!({"web": "hello world grain"}));
    trial.ssh("web state.apply main").exits(0);
    trial.sshd.container.run("cat /note").says("hello world grain");
}

#[test]
fn a_host_gets_its_master_tops_from_the_controller() {
    let Some(trial) = Trial::new() else { return };
    let scratch = &trial.scratch;
    scratch.write("conf/master.d/tops.conf", "master_tops: {ext_nodes: sh @BASE@/classify}");
    scratch
        .write("classify", "echo \"classes: [$1]\"")
        .write("states/box.sls", "classified: test.nop");
    trial.roster("box: {@AT@, @KEY@}");
    trial.ssh("box state.apply").exits(0).says("classified");
}

#[test]
fn only_a_key_that_its_host_shows_is_safely_accepted() {
    let Some(trial) = Trial::new() else { return };
    let settings = "roster_defaults: {port: @PORT@}\nssh_priv: @BASE@/key\npki_dir: /pki";
    let scratch = trial.scratch.write("conf/master.d/ssh.conf", &trial.expand(settings));
    trial.roster("real: 127.0.0.1\nforged: 127.0.0.1");
    for (id, text) in [("real", "one"), ("forged", "two")] {
        scratch.write(&format!("var/pki/minions_pre/{id}"), &format!("-----BEGIN {text}\n"));
    }
    trial.ssh("real cmd.run 'echo -----BEGIN one >/own.pub'").exits(0);
    trial.salar("run -c conf manage.safe_accept '*' path=/own.pub").says("has another key");
    let is_accepted = |id| scratch.path("var/pki/minions").join(id).exists();
    assert_eq!(["real", "forged"].map(is_accepted), [true, false]);
}

#[test]
fn a_bootstrap_script_runs_on_the_named_hosts() {
    let Some(trial) = Trial::new() else { return };
    trial.roster("one: {@AT@, @KEY@}\ntwo: {@AT@, @KEY@}\nother: {@AT@, @KEY@}");
    trial.scratch.write("states/boot.sh", "#!/bin/sh\necho \"$# $2\" >>/booted; test \"$1\" = -P");
    let line = "run -c conf manage.bootstrap hosts=one,two script=salt://boot.sh";
    trial.salar(&format!("{line} script_args='-P 3008.10'")).exits(0);
    trial.ssh("one file.read /booted").says("2 3008.10");
    assert_eq!(trial.ssh("one file.read /booted").stdout.matches("3008").count(), 2);
    trial.salar(line).exits(1);
    trial
        .salar(&format!("{} script_args=-P", line.replace("two", "typo")))
        .exits(1)
        .says("not in the roster");
    trial
        .salar(&format!("{} script_args=1.10", line.replace("salt://boot.sh", "/bin/echo")))
        .says("1.10");
    trial.salar(&format!("{line} version=v3008.4")).exits(1).says("`script_args`");
}
