//! Where manifests come from: an argument, a file, or a folder of files.

use salar_data::yaml::{Outline, Spelling, Step};
use salar_data::{Arguments, Map, Result, Source, Str, Value, bail, error, json, yaml};
use salar_engine::Template;
use salar_engine::fetch::{Download, Fetcher, Origin};
use salar_host::Kind;

use crate::fields::Fields;
use crate::kustomize;
use crate::manifest::Manifest;

#[derive(Arguments)]
pub struct Sources {
    /// An object, a list of them, or YAML text with one or more documents.
    manifest: Option<Value>,
    /// Instead, a file of them, a folder of `.yaml`, `.yml` and `.json` files, a folder with a kustomization, or a list of such sources.
    source: Vec<Str>,
    /// For the objects that name none.
    pub namespace: Option<Str>,
}

/// A parsed document, and its place for messages, such as "document 2 of salt://web.yaml".
pub type Document = (Value, String);

/// The settings with which manifest files are fetched and rendered.
#[derive(Clone, Copy)]
pub struct Rendering<'a> {
    pub fetcher: Fetcher<'a>,
    pub template: &'a Option<Str>,
    pub context: &'a Option<Map>,
    /// Whether the values under `data` of a lone document are wanted as they were typed.
    pub data_as_typed: bool,
}

impl Sources {
    fn files(&self) -> impl Iterator<Item = &Str> {
        self.source.iter().filter(|it| !it.is_empty())
    }

    /// Checks what can be checked without reading a file.
    pub fn lint(&self, template: &Option<Str>) -> Result<()> {
        match (&self.manifest, self.files().next()) {
            (Some(_), Some(_)) => bail!("give `manifest` or `source`, not both"),
            (None, None) => bail!("give `manifest` or `source`"),
            (Some(Value::Map(_) | Value::List(_)), _)
                if template.as_ref().is_some_and(|it| !it.is_empty()) =>
            {
                bail!("`template` renders text, and `manifest` is not text")
            }
            _ => Ok(()),
        }
    }

    /// Reads and checks all the manifests, and fails if there is none.
    pub fn read(&self, rendering: Rendering) -> Result<Vec<Manifest>> {
        self.lint(rendering.template)?;
        let mut documents = match &self.manifest {
            Some(Value::Str(text)) => rendering.parse("`manifest`", None, text.to_string())?,
            Some(other) => numbered(other.one_or_many(), "`manifest`"),
            None => Vec::new(),
        };
        for source in self.files() {
            documents.extend(rendering.documents(source)?);
        }
        let mut manifests = Vec::new();
        for (document, place) in documents.into_iter().flat_map(unpacked) {
            manifests.push(Manifest::new(&document, self.namespace.as_deref(), place)?);
        }
        if manifests.is_empty() {
            bail!("the manifests hold no object");
        }
        Ok(manifests)
    }
}

fn numbered(documents: Vec<Value>, name: &str) -> Vec<Document> {
    let numbered = documents.into_iter().zip(1..).filter(|(document, _)| !document.is_none());
    numbered.map(|(document, number)| (document, format!("document {number} of {name}"))).collect()
}

/// Returns the items of a `List`, as `kubectl get` prints it, or else the document itself.
pub fn unpacked((document, place): Document) -> Vec<Document> {
    if !document.text("kind").ends_with("List") || document.at("items").as_list().is_none() {
        return vec![(document, place)];
    }
    document
        .items("items")
        .into_iter()
        .zip(1..)
        .map(|(item, number)| (item, format!("item {number} of {place}")))
        .collect()
}

/// Tells whether no text in `value` has the character that stands for an unreadable byte.
fn is_whole(value: &Value) -> bool {
    match value {
        Value::Str(text) => !text.contains(char::REPLACEMENT_CHARACTER),
        Value::List(list) => list.items().iter().all(is_whole),
        Value::Map(map) => map.entries().iter().all(|(key, it)| is_whole(key) && is_whole(it)),
        _ => true,
    }
}

fn is_manifest(name: &str) -> bool {
    !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
}

