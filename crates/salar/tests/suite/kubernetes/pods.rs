//! On a cluster whose Pods run. `dev/test full` starts it.

use serde_json::json;

use super::{DEFINITION, Trial, WIDGET, config_map, mentions};

fn workload(kind: &str, name: &str, image: &str, more: &str) -> String {
    let (api, selector) = if kind == "Job" {
        ("batch/v1", String::new())
    } else {
        ("apps/v1", format!("selector: {{matchLabels: {{app: {name}}}}},"))
    };
    let (policy, command) =
        if kind == "Job" { ("Never", "command: ['true'],") } else { ("Always", "") };
    format!("---\n{{apiVersion: {api}, kind: {kind}, metadata: {{name: {name}}}, spec: {{{selector} template: {{metadata: {{labels: {{app: {name}}}}},
  spec: {{restartPolicy: {policy}, containers: [{{name: main, {command} image: 'lab.test/busybox:{image}', imagePullPolicy: Never, {more}}}]}}}}}}}}\n")
}

impl Trial {
    fn pod_of(&self, app: &str) -> String {
        let pods = self.object(&format!("pods -l app={app}"))["items"].clone();
        let live = pods
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["metadata"]["deletionTimestamp"].is_null());
        live.unwrap()["metadata"]["name"].as_str().unwrap().into()
    }
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_large_set_is_planned_taken_over_upgraded_rolled_out_and_pruned() {
    let trial = Trial::with_pods();
    let set = |maps: usize, image: &str| {
        let maps: String =
            (0..maps).map(|n| config_map(&format!("c{n}"), "a: '1', b: '2', c: '3'")).collect();
        let env = "envFrom: [configMapRef: {name: settings}]";
        [
            DEFINITION,
            WIDGET,
            &maps,
            &workload("Job", "migrate", image, ""),
            &workload("Deployment", "web", image, env),
        ]
        .concat()
    };
    let run = |command: &str, manifests: &str, colour: &str| {
        trial.write("states/set.yaml", manifests);
        trial.write("states/main.sls", &format!("settings: {{kubernetes.configmap_present: [namespace: @NS@, data: {{COLOUR: {colour}}}]}}
set: {{kubernetes.manifest_present: [source: 'salt://set.yaml', namespace: @NS@, prune: '@N@', recreate: True, wait: True, timeout: 300, watch: [settings]]}}"));
        trial.salar(&format!("{command} -c conf main"))
    };
    let planned = run("plan", &set(126, "1"), "red");
    assert!(
        planned.exits(0).says("131 to create").stdout.lines().count() < 140,
        "{}",
        planned.stdout
    );

    trial.write("crd.yaml", DEFINITION);
    for line in [
        "apply -f crd.yaml",
        "wait --for condition=Established -f crd.yaml",
        "create configmap settings --from-literal COLOUR=red",
        "apply -f states/set.yaml",
    ] {
        trial.kubectl(line).exits(0);
    }
    run("apply", &set(126, "1"), "red")
        .exits(0)
        .says("taken over from kubectl")
        .says("130 changed, 0 failed");
    run("apply", &set(126, "2"), "red")
        .exits(0)
        .says("-/+ batch/v1/Job/@NS@/migrate")
        .says("1 created, 1 changed, 1 deleted");
    let colour = || {
        trial.returns(&format!("exec {} 'echo $COLOUR' @NS@", trial.pod_of("web")))["stdout"]
            .clone()
    };
    assert_eq!(colour(), "red\n");
    run("apply", &set(126, "2"), "blue").exits(0).says("restarted");
    assert_eq!(colour(), "blue\n");
    run("apply", &set(84, "2"), "blue").exits(0).says("0 changed, 42 deleted");
    run("apply", &set(84, "2"), "blue").exits(0).says("0 changed, 0 failed, 2 already right");
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_wait_says_why_the_pods_are_not_ready() {
    let trial = Trial::with_pods();
    let state =
        trial.present(&workload("Deployment", "web", "nowhere", ""), "wait: True, timeout: 40");
    mentions(&state, "apps/v1/Deployment/@NS@/web is not ready");
    mentions(&state, "its container `main` is in ErrImageNeverPull");
    trial.write("states/main.sls", &trial.scratch.read("states/main.sls").replace("40", "9"));
    trial
        .salar("apply -c conf main")
        .exits(1)
        .says("  ... it: waiting for apps/v1/Deployment/@NS@/web: `availableReplicas` is 0 of 1");
}

#[test]
#[ignore = "dev/test full runs it"]
fn commands_logs_copies_and_rollbacks_reach_a_pod() {
    let trial = Trial::with_pods();
    let says = "args: [sh, -c, 'echo one; echo two; trap exit TERM; sleep 9999 & wait']";
    for image in ["1", "2"] {
        assert_eq!(
            trial.present(&workload("Deployment", "web", image, says), "wait: True, timeout: 300")
                ["result"],
            true
        );
    }
    let pod = trial.pod_of("web");
    assert_eq!(trial.returns(&format!("logs {pod} @NS@ tail_lines=1")), "two\n");
    let ran = trial.call(&format!("exec {pod} 'cat; echo \"a b\" >&2; exit 3' @NS@ stdin=in"));
    assert_eq!(ran.exits(1).returned(), json!({"stdout": "in", "stderr": "a b\n", "retcode": 3}));
    assert_eq!(
        trial.call(&format!("exec {pod} '[sleep, 60]' @NS@ timeout=1")).returned()["retcode"],
        -1
    );
    trial.call(&format!("exec {pod} '[nowhere]' @NS@")).exits(1).says("did not start");
    trial.call("exec nobody true @NS@").exits(1).says("does not exist");

    let bytes: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    trial.scratch.write_bytes("out/deep/a b", &bytes);
    trial.returns(&format!("cp_to {pod} @BASE@/out /tmp @NS@"));
    trial.returns(&format!("exec {pod} 'ln -s /etc /tmp/out/link' @NS@"));
    trial.call(&format!("cp_from {pod} /tmp/out @ROOT@ @NS@")).exits(0).says("is left out");
    assert!(
        std::fs::read(trial.scratch.path("root/out/deep/a b")).unwrap() == bytes
            && !trial.scratch.path("root/out/link").exists()
    );

    assert_eq!(
        trial.returns("rollback web @NS@")["spec"]["template"]["spec"]["containers"][0]["image"],
        "lab.test/busybox:1"
    );
    trial.call("rollback web @NS@ 9").exits(1).says("has no such revision");
}

#[test]
fn a_drain_evicts_nothing_that_would_be_lost_unless_told_to() {
    let Some(trial) = Trial::new() else { return };
    let pod = |name, more| {
        format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{nodeName: '@N@', terminationGracePeriodSeconds: 0, containers: [{{name: a, image: a}}], {more}}}}}\n"
        )
    };
    trial.write(
        "all.yaml",
        &[
            "{apiVersion: v1, kind: Node, metadata: {name: '@N@'}}\n",
            &pod("bare", ""),
            &pod("scratch", "volumes: [{name: v, emptyDir: {}}]"),
        ]
        .concat(),
    );
    crate::lab::eventually("the namespace has its account", || {
        !trial.object("serviceaccount default").is_null()
    });
    trial.kubectl("create -f all.yaml").exits(0);
    trial.call("drain @N@").exits(1).says("set `force`");
    trial.call("drain @N@ force=True").exits(1).says("set `delete_emptydir_data`");
    assert_eq!(trial.kubectl("get pods -o name").stdout, "pod/bare\npod/scratch\n");
    let drained = trial.returns("drain @N@ force=True delete_emptydir_data=True");
    assert_eq!(
        drained,
        json!({"node": "@N@", "evicted": ["@NS@/bare", "@NS@/scratch"], "skipped": [], "errors": []})
    );
    assert_eq!(
        (
            trial.kubectl("get pods -o name").stdout.as_str(),
            &trial.object("node @N@")["spec"]["unschedulable"]
        ),
        ("", &json!(true))
    );
    trial.kubectl("delete node @N@").exits(0);
}
