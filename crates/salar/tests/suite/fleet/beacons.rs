//! Beacons, and the functions and states that manage them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::returners::{EVENTS_TO_FILE, await_data, await_line, lines};
use super::rig::{Daemon, Fleet, Make};
use crate::scratch::Scratch;

fn await_start(fleet: &Fleet, beacon: &str) {
    fleet.await_log("a", &format!("a beacon has started\" beacon={beacon}\n"));
}

#[test]
fn each_built_in_beacon_reports() {
    let mut fleet = Fleet::plan(Make::Salar, EVENTS_TO_FILE).with(&[]);
    fleet.write(
        "states/main.sls",
        "@ROOT@/key: x509.private_key_managed\n@ROOT@/cert: {x509.certificate_managed: [signing_private_key: '@ROOT@/key', CN: shop, days_valid: 10, \
         serial_number: 7, subjectAltName: 'DNS:shop.test, IP:10.0.0.1', keyUsage: 'digitalSignature, keyCertSign']}",
    );
    fleet.call("state.apply main").exits(0);
    // This stands in for the journal, which a test may not write to.
    fleet.write(
        "bin/journalctl",
        "#!/bin/sh\necho \"$@\" >@BASE@/asked\necho '{\"SYSLOG_IDENTIFIER\": \"cron\", \"PRIORITY\": \"6\"}'\n\
         echo '{\"SYSLOG_IDENTIFIER\": \"sshd\", \"PRIORITY\": \"6\", \"MESSAGE\": \"hello\"}'\nexec sleep 600",
    );
    std::fs::set_permissions(fleet.path("bin/journalctl"), PermissionsExt::from_mode(0o755))
        .unwrap();
    fleet.write("root/log", "error: old\n").write("root/watched/old", "");
    fleet
        .write("pillar/top.sls", "base: {'*': [p]}")
        .write("pillar/p.sls", "beacons: {swapusage: [percent: 0%]}");

    fleet.configure_minion(
        "a",
        "beacons:
  inotify: [files: {'@ROOT@/watched': {}}]
  log: [file: '@ROOT@/log', tags: {bad: {regex: error}}]
  diskusage: ['/': 0%, interval: 2]
  memusage: [percent: 0]
  never: [beacon_module: memusage, percent: 101%]
  load: [averages: {1m: [-2, -1]}, onchangeonly: True]
  ps: [processes: {salar: running, no-such-program: stopped, absent: running}, run_once: True]
  service: [services: {no-such-service: {onchangeonly: True, uncleanshutdown: '@ROOT@/log'}}]
  status: [loadavg: [1-min], cpustats: [cpu], run_once: True]
  cert_info: [files: [/no/file, '@ROOT@/cert'], run_once: True]
  journald: [services: {ssh: {SYSLOG_IDENTIFIER: sshd, PRIORITY: 6}}]
  network_settings: [interfaces: {lo: {mtu: }}]
  pkg: [pkgs: [no-such-package]]
  slip: [beacon_module: load, avarages: {}]",
    );
    let mut minion = fleet.program(Make::Salar, "salt-minion", "a", "-l info");
    minion.env("PATH", fleet.expand("@BASE@/bin:/usr/bin:/bin:/usr/sbin"));
    let minion = Daemon::start(minion, fleet.path("a/log"));
    fleet.daemons.insert("a".into(), minion);
    for beacon in ["inotify", "log", "network_settings", "pkg"] {
        await_start(&fleet, beacon);
    }
    let data = |ending: &str| await_data(&fleet, &format!("salt/beacon/a/{ending}"));

    fleet.write("root/watched/odd\nname", "").write("root/log", "error: old\nfine\nerror: new\n");
    let created = data("inotify/@ROOT@/watched");
    assert_eq!(
        [&created["change"], &created["path"], &created["id"]],
        ["IN_CREATE", "@ROOT@/watched/odd\nname", "a"]
    );
    assert_eq!(data("log/bad")["raw"], "error: new");
    assert_eq!(data("diskusage/")["mount"], "/");
    assert!(
        data("memusage/")["memusage"].as_f64().is_some_and(|share| share > 0.0 && share < 100.0)
    );
    assert!(data("swapusage/")["swapusage"].is_f64() && data("load/")["15m"].is_f64());
    assert_eq!(
        data("service/no-such-service")["no-such-service"],
        json!({"running": false, "uncleanshutdown": true})
    );
    let status = &data("status/2")["data"];
    assert!(
        status["loadavg"]["1-min"].is_f64() && status["cpustats"]["cpu"]["idle"].is_u64(),
        "{status}"
    );
    let entry = data("journald/ssh");
    assert_eq!([&entry["MESSAGE"], &entry["PRIORITY"]], [&json!("hello"), &json!(6)]);
    assert!(fleet.read("asked").ends_with(" SYSLOG_IDENTIFIER=sshd PRIORITY=6\n"));
    let certificate = &data("cert_info/")["certificates"][0];
    assert_eq!(
        [&certificate["subject"], &certificate["serial_number"], &certificate["has_expired"]],
        [&json!("CN=\"shop\""), &json!(7), &json!(false)]
    );
    for text in ["DNS:shop.test, IP Address:10.0.0.1", "Digital Signature, Certificate Sign"] {
        assert!(certificate["extensions"].to_string().contains(text), "{certificate}");
    }

    let events = lines(&fleet, "events.json");
    let of = |name: &str| -> Vec<&Value> {
        events.iter().filter(|it| it["tag"] == format!("salt/beacon/a/{name}/")).collect()
    };
    assert!(
        matches!(of("ps")[..], [one, other] if one["data"]["salar"] == "Running" && other["data"]["no-such-program"] == "Stopped")
    );
    assert_eq!(["load", "never", "pkg"].map(|name| of(name).len()), [1, 0, 0]);
    let log = fleet.log("a");
    let faults: Vec<_> = log.lines().filter(|line| line.contains("a beacon failed")).collect();
    assert!(
        matches!(faults[..], [only] if only.contains("beacon=slip"))
            && log.contains("file=/no/file"),
        "{log}"
    );
}

