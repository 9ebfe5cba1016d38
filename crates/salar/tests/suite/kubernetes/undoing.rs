//! Objects that an undo takes back.

use serde_json::json;

use super::Trial;

fn map(name: &str, value: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{key: {value}}}}}\n"
    )
}

#[test]
fn objects_come_back_unless_they_have_changed_since() {
    let Some(trial) = Trial::new() else { return };
    let value = |name: &str| trial.object(&format!("configmap {name}"))["data"]["key"].clone();
    trial.present(&["changed", "pruned", "edited"].map(|it| map(it, "old")).concat(), "prune: @N@");
    trial.present(&["changed", "made", "edited"].map(|it| map(it, "new")).concat(), "prune: @N@");
    assert_eq!(["made", "pruned"].map(value), [json!("new"), json!(null)]);
    trial.kubectl(r#"patch configmap edited -p '{"data": {"key": "theirs"}}'"#).exits(0);
    trial.salar("undo -c conf --yes").exits(3).says("edited");
    assert_eq!(
        ["changed", "made", "pruned", "edited"].map(value),
        [json!("old"), json!(null), json!("old"), json!("theirs")]
    );
}

#[test]
fn a_claim_and_a_namespace_that_holds_more_are_never_deleted() {
    let Some(trial) = Trial::bare() else { return };
    let manifests = "{apiVersion: v1, kind: Namespace, metadata: {name: @NS@}}\n---\n\
        {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
         spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    assert_eq!(trial.present(manifests, "")["result"], true);
    trial.salar("undo -c conf --yes").exits(3).says("data");
    for what in ["pvc data", "namespace @NS@"] {
        let metadata = trial.object(what)["metadata"].clone();
        assert!(metadata.is_object() && metadata["deletionTimestamp"].is_null(), "{what}");
    }
}

#[test]
fn a_change_is_corrective_only_if_the_manifest_is_as_it_was() {
    let Some(trial) = Trial::new() else { return };
    let is_corrective = |value: &str| {
        trial.present(&map("it", value), "");
        trial.salar("history -c conf -n 1").exits(0).stdout.contains("corrective")
    };
    assert_eq!([is_corrective("old"), is_corrective("new")], [false, false]);
    trial.kubectl("delete configmap it").exits(0);
    // The server notes the second of each change.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(is_corrective("new"));
}
