//! The smaller runners, a tree's own, and the flags and formats that operators type.

use serde_json::json;

use super::returners::{EVENTS_TO_FILE, await_data};
use super::rig::{Fleet, Make};
use crate::lab::{eventually, is_offered};
use crate::scratch::Scratch;

#[test]
fn runners_direct_and_compare_minions() {
    let fleet = Fleet::plan(Make::Salar, EVENTS_TO_FILE).with(&["a", "b", "c"]);
    assert_eq!(
        fleet.runner("salt.execute 'a,b' test.echo '[hi]' tgt_type=list"),
        json!({"a": "hi", "b": "hi"})
    );
    assert_eq!(fleet.runner("salt.cmd test.echo text=hi"), "hi");
    assert_eq!(
        [fleet.runner("manage.joined"), fleet.runner("manage.list_not_state")],
        [json!(["a", "b", "c"]), json!([])]
    );
    fleet.exec("c grains.setval rack 2").exits(0);
    assert_eq!(
        fleet.runner("survey.hash '*' grains.get rack default=1"),
        json!([{"pool": ["a", "b"], "result": "1"}, {"pool": ["c"], "result": "2"}])
    );
    assert_eq!(
        fleet.runner("survey.diff '*' grains.get rack default=1 survey_sort=up")[1]["diff"],
        "--- c\n+++ a\n@@ -1 +1 @@\n-2\n+1\n"
    );

    fleet.write(
        "states/_runners/shop.py",
        "import salt.client
def stock(item):
    __jid_event__.fire_event({'message': item}, 'progress')
    with salt.client.get_local_client(__opts__['conf_file']) as client:
        return [client.cmd('a', 'test.echo', [item]), __salt__['manage.up'](tgt='b'), 'no.runner' in __salt__]",
    );
    assert_eq!(fleet.runner("saltutil.sync_runners"), json!(["runners.shop"]));
    assert_eq!(fleet.runner("saltutil.sync_all")["runners"], json!([]));
    let stock = json!([{"a": "tea"}, ["b"], false]);
    assert_eq!(fleet.runner("shop.stock tea"), stock);
    fleet.write("states/orch.sls", "shop.stock: {salt.runner: [item: tea]}");
    fleet.run("state.orchestrate orch").exits(0).says("tea");
    fleet.run("shop.stack").exits(1).says("has no function `shop.stack`");

    let started = fleet.run("--async shop.stock tea");
    let jid = started.exits(0).stderr.split_once("salt/run/").unwrap().1.lines().next().unwrap();
    assert_eq!(await_data(&fleet, &format!("salt/run/{jid}/progress"))["message"], "tea");
    assert_eq!(await_data(&fleet, &format!("salt/run/{jid}/ret"))["return"], stock);
    fleet.run("--async no.runner").exits(1).says("has no function");

    fleet
        .exec("'*' test.ping --batch-safe-limit 3 --batch-safe-size 2")
        .exits(0)
        .says("Too many minions")
        .says("Executing run on ['a', 'b']");
    fleet.exec("'[ab]' test.ping --batch-safe-limit 3").exits(0).never_says("Too many minions");
    fleet.exec("'*' test.ping --out progress").exits(0).says("3/3 returned").never_says("True");
    assert_eq!(fleet.key("-F master").exits(0).says("master.pub").stdout, fleet.key("-F").stdout);
}

#[test]
fn the_reactor_is_changed_while_it_runs() {
    let fleet = Fleet::plan(Make::Salar, "reactor: [old: [/none]]").with(&[]);
    fleet.write(
        "states/note.sls",
        "note: {runner.cache.store: [bank: seen, key: {{ data.word }}, data: 1]}",
    );
    fleet.run("reactor.add 'shop/*' salt://note.sls").exits(0);
    fleet.run("reactor.delete old").exits(0);
    fleet.run("reactor.delete old").exits(1).says("no rule");
    assert_eq!(fleet.runner("reactor.list"), json!([{"shop/*": ["salt://note.sls"]}]));

    for (is_leader, word) in [(false, "passed"), (true, "taken")] {
        fleet.run(&format!("reactor.set_leader {is_leader}")).exits(0);
        fleet.run(&format!("event.send shop/x '{{word: {word}}}'")).exits(0);
        assert_eq!(fleet.runner("reactor.is_leader"), is_leader);
    }
    eventually("the reactor acts", || fleet.runner("cache.list seen") != json!([]));
    assert_eq!(fleet.runner("cache.list seen"), json!(["taken"]));
}

