use salar_data::{Arguments, FromValue, Map, Result, Source, Str, Value, bail, error, json, yaml};
use salar_engine::{Call, Function, Template};

use crate::file::configparser;

/// Render a file or a text, and return the result.
#[derive(Arguments)]
pub struct Renderer {
    /// A `salt://` path, or a path on this machine.
    path: Option<Str>,
    /// The text to render, in place of a file.
    string: Option<Str>,
    /// The renderers for a text that has no `#!` line.
    #[arg(default = "jinja|yaml")]
    default_renderer: Str,
    /// Variables for the template. `saltenv` is also where a `salt://` path is looked for.
    #[arg(extra)]
    variables: Map,
}

impl Function for Renderer {
    fn call(self, cx: &Call) -> Result<Value> {
        let text_of =
            |name| self.variables.remove(name).filter(Value::is_truthy).map(|value| value.to_str());
        let (saltenv, sls) = (text_of("saltenv").unwrap_or_else(|| "base".into()), text_of("sls"));
        let given = |text: Option<Str>| text.filter(|text| !text.is_empty());
        let (location, string) = (given(self.path), given(self.string));
        let (mut path, mut saltenv) = (None, saltenv.as_str());
        let source = match (&location, string) {
            (None, Some(text)) => Source::sensitive("<string>", text.as_str()),
            (Some(location), None) => match location.strip_prefix("salt://") {
                Some(rest) => {
                    let relative;
                    (relative, saltenv) = rest.split_once("?saltenv=").unwrap_or((rest, saltenv));
                    path = Some(relative);
                    cx.source(saltenv, relative)?
                }
                None => {
                    let file = location.strip_prefix("file://").unwrap_or(location);
                    if file.contains("://") {
                        bail!("`path` must be a `salt://` path or a path on this machine");
                    }
                    cx.host
                        .read(file)?
                        .map(|bytes| Source::decode(file, bytes, true))
                        .transpose()?
                }
            }
            .ok_or_else(|| error!("there is no file `{location}`"))?,
            _ => bail!("give either `path` or `string`"),
        };
        let template =
            Template { source, path, saltenv, sls: sls.as_deref(), context: self.variables };
        cx.render(template, &self.default_renderer)
    }
}

fn no_such_format(name: &str) -> salar_data::Error {
    error!("salar has no serializer `{name}`").hint("it has `yaml`, `json` and `configparser`")
}

/// Return data as text in some format.
#[derive(Arguments)]
pub struct Serialize {
    /// The format: `yaml`, `json` or `configparser`.
    serializer: Str,
    /// The data.
    obj: Value,
    /// Options of the format, such as `indent`.
    #[arg(extra)]
    options: Map,
}

impl Function for Serialize {
    fn call(self, _: &Call) -> Result<Value> {
        let options = self.options.entries();
        let mut options = options.iter().map(|(name, value)| (name.to_str(), value));
        Ok(match self.serializer.as_str() {
            "yaml" => {
                let mut style = yaml::Style::serializer();
                options.try_for_each(|(name, value)| style.set(&name, value))?;
                yaml::dump(&self.obj, &style)?.into()
            }
            "json" => {
                let mut style = json::Style::default();
                options.try_for_each(|(name, value)| style.set(&name, value))?;
                json::dump(&self.obj, &style)?.into()
            }
            "configparser" => match options.next() {
                Some((name, _)) => bail!("`configparser` has no option `{name}` in salar"),
                None => configparser::dump(&Map::from_value(self.obj)?)?.into(),
            },
            other => return Err(no_such_format(other)),
        })
    }
}

/// Read text in some format, and return the data.
#[derive(Arguments)]
pub struct Deserialize {
    /// The format: `yaml`, `json` or `configparser`.
    serializer: Str,
    /// The text.
    stream_or_string: Str,
}

impl Function for Deserialize {
    fn call(self, _: &Call) -> Result<Value> {
        let source = Source::sensitive("<text>", &*self.stream_or_string);
        match self.serializer.as_str() {
            "yaml" => yaml::load_standard(&source),
            "json" => json::load(&source),
            "configparser" => configparser::load(&source).map(Value::Map),
            other => Err(no_such_format(other)),
        }
    }
}

/// Return one of two words, by whether a value is true.
#[derive(Arguments)]
pub struct Boolstr {
    /// The value.
    value: Value,
    /// The word for true.
    #[arg(name = "true", default = "true")]
    yes: Value,
    /// The word for false.
    #[arg(name = "false", default = "false")]
    no: Value,
}

impl Function for Boolstr {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(if self.value.is_truthy() { self.yes } else { self.no })
    }
}
