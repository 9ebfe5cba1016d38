//! Which kinds the server has. What is found is remembered, and a miss asks again.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Error, Prerequisite, Result, Str, Value, error};

use super::target::check_segment;
use super::{Cause, Cluster, Fault, Plain, Request, Target, encoded};
use crate::fields::Fields;

/// A server from before 1.30 may answer with the plain list of groups.
const AGGREGATED: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

/// A kind of object, in one version of its API.
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    /// Such as `svc`.
    pub short_names: Vec<Value>,
}

type Resources = Vec<Arc<Resource>>;

/// The kinds that discovery has found on one server so far.
#[derive(Default)]
pub(super) struct Catalogue {
    by_version: Mutex<HashMap<String, Resources>>,
    /// All that the server has, the preferred versions first.
    whole: Mutex<Resources>,
}

/// Returns the group of an API version, which is empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn version_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encoded(group), encoded(version)),
        None => format!("/api/{}", encoded(api_version)),
    }
}

/// Makes the error for a kind that the cluster lacks, which a dry run can forgive.
pub fn unknown_kind(api_version: Option<&str>, kind: &str) -> Error {
    let place = api_version.map(|version| format!(" in `{version}`")).unwrap_or_default();
    error!("the cluster has no kind `{kind}`{place}")
        .hint("if it is a custom resource, its CRD may be missing")
        .missing(Prerequisite::other("kind", kind))
}

impl Resource {
    /// Returns the kind that a CustomResourceDefinition defines, in each version that it serves.
    pub fn defined_by(definition: &Value) -> impl Iterator<Item = Arc<Self>> {
        let served =
            definition.items("spec.versions").into_iter().filter(|it| it.at("served").is_truthy());
        served.map(|version| {
            Arc::new(Self {
                api_version: format!("{}/{}", definition.text("spec.group"), version.text("name")),
                kind: definition.text("spec.names.kind"),
                plural: definition.text("spec.names.plural"),
                is_namespaced: definition.text("spec.scope") == "Namespaced",
                short_names: definition.items("spec.names.shortNames"),
            })
        })
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// Tells whether this is the kind CustomResourceDefinition.
    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Tells whether this is a Namespace or a CRD, without which other objects cannot exist.
    pub fn is_namespace_or_crd(&self) -> bool {
        self.is_namespace() || self.is_definition()
    }

    /// Tells whether `word` names this kind, in any of the forms `CronJob`, `cron_job`, `cronjobs` and `cj`.
    pub fn is_called(&self, word: &str) -> bool {
        let word = word.replace('_', "");
        self.kind.eq_ignore_ascii_case(&word)
            || self.plural.eq_ignore_ascii_case(&word)
            || self.short_names.iter().any(|it| it.to_str().eq_ignore_ascii_case(&word))
    }

    /// Returns the API path of the kind's objects, in one namespace or in all.
    pub(super) fn path(&self, namespace: Option<&str>) -> String {
        let namespace = namespace
            .filter(|_| self.is_namespaced)
            .map(|it| format!("/namespaces/{}", encoded(it)));
        format!(
            "{}{}/{}",
            version_path(&self.api_version),
            namespace.unwrap_or_default(),
            encoded(&self.plural)
        )
    }
}

impl Cluster {
    /// Fetches a discovery document. The document of an unknown group is empty.
    fn discover(&self, path: String) -> Result<Value, Fault> {
        match self.send(&Request::get(path)) {
            Err(Fault { cause: Cause::NoKind, .. }) => Ok(Value::None),
            other => other,
        }
    }

    fn ask_version(&self, api_version: &str) -> Result<Resources, Fault> {
        api_version
            .splitn(2, '/')
            .try_for_each(|part| check_segment("part of an API version", part))?;
        let listed = self.discover(version_path(api_version))?.items("resources");
        let resource = |it: &Value| {
            let kind = it.text("kind");
            let plural = it.text("name");
            let is_namespaced = it.at("namespaced").is_truthy();
            Arc::new(Resource {
                api_version: api_version.into(),
                kind,
                plural,
                is_namespaced,
                short_names: it.items("shortNames"),
            })
        };
        let resources: Resources =
            listed.iter().map(resource).filter(|it| !it.plural.contains('/')).collect();
        self.client.catalogue.by_version.lock().insert(api_version.into(), resources.clone());
        Ok(resources)
    }

    fn find_in(
        &self,
        api_version: &str,
        is_it: impl Fn(&Resource) -> bool,
    ) -> Result<Option<Arc<Resource>>, Fault> {
        let pick = |all: &Resources| all.iter().find(|it| is_it(it)).cloned();
        let known = self.client.catalogue.by_version.lock().get(api_version).and_then(pick);
        Ok(if known.is_some() { known } else { pick(&self.ask_version(api_version)?) })
    }

    /// Finds a kind by its exact name in one API version.
    pub fn find(&self, api_version: &str, kind: &str) -> Result<Option<Arc<Resource>>, Fault> {
        self.find_in(api_version, |it| it.kind == kind)
    }

