//! Objects that exist already: kubectl's, immutable ones, and those that others also write.

use serde_json::json;

use super::{DEPLOYMENT, Trial, config_map, gives, mentions};

const JOB: &str = "---
{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}}\n";

#[test]
fn what_kubectl_applied_is_taken_over_and_dropped_fields_go() {
    for verb in ["apply", "apply --server-side", "create --save-config"] {
        let Some(trial) = Trial::new() else { return };
        let secret = |data| {
            format!(
                "---\n{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, data: {{{data}}}}}\n"
            )
        };
        let with_more = DEPLOYMENT.replace("ports:", "env: [{name: DEBUG, value: 'yes'}], ports:");
        trial.write(
            "old.yaml",
            &[
                config_map("c", "a: '1', b: '2'"),
                config_map("same", "a: '1'"),
                secret("old: aHVudGVyMg=="),
                with_more,
            ]
            .concat(),
        );
        trial.kubectl(&format!("{verb} -f old.yaml")).exits(0);
        trial.kubectl("label configmap c by=hand").exits(0);
        let new = [
            config_map("c", "a: '3'"),
            config_map("same", "a: '1'"),
            secret("new: eA=="),
            DEPLOYMENT.into(),
        ]
        .concat();

        let planned = trial.plan(&new, "");
        assert_eq!(trial.object("configmap c")["data"]["b"], "2");
        let applied = trial.present(&new, "");
        assert_eq!(
            gives(&planned, (), &["@N@", "c", "s", "same"])["changes"],
            gives(&applied, true, &["@N@", "c", "s", "same"])["changes"]
        );
        assert_eq!(
            applied["changes"]["v1/ConfigMap/@NS@/c"]["data.b"],
            json!({"old": "2", "new": null})
        );
        let kept = trial.object("configmap c");
        assert_eq!(
            [&kept["data"], &kept["metadata"]["labels"]],
            [&json!({"a": "3"}), &json!({"by": "hand"})]
        );
        trial
            .kubectl("get -o yaml --show-managed-fields secret/s deployment/@N@")
            .never_says("aHVudGVyMg")
            .never_says("DEBUG")
            .never_says("last-applied");
        gives(&trial.present(&new, ""), true, &[]);
    }
}

#[test]
fn a_state_that_only_names_an_object_drops_nothing_of_kubectl_s() {
    let Some(trial) = Trial::bare() else { return };
    trial.write(
        "old.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: '@NS@', labels: {guard: strict}}}",
    );
    trial.kubectl("apply -f old.yaml").exits(0);
    trial.apply("'@NS@': kubernetes.namespace_present", "").exits(0);
    assert_eq!(trial.object("namespace @NS@")["metadata"]["labels"]["guard"], "strict");
}

#[test]
fn a_part_of_an_object_takes_nothing_from_kubectl() {
    let Some(trial) = Trial::new() else { return };
    let secret =
        "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}\n";
    trial.write("old.yaml", &(config_map("c", "a: '1'") + secret));
    trial.kubectl("apply -f old.yaml").exits(0);
    let tree = "s: {kubernetes.secret_present: [namespace: @NS@, data: {b: some words}]}";
    trial.apply(tree, "").exits(0);
    gives(&trial.apply(tree, "").state("s"), true, &[]);
    let secret = trial.object("secret s");
    assert!(
        secret["data"]["a"] == "aHVudGVyMg=="
            && !secret["metadata"].to_string().contains("hunter2"),
        "{secret}"
    );
    trial.present("{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {team: a}}}", "");
    trial.present(&config_map("c", "b: '2'"), "field_manager: other");
    assert_eq!(trial.object("configmap c")["data"], json!({"a": "1", "b": "2"}));
}

#[test]
fn a_custom_resource_is_taken_over_in_place() {
    let Some(trial) = Trial::new() else { return };
    for manifest in [super::DEFINITION, super::WIDGET] {
        trial.write("old.yaml", manifest);
        trial.kubectl("apply -f old.yaml").exits(0);
        trial.kubectl("wait --for condition=Established crd/widgets.@N@.test").exits(0);
    }
    let all = [super::DEFINITION, super::WIDGET].concat();
    for state in [trial.plan(&all, "recreate: True"), trial.present(&all, "recreate: True")] {
        mentions(&state, "2 objects");
        assert!(state["result"] != false && !state.to_string().contains("recreated"), "{state}");
    }
    trial.state("manifest_absent", &all, "", "");
}

