use serde_json::{Value, json};

use super::{DEFINITION, DEPLOYMENT, Trial, WIDGET, config_map};

#[test]
fn apply_reads_folders_templates_lists_and_text() {
    for trial in Trial::as_both() {
        trial.write(
            "states/set/a.yaml",
            &(config_map("@N@-a", "who: {{ who }}, time: 12:30, sign: =")
                + "---\n"
                + &config_map("@N@-b", "")),
        );
        trial.write("states/set/deep/c.json", r#"{"kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "@N@-c"}}]}"#);
        trial.write("states/set/README.md", "not: [a manifest");
        let names = |objects: Value| {
            json!(
                objects
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| &it["metadata"]["name"])
                    .collect::<Vec<_>>()
            )
        };
        let rest = "namespace=@NS@ template=jinja template_context='{who: me}'";
        assert_eq!(
            names(trial.returns(&format!("apply source=@BASE@/states/set {rest} dry_run=True"))),
            json!(["@N@-a", "@N@-b", "@N@-c"])
        );
        assert_eq!(trial.object("configmap @N@-a"), Value::Null);
        assert_eq!(
            names(trial.returns(&format!("apply source=salt://set {rest}"))),
            json!(["@N@-a", "@N@-b", "@N@-c"])
        );
        let object = trial.object("configmap @N@-a --show-managed-fields");
        assert_eq!(object["data"], json!({"who": "me", "time": "12:30", "sign": "="}));
        assert_eq!(object["metadata"]["managedFields"][0]["manager"], "salt");

        let other = "apply '{apiVersion: v1, kind: ConfigMap, metadata: {name: @N@-a, labels: {x: y}}, data: {who: you, b: c}}' namespace=@NS@ field_manager='a&b'";
        trial.call(other).exits(1).says("`data.who` is owned by `salt`");
        trial.returns(&format!(
            "{other} force_conflicts=True ignore_labels=[x] ignore_fields=[/data/b]"
        ));
        let object = trial.object("configmap @N@-a");
        assert_eq!(
            json!([object["data"]["who"], object["data"]["b"], object["metadata"]["labels"]]),
            json!(["you", null, null])
        );
        trial.call(&format!("apply source=salt://set {rest}")).exits(1).says("is owned by `a&b`");

        let delete = || trial.returns(&format!("delete_manifest source=salt://set {rest}"));
        assert_eq!(delete()[2]["status"], "Success");
        assert_eq!(trial.object("configmap @N@-c"), Value::Null);
        assert_eq!(delete(), json!([null, null, null]));

        trial.write("states/half.yaml", &(config_map("@N@-d", "") + &config_map("@N@-e", "n: 1")));
        trial
            .call("apply source=salt://half.yaml namespace=@NS@ validate=True")
            .exits(1)
            .says("expected string");
        assert_eq!(trial.object("configmap @N@-d"), Value::Null);
        trial
            .call("apply source=salt://none")
            .exits(1)
            .says("salt://none is not in the environment `base`");
    }
}

