//! debconf's database. It is read directly, which needs neither Perl's start-up nor debconf-utils.

use std::collections::BTreeMap;

use salar_data::{Result, bail, error};
use salar_host::{Host, HostMut};

use crate::support::Program;
use crate::support::arguments::{Line, Word};

const FOLDER: &str = "/var/cache/debconf";

/// An `Answer` is the value of one debconf question, for one package.
pub struct Answer {
    pub package: String,
    pub question: String,
    pub kind: String,
    pub value: String,
}

impl Answer {
    pub fn new(package: &Word, question: &Word, kind: &Word, value: &str) -> Result<Self> {
        let value = Line::new(value)
            .map_err(|error| error.context(format_args!("the answer to {question}")))?;
        if value.ends_with('\\') || package.starts_with('#') {
            bail!(
                "debconf cannot take an answer that ends in a backslash, or a package that starts with `#`"
            );
        }
        let [package, question, kind] = [package, question, kind].map(Word::to_string);
        Ok(Self { package, question, kind, value: value.to_string() })
    }

    /// Reads a line of a preseed file.
    pub fn parse(line: &str) -> Option<Self> {
        let mut rest = line.trim_start();
        let mut word = || {
            let (word, after) =
                rest.trim_start().split_once([' ', '\t']).unwrap_or((rest.trim_start(), ""));
            rest = after;
            (!word.is_empty()).then(|| word.to_owned())
        };
        Some(Self { package: word()?, question: word()?, kind: word()?, value: rest.into() })
    }

    /// Tells whether `known` has this answer already. A question that debconf knows keeps its own
    /// type, whichever an answer names. `seen` is no type, but sets a flag.
    pub fn is_among(&self, known: &[Self]) -> bool {
        let is_it = |other: &Self| {
            (&other.package, &other.question, other.value.trim())
                == (&self.package, &self.question, self.value.trim())
        };
        self.kind != "seen" && known.iter().any(is_it)
    }

    /// Returns the answer as a line for `debconf-set-selections`.
    pub fn line(&self) -> String {
        format!("{} {} {} {}\n", self.package, self.question, self.kind, self.value)
    }
}

fn field<'a>(record: &'a str, label: &str) -> Option<&'a str> {
    record
        .lines()
        .find_map(|line| line.strip_prefix(label))
        .map(|value| value.strip_prefix(' ').unwrap_or(value))
}

/// Returns every answer, once for each package that owns its question.
pub fn read(host: &Host) -> Result<Vec<Answer>> {
    let file = |name: &str| host.read_lossy(format!("{FOLDER}/{name}.dat"));
    let answers = file("config")?.ok_or_else(|| error!("this machine has no debconf database"))?;
    // Only root may read the passwords.
    let passwords = file("passwords").ok().flatten().unwrap_or_default();
    let templates = file("templates")?.unwrap_or_default();
    let templates: BTreeMap<_, _> =
        templates.split("\n\n").filter_map(|it| Some((field(it, "Name:")?, it))).collect();
    let mut all = Vec::new();
    for record in answers.split("\n\n").chain(passwords.split("\n\n")) {
        let template = field(record, "Template:")
            .and_then(|name| templates.get(name))
            .copied()
            .unwrap_or_default();
        let (Some(question), Some(kind)) = (field(record, "Name:"), field(template, "Type:"))
        else {
            continue;
        };
        let value =
            field(record, "Value:").or_else(|| field(template, "Default:")).unwrap_or_default();
        let owners = field(record, "Owners:").unwrap_or("unknown").split(", ");
        all.extend(owners.filter(|_| !["note", "text", "title"].contains(&kind)).map(|package| {
            Answer {
                package: package.into(),
                question: question.into(),
                kind: kind.into(),
                value: value.into(),
            }
        }));
    }
    all.sort_by(|a, b| a.question.cmp(&b.question));
    Ok(all)
}

/// Loads preseed lines. They go through standard input, because they may hold passwords.
pub fn load(host: &HostMut, lines: impl Into<Vec<u8>>) -> Result<()> {
    let output = Program::new(["debconf-set-selections"]).stdin(lines).attempt(host)?;
    if output.success()
        && !output.stderr.is_empty()
        && output.stderr_text().contains("skipping line")
    {
        bail!("debconf skipped an answer: {}", output.stderr_text().trim());
    }
    Program::stdout("debconf-set-selections", output).map(drop)
}
