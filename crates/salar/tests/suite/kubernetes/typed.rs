use serde_json::{Value, json};

use super::{DEFINITION, DEPLOYMENT, Trial, gives, mentions};

const POD: &str = "{metadata: {labels: {my_app: a}}, spec: {containers: [{name: a, image: b, image_pull_policy: Never}]}}";
const RULES: &str = "{rules: [{api_groups: [''], resources: [pods], verbs: [get]}]}";
const BINDING: &str =
    "{subjects: [{kind: User, name: u}], role_ref: {kind: ClusterRole, name: view}}";

/// Each state's stem, kubectl's name for its kind, and its arguments. The Gateway API has a test of its own.
fn kinds() -> Vec<(&'static str, &'static str, String)> {
    let spec = |text: &str| format!("spec: {text}");
    let workload = spec(&format!("{{template: {POD}}}"));
    let volume = "access_modes: [ReadWriteOnce]";
    vec![
        ("service_account", "serviceaccounts", spec("{automount_service_account_token: false}")),
        ("cluster_role", "clusterroles", spec(RULES)),
        ("cluster_role_binding", "clusterrolebindings", spec(BINDING)),
        ("configmap", "configmaps", "data: {snake_key: 1}".into()),
        (
            "cron_job",
            "cronjobs",
            spec(&format!("{{schedule: '@daily', job_template: {{spec: {{template: {POD}}}}}}}")),
        ),
        ("daemonset", "daemonsets", workload.clone()),
        ("deployment", "deployments", workload.clone()),
        (
            "horizontal_pod_autoscaler",
            "hpa",
            spec(
                "{scale_target_ref: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2}",
            ),
        ),
        (
            "ingress",
            "ingresses",
            spec("{default_backend: {service: {name: a, port: {number: 80}}}}"),
        ),
        ("job", "jobs", workload.clone()),
        (
            "limit_range",
            "limitranges",
            spec("{limits: [{type: Container, default_request: {cpu: 1}}]}"),
        ),
        ("network_policy", "networkpolicies", spec("{pod_selector: {match_labels: {my_app: a}}}")),
        (
            "persistent_volume",
            "pv",
            spec(&format!("{{{volume}, capacity: {{storage: 1Gi}}, host_path: {{path: /x}}}}")),
        ),
        (
            "persistent_volume_claim",
            "pvc",
            spec(&format!("{{{volume}, resources: {{requests: {{storage: 1Gi}}}}}}")),
        ),
        ("pod", "pods", spec("{service_account_name: @N@, containers: [{name: a, image: b}]}")),
        ("pod_disruption_budget", "pdb", spec("{min_available: 1}")),
        ("priority_class", "priorityclasses", spec("{value: 5}")),
        ("replicaset", "replicasets", workload.clone()),
        ("resource_quota", "resourcequotas", spec("{hard: {pods: 9}}")),
        ("role", "roles", spec(RULES)),
        ("role_binding", "rolebindings", spec(BINDING)),
        (
            "secret",
            "secrets",
            "data: {plain: hunter2, coded: aHVudGVyMg==}, secret_type: a/b".into(),
        ),
        ("service", "services", spec("{ports: [80], cluster_ip: 'None', selector: {my_app: a}}")),
        ("statefulset", "statefulsets", workload),
        (
            "storageclass",
            "storageclasses",
            spec("{provisioner: a.test/b, parameters: {fs_type: x}}"),
        ),
    ]
}

/// The stems of the kinds that `kinds` lacks.
const OTHER_STEMS: [&str; 6] = [
    "custom_resource_definition",
    "gateway",
    "gateway_class",
    "http_route",
    "namespace",
    "reference_grant",
];

/// Returns a kind's six functions, in the order in which `try_functions` calls them.
fn functions_of(stem: &str) -> [String; 6] {
    let plural = match stem.strip_suffix('y').filter(|it| !it.ends_with('a')) {
        Some(start) => format!("{start}ies"),
        None => format!("{stem}{}", if stem.ends_with('s') { "es" } else { "s" }),
    };
    let [create, patch, show, replace, delete] =
        ["create", "patch", "show", "replace", "delete"].map(|verb| format!("{verb}_{stem}"));
    [create, patch, show, replace, plural, delete].map(|name| format!("kubernetes.{name}"))
}

