//! `peer` and `peer_run`.

use salar_data::map;
use serde_json::json;

use super::rig::{Fleet, Make};
use super::stranger::Stranger;

const RIGHTS: &str = "peer: {a: [test.arg, test.echo, shop.who], 'b|odd': [{ca: [test.ping]}]}\n\
    peer_run: {a: [match.compound_matches]}";
const WHO: &str = "def who(*args, **kwargs): return kwargs.get('__pub_id')";

/// Checks what `a` may ask of `ca`, whichever makes they and their master are.
fn ask_as_a_peer(fleet: &Fleet) {
    let ask = |line: &str| fleet.ask(&format!("a {line}"))["a"].clone();
    assert_eq!(ask("publish.publish ca test.echo hello timeout=60"), json!({"ca": "hello"}));
    assert_eq!(ask("publish.full_data ca test.echo hi timeout=60")["ca"]["ret"], "hi");
    let given = ask("publish.publish ca test.arg '[text, {k: v}, true, n=1]' timeout=60");
    assert_eq!(given["ca"]["args"], json!(["text", {"k": "v"}, true]), "{given}");
    assert_eq!(given["ca"]["kwargs"]["n"], 1);
    for forged in ["[]", "[__pub_id=root]", "[{__kwarg__: true, __pub_id: root}]"] {
        assert_eq!(
            ask(&format!("publish.publish ca shop.who '{forged}' timeout=60")),
            json!({"ca": "a"})
        );
    }
    assert_eq!(
        ask("publish.runner match.compound_matches '[c* and G@id:ca, ca]'"),
        json!({"res": "ca"})
    );
    assert_eq!(ask("publish.runner match.compound_matches '[c*, a]'"), json!({"res": false}));
    fleet.exec("a publish.publish ca cmd.run 'touch @ROOT@/ran'").exits(1);
    assert!(!fleet.path("root/ran").exists());
}

fn with_module(make: Make, settings: &str) -> Fleet {
    let fleet = Fleet::plan(make, settings);
    fleet.write("states/_modules/shop.py", WHO);
    fleet
}

#[test]
fn a_peer_runs_what_it_is_allowed_and_is_told_what_it_is_not() {
    let fleet = with_module(Make::Salar, RIGHTS).with(&["a", "a2", "b", "ca"]);
    ask_as_a_peer(&fleet);
    assert_eq!(fleet.ask("ca shop.who __pub_id=root")["ca"], json!(null));
    assert_eq!(fleet.ask("b publish.publish ca test.ping timeout=60")["b"], json!({"ca": true}));
    assert_eq!(fleet.ask("a publish.publish nobody test.echo x")["a"], json!({}));
    for (line, words) in [
        ("b publish.publish '*' test.ping", "`b` may not call `test.ping`"),
        ("b publish.publish ca test.ping,cmd.run", "may not call `cmd.run`"),
        ("a2 publish.publish ca test.echo x", "`a2` may not call"),
        ("a publish.publish ca test.echo x returner=syslog", "cannot name a returner"),
        ("a publish.publish ca test.echo,publish.publish", "none of `publish`"),
        ("a publish.publish ca test.echo x via_master=other", "not one of this minion's masters"),
        ("a publish.runner jobs.list_jobs", "`peer_run`, `a` may not call `jobs.list_jobs`"),
        ("b publish.runner match.compound_matches '[a, a]'", "`b` may not call"),
    ] {
        fleet.exec(line).exits(1).says(words);
    }
    fleet.call("publish.publish ca test.ping").exits(1).says("needs a master");

    // A dry run's template asks for real, and bytes stay bytes.
    fleet.write(
        "states/ask.sls",
        "{% set got = salt['publish.publish']('ca', 'test.arg', ['é'.encode('latin-1')], timeout=60) %}\n\
         {{ got.ca.args[0].decode('latin-1') }}: test.nop",
    );
    fleet.exec("a state.apply ask test=True").exits(0).says("ID: é");

    let jobs = fleet.runner("jobs.list_jobs search_function=shop.who");
    let (jid, _) =
        jobs.as_object().unwrap().iter().find(|(_, job)| job["User"] == "minion:a").unwrap();
    let refusal =
        Stranger::signed_in(&fleet, "odd").refusal(map! { "cmd" => "pub_ret", "jid" => jid });
    assert!(refusal.contains("has not asked"), "{refusal}");
}

#[test]
fn a_peer_gets_true_data_and_cannot_guess_pillar() {
    let settings = "peer: {a: [test.ping, pillar.get]}\npeer_run: {a: [match.*]}\njob_cache: False";
    let fleet = Fleet::plan(Make::Salar, settings);
    fleet.write("pillar/top.sls", "base: {b: [p]}").write("pillar/p.sls", "password: swordfish");
    let fleet = fleet.with(&["a", "b"]);
    let ask = |line: &str| fleet.ask(&format!("a {line}"))["a"].clone();
    let ping =
        |target| ask(&format!("publish.publish {target} test.ping tgt_type=pillar timeout=60"));
    assert_eq!((ping("password:swordfish"), ping("password:s*")), (json!({"b": true}), json!({})));
    let inverted = ask("publish.publish 'not I@password:s*' test.ping tgt_type=compound");
    assert!(inverted.to_string().contains("can follow `not`"), "{inverted}");
    assert_eq!(
        ask("publish.runner match.compound_matches '[I@password:s*, b]'"),
        json!({"res": false})
    );
    assert_eq!(
        ask("publish.publish b pillar.get '[password, unmask=True]' timeout=60"),
        json!({"b": "swordfish"})
    );
}

#[test]
fn salts_minions_are_peers_under_a_salar_master() {
    let mut fleet = with_module(Make::Salar, RIGHTS).with(&[]);
    for id in ["a", "ca"] {
        fleet.add_minion(id, Make::Salt, "");
    }
    ["a", "ca"].into_iter().for_each(|id| fleet.await_minion(id));
    fleet.exec("ca saltutil.sync_modules").exits(0);
    ask_as_a_peer(&fleet);
    fleet.exec("a publish.runner jobs.list_jobs").exits(1).says("may not call");
}

#[test]
fn salars_minions_are_peers_under_a_salt_master() {
    let fleet = with_module(Make::Salt, RIGHTS).with(&["a", "ca"]);
    ask_as_a_peer(&fleet);
    fleet.exec("a publish.publish ca cmd.run id").says("allow it in the master's `peer`");
}
