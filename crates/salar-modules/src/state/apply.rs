use salar_config::{Overrides, TopSettings};
use salar_data::{Arguments, Map, Result, Source, Str, Value, error};
use salar_engine::{Call, High, Output, Record, RunFunction, Template};

use super::options::{Attempt, Filters, Options, Refusal, one_environment};
use super::switches::ensure_enabled;
use crate::support::arguments::Several;

/// Apply SLS files, or with none, those that the top file gives this machine. `state.test` is its dry run.
/// `state.converge` is the same under a name that Salt lacks, so that a Salt minion refuses arguments that it would ignore.
#[derive(Arguments)]
pub struct Apply<const DRY: bool> {
    /// SLS names or globs.
    #[arg(default)]
    mods: Several<Str>,
    #[arg(flatten)]
    highstate: Highstate,
}

impl<const DRY: bool> RunFunction for Apply<DRY> {
    fn run(mut self, cx: &Call) -> Result<Output> {
        if DRY {
            self.highstate.options.test = Some(true);
        }
        if self.mods.0.iter().all(|name| name.is_empty()) {
            return self.highstate.run(cx);
        }
        let Highstate { options, filters, whitelist } = self.highstate;
        self.mods.0.retain(|name| whitelist.0.is_empty() || whitelist.0.contains(name));
        Sls { mods: self.mods, options, filters }.run(cx)
    }
}

/// Apply SLS files.
#[derive(Arguments)]
pub struct Sls {
    /// SLS names or globs.
    mods: Several<Str>,
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    filters: Filters,
}

impl RunFunction for Sls {
    fn run(self, cx: &Call) -> Result<Output> {
        self.options.run_with(cx, one_environment(cx), &self.filters.safeguards, |attempt| {
            ensure_enabled(cx, &self.mods.0)?;
            let high = attempt.load_named(&self.mods.0)?;
            attempt.apply(high, Some(&self.filters))
        })
    }
}

/// Apply the SLS files that the top file gives this machine.
#[derive(Arguments)]
pub struct Highstate {
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    filters: Filters,
    /// Of the top file's SLS names, only these.
    #[arg(default)]
    whitelist: Several<Str>,
}

impl Highstate {
    fn apply(&self, attempt: &mut Attempt) -> Result<Output, Refusal> {
        ensure_enabled(&attempt.run, &["highstate".into()])?;
        let mut matches = attempt.run.top(&mut attempt.problems);
        matches.retain(|name| {
            self.whitelist.0.is_empty() || self.whitelist.0.iter().any(|wanted| wanted == name)
        });
        if matches.is_empty() && !attempt.problems.errors.is_empty() {
            let errors = std::mem::take(&mut attempt.problems.errors);
            return Ok(attempt.nothing_to_run(errors));
        }
        let high = attempt.load(&matches)?;
        if high.is_empty() {
            let error = error!("no top file gives any state to `{}`", attempt.run.id());
            return Ok(attempt
                .nothing_to_run(vec![error.hint("add a target to `top.sls`, or name an SLS")]));
        }
        attempt.apply(high, Some(&self.filters))
    }
}

impl RunFunction for Highstate {
    fn run(self, cx: &Call) -> Result<Output> {
        self.options
            .run_with(cx, Overrides::new(), &self.filters.safeguards, |attempt| self.apply(attempt))
    }
}

/// Apply the SLS files that another top file gives this machine.
#[derive(Arguments)]
pub struct Top {
    /// The top file, in the file roots.
    topfn: Str,
    #[arg(flatten)]
    highstate: Highstate,
}

impl RunFunction for Top {
    fn run(self, cx: &Call) -> Result<Output> {
        let settings = Overrides::new().set(TopSettings::STATE_TOP, &self.topfn);
        let Highstate { options, filters, .. } = &self.highstate;
        options.run_with(cx, settings, &filters.safeguards, |attempt| self.highstate.apply(attempt))
    }
}

/// Apply one id of some SLS files, and what it requires.
#[derive(Arguments)]
pub struct SlsId {
    /// The id.
    #[arg(name = "id_")]
    id: Str,
    /// SLS names or globs.
    mods: Several<Str>,
    #[arg(flatten)]
    options: Options,
}

impl RunFunction for SlsId {
    fn run(self, cx: &Call) -> Result<Output> {
        self.options.run(cx, one_environment(cx), |attempt| {
            let high = attempt.load_named(&self.mods.0)?;
            let mut graph = attempt.link(high, false)?;
            graph.keep(|chunk| chunk.id == self.id);
            if graph.order.is_empty() {
                let error = error!("these SLS files have no id `{}`", self.id);
                return Err(error
                    .suggest(&self.id, graph.chunks.iter().map(|chunk| chunk.id.as_str()))
                    .into());
            }
            Ok(attempt.apply_graph(graph, false))
        })
    }
}

