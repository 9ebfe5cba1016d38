//! A template as a line of the template tables spells it, through `jinja|yaml` with Salt's filters.

use std::sync::Arc;

use salar_config::{Config, Overrides, Role};
use salar_data::yaml::Step;
use salar_data::{Args, Map, Result, Source, Value, error};
use salar_render::{Calls, Files, Renderer, Request, Scope};

struct Roots(Vec<Arc<Source>>);

impl Files for Roots {
    fn source(&self, _: &str, path: &str) -> Result<Option<Arc<Source>>> {
        Ok(self.0.iter().find(|source| source.name == path).cloned())
    }
}

/// Every function returns its first argument.
struct Echo;

impl Calls for Echo {
    fn has(&self, function: &str) -> bool {
        function.contains('.')
    }

    fn call(&self, _: &str, args: Args) -> Result<Value> {
        args.positional.into_iter().next().ok_or_else(|| error!("it needs an argument"))
    }
}

pub fn run(input: &[u8]) {
    let (text, files) = salar_jinja::table::split(&String::from_utf8_lossy(input));
    let roots = Roots(files.into_iter().map(|(name, text)| Source::new(name, text)).collect());
    let (grains, pillar) = (crate::data(), crate::data());
    let request = Request {
        source: Source::new("app/web.sls", text),
        path: Some("app/web.sls"),
        full_path: None,
        saltenv: "base",
        sls: Some("app.web"),
        scope: &Scope { calls: Arc::new(Echo), grains, pillar, opts: Map::new() },
        context: Map::new(),
    };
    let config = Config::new(Role::Minion, &Overrides::new()).expect("the defaults");
    let renderer = Renderer::new(&config.render, Arc::new(roots)).expect("the default options");
    match renderer.render(&request, "jinja|yaml") {
        Ok(rendered) => {
            let last = rendered.value.as_map().and_then(|map| map.keys().pop()).unwrap_or_default();
            let place = rendered.positions.locate(&[Step::Key(last.to_str()), Step::Index(0)]);
            crate::show(&error!("a fault in the data").at(place));
        }
        Err(error) => crate::show(&error),
    }
}
