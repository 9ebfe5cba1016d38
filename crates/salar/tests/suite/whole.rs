//! The package, the example that uses everything, and the views of a run.

use crate::lab::INCUS;
use crate::scratch::{SALAR, Scratch, repository};

#[test]
fn the_package_installs_and_runs() {
    if !INCUS.is_up() {
        return;
    }
    let (scratch, container) = (Scratch::new(), INCUS.debian());
    let built =
        scratch.finish(scratch.command(repository().join("dev/package"), &format!("out {SALAR}")));
    built.exits(0).says(".tar.gz");
    INCUS
        .cli(&format!("file push -r {} {}/root/", scratch.path("out").display(), container.name))
        .exits(0);
    container.run("cd /root/out; sha256sum -c SHA256SUMS; tar -tf *.tar.gz bin/salar; dpkg --path-include='/usr/share/*' -i *.deb").exits(0);
    container.run("salar apply -C /usr/share/doc/salar/examples/hello").exits(0).says(" 0 failed");
    container
        .run(
            "zcat /usr/share/man/man1/salar.1.gz; cat /usr/share/bash-completion/completions/salar",
        )
        .says("SALAR EXEC")
        .says("complete -F");
    let fleet = "mkdir /etc/salt; echo 'auto_accept: True\ninterface: 127.0.0.1' >/etc/salt/master; echo 'master: 127.0.0.1' >/etc/salt/minion
        systemctl start salar-master salar-minion
        for try in $(seq 100); do salar run -t 1 manage.up | grep . && break; sleep 0.5; done
        salar exec -t 60 '*' cmd.run 'systemctl restart salar-minion; echo outlasted'
        systemctl stop salar-minion salar-master; systemctl show -p Result salar-master";
    container.run(fleet).exits(0).says("outlasted").says("Result=success");
}

#[test]
#[ignore = "dev/test full runs it"]
fn the_rpm_package_installs() {
    let (scratch, container) = (Scratch::new(), INCUS.boot(&crate::lab::provided("twin")));
    crate::lab::provided("rpm");
    scratch
        .finish(scratch.command(repository().join("dev/package"), &format!("--all out {SALAR}")))
        .exits(0);
    INCUS
        .cli(&format!("file push -r {} {}/root/", scratch.path("out").display(), container.name))
        .exits(0);
    container.run("cd /root/out; sha256sum -c SHA256SUMS && rpm -i *.rpm && rpm -V salar").exits(0);
    container
        .run("salar call --local test.ping && systemctl cat salar-minion")
        .exits(0)
        .says("ExecStart");
    container
        .run("rpm -e salar && test ! -e /usr/bin/salar && test -d /usr/lib/systemd/system")
        .exits(0);
}

const TREE: &str = "include: [base]
'say \"hi\"': {cmd.run: [name: sleep 0.05, onchanges: [first], listen: [first]]}
before: {test.nop: [prereq: [first]]}";

#[test]
fn a_graph_shows_states_and_requisites() {
    let scratch = Scratch::with_main(TREE);
    scratch.write("states/base.sls", "first: test.succeed_with_changes");
    let mermaid = r#"flowchart LR
  subgraph f0 ["main"]
    s1["before<br>test.nop"]
    s0["say #34;hi#34;<br>cmd.run"]
  end
  subgraph f1 ["base"]
    s2["first<br>test.succeed_with_changes"]
  end
  s1 -->|prereq| s2
  s2 -->|listen| s0
  s2 -->|onchanges| s0
"#;
    assert_eq!(scratch.salar("graph main").exits(0).stdout, mermaid);
    scratch
        .salar("graph main --format dot")
        .says(r#"s0 [label="say \"hi\"\ncmd.run"]"#)
        .says("s2 -> s0 [label=onchanges]\n");
    scratch.salar("graph nope").exits(1).says("nope");
}

#[test]
fn timings_name_every_function_and_the_slowest_states() {
    let scratch = Scratch::with_main(TREE);
    scratch.write("states/base.sls", "first: test.succeed_with_changes");
    let ran = scratch.salar("apply main --timings --out json");
    ran.exits(0)
        .says("ms  pillar, rendering and compiling\n")
        .says("ms  test.nop, 1 state\n")
        .says("ms  say \"hi\" (cmd.run)\n");
    assert!(ran.returned().is_object());
}