#[test]
fn a_takeover_drops_string_data_and_exchanges_a_probe() {
    let Some(trial) = Trial::new() else { return };
    let manifests = |probe: &str, data: &str| {
        let secret = format!(
            "---\n{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{{data}}}}}\n"
        );
        secret
            + &DEPLOYMENT
                .replace("ports:", &format!("livenessProbe: {{{probe}: {{port: 80}}}}, ports:"))
    };
    trial.write("old.yaml", &manifests("httpGet", "a: x, b: z"));
    trial.kubectl("apply --server-side -f old.yaml").exits(0);
    let new = manifests("tcpSocket", "a: x");
    let planned = trial.plan(&new, "");
    assert_eq!(gives(&trial.present(&new, ""), true, &["@N@", "s"])["changes"], planned["changes"]);
    assert_eq!(trial.object("secret s")["data"], json!({"a": "eA=="}));
    trial.returns("scale deployment @N@ 5 @NS@");
    gives(&trial.present(&new, ""), true, &["@N@"]);
}

#[test]
fn a_recreation_shows_what_others_lose_and_a_key_may_have_dots() {
    let Some(trial) = Trial::new() else { return };
    let secret = |kind| {
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, type: {kind}, data: {{a: eA==}}}}"
        )
    };
    trial.present(&secret("Opaque"), "");
    trial.kubectl(r#"patch secret s -p '{"stringData": {"made": "x"}}'"#).exits(0);
    let planned = trial.plan(&secret("a.test/b"), "recreate: True");
    let fields: Vec<_> =
        planned["changes"]["v1/Secret/@NS@/s"].as_object().unwrap().keys().collect();
    assert_eq!(fields, ["data.made", "type", "recreated"]);

    trial.present(&config_map("c", "app.conf: one"), "");
    for path in ["data.app.conf", "'data[app.conf]'", "/data/app.conf"] {
        gives(
            &trial.present(&config_map("c", "app.conf: two"), &format!("ignore_fields: [{path}]")),
            true,
            &[],
        );
    }
}

#[test]
fn a_set_that_keeps_failing_restarts_a_workload_once_for_each_change() {
    let Some(trial) = Trial::new() else { return };
    trial.present(DEPLOYMENT, "");
    trial.write("states/web.yaml", &[DEPLOYMENT, &config_map("Not_Valid", "")].concat());
    let stamps = [1, 1, 2, 2].map(|value| {
        let tree = format!(
            "conf: {{kubernetes.configmap_present: [namespace: @NS@, data: {{a: {value}}}]}}
web: {{kubernetes.manifest_present: [source: 'salt://web.yaml', namespace: @NS@, watch: [conf]]}}"
        );
        trial.apply(&tree, "").exits(1);
        trial.object("deployment @N@")["metadata"]["generation"].clone()
    });
    assert_eq!(stamps, [2, 2, 3, 3]);
}

#[test]
fn an_ignored_field_is_set_once_and_then_kept() {
    let Some(trial) = Trial::new() else { return };
    let ignoring = "ignore_fields: [spec.replicas, 'spec.template.spec.containers[web].image']";
    gives(&trial.present(DEPLOYMENT, ignoring), true, &["@N@"]);
    gives(&trial.present(&DEPLOYMENT.replace("replicas: 2", "replicas: 3"), ignoring), true, &[]);
    assert_eq!(trial.object("deployment @N@")["spec"]["replicas"], 2);
    trial.kubectl("scale deployment @N@ --replicas 5").exits(0);
    trial.kubectl("set image deployment/@N@ web=nginx:2").exits(0);
    gives(&trial.present(&DEPLOYMENT.replace("80", "81"), ignoring), true, &["@N@"]);
    let spec = &trial.object("deployment @N@")["spec"];
    assert_eq!(
        [&spec["replicas"], &spec["template"]["spec"]["containers"][0]["image"]],
        [&json!(5), &json!("nginx:2")]
    );
}

