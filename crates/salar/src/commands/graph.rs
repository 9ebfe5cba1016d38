use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use salar_config::Overrides;
use salar_data::{Result, Severity, Str, error};
use salar_engine::Problems;
use salar_host::Host;

use crate::jobs::Log;
use crate::project::Project;
use crate::{console, jobs};

#[derive(clap::Args)]
pub struct Graph {
    #[command(flatten)]
    project: Project,
    /// The language to draw in
    #[arg(long, value_enum, default_value_t = Language::Mermaid)]
    format: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Mermaid,
    /// For Graphviz
    Dot,
}

/// From the state that runs first to the one that names it, with the requisite.
type Edge = (usize, usize, &'static str);

impl Graph {
    pub fn run(self, host: &Host) -> Result<u8> {
        let job = jobs::local(host, self.project.open(host, Overrides::new())?, Arc::new(Log))?;
        let run = self.project.dry_run(&job)?;
        run.pillar()?;
        let mut problems = Problems::default();
        let matches = self.project.matches(&run, &mut problems);
        let graph = run.link(run.load(&matches, &mut problems), false, &mut problems);
        run.announce_warnings(&mut problems);
        if problems.errors.is_empty() && graph.chunks.is_empty() {
            problems.errors.push(
                error!("there are no states to draw")
                    .hint("add a target to `top.sls`, or name an SLS"),
            );
        }
        if !problems.errors.is_empty() {
            problems.errors.iter().for_each(|error| console::problem(Severity::Error, error));
            return Ok(1);
        }
        console::print(&self.format.draw(&graph)).map(|()| 0)
    }
}

pub(super) fn edges(graph: &salar_engine::Graph) -> BTreeSet<Edge> {
    let mut edges = BTreeSet::new();
    for (number, node) in graph.nodes.iter().enumerate().filter(|(_, node)| !node.trial) {
        for (requisite, other) in graph.needs_of(number) {
            let (other, requisite) = (&graph.nodes[other], requisite.name());
            // A `prereq` waits for a trial of the state that it names, and runs before that state.
            edges.insert(if other.trial {
                (node.chunk, other.chunk, requisite)
            } else {
                (other.chunk, node.chunk, requisite)
            });
        }
    }
    let implied: BTreeSet<_> = edges
        .iter()
        .filter(|edge| edge.2 == "prereq")
        .map(|(from, to, _)| (*from, *to, "require"))
        .collect();
    edges.retain(|edge| !implied.contains(edge));
    for listener in &graph.listeners {
        edges.extend(
            graph
                .groups
                .members(&listener.sources)
                .iter()
                .map(|source| (*source, listener.chunk, "listen")),
        );
    }
    edges
}

impl Language {
    fn label(self, text: &str) -> String {
        let escape = |c: char| match (self, c) {
            (Self::Mermaid, '\n') => "<br>".into(),
            (Self::Dot, '\n') => "\\n".into(),
            (_, c) if c.is_control() => " ".into(),
            (Self::Mermaid, '"' | '#' | '&' | '<' | '>' | '`') => format!("#{};", c as u32),
            (Self::Dot, '"' | '\\') => format!("\\{c}"),
            (_, c) => c.to_string(),
        };
        let text = salar_data::secrets::fit_to_log(text.into());
        format!("\"{}\"", text.chars().map(escape).collect::<String>())
    }

    /// Draws one box for each SLS, with its states in the order that they run.
    fn draw(self, graph: &salar_engine::Graph) -> String {
        let mut files: Vec<(Str, Vec<usize>)> = Vec::new();
        for index in graph.order.iter().copied().filter(|node| !graph.nodes[*node].trial) {
            let sls = graph.chunks[index].sls.clone().unwrap_or_default();
            match files.iter_mut().rfind(|(name, _)| *name == sls) {
                Some((_, states)) => states.push(index),
                None => files.push((sls, vec![index])),
            }
        }
        let is_dot = matches!(self, Self::Dot);
        let mut text = String::from(if is_dot {
            "digraph {\n  rankdir=LR\n  node [shape=box]\n"
        } else {
            "flowchart LR\n"
        });
        for (number, (sls, states)) in files.iter().enumerate() {
            let title = self.label(sls);
            text += &if is_dot {
                format!("  subgraph cluster{number} {{\n    label={title}\n")
            } else {
                format!("  subgraph f{number} [{title}]\n")
            };
            for index in states {
                let chunk = &graph.chunks[*index];
                let label =
                    self.label(&format!("{}\n{}.{}", chunk.id, chunk.state, chunk.function));
                let _ = if is_dot {
                    writeln!(text, "    s{index} [label={label}]")
                } else {
                    writeln!(text, "    s{index}[{label}]")
                };
            }
            text += if is_dot { "  }\n" } else { "  end\n" };
        }
        for (from, to, requisite) in edges(graph) {
            let _ = if is_dot {
                writeln!(text, "  s{from} -> s{to} [label={requisite}]")
            } else {
                writeln!(text, "  s{from} -->|{requisite}| s{to}")
            };
        }
        text + if is_dot { "}\n" } else { "" }
    }
}