/// Returns all the functions that `try_functions` is used for.
pub fn typed_functions() -> Vec<String> {
    kinds().iter().map(|(stem, ..)| *stem).chain(OTHER_STEMS).flat_map(functions_of).collect()
}

fn is_global(stem: &str) -> bool {
    let others = [
        "custom_resource_definition",
        "gateway_class",
        "namespace",
        "persistent_volume",
        "priority_class",
        "storageclass",
    ];
    stem.starts_with("cluster") || others.contains(&stem)
}

/// Takes an object through the functions of its kind. `arguments` are those of its state.
fn try_functions(trial: &Trial, stem: &str, name: &str, arguments: &str) {
    let [create, patch, show, replace, list, delete] = functions_of(stem);
    let place = if is_global(stem) { "" } else { "namespace: @NS@" };
    let named = format!("name: {name}, {place}");
    let whole = format!("{arguments}, {named}");
    let calls = [
        (create, whole.clone()),
        (patch, format!("patch: {{metadata: {{labels: {{tried: it}}}}}}, {named}")),
        (show, named.clone()),
        (replace, whole),
        (list, place.into()),
        (delete, named),
    ];

    let tree = calls.iter().map(|(function, arguments)| {
        format!("{function}: {{module.run: [{function}: [{arguments}]]}}\n")
    });
    let ran = trial.apply(&tree.collect::<String>(), "");
    for (function, _) in &calls {
        // The server fills in fields of these that can never change.
        let is_refused =
            ["kubernetes.replace_job", "kubernetes.replace_pod"].contains(&function.as_str());
        let state = ran.state(function);
        assert_eq!(state["result"], !is_refused, "{}", state["comment"]);
    }
    let [_, _, shown, _, listed, _] =
        calls.map(|(function, _)| ran.state(&function)["changes"][&function].clone());
    assert_eq!(shown["metadata"]["labels"]["tried"], "it", "{stem}: {shown}");
    assert!(listed.as_array().unwrap().contains(&json!(name)), "{stem}: {listed}");
}

#[test]
fn every_built_in_kind_has_its_functions() {
    let Some(trial) = Trial::new() else { return };
    // A Pod needs it, and the lab's controllers may or may not have made it by now.
    trial.apply("default: {kubernetes.service_account_present: [namespace: @NS@]}", "").exits(0);
    for (stem, _, arguments) in kinds() {
        try_functions(&trial, stem, "@N@", &arguments.replace("service_account_name: @N@, ", ""));
    }
    try_functions(&trial, "namespace", "@N@-other", "metadata: {}");
    let versions =
        "[{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]";
    let spec = format!(
        "spec: {{group: @N@.test, scope: Cluster, names: {{kind: Toy, plural: toys}}, versions: {versions}}}"
    );
    try_functions(&trial, "custom_resource_definition", "toys.@N@.test", &spec);
}

