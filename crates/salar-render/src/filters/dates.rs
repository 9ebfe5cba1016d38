//! `strftime`, and the ways of writing a date that it reads.

use salar_data::time::{self, ZonedDateTime, civil};
use salar_data::{Args, Result, Value, error};
use salar_jinja::python::{self, bind};
use salar_jinja::{Filter, State};

pub fn named(name: &str) -> Option<Filter> {
    matches!(name, "strftime" | "date_format").then_some(format)
}

fn format(_: &mut State, date: Value, args: Args) -> Result<Value> {
    let ([], [format]) = bind(args, [], ["format"])?;
    let moment = match &date {
        Value::None => time::now(),
        Value::Str(text) => parse(text.trim()).ok_or_else(|| {
            error!("cannot read the text as a date").hint("write it as in `2002-12-25 10:00:00`")
        })??,
        number => time::from_timestamp(python::expect_float(number)?)?,
    };
    time::strftime(&moment, python::expect_str(&format.unwrap_or_else(|| "%Y-%m-%d".into()))?)
        .map(Value::from)
}

fn parse(text: &str) -> Option<Result<ZonedDateTime>> {
    let written = relative(&text.to_lowercase()).or_else(|| absolute(text));
    written.map(time::from_local).or_else(|| {
        python::parse_float(text.strip_prefix('@').unwrap_or(text)).map(time::from_timestamp)
    })
}

/// Parses a relative date, such as `now`, `tomorrow`, `+2 weeks` or `3 days ago`.
fn relative(text: &str) -> Option<civil::DateTime> {
    let words: Vec<_> = text.strip_prefix("now").unwrap_or(text).split_whitespace().collect();
    let (amount, unit) = match words[..] {
        [] if !text.is_empty() => (0, "second"),
        ["today" | "midnight"] => (0, "midnight"),
        ["tomorrow"] => (1, "midnight"),
        ["yesterday"] => (-1, "midnight"),
        ["next", unit] => (1, unit),
        ["last", unit] => (-1, unit),
        [amount, unit] => (amount.parse().ok()?, unit),
        [amount, unit, "ago"] => (amount.parse::<i32>().ok()?.checked_neg()?, unit),
        _ => return None,
    };
    let (now, span) = (time::now().datetime(), jiff::Span::new());
    let span = match unit.strip_suffix('s').unwrap_or(unit) {
        "second" | "sec" => span.try_seconds(amount),
        "minute" | "min" => span.try_minutes(amount),
        "hour" => span.try_hours(amount),
        "day" | "midnight" => span.try_days(amount),
        "week" => span.try_weeks(amount),
        "month" => span.try_months(amount),
        "year" => span.try_years(amount),
        _ => return None,
    };
    if unit == "midnight" { now.start_of_day() } else { now }.checked_add(span.ok()?).ok()
}

/// Parses a date with an optional time. As in Salt, a fraction of a second and an offset are
/// dropped.
fn absolute(text: &str) -> Option<civil::DateTime> {
    const DATES: [&str; 10] = [
        "%Y-%m-%d",
        "%m/%d/%Y",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%B %d, %Y",
        "%b %d %Y",
        "%B %d %Y",
    ];
    let (date, clock) = match text.find(':') {
        Some(colon) => text.split_at(text[..colon].rfind([' ', 'T'])?),
        None => (text, " 0:0"),
    };
    let mut parts =
        clock[1..].split(['.', 'Z', '+', '-']).next()?.trim_end().split(':').map(str::parse);
    let mut part = || parts.next().unwrap_or(Ok(0)).ok();
    let clock = civil::Time::new(part()?, part()?, part()?, 0).ok()?;
    let compact = (date.len() == 8).then_some("%Y%m%d");
    let mut formats = DATES.into_iter().chain(compact);
    formats
        .find_map(|format| civil::Date::strptime(format, date).ok())
        .map(|date| date.to_datetime(clock))
}
