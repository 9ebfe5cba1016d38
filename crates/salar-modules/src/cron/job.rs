//! One job of a crontab, with the comment above it that names it.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use bstr::Finder;

use salar_data::yaml::Spelling;
use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail, map};

use crate::support::arguments::{check_line, checked_text};

const DISABLED: &str = "#DISABLED#";
pub const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER";
static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(IDENTIFIER));
/// Salt writes this for a job that has no name.
const NAMELESS: &str = "NO ID SET";
const FIELDS: [&str; 5] = ["minute", "hour", "daymonth", "month", "dayweek"];

checked_text! {
    /// One of the five fields of a job.
    Time, |text| {
        if text.is_empty() || !text.chars().all(|it| it.is_ascii_alphanumeric() || "*,-/~:".contains(it)) {
            bail!("expected a crontab field such as `5`, `*/2`, `1-5` or `random`");
        }
        Ok(())
    }
}

checked_text! {
    /// A word such as `@reboot`.
    Special, |text| match text.strip_prefix('@') {
        Some(word) if !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') => Ok(()),
        _ => bail!("expected a word such as `@reboot` or `@daily`"),
    }
}

checked_text! {
    /// Text for comment lines.
    Remark, |text| {
        if text.contains(IDENTIFIER) {
            bail!("it must not contain {IDENTIFIER}");
        }
        text.split('\n').try_for_each(check_line)
    }
}

/// An `Identifier` is what tells a job from the others. False is its command, and null is nothing.
#[derive(Default)]
pub enum Identifier {
    #[default]
    Command,
    Named(Option<Str>),
}

impl FromValue for Identifier {
    const KIND: &'static str = "text";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(false) => Ok(Self::Command),
            nothing if !nothing.is_truthy() => Ok(Self::Named(None)),
            name => {
                let name = Remark::from_value(name)?;
                check_line(&name).map(|()| Self::Named(Some((*name).into())))
            }
        }
    }
}

impl Identifier {
    /// Returns the identifier of the job that runs `command`, if it has one.
    pub fn of<'a>(&'a self, command: &'a str) -> Option<&'a str> {
        match self {
            Self::Command => Some(command),
            Self::Named(name) => name.as_deref(),
        }
    }
}

#[derive(Arguments)]
pub struct Times {
    /// The minute. Each field may be `random`, which is chosen once, or `5:10` for a random value
    /// in that range. By default `*`.
    #[arg(numeric)]
    minute: Option<Time>,
    /// The hour.
    #[arg(numeric)]
    hour: Option<Time>,
    /// The day of the month.
    #[arg(numeric)]
    daymonth: Option<Time>,
    /// The month.
    #[arg(numeric)]
    month: Option<Time>,
    /// The day of the week.
    #[arg(numeric)]
    dayweek: Option<Time>,
}

impl Times {
    fn fields(&self) -> [Option<&str>; 5] {
        [&self.minute, &self.hour, &self.daymonth, &self.month, &self.dayweek].map(Option::as_deref)
    }

    /// Returns the schedule of the five time fields, with `*` for each that is not given.
    pub fn schedule(&self) -> Schedule {
        Schedule::Timed(self.fields().map(|field| field.unwrap_or("*").to_lowercase()))
    }

    /// Tells whether a job is a timed one, and agrees with the fields that are given.
    pub fn select(&self, schedule: &Schedule) -> bool {
        let Schedule::Timed(fields) = schedule else { return false };
        let agrees = |(old, new): (&String, Option<&str>)| {
            new.is_none_or(|new| new == old || (new == "random" && old != "*"))
        };
        fields.iter().zip(self.fields()).all(agrees)
    }
}

/// A `Schedule` says when a job runs: by five time fields, or by a word such as `@daily`.
#[derive(Clone, PartialEq)]
pub enum Schedule {
    Timed([String; 5]),
    Special(String),
}

/// A `Job` is one entry of a crontab.
#[derive(Clone)]
pub struct Job {
    pub schedule: Schedule,
    pub command: String,
    pub identifier: Option<String>,
    comment: Option<String>,
    disabled: bool,
}

impl Job {
    pub fn new(
        schedule: Schedule,
        command: &str,
        identifier: Option<&str>,
        comment: &Option<Remark>,
        disabled: bool,
    ) -> Result<Self> {
        if command.is_empty() {
            bail!("the command is empty");
        }
        let (identifier, comment) =
            (identifier.map(Into::into), comment.as_deref().map(Into::into));
        Ok(Self { schedule, command: command.into(), identifier, comment, disabled })
    }