#[test]
fn settings_and_banks_are_read_without_a_master() {
    let fleet = Fleet::plan(
        Make::Salar,
        "shop: {hours: [9, 17], token: 'sdb://file/token'}\nfile: {driver: yaml, files: [@BASE@/values]}\nenv: {driver: env}",
    );
    fleet.write("values", "token: swordfish-42");
    assert_eq!(
        [
            fleet.runner("config.get shop:hours:1"),
            fleet.runner("config.get keep_jobs_seconds"),
            fleet.runner("config.get no 3")
        ],
        [17, 86_400, 3]
    );
    assert_eq!(
        [fleet.runner("config.get shop:token"), fleet.runner("sdb.get sdb://file/token")],
        ["swordfish-42"; 2]
    );
    assert_eq!(fleet.runner("sdb.get_or_set_hash sdb://env/NEW length=3 chars=x"), "xxx");
    assert_eq!(fleet.runner("sdb.set sdb://env/NEW value"), "value");
    assert_eq!(fleet.runner("jobs.list_jobs"), json!({}));

    for line in ["deploys last '{n: 1}'", "deploys/web/eu a 2", "deploys2 b 3"] {
        fleet.run(&format!("cache.store {line}")).exits(0);
    }
    assert_eq!(
        [fleet.runner("cache.fetch deploys last"), fleet.runner("cache.list deploys")],
        [json!({"n": 1}), json!(["last", "web"])]
    );
    assert_eq!(
        [
            fleet.runner("cache.flush deploys last"),
            fleet.runner("cache.flush deploys"),
            fleet.runner("cache.flush deploys")
        ],
        [true, true, false]
    );
    assert_eq!(
        [fleet.runner("cache.fetch deploys/web/eu a"), fleet.runner("cache.fetch deploys2 b")],
        [json!({}), json!(3)]
    );
    fleet.run("cache.flush grains").exits(1).says("the master's own");
}

#[test]
fn tables_and_pprint_are_salts() {
    let scratch = Scratch::new();
    scratch.call("--versions-report").exits(0).says("salar: ").says("Salt: 3008");
    scratch.call("--out table test.ping").exits(0).says("True");
    scratch.write(
        "conf/grains",
        &format!(
            "rows: [{{host_name: web, up: True}}, {{host_name: database1, up: 3}}]\nwords: [a, {}]",
            "x".repeat(70)
        ),
    );
    for line in
        ["table grains.get rows", "table grains.item words", "pprint grains.item rows words"]
            .into_iter()
            .filter(|_| is_offered())
    {
        let salts = scratch.finish(scratch.command(
            Make::Salt.programs().join("salt-call"),
            &format!("--local -c conf --out {line}"),
        ));
        assert_eq!(scratch.call(&format!("--out {line}")).stdout, salts.exits(0).stdout);
    }
}

#[test]
fn a_bank_moves_from_salts_cache_and_back() {
    let fleet = Fleet::plan(Make::Salar, "");
    std::fs::create_dir_all(fleet.path("master/var/cache/salt/master/proc")).unwrap();
    let salt = |line: &str| {
        let line = format!("--out json {line}");
        let ran = fleet.finish(fleet.program(Make::Salt, "salt-run", "master", &line));
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()
    };
    salt("cache.store deploys last '{n: 1}'");
    salt("cache.store deploys/web é.1 '[2]'");
    let both = json!({"copied": ["deploys/last", "deploys/web/é.1"], "kept": []});
    assert_eq!(fleet.runner("cache.migrate bank=deploys dry_run=True"), both);
    assert_eq!(fleet.runner("cache.list deploys"), json!([]));
    assert_eq!(fleet.runner("cache.migrate bank=deploys"), both);
    assert_eq!(fleet.runner("cache.fetch deploys/web é.1"), json!([2]));

    fleet.run("cache.store deploys last newer").exits(0);
    fleet.run("cache.store deploys/db first 3").exits(0);
    assert_eq!(
        fleet.runner("cache.migrate bank=deploys"),
        json!({"copied": [], "kept": ["deploys/last"]})
    );
    fleet.run("cache.migrate job_store localfs deploys overwrite=True").exits(0);
    assert_eq!(
        [salt("cache.fetch deploys last"), salt("cache.fetch deploys/db first")],
        [json!("newer"), json!(3)]
    );

    fleet.run("cache.store odd/../.. key 1").exits(0);
    fleet.run("cache.migrate job_store bank=odd").exits(1).says("cannot name a file");
    fleet.run("cache.migrate bank=none").exits(1).says("nothing in the bank");
    fleet.run("cache.migrate localfs redis deploys").exits(1).says("neither `localfs` nor");
}

#[test]
fn an_installed_salt_reads_the_cache_of_salt_cloud() {
    let python = format!("python_interpreter: {}/python\n", Make::Salt.programs().display());
    let fleet = Fleet::plan(Make::Salar, &python);
    fleet.write(
        "master/etc/cloud",
        "update_cachedir: True\nroot_dir: @BASE@/master\ncachedir: /cloud",
    );
    let node = fleet.path("master/cloud/active/ec2/east/web1.p");
    std::fs::create_dir_all(node.parent().unwrap()).unwrap();
    std::fs::write(node, b"\x81\xa2id\x07").unwrap();
    assert_eq!(fleet.runner("cache.cloud 'web*'"), json!({"web1": {"id": 7, "provider": "east"}}));

    fleet.run("cache.clear_cloud").exits(1).says("has no function");
}
