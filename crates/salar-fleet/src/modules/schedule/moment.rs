//! A time on the local clock, as people write one.

use salar_data::time::civil::{Date, DateTime, Time};
use salar_data::{Result, bail, time};

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// A time of day, which comes every day unless it has a weekday or a date.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    time: Time,
    /// The day of the week, where Sunday is 0.
    weekday: Option<i8>,
    date: Option<Date>,
}

/// Returns a time on the local clock as seconds since 1970.
pub(super) fn timestamp(local: DateTime) -> Option<f64> {
    Some(time::from_local(local).ok()?.timestamp().as_second() as f64)
}

fn numbers(text: &str, separator: char) -> Option<Vec<i16>> {
    text.split(separator).map(|part| part.parse::<u16>().ok()?.try_into().ok()).collect()
}

/// Reads `2030-01-31` or `01/31/2030`.
fn parse_date(word: &str) -> Option<Date> {
    let (year, month, day) = match (numbers(word, '-').as_deref(), numbers(word, '/').as_deref()) {
        (Some(&[year, month, day]), _) | (_, Some(&[month, day, year])) => (year, month, day),
        _ => return None,
    };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Reads `17:00`, `17:00:30`, `5pm` or `5:00pm`.
fn parse_time(word: &str) -> Option<Time> {
    let (clock, half) = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(mark, half)| Some((word.strip_suffix(mark)?, Some(half))))
        .unwrap_or((word, None));
    let (hour, minute, second) = match numbers(clock, ':')?[..] {
        [hour] if half.is_some() => (hour, 0, 0),
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match half {
        Some(_) if hour > 12 => return None,
        Some(half) => hour % 12 + half,
        None => hour,
    };
    Time::new(hour.try_into().ok()?, minute.try_into().ok()?, second.try_into().ok()?, 0).ok()
}

impl Moment {
    /// Reads a time. `17:00` and `5:00pm` come every day, `Monday 5pm` every week, and
    /// `2030-01-31T17:00:00` once.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let lower = text.to_lowercase().replace(" am", "am").replace(" pm", "pm");
        let mut words = Vec::new();
        for word in lower.split([' ', ',']).filter(|word| !word.is_empty()) {
            if word.starts_with(|c: char| c.is_ascii_digit()) {
                words.extend(word.split('t'));
            } else {
                words.push(word);
            }
        }
        let mut moment = Self::default();
        if words.is_empty() || words.iter().any(|word| moment.take(word).is_none()) {
            bail!(
                "`{text}` is not a time: write it as 17:00, 5:00pm, Monday 5pm or 2030-01-31 17:00"
            );
        }
        Ok(moment)
    }

    fn take(&mut self, word: &str) -> Option<()> {
        if let Some(day) = WEEKDAYS.iter().position(|name| word.starts_with(name)) {
            self.weekday = Some(day as i8);
        } else if word.contains(['-', '/']) {
            self.date = Some(parse_date(word)?);
        } else {
            self.time = parse_time(word)?;
        }
        Some(())
    }

    /// Returns the moment's times on its date, or else in the eight days that start with today.
    fn times_from(&self, present: f64) -> impl Iterator<Item = f64> {
        let today = time::from_timestamp(present).ok().map(|time| time.date());
        let count = if self.date.is_some() { 1 } else { 8 };
        std::iter::successors(self.date.or(today), |date| date.tomorrow().ok())
            .take(count)
            .filter(|date| {
                self.weekday.is_none_or(|day| day == date.weekday().to_sunday_zero_offset())
            })
            .filter_map(|date| timestamp(date.to_datetime(self.time)))
    }

    /// Returns the moment's first time after `present`. Both are seconds since 1970.
    pub(super) fn after(&self, present: f64) -> Option<f64> {
        self.times_from(present).find(|time| *time > present)
    }

    /// Returns the moment as a bound to compare `present` with. A time with no date is today's.
    pub(super) fn near(&self, present: f64) -> f64 {
        self.times_from(present).next().unwrap_or(f64::INFINITY)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Returns noon on Friday, the 1st of March 2030.
    pub fn noon() -> f64 {
        timestamp(time::civil::date(2030, 3, 1).at(12, 0, 0, 0)).unwrap()
    }

    pub fn spelt(timestamp: f64) -> String {
        time::strftime(&time::from_timestamp(timestamp).unwrap(), "%F %T").unwrap()
    }

    fn next(text: &str) -> Option<String> {
        Moment::parse(text).ok()?.after(noon()).map(spelt)
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, expected) in [
            ("5:00pm", "2030-03-01 17:00:00"),
            ("12 AM", "2030-03-02 00:00:00"),
            ("Saturday 11:30:15", "2030-03-02 11:30:15"),
            ("Friday 11am", "2030-03-08 11:00:00"),
            ("2031-01-31T17:00:00", "2031-01-31 17:00:00"),
            ("12/31/2030 1pm", "2030-12-31 13:00:00"),
        ] {
            assert_eq!(next(text).as_deref(), Some(expected), "{text}");
        }
        for text in ["", "17", "13pm", "25:00", "2030-02-30", "soon", "2020-01-01"] {
            assert_eq!(next(text), None, "{text}");
        }
    }
}
