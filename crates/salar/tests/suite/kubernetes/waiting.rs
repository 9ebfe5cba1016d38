//! No controller runs Deployments in the lab, so these tests write the status themselves.

use super::{DEPLOYMENT, Trial, gives, mentions};
use crate::lab::eventually;

const READY: &str = r#""observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2,
"conditions": [{"type": "Available", "status": "True"}]"#;

fn set_status(trial: &Trial, fields: &str) {
    eventually("the Deployment exists", || trial.object("deployment @N@").is_object());
    trial.kubectl(&format!(r#"patch deployment @N@ --subresource status --type merge -p '{{"status": {{{fields}}}}}'"#)).exits(0);
}

#[test]
fn a_state_waits_until_its_objects_are_ready() {
    for trial in Trial::as_both() {
        std::thread::scope(|scope| {
            scope.spawn(|| set_status(&trial, READY));
            gives(&trial.present(DEPLOYMENT, "wait: True, timeout: 300"), true, &["@N@"]);
            assert_eq!(trial.object("deployment @N@")["status"]["availableReplicas"], 2);
        });
        let more = DEPLOYMENT.replace("replicas: 2", "replicas: 3");
        let wait = || trial.present(&more, "wait: True, timeout: 0.1");
        mentions(
            gives(&wait(), false, &["@N@"]),
            "@N@ is not ready: after 0.1 s, its controller has not seen this version",
        );
        set_status(&trial, r#""observedGeneration": 2, "replicas": 3, "updatedReplicas": 3"#);
        mentions(gives(&wait(), false, &[]), "`availableReplicas` is 2 of 3");
        set_status(
            &trial,
            r#""conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]"#,
        );
        mentions(&trial.present(&more, "wait: True, timeout: 300"), "its rollout has stalled");
        gives(&trial.plan(&more, "wait: True"), true, &[]);
    }
}

#[test]
fn wait_for_takes_a_condition_or_a_path() {
    for trial in Trial::as_both() {
        let wait = |rest: &str| trial.call(&format!("wait_for @N@ deployment @NS@ {rest}"));
        wait("condition=Available timeout=0").exits(1).says("after 0 s, it does not exist");
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| wait("condition=Available timeout=300"));
            trial.present(DEPLOYMENT, "");
            set_status(&trial, READY);
            assert_eq!(waiter.join().unwrap().exits(0).returned(), true);
        });
        wait("jsonpath=.status.readyReplicas value=2").exits(0);
        wait(r#"'jsonpath={.status.conditions[?(@.type=="Available")].status}' regex=^T"#).exits(0);
        wait("jsonpath=.status.readyReplicas value=3 timeout=0.1")
            .exits(1)
            .says("`.status.readyReplicas` is `2`");
        wait("condition=Available status=False timeout=0")
            .exits(1)
            .says("its condition `Available` is True");
        wait("").exits(1).says("give one of `condition` and `jsonpath`");
    }
}

#[test]
fn a_job_that_its_time_to_live_removed_counts_as_it_ended() {
    const JOB: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: @N@}, spec: {ttlSecondsAfterFinished: 0,
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    const TIME: &str = r#""2020-01-01T00:00:00Z""#;
    let Some(trial) = Trial::new() else { return };
    let ended = |first: &str, last: &str, more: &str| {
        let conditions = [first, last].map(|it| format!(r#"{{"type": "{it}", "status": "True"}}"#));
        format!(r#"{{"startTime": {TIME}, {more} "conditions": [{}]}}"#, conditions.join(","))
    };
    for (status, result, said) in [
        (
            ended("SuccessCriteriaMet", "Complete", &format!(r#""completionTime": {TIME},"#)),
            true,
            "created",
        ),
        (ended("FailureTarget", "Failed", ""), false, "it has failed"),
        ("{}".into(), false, "is not known to have ended"),
    ] {
        trial.write("states/objects.yaml", JOB);
        let state = "it: {kubernetes.manifest_present: [source: 'salt://objects.yaml', namespace: @NS@, wait: True, timeout: 300]}";
        trial.write("states/main.sls", state);
        let mut command = trial.command("call -c conf --out json state.apply main");
        command
            .env("KUBECONFIG", super::lab_file("admin.kubeconfig"))
            .stdout(std::process::Stdio::piped());
        let salar = command.spawn().unwrap();
        let signal = |name| {
            std::process::Command::new("kill")
                .args([name, &*salar.id().to_string()])
                .status()
                .unwrap()
        };
        eventually("the Job exists", || trial.object("job @N@").is_object());
        // The Job ends and goes between two looks at it.
        signal("-STOP");
        let patched = trial.kubectl(&format!(
            r#"patch job @N@ --subresource status --type merge -p '{{"status": {status}}}'"#
        ));
        let deleted = trial.kubectl("delete job @N@ --ignore-not-found");
        signal("-CONT");
        let output = salar.wait_with_output().unwrap();
        [patched, deleted].iter().for_each(|ran| _ = ran.exits(0));
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() == result && printed.contains(said), "{printed}");
    }
}