impl Rendering<'_> {
    /// Fetches, renders and parses the file or the folder at `source`.
    pub fn documents(&self, source: &str) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        let origin = self.fetcher.origin(source)?;
        if let Some(built) = kustomize::build(self, &origin)? {
            let name = format!("the build of {origin}");
            return Ok(numbered(yaml::load_documents(&Source::sensitive(&name, built))?, &name));
        }
        let files = self.files_of(origin)?;
        if let Some(file) = files.iter().find(|it| kustomize::is_kustomization(&it.to_string())) {
            return Err(error!("{file} is a kustomization, and no manifest")
                .hint("make `source` the folder that holds the one to build"));
        }
        for origin in files {
            let file = self.fetcher.file(&origin, &Download::default())?;
            let bytes =
                self.fetcher.host.read(file)?.ok_or_else(|| error!("{origin} has vanished"))?;
            let path =
                if let Origin::Roots { path, .. } = &origin { Some(path.as_str()) } else { None };
            let name = origin.to_string();
            let parsed = self.parse(&name, path, String::from_utf8_lossy(&bytes).into_owned());
            // A byte that is not UTF-8 may stand in a comment, but must not reach the cluster.
            if !parsed.as_ref().is_ok_and(|all| all.iter().all(|(document, _)| is_whole(document)))
            {
                Source::decode(name, bytes, true)?;
            }
            documents.extend(parsed?);
        }
        Ok(documents)
    }

    /// Returns the manifests in a folder and below it, in the order of their names. An origin that
    /// is not a folder is returned as it is.
    fn files_of(&self, origin: Origin) -> Result<Vec<Origin>> {
        let Fetcher { scope, host, .. } = self.fetcher;
        let mut found = Vec::new();
        match &origin {
            Origin::Roots { saltenv, path } if scope.files().fetch(saltenv, path)?.is_none() => {
                let listing = scope.files().list(saltenv, path)?;
                if listing.folders.is_empty() {
                    return Ok(vec![origin]);
                }
                let is_wanted = |file: &&str| {
                    let below = file.get(path.len()..).unwrap_or_default();
                    !below.contains("/.") && is_manifest(below)
                };
                // With `prune`, a manifest that is passed over would have its objects deleted.
                if let Some(link) = listing.broken_links().find(is_wanted) {
                    bail!("salt://{link} is a link that leads nowhere");
                }
                let files = listing.files.iter().map(String::as_str).filter(is_wanted);
                found.extend(
                    files.map(|file| Origin::Roots { saltenv: saltenv.clone(), path: file.into() }),
                );
            }
            Origin::Local(folder) if host.is_dir(folder) => {
                for entry in host.read_dir(folder)? {
                    let is_folder = entry.kind == Kind::Directory && !entry.name().starts_with('.');
                    if is_folder || is_manifest(&entry.name()) && !host.is_dir(&entry.path) {
                        found.extend(self.files_of(Origin::Local(entry.path))?);
                    }
                }
            }
            _ => found.push(origin),
        }
        Ok(found)
    }

    /// Returns the engine that renders the files, if any does.
    pub fn engine(&self) -> Option<&Str> {
        self.template.as_ref().filter(|it| !it.is_empty())
    }

    /// Renders one text, if there is an engine.
    pub fn render(&self, name: &str, path: Option<&str>, text: String) -> Result<String> {
        let Some(engine) = self.engine() else { return Ok(text) };
        let context = self.context.as_ref().map(Map::shallow_copy).unwrap_or_default();
        let (source, saltenv) = (Source::sensitive(name, text), self.fetcher.saltenv);
        self.fetcher.scope.template(engine, Template { source, path, saltenv, sls: None, context })
    }

    /// Renders and parses one text. No message quotes the text, which may hold a Secret.
    fn parse(&self, name: &str, path: Option<&str>, text: String) -> Result<Vec<Document>> {
        let source = Source::sensitive(name, self.render(name, path, text)?);
        let documents = if name.ends_with(".json") {
            vec![json::load(&source)?]
        } else {
            yaml::load_documents(&source)?
        };
        // An outline knows numbers as an SLS has them, where `0123` is not octal.
        if self.data_as_typed
            && let [Value::Map(document)] = &documents[..]
            && let Some(data) = yaml::load(&source).ok().and_then(|it| it.get("data"))
        {
            let outline = Outline::parse(&source.text);
            let typed = outline.as_typed(&[Step::Key("data".into())], &data, Spelling::Text);
            document.insert("data", typed);
        }
        Ok(numbered(documents, name))
    }
}
