//! The variables that Salt gives to a template.

use salar_data::{Map, Str, Value};
use salar_jinja::Variables;

use crate::{Request, functions};

pub fn variables(request: &Request, sls: Option<&str>, lenient: bool) -> Variables {
    let mut entries: Vec<(Str, Value)> = Vec::with_capacity(16 + request.context.len());
    let mut set = |name: &str, value: Value| entries.push((name.into(), value));
    if let Some(sls) = sls {
        place(request.full_path.or(request.path).unwrap_or(":string:"), sls, &mut set);
        set("proxy", Map::new().into());
        set("sls", sls.into());
    }
    let scope = request.scope;
    set("saltenv", request.saltenv.into());
    set("opts", scope.opts.clone().into());
    set("grains", scope.grains.clone().into());
    set("pillar", scope.pillar.clone().into());
    set("salt", functions::salt(&scope.calls, lenient));
    if !request.context.is_empty() {
        entries.extend(
            request.context.entries().iter().map(|(name, value)| (name.to_str(), value.clone())),
        );
    }
    Variables::default().with(entries)
}

/// Sets `tplfile`, `slspath` and their like, which Salt works out from the end of the file's path.
fn place(path: &str, sls: &str, set: &mut impl FnMut(&str, Value)) {
    set("tplpath", path.into());
    let stem = sls.replace('.', "/");
    let stem = stem.trim_end_matches('/');
    let ending =
        |suffix| path.strip_suffix(suffix)?.strip_suffix(stem).map(|root| &path[root.len()..]);
    let file = if sls.is_empty() {
        path.rsplit('/').next()
    } else {
        ending(".sls").or_else(|| ending("/init.sls"))
    };
    let Some(file) = file else {
        set("tplfile", sls.into());
        set("tpldir", sls.rsplit_once('/').map_or(".", |(folder, _)| folder).into());
        return;
    };
    let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
    let dotted = Value::from(folder.replace('/', "."));
    set("tplfile", file.into());
    set("tpldir", if folder.is_empty() { "." } else { folder }.into());
    set("tpldot", dotted.clone());
    set("slspath", folder.into());
    set("slsdotpath", dotted);
    set("slscolonpath", folder.replace('/', ":").into());
    set("sls_path", folder.replace('/', "_").into());
}
