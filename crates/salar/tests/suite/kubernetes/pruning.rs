use serde_json::Value;

use super::{DEFINITION, DEPLOYMENT, NAMESPACE, Trial, WIDGET, config_map, gives, mentions};

fn maps(names: &[&str]) -> String {
    names.iter().map(|name| config_map(&format!("@N@-{name}"), "")).collect()
}

#[test]
fn what_left_the_set_is_deleted_and_nothing_else() {
    for trial in Trial::as_both() {
        let prune = "prune: @N@";
        trial.present(&(maps(&["kept", "gone", "replaced", "moved"]) + DEPLOYMENT), prune);
        trial.kubectl("delete configmap @N@-replaced").exits(0);
        trial.kubectl("create configmap @N@-replaced").exits(0);
        trial.kubectl("create configmap @N@-copy").exits(0);
        trial.kubectl("label configmap @N@-copy salar/set=@N@").exits(0);
        trial.present(&maps(&["moved"]), "prune: @N@-other");

        mentions(
            gives(&trial.present("# nothing\n", prune), false, &[]),
            "the manifests hold no object",
        );
        let broken = maps(&["kept"]) + &config_map("@N@-bad", "a: 1");
        mentions(gives(&trial.present(&broken, prune), false, &[]), "Nothing is pruned");
        gives(&trial.plan(&maps(&["kept"]), prune), (), &["@N@", "@N@-gone"]);
        assert!(trial.object("deployment @N@").is_object());
        gives(&trial.present(&maps(&["kept"]), prune), true, &["@N@", "@N@-gone"]);
        assert_eq!(
            [trial.object("deployment @N@"), trial.object("configmap @N@-gone")],
            [Value::Null, Value::Null]
        );
        trial.kubectl("get configmap @N@-kept @N@-replaced @N@-copy @N@-moved").exits(0);
        gives(&trial.present(&maps(&["kept"]), prune), true, &[]);
    }
}

#[test]
fn namespaces_definitions_and_claims_go_only_on_request() {
    let Some(trial) = Trial::bare() else { return };
    let claim = "---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n";
    let other = NAMESPACE.replace("@NS@", "@N@");
    let all = [NAMESPACE, &other, DEFINITION, WIDGET, claim, &maps(&["kept"])].concat();
    assert_eq!(trial.plan(&all, "prune: set")["result"], Value::Null);
    assert_eq!(trial.present(&all, "prune: set")["result"], true);
    let state = trial.present(&maps(&["kept"]), "prune: set");
    mentions(
        gives(&state, true, &["one"]),
        "v1/PersistentVolumeClaim/@NS@/disk has left the set and is kept",
    );
    assert!(trial.object("pvc disk")["metadata"]["deletionTimestamp"].is_null());
    let state = trial.present(
        &maps(&["kept"]),
        "prune: set, prune_kinds: [Namespace, CustomResourceDefinition, PersistentVolumeClaim]",
    );
    mentions(
        gives(&state, true, &["@N@", "disk", "widgets.@N@.test"]),
        "v1/Namespace/@NS@ has left the set and is kept: the set still has objects",
    );
    assert!(trial.object("pvc disk")["metadata"]["deletionTimestamp"].is_string());
    assert_eq!(trial.object("namespace @NS@")["status"]["phase"], "Active");
    trial
        .kubectl(r#"patch pvc disk --type merge -p '{"metadata": {"finalizers": null}}'"#)
        .exits(0);
}

#[test]
fn a_name_holds_in_the_state_s_namespace_or_else_in_the_cluster() {
    let Some(trial) = Trial::new() else { return };
    trial.kubectl("create namespace @N@").exits(0);
    let apply =
        |manifests: &str, arguments| trial.state("manifest_present", manifests, arguments, "");
    apply(&maps(&["a"]), "namespace: @NS@, prune: app");
    gives(&apply(&maps(&["b"]), "namespace: @N@, prune: app"), true, &["@N@-b"]);

    let placed = |name, namespace| {
        maps(&[name]).replace("name: ", &format!("namespace: '{namespace}', name: "))
    };
    apply(&placed("c", "@NS@"), "prune: @N@");
    gives(&apply(&placed("d", "@N@"), "prune: @N@"), true, &["@N@-c", "@N@-d"]);
    assert_eq!(
        [trial.object("configmap @N@-c"), trial.object("configmap salar-set-@N@")],
        [Value::Null, Value::Null]
    );

    trial.write("states/other.yaml", &maps(&["e"]));
    let twice = "a: {kubernetes.manifest_present: [source: 'salt://objects.yaml', prune: @N@]}
b: {kubernetes.manifest_present: [source: 'salt://other.yaml', namespace: @N@, prune: @N@]}";
    mentions(gives(&trial.apply(twice, "").state("b"), false, &[]), "belongs to an earlier state");
    trial.kubectl("get --namespace @N@ configmap @N@-d").exits(0);

    trial.kubectl(r#"patch configmap salar-set-app -p '{"data": {"version": "2"}}'"#).exits(0);
    mentions(
        gives(&trial.present(&maps(&["f"]), "prune: app"), false, &[]),
        "is not an inventory of version 1",
    );
}

#[test]
fn an_object_that_an_earlier_state_adopts_is_not_pruned() {
    let Some(trial) = Trial::new() else { return };
    trial.present(&maps(&["a", "b"]), "prune: old");
    let uid = trial.object("configmap @N@-b")["metadata"]["uid"].clone();
    trial.write("states/a.yaml", &maps(&["a"]));
    trial.write("states/b.yaml", &maps(&["b"]));
    let tree = "new: {kubernetes.manifest_present: [source: 'salt://b.yaml', namespace: @NS@]}
old: {kubernetes.manifest_present: [source: 'salt://a.yaml', namespace: @NS@, prune: old]}";
    for flags in ["test=True", ""] {
        gives(&trial.apply(tree, flags).state("old"), true, &[]);
    }
    assert_eq!(trial.object("configmap @N@-b")["metadata"]["uid"], uid);
}

#[test]
fn a_claim_that_is_kept_keeps_its_namespace() {
    let Some(trial) = Trial::new() else { return };
    let claim = "---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: @N@}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n";
    let all = [&NAMESPACE.replace("@NS@", "@N@"), claim, &maps(&["kept"])].concat();
    assert_eq!(trial.present(&all, "prune: set")["result"], true);
    let state = trial.present(&maps(&["kept"]), "prune: set, prune_kinds: [Namespace]");
    mentions(gives(&state, true, &[]), "v1/Namespace/@N@ has left the set and is kept");
    trial.kubectl("delete --wait=false namespace @N@").exits(0);
}
