//! The same work in every pairing of salar and Salt, and each taking the other's place.

use serde_json::{Value, json};

use super::rig::{Fleet, Make};
use crate::lab::eventually;

fn plant_tree(fleet: &Fleet) {
    fleet.write("pillar/top.sls", "base: {'*': [site]}");
    fleet.write("pillar/site.sls", "greeting: hello {{ opts.id }} on {{ grains.kernel }}\nmine_functions: {test.echo: [mined]}");
    fleet.write("states/top.sls", "base: {'*': [web]}");
    fleet.write("states/web/map.jinja", "{% set home = '@ROOT@/' ~ grains.id %}");
    fleet.write("states/web/page.jinja", "{{ pillar.greeting }}\n");
    fleet
        .write("states/web/tree/a/one", "1")
        .write("states/web/tree/two", "2")
        .write("states/web/treehouse/no", "");
    fleet.write_bytes(
        "states/web/large",
        &(0..2_500_000_u32).map(|n| (n % 251) as u8).collect::<Vec<_>>(),
    );
    fleet.write(
        "states/web/init.sls",
        "{% from 'web/map.jinja' import home %}
{{ home }}/page: {file.managed: [source: 'salt://web/page.jinja', template: jinja, makedirs: True]}
{{ home }}/large: {file.managed: [source: 'salt://web/large']}
{{ home }}/tree: {file.recurse: [source: 'salt://web/tree']}",
    );
}

fn changed_states(run: &Value) -> usize {
    let states = run.as_object().unwrap_or_else(|| panic!("{run}")).values();
    states
        .inspect(|state| assert_eq!(state["result"], true, "{state}"))
        .filter(|state| state["changes"] != json!({}))
        .count()
}

fn exercise(master: Make, minions: &[(&str, Make)]) -> Fleet {
    let mut fleet = Fleet::plan(master, "");
    plant_tree(&fleet);
    fleet.start_master();
    minions.iter().for_each(|(id, make)| fleet.add_minion(id, *make, "grains: {role: web}"));
    minions.iter().for_each(|(id, _)| fleet.await_minion(id));
    let all = |value: &dyn Fn(&str) -> Value| {
        minions.iter().map(|(id, _)| (*id, value(id))).collect::<Value>()
    };

    assert_eq!(fleet.ask("'*' test.ping"), all(&|_| json!(true)));
    assert_eq!(fleet.ask("-G role:web grains.get id"), all(&|id| json!(id)));
    let pillar =
        fleet.ask("'*' slsutil.renderer string='{{ pillar.greeting }}' default_renderer=jinja");
    assert_eq!(pillar, all(&|id| json!(format!("hello {id} on Linux"))));

    let (first, second) = (fleet.ask("'*' state.apply"), fleet.ask("'*' state.apply"));
    for (id, _) in minions {
        assert_eq!((changed_states(&first[id]), changed_states(&second[id])), (3, 0));
        assert_eq!(fleet.read(&format!("root/{id}/page")), format!("hello {id} on Linux\n"));
        assert_eq!(fleet.read(&format!("root/{id}/tree/a/one")), "1");
        assert_eq!(std::fs::read_dir(fleet.path(&format!("root/{id}/tree"))).unwrap().count(), 2);
        let large = |path: &str| std::fs::read(fleet.path(path)).unwrap();
        assert!(large(&format!("root/{id}/large")) == large("states/web/large"));
    }
    // Salt 3008 drops a minion's first entries.
    eventually("the mine is fed", || {
        fleet.ask("'*' mine.update");
        fleet.ask("'*' mine.get '*' test.echo") == all(&|_| all(&|_| json!("mined")))
            || master == Make::Salt
    });

    // It outlasts the timeout, so the minion must say that it still runs.
    assert_eq!(fleet.ask("-t 1 '*' test.sleep 4"), all(&|_| json!(true)));

    // Taking a key away changes the publish key. The very next job must not be lost.
    let known = fleet.read(&format!("master/etc/salt/pki/master/minions/{}", minions[0].0));
    fleet.write("master/etc/salt/pki/master/minions/former", &known);
    fleet.key("-y -d former").exits(0);
    if master == Make::Salt {
        eventually("Salt rotates its key", || {
            !fleet.path("master/var/cache/salt/master/.dfn").exists()
        });
    }
    let sign_ins = |fleet: &Fleet| fleet.log("master").matches("a minion signed in").count();
    let before = sign_ins(&fleet);
    assert_eq!(fleet.ask("'*' test.echo rotated"), all(&|_| json!("rotated")));
    assert!(master == Make::Salt || sign_ins(&fleet) >= before + minions.len());

    fleet.stop("master");
    fleet.start_master();
    minions.iter().for_each(|(id, _)| fleet.await_minion(id));
    assert_eq!(fleet.ask("-G role:web test.echo back"), all(&|_| json!("back")));
    fleet
}

