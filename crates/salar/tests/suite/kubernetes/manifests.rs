//! `manifest_present`, `manifest_absent` and `object_patched`.

use serde_json::{Value, json};

use super::{DEFINITION, DEPLOYMENT, NAMESPACE, Trial, WIDGET, config_map, gives, mentions};

#[test]
fn an_object_is_planned_made_left_alone_changed_and_deleted() {
    for trial in Trial::as_both() {
        let key = "apps/v1/Deployment/@NS@/@N@";
        let planned = trial.plan(DEPLOYMENT, "");
        assert_eq!(
            gives(&planned, (), &["@N@"])["changes"][key]["spec.replicas"],
            json!({"old": null, "new": 2})
        );
        assert_eq!(trial.object("deployment @N@"), Value::Null);
        assert_eq!(
            gives(&trial.present(DEPLOYMENT, ""), true, &["@N@"])["changes"],
            planned["changes"]
        );
        trial
            .kubectl(
                r#"patch deployment @N@ --subresource status -p '{"status": {"replicas": 1}}'"#,
            )
            .exits(0);
        let before = trial.object("deployment @N@");
        gives(&trial.plan(DEPLOYMENT, ""), true, &[]);
        gives(&trial.present(DEPLOYMENT, ""), true, &[]);

        let next = DEPLOYMENT.replace(
            "'nginx:1', ports: [{containerPort: 80}]",
            "'nginx:2', resources: {limits: {cpu: 0.5}}",
        );
        let expected = json!({key: {
            "spec.template.spec.containers[web].image": {"old": "nginx:1", "new": "nginx:2"},
            "spec.template.spec.containers[web].ports[0].containerPort": {"old": 80, "new": null},
            "spec.template.spec.containers[web].ports[0].protocol": {"old": "TCP", "new": null},
            "spec.template.spec.containers[web].resources.limits.cpu": {"old": null, "new": "500m"},
        }});
        assert_eq!(gives(&trial.plan(&next, ""), (), &["@N@"])["changes"], expected);
        assert_eq!(trial.object("deployment @N@"), before);
        assert_eq!(trial.present(&next, "")["changes"], expected);
        assert_eq!(
            trial.object("deployment @N@")["spec"]["template"]["spec"]["containers"][0]["image"],
            "nginx:2"
        );
        gives(&trial.present(&next, ""), true, &[]);

        let absent = |flags| trial.state("manifest_absent", &next, "namespace: @NS@", flags);
        gives(&absent("test=True"), (), &["@N@"]);
        assert!(trial.object("deployment @N@").is_object());
        gives(&absent(""), true, &["@N@"]);
        assert_eq!(trial.object("deployment @N@"), Value::Null);
        gives(&absent(""), true, &[]);
    }
}

#[test]
fn namespaces_and_definitions_go_first_and_are_foreseen() {
    let Some(trial) = Trial::bare() else { return };
    let (all, names) = (
        [WIDGET, DEPLOYMENT, DEFINITION, NAMESPACE].concat(),
        ["@N@", "@NS@", "one", "widgets.@N@.test"],
    );
    gives(&trial.plan(&all, ""), (), &names);
    assert_eq!(trial.object("namespace @NS@"), Value::Null);
    mentions(gives(&trial.plan(DEPLOYMENT, ""), false, &[]), "the namespace `@NS@` does not exist");
    mentions(
        gives(&trial.plan(WIDGET, ""), false, &[]),
        "no kind `Widget` in `@N@.test/v1` (if it is a custom resource, its CRD may be missing)",
    );
    gives(&trial.present(&all, ""), true, &names);
    assert_eq!(trial.object("widgets.@N@.test one")["spec"]["size"], 1);
    gives(&trial.present(&all, ""), true, &[]);

    let grown = all
        .replace("{size: {type", "{hue: {type: string}, size: {type")
        .replace("{size: 1}", "{size: 1, hue: red}");
    let planned = trial.plan(&grown, "");
    assert_eq!(
        planned["changes"]["@N@.test/v1/Widget/@NS@/one"],
        json!({"spec.hue": {"old": null, "new": "red"}})
    );

    let absent = || {
        trial.state(
            "manifest_absent",
            &[DEFINITION, WIDGET].concat(),
            "namespace: @NS@, wait: True",
            "",
        )
    };
    gives(&absent(), true, &["one", "widgets.@N@.test"]);
    assert_eq!(trial.object("crd widgets.@N@.test"), Value::Null);
    gives(&absent(), true, &[]);
}

