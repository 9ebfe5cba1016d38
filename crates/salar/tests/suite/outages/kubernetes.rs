use super::{Run, Spare, fates, mentions};
use crate::fleet::rig::free_port;
use crate::lab::{VARIABLES, is_up};
use crate::scratch::{SALAR, Scratch};

/// No controller runs, so the claim is not ready until the test says so.
const TREE: &str = "before: {kubernetes.configmap_present: [data: {a: b}]}
claim:
  kubernetes.persistent_volume_claim_present:
    - spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - wait: True
    - timeout: 600
after: {kubernetes.configmap_present: [data: {a: b}]}
{% for n in range(7) %}
gone{{ n }}: kubernetes.secret_absent
{% endfor %}";

fn outage(signal: &str, cause: &str) {
    if !is_up("kube", "LAB_KUBE") {
        return;
    }
    let (scratch, port) = (Scratch::with_main(TREE), free_port());
    let mut spare = Spare::start(&scratch, "kube", Some(port));
    let kubectl = |line: &str| {
        let line = format!("--kubeconfig spare/kubeconfig --cache-dir var {line}");
        scratch.finish(scratch.command(&VARIABLES["LAB_KUBECTL"], &line))
    };
    let apply = |seconds: u32| {
        let settings = "kubernetes.kubeconfig: @BASE@/spare/kubeconfig\nkubernetes.request_timeout";
        scratch.write("conf/minion.d/kube.conf", &format!("{settings}: {seconds}"));
        scratch.command(SALAR, "call -c conf --out json state.apply main")
    };
    let later = |fate| (0..7).map(|n| format!(", gone{n} {fate}")).collect::<String>();

    let mut run = Run::start(&scratch, apply(10));
    run.await_that("the claim exists", || kubectl("get pvc claim").status == Some(0));
    // A second request, so that the answer to the claim's creation has left too.
    kubectl("get configmap before").exits(0);
    spare.order(signal);
    let ran = run.end();
    let expected = format!("before changed, claim failed, after failed{}", later("failed"));
    assert_eq!(fates(&ran.exits(1).returned()), expected);
    let server = format!("the Kubernetes API at https://127.0.0.1:{port}");
    mentions(&ran.state("claim"), &["is not ready", &server, "1 object created"]);
    assert!(ran.state("claim")["changes"]["v1/PersistentVolumeClaim/default/claim"].is_object());
    mentions(&ran.state("after"), &[&server]);
    mentions(&ran.state("gone6"), &[&server, cause]);

    spare.order("back");
    kubectl(r#"patch pvc claim --subresource status -p '{"status": {"phase": "Bound"}}'"#).exits(0);
    for fate in ["changed", "right"] {
        let expected = format!("before right, claim right, after {fate}{}", later("right"));
        assert_eq!(fates(&scratch.finish(apply(90)).exits(0).returned()), expected);
    }
}

#[test]
fn killed() {
    outage("KILL", "Connection refused");
}

#[test]
fn frozen() {
    outage("STOP", "it was silent for");
}
