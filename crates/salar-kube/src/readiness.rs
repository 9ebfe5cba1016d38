//! When an object counts as ready.

use salar_data::{Value, bail};

use crate::client::{Cluster, Resource, Selection};
use crate::fields::Fields;
use crate::live::Verdict;

/// At most this many Pods are searched for the reason why their workload is not ready.
const MOST_PODS: usize = 50;

/// Says what an object still lacks to be ready, or fails if the object reports a failure.
pub fn judge(resource: &Resource, object: Option<&Value>) -> Verdict {
    let Some(object) = object else { return Ok(Some("it does not exist".into())) };
    let observed = object.at("status.observedGeneration").as_int();
    let is_workload = resource.group() == "apps" && resource.kind != "ControllerRevision";
    if observed.map_or(is_workload, |observed| observed < object.count("metadata.generation")) {
        return Ok(Some("its controller has not seen this version".into()));
    }
    let status = |name: &str| object.count(&format!("status.{name}"));
    let short = |name: &str, wanted: i128| {
        (status(name) < wanted).then(|| format!("`{name}` is {} of {wanted}", status(name)))
    };
    let replicas = object.at("spec.replicas").as_int().unwrap_or(1);
    let is_rolling = object.text("spec.updateStrategy.type") != "OnDelete";
    let phase = object.text("status.phase");
    Ok(match (resource.group(), resource.kind.as_str()) {
        ("apps", "Deployment") => {
            if let Some(stuck) = object
                .condition("Progressing")
                .filter(|it| it.text("reason") == "ProgressDeadlineExceeded")
            {
                bail!("its rollout has stalled: {}", stuck.text("message"));
            }
            let old = status("replicas") - status("updatedReplicas");
            short("updatedReplicas", replicas)
                .or_else(|| (old > 0).then(|| format!("{old} of its replicas are still old")))
                .or_else(|| short("availableReplicas", replicas))
        }
        ("apps", "StatefulSet") => {
            let updated = replicas - object.count("spec.updateStrategy.rollingUpdate.partition");
            short("updatedReplicas", updated)
                .filter(|_| is_rolling)
                .or_else(|| short("readyReplicas", replicas))
        }
        ("apps", "DaemonSet") => {
            let nodes = status("desiredNumberScheduled");
            short("updatedNumberScheduled", nodes)
                .filter(|_| is_rolling)
                .or_else(|| short("numberAvailable", nodes))
        }
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            short("availableReplicas", replicas)
        }
        ("batch", "Job") => {
            match object.condition("Failed").filter(|it| it.text("status") == "True") {
                Some(failed) => bail!("it has failed: {}", failed.text("message")),
                None => unmet(object, "Complete", "True"),
            }
        }
        ("", "Pod") if phase == "Failed" => bail!("it has failed"),
        ("", "Pod") => unmet(object, "Ready", "True")
            .filter(|_| phase != "Succeeded")
            .map(|it| trouble_of(object).unwrap_or(it)),
        ("", "PersistentVolumeClaim") => (phase != "Bound").then(|| "it is not bound".into()),
        ("", "Namespace") => (phase != "Active").then(|| "it is not active".into()),
        ("", "Service") if object.text("spec.type") == "LoadBalancer" => object
            .items("status.loadBalancer.ingress")
            .is_empty()
            .then(|| "it has no address".into()),
        _ if resource.is_definition() => {
            match object.condition("NamesAccepted").filter(|it| it.text("status") == "False") {
                Some(refused) => bail!("its names are not accepted: {}", refused.text("message")),
                None => unmet(object, "Established", "True"),
            }
        }
        _ => ["Ready", "Available"]
            .into_iter()
            .find(|it| object.condition(it).is_some())
            .and_then(|it| unmet(object, it, "True")),
    })
}

/// Says what holds a Pod up, if it tells.
fn trouble_of(pod: &Value) -> Option<String> {
    if let Some(why) = pod.condition("PodScheduled").and_then(|it| it.given("message")) {
        return Some(format!("it is not scheduled: {why}"));
    }
    let mut containers = pod
        .items("status.initContainerStatuses")
        .into_iter()
        .chain(pod.items("status.containerStatuses"));
    containers.find_map(|container| {
        let reason =
            container.given("state.waiting.reason").filter(|it| it != "PodInitializing")?;
        let message = container.given("state.waiting.message").map(|it| format!(": {it}"));
        Some(format!(
            "its container `{}` is in {reason}{}",
            container.text("name"),
            message.unwrap_or_default()
        ))
    })
}