    /// Finds a kind in whichever version of the group has it.
    pub fn find_in_group(&self, group: &str, kind: &str) -> Result<Option<Arc<Resource>>, Fault> {
        if group.is_empty() {
            return self.find("v1", kind);
        }
        check_segment("an API group", group)?;
        let versions = self.discover(format!("/apis/{}", encoded(group)))?.items("versions");
        versions
            .iter()
            .find_map(|it| self.find(&it.text("groupVersion"), kind).transpose())
            .transpose()
    }

    /// Makes the error for a kind that [`Cluster::find`] did not find, with the best hint
    /// available.
    pub fn explain_unknown(&self, api_version: &str, kind: &str) -> Error {
        let error = unknown_kind(Some(api_version), kind);
        if let Ok(Some(other)) = self.find_in_group(group_of(api_version), kind) {
            return error.hint(format!("it has it in `{}`", other.api_version));
        }
        let known =
            self.client.catalogue.by_version.lock().get(api_version).cloned().unwrap_or_default();
        error.suggest(kind, known.iter().map(|it| it.kind.as_str()))
    }

    fn ask_whole(&self) -> Result<Resources, Fault> {
        let groups = self.send(&Request { accept: AGGREGATED, ..Request::get("/apis".into()) })?;
        let mut whole = Resources::new();
        for group in groups.items("items") {
            for version in group.items("versions") {
                let api_version =
                    format!("{}/{}", group.text("metadata.name"), version.text("version"));
                whole.extend(version.items("resources").iter().map(|it| {
                    let kind = it.text("responseKind.kind");
                    let plural = it.text("resource");
                    let is_namespaced = it.text("scope") == "Namespaced";
                    Arc::new(Resource {
                        api_version: api_version.clone(),
                        kind,
                        plural,
                        is_namespaced,
                        short_names: it.items("shortNames"),
                    })
                }));
            }
        }
        // A group whose own server is down must not hide the others, nor hold them up.
        let without_retries = self.until(std::time::Instant::now());
        let versions: Vec<_> =
            groups.items("groups").iter().flat_map(|group| group.items("versions")).collect();
        let listed = without_retries.each(&versions, |it| {
            Ok(without_retries.ask_version(&it.text("groupVersion")).unwrap_or_default())
        });
        whole.extend(listed.into_iter().flatten().flatten());
        self.client.catalogue.whole.lock().clone_from(&whole);
        Ok(whole)
    }

    /// Returns one version of every kind that the server has.
    pub fn all_kinds(&self) -> Result<Resources, Fault> {
        let (mut all, mut seen) = (
            [self.ask_version("v1")?, self.ask_whole()?].concat(),
            std::collections::HashSet::new(),
        );
        all.retain(|it| seen.insert((it.group().to_owned(), it.kind.clone())));
        Ok(all)
    }

    /// Finds the kind that a user named, with or without its API version.
    pub fn resource(&self, api_version: Option<&str>, kind: &str) -> Result<Arc<Resource>> {
        let api_version = api_version.filter(|it| !it.is_empty());
        match (
            self.find_in(api_version.unwrap_or("v1"), |it| it.is_called(kind)).plain()?,
            api_version,
        ) {
            (Some(found), _) => return Ok(found),
            (None, Some(api_version)) => return Err(self.explain_unknown(api_version, kind)),
            (None, None) => {}
        }
        let mut whole = self.client.catalogue.whole.lock().clone();
        if !whole.iter().any(|it| it.is_called(kind)) {
            whole = self.ask_whole().plain()?;
        }
        let mut found: Vec<_> = whole.iter().filter(|it| it.is_called(kind)).collect();
        found.dedup_by(|a, b| a.group() == b.group());
        // A CRD's group has a dot, so one without is the server's own.
        match (found.iter().find(|it| !it.group().contains('.')), &found[..]) {
            (Some(one), _) | (None, [one]) => Ok(Arc::clone(one)),
            (None, []) => {
                Err(unknown_kind(None, kind).suggest(kind, whole.iter().map(|it| it.kind.as_str())))
            }
            (None, several) => {
                let versions: Vec<_> =
                    several.iter().map(|it| format!("`{}`", it.api_version)).collect();
                Err(error!("the kind `{kind}` is in {}", versions.join(" and in "))
                    .hint("set `api_version`"))
            }
        }
    }

    /// Returns the address of the object that a user's arguments name.
    pub fn target(
        &self,
        api_version: &Option<Str>,
        kind: &str,
        namespace: &Option<Str>,
        name: &str,
    ) -> Result<Target> {
        Target::new(self.resource(api_version.as_deref(), kind)?, namespace.as_deref(), name)
    }

    /// Clears the cache of kinds, so that the server is asked again.
    pub fn forget_kinds(&self) {
        self.client.catalogue.by_version.lock().clear();
        self.client.catalogue.whole.lock().clear();
    }
}
