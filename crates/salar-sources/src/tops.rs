//! `master_tops`: programs and modules that add to what the top file gives a machine.

use salar_data::{Args, Context, FromValue, Map, Result, Source, Value, bail, map, shell, yaml};
use salar_engine::Scope;
use salar_host::Command;

/// The names in `master_tops` that need no Python.
pub const MASTER_TOPS: &[&str] = &["ext_nodes"];

/// Returns the SLS names by environment that all of `master_tops` gives the scope's machine. One that
/// fails is an error, because a run without its states would pass for a whole one.
pub(crate) fn gather(scope: &Scope) -> Result<Map> {
    let all = Map::new();
    for (name, setting) in scope.settings().plugins.master_tops.entries().iter() {
        let found = match name.to_str().as_str() {
            "ext_nodes" => classify(scope, setting),
            name => ask_python(scope, name),
        };
        for (saltenv, names) in
            found.context(|| format!("`{name}` of `master_tops`"))?.entries().iter()
        {
            let mut joined = all.lookup(saltenv).unwrap_or_default().one_or_many();
            joined.extend(names.one_or_many());
            all.insert(saltenv, joined);
        }
    }
    Ok(all)
}

/// Runs an external node classifier, which gets the id and prints `classes` and an `environment`.
fn classify(scope: &Scope, setting: &Value) -> Result<Map> {
    let (words, id) = (shell::split(&String::from_value(setting.clone())?)?, scope.id());
    if words.is_empty() {
        bail!("it names no program");
    }
    if id.starts_with('-') {
        bail!("the program would take the id `{id}` for an option");
    }
    let output = scope.host().query(&Command::program(words).arg(id.as_str()))?;
    if !output.success() {
        log::error!("`ext_nodes` printed: {}", output.stderr_text().trim());
        bail!("the program ended with the status {}", output.status);
    }

    let node = yaml::load(&Source::sensitive("its output", output.stdout_text().into_owned()))?;
    let node = Option::<Map>::from_value(node).context(|| "its output")?.unwrap_or_default();
    let classes = match node.get("classes").unwrap_or_default() {
        Value::Map(classes) => classes.keys(),
        classes => classes.one_or_many(),
    };
    let saltenv = node.get("environment").filter(Value::is_truthy).unwrap_or("base".into());
    Ok(if classes.is_empty() {
        Map::new()
    } else {
        map! { saltenv => classes }
    })
}

fn ask_python(scope: &Scope, name: &str) -> Result<Map> {
    let (top, grains) = (&scope.settings().top, scope.grains()?);
    let opts = map! {
        "id" => scope.id(),
        "saltenv" => top.saltenv.clone(),
        "pillarenv" => top.pillarenv.clone(),
        "grains" => grains.clone(),
    };
    let args = Args::new().with("opts", opts).with("grains", grains);
    let found = scope.modules().custom().top(scope, name, args)?;
    Ok(Option::<Map>::from_value(found).context(|| "what it returned")?.unwrap_or_default())
}