#[test]
fn a_state_run_does_not_set_off_a_beacon_and_an_outage_loses_no_change() {
    let mut fleet = Fleet::plan(Make::Salar, EVENTS_TO_FILE).with(&[]);
    fleet
        .write("root/etc/old", "")
        .write("states/main.sls", "'@ROOT@/etc/managed': {file.managed: [contents: x]}");
    let settings = "loop_interval: 0.1\nbeacons: {inotify: [files: {'@ROOT@/etc': {mask: [create, moved_to]}}, disable_during_state_run: True]}";
    fleet.add_minion("a", Make::Salar, settings);
    await_start(&fleet, "inotify");
    fleet.await_minion("a");
    fleet.exec("a state.apply main").exits(0);
    fleet.exec("a test.sleep 2").exits(0);

    fleet.stop("master");
    fleet.await_log("a", "the master has gone away");
    fleet.write("root/etc/edited", "");
    fleet.start_master();
    assert_eq!(await_data(&fleet, "salt/beacon/")["path"], "@ROOT@/etc/edited");
}

#[test]
fn beacons_are_added_changed_saved_and_removed() {
    let fleet = Fleet::plan(Make::Salar, EVENTS_TO_FILE);
    fleet
        .write("pillar/top.sls", "base: {'*': [p]}")
        .write("pillar/p.sls", "beacons: {swapusage: [percent: 101]}");
    let fleet = fleet.with(&["a"]);
    let ask = |line: &str| fleet.ask(&format!("a {line}"))["a"].clone();
    let listed = || ask("beacons.list return_yaml=False include_pillar=False");

    fleet.exec("a beacons.add memusage '[percent: much]'").exits(1).says("expected a share");
    fleet.exec("a beacons.add nothing '[]'").exits(1).says("no `nothing` among its beacons");
    fleet.exec("a beacons.delete swapusage").exits(1).says("comes from pillar");
    assert_eq!(
        ask("beacons.add memusage '[percent: 101]' test=True")["changes"],
        json!({"memusage": "added"})
    );
    assert_eq!(listed(), json!({}));
    ask("beacons.add memusage '[percent: 101]'");
    assert_eq!(
        ask("beacons.modify memusage '[percent: 0]'")["changes"]["memusage"]["old"],
        json!([{"percent": 101}])
    );
    await_data(&fleet, "salt/beacon/a/memusage/");
    ask("beacons.disable_beacon memusage");
    assert_eq!(listed(), json!({"memusage": [{"percent": 0}, {"enabled": false}]}));
    ask("beacons.enable_beacon memusage");
    ask("beacons.disable");
    assert_eq!(
        listed(),
        json!({"memusage": [{"percent": 0}, {"enabled": true}], "enabled": false})
    );
    ask("beacons.enable");
    fleet.write("a/etc/minion.d/beacons.conf", "other: kept");
    assert_eq!(ask("beacons.save")["result"], true);
    assert!(
        fleet.read("a/etc/minion.d/beacons.conf").contains("percent: 0")
            && fleet.read("a/etc/minion.d/beacons.conf").contains("other: kept")
    );
    assert_eq!(ask("beacons.delete memusage")["changes"], json!({"memusage": "removed"}));
    ask("beacons.reset");
    assert_eq!(ask("beacons.list"), "beacons:\n  swapusage:\n  - percent: 101\n");

    for (state, change) in [
        ("present disk beacon_module=diskusage /=0% interval=1 save=True", "added"),
        ("disabled disk", "disabled"),
        ("enabled disk", "enabled"),
        ("absent disk save=True", "removed"),
    ] {
        let state = state.replace("/=0%", "'{__kwarg__: True, /: 0%}'");
        let changes = |more: &str| {
            ask(&format!("state.single beacon.{state} {more}"))
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap()["changes"]
                .clone()
        };
        assert_eq!(
            [changes("test=True"), changes(""), changes("")],
            [json!({"disk": change}), json!({"disk": change}), json!({})],
            "{state}"
        );
        assert_eq!(
            fleet.read("a/etc/minion.d/beacons.conf").contains("diskusage"),
            change != "removed"
        );
        await_data(&fleet, "salt/beacon/a/disk/");
    }
}

