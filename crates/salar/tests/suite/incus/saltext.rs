//! `saltext.json` is what saltext-incus reported for the tree below. To record it again, set
//! `SALAR_RECORD_WITH` to the `salt-call` that `dev/lab salt` installs.

use std::fs;

use serde_json::{Value, json};

use super::Trial;
use crate::lab::{INCUS, on_both};
use crate::scratch::{Ran, repository};

const STEPS: [&str; 3] = [
    "
create: {@M@.present: [name: @N@, image: busybox, profiles: [default], config: {user.a: 1}]}
",
    "
same: {@M@.present: [name: @N@, image: busybox, config: {user.a: '1'}, running: False]}
update:
  @M@.present:
    - name: @N@
    - config: {user.a: 2.5, user.b: True}
    - devices: {n: {type: unix-char, path: /dev/n, major: 1, minor: 3}}
    - running: True
",
    "
device: {@M@.present: [name: @N@, devices: {n: {type: unix-char, path: /dev/m, major: 1, minor: 3}}]}
up: {@M@.running: [name: @N@]}
stop: {@M@.stopped: [name: @N@, force: True]}
start: {@M@.running: [name: @N@]}
delete: {@M@.absent: [name: @N@]}
gone: {@M@.absent: [name: @N@-none]}
lost: {@M@.running: [name: @N@-none]}
imageless: {@M@.present: [name: @N@-none]}
",
];

fn reports(run: impl Fn(&str, &str) -> Ran) -> Value {
    let report = |ran: Ran| -> Value {
        let entry = |state: &Value| {
            (
                state["__id__"].as_str().unwrap().to_owned(),
                json!([state["result"], state["changes"]]),
            )
        };
        ran.returned().as_object().unwrap().values().map(entry).collect()
    };
    STEPS
        .iter()
        .flat_map(|tree| ["test=True", ""].map(|options| report(run(tree, options))))
        .collect()
}

#[test]
fn results_and_changes_are_those_of_saltext_incus() {
    let file = repository().join("crates/salar/tests/suite/incus/saltext.json");
    if let Some(salt_call) = std::env::var_os("SALAR_RECORD_WITH") {
        let trial = Trial::new(INCUS);
        let recorded = reports(|tree, options| {
            trial.scratch.write("states/main.sls", &trial.expand(tree));
            let line = format!("--local -c conf --out json state.apply main {options}");
            let mut command = trial.scratch.command(&salt_call, &line);
            command.env("INCUS_SOCKET", INCUS.fact("SOCKET"));
            let ran = trial.scratch.finish(command);
            Ran { stdout: ran.stdout.replace(&trial.container.name, "@N@"), ..ran }
        });
        let lines: Vec<_> = recorded.as_array().unwrap().iter().map(Value::to_string).collect();
        fs::write(&file, format!("[\n{}\n]\n", lines.join(",\n"))).unwrap();
    }
    let recorded: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    on_both(|server| {
        let trial = Trial::new(server);
        assert_eq!(reports(|tree, options| trial.apply(tree, options)), recorded);
    });
}
