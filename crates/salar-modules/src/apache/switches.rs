//! Turning Apache's modules, sites and pieces of configuration on and off, and asking the server.

use std::marker::PhantomData;

use salar_data::{Arguments, Parameter, Prerequisite, Reader, Result, Str, Value, bail, error};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use crate::support::arguments::{Word, forbid};
use crate::support::{Program, Steps, functions};

/// A kind of thing that has a folder of available ones, and a folder of links to the enabled ones.
pub trait Kind {
    /// What follows `a2en` in the name of its program.
    const SHORT: &'static str;
    const FOLDER: &'static str;
    const SUFFIX: &'static str = ".conf";
}

pub struct Confs;
pub struct Modules;
pub struct Sites;

impl Kind for Confs {
    const SHORT: &'static str = "conf";
    const FOLDER: &'static str = "conf";
}

impl Kind for Modules {
    const SHORT: &'static str = "mod";
    const FOLDER: &'static str = "mods";
    const SUFFIX: &'static str = ".load";
}

impl Kind for Sites {
    const SHORT: &'static str = "site";
    const FOLDER: &'static str = "sites";
}

#[derive(Arguments)]
struct Named {
    /// Its name, with or without the ending of its file.
    #[arg(alias = "mod", alias = "site")]
    name: Word,
}

impl Named {
    fn stem<K: Kind>(&self) -> Result<&str> {
        forbid(&self.name, "/*?")
            .map(|()| self.name.trim_end_matches(K::SUFFIX).trim_end_matches(".conf"))
    }

    /// Returns the name under which it is enabled. The site `default` is Debian's `000-default`.
    fn enabled_as<K: Kind>(&self, host: &Host) -> Result<Option<String>> {
        let stem = self.stem::<K>()?;
        let is_linked = |name: &String| {
            host.is_symlink(format!("/etc/apache2/{}-enabled/{name}{}", K::FOLDER, K::SUFFIX))
        };
        Ok([stem.into(), format!("000-{stem}")].into_iter().find(is_linked))
    }
}

pub struct Switch<K, const ON: bool>(Named, PhantomData<K>);

impl<K, const ON: bool> Arguments for Switch<K, ON> {
    const DOC: &'static str = if ON {
        "Enable it. Apache sees that when it is next reloaded."
    } else {
        "Disable it. Apache sees that when it is next reloaded."
    };

    fn describe(out: &mut Vec<Parameter>) {
        Named::describe(out);
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self(Named::read(reader)?, PhantomData))
    }
}

impl<K: Kind, const ON: bool> State for Switch<K, ON> {
    type Work = Steps;

    fn check(&self, cx: &Step) -> Result<Plan<Steps>> {
        let (name, stem, found) =
            (&*self.0.name, self.0.stem::<K>()?, self.0.enabled_as::<K>(cx.host)?);
        let program = format!("a2{}{}", if ON { "en" } else { "dis" }, K::SHORT);
        let steps = Steps::new(name, if ON { "enabled" } else { "disabled" })
            .run(Program::new([&program, "--quiet", "--force", found.as_deref().unwrap_or(stem)]))
            .going((!ON).then_some(name), ON.then_some(name));
        let (plan, file) = (
            steps.when(found.is_some() != ON),
            format!("/etc/apache2/{}-available/{stem}{}", K::FOLDER, K::SUFFIX),
        );
        if ON && found.is_none() && !cx.host.exists(&file) {
            return Ok(
                plan.needs(error!("{file} does not exist").missing(Prerequisite::path(&file)))
            );
        }
        Ok(plan)
    }

    fn apply(&self, steps: Steps, _: &Step, host: &HostMut) -> Result<Outcome> {
        steps.apply(host)
    }
}

pub struct IsEnabled<K>(Switch<K, true>);

impl<K> Arguments for IsEnabled<K> {
    const DOC: &'static str =
        "Tell whether a module, a site or a piece of configuration is enabled.";

    fn describe(out: &mut Vec<Parameter>) {
        Named::describe(out);
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Switch::read(reader).map(Self)
    }
}

impl<K: Kind> Function for IsEnabled<K> {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.0.0.enabled_as::<K>(cx.host)?.is_some().into())
    }
}

fn control(host: &Host) -> Program {
    Program::new([Program::find(host, &["apache2ctl"]).unwrap_or("apachectl")])
}

functions! {
    /// Return the server's version, such as `Apache/2.4.62 (Debian)`.
    Version(cx) {} => control(cx.host).arg("-v").read(cx.host)?.lines().find_map(|line| line.strip_prefix("Server version: "));

    /// Return the `static` and the `shared` modules that the configuration loads.
    Loaded(cx) {} => {
        let listed = control(cx.host).arg("-M").read(cx.host)?;
        let of = |mark: &str| listed.lines().filter_map(|line| line.trim().strip_suffix(mark)).collect::<Value>();
        salar_data::map! { "static" => of(" (static)"), "shared" => of(" (shared)") }
    };

    /// Control the server, and return what it said.
    Signal(cx) {
        /// `start`, `stop`, `restart`, `graceful`, `graceful-stop`, `configtest`, `status` or `fullstatus`.
        signal: Str,
    } => {
        let program = match signal.as_str() {
            "configtest" | "status" | "fullstatus" => control(cx.host),
            "start" | "stop" | "restart" | "graceful" | "graceful-stop" => control(cx.host).arg("-k"),
            _ => bail!("Apache has no signal `{signal}`"),
        };
        program.arg(&*signal).with(|it| it.merge_stderr()).output(&cx.host_mut()?)?
    };
}
