//! A master above, and below it `low`, which has a syndic and the minion `leaf`.

use salar_data::{list, map};
use serde_json::json;

use super::rig::{Daemon, Fleet, Make, WAITING_JOB, free_port};
use super::shared_store::start_postgres;
use super::stranger::Stranger;
use crate::lab::eventually;

struct Tiers {
    fleet: Fleet,
    low_port: u16,
}

impl Tiers {
    /// `above` and `below` are added to the settings of the two masters.
    fn new([top, syndic, low]: [Make; 3], above: &str, below: &str) -> Self {
        let mut fleet = Fleet::plan(top, &format!("order_masters: True\nsyndics: [low]\n{above}"));
        let database = free_port();
        let below = below.replace(
            "@DATABASE@",
            &format!("postgresql://salar:hunter2@127.0.0.1:{database}/postgres"),
        );
        if below.contains("postgresql") {
            start_postgres(&mut fleet, database, "");
        }
        let link = format!("syndic_master: 127.0.0.1\nsyndic_master_port: {}\n{below}", fleet.port);
        let low_port = fleet.configure_master("low", &link);
        // Salt's syndic takes this port from its settings, and not from the higher master.
        let settings = fleet.read("master/etc/master");
        fleet.configure_minion(
            "low",
            settings.lines().find(|line| line.starts_with("publish_port")).unwrap(),
        );
        fleet.start_master();
        fleet.make = low;
        fleet.start_another_master("low", low_port);
        fleet.add_minion("leaf", Make::Salar, &format!("master_port: {low_port}"));
        fleet.await_minion_of("low", "leaf");
        fleet.make = top;
        let mut tiers = Self { fleet, low_port };
        tiers.start_syndic(syndic);
        tiers
    }

    fn start_syndic(&mut self, make: Make) {
        let command = self.fleet.program(make, "salt-syndic", "low", "-l info");
        self.fleet.write("syndic/log", "");
        let daemon = Daemon::start(command, self.fleet.path("syndic/log"));
        self.fleet.daemons.insert("syndic".into(), daemon);
        eventually("the leaf answers through the syndic", || {
            self.fleet.exec("leaf test.ping").stdout.contains("True")
        });
    }

    /// Checks what works through a syndic of any make.
    fn run_jobs(&self) {
        let fleet = &self.fleet;
        fleet.write("states/main.sls", "one: test.succeed_with_changes");
        assert_eq!(fleet.ask("'le*' test.echo hello"), json!({"leaf": "hello"}));
        fleet.exec("-G id:leaf state.apply main").exits(0).says("Succeeded: 1");
        assert_eq!(fleet.ask("-L leaf cmd.retcode 'exit 3'"), json!({"leaf": 3}));
        let jid = fleet.send("leaf test.echo kept");
        assert_eq!(fleet.await_return(&jid, "leaf"), "kept");
    }
}

#[test]
fn jobs_events_and_secrets_pass_through_a_syndic() {
    let mut tiers = Tiers::new([Make::Salar; 3], "", "publisher_acl_blacklist: {modules: [pkg]}");
    tiers.run_jobs();
    let fleet = &mut tiers.fleet;
    fleet.add_minion("near", Make::Salar, "");
    fleet.await_minion("near");
    assert_eq!(fleet.pinged("'*'"), "leaf near");
    assert_eq!(fleet.pinged("-b 1 '*'"), "leaf near");
    fleet.exec("nobody test.ping").exits(2);
    fleet.exec("-L leaf,nobody test.ping").exits(1).says("True").says("[Not connected]");
    fleet.exec("-t 0.3 leaf test.sleep 2").exits(0).says("leaf is still running");
    fleet.exec("-p leaf state.apply main").exits(0).says("leaf: 1/1 one");
    fleet.exec("leaf pkg.version x").exits(1).says("the syndic did not pass the job on");

    fleet.watch_events();
    fleet.exec("leaf event.send shop/ready").exits(0);
    assert_eq!(fleet.await_event("syndic/low/shop/ready")["id"], "leaf");
    assert_eq!(fleet.await_event("shop/ready")["id"], "leaf");

    fleet.write("pillar/top.sls", "base: {leaf: [p]}").write("pillar/p.sls", "password: swordfish");
    fleet.exec("leaf saltutil.refresh_pillar").exits(0);
    fleet.exec("leaf pillar.get password unmask=True").exits(0).says("swordfish");
    let jid = fleet.send("leaf pillar.get password unmask=True");
    assert!(!fleet.await_return(&jid, "leaf").to_string().contains("swordfish"));
    assert!(!fleet.log("events").contains("swordfish"));
}

