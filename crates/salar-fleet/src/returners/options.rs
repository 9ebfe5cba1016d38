//! Finds the options of a built-in returner in the places where Salt looks.

use salar_config::Role;
use salar_data::{Args, Arguments, Context, Map, Reader, Result};
use salar_engine::Scope;

use super::Route;
use crate::fields::Fields;

/// Reads the options under a prefix, as `PREFIX.NAME` or in a map `PREFIX`. The job's own win, then those
/// under its `ret_config`. The configuration wins over grains, and grains over pillar.
pub(super) fn read<T: Arguments>(scope: &Scope, prefix: &str, route: &Route) -> Result<T> {
    #[expect(clippy::disallowed_methods, reason = "a job may name any prefix")]
    let mut sources = vec![scope.settings().opts().clone()];
    if scope.settings().role == Role::Minion {
        sources.push(scope.grains()?);
        sources.extend(scope.pillar_at_hand().or_else(|| scope.pillar().ok()));
    }
    let alternative = route.ret_config.iter().map(|config| format!("{config}.{prefix}"));
    let prefixes: Vec<_> = alternative.chain([prefix.into()]).collect();

    // Only known names are looked for, since a formula may keep its own data under `syslog`.
    let find = |name: &str| {
        let places =
            prefixes.iter().flat_map(|prefix| sources.iter().map(move |source| (prefix, source)));
        let mut values = places.flat_map(|(prefix, source)| {
            [source.raw(prefix).raw(name), source.raw(&format!("{prefix}.{name}"))]
        });
        values.find(|value| !value.is_none() && *value != "")
    };
    let options: Map =
        T::parameters().iter().filter_map(|it| Some((it.name, find(it.name)?))).collect();
    options.update(&route.ret_kwargs.clone().unwrap_or_default());
    Reader::parse(Args::from_map(&options)).context(|| format!("the options `{prefix}.*`"))
}
