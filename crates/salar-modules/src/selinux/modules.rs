//! The modules of the policy.

use std::path::PathBuf;

use salar_data::hash::Algorithm::Sha256;
use salar_data::{Map, Prerequisite, Result, Str, Value, bail, error, map};
use salar_engine::Step;
use salar_host::Host;

use crate::fetch::{Download, Fetcher};
use crate::support::arguments::{Line, Word};
use crate::support::{Program, Steps, functions, states};

/// Tells of each module whether it is enabled.
fn modules(host: &Host) -> Result<Map> {
    let listed = Program::new(["semodule", "--list-modules=full"]).read(host)?;
    Ok(listed
        .lines()
        .filter_map(|line| {
            Some((line.split_whitespace().nth(1)?, !line.trim_end().ends_with("disabled")))
        })
        .collect())
}

/// Adds the installation of a file to some steps, unless its module is the one that the policy has.
fn installing(cx: &Step, steps: Steps, source: &str) -> Result<Steps> {
    let fetcher = Fetcher::for_state(cx);
    let file: PathBuf = fetcher.file(&fetcher.origin(source)?, &Download::default())?;
    let mut text = cx.host.read(&file)?.unwrap_or_default();
    if file.extension().is_none_or(|it| it != "cil") {
        // The checksums are those of the modules in CIL.
        text = Program::new(["/usr/libexec/selinux/hll/pp"]).stdin(text).read(cx.host)?.into();
    }
    let listed = Program::new(["semodule", "--list-modules=full", "--checksum"]).query(cx.host)?;
    let is_there = listed.stdout_text().contains(&Sha256.hex(&text));
    Ok(steps.run_all((!is_there).then(|| Program::new(["semodule", "--install"]).arg(file))))
}

fn removal(host: &Host, name: &str) -> Result<salar_engine::Plan<Steps>> {
    let steps = Steps::new(format!("The module {name}"), "removed")
        .run(Program::new(["semodule", "--remove", name]));
    Ok(steps.going(name, ()).when(modules(host)?.contains(name)))
}

states! {
    /// Enable or disable a module, which may be installed first.
    Enabled(cx) {
        /// The module.
        name: Word,
        /// `enabled` or `disabled`.
        #[arg(default = "enabled")]
        module_state: Str,
        /// It can only be `any`, since SELinux no longer keeps the versions of modules.
        #[arg(default = "any")]
        version: Str,
        /// Install it from `source`, unless it is the same.
        #[arg(default)]
        install: bool,
        /// A `.pp` or `.cil` file, as a path or an address.
        source: Option<Line>,
        /// Remove it.
        #[arg(default)]
        remove: bool,
    } => {
        let is_wanted = match module_state.to_lowercase().as_str() {
            _ if *version != "any" => bail!("`version` can only be `any`"),
            _ if *install && *remove => bail!("give only one of `install` and `remove`"),
            _ if *remove => return removal(cx.host, name),
            "enabled" | "on" | "true" | "yes" | "1" => true,
            "disabled" | "off" | "false" | "no" | "0" => false,
            _ => bail!("`module_state` is `enabled` or `disabled`"),
        };
        let (old, word) = (modules(cx.host)?.get(name), |is_on: bool| if is_on { "enabled" } else { "disabled" });
        let mut steps = Steps::new(format!("The module {name}"), word(is_wanted)).going(old.as_ref().map(|it| word(it.is_truthy())), word(is_wanted));
        if *install {
            steps = installing(cx, steps, source.as_deref().unwrap_or(name))?;
        } else if old.is_none() {
            return Err(error!("the policy has no module {name}").missing(Prerequisite::other("SELinux module", &**name)));
        }
        let switch = Program::new(["semodule", if is_wanted { "--enable" } else { "--disable" }, name]);
        steps.run_all((old.is_none_or(|it| it.is_truthy()) != is_wanted).then_some(switch)).plan().unpredictable()
    };

    /// Install a module, unless it is the same as the one that is there.
    Install(cx) {
        /// A `.pp` or `.cil` file, as a path or an address.
        name: Line,
    } => installing(cx, Steps::new(&**name, "installed").going((), &**name), name)?.plan().unpredictable();

    /// Remove a module.
    Remove(cx) {
        /// The module.
        name: Word,
    } => removal(cx.host, name)?;
}

functions! {
    /// Return each module with whether it is `Enabled`.
    List(cx) {} => {
        let all = modules(cx.host)?.entries().into_iter();
        all.map(|(name, is_on)| (name, map! { "Enabled" => is_on, "Version" => Value::None })).collect::<Map>()
    };
}
