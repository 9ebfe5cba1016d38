//! The resource types that reach other machines: real instances, a real sshd and a real cluster.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::rig::{Daemon, Fleet, Make, free_port};
use crate::lab::{INCUS, LXD, Server, VARIABLES, eventually, is_up, unique_name};
use crate::ssh::{PASSWORD, Sshd};

/// Starts a minion that reaches the lab's servers and none of this machine's.
fn add_manager(fleet: &mut Fleet, id: &str, server: Server) {
    fleet.configure_minion(id, "");
    let line = format!("minion -c @BASE@/{id}/etc -l debug");
    let daemon = Daemon::start(server.command(fleet, &line), fleet.path(&format!("{id}/log")));
    fleet.daemons.insert(id.into(), daemon);
    fleet.await_minion(id);
}

fn await_grains(fleet: &Fleet, kind: &str, id: &str) {
    let line = format!("resource.show_grains type={kind} id={id}");
    eventually("the master has the resource's grains", || fleet.runner(&line)["kernel"] == "Linux");
}

/// The keys of the states that failed.
fn failed(results: &Value) -> Vec<&String> {
    let all = results.as_object().unwrap_or_else(|| panic!("{results}"));
    all.iter().filter(|(_, state)| state["result"] != true).map(|(key, _)| key).collect()
}

#[test]
fn ssh_hosts_and_instances_answer_as_minions_do() {
    let mut fleet = Fleet::plan(Make::Salar, "state_top: first.sls");
    let Some(sshd) = Sshd::start(&fleet).filter(|_| LXD.is_up()) else { return };
    let (busybox, mute) = (LXD.busybox(), TcpListener::bind("127.0.0.1:0").unwrap());
    let host = |port: u16, more: Value| {
        let mut all = json!({"host": "127.0.0.1", "port": port, "priv": "@BASE@/key", "identities_only": true, "known_hosts_file": "@BASE@/known_hosts"});
        all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        all
    };
    let hosts = json!({
        "box": host(sshd.port, json!({"grains": {"role": "web"}})),
        "ann": host(sshd.port, json!({"user": "ann", "passwd": PASSWORD, "priv": "@BASE@/none"})),
        "x-mute": host(mute.local_addr().unwrap().port(), json!({"timeout": 1})),
        "x-typo": host(sshd.port, json!({"prot": 1})),
    });
    let instances = json!({"small": {"name": busybox.name}, "x-gone": {"name": unique_name()}});
    fleet.write("pillar/m1.sls", &json!({"resources": {"ssh": {"hosts": hosts}}}).to_string());
    fleet.write(
        "pillar/m2.sls",
        &json!({"resources": {"lxd": {"instances": instances}}}).to_string(),
    );
    fleet.write("pillar/first.sls", "base: {m1: [m1], m2: [m2], 'T@ssh': [own], 'sm*': [own]}");
    fleet.write("pillar/own.sls", "word: {{ grains.id }}-{{ grains.resource_type }}");
    fleet.write("states/first.sls", "base: {'m?': [own], 'T@ssh:box or M@m2 and T@lxd': [far]}");
    fleet.write("states/own.sls", "own: test.nop");
    let far = "/far: {file.managed: [contents: \"{{ pillar.word }} {{ salt['mine.get']('m1', 'test.echo').m1 }}\"]}";
    fleet.write("states/far.sls", far);
    fleet.start_master();
    ["m1", "m2"].iter().for_each(|id| add_manager(&mut fleet, id, LXD));
    [("ssh", "box"), ("ssh", "ann"), ("lxd", "small")]
        .iter()
        .for_each(|(kind, id)| await_grains(&fleet, kind, id));

    let all = fleet.ask("'*' test.ping");
    assert!(["m1", "m2", "box", "ann", "small"].iter().all(|id| all[id] == true), "{all}");
    for (id, cause) in
        [("x-mute", "cannot start"), ("x-typo", "`prot`"), ("x-gone", "does not exist")]
    {
        assert!(all[id].as_str().unwrap().contains(cause), "{all}");
    }
    assert_eq!(fleet.pinged("-C 'M@m1 and T@ssh and not x-*'"), "ann box");
    assert_eq!(fleet.pinged("-G role:web"), "box");
    assert_eq!(fleet.pinged(&format!("-G nodename:{}", busybox.name)), "small");
    assert_eq!(
        fleet.ask("-L ann,small cmd.run,grains.get,match.compound 'id -un,resource_type,M@m1'"),
        json!({
            "ann": {"cmd.run": "ann", "grains.get": "ssh", "match.compound": true},
            "small": {"cmd.run": "root", "grains.get": "lxd", "match.compound": false},
        })
    );
    fleet.exec("box no.such").exits(1).says("no function `no.such`");
    fleet.exec("box mine.send test.ping").exits(1).says("may only read the mine");
    fleet.exec("box pillar.items,config.items").exits(0).never_says("x-mute");
    let alone = fleet.call_as("m1", "-r --tgt box --out json grains.item role resource_type");
    assert_eq!(alone.returned(), json!({"role": "web", "resource_type": "ssh"}));

    fleet.exec("m1 mine.send test.echo mined").exits(0);
    let merged = fleet.ask("'m*' state.apply");
    assert_eq!(merged.as_object().unwrap().len(), 2);
    let nothing = |id| format!("no_|-{id}_|-{id}_|-None");
    let expected = [nothing("ann states"), nothing("x-mute"), nothing("x-typo")];
    let mut found = failed(&merged["m1"]);
    found.sort();
    assert_eq!(found, expected.each_ref());
    assert_eq!(failed(&merged["m2"]), [&nothing("x-gone")]);
    assert_eq!(merged["m1"]["file_|-box /far_|-box /far_|-managed"]["result"], true);
    assert_eq!(sshd.container.run("cat /far").stdout, "box-ssh mined\n");
    assert_eq!(busybox.run("cat /far").stdout, "small-lxd mined\n");
    assert!(!fleet.log("m1").contains("ecret") && !fleet.log("master").contains("ecret"));
}