/// Says what holds up a workload's Pods. It says nothing if they cannot be listed.
pub fn trouble_with_pods(cluster: &Cluster, workload: &Value) -> Option<String> {
    if let Some(why) = workload.condition("ReplicaFailure").and_then(|it| it.given("message")) {
        return Some(why);
    }
    let labels = workload.at("spec.selector.matchLabels").as_map()?.entries();
    let labels =
        labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
    let namespace = workload.text("metadata.namespace");
    let selection = Selection { namespace: Some(&namespace), labels: Some(&labels), fields: None };
    let (pods, _) =
        cluster.page(&*cluster.find("v1", "Pod").ok()??, selection, MOST_PODS, None).ok()?;
    pods.iter().find_map(|pod| {
        Some(format!("of the Pod {}, {}", pod.text("metadata.name"), trouble_of(pod)?))
    })
}

/// Says how a condition falls short of the wanted status, if it does.
pub fn unmet(object: &Value, name: &str, wanted: &str) -> Option<String> {
    let Some(condition) = object.condition(name) else {
        return Some(format!("it has no condition `{name}`"));
    };
    let status = condition.text("status");
    let message = condition.given("message").map(|it| format!(": {it}"));
    if condition
        .at("observedGeneration")
        .as_int()
        .is_some_and(|seen| seen < object.count("metadata.generation"))
    {
        return Some(format!("its condition `{name}` is about an earlier version"));
    }
    (!status.eq_ignore_ascii_case(wanted))
        .then(|| format!("its condition `{name}` is {status}{}", message.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_judged_by_its_own_status() {
        let seen = "observedGeneration: 2";
        for (api_version, kind, status, verdict) in [
            (
                "apps/v1",
                "Deployment",
                "observedGeneration: 1".into(),
                "its controller has not seen this version",
            ),
            (
                "apps/v1",
                "Deployment",
                format!("{seen}, replicas: 3, updatedReplicas: 2"),
                "1 of its replicas are still old",
            ),
            (
                "apps/v1",
                "StatefulSet",
                format!("{seen}, updatedReplicas: 2, readyReplicas: 1"),
                "`readyReplicas` is 1 of 2",
            ),
            ("apps/v1", "StatefulSet", format!("{seen}, updatedReplicas: 2, readyReplicas: 2"), ""),
            (
                "apps/v1",
                "DaemonSet",
                format!("{seen}, desiredNumberScheduled: 3, updatedNumberScheduled: 3"),
                "`numberAvailable` is 0 of 3",
            ),
            (
                "batch/v1",
                "Job",
                "conditions: [{type: Failed, status: 'True', message: oom}]".into(),
                "it has failed: oom",
            ),
            ("batch/v1", "Job", "conditions: [{type: Complete, status: 'True'}]".into(), ""),
            ("v1", "Pod", "phase: Pending".into(), "it has no condition `Ready`"),
            ("v1", "Pod", "phase: Succeeded".into(), ""),
            ("v1", "PersistentVolumeClaim", "phase: Pending".into(), "it is not bound"),
            (
                "a.b/v1",
                "Widget",
                "conditions: [{type: Ready, status: 'False'}]".into(),
                "its condition `Ready` is False",
            ),
            ("a.b/v1", "Widget", String::new(), ""),
        ] {
            let resource = Resource {
                api_version: api_version.into(),
                kind: kind.into(),
                plural: String::new(),
                is_namespaced: true,
                short_names: Vec::new(),
            };
            let object = format!(
                "{{metadata: {{generation: 2}}, spec: {{replicas: 2}}, status: {{{status}}}}}"
            );
            let found = judge(&resource, Some(&salar_data::yaml::load_str(&object).unwrap()));
            assert_eq!(
                found.map_or_else(|it| it.to_string(), Option::unwrap_or_default),
                verdict,
                "{object}"
            );
        }
    }
}
