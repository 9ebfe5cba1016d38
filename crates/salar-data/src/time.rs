//! The clock, and Python's `strftime`.

use jiff::Timestamp;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
pub use jiff::{ZonedDateTime, civil};

use crate::{Context, Result, error};

/// Returns the local time zone. The library would list the whole time zone database to find the
/// zone's name, which nothing here needs.
fn local_zone() -> TimeZone {
    let rules = std::env::var_os("TZ").is_none().then(|| std::fs::read("/etc/localtime"));
    match rules {
        Some(Ok(rules)) => TimeZone::tzif("local", &rules).unwrap_or(TimeZone::UTC),
        Some(Err(_)) => TimeZone::UTC,
        None => TimeZone::system(),
    }
}

/// Reads a time such as `90`, `30m`, `12h` or `7d`. A bare number is seconds.
pub fn span(text: &str) -> Result<std::time::Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0), ('w', 604_800.0)];
    let split = |(unit, seconds)| Some((text.strip_suffix::<char>(unit)?, seconds));
    let (number, unit) = units.into_iter().find_map(split).unwrap_or((text, 1.0));
    let time = number
        .parse::<f64>()
        .ok()
        .and_then(|it| std::time::Duration::try_from_secs_f64(it * unit).ok());
    time.ok_or_else(|| error!("write it as 90s, 30m, 12h or 7d"))
}

/// Returns the present, in the local time zone.
pub fn now() -> ZonedDateTime {
    Timestamp::now().to_zoned_datetime(local_zone())
}

pub fn now_utc() -> ZonedDateTime {
    Timestamp::now().to_zoned_datetime(TimeZone::UTC)
}

/// Returns the moment `seconds` after the start of 1970, in the local time zone.
pub fn from_timestamp(seconds: f64) -> Result<ZonedDateTime> {
    Ok(from_timestamp_utc(seconds)?.with_time_zone(local_zone()))
}

pub fn from_timestamp_utc(seconds: f64) -> Result<ZonedDateTime> {
    let microseconds = (seconds * 1e6).round_ties_even() as i64;
    let moment = Timestamp::from_microsecond(microseconds).ok().filter(|_| !seconds.is_nan());
    let moment = moment.ok_or_else(|| error!("{seconds} is out of range for a time"))?;
    Ok(moment.to_zoned_datetime(TimeZone::UTC))
}

/// Returns the local time of day to the microsecond, as a state's `start_time` gives it.
pub fn clock(moment: std::time::SystemTime) -> String {
    static ZONE: std::sync::OnceLock<TimeZone> = std::sync::OnceLock::new();
    let time =
        ZONE.get_or_init(local_zone).to_datetime(Timestamp::try_from(moment).unwrap_or_default());
    format!(
        "{:02}:{:02}:{:02}.{:06}",
        time.hour(),
        time.minute(),
        time.second(),
        time.subsec_nanosecond() / 1000
    )
}

/// Turns a reading of the local clock into a moment.
pub fn from_local(reading: civil::DateTime) -> Result<ZonedDateTime> {
    reading.to_zoned_datetime(local_zone()).context(|| "cannot place this time")
}

/// Formats in the C locale. As in Python, `%f` is microseconds and an unknown directive stays.
pub fn strftime(time: &ZonedDateTime, format: &str) -> Result<String> {
    let mut respelt = String::with_capacity(format.len());
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        respelt.push_str(before);
        let directive;
        (directive, rest) = match after.as_bytes().first() {
            Some(b'%') => ("%%", &after[1..]),
            Some(b'f') => ("%6f", &after[1..]),
            Some(b'N' | b'Q' | b'q' | b':' | b'.') | None => ("%%", after),
            _ => ("%", after),
        };
        respelt.push_str(directive);
    }
    respelt.push_str(rest);
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(time)
        .to_string_with_config(&config, respelt)
        .context(|| "cannot format the time")
}

/// Reads a local time, as Python's `strptime` does. What the format lacks is at its lowest.
pub fn strptime(text: &str, format: &str) -> Result<ZonedDateTime> {
    let unfit = |_| crate::error!("`{text}` does not fit the format `{format}`");
    let mut parts = jiff::fmt::strtime::parse(format, text).map_err(unfit)?;
    if parts.to_date().is_err() {
        parts.set_month(parts.month().or(Some(1))).map_err(unfit)?;
        parts.set_day(parts.day().or(Some(1))).map_err(unfit)?;
    }
    from_local(parts.to_datetime().map_err(unfit)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_as_python_does() {
        let time = from_timestamp_utc(1_040_774_400.25).unwrap();
        let text = strftime(&time, "%Y-%m-%d %-H.%f %%f %c|%x|%Q %J %").unwrap();
        assert_eq!(text, "2002-12-25 0.250000 %f Wed Dec 25 00:00:00 2002|12/25/02|%Q %J %");
        assert!(from_timestamp_utc(1e30).is_err());
    }
}