/// Apply one state, given by its arguments.
#[derive(Arguments)]
pub struct Single {
    /// The state, such as `file.managed`.
    fun: Str,
    /// Its name.
    name: Value,
    #[arg(flatten)]
    force: Force,
    #[arg(flatten)]
    options: Options,
    /// Its other arguments.
    #[arg(extra)]
    kwargs: Map,
}

/// `Force` reads `force` as the state's own argument, and not the run's.
struct Force(Option<Value>);

impl Arguments for Force {
    const DOC: &'static str = "";

    fn describe(_: &mut Vec<salar_data::Parameter>) {}

    fn read(reader: &mut salar_data::Reader) -> Result<Self> {
        Ok(Self(reader.take_named("force")))
    }
}

impl RunFunction for Single {
    fn run(mut self, cx: &Call) -> Result<Output> {
        if let Some((module, name)) = self.fun.split_once('.')
            && cx.modules().state_takes(module, name, "new_file_diff")
            && let Some(shows) = self.options.take_new_file_diff()
        {
            self.kwargs.insert("new_file_diff", shows);
        }
        if let Some(force) = self.force.0 {
            self.kwargs.insert("force", force);
        }
        if let Some(saltenv) = self.options.saltenv() {
            self.kwargs.insert("saltenv", saltenv);
        }
        self.options.run(cx, Overrides::new(), |attempt| {
            // `pillar` is the run's, and also the argument of a state that has one of that name.
            if let Some(pillar) = self.options.pillar()
                && let Some((module, name)) = self.fun.split_once('.')
                && attempt.run.modules().state_takes(module, name, "pillar")
            {
                self.kwargs.insert("pillar", pillar);
            }
            single(attempt, &self.fun, &self.name, &self.kwargs)
        })
    }
}

fn single(
    attempt: &mut Attempt,
    function: &str,
    id: &Value,
    arguments: &Map,
) -> Result<Output, Refusal> {
    let (module, name) = function
        .split_once('.')
        .ok_or_else(|| error!("`{function}` is not of the form `module.function`"))?;
    attempt.run.modules().state(module, name)?;
    let high = High::single(id, function, arguments, &mut attempt.problems);
    attempt.apply(high, None)
}

/// Apply one state, given as low data, and return its result.
#[derive(Arguments)]
pub struct Low {
    /// A map with `state`, `fun`, `name` and the state's arguments.
    data: Map,
    #[arg(flatten)]
    options: Options,
}

impl RunFunction for Low {
    fn run(self, cx: &Call) -> Result<Output> {
        self.options.run(cx, Overrides::new(), |attempt| {
            let field =
                |key| self.data.get(key).ok_or_else(|| error!("the low data has no `{key}`"));
            let function = format!("{}.{}", field("state")?, field("fun")?);
            let report = single(
                attempt,
                &function,
                &field("__id__").or_else(|_| field("name"))?,
                &self.data,
            )?;
            let Output::Report(report) = report else { return Ok(report) };
            Ok(Value::from(report.records.first().map(Record::to_salt)).into())
        })
    }
}

/// Apply states that are given as data, in the form of an SLS file.
#[derive(Arguments)]
pub struct HighData {
    /// A map of ids.
    data: Map,
    #[arg(flatten)]
    options: Options,
}

impl RunFunction for HighData {
    fn run(self, cx: &Call) -> Result<Output> {
        self.options.run(cx, Overrides::new(), |attempt| {
            let high = High::from_map(&self.data, &mut attempt.problems);
            attempt.apply(high, None)
        })
    }
}

fn apply_text(attempt: &mut Attempt, sls: Option<&str>, text: &str) -> Result<Output, Refusal> {
    let saltenv = attempt.run.settings().saltenv();
    let template = Template {
        source: Source::new(sls.unwrap_or("the template"), text),
        path: None,
        saltenv: &saltenv,
        sls,
        context: Map::new(),
    };
    let high = attempt.run.load_text(template, &mut attempt.problems);
    attempt.apply(high, None)
}

/// Apply an SLS file that is on this machine and not in the file roots.
#[derive(Arguments)]
pub struct TemplateFile {
    /// Its path.
    tem: String,
    #[arg(flatten)]
    options: Options,
}

impl RunFunction for TemplateFile {
    fn run(self, cx: &Call) -> Result<Output> {
        let path = format!("{}.sls", self.tem.strip_suffix(".sls").unwrap_or(&self.tem));
        self.options.run(cx, Overrides::new(), |attempt| {
            let bytes = cx.host.read(&path)?.ok_or_else(|| error!("there is no file {path}"))?;
            apply_text(
                attempt,
                Some(&path),
                str::from_utf8(&bytes).map_err(|_| error!("{path} is not UTF-8"))?,
            )
        })
    }
}

/// Apply states that are given as the text of an SLS file.
#[derive(Arguments)]
pub struct TemplateText {
    /// The text.
    tem: String,
    #[arg(flatten)]
    options: Options,
}

impl RunFunction for TemplateText {
    fn run(self, cx: &Call) -> Result<Output> {
        self.options.run(cx, Overrides::new(), |attempt| apply_text(attempt, None, &self.tem))
    }
}
