//! `#!jinja|yaml`: each renderer takes what the one before it made.

use std::sync::Arc;

use salar_config::RenderSettings;
use salar_data::{Error, Location, Map, Result, Source, Str, Value, bail, json, yaml};

use crate::positions::Text;
use crate::{Positions, Rendered, Renderer, Request};

/// The data that passes from one renderer to the next.
enum Stage {
    Text(Text),
    Data(Rendered),
}

/// One renderer of a pipeline.
type Step = fn(&Renderer, &Request, Stage) -> Result<Stage>;

/// Every renderer. To add one, write a [`Step`] and name it here.
const RENDERERS: [(&str, Step); 6] =
    [("jinja", jinja), ("yaml", yaml), ("json", json), ("text", text), ("gpg", gpg), ("py", py)];

/// The `renderer_whitelist` and `renderer_blacklist` settings.
pub struct Policy {
    allowed: Vec<Str>,
    forbidden: Vec<Str>,
}

impl Policy {
    pub fn new(settings: &RenderSettings) -> Self {
        Self {
            allowed: settings.renderer_whitelist.clone(),
            forbidden: settings.renderer_blacklist.clone(),
        }
    }

    /// Returns the built-in renderer that a part of a pipeline names, or `None` for one of an installed Salt.
    fn step(&self, part: &str, request: &Request) -> Result<Option<Step>> {
        let (name, options) = part.split_once(' ').unwrap_or((part, ""));
        let is_in = |list: &[Str]| list.iter().any(|listed| *listed == name);
        if is_in(&self.forbidden) || (!self.allowed.is_empty() && !is_in(&self.allowed)) {
            bail!("the configuration forbids the renderer `{name}`");
        }
        let Some((_, step)) = RENDERERS.iter().find(|(known, _)| *known == name) else {
            let known = RENDERERS.map(|(name, _)| name).join(", ");
            let with_hint = |error: Error| {
                if error.help().is_some() {
                    error
                } else {
                    error.hint(format!("these are built in: {known}"))
                }
            };
            return request.scope.calls.check_renderer(name).map(|()| None).map_err(with_hint);
        };
        if !options.is_empty() && (name, options) != ("jinja", "-s") {
            bail!("the renderer `{name}` has no option `{options}`");
        }
        Ok(Some(*step))
    }
}

/// Tells whether a part of a `#!` line needs no installed Salt.
pub fn is_built_in(name: &str) -> bool {
    ["yaml_jinja", "json_jinja"].contains(&name)
        || RENDERERS.iter().any(|(known, _)| *known == name)
}

/// Returns the pipeline that a text's first line names. `#!/bin/sh` names none.
pub fn shebang(text: &str) -> Option<&str> {
    text.strip_prefix("#!")
        .filter(|rest| !rest.starts_with('/'))
        .map(|rest| rest.split(['\r', '\n']).next().unwrap_or(""))
}

/// Removes a byte-order mark, which would hide a `#!` or `#jinja2:` line.
fn without_mark(source: &Arc<Source>) -> Arc<Source> {
    source
        .text
        .strip_prefix('\u{feff}')
        .map_or_else(|| source.clone(), |text| source.with_text(text))
}

pub fn run(renderer: &Renderer, request: &Request, default: &str) -> Result<Rendered> {
    let source = &without_mark(&request.source);
    if source.text.trim().is_empty() {
        return Ok(Rendered { value: Map::new().into(), positions: Positions::default() });
    }
    let named = shebang(&source.text);
    let first_line = || Location::new(source, 0..named.map_or(0, |line| line.len() + 2));
    let pipeline = match named.unwrap_or(default).trim() {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        pipeline => pipeline,
    };
    // Every name is checked first, since a template may have effects.
    let steps: Result<Vec<_>> = pipeline
        .split('|')
        .map(str::trim)
        .map(|part| Ok((part, renderer.policy.step(part, request)?)))
        .collect();
    let mut stage = Stage::Text(Text::original(source));
    for (part, step) in steps.map_err(|error| error.at(first_line()))? {
        let next = match step {
            Some(step) => step(renderer, request, stage),
            None => installed(part, request, stage),
        };
        stage = next.map_err(|error| error.at(first_line()))?;
    }
    Ok(match stage {
        Stage::Data(rendered) => rendered,
        Stage::Text(Text { source: result, .. }) => {
            let restores_crlf = source.text.contains("\r\n") && !result.text.contains("\r\n");
            let value = if restores_crlf {
                result.text.replace('\n', "\r\n").into()
            } else {
                Value::from(&result.text)
            };
            Rendered { value, positions: Positions::default() }
        }
    })
}

