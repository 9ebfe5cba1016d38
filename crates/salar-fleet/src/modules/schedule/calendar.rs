//! Moments on the local clock: a cron line, or a time as people write one.

use salar_data::time::{self, civil};
use salar_data::{Result, bail, error};

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const ANY: u64 = u64::MAX;

/// Each field but the year is a set of numbers, as bits.
#[derive(Clone, Copy)]
pub(super) struct Calendar {
    second: i8,
    minutes: u64,
    hours: u64,
    days: u64,
    months: u64,
    weekdays: u64,
    year: Option<i16>,
}

fn has(set: u64, number: i8) -> bool {
    set >> number & 1 == 1
}

/// One field of a cron line. `names` stand for the numbers from `low` on.
fn set(field: &str, low: u8, high: u8, names: &[&str]) -> Option<u64> {
    if field == "*" {
        return Some(ANY);
    }
    let number = |word: &str| {
        let named = names
            .iter()
            .position(|name| word.eq_ignore_ascii_case(name))
            .map(|place| place as u8 + low);
        named.or_else(|| word.parse().ok()).filter(|number| (low..=high).contains(number))
    };
    field.split(',').try_fold(0, |bits, part| {
        let (span, step) = part.split_once('/').map_or(Some((part, None)), |(span, step)| {
            Some((span, Some(step.parse().ok().filter(|step| *step > 0)?)))
        })?;
        let (first, last) = match span.split_once('-') {
            _ if span == "*" => (low, high),
            Some((first, last)) => (number(first)?, number(last)?),
            None => (number(span)?, if step.is_some() { high } else { number(span)? }),
        };
        (first <= last).then(|| {
            (first..=last).step_by(step.unwrap_or(1)).fold(bits, |bits, number| bits | 1 << number)
        })
    })
}

