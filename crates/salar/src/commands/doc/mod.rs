mod markdown;

use salar_data::{Result, error};
use salar_engine::{Module, Registry, Signature};
use salar_modules::sys::manual;

use crate::console::{self, BOLD, DIM, Paint};

#[derive(clap::Args)]
pub struct Doc {
    /// A module, a state or function such as file.managed, or a glob [default: list the modules]
    name: Option<String>,
    /// Print Markdown: a module's page of the reference, or with no name its index
    #[arg(long)]
    markdown: bool,
}

impl Doc {
    pub fn run(self) -> Result<u8> {
        let registry = crate::session::registry();
        let paint = Paint::for_stream(&std::io::stdout());
        let module = self
            .name
            .as_ref()
            .and_then(|name| registry.modules().iter().find(|module| module.name == name));
        let text = match (&self.name, module) {
            (None, _) if self.markdown => markdown::index(&registry),
            (None, _) => index(&registry, paint),
            (Some(_), Some(module)) if !self.markdown => {
                contents(module, &entries(&registry, module.name)?, paint)
            }
            (Some(name), _) if self.markdown => {
                markdown::page(module.copied(), &entries(&registry, name)?)
            }
            (Some(name), _) => {
                let page = |(kind, name, signature): &Entry| {
                    format!(
                        "{} {}\n\n{}\n",
                        paint.on(BOLD, name),
                        paint.on(DIM, format!("({kind})")),
                        manual::page(signature)
                    )
                };
                entries(&registry, name)?.iter().map(page).collect::<Vec<_>>().join("\n")
            }
        };
        console::print(&text).map(|()| 0)
    }
}

/// `state` or `function`, the full name, and the declaration.
type Entry = (&'static str, String, Signature);

fn entries(registry: &Registry, pattern: &str) -> Result<Vec<Entry>> {
    let kinds = [("state", registry.states()), ("function", registry.functions())];
    let all: Vec<Entry> = kinds
        .into_iter()
        .flat_map(|(kind, list)| list.into_iter().map(move |(name, entry)| (kind, name, entry)))
        .collect();
    let chosen: Vec<_> =
        all.iter().filter(|(_, name, _)| manual::selects(pattern, name)).cloned().collect();
    if chosen.is_empty() {
        let known = all
            .iter()
            .map(|(_, name, _)| name.as_str())
            .chain(registry.modules().iter().map(|module| module.name));
        return Err(
            error!("salar has no module, state or function `{pattern}`").suggest(pattern, known)
        );
    }
    Ok(chosen)
}

fn index(registry: &Registry, paint: Paint) -> String {
    let row = |module: &&Module| {
        format!("{} {}\n", paint.on(BOLD, format!("{:<12}", module.name)), module.summary)
    };
    registry.modules().iter().map(row).collect::<String>()
        + "\n`salar doc NAME` shows a module, a state or a function.\n"
}

fn contents(module: &Module, entries: &[Entry], paint: Paint) -> String {
    let width = entries.iter().map(|(_, name, _)| name.len()).max().unwrap_or_default();
    let row = |(kind, name, signature): &Entry| {
        let summary = signature.doc.split("\n\n").next().unwrap_or_default().replace('\n', " ");
        let sentence = summary.split_inclusive(". ").next().unwrap_or_default().trim_end();
        format!(
            "{} {} {sentence}\n",
            paint.on(BOLD, format!("{name:width$}")),
            paint.on(DIM, format!("{kind:8}"))
        )
    };
    format!("{}\n\n{}", module.summary, entries.iter().map(row).collect::<String>())
}
