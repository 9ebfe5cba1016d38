//! `salar exec` and `salar run`.

use serde_json::json;

use super::rig::{Daemon, Fleet, Make, WAITING_JOB, kill};
use crate::lab::eventually;

#[test]
fn every_kind_of_target_selects() {
    let mut fleet = Fleet::plan(Make::Salar, "nodegroups: {back: 'db* or N@first', first: [web1]}");
    fleet
        .write("pillar/top.sls", "base: {web2: [tier]}")
        .write("pillar/tier.sls", "app: {tier: gold}");
    fleet.start_master();
    for (id, grains) in [
        ("web1", "{ipv4: [10.1.0.5], role: front}"),
        ("web2", "{ipv4: [10.2.0.5], role: front}"),
        ("db1", "{ipv4: [], role: store}"),
    ] {
        fleet.add_minion(id, Make::Salar, &format!("grains: {grains}"));
    }
    ["web1", "web2", "db1"].into_iter().for_each(|id| fleet.await_minion(id));
    for (target, expected) in [
        ("'web?'", "web1 web2"),
        ("-L db1,web2", "db1 web2"),
        ("-E '.*1$'", "db1 web1"),
        ("-G role:st*", "db1"),
        ("-G --delimiter % role%front", "web1 web2"),
        ("-P 'role:(store|none)'", "db1"),
        ("-I app:tier:gold", "web2"),
        ("-J 'app:tier:g.ld'", "web2"),
        ("-S 10.1.0.0/16", "web1"),
        ("-N back", "db1 web1"),
        ("-C 'N@back and not G@role:front'", "db1"),
    ] {
        assert_eq!(fleet.pinged(target), expected, "{target}");
    }
    assert_eq!(fleet.exec("--preview-target 'web*'").exits(0).stdout, "- web1\n- web2\n");
    for target in ["nobody", "-L nobody", "--async nobody", "-b 1 nobody"] {
        fleet.exec(&format!("{target} test.ping")).exits(2).says("No minions matched");
    }
    fleet
        .exec("-L db1,nobody test.ping")
        .exits(1)
        .says("db1:\n    True")
        .says("nobody:\n    Minion did not return. [Not connected]");
    fleet.exec("-N missing test.ping").exits(1).says("no node group `missing`");
    fleet.exec("-C 'web1 and' test.ping").exits(1).says("ends where a target should be");

    // A grain that a job sets counts for the next one.
    fleet.exec("db1 grains.setval rack 7").exits(0);
    assert_eq!(fleet.pinged("-G rack:7"), "db1");
}

#[test]
fn returns_print_as_salt_prints_them() {
    let fleet = Fleet::of(&["a", "b"]);
    assert_eq!(fleet.exec("a test.ping").exits(0).stdout, "a:\n    True\n");
    assert_eq!(
        fleet.exec("-s --out json --out-indent=-1 '*' test.echo 1").stdout,
        "{\"a\": 1, \"b\": 1}\n"
    );
    assert_eq!(
        fleet.ask("a test.arg 1 '[x]' k=v")["a"],
        json!({"args": [1, ["x"]], "kwargs": {"k": "v"}})
    );
    assert_eq!(
        fleet.ask("a test.echo,test.ping,grains.get hi,,id")["a"],
        json!({"test.echo": "hi", "test.ping": true, "grains.get": "a"})
    );
    fleet.exec("a test.ping,cmd.run ,false").exits(1);
    fleet.exec("a test.pong").exits(1).says("'test.pong' is not available.").says("test.ping");
    fleet.exec("a test.echo nope=1").exits(1).says("ERROR: `test.echo`");
    fleet
        .exec("a state.single test.fail_without_changes x")
        .exits(1)
        .says("Summary for a")
        .says("non-zero exit code");
    fleet.exec("a state.apply nope").exits(1).says("Data failed to compile");
    let summary = fleet.exec("-v --summary '*' cmd.run 'test {{ grains.id }} = a' template=jinja");
    summary
        .exits(1)
        .says("Executing job with jid 2")
        .says("# of minions returned: 2\n")
        .says("with errors: 1\nMinions with failures: b\n");
    fleet.exec("-p '*' test.ping").says("2/2 returned");
    assert_eq!(fleet.ask("--subset 1 '*' test.ping").as_object().unwrap().len(), 1);

    fleet.salar("link bin").exits(0);
    fleet
        .finish(fleet.command(fleet.path("bin/salt"), "-c master/etc a test.ping"))
        .exits(0)
        .says("True");
    fleet
        .finish(fleet.command(fleet.path("bin/salt-run"), "-c master/etc manage.up"))
        .exits(0)
        .says("- a\n- b\n");
}

