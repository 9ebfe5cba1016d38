//! Returners, of jobs and of the master's events.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;

use serde_json::{Value, json};

use super::rig::{Fleet, Make, free_port, installed};
use super::shared_store::start_postgres;
use crate::lab::eventually;
use crate::scratch::Scratch;

/// The settings with which a master of either make writes its events to the file `events.json`.
pub const EVENTS_TO_FILE: &str =
    "event_return: rawfile_json\nrawfile_json.filename: @BASE@/events.json\n";

/// The whole lines of a file of JSON.
pub fn lines(scratch: &Scratch, name: &str) -> Vec<Value> {
    let text = if scratch.path(name).exists() { scratch.read(name) } else { String::new() };
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Waits for a line of a file of JSON.
#[track_caller]
pub fn await_line(scratch: &Scratch, name: &str, is_it: impl Fn(&Value) -> bool) -> Value {
    let find = || lines(scratch, name).into_iter().find(&is_it);
    eventually(&format!("{name} has the line of {}", std::panic::Location::caller()), || {
        find().is_some()
    });
    find().unwrap()
}

/// Waits for the data of an event in `events.json`, whose tag starts so.
#[track_caller]
pub fn await_data(scratch: &Scratch, start: &str) -> Value {
    await_line(scratch, "events.json", |event| event["tag"].as_str().unwrap().starts_with(start))["data"].clone()
}

#[test]
fn a_minion_copies_returns_without_their_secrets_and_survives_its_returners() {
    let mut fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {'*': [p]}");
    fleet.write(
        "pillar/p.sls",
        "db_password: swordfish-42\nsyslog: {tag: shop, version: 8}\nloud.syslog.level: LOG_ERR",
    );
    fleet.write(
        "states/_returners/stuck.py",
        "import time\ndef returner(ret):\n    time.sleep(600)",
    );
    fleet.write(
        "states/_returners/broken.py",
        "def returner(ret):\n    raise ValueError('no luck')",
    );
    fleet.write(
        "states/_returners/own.py",
        "import json, salt.returners\ndef returner(ret):\n    options = salt.returners.get_returner_options('own', ret, {'to': 'to'})\n    \
         open(options['to'], 'a').write(json.dumps([ret['id'], ret['return'], __salt__['test.echo']('x')]) + '\\n')",
    );
    let log = UnixDatagram::bind(fleet.path("log")).unwrap();
    log.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
    fleet.add_minion(
        "a",
        Make::Salar,
        "return: rawfile_json\nrawfile_json.filename: @BASE@/returns\nreturner_timeout: 6\nown.to: @BASE@/own\n\
         syslog: {socket: @BASE@/log, facility: LOG_LOCAL3}\n\
         schedule: {beat: {function: test.echo, args: [beat], hours: 1, return_job: False, returner: rawfile_json, return_kwargs: {filename: @BASE@/beats}}}",
    );
    fleet.await_minion("a");
    let beat = await_line(&fleet, "beats", |_| true);
    assert_eq!([&beat["schedule"], &beat["return"]], ["beat", "beat"]);

    assert_eq!(fleet.ask("a pillar.get db_password unmask=True")["a"], "swordfish-42");
    let copy = await_line(&fleet, "returns", |it| it["fun"] == "pillar.get");
    assert_eq!([&copy["id"], &copy["success"]], [&json!("a"), &json!(true)]);
    assert!(
        !fleet.read("returns").contains("swordfish") && !fleet.read("returns").contains("beat")
    );
    assert_eq!(fleet.path("returns").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert_eq!(
        fleet.ask("a test.echo hi --return stuck,broken,own,syslog,nothing --return_config loud")["a"],
        "hi"
    );
    let mut message = [0; 4096];
    let length = log.recv(&mut message).unwrap();
    let (header, body) = str::from_utf8(&message[..length]).unwrap().split_once(" shop: ").unwrap();
    assert!(header.starts_with("<155>"), "{header}");
    assert_eq!(serde_json::from_str::<Value>(body).unwrap()["return"], "hi");
    assert_eq!(await_line(&fleet, "own", |_| true), json!(["a", "hi", "x"]));
    for said in [
        "no luck",
        "no `nothing` among its returners",
        "longer than `returner_timeout`\" returner=stuck",
    ] {
        fleet.await_log("a", said);
    }

    fleet.call_as("a", "--timeout 30 test.echo called --return rawfile_json").exits(0);
    assert_eq!(lines(&fleet, "returns").pop().unwrap()["return"], "called");
}

#[test]
fn events_wait_for_a_returner_that_is_down_and_pass_one_that_it_refuses() {
    let fleet = Fleet::plan(
        Make::Salar,
        "event_return: [picky]\nevent_return_whitelist: [shop/*]\nevent_return_blacklist: [shop/noise]",
    );
    fleet.write(
        "states/_returners/picky.py",
        "import json, os\ndef event_return(events):\n    assert os.path.exists('@BASE@/up'), 'it is down'\n    \
         assert all(event['tag'] != 'shop/bad' for event in events)\n    \
         open('@BASE@/taken', 'a').write(''.join(json.dumps(event['tag']) + '\\n' for event in events))",
    );
    let fleet = fleet.with(&[]);
    fleet.run("event.send shop/first").exits(0);
    fleet.await_log("master", "it is down");
    fleet.write("up", "");
    for tag in ["shop/noise", "other", "shop/bad", "shop/last"] {
        fleet.run(&format!("event.send {tag}")).exits(0);
    }
    fleet.await_log("master", "refuses an event, which is dropped\" returner=picky tag=shop/bad");
    let mut taken = lines(&fleet, "taken");
    taken.sort_by_key(Value::to_string);
    assert_eq!(taken, ["shop/first", "shop/last"]);
}

#[test]
fn a_returner_in_python_gets_the_masters_jobs() {
    let fleet = Fleet::plan(Make::Salar, "master_job_cache: own");
    fleet.write(
        "states/_returners/own.py",
        "import json, os\ndef _add(*it):\n    with open('@BASE@/copies', 'a') as file: file.write(json.dumps(it) + '\\n')\n\
         def save_load(jid, load): _add(jid, load['fun'])\ndef returner(ret):\n    assert not os.path.exists('@BASE@/down')\n    _add(ret['jid'], ret['id'], ret['return'])",
    );
    let fleet = fleet.with(&["a"]);
    let jid = fleet.send("a test.echo copied");
    await_line(&fleet, "copies", |it| *it == json!([jid, "a", "copied"]));
    assert!(lines(&fleet, "copies").contains(&json!([jid, "test.echo"])));

    // A minion may send this tag. While returns are refused and jobs are taken, no return is dropped.
    fleet.exec(&format!("a event.send salt/job/{jid}/prog/a/new")).exits(0);
    fleet.write("down", "");
    let jids: Vec<_> = (0..4).map(|_| fleet.send("a test.echo waited")).collect();
    eventually("it has failed often", || {
        fleet.log("master").matches("its events wait").count() > 4
    });
    std::fs::remove_file(fleet.path("down")).unwrap();
    for jid in jids {
        await_line(&fleet, "copies", |it| *it == json!([jid, "a", "waited"]));
    }
    assert!(!fleet.log("master").contains("which is dropped"));
}

#[test]
fn pgjsonb_fills_salts_tables() {
    let port = free_port();
    let login = format!(
        "returner.pgjsonb: {{host: 127.0.0.1, port: {port}, user: salar, pass: hunter2, db: postgres}}\n"
    );
    let mut fleet = Fleet::plan(
        Make::Salar,
        &format!("{login}event_return: pgjsonb\nevent_return_whitelist: [shop/*]"),
    )
    .with(&[]);
    fleet.run("event.send shop/early '{n: 1}'").exits(0);
    fleet.await_log("master", "a returner failed, and its events wait");

    start_postgres(&mut fleet, port, "");
    fleet.add_minion("a", Make::Salar, &login);
    let client = Scratch::new();
    let sql = |statement: &str| {
        let mut command = client.command(
            installed("postgres").join("psql"),
            &format!("-At -h 127.0.0.1 -p {port} -U salar postgres -c"),
        );
        command.arg(statement).env("PGPASSWORD", "hunter2");
        client.finish(command).exits(0).stdout.clone()
    };
    sql(
        "CREATE TABLE salt_returns (fun varchar(50) NOT NULL, jid varchar(255) NOT NULL, return jsonb NOT NULL, id varchar(255) NOT NULL, \
         success varchar(10) NOT NULL, full_ret jsonb NOT NULL, alter_time TIMESTAMP WITH TIME ZONE DEFAULT NOW()); \
         CREATE TABLE salt_events (id BIGSERIAL, tag varchar(255) NOT NULL, data jsonb NOT NULL, \
         alter_time TIMESTAMP WITH TIME ZONE DEFAULT NOW(), master_id varchar(255) NOT NULL)",
    );
    fleet.await_minion("a");

    let jid = fleet.send(r#"a cmd.run "printf 'a\\0b'" --return pgjsonb"#);
    eventually("the return is stored", || !sql("SELECT 1 FROM salt_returns").is_empty());
    assert_eq!(
        sql("SELECT fun, jid, id, success, return, full_ret->'retcode' FROM salt_returns"),
        format!("cmd.run|{jid}|a|true|\"a\u{fffd}b\"|0\n")
    );
    eventually("the event is stored", || {
        sql("SELECT tag, data->'n' FROM salt_events") == "shop/early|1\n"
    });

    sql("CREATE TABLE jids (jid varchar(255) PRIMARY KEY, load jsonb NOT NULL)");
    fleet.stop("master");
    fleet.write("master/etc/master.d/test.conf", &format!("{login}master_job_cache: pgjsonb"));
    fleet.start_master();
    fleet.await_minion("a");
    let jid = fleet.send("a test.echo copied");
    let both = format!(
        "SELECT load->>'tgt', return FROM jids JOIN salt_returns USING (jid) WHERE jid = '{jid}'"
    );
    eventually("the job and its return are copied", || sql(&both) == "a|\"copied\"\n");

    fleet.exec("a test.ping --return pgjsonb --return_kwargs '{pass: wrong-word}'").exits(0);
    fleet.await_log("a", "password authentication failed");
    assert!(!fleet.log("a").contains("wrong-word") && !fleet.log("master").contains("hunter2"));
    fleet.run("jobs.list_jobs").exits(0).never_says("wrong-word");

    // The banks of `cache` use the same statements here as in SQLite.
    fleet.write(
        "master/etc/master.d/test.conf",
        &format!("job_store: postgresql://salar:hunter2@127.0.0.1:{port}/postgres"),
    );
    fleet.run("cache.store deploys/web last 1").exits(0);
    assert_eq!(
        [fleet.runner("cache.list deploys"), fleet.runner("cache.flush deploys")],
        [json!(["web"]), json!(true)]
    );
}
