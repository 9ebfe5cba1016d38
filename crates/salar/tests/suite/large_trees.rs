//! The short cuts for large trees and files give the results of the long way.

use serde_json::{Value, json};

use crate::scratch::{Ran, Scratch};

fn repeated(count: usize, line: &str) -> String {
    (0..count).map(|number| line.replace('#', &number.to_string()) + "\n").collect()
}

/// Returns the ids of the states that `wanted` picks, in the order of the run.
fn ids(ran: &Ran, wanted: impl Fn(&Value) -> bool) -> Vec<String> {
    let all = ran.returned();
    let mut states: Vec<_> = all.as_object().unwrap().values().filter(|it| wanted(it)).collect();
    states.sort_by_key(|state| state["__run_num__"].as_u64());
    states.iter().map(|state| state["__id__"].as_str().unwrap().into()).collect()
}

fn changed(ran: &Ran) -> Vec<String> {
    ids(ran, |state| state["changes"] != json!({}))
}

#[test]
fn a_requisite_on_many_states_orders_blocks_and_triggers_each() {
    for count in [3, 100] {
        let scratch = Scratch::with_main(
            "include: [many]
first: {test.succeed_with_changes: [watch_in: [sls: many]]}
broken: {test.fail_without_changes: [require_in: [test: 'm*2']]}
answer: {test.succeed_with_changes: [onchanges: [test: 'm*1', test: 'm*0'], order: first]}
blocked: {test.nop: [require: [test: 'm*']]}",
        );
        scratch.write("states/many.sls", &repeated(count, "m#: test.succeed_without_changes"));
        let ran = scratch.call("--out json state.apply main");
        let order = ids(&ran, |_| true);
        let place = |id: &str| order.iter().position(|other| other == id).unwrap();
        for number in 0..count {
            let (id, is_blocked) = (format!("m{number}"), number % 10 == 2);
            assert!(place("first") < place(&id) && place(&id) < place("blocked"), "{order:?}");
            assert_eq!(ran.state(&id)["result"], !is_blocked, "{id}");
            assert_eq!(ran.state(&id)["changes"] == json!({}), is_blocked, "{id}");
        }
        assert_ne!(ran.state("answer")["changes"], json!({}));
        assert_eq!(ran.state("blocked")["result"], false);

        scratch.write("states/top.sls", "base: {'*': [main]}");
        let lows = scratch.call("--out json state.show_lowstate").returned();
        let low = lows.as_array().unwrap().iter().find(|low| low["__id__"] == "m1").unwrap();
        assert_eq!(low["watch"], json!([{"test": "first"}]));
    }
}

#[test]
fn a_chain_of_includes_is_loaded_up_to_its_limit() {
    let scratch = Scratch::new();
    for number in 0..10_001 {
        let include = format!("include: [c{}]", number + 1);
        scratch.write(&format!("states/c{number}.sls"), &include);
    }
    scratch.write("states/c10001.sls", "last: test.nop");
    scratch.call("state.apply c10").exits(0).says("Succeeded: 1");
    scratch.call("state.apply c0").exits(1).says("includes nest more than 10000 levels deep");
}

#[test]
fn states_that_share_a_file_notice_an_edit_between_them() {
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI000000000000000000000000000000000000000000#";
    let user = salar_host::Host::new();
    let user = &user.user_by_id(user.uid()).unwrap().name;
    for (state, line) in [
        ("host.present: [name: item#, ip: 10.0.0.#]".to_owned(), "item7"),
        ("ini.options_present: [name: '@ROOT@/shared', sections: {a: {item#: 1}}]".into(), "item7"),
        (format!("ssh_auth.present: [name: {key}, user: {user}, config: '@ROOT@/shared']"), "007"),
    ] {
        // The guard changes the file in place, and is no state that reports a change.
        let edit =
            format!("sed /{line}/d @ROOT@/shared >@ROOT@/new; cat @ROOT@/new >@ROOT@/shared");
        let guard = format!("edit: {{test.nop: [unless: 'test -e @ROOT@/go && {{ {edit}; }}']}}\n");
        let states = repeated(9, &format!("s#: {{{state}}}")).replace("s5:", &(guard + "s5:"));
        let scratch = Scratch::with_main(&states);
        scratch.write("conf/minion.d/hosts.conf", "hosts.file: @ROOT@/shared");
        let apply = || changed(scratch.call("--out json state.apply main").exits(0));
        assert_eq!(apply().len(), 9, "{state}");
        assert_eq!(apply(), [""; 0], "{state}");
        scratch.write("root/go", "");
        assert_eq!(apply(), ["s7"], "{state}");
        assert_eq!(scratch.read("root/shared").matches(line).count(), 1);
    }
}

#[test]
fn a_large_folder_of_templates_is_written_whole_and_runs_each_command_once() {
    let scratch =
        Scratch::with_main("'@ROOT@/to': {file.recurse: [source: 'salt://from', template: jinja]}");
    for number in 10..22 {
        scratch.write(&format!("states/from/{number}"), &format!("{{{{ '{number}' * 500000 }}}}"));
    }
    let command = "{{ salt['cmd.shell']('echo x >>@ROOT@/count; wc -l <@ROOT@/count') }}";
    scratch.write("states/from/x", "{{ pillar.get('set', 'unset') }}");
    scratch.write("states/from/y", "{% do pillar.update({'set': 'set'}) %}");
    scratch.write("states/from/z", command);
    scratch.call("state.apply main").exits(0);
    for number in 10..22 {
        assert!(scratch.read(&format!("root/to/{number}")) == number.to_string().repeat(500_000));
    }
    assert_eq!(scratch.read("root/to/x"), "unset");
    assert_eq!((scratch.read("root/to/z"), scratch.read("root/count")), ("1".into(), "x\n".into()));
}