#[test]
fn salar_with_salar() {
    exercise(Make::Salar, &[("one", Make::Salar), ("two", Make::Salar)]);
}

/// With no way to accept a new key, an answer shows that the old one is in use.
fn forbid_new_keys(fleet: &Fleet) {
    fleet.write("master/etc/master.d/test.conf", "auto_accept: False");
}

#[test]
fn a_salar_minion_under_salt_and_then_salar_in_salts_place() {
    let mut fleet = exercise(Make::Salt, &[("one", Make::Salar)]);
    fleet.call_as("one", "--out json pillar.get greeting unmask=True").exits(0).says("hello one");
    fleet.write("pillar/site.sls", "resources: {dummy: {resource_ids: [d1, d2]}}\nport: 80");
    fleet
        .write("states/top.sls", "base: {'d*': [packages], one: [web]}")
        .write("states/web/init.sls", "own: test.nop");
    fleet.write("states/packages.sls", "vim{{ pillar.port }}: pkg.installed");
    fleet.ask("one saltutil.refresh_pillar");
    assert_eq!(fleet.pinged("'*'"), "d1 d2 one");
    assert_eq!(fleet.pinged("-C T@dummy:d2"), "d2");
    assert_eq!(fleet.pinged("-G dummy_grain_1:one"), "d1 d2");
    assert_eq!(changed_states(&fleet.ask("d1 state.apply")["d1"]), 1);
    let merged = fleet.ask("'*' state.apply");
    assert_eq!(
        (
            merged.as_object().unwrap().len(),
            merged["one"].as_object().unwrap().len(),
            changed_states(&merged["one"])
        ),
        (1, 3, 1)
    );

    let stand_in = |fleet: &mut Fleet, make| {
        fleet.stop("master");
        fleet.make = make;
        fleet.start_master();
    };
    forbid_new_keys(&fleet);
    fleet.stop("one");
    stand_in(&mut fleet, Make::Salar);
    assert_eq!(
        fleet.runner("cache.grains one")["one"]["role"],
        "web",
        "Salt's cache is taken over"
    );
    fleet.start("one", Make::Salar, "salt-minion");
    fleet.await_minion("one");

    // And back, where a master that does not sign its jobs is not obeyed.
    fleet.write("master/etc/master.d/unsigned.conf", "sign_pub_messages: False");
    stand_in(&mut fleet, Make::Salt);
    eventually("the job is refused", || {
        fleet.exec("--async one cmd.run 'touch @ROOT@/obeyed'");
        fleet.log("one").contains("the master did not sign it")
    });
    assert!(!fleet.path("root/obeyed").exists());
}

#[test]
fn salt_minions_under_salar_and_then_salar_in_their_place() {
    let mut fleet = exercise(Make::Salar, &[("new", Make::Salt), ("old", Make::Salt3006)]);
    fleet.finish(fleet.program(Make::Salt, "salt-call", "new", "state.apply --out json")).exits(0);
    assert_eq!(
        fleet
            .runner("jobs.last_run function=state.apply")
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()["Target"],
        json!(["new"])
    );

    forbid_new_keys(&fleet);
    fleet.stop("master");
    fleet.start_master();
    for id in ["new", "old"] {
        fleet.stop(id);
        fleet.start(id, Make::Salar, "salt-minion");
        fleet.await_minion(id);
        assert_eq!(changed_states(&fleet.ask(&format!("{id} state.apply"))[id]), 0);
    }
    assert_eq!(
        fleet.key("-L").stdout,
        "Accepted Keys:\nnew\nold\nDenied Keys:\nUnaccepted Keys:\nRejected Keys:\n"
    );
    let fingers = |make| {
        fleet.finish(fleet.program(make, "salt-key", "master", "-f 'new,old,master.pub'")).stdout
    };
    assert_eq!(fingers(Make::Salar), fingers(Make::Salt3006));
}
