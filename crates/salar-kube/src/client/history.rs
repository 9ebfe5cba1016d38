//! Asks what became of an object that is gone.

use salar_data::{Result, Value, error, json};

use super::{Cluster, Fault, Request, Target};
use crate::fields::Fields;

impl Cluster {
    /// Returns a Job as it stood when its time to live removed it, or `None` if the object is not a
    /// Job with a time to live. `seen` is any earlier state of the object.
    pub fn expired_job(&self, target: &Target, seen: &Value) -> Result<Option<Value>> {
        let is_job = target.resource.group() == "batch" && target.resource.kind == "Job";
        if !is_job || seen.at("spec.ttlSecondsAfterFinished").is_none() {
            return Ok(None);
        }
        // A watch that starts in the past replays what has happened since.
        let request = Request::get(target.resource.path(target.namespace.as_deref()))
            .query("watch", "true")
            .query("timeoutSeconds", "1")
            .query("fieldSelector", &*format!("metadata.name={}", target.name))
            .query("resourceVersion", &*seen.text("metadata.resourceVersion"));
        let answer = self.send_with_retry(&request)?;
        if answer.status != 200 {
            return Err(Fault::of(&answer, &request)
                .error
                .context("it is gone, and its end is unknown"));
        }
        let text = answer.text(&self.client.url)?;
        let mut events = text.lines().filter_map(|line| json::load_str(line).ok());
        let last = events.find(|event| event.text("type") == "DELETED").map(|it| it.at("object"));
        let has_ended = |job: &Value| {
            let ends = ["Complete", "Failed"].into_iter().filter_map(|name| job.condition(name));
            ends.into_iter().any(|end| end.text("status") == "True")
        };
        last.filter(has_ended)
            .map(Some)
            .ok_or_else(|| error!("it was removed, and is not known to have ended"))
    }
}
