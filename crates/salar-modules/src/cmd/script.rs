use std::path::{Path, PathBuf};

use salar_data::{Args, Arguments, Map, Prerequisite, Result, Source, Value, error, map, shell};
use salar_engine::{Call, Function, Outcome, Plan, Scope, State, Step, Template};
use salar_host::{Attributes, Host, HostMut, ScratchFile};

use super::functions::finish;
use super::options::{Finished, Line, Options, Purpose};
use super::runner::Runner;
use super::stateful::Reporting;
use crate::fetch::Fetcher;

/// Makes a private copy of a program, which the user that will run it can read.
pub(super) fn stage(
    host: &Host,
    options: &Options,
    folder: &Path,
    suffix: &str,
    content: &[u8],
) -> Result<ScratchFile> {
    let user = options.runas.as_deref().or(host.runas()).filter(|user| !user.is_empty());
    let uid = user.map(|name| host.user(name)).transpose()?.map(|user| user.uid);
    host.scratch_file_in(folder, suffix, content, Attributes { uid, ..Attributes::mode(0o500) })
}

/// A script, and how it is to be run.
struct Request<'a> {
    source: &'a str,
    args: Value,
    saltenv: &'a str,
    context: Map,
    options: &'a Options,
}

impl Request<'_> {
    fn content(&self, scope: &Scope) -> Result<Option<Vec<u8>>> {
        let cached = scope
            .query("cp.cache_file", Args::new().arg(self.source).with("saltenv", self.saltenv))?;
        let Some(content) = cached
            .as_str()
            .filter(|path| !path.is_empty())
            .map(|path| scope.host().read(path))
            .transpose()?
            .flatten()
        else {
            return Ok(None);
        };
        let Some(engine) = &self.options.template else { return Ok(Some(content)) };
        let path = self.source.strip_prefix("salt://").and_then(|path| path.split('?').next());
        let text = String::from_utf8(content)
            .map_err(|_| error!("the script is a template, but is not UTF-8"))?;
        let source = Source::new(path.unwrap_or("the script"), text);
        let template = Template {
            source,
            path,
            saltenv: self.saltenv,
            sls: None,
            context: self.context.clone(),
        };
        Ok(Some(scope.template(engine, template)?.into_bytes()))
    }

    /// Stages the script and runs it with `execute`. Returns `None` when there is no such script.
    fn run(
        &self,
        scope: &Scope,
        host: &Host,
        execute: impl FnOnce(&Line) -> Result<Finished>,
    ) -> Result<Option<Finished>> {
        let folder =
            self.options.folder(scope, host)?.map_or_else(|| host.temp_dir(), PathBuf::from);
        let Some(content) = self.content(scope)? else { return Ok(None) };
        let name = self.source.split('?').next().unwrap_or_default();
        let suffix = Path::new(name)
            .extension()
            .map(|suffix| format!(".{}", suffix.to_string_lossy()))
            .unwrap_or_default();
        let file = stage(host, self.options, &folder, &suffix, &content)?;
        let self_starting = content.starts_with(b"#!") || content.starts_with(b"\x7fELF");
        let mut words: Vec<_> =
            (!self_starting).then(|| self.options.shell(scope)).transpose()?.into_iter().collect();
        words.push(file.path().to_string_lossy().into_owned());
        match self.args.as_str() {
            Some(line) => words.extend(shell::split(line)?),
            None => words.extend(self.args.one_or_many().iter().map(Value::to_string)),
        }
        execute(&Line::Words(words)).map(Some)
    }
}

fn not_found() -> Map {
    map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true }
}

/// Fetch a script and run it. `cmd.script` returns what `cmd.run_all` does, and `cmd.script_retcode` the exit status.
#[derive(Arguments)]
pub struct ScriptFunction<const RETCODE: bool> {
    /// A `salt://` path, a URL or a local path.
    source: String,
    /// Its arguments: a list, or text that is split as a shell would.
    #[arg(default, text)]
    args: Value,
    #[arg(flatten)]
    options: Options,
    /// Variables for the template.
    #[arg(default)]
    context: Map,
}