#[test]
fn every_built_in_kind_is_made_left_alone_and_deleted() {
    let Some(trial) = Trial::bare() else { return };

    let tree = |suffix: &str| {
        let state = |(stem, _, arguments): (&str, _, String)| {
            let namespace = if is_global(stem) { "" } else { "namespace: @NS@, " };
            let arguments = if suffix == "present" { &*arguments } else { "" };
            format!("{stem}: {{kubernetes.{stem}_{suffix}: [name: @N@, {namespace}{arguments}]}}\n")
        };
        kinds().into_iter().map(state).collect::<String>()
    };
    let all = |tree: &str, flags, result: Value, changed: &[&str]| {
        let ran = trial.apply(tree, flags);
        ran.never_says("hunter").never_says("aHVudGVy");
        kinds().iter().for_each(|(stem, ..)| _ = gives(&ran.state(stem), result.clone(), changed));
    };
    let present = format!("@NS@: kubernetes.namespace_present\n{}", tree("present"));
    all(&present, "test=True", Value::Null, &["@N@"]);
    all(&present, "", json!(true), &["@N@"]);
    all(&present, "", json!(true), &[]);
    let listed = kinds().iter().map(|(_, plural, _)| format!("{plural}/@N@ ")).collect::<String>();
    let objects = trial.object(&listed)["items"].as_array().unwrap().clone();
    assert_eq!(objects.len(), kinds().len());
    let of = |kind: &str| objects.iter().find(|it| it["kind"] == kind).unwrap();
    assert_eq!(of("ConfigMap")["data"], json!({"snake_key": "1"}));
    assert_eq!(of("Secret")["data"], json!({"plain": "aHVudGVyMg==", "coded": "aHVudGVyMg=="}));
    assert_eq!(of("Deployment")["spec"]["selector"], json!({"matchLabels": {"my_app": "a"}}));
    assert_eq!(
        json!([of("Service")["spec"]["clusterIP"], of("Service")["spec"]["selector"]]),
        json!(["None", {"my_app": "a"}])
    );
    assert_eq!(of("StorageClass")["parameters"], json!({"fs_type": "x"}));
    all(&tree("absent"), "", json!(true), &["@N@"]);
    all(&tree("absent"), "", json!(true), &[]);
    // No controller takes the finalizers off the two volumes.
    let left = trial.object(&listed)["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["kind"].clone())
        .collect::<Value>();
    assert_eq!(left, json!(["PersistentVolume", "PersistentVolumeClaim"]));
    trial
        .kubectl(r#"patch pv/@N@ pvc/@N@ --type merge -p '{"metadata": {"finalizers": null}}'"#)
        .exits(0);
}

#[test]
fn a_typed_state_has_a_default_namespace_and_takes_over() {
    let Some(trial) = Trial::new() else { return };
    trial.kubectl("create --namespace default configmap @N@ --from-literal a=theirs").exits(0);
    gives(
        &trial.apply("@N@: {kubernetes.configmap_present: [data: {a: ours}]}", "").state("@N@"),
        true,
        &["@N@"],
    );
    assert_eq!(trial.object("--namespace default configmap @N@")["data"]["a"], "ours");
    trial.apply("@N@: {kubernetes.configmap_absent: [wait: True]}", "").exits(0);
    assert_eq!(trial.object("--namespace default configmap @N@"), Value::Null);

    let own = "@N@: {kubernetes.configmap_present: [metadata: {namespace: @NS@}, data: {v: 1.10}";
    trial
        .apply(&format!("{own}, namespace: default]}}"), "")
        .exits(1)
        .says("but the manifest names");
    trial.apply(&format!("{own}]}}"), "").exits(0);
    assert_eq!(trial.object("configmap @N@")["data"]["v"], "1.10");
    assert_eq!(trial.object("--namespace default configmap @N@"), Value::Null);

    let from_file =
        |function| trial.state(function, DEPLOYMENT, "name: renamed, namespace: @NS@", "");
    gives(&from_file("deployment_present"), true, &["renamed"]);
    assert_eq!(trial.object("deployment renamed")["spec"]["replicas"], 2);
    mentions(&from_file("service_present"), "is a Deployment, not a Service");
    mentions(
        &trial.apply("it: {kubernetes.secret_present: [spec: {a: b}]}", "").state("it"),
        "a Secret has `data`, not `spec`",
    );

    let definition = "widgets.@N@.test: {kubernetes.custom_resource_definition_present: [spec: {group: @N@.test, scope: Cluster, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {open_apiv3_schema: {type: object, properties: {my_field: {type: string} } } } }]}]}";
    trial.apply(definition, "").exits(0);
    trial.kubectl("get crd widgets.@N@.test -o yaml").says("my_field");
}

#[test]
fn the_gateway_kinds_work_once_their_definitions_are_there() {
    let Some(trial) = Trial::new() else { return };
    let kinds = [
        ("gateway", "Gateway", "gateways", "v1"),
        ("gateway_class", "GatewayClass", "gatewayclasses", "v1"),
        ("http_route", "HTTPRoute", "httproutes", "v1"),
        ("reference_grant", "ReferenceGrant", "referencegrants", "v1beta1"),
    ];
    let definitions = kinds.map(|(_, kind, plural, version)| {
        DEFINITION
            .replace(
                "metadata: {",
                "metadata: {annotations: {api-approved.kubernetes.io: unapproved}, ",
            )
            .replace("@N@.test", "gateway.networking.k8s.io")
            .replace("Widget", kind)
            .replace("widgets", plural)
            .replace("name: v1", &format!("name: {version}"))
            .replace("Namespaced", if kind == "GatewayClass" { "Cluster" } else { "Namespaced" })
    });
    let forget = || trial.state("manifest_absent", &definitions.concat(), "wait: True", "");
    let tree = kinds.map(|(stem, ..)| format!("{stem}: {{kubernetes.{stem}_present: [name: a, namespace: @NS@, spec: {{size: 3}}]}}\n")).concat();
    forget();
    mentions(
        &trial.apply(&tree, "").state("gateway"),
        "no kind `Gateway` in `gateway.networking.k8s.io/v1`",
    );
    trial.present(&definitions.concat(), "");
    trial.apply(&tree, "").exits(0).says("a GatewayClass has no namespace");
    for (stem, _, plural, _) in kinds {
        assert_eq!(trial.object(&format!("{plural} a"))["spec"]["size"], 3);
        try_functions(&trial, stem, "b", "spec: {size: 3}");
    }
    forget();
}

#[test]
fn a_word_that_is_base64_by_chance_stays_that_word() {
    let Some(trial) = Trial::new() else { return };
    let data = "{a: EDGE, b: 0123, c: dGV4 dA==, d: dGV4dA==}";
    trial
        .apply(&format!("it: {{kubernetes.secret_present: [namespace: @NS@, data: {data}]}}"), "")
        .exits(0);
    let held =
        trial.kubectl("get secret it -o go-template='{{range .data}}{{base64decode .}},{{end}}'");
    assert_eq!(held.exits(0).stdout, "EDGE,0123,dGV4 dA==,text,");
}

#[test]
fn only_whole_text_from_a_whole_folder_reaches_the_cluster() {
    let Some(trial) = Trial::new() else { return };
    let state = "it: {kubernetes.manifest_present: [source: 'salt://all', namespace: @NS@]}";
    let write = |end: &[u8]| {
        let start = b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: it}\ndata:\n  a: ";
        trial.scratch.write_bytes("states/all/it.yaml", &[start, end].concat());
    };
    write(b"caf\xe9\n");
    trial.apply(state, "").exits(1).says("it.yaml:5").says("0xe9 is not UTF-8");
    write(b"plain # caf\xe9\n");
    trial.apply(state, "").exits(0);
    assert_eq!(trial.object("configmap it")["data"]["a"], "plain");
    std::os::unix::fs::symlink("gone", trial.scratch.path("states/all/more.yaml")).unwrap();
    trial.apply(state, "").exits(1).says("more.yaml is a link that leads nowhere");
}

#[test]
fn a_source_gives_its_data_as_typed_and_its_namespace_to_both_states() {
    let Some(trial) = Trial::new() else { return };
    let manifest = "metadata: {namespace: {{ place }}}\ndata: {a: 1.10, b: no, c: 0123}\n";
    trial.scratch.write("states/it.yaml", manifest);
    let sourced = "source: 'salt://it.yaml', template: jinja, template_context: {place: @NS@}";
    for placing in [sourced, "metadata: {namespace: @NS@}"] {
        trial.apply(&format!("it: {{kubernetes.configmap_present: [{sourced}]}}"), "").exits(0);
        let data = serde_json::json!({"a": "1.10", "b": "no", "c": "0123"});
        assert_eq!(trial.object("configmap it")["data"], data);
        trial.apply(&format!("it: {{kubernetes.configmap_absent: [{placing}]}}"), "").exits(0);
        assert_eq!(trial.object("configmap it"), Value::Null);
    }
    trial.apply("it: {kubernetes.configmap_absent: [ns: @NS@]}", "").exits(1).says("`namespace`");
}

#[test]
fn data_that_is_no_text_is_not_printed_into_the_cluster() {
    let Some(trial) = Trial::new() else { return };
    for (kind, value, cause) in
        [("secret", "null", "has no value"), ("configmap", "!!binary 6Q== ", "expected UTF-8")]
    {
        let state =
            format!("it: {{kubernetes.{kind}_present: [namespace: @NS@, data: {{a: {value}}}]}}");
        trial.apply(&state, "").exits(1).says(cause);
        assert_eq!(trial.object(&format!("{kind} it")), Value::Null);
    }
}
