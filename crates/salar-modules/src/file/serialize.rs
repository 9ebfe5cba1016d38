use salar_data::{
    Map, Prerequisite, Result, Source, Str, Value, bail, error, json, keypath, map, merge, yaml,
};
use salar_engine::{Arguments, FromValue, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::configparser;
use super::content::HIDDEN;
use super::document::Document;
use super::encoding::Encode;
use super::path::UserPath;
use super::permissions::{Mode, Ownership};
use super::placement::{self, Found, Placement, Wanted, Writing};

/// Keep data in a file, as YAML, JSON or INI.
#[derive(Arguments)]
#[arg(refuse(deserializer_opts = "an existing file is read with the format's defaults"))]
pub struct Serialize {
    /// The absolute path of the file.
    name: UserPath,
    /// The data.
    dataset: Option<Value>,
    /// The pillar key that holds the data.
    dataset_pillar: Option<Str>,
    /// The format: `yaml`, `json` or `configparser`.
    #[arg(alias = "formatter", default = "yaml")]
    serializer: Format,
    /// Options of the format, as a list of one-key maps: `- indent: 4`.
    serializer_opts: Vec<Map>,
    /// Merge the data into what the file holds.
    #[arg(default)]
    merge_if_exists: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode, such as `'0644'`.
    mode: Option<Mode>,
    /// Make the folders above the file.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    encode: Encode,
    #[arg(flatten)]
    writing: Writing,
}

enum Format {
    Yaml,
    Json,
    Ini,
}

impl FromValue for Format {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match Str::from_value(value)?.to_lowercase().as_str() {
            "yaml" => Ok(Self::Yaml),
            "json" => Ok(Self::Json),
            "configparser" => Ok(Self::Ini),
            other => Err(error!("salar has no serializer `{other}`")
                .hint("it has `yaml`, `json` and `configparser`")),
        }
    }
}

impl State for Serialize {
    type Work = placement::Work;
    const KEEPS: &'static [&'static str] = &["check_cmd"];

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        if !self.writing.create && !cx.host.is_file(&self.name) {
            return Ok(self.name.unchanged("is not there, and `create` is off"));
        }
        let (mut data, found) = (self.data(cx)?, Found::at(cx.host, &self.name)?);
        let mut merged = None;
        if self.merge_if_exists
            && found.file.is_some()
            && let Some(old) = self.load(cx)?
        {
            let new = old.deep_copy()?;
            let addition = Map::from_value(data).map_err(|error| error.context("the dataset"))?;
            merge::update(&new, &addition, false)?;
            data = new.clone().into();
            merged = Some(differences(&old, &new));
        }
        let wanted = match &merged {
            Some(differences) if differences.is_empty() => Wanted::Anything,
            _ => Wanted::Inline(self.encode.bytes(self.dump(&data)? + "\n")?),
        };
        let (preview, work) = self.placement().check(cx, found, wanted)?.into_parts();
        let Some(work) = work else { return Ok(Plan::settled(preview)) };
        if !self.writing.shows_changes() {
            preview.changes.insert("diff", HIDDEN);
        } else if let Some(differences) = merged.filter(|differences| !differences.is_empty()) {
            preview.changes.insert("diff", differences.clone());
            work.changes.insert("diff", differences);
        }
        Ok(Plan::change(work, preview).creates(Prerequisite::path(&self.name)))
    }

    fn apply(&self, work: Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        self.placement().apply(work, cx, host)
    }
}

impl Serialize {
    fn placement(&self) -> Placement<'_> {
        Placement {
            path: &self.name,
            writing: &self.writing,
            permissions: self.ownership.with_mode(self.mode),
            makedirs: self.makedirs,
            dir_mode: None,
        }
    }

    fn data(&self, cx: &Step) -> Result<Value> {
        match (&self.dataset, self.dataset_pillar.as_ref().filter(|key| !key.is_empty())) {
            (Some(data), Some(_)) if data.is_truthy() => {
                bail!("give only one of `dataset` and `dataset_pillar`")
            }
            (_, Some(key)) => keypath::get(&cx.session.pillar()?.into(), key, ":")
                .filter(|data| !data.is_none())
                .ok_or_else(|| error!("there is no `{key}` in the pillar")),
            (Some(data), None) => Ok(data.clone()),
            (None, None) => bail!("give `dataset` or `dataset_pillar`"),
        }
    }

    /// What the file holds, unless it is empty.
    fn load(&self, cx: &Step) -> Result<Option<Map>> {
        let text = Document::open(cx.host, &self.name, self.encode.encoding)?.text;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let source = Source::sensitive(self.name.to_string(), text);
        let data = match self.serializer {
            Format::Yaml => yaml::load_standard(&source)?,
            Format::Json => json::load(&source)?,
            Format::Ini => configparser::load(&source)?.into(),
        };
        Option::from_value(data)
            .map_err(|error| error.context(format!("cannot merge into {}", self.name)))
    }

    fn dump(&self, data: &Value) -> Result<String> {
        let is_encoded = self.encode.encoding.is_some();
        match self.serializer {
            Format::Yaml => {
                let mut style = yaml::Style::serializer();
                style.set("default_flow_style", &false.into())?;
                style.allow_unicode = is_encoded;
                self.each_option(|name, value| style.set(name, value))?;
                yaml::dump(data, &style)
            }
            Format::Json => {
                let mut style = json::Style::indented(2);
                style.separators = Some((",".into(), ": ".into()));
                style.sort_keys = true;
                self.each_option(|name, value| style.set(name, value))?;
                json::dump(data, &style)
            }
            Format::Ini => {
                self.each_option(|name, _| {
                    bail!("`configparser` has no option `{name}` in salar")
                })?;
                configparser::dump(&Map::from_value(data.clone())?)
            }
        }
    }

    fn each_option(&self, mut set: impl FnMut(&str, &Value) -> Result<()>) -> Result<()> {
        self.serializer_opts.iter().try_for_each(|options| {
            options.entries().iter().try_for_each(|(name, value)| set(&name.to_str(), value))
        })
    }
}

/// The old and the new value of each key that a merge added or changed, nested as the data is.
fn differences(old: &Map, new: &Map) -> Map {
    let changes = Map::new();
    for (key, after) in new.entries().iter() {
        let change = match (old.lookup(key), after) {
            (Some(before), _) if before == *after => continue,
            (Some(Value::Map(before)), Value::Map(after)) => differences(&before, after),
            (before, _) => map! { "new" => after, "old" => before.unwrap_or("<_null_>".into()) },
        };
        changes.insert(key, change);
    }
    changes
}
