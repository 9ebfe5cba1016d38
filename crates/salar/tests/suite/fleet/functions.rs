//! The functions that signal a minion's jobs, edit its schedule, or reach its master.

use serde_json::{Value, json};

use super::rig::{Fleet, Make, WAITING_JOB};

#[test]
fn a_job_gets_the_signal_that_each_function_sends() {
    let fleet = Fleet::of(&["a"]);
    for (call, signal) in [
        ("saltutil.signal_job JID 9", 9),
        ("saltutil.term_job JID", 15),
        ("saltutil.term_all_jobs", 15),
    ] {
        let jid = fleet.send(&format!("a {WAITING_JOB}"));
        fleet.await_file("began");
        std::fs::remove_file(fleet.path("began")).unwrap();
        let ran = fleet.exec(&format!("a {}", call.replace("JID", &jid)));
        ran.exits(0).says(&format!("Signal {signal} sent to job {jid}"));
        let ended =
            if signal == 9 { "the job was ended by signal 9" } else { "the job was interrupted" };
        assert!(fleet.await_return(&jid, "a").to_string().contains(ended));
    }
    assert_eq!(fleet.ask("a saltutil.signal_job 1 15")["a"], "");
}

#[test]
fn the_schedule_is_edited_saved_and_read_again() {
    let fleet = Fleet::of(&["a"]);
    let ask = |line: &str| fleet.ask(&format!("a {line}"))["a"].clone();
    let changes = |line: &str| ask(line)["changes"].clone();
    ask("schedule.add leap function=test.ping cron='0 3 29 2 *' persist=False");
    assert_eq!(
        changes("schedule.modify leap cron='0 4 29 2 *' persist=False")["leap"]["new"]["cron"],
        "0 4 29 2 *"
    );
    assert_eq!(
        ask("schedule.job_status leap time_fmt='on %m/%d at %H'")["_next_fire_time"],
        "on 02/29 at 04"
    );

    assert_eq!(ask("schedule.save")["result"], true);
    assert!(fleet.read("a/etc/minion.d/_schedule.conf").contains("0 4 29 2 *"));
    assert_eq!(changes("schedule.purge persist=False"), json!({"leap": "removed"}));
    assert_eq!(ask("schedule.is_enabled leap"), json!({}));
    assert_eq!(ask("schedule.reload")["result"], true);
    assert_eq!(ask("schedule.is_enabled leap")["cron"], "0 4 29 2 *");

    assert_eq!(changes("schedule.disable_job leap"), json!({"leap": "disabled"}));
    assert_eq!(ask("schedule.is_enabled leap")["enabled"], false);
    assert_eq!(changes("schedule.enable_job leap"), json!({"leap": "enabled"}));
    assert_eq!(ask("schedule.is_enabled leap")["enabled"], true);
    assert_eq!(changes("schedule.disable"), json!({"schedule": "disabled"}));
    assert_eq!(ask("schedule.is_enabled"), false);
    assert_eq!(changes("schedule.enable"), json!({"schedule": "enabled"}));
    assert_eq!(ask("schedule.is_enabled"), true);
}

#[test]
fn a_minion_fires_events_and_refreshes_from_its_master() {
    let mut fleet = Fleet::of(&[]);
    fleet.watch_events();
    fleet.add_minion("a", Make::Salar, "");
    fleet.await_minion("a");
    let ask = |line: &str| -> Value { fleet.ask(&format!("a {line}"))["a"].clone() };
    assert_eq!(ask("event.fire_master '{n: 1}' shop/ready"), true);
    assert_eq!(fleet.await_event("shop/ready")["data"], json!({"n": 1}));

    fleet.write("pillar/top.sls", "base: {'*': [p]}");
    fleet.write("pillar/p.sls", "accepted: {{ salt.saltutil.wheel('key.list_all').minions }}");
    assert_eq!(ask("saltutil.refresh_modules"), true);
    assert_eq!(ask("pillar.get accepted unmask=True"), json!(["a"]));

    assert_eq!(ask("saltutil.sync_resources refresh=False"), json!([]));
    fleet.write("states/_modules/shop.py", "def name(): return 'shop'");
    assert_eq!(ask("saltutil.sync_all refresh=False")["modules"], json!(["modules.shop"]));
}
