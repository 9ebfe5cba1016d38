//! Scripts that use Python's `salt.client.LocalClient`, against a salar master.

use std::os::unix::fs::PermissionsExt;

use salar_data::{Value, list, map};
use serde_json::json;

use super::rig::{Fleet, Make};
use super::stranger::Stranger;

const SCRIPT: &str = r#"
import json, time
import salt.client, salt.exceptions, salt.utils.event

local = salt.client.LocalClient("master/etc/master")
found = {
    "ping": local.cmd("*", "test.ping"),
    "named": local.cmd("role:web", "test.echo", kwarg={"text": "é"}, tgt_type="grain"),
    "full": local.cmd("a", "cmd.retcode", ["exit 3"], full_return=True)["a"]["retcode"],
    "slow": local.cmd("a", "test.sleep", [3], timeout=1),
    "each": sorted(id for one in local.cmd_iter(["a", "b"], "test.ping", tgt_type="list") for id in one),
    "batch": sorted(id for one in local.cmd_batch("*", "test.echo", ["x"], batch="1") for id in one),
    "secret": local.cmd("a", "pillar.get", ["password"], kwarg={"unmask": True}),
    "nobody": local.cmd("nobody", "test.ping"),
}
jid = local.cmd_async("b", "test.echo", ["later"])
while not local.get_cache_returns(jid):
    time.sleep(0.1)
found["later"] = local.get_cache_returns(jid)
try:
    local.cmd("a", "pkg.version", ["x"])
except salt.exceptions.AuthorizationError as error:
    found["refused"] = str(error)
with salt.utils.event.get_master_event(local.opts, local.opts["sock_dir"]) as bus:
    while "event" not in found:
        bus.fire_event({"n": 1}, "shop/ready")
        found.update({"event": event["n"]} if (event := bus.get_event(1, "shop/ready")) else {})
print("\n" + json.dumps(found))
"#;

fn run_script(make: Make, settings: &str) {
    let mut fleet = Fleet::plan(
        Make::Salar,
        &format!("publisher_acl_blacklist: {{modules: [pkg]}}\n{settings}"),
    );
    fleet.write("pillar/top.sls", "base: {a: [p]}").write("pillar/p.sls", "password: swordfish");
    fleet = fleet.with(&["a"]);
    fleet.add_minion("b", Make::Salar, "grains: {role: web}");
    fleet.await_minion("b");
    fleet.write("script.py", SCRIPT);
    let ran = fleet.finish(
        fleet.command("timeout", &format!("170 {}/python script.py", make.programs().display())),
    );
    let found: serde_json::Value =
        serde_json::from_str(ran.exits(0).stdout.lines().last().unwrap()).unwrap();
    let expected = json!({
        "ping": {"a": true, "b": true},
        "named": {"b": "é"},
        "full": 3,
        "slow": {"a": true},
        "each": ["a", "b"],
        "batch": ["a", "b"],
        "secret": {"a": "swordfish"},
        "nobody": {},
        "later": {"b": {"ret": "later"}},
        "refused": "`publisher_acl_blacklist` forbids `pkg.version`",
        "event": 1,
    });
    assert_eq!(found, expected);
    fleet.finish(fleet.command("grep", "-r swordfish master/var")).exits(1);
    fleet.finish(fleet.program(make, "salt", "master", "a test.echo hello")).exits(0).says("hello");
}

#[test]
fn a_script_of_salt_3008_runs_jobs() {
    run_script(Make::Salt, "");
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_script_of_salt_3006_runs_jobs() {
    run_script(Make::Salt3006, "local_client_length_prefix: True");
}

#[test]
fn a_job_in_the_clear_needs_the_private_key_file() {
    let mut fleet = Fleet::of(&["a"]);
    let cache = fleet.path("master/var/cache/salt/master");
    let file = cache
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| path.to_string_lossy().ends_with("_key"))
        .unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let key = std::fs::read_to_string(&file).unwrap();
    let send = |fleet: &Fleet, key: Value, extra| {
        let command = list![fleet.expand("touch @ROOT@/ran")];
        let load = map! { "cmd" => "publish", "tgt" => "a", "fun" => "cmd.run", "arg" => command, "key" => key, "kwargs" => extra };
        Stranger::new(fleet, "odd").send(&map! { "enc" => "clear", "load" => load }).to_string()
    };
    assert_eq!(send(&fleet, "".into(), map! {}), "");
    assert_eq!(send(&fleet, key[1..].into(), map! {}), "");
    assert_eq!(send(&fleet, true.into(), map! {}), "bad load");
    assert!(send(&fleet, (&key).into(), map! { "eauth" => "pam" }).contains("HTTP API"));
    assert!(
        send(&fleet, (&key).into(), map! { "auth_list" => list!["test.ping"] })
            .contains("may not call")
    );

    // A key that others could read is replaced, and with the setting off none counts.
    fleet.stop("master");
    assert!(!fleet.path("master/sock/publish_pull.ipc").exists());
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    fleet.start_master();
    assert_eq!(send(&fleet, (&key).into(), map! {}), "");
    fleet.stop("master");
    fleet.write("master/etc/master.d/test.conf", "local_client: False");
    fleet.start_master();
    assert_eq!(send(&fleet, std::fs::read_to_string(&file).unwrap().into(), map! {}), "bad load");
    fleet.await_minion("a");
    assert!(!fleet.path("root/ran").exists());
}