impl<const RETCODE: bool> Function for ScriptFunction<RETCODE> {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { source, args, options, context } = &self;
        let saltenv =
            options.saltenv.as_deref().map_or_else(|| cx.settings().saltenv(), Into::into);
        let request = Request {
            source,
            args: args.clone(),
            saltenv: &saltenv,
            context: context.clone(),
            options,
        };
        let report = request
            .run(cx, cx.host, |line| finish(cx, line, options))?
            .map(|finished| finished.to_map());
        let report = report.unwrap_or_else(|| {
            cx.set_retcode(1);
            not_found()
        });
        Ok(if RETCODE { report.get("retcode").into() } else { report.into() })
    }
}

/// Fetch a script and run it. `cmd.wait_script` runs it only when a state under `watch` or `listen` changes.
#[derive(Arguments)]
pub struct Script<const WAITS: bool> {
    /// The script, if there is no `source`. What follows the first space is its arguments, if there are no `args`.
    name: String,
    /// A `salt://` path, a URL or a local path.
    source: Option<String>,
    /// Its arguments: a list, or text that is split as a shell would.
    #[arg(default, text)]
    args: Value,
    /// Variables for the template.
    #[arg(default)]
    defaults: Map,
    /// Variables for the template, which win over `defaults`.
    #[arg(default)]
    context: Map,
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    reporting: Reporting,
    /// With `template`, further variables.
    #[arg(extra)]
    variables: Map,
}

impl<const WAITS: bool> Script<WAITS> {
    fn request<'a>(&'a self, name: &'a str, cx: &'a Step) -> Request<'a> {
        let (script, trailing) =
            name.split_once(' ').map_or((name, None), |(script, rest)| (script, Some(rest)));
        let source = self.source.as_deref().unwrap_or(script);
        let args = if self.args.is_truthy() { self.args.clone() } else { trailing.into() };
        let context = self.variables.shallow_copy();
        if let Some(user) = cx.chunk.low.get("user") {
            context.insert("user", user);
        }
        context.update(&self.defaults);
        context.update(&self.context);
        Request { source, args, saltenv: cx.saltenv(), context, options: &self.options }
    }

    fn run(
        &self,
        name: &str,
        cx: &Step,
        host: Runner,
        report: impl FnOnce(Finished) -> Outcome,
    ) -> Result<Outcome> {
        let request = self.request(name, cx);
        Ok(
            match request
                .run(cx, &host, |line| self.options.execute(cx, host, line, Purpose::Report))?
            {
                Some(finished) => report(finished),
                None => {
                    Outcome::failure(missing(request.source, cx).to_string()).changes(not_found())
                }
            },
        )
    }
}

fn missing(source: &str, cx: &Step) -> salar_data::Error {
    let error = error!("there is no script {source} in environment `{}`", cx.saltenv());
    cx.blame("source", error.missing(Prerequisite::path(source)))
}

impl<const WAITS: bool> State for Script<WAITS> {
    type Work = ();
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        if WAITS { Ok(Plan::unchanged("No watched state changed")) } else { self.react(cx) }
    }

    fn react(&self, cx: &Step) -> Result<Plan<()>> {
        let request = self.request(&self.name, cx);
        let has_digest =
            cx.settings().output.state_digests && request.source.starts_with("salt://");
        // An earlier state may supply what the template lacks now.
        let content = has_digest.then(|| request.content(cx).ok()?).flatten();
        let digest = content
            .map(|it| (salar_engine::DIGEST, cx.digest_of_text(&String::from_utf8_lossy(&it))));
        Ok(self.reporting.plan(digest.into_iter().collect()))
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        self.run(&self.name, cx, Runner::Changing(host), |finished| {
            self.reporting.outcome(finished)
        })
    }

    fn rehearse(&self, (): (), cx: &Step) -> Result<Outcome> {
        let name = self.reporting.test_name().unwrap_or_default();
        self.run(name, cx, Runner::Testing(cx.host), |finished| {
            self.reporting.prediction(finished).named(name)
        })
    }

    fn uses(&self, _: &str) -> bool {
        self.options.template.is_some()
    }

    fn expects(&self, extra: &str, cx: &Step) -> bool {
        let script = self.name.split(' ').next().unwrap_or_default();
        Fetcher::for_state(cx).has_variable([self.source.as_deref().unwrap_or(script)], extra)
    }
}