#[test]
fn twenty_discovered_instances_converge_from_one_wildcard() {
    if !INCUS.is_up() {
        return;
    }
    let project = unique_name();
    let _project = INCUS.afterwards(format!("project delete {project}"));
    INCUS
        .cli(&format!(
            "project create {project} -c features.images=false -c features.profiles=false"
        ))
        .exits(0);
    let cli = |line: String| INCUS.cli(&format!("--project {project} {line}"));
    let names: Vec<_> = (0..20).map(|number| format!("{project}-{number:02}")).collect();
    let _instances =
        INCUS.afterwards(format!("--project {project} delete --force {}", names.join(" ")));
    std::thread::scope(|scope| {
        for some in names.chunks(5) {
            scope.spawn(|| {
                some.iter().for_each(|name| {
                    _ = cli(format!("launch busybox {name} --no-profiles -s default")).exits(0)
                })
            });
        }
    });
    let mut fleet = Fleet::plan(Make::Salar, "");
    fleet
        .write("pillar/top.sls", "base: {m1: [m1], 't*': [own]}")
        .write("pillar/own.sls", "me: {{ grains.id }}");
    fleet.write(
        "pillar/m1.sls",
        &format!("resources: {{incus: {{discover: true, project: {project}, timeout: 120}}}}"),
    );
    fleet
        .write("states/top.sls", "base: {m1: [own], 'T@incus': [far]}")
        .write("states/own.sls", "own: test.nop");
    fleet.write(
        "states/far.sls",
        "/me: {file.managed: [contents: '{{ pillar.me }} {{ grains.host }}']}",
    );
    fleet.start_master();
    add_manager(&mut fleet, "m1", INCUS);
    await_grains(&fleet, "incus", &names[19]);

    let apply = || fleet.exec("'*' state.apply");
    assert_eq!(
        apply().exits(0).says("Succeeded: 21 (changed=20)").stdout.matches("Summary").count(),
        1
    );
    for name in &names {
        assert_eq!(cli(format!("file pull {name}/me -")).stdout, format!("{name} {name}\n"));
    }
    cli(format!("stop --force {}", names[0])).exits(0);
    apply().exits(1).says("Succeeded: 20\n").says("Failed:     1").says("is not running");
}

#[test]
fn a_cluster_runs_its_own_functions_and_nothing_on_its_manager() {
    if !is_up("kube", "LAB_KUBE") {
        return;
    }
    let (name, mute) = (unique_name(), TcpListener::bind("127.0.0.1:0").unwrap());
    let kubeconfig =
        |user| json!({"kubeconfig": format!("{}/{user}.kubeconfig", VARIABLES["LAB_KUBE"])});
    let at = |port: u16| json!({"host": format!("https://127.0.0.1:{port}"), "timeout": 1});
    let clusters = json!({"k-admin": kubeconfig("admin"), "k-limited": null, "x-dead": at(free_port()), "x-mute": at(mute.local_addr().unwrap().port()), "x-none": {}});
    let settings = json!({
        "resources": {"kubernetes": {"clusters": clusters}},
        "kubernetes.clusters": {"k-limited": kubeconfig("limited")},
        "kubernetes.kubeconfig": kubeconfig("admin")["kubeconfig"],
    });
    let mut fleet = Fleet::of(&[]);
    fleet.add_minion("m1", Make::Salar, &settings.to_string());
    fleet.await_minion("m1");
    let all = fleet.ask("-C T@kubernetes test.ping");
    assert!(all["k-admin"] == true && all["k-limited"] == true, "{all}");
    assert!(
        ["x-dead", "x-mute"].iter().all(|id| all[id].as_str().unwrap().contains("127.0.0.1")),
        "{all}"
    );
    assert!(all["x-none"].as_str().unwrap().contains("names no server"), "{all}");

    fleet.write("states/main.sls", &format!("{name}: kubernetes.namespace_present"));
    let merged = fleet.ask("'k-*' state.apply main");
    let key = |id| format!("kubernetes_|-{id} {name}_|-{id} {name}_|-namespace_present");
    assert_eq!(failed(&merged["m1"]), [&key("k-limited")]);
    assert_eq!(merged["m1"][key("k-admin")]["result"], true);
    fleet.exec("k-admin kubernetes.list_resource v1 Namespace").exits(0).says(&name);
    fleet
        .exec("k-admin kubernetes.list_resource v1 Namespace cluster=k-limited")
        .exits(1)
        .says("takes no connection arguments");
    fleet.exec(&format!("k-admin kubernetes.delete_object v1 Namespace {name}")).exits(0);

    fleet
        .exec("k-admin cmd.run 'touch @ROOT@/wrong'")
        .exits(1)
        .says("not supported for resource type 'kubernetes'");
    fleet.write(
        "states/guarded.sls",
        "a: {test.nop: [onlyif: touch @ROOT@/wrong]}\n@ROOT@/wrong: file.touch",
    );
    fleet.exec("k-admin state.apply guarded").exits(1);
    assert!(!fleet.path("root/wrong").exists());
}
