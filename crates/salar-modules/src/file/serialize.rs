use std::sync::Arc;

use salar_data::{
    Arguments, Context, FromValue, Map, Prerequisite, Result, Source, Str, Value, bail, error,
    json, keypath, yaml,
};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::configparser;
use super::content::HIDDEN;
use super::document::Document;
use super::encoding::Encode;
use super::merging::{is_same, lacking, merged, report};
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
    /// Merge the data into what the file holds. Its comments stay, and so does the spelling of its
    /// other values.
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
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        if !self.writing.create && !cx.host.is_file(&self.name) {
            return Ok(self.name.unchanged("is not there, and `create` is off"));
        }
        let (data, found) = (self.data(cx)?, Found::at(cx.host, &self.name)?);
        let (wanted, differences) = if self.merge_if_exists && found.file.is_some() {
            self.merge(Document::open(cx.host, &self.name, self.encode.encoding)?, data)?
        } else {
            (self.whole(&data)?, Map::new())
        };
        let (preview, work) = self.placement().check(cx, found, wanted)?.into_parts();
        let Some(work) = work else { return Ok(Plan::settled(preview)) };
        if !self.writing.shows_changes() {
            preview.changes.insert("diff", HIDDEN);
        } else if !differences.is_empty() {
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
            is_mended: false,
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
            (_, Some(key)) => keypath::get(&cx.pillar()?.into(), key, ":")
                .filter(|data| !data.is_none())
                .ok_or_else(|| error!("there is no `{key}` in the pillar")),
            (Some(data), None) => Ok(data.clone()),
            (None, None) => bail!("give `dataset` or `dataset_pillar`"),
        }
    }

    /// Returns a file that holds `data` and nothing else.
    fn whole(&self, data: &Value) -> Result<Wanted> {
        Ok(Wanted::Inline(self.encode.bytes(self.dump(data)? + "\n")?))
    }

    /// Returns the file with `data` merged into it, and the values that this changes.
    fn merge(&self, document: Document, data: Value) -> Result<(Wanted, Map)> {
        if document.text.trim().is_empty() {
            return Ok((self.whole(&data)?, Map::new()));
        }
        let source = self.source(document.text.clone());
        let old = self.load(&source)?;
        let dataset = self.as_read_back(data).map_err(|error| error.context("the dataset"))?;
        let changes = lacking(&old, &dataset);
        if changes.is_empty() {
            return Ok((Wanted::Anything, changes));
        }
        let cannot = || format!("cannot merge into {}", self.name);
        let mut text = self.amend(&source, &old, &changes).context(cannot)?;
        // A new value under an anchor also changes its aliases, which the dataset may name too.
        let amended = self.source(text.clone());
        let read = self.load(&amended)?;
        let rest = lacking(&read, &dataset);
        if !rest.is_empty() {
            text = self.amend(&amended, &read, &rest).context(cannot)?;
        }
        let wanted = match document.revise(text.clone()) {
            Ok(edit) => edit.map_or(Wanted::Anything, |edit| Wanted::Inline(edit.bytes)),
            // `encoding_errors` decides about a character that the encoding lacks.
            Err(_) if self.encode.encoding.is_some() => Wanted::Inline(self.encode.bytes(text)?),
            Err(error) => return Err(error),
        };
        Ok((wanted, report(&old, &changes)))
    }

    /// Returns the dataset as a file would give it back. In JSON, for one, the key `404` is text.
    fn as_read_back(&self, data: Value) -> Result<Map> {
        // Copying it refuses data that is cyclic or huge.
        let dataset = Map::from_value(data.clone())?.deep_copy()?;
        let text = match self.serializer {
            Format::Yaml => return Ok(dataset),
            Format::Json => json::dump(&data, &json::Style::default())?,
            Format::Ini => configparser::dump(&dataset)?,
        };
        self.load(&Source::sensitive("<dataset>", text))
    }

    /// Returns the file is laid out afresh, as Salt does it, unless that would lose more than its
    /// layout.
    fn amend(&self, source: &Arc<Source>, old: &Map, changes: &Map) -> Result<String> {
        let afresh = |data: &Map| Ok(self.dump(&merged(data, changes).into())? + "\n");
        let new = merged(old, changes);
        let (text, has_anchors) = match self.serializer {
            Format::Json => {
                let spelt = Option::<Map>::from_value(json::load_verbatim(source)?)?;
                return afresh(&spelt.unwrap_or_default());
            }
            Format::Yaml => {
                let draft = yaml::Draft::parse(&source.text)?;
                if let Some(data) = draft.plain_data() {
                    return afresh(&data);
                }
                (draft.amend(changes, &new, &self.yaml_style()?)?, draft.has_anchors())
            }
            Format::Ini => {
                let draft = configparser::Draft::parse(source)?;
                if !draft.has_detail {
                    return afresh(old);
                }
                (draft.amend(changes)?, false)
            }
        };
        // A value with an anchor changes wherever it is used, which is what the anchor is for.
        let is_right = self.load(&self.source(text.clone())).is_ok_and(|read| {
            if has_anchors {
                lacking(&read, changes).is_empty()
            } else {
                is_same(&read.into(), &new.into())
            }
        });
        if !is_right {
            bail!("the new values cannot be written without changing others");
        }
        Ok(text)
    }

    fn source(&self, text: String) -> Arc<Source> {
        Source::sensitive(self.name.to_string(), text)
    }

    fn load(&self, source: &Arc<Source>) -> Result<Map> {
        let data = match self.serializer {
            Format::Yaml => yaml::load_standard(source)?,
            Format::Json => json::load(source)?,
            Format::Ini => configparser::load(source)?.into(),
        };
        let data =
            Option::from_value(data).context(|| format!("cannot merge into {}", self.name))?;
        Ok(data.unwrap_or_default())
    }

    fn yaml_style(&self) -> Result<yaml::Style> {
        let mut style = yaml::Style::serializer();
        style.set("default_flow_style", &false.into())?;
        style.allow_unicode = self.encode.encoding.is_some();
        self.each_option(|name, value| style.set(name, value))?;
        Ok(style)
    }

    fn dump(&self, data: &Value) -> Result<String> {
        match self.serializer {
            Format::Yaml => yaml::dump(data, &self.yaml_style()?),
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
