use salar_config::Overrides;
use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Call, Function, Graph, sls_names};

use super::options::{Attempt, Options, Refusal, one_environment};
use crate::support::arguments::Several;

#[derive(Arguments)]
struct Named {
    /// SLS names or globs.
    mods: Several<Str>,
    #[arg(flatten)]
    options: Options,
}

impl Named {
    fn show(&self, cx: &Call, view: impl FnOnce(&Graph) -> Value) -> Result<Value> {
        self.options.compile(cx, one_environment(cx), |attempt| {
            let high = attempt.load_named(&self.mods.0)?;
            Ok(view(&attempt.link(high, true)?))
        })
    }
}

/// Return the declarations of some SLS files, rendered.
#[derive(Arguments)]
pub struct ShowSls {
    #[arg(flatten)]
    named: Named,
}

impl Function for ShowSls {
    fn call(self, cx: &Call) -> Result<Value> {
        self.named.options.compile(cx, one_environment(cx), |attempt| {
            let high = attempt.load_named(&self.named.mods.0)?;
            high.verify(&mut attempt.problems);
            attempt.proceed().map(|()| high.to_value())
        })
    }
}

/// Return the states of some SLS files in order. As in Salt, `extend`, `exclude`, `use` and the `_in` requisites are not applied.
#[derive(Arguments)]
pub struct ShowLowSls {
    #[arg(flatten)]
    named: Named,
}

impl Function for ShowLowSls {
    fn call(self, cx: &Call) -> Result<Value> {
        self.named.show(cx, Graph::to_value)
    }
}

/// Return whether some SLS files exist and render.
#[derive(Arguments)]
pub struct SlsExists {
    #[arg(flatten)]
    named: Named,
}

impl Function for SlsExists {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(ShowSls { named: self.named }.call(cx)?.as_map().is_some().into())
    }
}

/// Return whether some SLS files declare all of these ids.
#[derive(Arguments)]
pub struct IdExists {
    /// The ids.
    ids: Several<Str>,
    #[arg(flatten)]
    named: Named,
}

impl Function for IdExists {
    fn call(self, cx: &Call) -> Result<Value> {
        let found = self.named.show(cx, |graph| {
            self.ids.0.iter().all(|id| graph.chunks.iter().any(|chunk| chunk.id == *id)).into()
        })?;
        // Otherwise it is a list of errors, which a template would take for true.
        Ok((found.as_bool() == Some(true)).into())
    }
}

/// Return the SLS names that the top file gives this machine, by environment.
#[derive(Arguments)]
pub struct ShowTop {
    #[arg(flatten)]
    options: Options,
}

impl Function for ShowTop {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.compile(cx, Overrides::new(), |attempt| Ok(attempt.top()?.to_value()))
    }
}

/// Return the declarations of the highstate, rendered.
#[derive(Arguments)]
pub struct ShowHighstate {
    #[arg(flatten)]
    options: Options,
}

impl Function for ShowHighstate {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.compile(cx, Overrides::new(), |attempt| {
            let matches = attempt.top()?;
            Ok(attempt.load(&matches)?.to_value())
        })
    }
}

fn highstate(attempt: &mut Attempt) -> Result<Graph, Refusal> {
    let matches = attempt.top()?;
    let high = attempt.load(&matches)?;
    attempt.link(high, false)
}

/// Return the states of the highstate, in the order that they run.
#[derive(Arguments)]
pub struct ShowLowstate {
    #[arg(flatten)]
    options: Options,
}

impl Function for ShowLowstate {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.compile(cx, Overrides::new(), |attempt| Ok(highstate(attempt)?.to_value()))
    }
}

/// Return the SLS files that the highstate has states from, in order.
#[derive(Arguments)]
pub struct ShowStates {
    #[arg(flatten)]
    options: Options,
}

impl Function for ShowStates {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.compile(cx, Overrides::new(), |attempt| {
            let graph = highstate(attempt)?;
            let files = graph
                .order
                .iter()
                .map(|node| (graph.chunks[graph.nodes[*node].chunk].sls.clone(), ()));
            Ok(files.collect::<Map>().keys().into())
        })
    }
}

/// Return which SLS files of each environment the top file gives this machine, and which it does not.
#[derive(Arguments)]
pub struct ShowStateUsage {
    #[arg(flatten)]
    options: Options,
}

impl Function for ShowStateUsage {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.compile(cx, Overrides::new(), |attempt| {
            let top = attempt.top()?.to_value();
let usage = Map::new();
            for saltenv in cx.files().environments()? {
                let given = top.get(&saltenv).unwrap_or_default().one_or_many();
                let all = sls_names(&cx.files().list(&saltenv, "")?.files);
                let (used, unused): (Vec<_>, Vec<_>) = all.iter().partition(|name| given.contains(&Value::from(*name)));
                let counts = map! { "count_all" => all.len(), "count_used" => used.len(), "count_unused" => unused.len() };
                counts.update(&map! { "used" => used, "unused" => unused });
                usage.insert(saltenv, counts);
            }
            Ok(usage.into())
        })
    }
}
