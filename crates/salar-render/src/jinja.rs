//! The `jinja` renderer: Salt's environment, and the parsed templates of one run.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_config::RenderSettings;
use salar_data::{Context, Location, Result, Source};
use salar_jinja::{Environment, Extensions, Host, Output, Tag, Template, Variables};

use crate::filters::{self, formats};
use crate::loader::Loader;
use crate::{Files, Request, context, globals, options, printing};

/// The Jinja renderer, with its cache of parsed templates.
pub struct Jinja {
    pub files: Arc<dyn Files>,
    for_files: Arc<Environment>,
    for_sls: Arc<Environment>,
    parsed: Mutex<HashMap<Key, Entry>>,
}

/// The addresses of a source and an environment, which the entry keeps from being used again.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    source: usize,
    environment: usize,
    role: Role,
}

/// A `#jinja2:` line counts only in the template that a render starts from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Outermost,
    Loaded,
}

struct Entry {
    _key_owners: (Weak<Source>, Arc<Environment>),
    /// An outermost template is kept from its second use on: most SLS files have only one.
    parsed: Option<Parsed>,
}

/// A parsed template, with the environment that it was parsed for.
#[derive(Clone)]
pub struct Parsed {
    pub template: Arc<Template>,
    environment: Arc<Environment>,
}

const EXTENSIONS: Extensions = Extensions {
    filter: filters::named,
    test: filters::test,
    global: globals::named,
    tag,
    print: printing::print,
};

fn tag(name: &str) -> Option<Tag> {
    let (shape, filter) = match name.split_once('_') {
        Some((shape, "yaml")) => (shape, formats::load_yaml as _),
        Some((shape, "json")) => (shape, formats::load_json as _),
        Some((shape, "text")) => (shape, formats::load_text as _),
        _ => return (name == "profile").then_some(Tag::Section { end: "endprofile" }),
    };
    match shape {
        "load" => Some(Tag::Capture { end: "endload", filter }),
        "import" => Some(Tag::Import { filter }),
        _ => None,
    }
}

type Render<T> = fn(&Environment, &Arc<Template>, Variables, &mut dyn Host) -> Result<T>;

impl Jinja {
    pub fn new(settings: &RenderSettings, files: Arc<dyn Files>) -> Result<Self> {
        let lenient = settings.allow_undefined;
        let environment = |options| {
            let syntax = options::configured(settings, options);
            syntax.map(|syntax| Arc::new(Environment { syntax, extensions: EXTENSIONS, lenient }))
        };
        let for_files = environment(&settings.jinja_env).context(|| "`jinja_env`")?;
        let for_sls = environment(&settings.jinja_sls_env).context(|| "`jinja_sls_env`")?;
        Ok(Self { files, for_files, for_sls, parsed: Mutex::default() })
    }

    pub fn text(&self, request: &Request) -> Result<String> {
        let text = self.render(&request.source, request, request.sls, Environment::render)?;
        Ok(text + final_newline(&request.source))
    }

    /// Renders one stage of a pipeline, where there is always an `sls`, if only an empty one.
    pub fn traced(&self, source: &Arc<Source>, request: &Request) -> Result<Output> {
        let sls = request.sls.or(Some(""));
        let mut output = self.render(source, request, sls, Environment::render_traced)?;
        output.text.push_str(final_newline(source));
        Ok(output)
    }

    fn render<T>(
        &self,
        source: &Arc<Source>,
        request: &Request,
        sls: Option<&str>,
        render: Render<T>,
    ) -> Result<T> {
        let configured =
            if sls.is_some_and(|sls| !sls.is_empty()) { &self.for_sls } else { &self.for_files };
        let Parsed { template, environment } = match request.path {
            Some(_) if Arc::ptr_eq(source, &request.source) => {
                self.parsed(source, configured, Role::Outermost)?
            }
            _ => parse(source, configured, Role::Outermost)?,
        };
        let variables = context::variables(request, sls, environment.lenient);
        let mut loader = Loader::new(self, &environment, request, variables.clone());
        render(&environment, &template, variables, &mut loader)
    }

    pub fn parsed(
        &self,
        source: &Arc<Source>,
        environment: &Arc<Environment>,
        role: Role,
    ) -> Result<Parsed> {
        let key = Key {
            source: Arc::as_ptr(source).addr(),
            environment: Arc::as_ptr(environment).addr(),
            role,
        };
        let was_seen = match self.parsed.lock().get(&key) {
            Some(Entry { parsed: Some(parsed), .. }) => return Ok(parsed.clone()),
            entry => entry.is_some(),
        };
        let parsed = parse(source, environment, role)?;
        let kept = (was_seen || role == Role::Loaded).then(|| parsed.clone());
        let entry =
            Entry { _key_owners: (Arc::downgrade(source), environment.clone()), parsed: kept };
        self.parsed.lock().insert(key, entry);
        Ok(parsed)
    }
}

fn parse(source: &Arc<Source>, environment: &Arc<Environment>, role: Role) -> Result<Parsed> {
    let source = salar_jinja::with_unix_line_ends(source);
    let (mut environment, mut skipped) = (environment.clone(), 0..0);
    if role == Role::Outermost
        && let Some((line, options)) = options::header(&source.name, &source.text)
    {
        options::apply(&options, &mut Arc::make_mut(&mut environment).syntax)
            .map_err(|error| error.at(Location::new(&source, line.clone())))?;
        skipped = line;
    }
    Ok(Parsed { template: environment.parse_without(&source, skipped)?, environment })
}

/// Returns the line end to add to the output. Jinja drops a template's last line end, and Salt adds
/// one back even if Jinja was told not to.
fn final_newline(source: &Source) -> &'static str {
    if source.text.ends_with('\n') { "\n" } else { "" }
}
