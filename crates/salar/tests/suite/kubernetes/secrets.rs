use serde_json::json;

use super::{Trial, gives, mentions};

fn secret(content: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: '@N@'}}\n{content}\n")
}

/// Each value in these tests starts with `hunter`, which in Base64 is the second.
const TRACES: [&str; 3] = ["hunter", "aHVudGVy", "86753"];

#[test]
fn changes_name_keys_and_a_dropped_key_is_removed() {
    for trial in Trial::as_both() {
        let (first, second) = (
            secret("stringData: {a: hunter1, b: hunter2, c: hunter3}"),
            secret("stringData: {a: hunter1, b: hunter4}"),
        );
        trial.write("first.yaml", &first);
        // Leaves a copy of the values in an annotation.
        trial.kubectl("apply -f first.yaml").exits(0);
        trial
            .kubectl(r#"patch secret @N@ --type json -p '[{"op": "remove", "path": "/data"}]'"#)
            .exits(0);
        let states = [
            trial.plan(&first, ""),
            trial.present(&first, ""),
            trial.plan(&second, ""),
            trial.present(&second, ""),
        ];
        let changes = &gives(&states[3], true, &["@N@"])["changes"]["v1/Secret/@NS@/@N@"];
        let mask = &changes["data.b"]["old"];
        assert_eq!(
            *changes,
            json!({"data.b": {"old": mask, "new": mask}, "data.c": {"old": mask, "new": null}})
        );
        assert!(
            TRACES.iter().all(|trace| !json!(states).to_string().contains(trace)),
            "{states:?}"
        );
        assert_eq!(
            trial.object("secret @N@")["data"],
            json!({"a": "aHVudGVyMQ==", "b": "aHVudGVyNA=="})
        );
        gives(&trial.present(&second, ""), true, &[]);

        let tree = "
get: {module.run: [kubernetes.get_object: [v1, Secret, @N@, @NS@]]}
list: {module.run: [kubernetes.list_resource: [v1, Secret, @NS@]]}
apply: {module.run: [kubernetes.apply: [source: 'salt://objects.yaml', namespace: @NS@]]}
patch: {kubernetes.object_patched: [name: @N@, kind: Secret, namespace: @NS@, patch: {stringData: {z: hunter5}}]}";
        let ran = trial.apply(tree, "--log-level trace");
        TRACES.iter().fold(ran.exits(0).says("data.z"), |ran, trace| ran.never_says(trace));
        assert_eq!(trial.returns("get_object v1 Secret @N@ @NS@")["data"]["a"], "aHVudGVyMQ==");
    }
}

#[test]
fn no_error_quotes_a_value() {
    let Some(trial) = Trial::new() else { return };
    trial.present(&secret("stringData: {a: hunter1}"), "");
    for (content, message) in [
        ("stringData: {a: 8675309}", "`stringData.a` is a number, not text"),
        ("stringData: hunter2", "`stringData` is text, not a map"),
        ("stringdata: {a: hunter2}", ".stringdata: field not declared"),
        ("data: {a: hunter2!}", "illegal base64"),
        ("stringData: {a: hunter2}\ntype: other", "field is immutable"),
        ("stringData: {a: hunter2: b}", "invalid YAML"),
        ("stringData: {a: hunter2{{ nothing.here }}}", "nothing"),
    ] {
        let state = trial.present(&secret(content), "template: jinja");
        mentions(gives(&state, false, &[]), message);
        let shown = trial.salar("apply -c conf main");
        TRACES.iter().fold(shown.says(message), |ran, trace| ran.never_says(trace));
        assert!(TRACES.iter().all(|trace| !state.to_string().contains(trace)), "{state}");
    }
    for (patch, message) in [
        ("'{dtaa: {b: x}}' patch_type=merge", "unknown field"),
        ("'{dtaa: {b: x}}'", "unknown field"),
        ("'{stringData: {b: 8675309}}' patch_type=merge", "cannot unmarshal number"),
        ("'{stringData: {b: 8675309}}'", "cannot"),
        ("'[{op: add, path: /dtaa, value: hunter2}]' patch_type=json", "unknown field"),
    ] {
        let ran = trial.call(&format!("patch_object Secret @N@ {patch} namespace=@NS@"));
        TRACES.iter().fold(ran.exits(1).says(message), |ran, trace| ran.never_says(trace));
    }
    trial
        .call("wait_for @N@ Secret @NS@ jsonpath=.data.a value=x timeout=0")
        .says("something else")
        .never_says(TRACES[1]);
}
