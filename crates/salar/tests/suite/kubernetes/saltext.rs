//! saltext.kubernetes's functions for single kinds, its node states and its resources.

use serde_json::json;

use super::{DEPLOYMENT, Trial};

#[test]
fn each_verb_works_with_saltext_s_order_of_arguments() {
    let Some(trial) = Trial::new() else { return };
    let spec =
        "'{template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}'";
    let made = trial.returns(&format!("create_deployment web @NS@ '{{app: frontend}}' {spec}"));
    assert_eq!(made["metadata"]["labels"], json!({"app": "frontend"}));
    trial.call(&format!("create_deployment web @NS@ None {spec}")).exits(1).says("already exists");
    assert_eq!(
        trial.returns("patch_deployment web @NS@ '{spec: {replicas: 5}}'")["spec"]["replicas"],
        5
    );
    assert_eq!(
        trial.returns(&format!("replace_deployment web '{{}}' {spec} namespace=@NS@"))["spec"]["replicas"],
        1
    );
    assert_eq!(trial.returns("deployments @NS@"), json!(["web"]));
    assert!(!trial.returns("delete_deployment web @NS@ True").is_null());
    assert!(
        trial.returns("show_deployment web @NS@").is_null()
            && trial.returns("delete_deployment web @NS@").is_null()
    );

    trial.call("create_secret s @NS@ '{db: letmein}'").exits(0).never_says("bGV0bWVpbg");
    trial.returns("patch_secret name=s namespace=@NS@ patch='{data: {more: new one}}'");
    assert_eq!(
        trial.returns("show_secret s @NS@ decode=True")["data"],
        json!({"db": "letmein", "more": "new one"})
    );
    trial.returns("replace_secret s '{only: this one}' namespace=@NS@");
    assert_eq!(trial.returns("show_secret s @NS@ True")["data"], json!({"only": "this one"}));
    // The name is the one that saltext.kubernetes gives.
    assert_eq!(
        trial.returns("create_configmap c @NS@ '{a: b}' append_hash=True dry_run=True")["metadata"]
            ["name"],
        "c-56dd230ae0"
    );
    assert_eq!(trial.returns("configmaps @NS@"), json!([]));
    trial.returns("create_service web @NS@ spec='{ports: [80]}'");
    let address = trial.returns("show_service web @NS@")["spec"]["clusterIP"].clone();
    assert_eq!(
        trial.returns("replace_service web '{}' '{}' '{ports: [81]}' namespace=@NS@")["spec"]["clusterIP"],
        address
    );
    assert_eq!(trial.returns("create_priority_class @N@ None '{value: 5}'")["value"], 5);
    assert!(trial.returns("priority_classes").as_array().unwrap().contains(&json!("@N@")));
    trial.returns("delete_priority_class @N@ True");
    let listed = trial.returns(
        "normalise_manifest_input '{apiVersion: v1, kind: Namespace, metadata: {name: a}}'",
    );
    assert_eq!(
        listed,
        json!([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}])
    );
    assert_eq!(trial.returns("cluster_info")["healthz"], "ok");
    assert_eq!(trial.returns("get_object None svc web @NS@")["kind"], "Service");
}

#[test]
fn a_node_gets_and_loses_labels_annotations_and_taints() {
    let Some(trial) = Trial::bare() else { return };
    trial.write("node.yaml", "{apiVersion: v1, kind: Node, metadata: {name: '@N@', labels: {a.test/1: x, a.test/2: z, kept: x}}}");
    trial.kubectl("create -f node.yaml").exits(0);
    let converges = |tree: &str| {
        for (flags, result, is_changed) in
            [("test=True", json!(null), true), ("", json!(true), true), ("", json!(true), false)]
        {
            for state in trial.apply(tree, flags).exits(0).returned().as_object().unwrap().values()
            {
                assert_eq!(
                    (&state["result"], state["changes"] != json!({})),
                    (&result, is_changed),
                    "{state}"
                );
            }
        }
        trial.object("node @N@")
    };
    let node = converges(
        "
version: {kubernetes.node_label_present: [node: '@N@', value: 1.10]}
owner: {kubernetes.node_annotation_present: [node: '@N@', value: True]}
a.test: {kubernetes.node_label_folder_absent: [node: '@N@']}
cordon: {kubernetes.node_cordoned: [name: '@N@']}
taint: {kubernetes.node_tainted: [name: '@N@', key: gpu, effect: NoSchedule, value: 'true']}",
    );
    assert_eq!(
        [&node["metadata"]["labels"], &node["metadata"]["annotations"]],
        [&json!({"kept": "x", "version": "1.10"}), &json!({"owner": "true"})]
    );
    assert!(
        node["spec"]["taints"].to_string().contains("gpu") && node["spec"]["unschedulable"] == true
    );
    let node = converges(
        "
owner: {kubernetes.node_annotation_absent: [node: '@N@']}
cordon: {kubernetes.node_uncordoned: [name: '@N@']}
taint: {kubernetes.node_untainted: [name: '@N@', key: gpu]}",
    );
    assert_eq!(
        node["spec"],
        json!({"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]})
    );
    trial.returns("node_add_label node_name=@N@ label_name=foo label_value=bar");
    trial.returns("node_remove_label @N@ kept");
    assert_eq!(trial.returns("node_labels @N@"), json!({"foo": "bar", "version": "1.10"}));
    trial.returns("node_add_annotation @N@ note hello");
    assert_eq!(trial.returns("node_annotations @N@"), json!({"note": "hello"}));
    trial.returns("node_remove_annotation @N@ note");
    trial.returns("taint @N@ gpu NoExecute");
    assert_eq!(trial.returns("cordon @N@")["spec"]["unschedulable"], true);
    trial.returns("untaint @N@ gpu");
    let last = trial.returns("uncordon @N@");
    assert_eq!((&last["spec"], &last["metadata"]["annotations"]), (&node["spec"], &json!(null)));
    assert!(trial.returns("nodes").as_array().unwrap().contains(&json!("@N@")));
    trial.call("taint @N@ gpu Never").exits(1).says("`NoSchedule`");
    trial.kubectl("delete node @N@").exits(0);
}

#[test]
fn the_objects_of_a_cluster_are_resources() {
    let Some(trial) = Trial::new() else { return };
    trial.present(&DEPLOYMENT.replace("{name: '@N@'}", "{name: web, labels: {tier: front}}"), "");
    trial.write("pillar/top.sls", "base: {web01: [it]}");
    trial.write("pillar/it.sls", "resources: {kubernetes: {mode: merge, kinds: [deployment], namespaces: [@NS@], resources: [{kind: node, name: n}]}}");
    let call = |line: &str| trial.salar(&format!("call -c conf -r --out txt {line}"));
    call("--tgt label:tier:front --tgt-type grain kubernetes.scale 4").exits(0);
    assert_eq!(trial.object("deployment web")["spec"]["replicas"], 4);
    call("--tgt deployment:@NS@/web kubernetes.show_deployment").exits(0).says("nginx:1");
    call("--tgt node:n kubernetes.rollback")
        .exits(1)
        .says("is for a deployment, and this is a node");
}
