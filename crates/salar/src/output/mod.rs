//! Salt's output formats.

mod highstate;
mod nested;
mod sink;
mod table;

use salar_config::Config;
use salar_data::{Map, Result, Value, error, json, map, yaml};
use salar_engine::Output;
use salar_fleet::job::{Answer, reports_states};
pub use sink::{Sink, SinkFlags, open_private};

use crate::console::Paint;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Highstate,
    Nested,
    Json,
    Yaml,
    #[value(alias = "text")]
    Txt,
    #[value(name = "newline_values_only")]
    Values,
    Raw,
    Pprint,
    Table,
    Progress,
    Quiet,
}

impl Format {
    /// Returns the format that suits what a function returns.
    pub fn of_function(function: &str) -> Self {
        if reports_states(function) { Self::Highstate } else { Self::Nested }
    }

    /// Returns the format that a minion or a runner asks for.
    pub fn named(name: Option<&str>) -> Self {
        if name == Some("highstate") { Self::Highstate } else { Self::Nested }
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// The output format
    #[arg(long, alias = "output", value_name = "FORMAT")]
    out: Option<Format>,
    /// How far json and yaml indent; below zero, they print one line
    #[arg(long, alias = "output-indent", value_name = "SPACES", allow_negative_numbers = true)]
    out_indent: Option<i16>,
    /// Which states to print in full: full, terse, mixed or changes, each also with _id after it
    #[arg(long, alias = "state_output", value_name = "STYLE")]
    state_output: Option<String>,
    /// Whether to print the states that are already right
    #[arg(long, alias = "state_verbose", value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    state_verbose: Option<bool>,
    /// Print only the states that changed or failed
    #[arg(long)]
    output_diff: bool,
}

/// The return of one minion.
pub struct Return {
    pub minion: String,
    pub output: Output,
    pub failed: bool,
}

impl Return {
    /// Makes the return of a function that ended with this status.
    pub fn new(minion: &str, output: impl Into<Output>, retcode: i32) -> Self {
        Self { minion: minion.into(), output: output.into(), failed: retcode != 0 }
    }

    /// Makes the return of an answer.
    pub fn of(minion: &str, answer: &Answer) -> Self {
        Self::new(minion, answer.value.clone(), answer.retcode)
    }
}

/// A printer turns returns into text, in the format that the user chose.
pub struct Printer {
    chosen: Option<Format>,
    indent: Option<i16>,
    states: highstate::Style,
    paint: Paint,
}

impl Printer {
    pub fn new(flags: &Flags, config: &Config, paint: Paint) -> Result<Self> {
        let settings = &config.output;
        let configured = settings.output.as_ref().filter(|_| flags.out.is_none()).map(|name| {
            clap::ValueEnum::from_str(name, true)
                .map_err(|_| error!("salar has no output format `{name}`"))
        });
        let style = flags.state_output.as_deref().unwrap_or(&settings.state_output);
        let verbose = flags.state_verbose.unwrap_or(settings.state_verbose)
            && !flags.output_diff
            && !settings.state_output_diff;
        Ok(Self {
            chosen: flags.out.or(configured.transpose()?),
            indent: flags.out_indent,
            states: highstate::Style::new(style, verbose, settings.state_output_profile)?,
            paint,
        })
    }

    /// Tells whether the output is for a program, which other lines would disturb.
    pub fn is_for_programs(&self) -> bool {
        self.chosen.is_some_and(|format| !matches!(format, Format::Highstate | Format::Nested))
    }

    /// Tells whether only the count of the returns is to be shown.
    pub fn is_progress(&self) -> bool {
        self.chosen == Some(Format::Progress)
    }

    pub fn is_chosen(&self) -> bool {
        self.chosen.is_some()
    }

    /// Formats a value that is not a minion's return.
    pub fn print_value(&self, value: &Value, usual: Format) -> Result<String> {
        let format = self.format(usual);
        let entry = |(key, value): (&Value, &Value)| Return::new(&key.to_str(), value.clone(), 0);
        value.check_size()?;
        match (format, value) {
            (Format::Nested, _) => Ok(nested::render(value, 0, false, self.paint)),
            (Format::Txt | Format::Values | Format::Highstate, Value::Map(map)) => {
                self.render(value, &map.entries().iter().map(entry).collect::<Vec<_>>(), usual)
            }
            (Format::Values, _) => {
                Ok(value.one_or_many().iter().map(|item| format!("{item}\n")).collect())
            }
            (Format::Txt | Format::Highstate, _) => Ok(format!("{value}\n")),
            _ => self.render(value, &[], usual),
        }
    }

    /// Prints what some minions returned. A report becomes Salt's map only for a format that needs it.
    pub fn print(&self, returns: &[Return], usual: Format) -> Result<String> {
        if self.format(usual) == Format::Highstate {
            returns.iter().try_for_each(|one| one.output.check_size())?;
            return self.render(&Value::None, returns, usual);
        }
        let whole: Map = returns.iter().map(|one| (&one.minion, one.output.to_value())).collect();
        let whole = Value::from(whole);
        whole.check_size()?;
        self.render(&whole, returns, usual)
    }

    fn format(&self, usual: Format) -> Format {
        self.chosen.filter(|format| *format != Format::Highstate).unwrap_or(usual)
    }

    fn render(&self, whole: &Value, returns: &[Return], usual: Format) -> Result<String> {
        let each = |print: &dyn Fn(&Return) -> String| returns.iter().map(print).collect();
        Ok(match self.format(usual) {
            Format::Quiet | Format::Progress => String::new(),
            Format::Pprint => salar_jinja::python::pprint(whole)? + "\n",
            Format::Table => table::render(whole, 0, self.paint),
            Format::Json => {
                let style = usize::try_from(self.indent.unwrap_or(4))
                    .map_or_else(|_| Default::default(), json::Style::indented);
                json::dump(whole, &json::Style { ensure_ascii: false, ..style })? + "\n"
            }
            Format::Yaml => {
                let mut style = yaml::Style::outputter();
                match self.indent {
                    Some(spaces @ 0..) => style.indent = spaces.into(),
                    Some(_) => style.layout = yaml::Layout::Flow,
                    None => {}
                }
                yaml::dump(whole, &style)?
            }
            Format::Raw => format!("{whole}\n"),
            Format::Txt => each(&|Return { minion, output, .. }| {
                output
                    .to_value()
                    .to_str()
                    .lines()
                    .map(|line| format!("{minion}: {line}\n"))
                    .collect()
            }),
            Format::Values => each(&|one| match &one.output.to_value() {
                Value::List(items) => {
                    items.items().iter().map(|item| format!("{item}\n")).collect()
                }
                other => format!("{other}\n"),
            }),
            Format::Highstate => {
                each(&|one| highstate::render(&one.minion, &one.output, &self.states, self.paint))
            }
            Format::Nested => each(&|one| {
                nested::render(
                    &map! { &one.minion => one.output.to_value() }.into(),
                    0,
                    one.failed,
                    self.paint,
                )
            }),
        })
    }
}
