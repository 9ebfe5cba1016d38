//! When a scheduled job runs.

use salar_data::{Context, Map, Result, Value, bail, error};

use super::cron::CronLine;
use super::moment::Moment;
use crate::fields::Fields;

/// Every key that a job may have.
const KEYS: &[&str] = &[
    "after",
    "args",
    "cron",
    "days",
    "enabled",
    "function",
    "hours",
    "jid_include",
    "job_args",
    "job_kwargs",
    "kwargs",
    "maxrunning",
    "metadata",
    "minutes",
    "name",
    "once",
    "range",
    "return_config",
    "return_job",
    "return_kwargs",
    "returner",
    "run_on_start",
    "seconds",
    "skip_during_range",
    "splay",
    "until",
    "when",
];

/// The rule that gives a scheduled job its times.
enum Recurrence {
    /// The job runs at an interval of this many seconds.
    Every(f64),
    Cron(Vec<CronLine>),
    At(Vec<Moment>),
}

/// A stretch of time in which the job may run, or may not.
struct Window {
    start: Option<Moment>,
    end: Option<Moment>,
    open: bool,
}

/// The times at which a scheduled job runs.
pub(crate) struct Timing {
    recurrence: Recurrence,
    at_start: bool,
    /// The least and the most seconds of delay.
    splay: (f64, f64),
    windows: Vec<Window>,
}

fn moment(source: &impl Fields, key: &str) -> Result<Option<Moment>> {
    source
        .field::<Option<String>>(key)?
        .map(|text| Moment::parse(&text).context(|| format!("`{key}`")))
        .transpose()
}

/// Parses the one text or the list of texts under a key.
fn parse_each<T>(job: &Map, key: &str, parse: fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let texts: Vec<String> = job.field(key)?;
    texts.iter().map(|text| parse(text).context(|| format!("`{key}`"))).collect()
}

impl Timing {
    pub(crate) fn read(job: &Map) -> Result<Self> {
        // Salt keeps its own notes in keys that start with an underscore.
        let keys = job.entries();
        let mut given =
            keys.iter().filter(|(_, value)| value.is_truthy()).map(|(key, _)| key.to_str());
        if let Some(key) = given.find(|key| !key.starts_with('_') && !KEYS.contains(&key.as_str()))
        {
            return Err(error!("salar's scheduled jobs have no `{key}`")
                .suggest(&key, KEYS.iter().copied()));
        }
        job.field::<String>("function")?;
        let units = [("seconds", 1.0), ("minutes", 60.0), ("hours", 3600.0), ("days", 86_400.0)];
        let interval = units
            .iter()
            .map(|(key, unit)| Ok(job.field_or(key, 0.0)? * unit))
            .sum::<Result<f64>>()?;
        let mut recurrences =
            Vec::from_iter((interval > 0.0).then_some(Recurrence::Every(interval)));
        let lines = parse_each(job, "cron", CronLine::parse)?;
        if !lines.is_empty() {
            recurrences.push(Recurrence::Cron(lines));
        }
        for key in ["when", "once"] {
            let moments = parse_each(job, key, Moment::parse)?;
            if !moments.is_empty() {
                recurrences.push(Recurrence::At(moments));
            }
        }
        let Ok([recurrence]) = <[_; 1]>::try_from(recurrences) else {
            bail!(
                "a job needs just one of: `seconds`, `minutes`, `hours` and `days`; `cron`; `when`; `once`"
            );
        };

        let mut windows =
            vec![Window { start: moment(job, "after")?, end: moment(job, "until")?, open: true }];
        for (key, open) in [("range", true), ("skip_during_range", false)]
            .into_iter()
            .filter(|(key, _)| job.flag(key))
        {
            let range = job.raw(key);
            let (start, end) = (moment(&range, "start")?, moment(&range, "end")?);
            if start.is_none() || end.is_none() {
                bail!("`{key}` needs a `start` and an `end`");
            }
            windows.push(Window { start, end, open: open != range.flag("invert") });
        }
        let splay = match job.raw("splay") {
            Value::Map(bounds) => (bounds.field("start")?, bounds.field("end")?),
            _ => (0.0, job.field_or("splay", 0.0)?),
        };
        if !(0.0 <= splay.0 && splay.0 <= splay.1) {
            bail!("`splay` must be a number of seconds, or a `start` and a later `end`");
        }
        Ok(Self {
            at_start: job.field_or("run_on_start", matches!(recurrence, Recurrence::Every(_)))?,
            recurrence,
            splay,
            windows,
        })
    }