#[test]
fn a_batch_keeps_to_its_size_and_stops_at_a_failure() {
    let fleet = Fleet::of(&["a", "b", "c"]);
    // A second minion at the same time would find the folder there.
    fleet
        .exec("-b 1 '*' cmd.run 'mkdir @ROOT@/busy && sleep 0.2 && rmdir @ROOT@/busy'")
        .exits(0)
        .says("Executing run on ['c']");
    fleet.exec("-b 67% '*' test.ping").exits(0).says("Executing run on ['a', 'b']");
    fleet
        .exec("-b 1 --failhard '*' cmd.run 'echo >>@ROOT@/ran; exit 3'")
        .exits(3)
        .says("c:\n    Minion did not return")
        .says("was not sent");
    assert_eq!(fleet.read("root/ran"), "\n");
    fleet.exec("-b 0 '*' test.ping").exits(2).says("not a batch size");
}

#[test]
fn a_silent_minion_is_offline_still_running_or_lost() {
    let mut fleet = Fleet::of(&["gone", "slow"]);
    assert!(fleet.stop("gone").success());
    fleet.write("master/etc/master.d/test.conf", "gather_job_timeout: 1");
    fleet
        .exec("-t 0.2 gone test.ping")
        .exits(1)
        .says("Minion did not return. [No response]")
        .says("offline");
    assert_eq!(fleet.runner("manage.status timeout=3"), json!({"up": ["slow"], "down": ["gone"]}));
    fleet.write("master/etc/master.d/test.conf", "");

    fleet.write("wait/log", "");
    let mut waiting = Daemon::start(
        fleet.program(Make::Salar, "salt", "master", &format!("-t 0.2 slow {WAITING_JOB}")),
        fleet.path("wait/log"),
    );
    fleet.await_log("wait", "slow is still running");
    let active = fleet.runner("-t 2 jobs.active");
    let job =
        active.as_object().unwrap().values().find(|job| job["Function"] == "cmd.run").unwrap();

    // With its minion and its record gone too, nobody is left to report the job's death.
    waiting.signal("STOP");
    fleet.stop("slow");
    kill("KILL", &format!("-{}", job["Running"][0]["slow"]));
    std::fs::remove_dir_all(fleet.path("slow/var/cache/salt/minion/salar/running.v1")).unwrap();
    fleet.start("slow", Make::Salar, "salt-minion");
    fleet.await_minion("slow");
    waiting.signal("CONT");
    assert_eq!(waiting.0.wait().unwrap().code(), Some(1));
    assert!(fleet.log("wait").contains("The job is lost"), "{}", fleet.log("wait"));
}

#[test]
fn jobs_survive_a_restart_and_expire() {
    let mut fleet = Fleet::of(&["a"]);
    let jid = fleet.send("--metadata '{ticket: 7}' a test.echo kept");
    assert_eq!(fleet.await_return(&jid, "a"), "kept");
    assert!(fleet.stop("master").success());
    assert_eq!(fleet.runner(&format!("jobs.lookup_jid {jid}")), json!({"a": "kept"}));
    fleet.exec("a test.ping").exits(1).says("no salar master runs");

    fleet.start_master();
    let listed = &fleet.runner("jobs.list_jobs search_function='test.e*' search_metadata='{ticket: 7}' start_time=2020-01-01")[&jid];
    assert_eq!(
        [&listed["Function"], &listed["Arguments"], &listed["Target"]],
        [&json!("test.echo"), &json!(["kept"]), &json!("a")]
    );
    assert_eq!(fleet.runner("jobs.list_jobs end_time=2020-01-01"), json!({}));
    assert_eq!(fleet.runner(&format!("jobs.exit_success {jid}")), json!({"a": true}));

    fleet.stop("master");
    fleet.write("master/etc/master.d/test.conf", "keep_jobs_seconds: 1");
    fleet.start_master();
    eventually("the job expires", || {
        fleet.runner(&format!("jobs.list_job {jid}"))["Error"].is_string()
    });
}