    pub fn parse<'a>(line: &str, comments: impl IntoIterator<Item = Cow<'a, str>>) -> Option<Self> {
        let (disabled, line) =
            line.strip_prefix(DISABLED).map_or((false, line), |rest| (true, rest));
        let mut rest = line.trim_start();
        let mut field = || {
            let (field, after) = rest.split_once([' ', '\t'])?;
            rest = after.trim_start();
            Some(field.to_owned())
        };
        let schedule = match field()? {
            word if word.starts_with('@') => Schedule::Special(word),
            word if word.starts_with(|it: char| it.is_ascii_digit() || "*-~".contains(it)) => {
                Schedule::Timed([word, field()?, field()?, field()?, field()?])
            }
            _ => return None,
        };
        let mut identifier = None;
        let mut said = Vec::new();
        for comment in comments {
            let (before, name) = match FINDER.find(comment.as_bytes()) {
                Some(at) => (comment[..at].trim_end(), comment.get(at + IDENTIFIER.len() + 1..)),
                None => (&*comment, None),
            };
            identifier = name.filter(|name| !name.is_empty()).map(Into::into).or(identifier);
            said.push(before.trim_start().trim_start_matches(['#', ' ']).to_owned());
        }
        let comment = (!said.is_empty()).then(|| said.join("\n"));
        Some(Self { schedule, command: rest.trim_end().into(), identifier, comment, disabled })
    }

    pub fn is_special(&self) -> bool {
        matches!(self.schedule, Schedule::Special(_))
    }

    pub fn name(&self) -> Option<&str> {
        self.identifier.as_deref().filter(|name| *name != NAMELESS)
    }

    /// Tells whether this is the job that a command and an identifier name. A job that has a name
    /// is known by that, and any other by its command.
    pub fn is(&self, command: &str, identifier: Option<&str>) -> bool {
        self.name().map_or(self.command == command, |name| Some(name) == identifier)
    }

    /// Tells whether the two jobs would read back alike.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.schedule, &self.command, self.name(), self.disabled)
            == (&other.schedule, &other.command, other.name(), other.disabled)
            && self.has_same_comment(other)
    }

    pub fn has_same_comment(&self, other: &Self) -> bool {
        let said = |job: &Self| -> Vec<String> {
            let lines = job.comment.as_deref().unwrap_or_default().lines();
            let lines = lines.map(|line| line.trim_start_matches(['#', ' ']).trim_end());
            lines.filter(|line| !line.is_empty()).map(Into::into).collect()
        };
        said(self) == said(other)
    }

    /// Makes the random choices, and takes from the job's old form what is left open.
    pub fn settle(mut self, old: Option<&Self>) -> Self {
        self.comment = self.comment.or_else(|| old?.comment.clone());
        let Schedule::Timed(fields) = &mut self.schedule else { return self };
        let old = old.and_then(|old| {
            if let Schedule::Timed(fields) = &old.schedule { Some(fields) } else { None }
        });
        // The month comes first, because it bounds the day.
        for index in [3, 0, 1, 2, 4] {
            let days = match fields[3].as_str() {
                "1" | "3" | "5" | "7" | "8" | "10" | "12" => 31,
                "4" | "6" | "9" | "11" => 30,
                _ => 28,
            };
            let old = old.map(|old| &old[index]).filter(|old| *old != "*");
            let (range, kept) = if fields[index] == "random" {
                ([0..=59, 0..=23, 1..=days, 1..=12, 0..=6][index].clone(), old)
            } else if let Some(range) = parse_range(&fields[index]) {
                (range.clone(), old.filter(|old| old.parse().is_ok_and(|old| range.contains(&old))))
            } else {
                continue;
            };
            fields[index] = kept.cloned().unwrap_or_else(|| fastrand::u32(range).to_string());
        }
        self
    }

    /// Returns the comment lines above the job, if it has any.
    pub fn heading(&self) -> String {
        if self.comment.is_none() && self.identifier.is_none() {
            return String::new();
        }
        let mut text = String::from("#");
        if let Some(comment) = self.comment.as_deref().filter(|comment| !comment.is_empty()) {
            let comment = if self.is_special() { comment.trim_end() } else { comment };
            text += &format!(" {}", comment.replace('\n', "\n# "));
        }
        if let Some(name) = &self.identifier {
            text += &format!(" {IDENTIFIER}:{name}");
        }
        text + "\n"
    }

    /// Returns the job's line in a crontab, with its line break.
    pub fn line(&self) -> String {
        let switch = if self.disabled { DISABLED } else { "" };
        match &self.schedule {
            Schedule::Timed(fields) => format!("{switch}{} {}\n", fields.join(" "), self.command),
            Schedule::Special(word) => format!("{switch}{word} {}\n", self.command),
        }
    }

    /// Describes the job as a map, in Salt's form.
    pub fn describe(&self) -> Map {
        let info = match &self.schedule {
            Schedule::Timed(fields) => FIELDS.into_iter().zip(fields).collect(),
            Schedule::Special(word) => map! { "spec" => word },
        };
        info.update(&map! {
            "identifier" => self.identifier.as_ref(),
            "cmd" => &self.command,
            "comment" => self.comment.as_ref(),
            "commented" => self.disabled,
        });
        info
    }
}

fn parse_range(field: &str) -> Option<RangeInclusive<u32>> {
    let (from, to) = field.split_once(':')?;
    let (from, to): (u32, u32) = (from.parse().ok()?, to.parse().ok()?);
    Some(from.min(to)..=from.max(to))
}
