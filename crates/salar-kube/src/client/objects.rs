//! The verbs of the API.

use salar_data::{Arguments, FromValue, Result, Str, Value, error, map};

use super::target::check_segment;
use super::{Cause, Cluster, Fault, Request, Resource, Target, unknown_kind};
use crate::fields::Fields;
use crate::patch::Patch;

const PAGE: usize = 500;
/// A list whose pages have expired starts again at most this often.
const RESTARTS: usize = 3;

/// The options of a server-side apply.
#[derive(Clone, Copy)]
pub struct Applying<'a> {
    pub manager: &'a str,
    pub force: bool,
    pub dry: bool,
}

#[derive(Arguments, Default)]
pub struct Deleting {
    /// What becomes of the objects that it owns: `Background`, `Foreground` or `Orphan`.
    propagation_policy: Option<Propagation>,
    /// How long it gets to shut down.
    pub grace_period_seconds: Option<u32>,
}

/// A propagation policy, spelt as the API wants it.
struct Propagation(&'static str);

impl FromValue for Propagation {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let word = Str::from_value(value)?;
        let known = ["Background", "Foreground", "Orphan"]
            .into_iter()
            .find(|it| it.eq_ignore_ascii_case(&word));
        known
            .map(Self)
            .ok_or_else(|| error!("`{word}` is not `Background`, `Foreground` or `Orphan`"))
    }
}

impl Deleting {
    /// Returns options that leave dependents behind.
    pub fn without_dependents() -> Self {
        Self { propagation_policy: Some(Propagation("Orphan")), ..Self::default() }
    }

    /// Deletes dependents too, unless a policy was chosen.
    pub fn or_with_dependents(self) -> Self {
        Self {
            propagation_policy: self.propagation_policy.or(Some(Propagation("Background"))),
            ..self
        }
    }

    /// Returns options that delete dependents too, as kubectl does. The server's own default leaves
    /// the Pods of a Job behind.
    pub fn with_dependents() -> Self {
        Self { propagation_policy: Some(Propagation("Background")), ..Self::default() }
    }
}

/// The namespace and the selectors that narrow a list of objects.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    /// By default, all.
    pub namespace: Option<&'a str>,
    pub labels: Option<&'a str>,
    pub fields: Option<&'a str>,
}

impl Cluster {
    fn about(&self, resource: &Resource, request: Request) -> Result<Value, Fault> {
        self.send(&Request { is_secret: resource.is_secret(), ..request }).map_err(|fault| {
            if fault.cause != Cause::NoKind {
                return fault;
            }
            self.forget_kinds();
            Fault { error: unknown_kind(Some(&resource.api_version), &resource.kind), ..fault }
        })
    }

    fn if_present(&self, target: &Target, request: Request) -> Result<Option<Value>, Fault> {
        match self.about(&target.resource, request) {
            Err(Fault { cause: Cause::NoObject | Cause::NoNamespace, .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Reads an object, or returns `None` if it or its namespace does not exist.
    pub fn get(&self, target: &Target) -> Result<Option<Value>, Fault> {
        self.if_present(target, Request::get(target.path()))
            .inspect(|it| self.saw(target, it.as_ref()))
    }

    /// Returns at most `limit` objects, and the token for the next page.
    pub fn page(
        &self,
        resource: &Resource,
        selection: Selection,
        limit: usize,
        after: Option<&str>,
    ) -> Result<(Vec<Value>, Option<String>), Fault> {
        selection.namespace.map(|name| check_segment("a namespace", name)).transpose()?;
        let request = Request::get(resource.path(selection.namespace))
            .query("limit", &*limit.to_string())
            .query("labelSelector", selection.labels)
            .query("fieldSelector", selection.fields)
            .query("continue", after);
        let page = self.about(resource, request)?;
        // The items of the server's own kinds do not say what they are.
        let complete = |item: &Value| {
            let whole = map! { "apiVersion" => &resource.api_version, "kind" => &resource.kind };
            whole.update(item.as_map()?);
            Some(whole.into())
        };
        Ok((
            page.items("items").iter().filter_map(complete).collect(),
            page.given("metadata.continue"),
        ))
    }

    /// Returns the selected objects of all pages.
    pub fn list(&self, resource: &Resource, selection: Selection) -> Result<Vec<Value>, Fault> {
        let mut all = Vec::new();
        let mut after = None;
        let mut restarts = 0;
        loop {
            match self.page(resource, selection, PAGE, after.take().as_deref()) {
                Ok((items, next)) => {
                    all.extend(items);
                    after = next;
                    if after.is_none() {
                        return Ok(all);
                    }
                }
                Err(fault) if fault.cause == Cause::Expired && restarts < RESTARTS => {
                    all.clear();
                    restarts += 1;
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    fn write(
        &self,
        target: &Target,
        request: Request,
        manager: Option<&str>,
        dry: bool,
    ) -> Result<Value, Fault> {
        let request = request
            .query("fieldManager", manager)
            // Otherwise a misspelt field is dropped with a warning.
            .query("fieldValidation", "Strict")
            .query("dryRun", dry.then_some("All"));
        self.noted(target, dry, || self.about(&target.resource, request))
    }

    /// Sends a server-side apply, and returns the resulting object.
    pub fn apply(&self, target: &Target, body: &Value, how: Applying) -> Result<Value, Fault> {
        let content_type = "application/apply-patch+yaml";
        let body = Some(body.clone());
        let request =
            Request { method: "PATCH", content_type, body, ..Request::get(target.path()) };
        self.write(
            target,
            request.query("force", how.force.then_some("true")),
            Some(how.manager),
            how.dry,
        )
    }

    /// Creates an object that does not exist, or with `is_new` off replaces one that does, and returns it.
    pub fn put(
        &self,
        target: &Target,
        body: &Value,
        is_new: bool,
        dry: bool,
    ) -> Result<Value, Fault> {
        let (method, path) = if is_new {
            ("POST", target.resource.path(target.namespace.as_deref()))
        } else {
            ("PUT", target.path())
        };
        self.write(
            target,
            Request { method, body: Some(body.clone()), ..Request::get(path) },
            Some("salt"),
            dry,
        )
    }

    /// Patches an object, and returns the result. `part` is empty, or a subresource such as
    /// `/scale`.
    pub fn patch(
        &self,
        target: &Target,
        part: &str,
        patch: &Patch,
        dry: bool,
    ) -> Result<Value, Fault> {
        let content_type = patch.content_type;
        let body = Some(patch.body.clone());
        let request =
            Request { method: "PATCH", content_type, body, ..Request::get(target.path() + part) };
        self.write(target, request, patch.manager.as_deref(), dry)
    }

    /// Deletes an object, and returns `None` if it was already absent. With a `uid`, another object
    /// that has taken its name is spared.
    pub fn delete(
        &self,
        target: &Target,
        how: &Deleting,
        uid: Option<String>,
        dry: bool,
    ) -> Result<Option<Value>, Fault> {
        let options = map! {
            "propagationPolicy" => how.propagation_policy.as_ref().map(|it| it.0),
            "gracePeriodSeconds" => how.grace_period_seconds,
            "preconditions" => uid.map(|uid| map! { "uid" => uid }),
            "dryRun" => dry.then(|| vec!["All"]),
        };
        let request =
            Request { method: "DELETE", body: Some(options.into()), ..Request::get(target.path()) };
        let mut answer = None;
        let deleted = self.noted(target, dry, || {
            self.if_present(target, request).map(|it| answer = it).map(Value::from)
        });
        if target.resource.is_definition() {
            self.forget_kinds();
        }
        deleted.map(|_| answer)
    }
}