#[test]
fn later_states_use_what_earlier_ones_define() {
    let Some(trial) = Trial::bare() else { return };
    trial.write("states/first.yaml", &[NAMESPACE, DEFINITION].concat());
    trial.write("states/second.yaml", WIDGET);
    let tree = "
before: {kubernetes.manifest_absent: [source: 'salt://second.yaml', namespace: @NS@]}
first: {kubernetes.manifest_present: [source: 'salt://first.yaml']}
second: {kubernetes.manifest_present: [source: 'salt://second.yaml', namespace: @NS@]}
third: {kubernetes.object_patched: [name: one, kind: Widget, api_version: @N@.test/v1, namespace: @NS@, patch_type: merge, patch: {spec: {size: 5}}]}";
    let planned = trial.apply(tree, "test=True");
    gives(&planned.state("second"), (), &["one"]);
    gives(&planned.state("third"), (), &[]);
    trial.apply(tree, "").exits(0);
    assert_eq!(trial.object("widgets.@N@.test one")["spec"]["size"], 5);
}

#[test]
fn a_failure_leaves_the_other_objects_in_the_changes() {
    let Some(trial) = Trial::new() else { return };
    let set = [
        config_map("a", ""),
        DEPLOYMENT.replace("replicas", "replicsa"),
        WIDGET.into(),
        config_map("b", ""),
    ]
    .concat();
    gives(&trial.plan(&set, ""), false, &["a", "b"]);
    let state = trial.present(&set, "");
    mentions(
        gives(&state, false, &["a", "b"]),
        "apps/v1/Deployment/@NS@/@N@: .spec.replicsa: field not declared in schema",
    );
    mentions(&state, "document 3 of salt://objects.yaml: the cluster has no kind `Widget`");
    assert!(trial.object("configmap b").is_object());
}

#[test]
fn a_faulty_set_is_refused_before_any_of_it_is_applied() {
    let Some(trial) = Trial::new() else { return };
    let good =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: good, namespace: '@NS@'}}\n---\n";
    for (second, message) in [
        (
            "{kind: Pod, metadata: {}}",
            "document 2 of salt://objects.yaml: `apiVersion` and `metadata.name` are missing",
        ),
        ("[a]", "document 2 of salt://objects.yaml: a manifest must be a map, and this is a list"),
        (
            "{apiVersion: v1, kind: Pod, metadata: {name: 7}}",
            "`metadata.name` is a number, not text",
        ),
        (
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: '@N@'}}",
            "document 2 of salt://objects.yaml: the ConfigMap `@N@` needs a namespace",
        ),
        (
            "{apiVersion: v1, kind: Namespace, metadata: {name: limited/status}}",
            "`limited/status` cannot be the name of an object",
        ),
        (good, "is in document 1 of salt://objects.yaml and again in document 2"),
        ("a: b: c", "salt://objects.yaml:3:5: invalid YAML"),
    ] {
        mentions(
            gives(&trial.state("manifest_present", &format!("{good}{second}"), "", ""), false, &[]),
            message,
        );
    }
    assert_eq!(trial.object("configmap good"), Value::Null);
    assert_eq!(trial.object("--namespace default configmap @N@"), Value::Null);
    let misspelt = trial.state(
        "manifest_absent",
        &DEPLOYMENT.replace("Deployment", "Deploymnet"),
        "namespace: @NS@",
        "",
    );
    mentions(gives(&misspelt, false, &[]), "did you mean `Deployment`?");
}

#[test]
fn a_conflict_names_the_field_its_owner_and_the_way_out() {
    for trial in Trial::as_both() {
        trial.present(DEPLOYMENT, "");
        trial
            .kubectl(
                r#"patch deployment @N@ --field-manager scaler -p '{"spec": {"replicas": 9}}'"#,
            )
            .exits(0);
        let state = trial.present(DEPLOYMENT, "");
        mentions(
            gives(&state, false, &[]),
            "`spec.replicas` is owned by `scaler` (set `force_conflicts: True` to take it over)",
        );
        let state = trial.present(DEPLOYMENT, "force_conflicts: True");
        assert_eq!(
            state["changes"]["apps/v1/Deployment/@NS@/@N@"],
            json!({"spec.replicas": {"old": 9, "new": 2}})
        );
        assert_eq!(trial.object("deployment @N@")["spec"]["replicas"], 2);
    }
}

