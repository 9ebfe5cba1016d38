//! A state that an earlier provider wrote stays readable.

use serde_json::{Value, json};

use super::{Module, TOFU};
use crate::scratch::repository;

#[test]
fn an_old_state_is_read_whole_and_plans_no_change() {
    let folder = repository().join("crates/salar/tests/stored/0.1.0");
    let state = std::fs::read_to_string(folder.join("terraform-state.json")).unwrap();
    let module = Module::bare(TOFU, None);
    module.scratch.write("work/terraform.tfstate", &state);
    module.declare(&std::fs::read_to_string(folder.join("main.tf")).unwrap());
    module.run("init").exits(0);
    // Without a refresh the provider upgrades and plans each resource, and reaches no server.
    module.run("plan -refresh=false -detailed-exitcode -out=plan").exits(0).says("No changes");

    let shown = module.scratch.finish(module.command("show -json plan"));
    let plan: Value = serde_json::from_str(&shown.exits(0).stdout).unwrap();
    let changes = plan["resource_changes"].as_array().unwrap();
    assert_eq!(changes.len(), 3);
    for change in changes {
        let mut expected = module.stored(change["name"].as_str().unwrap())["attributes"].clone();
        // The state keeps a dynamic value beside its type, and a plan shows only the value.
        if let Some(pillar) = expected.get_mut("pillar") {
            *pillar = pillar["value"].clone();
        }
        // An attribute that is newer than the state has no value.
        for name in change["change"]["before"].as_object().unwrap().keys() {
            expected.as_object_mut().unwrap().entry(name).or_insert(Value::Null);
        }
        assert_eq!(change["change"]["actions"], json!(["no-op"]));
        assert_eq!(change["change"]["before"], expected);
        assert_eq!(change["change"]["after"], expected);
    }
}