#[test]
fn one_object_is_read_patched_scaled_restarted_and_deleted() {
    for trial in Trial::as_both() {
        assert_eq!(trial.returns("get_object apps/v1 Deployment @N@ @NS@"), Value::Null);
        trial.present(DEPLOYMENT, "");
        assert_eq!(
            trial.returns("get_object kind=Deployment name=@N@ namespace=@NS@")["apiVersion"],
            "apps/v1"
        );
        let patch =
            |rest: &str| trial.call(&format!("patch_object Deployment @N@ {rest} namespace=@NS@"));
        let containers = || {
            trial.object("deployment @N@")["spec"]["template"]["spec"]["containers"]
                .as_array()
                .unwrap()
                .len()
        };
        let sidecar = "'{spec: {template: {spec: {containers: [{name: side, image: x}]}}}}'";
        patch(&format!("{sidecar} dry_run=True")).exits(0).says("side");
        assert_eq!(containers(), 1);
        patch(&format!("{sidecar} field_manager=mesh")).exits(0).says(r#""manager": "mesh""#);
        assert_eq!(containers(), 2);
        patch(&format!("{sidecar} patch_type=json-merge")).exits(0);
        assert_eq!(containers(), 1);
        patch("'[{op: replace, path: /spec/replicas, value: 7}]' patch_type=json-patch").exits(0);
        assert_eq!(trial.object("deployment @N@")["spec"]["replicas"], 7);
        patch("'{a: b}' patch_type=json").exits(1).says("must be a list of operations");
        patch("'{a: b}' patch_type=yaml")
            .exits(1)
            .says("`strategic`, `merge`, `json-merge`, `json`, `json-patch`");
        patch("'{spec: {replicsa: 1}}' patch_type=merge").exits(1).says("spec.replicsa");

        assert_eq!(trial.returns("scale deployment @N@ 3 @NS@")["kind"], "Scale");
        trial.returns("restart deployment @N@ @NS@");
        let spec = &trial.object("deployment @N@")["spec"];
        assert_eq!(spec["replicas"], 3);
        assert!(
            spec["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"]
                .is_string()
        );
        for line in [
            "get_object apps/v1 Deployment @N@",
            "patch_object Deployment @N@ {}",
            "delete_object apps/v1 Deployment @N@",
        ] {
            trial.call(line).exits(1).says("the Deployment `@N@` needs a namespace");
        }
        assert!(trial.returns("delete_object apps/v1 Deployment @N@ @NS@").is_object());
        assert_eq!(trial.object("deployment @N@"), Value::Null);
        assert_eq!(trial.returns("delete_object apps/v1 Deployment @N@ @NS@"), Value::Null);
    }
}

#[test]
fn deletion_takes_a_policy_and_a_grace_period() {
    let Some(trial) = Trial::new() else { return };
    let pod = "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeName: none, serviceAccountName: own, containers: [{name: a, image: b}]}}\n";
    let account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}\n";
    assert_eq!(trial.present(&[pod, account, &config_map("c", "")].concat(), "")["result"], true);
    trial.returns("delete_object v1 Pod p @NS@ grace_period_seconds=77");
    assert_eq!(trial.object("pod p")["metadata"]["deletionGracePeriodSeconds"], 77);
    trial.returns("delete_object v1 Pod p @NS@ grace_period_seconds=0");
    trial.call("scale configmap c 1 @NS@").exits(1).says("a ConfigMap cannot be scaled");
    trial.call("restart configmap c @NS@").exits(1).says("has no Pod template");
    trial
        .call("delete_object v1 ConfigMap c @NS@ Soon")
        .exits(1)
        .says("`Soon` is not `Background`, `Foreground` or `Orphan`");
    assert_eq!(
        trial.returns("delete_object v1 ConfigMap c @NS@ Orphan")["metadata"]["finalizers"],
        json!(["orphan"])
    );
}

#[test]
fn a_list_has_every_page_and_obeys_selectors() {
    let Some(trial) = Trial::new() else { return };
    let labelled = |n| {
        config_map(&format!("c{n}"), "")
            .replace("name: ", &format!("labels: {{odd: '{}'}}, name: ", n % 2))
    };
    trial.present(&(0..510).map(labelled).collect::<String>(), "");
    let count = |rest: &str| {
        trial.returns(&format!("list_resource v1 ConfigMap @NS@ {rest}")).as_array().unwrap().len()
    };
    assert_eq!(
        [count(""), count("label_selector='odd in (1)'"), count("field_selector=metadata.name=c7")],
        [510, 255, 1]
    );
    let found = trial.returns(
        "list_resource v1 ConfigMap field_selector=metadata.namespace=@NS@,metadata.name=c7",
    );
    assert_eq!(json!([found[0]["apiVersion"], found[0]["kind"]]), json!(["v1", "ConfigMap"]));
}

#[test]
fn a_kind_that_appears_during_a_run_is_found() {
    let Some(trial) = Trial::new() else { return };
    let [definition, widget] = [DEFINITION, WIDGET]
        .map(|it| it.replace("kind: Widget", &format!("kind: W{}", trial.name.replace('-', "x"))));
    let kind = format!("W{}", trial.name.replace('-', "x"));
    trial.write("states/widget.yaml", &widget);
    trial.write("definition.yaml", &definition);
    let kubectl = format!("{} --cache-dir @BASE@/var", crate::lab::VARIABLES["LAB_KUBECTL"]);
    let ran = trial.apply(
        &format!(
            "early: {{module.run: [kubernetes.list_resource: [null, {kind}]]}}
earlier: {{module.run: [kubernetes.get_object: [@N@.test/v1, {kind}, one, @NS@]]}}
define: {{cmd.run: [name: '{kubectl} create -f @BASE@/definition.yaml && until {kubectl} get widgets.@N@.test; do :; done', timeout: 120]}}
make: {{module.run: [kubernetes.apply: [source: 'salt://widget.yaml', namespace: @NS@]]}}
late: {{module.run: [kubernetes.list_resource: [null, {kind}]]}}"
        ),
        "",
    );
    for id in ["early", "earlier"] {
        super::mentions(&ran.state(id), "its CRD may be missing");
    }
    assert_eq!(
        ran.state("late")["changes"]["kubernetes.list_resource"][0]["spec"]["size"],
        1,
        "{ran:?}"
    );
    let patch = format!("patch_object {kind} one '{{spec: {{size: 2}}}}' namespace=@NS@");
    trial.call(&patch).exits(1).says("a custom resource takes no strategic patch");
    trial.returns(&format!("{patch} patch_type=merge"));
    assert_eq!(trial.object("widgets.@N@.test one")["spec"]["size"], 2);
    trial.call("get_object apps/v1beta1 Deployment a b").exits(1).says("it has it in `apps/v1`");
}
