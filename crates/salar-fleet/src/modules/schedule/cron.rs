//! The times of a cron line, on the local clock.

use croner::parser::{CronParser, Seconds, Year};
use croner::{Cron, Direction};
use salar_data::{Result, error, time};

use super::moment::timestamp;

/// A cron line of five fields, or a word such as `@daily`.
pub(super) struct CronLine(Cron);

impl CronLine {
    /// Reads a cron line.
    pub(super) fn parse(line: &str) -> Result<Self> {
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            // This admits a step from a single number, as in `5/15`.
            .sloppy_ranges(true)
            .build();
        let cron = parser.parse(line);
        cron.map(Self).map_err(|_| error!("`{line}` is not a cron line of five fields"))
    }

    /// Returns the line's first time after `present`. Both are seconds since 1970.
    ///
    /// The search is on the wall clock and from the start of the day. So a time that summer time
    /// skips comes an hour late, and a time that is repeated comes once.
    pub(super) fn after(&self, present: f64) -> Option<f64> {
        let midnight = time::from_timestamp(present).ok()?.datetime().start_of_day();
        let times = self.0.iter_from(midnight, Direction::Forward);
        times.filter_map(timestamp).find(|time| *time > present)
    }
}

#[cfg(test)]
mod tests {
    use super::super::moment::tests::{noon, spelt};
    use super::*;

    fn next(line: &str) -> Option<String> {
        CronLine::parse(line).ok()?.after(noon()).map(spelt)
    }

    #[test]
    fn cron_lines_are_read_as_cron_reads_them() {
        for (line, expected) in [
            ("*/15 * * * *", "2030-03-01 12:15:00"),
            ("5/20 * * * *", "2030-03-01 12:05:00"),
            ("0 12 * * *", "2030-03-02 12:00:00"),
            ("5 4 * * 7", "2030-03-03 04:05:00"),
            ("0 9-17/4 20 * MON", "2030-03-04 09:00:00"),
            ("0 0 */10 * tue", "2030-03-05 00:00:00"),
            ("0 0 29 feb *", "2032-02-29 00:00:00"),
            ("@midnight", "2030-03-02 00:00:00"),
            ("@monthly", "2030-04-01 00:00:00"),
        ] {
            assert_eq!(next(line).as_deref(), Some(expected), "{line}");
        }
        for line in
            ["* * * *", "* * * * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "0 0 31 2 *"]
        {
            assert_eq!(next(line), None, "{line}");
        }
    }
}
