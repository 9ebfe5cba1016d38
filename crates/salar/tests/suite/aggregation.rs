//! `aggregate` and `state_aggregate`, with apt.

use serde_json::{Value, json};

use crate::parity::stable;
use crate::twin::Twin;

const CASE: &str = "
-- minion --
state_aggregate: [pkg]
-- states/main.sls --
demo-a: {pkg.installed: [refresh: False]}
/case/between: file.directory
demo-b: {pkg.installed: [refresh: False, version: 1.0-1]}
dpkg: {pkg.installed: [refresh: False]}
two: {pkg.installed: [refresh: False, pkgs: [demo-c, demo-d]]}
guarded: {pkg.installed: [refresh: False, name: demo-e, onlyif: 'false']}
broken: test.fail_without_changes
blocked: {pkg.installed: [refresh: False, name: demo-f, require: [broken]]}
apart: {pkg.installed: [refresh: False, name: demo-g, aggregate: False]}
answer: {cmd.run: [name: 'true', onchanges: [pkg: demo-b]]}
silence: {cmd.run: [name: 'true', onchanges: [pkg: dpkg]]}
-- states/faulty.sls --
demo-h: {pkg.installed: [refresh: False]}
nowhere: {pkg.installed: [refresh: False]}
demo-i: {pkg.installed: [refresh: False]}
-- states/gone.sls --
demo-a: pkg.removed
demo-b: pkg.removed
-- states/saved.sls --
demo-a: pkg.purged
/case/saved: {file.copy: [source: /etc/demo-b.conf]}
demo-b: pkg.purged
-- states/versions.sls --
one: {pkg.installed: [name: demo-a, version: 1.0-1]}
two: {pkg.installed: [name: demo-a, version: 1.5-1]}
three: {pkg.installed: [pkgs: [demo-a: 1.0-1, demo-b]]}
-- states/guarded.sls --
demo-a: pkg.installed
old: {pkg.installed: [name: demo-b, version: 1.0-1, onlyif: 'true']}
new: {pkg.installed: [name: demo-b, version: 1.5-1]}
-- states/pinned.sls --
demo-a: pkg.installed
/etc/apt/preferences.d/demo: {file.managed: [contents: ['Package: demo-b', 'Pin: version 1.0-1', 'Pin-Priority: 999']]}
demo-b: pkg.installed
-- states/library.sls --
demo-a: pkg.installed
/case/first: file.directory
demo-library: {pkg.installed: [require: [file: /case/first]]}
demo-depends: pkg.installed
answer: {cmd.run: [name: 'true', onchanges: [pkg: demo-library]]}
-- states/partly.sls --
demo-a: pkg.installed
partly: {pkg.installed: [pkgs: [demo-c, demo-broken]]}
-- states/hooked.sls --
demo-a: pkg.installed
demo-b: pkg.installed
";

fn packages(state: &Value) -> Vec<&str> {
    state["changes"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn states_share_a_transaction_and_each_has_its_own_result() {
    let Some(twin) = Twin::start(CASE) else { return };
    twin.run("apt-get -qq update; : >/var/log/apt/history.log").exits(0);
    let transactions = || twin.run("grep -c ^Start-Date /var/log/apt/history.log").stdout;
    twin.call("state.apply main test=True");
    assert_eq!(transactions(), "0\n");

    let ran = twin.call("state.apply main");
    assert_eq!(transactions(), "2\n");
    for (id, changed) in [
        ("demo-a", &["demo-a"][..]),
        ("dpkg", &[]),
        ("two", &["demo-c", "demo-d"]),
        ("guarded", &[]),
        ("apart", &["demo-g"]),
        ("silence", &[]),
    ] {
        assert_eq!(
            (packages(&ran.state(id)), &ran.state(id)["result"]),
            (changed.into(), &json!(true))
        );
    }
    assert_eq!(ran.state("demo-b")["changes"], json!({"demo-b": {"old": "", "new": "1.0-1"}}));
    assert_eq!(ran.state("blocked")["result"], false);
    assert_eq!(ran.state("answer")["changes"]["retcode"], 0);
    twin.run("! dpkg -s demo-e && ! dpkg -s demo-f").exits(0);

    let ran = twin.call("state.apply gone");
    assert_eq!(transactions(), "3\n");
    ["demo-a", "demo-b"].iter().for_each(|id| assert_eq!(packages(&ran.state(id)), [*id]));

    let ran = twin.call("state.apply faulty");
    ["demo-h", "demo-i"].iter().for_each(|id| assert_eq!(packages(&ran.state(id)), [*id]));
    let results = ["demo-h", "nowhere", "demo-i"].map(|id| ran.state(id)["result"].clone());
    assert_eq!(results, [true, false, true]);
}

#[test]
fn aggregation_changes_no_outcome() {
    let Some(twin) = Twin::start(CASE) else { return };
    let afresh =
        "dpkg --purge --force-all demo-a demo-b demo-c demo-broken demo-library demo-depends
        rm -rf /etc/apt/preferences.d/demo /etc/apt/apt.conf.d/demo /case/saved /case/first";
    for (sls, preparation) in [
        ("saved", "apt-get -qq update; apt-get -qq install demo-a demo-b"),
        ("versions", ""),
        ("guarded", ""),
        ("pinned", ""),
        ("library", ""),
        ("partly", ""),
        ("hooked", r#"echo 'DPkg::Post-Invoke {"false";};' >/etc/apt/apt.conf.d/demo"#),
    ] {
        let [apart, together] = ["False", "True"].map(|setting| {
            let set =
                format!("sed -i 's/^state_aggregate.*/state_aggregate: {setting}/' conf/minion");
            twin.run(&format!("{set}; {afresh}; {preparation}")).exits(0);
            let mut states = stable(twin.call(&format!("state.apply {sls}")).returned());
            let mut all = states.as_object().unwrap().values();
            assert_eq!(all.all(|it| it["result"] == true), !["partly", "hooked"].contains(&sls));
            states.sort_all_objects();
            (states, twin.run("dpkg-query -W 'demo-*'").stdout)
        });
        assert_eq!(apart, together, "{sls}");
    }
}