#[test]
fn without_a_minion_a_beacon_can_only_be_saved() {
    let scratch =
        Scratch::with_main("memusage: {beacon.present: [percent: 90%, save: {{ pillar.save }}]}");
    scratch.call("state.apply main pillar='{save: False}'").exits(1).says("no minion runs");
    for changes in [json!({"memusage": "added"}), json!({})] {
        assert_eq!(
            scratch
                .call("--out json state.apply main pillar='{save: True}'")
                .exits(0)
                .state("memusage")["changes"],
            changes
        );
    }
    assert_eq!(
        scratch.read("conf/minion.d/beacons.conf"),
        "beacons:\n  memusage:\n  - percent: 90%\n"
    );
}

#[test]
fn a_trees_beacon_keeps_its_context_and_one_that_hangs_is_started_again() {
    let mut fleet = Fleet::plan(Make::Salar, EVENTS_TO_FILE).with(&[]);
    let counter = "import salt.utils.beacons
def validate(config):
    return 'word' in salt.utils.beacons.list_to_dict(config), 'it needs a word'
def beacon(config):
    __context__['n'] = __context__.get('n', 0) + 1
    return [{'tag': str(__context__['n']), 'said': __salt__['test.echo'](config[0]['word']), 'version': 1}]";
    fleet.write("states/_beacons/counter.py", counter);
    fleet.write(
        "states/_beacons/moody.py",
        "import os, time\ndef beacon(config):\n    if not os.path.exists('@BASE@/tried'):\n        open('@BASE@/tried', 'w')\n        time.sleep(600)\n    return [{}]",
    );
    fleet.add_minion(
        "a",
        Make::Salar,
        "beacon_timeout: 5\nbeacons: {counter: [word: hi], moody: []}",
    );
    assert_eq!(await_data(&fleet, "salt/beacon/a/counter/2")["said"], "hi");
    await_data(&fleet, "salt/beacon/a/moody/");
    fleet.await_log("a", "it was stopped after 5s");

    fleet.exec("a beacons.add other '[beacon_module: counter]'").exits(1).says("it needs a word");
    fleet.exec("a beacons.list_available").exits(0).says("- counter").says("- inotify");
    fleet.write("states/_beacons/counter.py", &counter.replace("'version': 1", "'version': 2"));
    assert_eq!(
        fleet.ask("a saltutil.sync_beacons refresh=False")["a"],
        json!(["beacons.counter", "beacons.moody"])
    );
    fleet.exec("a saltutil.refresh_beacons").exits(0);
    await_line(&fleet, "events.json", |event| event["data"]["version"] == 2);
}
