mod markdown;
mod settings;

use salar_data::{Result, error};
use salar_engine::{Module, Registry, Signature};
use salar_modules::sys::manual;

use crate::console::{self, BOLD, DIM, Paint};

#[derive(clap::Args)]
pub struct Doc {
    /// A module, a state or function such as file.managed, a glob, or `settings` [default: list the modules]
    name: Option<String>,
    /// Print Markdown: a module's page of the reference, or with no name its index
    #[arg(long)]
    markdown: bool,
}

impl Doc {
    pub fn run(self) -> Result<u8> {
        let registry = crate::jobs::registry();
        let paint = Paint::for_stream(&std::io::stdout());
        let module = self
            .name
            .as_ref()
            .and_then(|name| registry.modules().iter().find(|module| module.name == name));
        let text = match (&self.name, module) {
            (Some(name), _) if name == settings::NAME && self.markdown => {
                format!("{}\n\n{}", markdown::NOTICE, settings::markdown())
            }
            (Some(name), _) if name == settings::NAME => settings::plain(paint),
            (None, _) if self.markdown => markdown::index(&registry),
            (None, _) => index(&registry, paint),
            (Some(_), Some(module)) if !self.markdown => {
                contents(module, &entries(&registry, module.name)?, paint)
            }
            (Some(name), _) if self.markdown => {
                markdown::page(module.copied(), &entries(&registry, name)?)
            }
            (Some(name), _) => {
                let entries = entries(&registry, name)?;
                entries.iter().map(|entry| page(entry, paint)).collect::<Vec<_>>().join("\n")
            }
        };
        console::print(&if self.markdown { text } else { without_links(&text) }).map(|()| 0)
    }
}

/// An entry is a state or a function, as the manual shows it.
#[derive(Clone)]
struct Entry {
    /// The kind is `state`, `function`, `beacon` or `returner`.
    kind: &'static str,
    /// The name includes the module's.
    name: String,
    signature: Signature,
    /// Only states have an example.
    example: Option<&'static str>,
}

fn entries(registry: &Registry, pattern: &str) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for (name, signature) in registry.states() {
        let example = registry.example(&name);
        all.push(Entry { kind: "state", name, signature, example });
    }
    for (name, signature) in registry.functions() {
        all.push(Entry { kind: "function", name, signature, example: None });
    }
    for module in registry.modules() {
        for (kind, signature) in module.plugins {
            all.push(Entry {
                kind,
                name: format!("{}.{}", module.name, signature.name),
                signature: *signature,
                example: None,
            });
        }
    }
    let chosen: Vec<_> =
        all.iter().filter(|entry| manual::selects(pattern, &entry.name)).cloned().collect();
    if chosen.is_empty() {
        let known = all
            .iter()
            .map(|entry| entry.name.as_str())
            .chain(registry.modules().iter().map(|module| module.name));
        return Err(
            error!("salar has no module, state or function `{pattern}`").suggest(pattern, known)
        );
    }
    Ok(chosen)
}

fn page(Entry { kind, name, signature, example }: &Entry, paint: Paint) -> String {
    let kind = paint.on(DIM, format!("({kind})"));
    let mut text = format!("{} {kind}\n\n{}\n", paint.on(BOLD, name), manual::page(signature));
    if let Some(example) = example {
        text += "\nExample:\n\n";
        for line in example.lines() {
            text += format!("  {line}").trim_end();
            text.push('\n');
        }
    }
    text
}

/// Returns Markdown without its links, which lead nowhere in a terminal.
fn without_links(text: &str) -> String {
    let mut parts = text.split("](");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |mut text, part| match (text.rfind('['), part.split_once(')')) {
        (Some(start), Some((address, rest))) if address.contains(".md") => {
            text.remove(start);
            text + rest
        }
        _ => text + "](" + part,
    })
}

fn index(registry: &Registry, paint: Paint) -> String {
    let row = |module: &&Module| {
        format!("{} {}\n", paint.on(BOLD, format!("{:<12}", module.name)), module.summary)
    };
    registry
        .modules()
        .chunk_by(|a, b| a.name == b.name)
        .map(|parts| row(&parts[0]))
        .collect::<String>()
        + "\n`salar doc NAME` shows a module, a state or a function, and `salar doc settings` the settings.\n"
}

fn contents(module: &Module, entries: &[Entry], paint: Paint) -> String {
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or_default();
    let row = |Entry { kind, name, signature, .. }: &Entry| {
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