#[test]
fn a_return_outlasts_the_syndic_and_both_masters() {
    outlast_restarts("");
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_return_waits_for_the_syndic_in_postgresql() {
    outlast_restarts("job_store: '@DATABASE@'");
}

fn outlast_restarts(below: &str) {
    let mut tiers = Tiers::new([Make::Salar; 3], "", below);
    let jid = tiers.fleet.send(&format!("leaf {WAITING_JOB}"));
    tiers.fleet.await_file("began");
    tiers.fleet.stop("syndic");
    tiers.fleet.stop("master");
    tiers.fleet.write("go", "");
    let lookup = format!("jobs.lookup_jid {jid}");
    let fleet = &mut tiers.fleet;
    eventually("the lower master has the return", || {
        fleet.finish(fleet.program(Make::Salar, "salt-run", "low", &lookup)).stdout.contains("done")
    });
    fleet.stop("low");
    fleet.start_another_master("low", tiers.low_port);
    fleet.start_master();
    fleet.await_minion_of("low", "leaf");
    tiers.start_syndic(Make::Salar);
    assert_eq!(tiers.fleet.await_return(&jid, "leaf"), "done");
}

#[test]
fn only_a_named_syndic_speaks_and_never_for_a_minion_of_the_master() {
    let mut fleet = Fleet::plan(Make::Salar, "order_masters: True\nsyndics: [low]").with(&[]);
    let [low, odd, _near] = ["low", "odd", "near"].map(|id| Stranger::signed_in(&fleet, id));
    fleet.watch_events();
    let returns = |jid: &str, id: &str| {
        let of_job =
            map! { "jid" => jid, "return" => map! { id => map! { "return" => "forged" } } };
        map! { "cmd" => "_syndic_return", "load" => list![of_job] }
    };
    let event = |sender: &str, tag: &str, id: &str| {
        let event =
            map! { "tag" => tag, "data" => map! { "id" => id, "minions" => list!["leaf"] } };
        map! { "cmd" => "_minion_event", "pretag" => format!("syndic/{sender}"), "events" => list![event] }
    };
    let (to_all, to_one) = (fleet.send("'*' test.ping"), fleet.send("near test.ping"));
    assert!(odd.refusal(returns(&to_all, "leaf")).contains("not among its `syndics`"));
    assert!(odd.refusal(event("odd", "x", "leaf")).contains("not among its `syndics`"));
    assert!(odd.refusal(event("low", "x", "leaf")).contains("may not send"));
    low.ask(returns(&to_all, "near"));
    low.ask(returns(&to_all, "../leaf"));
    low.ask(returns(&to_all, "leaf"));
    low.ask(event("low", &format!("salt/job/{to_one}/new"), "leaf"));
    low.ask(returns(&to_one, "leaf"));
    assert_eq!(fleet.runner(&format!("jobs.lookup_jid {to_all}")), json!({"leaf": "forged"}));
    assert_eq!(fleet.runner(&format!("jobs.lookup_jid {to_one}")), json!({}));

    low.ask(event("low", "salt/minion/near/start", "near"));
    low.ask(event("low", "salt/key", "leaf"));
    fleet.await_event("syndic/low/salt/key");
    assert_eq!(fleet.await_event("syndic/low/salt/minion/near/start")["id"], "low");
    low.ask(event("low", "last", "leaf"));
    fleet.await_event("last");
    assert!(
        fleet.events("salt/minion/near/start").is_empty() && fleet.events("salt/key").is_empty()
    );

    let plain = Fleet::plan(Make::Salar, "syndics: [low]").with(&[]);
    assert!(
        Stranger::signed_in(&plain, "low").refusal(returns("1", "leaf")).contains("`order_masters")
    );
    plain.configure_minion("master", "");
    plain
        .finish(plain.program(Make::Salar, "salt-syndic", "master", ""))
        .exits(1)
        .says("`syndic_master`");
}

#[test]
#[ignore = "dev/test full runs it"]
fn salars_syndic_serves_a_salt_master_and_keeps_to_its_rules() {
    let above = "syndic_wait: 2\nsharedsecret: word\nexternal_auth: {sharedsecret: {ann: [{'leaf': [test.echo]}, {other: [cmd.run]}]}}";
    let tiers = Tiers::new([Make::Salt, Make::Salar, Make::Salar], above, "");
    tiers.run_jobs();
    let as_ann = |line| {
        tiers.fleet.exec(&format!("-a sharedsecret --username ann --password word leaf {line}"))
    };
    as_ann("test.echo allowed").says("allowed");
    as_ann("cmd.run 'touch @ROOT@/ran'").says("may not call `cmd.run`");
    assert!(!tiers.fleet.path("root/ran").exists());
}

/// The syndic of Salt 3008.4 hangs at its start, also below a Salt master.
#[test]
#[ignore = "dev/test full runs it"]
fn salts_syndic_serves_a_salar_master() {
    Tiers::new([Make::Salar, Make::Salt3006, Make::Salt3006], "", "").run_jobs();
}

#[test]
#[ignore = "dev/test full runs it"]
fn salts_syndic_runs_beside_a_salar_master() {
    Tiers::new([Make::Salar, Make::Salt3006, Make::Salar], "", "local_client_length_prefix: True")
        .run_jobs();
}