    pub(crate) fn first(&self, present: f64) -> Option<f64> {
        if self.at_start { Some(present) } else { self.after(present, present) }
    }

    /// Returns the time that follows `due`. Times that were missed are not made up for.
    pub(crate) fn after(&self, due: f64, present: f64) -> Option<f64> {
        match &self.recurrence {
            Recurrence::Every(interval) => {
                Some(due + interval * (((present - due) / interval).floor() + 1.0))
            }
            Recurrence::Cron(lines) => {
                lines.iter().filter_map(|line| line.after(present)).reduce(f64::min)
            }
            Recurrence::At(moments) => {
                moments.iter().filter_map(|moment| moment.after(present)).reduce(f64::min)
            }
        }
    }

    /// Returns `due`, and the time after its splay at which the job starts.
    pub(crate) fn splayed(&self, due: f64) -> (f64, f64) {
        (due, due + self.splay.0 + fastrand::f64() * (self.splay.1 - self.splay.0))
    }

    pub(crate) fn permits(&self, present: f64) -> bool {
        self.windows.iter().all(|Window { start, end, open }| {
            let start = start.map_or(f64::NEG_INFINITY, |start| start.near(present));
            let end = end.map_or(f64::INFINITY, |end| end.near(present));
            // One that ends before it starts runs through midnight.
            let inside = if start <= end {
                (start..=end).contains(&present)
            } else {
                present >= start || present <= end
            };
            inside == *open
        })
    }
}

#[cfg(test)]
mod tests {
    use salar_data::time::{self, civil};
    use salar_data::yaml;

    use super::*;

    fn read(text: &str) -> Result<Timing> {
        Timing::read(
            yaml::load_str(&format!("{{function: test.ping, {text}}}")).unwrap().as_map().unwrap(),
        )
    }

    #[test]
    fn an_interval_keeps_its_beat_and_skips_what_it_missed() {
        let timing = read("minutes: 1, seconds: 30").unwrap();
        assert_eq!(
            [timing.first(0.0), timing.after(0.0, 1.0), timing.after(0.0, 200.0)],
            [0.0, 90.0, 270.0].map(Some)
        );
        assert_eq!(read("seconds: 5, run_on_start: false").unwrap().first(0.0), Some(5.0));
    }

    #[test]
    fn windows_keep_a_job_out() {
        let noon = time::from_local(civil::date(2030, 3, 1).at(12, 0, 0, 0))
            .unwrap()
            .timestamp()
            .as_second() as f64;
        for (window, permitted) in [
            ("range: {start: 8am, end: 5pm}", true),
            ("range: {start: 8am, end: 5pm, invert: true}", false),
            ("range: {start: 10pm, end: 6am}", false),
            ("skip_during_range: {start: 11am, end: 1pm}", false),
            ("until: '2030-02-01'", false),
            ("after: '2030-02-01'", true),
        ] {
            assert_eq!(
                read(&format!("hours: 1, {window}")).unwrap().permits(noon),
                permitted,
                "{window}"
            );
        }
    }

    #[test]
    fn faults_are_named() {
        for (text, fault) in [
            ("secnods: 1", "`seconds`"),
            ("hours: 1, when: 5pm", "just one"),
            ("hours: 1, once_fmt: x", "`once_fmt`"),
        ] {
            assert!(read(text).err().unwrap().to_string().contains(fault), "{text}");
        }
    }
}