#[test]
fn an_immutable_object_is_recreated_only_on_request_and_only_if_that_would_work() {
    let Some(trial) = Trial::new() else { return };
    let claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n";
    trial.present(&[JOB, claim].concat(), "");
    let uid = |what| trial.object(what)["metadata"]["uid"].clone();
    let (before, changed) = ([uid("job job"), uid("pvc data")], JOB.replace("a:1", "a:2"));
    let refused = trial.present(&changed, "");
    assert!(
        refused["comment"]
            .as_str()
            .unwrap()
            .starts_with("batch/v1/Job/@NS@/job: `spec.template`: field is immutable"),
        "{refused}"
    );
    mentions(gives(&refused, false, &[]), "recreate: True");
    gives(&trial.present(&changed.replace("Never", "Always"), "recreate: True"), false, &[]);
    mentions(
        gives(&trial.present(&claim.replace("Once", "Many"), "recreate: True"), false, &[]),
        "loses its data",
    );
    gives(&trial.plan(&changed, "recreate: True"), (), &["job"]);
    trial
        .salar("plan -c conf main")
        .says("-/+ batch/v1/Job/@NS@/job\n")
        .says("1 to create, 0 to change, 1 to delete");
    assert_eq!([uid("job job"), uid("pvc data")], before);
    gives(&trial.present(&changed, "recreate: True"), true, &["job"]);
    assert_ne!(uid("job job"), before[0]);
    gives(&trial.present(&changed, "recreate: True"), true, &[]);
}

#[test]
fn a_workload_restarts_once_for_a_change_that_it_watches() {
    let Some(trial) = Trial::new() else { return };
    let mut stamps = Vec::new();
    for (value, replicas, flags) in
        [(1, 2, ""), (1, 2, ""), (2, 2, "test=True"), (2, 2, ""), (2, 2, ""), (3, 4, "")]
    {
        trial.write(
            "states/web.yaml",
            &DEPLOYMENT.replace("replicas: 2", &format!("replicas: {replicas}")),
        );
        let tree = format!(
            "conf: {{kubernetes.configmap_present: [namespace: @NS@, data: {{a: {value}}}]}}
web: {{kubernetes.manifest_present: [source: 'salt://web.yaml', namespace: @NS@, watch: [conf]]}}"
        );
        trial.apply(&tree, flags).exits(0);
        stamps.push(
            trial.object("deployment @N@")["spec"]["template"]["metadata"]["annotations"].clone(),
        );
    }
    assert!(stamps[..3].iter().all(|it| it.is_null()) && !stamps[3].is_null(), "{stamps:?}");
    assert!(stamps[3] == stamps[4] && stamps[4] != stamps[5], "{stamps:?}");
}

#[test]
fn a_set_is_removed_by_its_name() {
    let Some(trial) = Trial::new() else { return };
    trial.present(&[config_map("a", ""), config_map("b", "")].concat(), "prune: '@N@'");
    trial.kubectl("create configmap other").exits(0);
    trial.apply("'@N@': kubernetes.set_absent", "").says("set `namespace: @NS@`");
    let tree = "'@N@': {kubernetes.set_absent: [namespace: @NS@]}";
    gives(&trial.apply(tree, "test=True").state("@N@"), (), &["a", "b"]);
    trial
        .salar("plan -c conf main")
        .says("    - v1/ConfigMap/@NS@/a\n")
        .says("0 to change, 2 to delete");
    gives(&trial.apply(tree, "").state("@N@"), true, &["a", "b"]);
    assert_eq!(trial.kubectl("get configmaps -o name").stdout, "configmap/other\n");
    gives(&trial.apply(tree, "").state("@N@"), true, &[]);
}

#[test]
fn only_plan_and_apply_fall_back_on_the_user_s_kubeconfig() {
    let Some(trial) = Trial::new() else { return };
    trial.write(
        ".kube/config",
        &std::fs::read_to_string(super::lab_file("admin.kubeconfig")).unwrap(),
    );
    trial.write("states/main.sls", "a: {kubernetes.configmap_present: [namespace: @NS@]}\nn{{ salt['kubernetes.list_resource'](None, 'cm', '@NS@') | length }}: test.nop");
    let run = |line| trial.abbreviate(trial.scratch.finish(trial.command(line)));
    let ran = run("plan main");
    ran.exits(0).says("+ a kubernetes.configmap_present  v1/ConfigMap/@NS@/a\n");
    assert!(
        ran.stderr.starts_with("Kubernetes: https://127.0.0.1:")
            && ran.stderr.contains("the context `lab`"),
        "{ran:?}"
    );
    run("call -c conf state.apply main").says("no Kubernetes cluster is configured");
}