impl Calendar {
    pub(super) fn cron(line: &str) -> Result<Self> {
        let spelt = match line.trim() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            other => other,
        };
        let read = || {
            let [minutes, hours, days, months, weekdays] =
                spelt.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
            let weekdays = set(weekdays, 0, 7, &WEEKDAYS)?;
            Some(Self {
                second: 0,
                minutes: set(minutes, 0, 59, &[])?,
                hours: set(hours, 0, 23, &[])?,
                days: set(days, 1, 31, &[])?,
                months: set(months, 1, 12, &MONTHS)?,
                // Sunday is both 0 and 7.
                weekdays: weekdays | weekdays >> 7 & 1,
                year: None,
            })
        };
        read().ok_or_else(|| error!("`{line}` is not a cron line of five fields"))
    }

    /// `17:00` and `5:00pm` come every day, `Monday 5pm` every week, and `2030-01-31T17:00:00` once.
    pub(super) fn moment(text: &str) -> Result<Self> {
        let mut moment = Self {
            second: 0,
            minutes: 1,
            hours: 1,
            days: ANY,
            months: ANY,
            weekdays: ANY,
            year: None,
        };
        let lower = text.to_lowercase().replace(" am", "am").replace(" pm", "pm");
        let words = lower.split([' ', ',']).filter(|word| !word.is_empty());
        let words: Vec<_> = words
            .flat_map(|word| {
                if word.starts_with(|c: char| c.is_ascii_digit()) {
                    word.split('t').collect()
                } else {
                    vec![word]
                }
            })
            .collect();
        if words.is_empty() || words.iter().any(|word| moment.take(word).is_none()) {
            bail!(
                "`{text}` is not a time: write it as 17:00, 5:00pm, Monday 5pm or 2030-01-31 17:00"
            );
        }
        Ok(moment)
    }

    fn take(&mut self, word: &str) -> Option<()> {
        let numbers = |text: &str, mark| {
            text.split(mark).map(|part| part.parse().ok()).collect::<Option<Vec<u16>>>()
        };
        if let Some(day) = WEEKDAYS.iter().position(|name| word.starts_with(name)) {
            self.weekdays = 1 << day;
        } else if word.contains(['-', '/']) {
            let (year, month, day) =
                match (numbers(word, '-').as_deref(), numbers(word, '/').as_deref()) {
                    (Some(&[year, month, day]), _) | (_, Some(&[month, day, year])) => {
                        (year, month, day)
                    }
                    _ => return None,
                };
            let date = civil::Date::new(
                year.try_into().ok()?,
                month.try_into().ok()?,
                day.try_into().ok()?,
            )
            .ok()?;
            (self.year, self.months, self.days) = (Some(date.year()), 1 << month, 1 << day);
        } else {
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
            (hour < if half.is_some() { 13 } else { 24 } && minute < 60 && second < 60)
                .then_some(())?;
            (self.hours, self.minutes, self.second) =
                (1 << half.map_or(hour, |half| hour % 12 + half), 1 << minute, second as i8);
        }
        Some(())
    }

    /// As in cron, a day of the month and a day of the week are alternatives.
    fn falls_on(&self, date: civil::Date) -> bool {
        let (day, weekday) = (
            has(self.days, date.day()),
            has(self.weekdays, date.weekday().to_sunday_zero_offset()),
        );
        let either = self.days != ANY && self.weekdays != ANY && self.year.is_none();
        has(self.months, date.month())
            && self.year.is_none_or(|year| year == date.year())
            && if either { day || weekday } else { day && weekday }
    }

    fn times_on(&self, date: civil::Date) -> impl Iterator<Item = f64> {
        let hours = (0..24).filter(|hour| has(self.hours, *hour));
        let clocks = hours.flat_map(|hour| {
            (0..60).filter(|minute| has(self.minutes, *minute)).map(move |minute| (hour, minute))
        });
        clocks.filter_map(move |(hour, minute)| {
            Some(
                time::from_local(date.at(hour, minute, self.second, 0))
                    .ok()?
                    .timestamp()
                    .as_second() as f64,
            )
        })
    }

    /// The first of its moments from the start of the day that holds `moment`, or for a date, that date.
    fn moments_from(&self, moment: f64) -> impl Iterator<Item = f64> {
        let today = time::from_timestamp(moment).ok().map(|time| time.date());
        let start = self.year.map_or(today, |year| civil::Date::new(year, 1, 1).ok());
        // The 29th of February may be eight years away.
        let days = std::iter::successors(start, |date| date.tomorrow().ok()).take(366 * 8);
        days.filter(|date| self.falls_on(*date)).flat_map(|date| self.times_on(date))
    }

    pub(super) fn after(&self, moment: f64) -> Option<f64> {
        self.moments_from(moment).find(|time| *time > moment)
    }

    /// As a bound that `present` is compared with: a time with no date is today's.
    pub(super) fn near(&self, present: f64) -> f64 {
        self.moments_from(present).next().unwrap_or(f64::INFINITY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From noon on Friday, the 1st of March 2030.
    fn next(calendar: Result<Calendar>) -> Option<String> {
        let noon = time::from_local(civil::date(2030, 3, 1).at(12, 0, 0, 0))
            .unwrap()
            .timestamp()
            .as_second();
        let found = time::from_timestamp(calendar.ok()?.after(noon as f64)?).unwrap();
        time::strftime(&found, "%F %T").ok()
    }

    #[test]
    fn cron_lines_are_read_as_cron_reads_them() {
        for (line, expected) in [
            ("*/15 * * * *", "2030-03-01 12:15:00"),
            ("0 12 * * *", "2030-03-02 12:00:00"),
            ("5 4 * * 7", "2030-03-03 04:05:00"),
            ("0 9-17/4 20 * MON", "2030-03-04 09:00:00"),
            ("0 0 29 feb *", "2032-02-29 00:00:00"),
            ("@monthly", "2030-04-01 00:00:00"),
        ] {
            assert_eq!(next(Calendar::cron(line)).as_deref(), Some(expected), "{line}");
        }
        for line in ["* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "0 0 31 2 *"] {
            assert_eq!(next(Calendar::cron(line)), None, "{line}");
        }
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, expected) in [
            ("5:00pm", "2030-03-01 17:00:00"),
            ("12 AM", "2030-03-02 00:00:00"),
            ("Saturday 11:30:15", "2030-03-02 11:30:15"),
            ("2031-01-31T17:00:00", "2031-01-31 17:00:00"),
            ("12/31/2030 1pm", "2030-12-31 13:00:00"),
        ] {
            assert_eq!(next(Calendar::moment(text)).as_deref(), Some(expected), "{text}");
        }
        for text in ["", "17", "13pm", "25:00", "2030-02-30", "soon", "2020-01-01"] {
            assert_eq!(next(Calendar::moment(text)), None, "{text}");
        }
    }
}
