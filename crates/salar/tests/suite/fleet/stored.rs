//! A job store and an outbox that an earlier salar wrote stay readable.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::rig::{Fleet, Make, free_port};
use crate::lab::eventually;
use crate::scratch::repository;

const STORE: &str = "master/var/cache/salt/master/salar/master.sqlite";
const OUTBOX: &str = "web/var/cache/salt/minion/salar/outbox.v1";

/// The job whose return is in the outbox, and not yet in the store.
const UNFINISHED: &str = "20261230065311797553";

fn fixture(name: &str) -> std::path::PathBuf {
    repository().join("crates/salar/tests/stored/0.1.0").join(name)
}

/// Starts a master on the old job store. The master never expires a job.
fn master(settings: &str) -> Fleet {
    let mut fleet = Fleet::plan(Make::Salar, &format!("keep_jobs_seconds: 0\n{settings}"));
    fleet.write_bytes(STORE, &std::fs::read(fixture("master.sqlite")).unwrap());
    // Only a minion with an accepted key has data to show. Nothing reads the key itself.
    fleet.write("master/etc/salt/pki/master/minions/web", "");
    fleet.start_master();
    fleet
}

fn returned(value: Value, retcode: i32) -> Value {
    json!({"return": value, "retcode": retcode, "success": retcode == 0})
}

#[test]
fn an_old_job_store_shows_its_jobs_and_returns() {
    let fleet = master("");
    let sent =
        json!(["greeting", {"__kwarg__": true, "mine_function": "test.echo", "text": "hello"}]);
    let scheduled = json!(["tick", {
        "__kwarg__": true, "function": "cmd.run", "job_args": ["sleep 3; echo scheduled"], "hours": 1, "persist": false,
    }]);
    let added = json!({"result": true, "comment": "Has added the job `tick`", "changes": {"tick": "added"}});
    let web = |value, retcode| json!({"web": returned(value, retcode)});
    let (glob, list) = ((json!("web"), "glob"), (json!(["web"]), "list"));
    let runner = (json!("master"), "list");
    let up = json!({"master": returned(json!(["web"]), 0)});
    let jobs = [
        ("20261230065311251198", "test.echo", json!(["café"]), &glob, web(json!("café"), 0)),
        ("20261230065311346809", "mine.send", sent, &glob, web(json!(true), 0)),
        ("20261230065311420801", "cmd.retcode", json!(["exit 3"]), &glob, web(json!(3), 3)),
        ("20261230065311522803", "runner.manage.up", json!([]), &runner, up),
        ("20261230065311545697", "test.ping", json!([]), &list, web(json!(true), 0)),
        (UNFINISHED, "cmd.run", json!(["sleep 3; echo late"]), &glob, json!({})),
        ("20261230065312136204", "schedule.add", scheduled, &list, web(added, 0)),
    ];
    let listed = fleet.runner("jobs.list_jobs");
    assert_eq!(listed.as_object().unwrap().len(), jobs.len(), "{listed}");
    for (jid, function, arguments, (target, target_type), result) in jobs {
        let minions = if function.starts_with("runner.") { json!([]) } else { json!(["web"]) };
        let expected = json!({
            "jid": jid,
            "Function": function,
            "Arguments": arguments,
            "Target": target,
            "Target-type": target_type,
            "User": "root",
            "StartTime": format!("2026, Dec 30 06:53:{}.{}", &jid[12..14], &jid[14..]),
            "Minions": minions,
            "Result": result,
        });
        assert_eq!(fleet.runner(&format!("jobs.list_job {jid}")), expected);
    }
}

#[test]
fn an_old_job_store_keeps_pillar_mine_resources_and_tokens() {
    let port = free_port();
    let fleet = master(&format!(
        "sharedsecret: other\nexternal_auth: {{sharedsecret: {{ann: ['@runner']}}}}\nnetapi_enable_clients: [runner]\n\
         rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True}}"
    ));
    let pillar = json!({"role": "café", "resources": {"dummy": {"resource_ids": ["d1"]}}});
    assert_eq!(fleet.runner("cache.pillar web"), json!({"web": pillar}));
    assert_eq!(fleet.runner("cache.mine web"), json!({"web": {"greeting": "hello"}}));
    let grains = json!({
        "dummy_grain_1": "one", "dummy_grain_2": "two", "dummy_grain_3": "three",
        "id": "d1", "resource_id": "d1", "resource_type": "dummy",
    });
    assert_eq!(fleet.runner("resource.show_grains dummy d1"), grains);
    fleet.exec("--preview-target -C 'M@web and T@dummy'").exits(0).says("d1");

    // Only `ann` of `sharedsecret` may call a runner, so the token's user was read too.
    eventually("the API listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let token = "a442e32f5e8527f548d3fc923a76feec1e6ad488";
    let line = format!("--silent -H X-Auth-Token:{token} http://127.0.0.1:{port}/jobs");
    let reply: Value =
        serde_json::from_str(&fleet.finish(fleet.command("curl", &line)).stdout).unwrap();
    assert_eq!(reply, json!({"return": [fleet.runner("jobs.list_jobs")]}));
}

#[test]
fn an_old_outbox_reaches_the_master() {
    let mut fleet = master("");
    std::fs::remove_file(fleet.path("master/etc/salt/pki/master/minions/web")).unwrap();
    for entry in std::fs::read_dir(fixture("outbox")).unwrap() {
        let entry = entry.unwrap();
        let name = format!("{OUTBOX}/{}", entry.file_name().display());
        fleet.write_bytes(&name, &std::fs::read(entry.path()).unwrap());
    }
    fleet.watch_events();
    fleet.add_minion("web", Make::Salar, "");
    eventually("the outbox is empty", || fleet.path(OUTBOX).read_dir().unwrap().count() == 0);

    let event = |jid: &str| {
        let mut data = fleet.await_event(&format!("salt/job/{jid}/ret/web"));
        data.as_object_mut().unwrap().remove("_stamp").unwrap();
        data
    };
    let expected = json!({
        "cmd": "_return", "id": "web", "jid": UNFINISHED, "user": "root", "fun": "cmd.run",
        "fun_args": ["sleep 3; echo late"], "return": "late", "retcode": 0, "success": true,
    });
    assert_eq!(event(UNFINISHED), expected);
    assert_eq!(fleet.await_return(UNFINISHED, "web"), "late");

    // The return of the scheduled job gets its jid from the master.
    let jobs = fleet.runner("jobs.list_jobs");
    let is_scheduled = |job: &Value| job["Arguments"] == json!(["sleep 3; echo scheduled"]);
    let (jid, _) = jobs.as_object().unwrap().iter().find(|(_, job)| is_scheduled(job)).unwrap();
    let expected = json!({
        "cmd": "_return", "id": "web", "jid": jid, "schedule": "tick", "fun": "cmd.run",
        "fun_args": ["sleep 3; echo scheduled"], "return": "scheduled", "retcode": 0, "success": true,
    });
    assert_eq!(event(jid), expected);
    assert_eq!(fleet.await_return(jid, "web"), "scheduled");
}
