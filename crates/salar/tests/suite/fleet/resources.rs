//! Declaring, targeting and running resources, with the `dummy` type.

use serde_json::json;

use super::rig::{Fleet, Make};

/// `m1` manages `d1` and `d2`, and `m2` manages `d3`.
fn fleet() -> Fleet {
    let fleet = Fleet::plan(Make::Salar, "");
    fleet
        .write("pillar/top.sls", "base: {m1: [m1], m2: [m2], 'd*': [own]}")
        .write("pillar/own.sls", "me: {{ grains.id }}");
    fleet.write("pillar/m1.sls", "resources: {dummy: {resource_ids: [d1, d2]}}");
    fleet.write("pillar/m2.sls", "resources: {dummy: {resource_ids: [d3]}}");
    fleet.with(&["m1", "m2"])
}

#[test]
fn targets_select_minions_and_resources() {
    let fleet = fleet();
    for (target, expected) in [
        ("'*'", "d1 d2 d3 m1 m2"),
        ("m1", "m1"),
        ("d1", "d1"),
        ("'m2*'", "d3 m2"),
        ("'d*'", "d1 d2 d3"),
        ("-L d1,m2", "d1 m2"),
        ("-E '^m1$'", "m1"),
        ("-C T@dummy", "d1 d2 d3"),
        ("-C T@dummy:d2", "d2"),
        ("-C M@m1", "d1 d2 m1"),
        ("-C 'M@m1 and T@dummy'", "d1 d2"),
        ("-C 'T@dummy and not T@dummy:d1'", "d2 d3"),
        ("-C 'T@dummy:d1 or m2'", "d1 m2"),
        ("-G dummy_grain_1:one", "d1 d2 d3"),
        ("-C G@resource_id:d2", "d2"),
        ("-C 'not I@me:d1'", "m1 m2"),
        ("-G salt_resources:dummy:d3", "m2"),
    ] {
        assert_eq!(fleet.pinged(target), expected, "{target}");
    }
    fleet.exec("-C T@nope test.ping").exits(2);
    // The others are not only unawaited: they run nothing.
    fleet.exec("'m2*' pkg.list_pkgs,cmd.run ',touch @ROOT@/{{ grains.id }}' template=jinja");
    fleet
        .exec("'d?' cmd.run 'touch @ROOT@/wrong'")
        .exits(1)
        .says("Function 'cmd.run' is not supported for resource type 'dummy'.");
    fleet.exec("d1 hashutil.base64_decodefile eA== @ROOT@/wrong").exits(1).says("not supported");
    assert_eq!(
        std::fs::read_dir(fleet.path("root"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .collect::<Vec<_>>(),
        ["m2"]
    );
    assert_eq!(fleet.ask("'*' saltutil.refresh_pillar"), json!({"m1": true, "m2": true}));
    fleet.exec("-b 1 '*' saltutil.refresh_pillar").exits(0).never_says("d1");
    // The manager's pillar vouches for an id, also when the master keeps no copy of it.
    fleet.run("cache.clear_pillar tgt=m1").exits(0);
    assert_eq!(
        fleet.ask("d2 grains.get,pillar.get id,me unmask=True")["d2"],
        json!({"grains.get": "d2", "pillar.get": "d2"})
    );
    assert_eq!(fleet.runner("manage.up"), json!(["m1", "m2"]));
    assert_eq!(fleet.ask("-t 0.2 d1 test.sleep 1.5"), json!({"d1": true}));
}

#[test]
fn the_registry_follows_pillar_and_the_configuration() {
    let mut fleet = fleet();
    fleet.watch_events();
    fleet.stop("m1");
    fleet.add_minion("m1", Make::Salar, "resources: {dummy: {resource_ids: [configured]}}");
    fleet.await_minion("m1");
    let after = |pillar| {
        fleet.write("pillar/m1.sls", pillar);
        fleet.exec("m1 saltutil.refresh_resources");
        fleet.pinged("-C M@m1")
    };
    assert_eq!(after("resources: {dummy: {resource_ids: [d2, d4]}}"), "d2 d4 m1");
    assert_eq!(fleet.ask("m1 grains.get salt_resources")["m1"], json!({"dummy": ["d2", "d4"]}));
    assert_eq!(after("resources: ["), "d2 d4 m1");
    assert_eq!(after("resources: {dummy: {ids: [d9]}}"), "d2 d4 m1");
    assert_eq!(after("other: 1"), "configured m1");
    assert_eq!(after("resources: {}"), "m1");
    assert_eq!(
        fleet.runner("resource.list_grains").as_object().unwrap().keys().collect::<Vec<_>>(),
        ["dummy:d3"]
    );

    assert_eq!(after("resources: {dummy: {resource_ids: [d3, m2, d5]}}"), "d5 m1");
    assert_eq!(fleet.await_event("resource/conflict/m1")["id"], "m1");
    assert!(fleet.log("master").contains("`m2` manages a resource with this id"));
    fleet.exec("d3 pkg.install only-once").exits(0);
    assert!(!fleet.path("m1/var/cache/salt/minion/salar/dummy.v1/d3").exists());

    fleet.write("pillar/m1.sls", "resources: {dummy: {resource_ids: [d6]}}");
    assert_eq!(fleet.runner("resource.refresh minion=m1"), true);
    assert_eq!(fleet.runner("resource.show_grains type=dummy id=d6")["dummy_grain_2"], "two");
    assert_eq!(fleet.ask("m1 saltutil.sync_all")["m1"]["resources"], json!([]));
    assert_eq!(fleet.await_event("resource_refresh")["id"], "m1");
    fleet.write("pillar/m1.sls", "resources: {dummy: {resource_ids: [d7]}}");
    fleet.exec("m1 state.single saltutil.sync_resources x").exits(0);
    assert_eq!(fleet.pinged("-C M@m1"), "d7 m1");
}

#[test]
fn minions_are_targeted_when_the_registry_cannot_be_read() {
    let fleet = fleet();
    let store = fleet.path("master/var/cache/salt/master/salar/master.sqlite");
    let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=60).execute('DROP TABLE resources')";
    assert!(
        std::process::Command::new("python3")
            .args(["-c", script])
            .arg(store)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(fleet.pinged("'*'"), "m1 m2");
    assert!(fleet.log("master").contains("the resource registry cannot be read"));
}

#[test]
fn a_wildcard_merges_state_results_into_the_managers() {
    let fleet = fleet();
    fleet
        .write("states/top.sls", "base: {'m*': [own], 'T@dummy:d1': [web], d3: [broken]}")
        .write("states/own.sls", "mine: test.nop");
    fleet.write(
        "states/web.sls",
        "nginx-{{ pillar.me }}: pkg.installed\nsamba: service.running\n@ROOT@/never: file.touch",
    );
    fleet.write("states/broken.sls", "{{ oops }}");
    let returns = fleet.ask("'*' state.apply");
    let results = |id: &str| {
        let mut states: Vec<_> = returns[id].as_object().unwrap().iter().collect();
        states.sort_by_key(|(_, state)| state["__run_num__"].as_u64());
        states.iter().map(|(key, state)| format!("{key} {}", state["result"])).collect::<Vec<_>>()
    };
    assert_eq!(returns.as_object().unwrap().len(), 2);
    let own = "test_|-mine_|-mine_|-nop true";
    let first = [
        own,
        "pkg_|-d1 nginx-d1_|-d1 nginx-d1_|-installed true",
        "service_|-d1 samba_|-d1 samba_|-running true",
        "file_|-d1 @ROOT@/never_|-d1 @ROOT@/never_|-touch false",
        "no_|-d2 states_|-d2 states_|-None false",
    ];
    assert_eq!(results("m1"), first);
    assert_eq!(results("m2"), [own, "no_|-d3_|-d3_|-None false"]);
    assert!(!fleet.path("root/never").exists());
    assert_eq!(fleet.ask("-L d1,d2 pkg.version nginx-d1"), json!({"d1": "1.0", "d2": ""}));
    assert_eq!(fleet.ask("d1 service.status samba")["d1"], true);

    let printed = fleet.exec("'d[12]' state.single pkg.removed apache");
    assert_eq!(printed.exits(0).stdout.matches("Summary for").count(), 1);
    printed.says("Summary for m1").says("ID: d2 apache").says("Total states run:     2");
    assert!(
        fleet.ask("d1 state.single pkg.installed apache")["d1"]["pkg_|-apache_|-apache_|-installed"]
            ["result"]
            == true
    );
}

#[test]
fn resources_run_side_by_side_up_to_the_bound() {
    let scratch = crate::scratch::Scratch::new();
    let host = json!({"host": "127.0.0.1", "ssh_options": ["ProxyCommand=sh @BASE@/meet"]});
    // Each login notes how many are under way once it has met another, and then fails.
    let meet = "cd @ROOT@; touch $$ ../began.$$; until [ $(ls ../began.* | wc -l) -gt 1 ]; do sleep 0.05; done
        ls | wc -l >>../counts; until [ $(wc -l <../counts) -gt 1 ]; do sleep 0.05; done; rm $$";
    let hosts: serde_json::Map<_, _> = (0..6).map(|n| (format!("h{n}"), host.clone())).collect();
    let settings = json!({"resource_concurrency": 2, "resources": {"ssh": {"hosts": hosts}}});
    scratch.write("meet", meet).write("conf/minion.d/hosts.conf", &settings.to_string());
    let all = scratch.call("--out json -r --tgt 'h?' test.ping").exits(1).returned();
    assert!(hosts.keys().all(|id| all[id].as_str().unwrap().contains("cannot start")), "{all}");
    let counts = scratch.read("counts");
    assert_eq!((counts.lines().count(), counts.lines().max()), (6, Some("2")));
}

#[test]
fn call_reaches_resources_with_no_master() {
    let scratch = crate::scratch::Scratch::with_main(
        "vim: {pkg.installed: [version: '{{ pillar.version }}']}",
    );
    scratch
        .write("pillar/top.sls", "base: {web01: [list], 'T@dummy': [version]}")
        .write("pillar/version.sls", "version: 9");
    scratch
        .write("pillar/list.sls", "managed: {dummy: {resource_ids: [d1, d2]}}")
        .write("conf/minion.d/key.conf", "resource_pillar_key: managed");
    let returned = |line| scratch.call(&format!("--out json {line}")).returned();
    assert_eq!(returned("test.ping"), true);
    assert_eq!(returned("-r test.ping"), json!({"web01": true, "d1": true, "d2": true}));
    assert_eq!(returned("-r --tgt d2 grains.get id"), "d2");
    assert_eq!(
        returned(
            "-r --tgt 'M@web01 and not d1' --tgt-type compound grains.get salt_resources:dummy"
        ),
        json!({"web01": ["d1", "d2"], "d2": ""})
    );
    scratch
        .call("-r --tgt 'd*' state.apply main")
        .exits(0)
        .says("ID: d1 vim")
        .says("Succeeded: 2 (changed=2)");
    assert_eq!(
        returned("-r --tgt dummy_grain_1:one --tgt-type grain pkg.version vim"),
        json!({"d1": "9", "d2": "9"})
    );
    scratch.call("-r --tgt nobody test.ping").exits(1).says("selects neither");
}