#[test]
fn a_refusal_says_who_may_not_do_what() {
    let Some(trial) = Trial::limited() else { return };
    let quota = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: more}}\n";
    let state = trial.present(
        &[NAMESPACE.replace("@NS@", "theirs"), quota.into(), config_map("@N@", "")].concat(),
        "",
    );
    mentions(gives(&state, false, &["@N@"]), r#"User "limited" cannot get resource "namespaces""#);
    mentions(
        &state,
        r#"User "limited" cannot patch resource "resourcequotas" in API group "" in the namespace "limited""#,
    );
}

#[test]
fn a_large_set_finds_its_one_drift_among_more_objects_than_it_lists() {
    let Some(trial) = Trial::new() else { return };
    let set = |prefix: &str, count| {
        (0..count)
            .map(|n| config_map(&format!("{prefix}{n}"), r#"f.conf: "a\nb\n""#))
            .collect::<String>()
    };
    trial.present(&set("a", 40), "");
    mentions(&trial.present(&set("z", 9), ""), "9 objects created");
    trial.kubectl(r#"patch configmap z7 -p '{"data": {"f.conf": "a\nc\n"}}'"#).exits(0);
    trial.kubectl("delete configmap a3").exits(0);
    let state = trial.present(&set("z", 9), "force_conflicts: True");
    let diff = &gives(&state, true, &["z7"])["changes"]["v1/ConfigMap/@NS@/z7"][r#"data["f.conf"]"#]
        ["diff"];
    assert!(diff.as_str().unwrap().ends_with(" a\n-c\n+b\n"), "{state}");
    gives(&trial.present(&set("a", 40), ""), true, &["a3"]);
}

#[test]
fn an_object_that_is_being_deleted_is_not_present() {
    let Some(trial) = Trial::new() else { return };
    let held = config_map("held", "").replace("name: ", "finalizers: [a.test/hold], name: ");
    trial.present(&held, "");
    let absent = |arguments: &str| {
        trial.state("manifest_absent", &held, &format!("namespace: @NS@, {arguments}"), "")
    };
    mentions(
        gives(&absent("wait: True, timeout: 0.1"), false, &["held"]),
        "still held by the finalizers ['a.test/hold']",
    );
    gives(&absent(""), true, &[]);
    mentions(gives(&trial.present(&held, ""), false, &[]), "it is being deleted");
    trial
        .kubectl(r#"patch configmap held --type merge -p '{"metadata": {"finalizers": null}}'"#)
        .exits(0);
}

#[test]
fn a_patch_is_made_only_when_it_changes_something() {
    for trial in Trial::as_both() {
        let tree = "it: {kubernetes.object_patched: [name: @N@, kind: Deployment, namespace: @NS@, patch: {spec: {replicas: 4}}]}";
        mentions(
            gives(&trial.apply(tree, "").state("it"), false, &[]),
            "apps/v1/Deployment/@NS@/@N@ does not exist",
        );
        trial.present(DEPLOYMENT, "");
        let expected =
            json!({"apps/v1/Deployment/@NS@/@N@": {"spec.replicas": {"old": 2, "new": 4}}});
        assert_eq!(
            gives(&trial.apply(tree, "test=True").state("it"), (), &["@N@"])["changes"],
            expected
        );
        assert_eq!(trial.object("deployment @N@")["spec"]["replicas"], 2);
        assert_eq!(trial.apply(tree, "").state("it")["changes"], expected);
        assert_eq!(trial.object("deployment @N@")["spec"]["replicas"], 4);
        gives(&trial.apply(tree, "").state("it"), true, &[]);
    }
}

#[test]
fn text_and_numbers_arrive_as_they_were_written() {
    let Some(trial) = Trial::new() else { return };
    let text = config_map(
        "text",
        r#"a: "\U0001F600 \x7F \x85 \u2028 \uFEFF \0 é \\ \" # {x}: y\n", 1: "no""#,
    );
    let mode = DEPLOYMENT.replace(
        "      containers",
        "      volumes: [{name: v, configMap: {name: text, defaultMode: 0644}}]\n      containers",
    );
    gives(&trial.present(&(text.clone() + &mode), ""), true, &["@N@", "text"]);
    let expected =
        json!({"a": "\u{1F600} \u{7f} \u{85} \u{2028} \u{feff} \0 é \\ \" # {x}: y\n", "1": "no"});
    assert_eq!(trial.object("configmap text")["data"], expected);
    assert_eq!(
        trial.object("deployment @N@")["spec"]["template"]["spec"]["volumes"][0]["configMap"]["defaultMode"],
        0o644
    );
    gives(&trial.present(&(text + &mode), ""), true, &[]);
}
