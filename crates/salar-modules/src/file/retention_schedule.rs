use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail, error, map, time};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::path::UserPath;

/// Each rule, and what the times of one of its periods have in common.
const RULES: [(&str, &str); 6] = [
    ("most_recent", ""),
    ("first_of_hour", "%Y%m%d%H"),
    ("first_of_day", "%Y%m%d"),
    ("first_of_week", "%Y%V"),
    ("first_of_month", "%Y%m"),
    ("first_of_year", "%Y"),
];

/// Thin out a folder of backups: remove each entry that no rule keeps.
#[derive(Arguments)]
#[arg(refuse(timezone = "times are local"))]
pub struct RetentionSchedule {
    /// The absolute path of the folder.
    name: UserPath,
    /// How many to keep, or `all`, by `most_recent`, `first_of_hour`, `first_of_day`, `first_of_week`,
    /// `first_of_month` and `first_of_year`.
    retain: Map,
    /// Read each entry's time from its name, as `strptime` would, and leave those with other names alone.
    /// By default it is the time of the last change.
    strptime_format: Option<Str>,
}

impl RetentionSchedule {
    /// Returns the names to keep, given each entry's time and name with the oldest first.
    fn kept<'a>(&self, dated: &'a [(time::ZonedDateTime, String)]) -> Result<BTreeSet<&'a String>> {
        let mut kept = BTreeSet::new();
        for (rule, count) in self.retain.entries().iter() {
            let Some((rule, period)) = RULES.iter().find(|it| *rule == it.0) else {
                return Err(error!("there is no rule `{rule}`")
                    .suggest(&rule.to_str(), RULES.map(|it| it.0)));
            };
            let count =
                if *count == "all" { usize::MAX } else { usize::from_value(count.clone())? };
            let mut firsts = BTreeMap::new();
            for (index, (moment, name)) in dated.iter().enumerate() {
                firsts
                    .entry((time::strftime(moment, period)?, period.is_empty().then_some(index)))
                    .or_insert(name);
            }
            // Salt keeps one week more, for the week that the new year splits.
            kept.extend(
                firsts
                    .into_values()
                    .rev()
                    .take(count.saturating_add(usize::from(*rule == "first_of_week"))),
            );
        }
        Ok(kept)
    }
}

impl State for RetentionSchedule {
    type Work = (Vec<String>, Map);

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        if !cx.host.is_dir(self.name.absolute()?) {
            return Err(self.name.absent());
        }
        let (mut dated, mut ignored) = (Vec::new(), vec![".".to_owned(), "..".into()]);
        for entry in cx.host.read_dir(&self.name)? {
            let moment = match &self.strptime_format {
                Some(format) => time::strptime(&entry.name(), format).ok(),
                None => cx
                    .host
                    .lstat(&entry.path)?
                    .map(|it| {
                        time::from_timestamp(it.mtime() as f64 + it.mtime_nsec() as f64 / 1e9)
                    })
                    .transpose()?,
            };
            match moment {
                Some(moment) => dated.push((moment, entry.name().into_owned())),
                None => ignored.push(entry.name().into()),
            }
        }
        dated.sort();
        let kept = self.kept(&dated)?;
        let going: BTreeSet<_> =
            dated.iter().map(|it| &it.1).filter(|it| !kept.contains(it)).collect();
        if going.is_empty() {
            return Ok(self.name.unchanged("has no backup to remove"));
        } else if kept.is_empty() {
            bail!("`retain` keeps nothing, so every backup in {} would be removed", self.name);
        }
        ignored.sort();
        let going: Vec<_> = going.into_iter().rev().cloned().collect();
        let changes = map! {
            "retained" => kept.into_iter().rev().collect::<Value>(),
            "deleted" => going.clone(),
            "ignored" => ignored.into_iter().rev().collect::<Value>(),
        };
        Ok(Plan::change(
            (going, changes.clone()),
            self.name.pending("would be thinned out", changes),
        ))
    }

    fn apply(&self, (going, changes): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        going.iter().try_for_each(|name| host.remove(self.name.join(name)).map(drop))?;
        Ok(self.name.done("was thinned out", changes))
    }
}