impl Stage {
    fn into_text(self, renderer: &str) -> Result<Text> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Data(Rendered { value: Value::Str(text), .. }) => {
                Ok(Text::original(&Source::sensitive("<rendered>", text.as_str())))
            }
            Self::Data(Rendered { value, .. }) => {
                bail!(
                    "the renderer `{renderer}` needs text, but the one before it made {}",
                    value.kind()
                )
            }
        }
    }
}

fn jinja(renderer: &Renderer, request: &Request, stage: Stage) -> Result<Stage> {
    let input = stage.into_text("jinja")?;
    let output = renderer.jinja.traced(&input.source, request)?;
    Ok(Stage::Text(Text::rendered(&request.source.name, output)))
}

fn text(_: &Renderer, _: &Request, stage: Stage) -> Result<Stage> {
    stage.into_text("text").map(Stage::Text)
}

fn gpg(_: &Renderer, request: &Request, stage: Stage) -> Result<Stage> {
    let calls = &request.scope.calls;
    Ok(Stage::Data(match stage {
        Stage::Data(data) => Rendered { value: calls.decrypt(&data.value, false)?, ..data },
        Stage::Text(Text { source, .. }) => {
            let header =
                shebang(&source.text).and_then(|_| source.text.split_inclusive('\n').next());
            let body = Value::from(&source.text[header.map_or(0, str::len)..]);
            Rendered { value: calls.decrypt(&body, true)?, positions: Positions::default() }
        }
    }))
}

fn py(_: &Renderer, request: &Request, stage: Stage) -> Result<Stage> {
    let value = request.scope.calls.python(&stage.into_text("py")?.source, request)?;
    Ok(Stage::Data(Rendered { value, positions: Positions::default() }))
}

fn installed(part: &str, request: &Request, stage: Stage) -> Result<Stage> {
    let (name, options) = part.split_once(' ').unwrap_or((part, ""));
    let input = match stage {
        Stage::Text(text) => Value::from(&text.source.text),
        Stage::Data(data) => data.value,
    };
    let value = request.scope.calls.render_with(name, options, input, request)?;
    Ok(Stage::Data(Rendered { value, positions: Positions::default() }))
}

fn yaml(_: &Renderer, _: &Request, stage: Stage) -> Result<Stage> {
    parse(stage.into_text("yaml")?, |source| {
        yaml::load_ordered(source)
            .map(|value| if value.is_truthy() { value } else { Map::new().into() })
    })
}

fn json(_: &Renderer, _: &Request, stage: Stage) -> Result<Stage> {
    parse(stage.into_text("json")?, |source| {
        let header = if source.text.starts_with("#!") { source.text.lines().next() } else { None };
        let (header, body) = source.text.split_at(header.map_or(0, str::len));
        if body.trim().is_empty() {
            return Ok(Map::new().into());
        }
        // Blanks in place of the `#!` line keep every offset right.
        json::load(&source.with_text(" ".repeat(header.len()) + body))
    })
}

fn parse(text: Text, load: fn(&Arc<Source>) -> Result<Value>) -> Result<Stage> {
    let value = load(&text.source).map_err(|error| text.trace(error))?;
    Ok(Stage::Data(Rendered { value, positions: text.into() }))
}