#[test]
fn runners_show_what_the_master_knows() {
    let fleet = Fleet::plan(Make::Salar, "");
    fleet.write("pillar/top.sls", "base: {'*': [all], 'kernel:Linux': [{match: grain}, own]}");
    fleet
        .write("pillar/all.sls", "mine_functions: {name: {mine_function: grains.get, key: id}}")
        .write("pillar/own.sls", "me: {{ grains.id }}");
    fleet.write("states/web/init.sls", "");
    let fleet = fleet.with(&["a"]);
    eventually("the mine is fed at the start", || {
        fleet.runner("mine.get '*' name") == json!({"a": "a"})
    });
    assert_eq!(fleet.runner("pillar.show_pillar a")["me"], "a");
    assert_eq!(fleet.runner("pillar.show_top a"), json!({"base": ["all", "own"]}));
    assert_eq!(fleet.runner("pillar.show_top stranger"), json!({"base": ["all"]}));
    assert_eq!(fleet.runner("cache.pillar a")["a"]["me"], "a");
    assert_eq!(fleet.runner("cache.clear_all a"), true);
    assert_eq!(
        [fleet.runner("cache.grains a"), fleet.runner("cache.mine a")],
        [json!({"a": {}}), json!({"a": {}})]
    );
    assert_eq!(fleet.runner("mine.update a"), json!({"a": true}));
    assert_eq!(fleet.runner("fileserver.file_list"), json!(["web/init.sls"]));
    assert_eq!(fleet.runner("fileserver.dir_list"), json!([".", "web"]));
    assert_eq!(fleet.runner("manage.versions")["Up to date"], json!({"a": "3008.4"}));
    fleet.run("manage.upp").exits(1).says("manage.up");
    fleet.run("-d jobs.lookup_jid").exits(0).says("missing");
}

#[test]
fn a_setting_that_salar_lacks_is_named() {
    let mut fleet =
        Fleet::plan(Make::Salar, "ping_on_rotate: True\nopen_mode: False\nmy_own_key: 1");
    fleet.start_master();
    fleet
        .finish(fleet.program(Make::Salar, "salt-master", "master", ""))
        .exits(1)
        .says("a master already runs");
    let log = fleet.log("master");
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("salar lacks")).collect();
    assert!(
        matches!(warnings[..], [only] if only.contains("test.conf:1") && only.contains("`ping_on_rotate`")),
        "{log}"
    );
    for setting in [
        "fips_mode: True",
        "transport: tcp",
        "module_executors: [transactional_update, direct_call]",
        "publisher_acl_blacklist: {user: [x]}",
        "fileserver_ignoresymlinks: True",
    ] {
        fleet.write("master/etc/master.d/test.conf", setting);
        fleet
            .finish(fleet.program(Make::Salar, "salt-master", "master", ""))
            .exits(1)
            .says(setting.split(':').next().unwrap())
            .says("test.conf:1");
    }
}

#[test]
fn daemons_are_quiet_by_default_and_log_to_their_files() {
    let mut fleet = Fleet::plan(Make::Salar, "log_level_logfile: info");
    fleet.configure_minion("a", "");
    for (name, program) in [("master", "salt-master"), ("a", "salt-minion")] {
        let daemon = Daemon::start(
            fleet.program(Make::Salar, program, name, ""),
            fleet.path(&format!("{name}/log")),
        );
        fleet.daemons.insert(name.into(), daemon);
    }
    fleet.await_minion("a");
    assert_eq!(fleet.read("a/var/run/salt-minion.pid"), fleet.daemons["a"].0.id().to_string());
    assert!(fleet.stop("a").success() && !fleet.path("a/var/run/salt-minion.pid").exists());
    assert!(
        fleet
            .read("master/var/log/salt/master")
            .contains("level=info msg=\"a minion signed in\" id=a key=accept\n")
    );
    assert!(!fleet.log("master").contains("level=info"));
}

#[test]
fn a_search_of_the_jobs_goes_through_more_than_one_page() {
    let fleet = Fleet::of(&["a"]);
    let first = fleet.send("a test.arg first");
    let jids: Vec<_> = (0..20).map(|number| fleet.send(&format!("a test.echo {number}"))).collect();
    let listed = |search: &str| -> Vec<String> {
        let jobs = fleet.runner(&format!("jobs.list_jobs search_function={search}"));
        jobs.as_object().unwrap().keys().cloned().collect()
    };
    assert_eq!(listed("test.echo"), jids);
    assert_eq!(listed("test.arg"), [first]);
}
