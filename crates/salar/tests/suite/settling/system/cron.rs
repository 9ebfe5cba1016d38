use serde_json::json;

use super::{SAMPLES, fields, settle_through_link, system_file};
use crate::settling::{Rng, Sample, Settled, TextFile, files, pick, samples, some_of};

const MARKER: &str = "# Lines below here are managed by Salt, do not edit";

/// The job `sweep` and the variable `DIR` are those that the states are about.
fn crontab(rng: &mut Rng) -> TextFile {
    let mut lines = some_of(rng, &["MAILTO=me", "1 1 * * * own", "DIR=/own"], 2);
    if rng.u8(..8) > 0 {
        lines.push(MARKER.into());
        let entries = [
            "DIR=/a",
            "DIR = /b",
            "DIRS=/c",
            "# SALT_CRON_IDENTIFIER:sweep\n5 * * * * sweep",
            "# caf\u{e9} SALT_CRON_IDENTIFIER:sweep\n@daily sweep",
            "6\t*  * * * sweep",
            "# SALT_CRON_IDENTIFIER:sweeper\n  7 * * * *   sweeper $DIR",
            "# SALT_CRON_IDENTIFIER:off\n#DISABLED#8 * * * * off",
            "# SALT_CRON_IDENTIFIER:boot\n@reboot  echo caf\u{e9}",
            "# SALT_CRON_IDENTIFIER:hand\n#9 * * * * hand",
            "not a job",
        ];
        lines.extend(some_of(rng, &entries, 6));
    }
    // A blank line follows each comment that belongs to no job.
    let entries = system_file(rng, lines).lines;
    let is_loose = |entry: &str| {
        entry.trim_start().starts_with('#') && !entry.contains("Salt") && !entry.contains("SALT")
    };
    let mut lines = Vec::new();
    for entry in entries {
        lines.extend(entry.split('\n').map(String::from));
        if is_loose(&entry) {
            lines.push(String::new());
        }
    }
    loop {
        let file = TextFile::new(rng, lines.clone());
        if !file.bytes().starts_with(files::BOM) {
            return file;
        }
    }
}

/// New lines end in LF whatever the others do, since cron takes a CR for a part of the line.
#[track_caller]
fn check_others_are_kept(settled: &Settled, is_concerned: impl Fn(&str) -> bool) {
    let mut before = settled.sample.file.bytes();
    if settled.is_changed() && before.last().is_some_and(|last| *last != b'\n') {
        before.push(b'\n');
    }
    let [old, new] = [&before, &settled.after].map(|bytes| {
        let mut lines = files::lines(bytes);
        lines.retain(|line| files::text(line) != MARKER && !is_concerned(&files::text(line)));
        lines
    });
    settled.check(old == new, "the other lines are kept, in their order");
}

#[test]
fn a_job_is_edited_and_no_other_line_is() {
    let all = samples(SAMPLES, |rng| {
        let mut arguments = json!({ "name": "sweep", "user": "nobody" });
        let state = pick(rng, &["cron.present", "cron.present", "cron.absent"]);
        if state == "cron.present" {
            let (key, value) =
                pick(rng, &[("minute", "5"), ("minute", "random"), ("special", "@daily")]);
            arguments[key] = value.into();
            arguments["comment"] = pick(rng, &[None, Some("one"), Some("one\ntwo")]).into();
        } else {
            // Every sample is in one run, where a job that a `cron.present` names would be spared.
            arguments["user"] = "daemon".into();
        }
        Sample { file: crontab(rng), state, arguments }
    });
    for settled in settle_through_link(all) {
        settled.check(settled.succeeded(), "the state succeeds");
        let lines = settled.lines();
        let runs = lines.iter().any(|line| fields(line).last() == Some(&"sweep"));
        settled.check(runs == (settled.sample.state == "cron.present"), "the job is as asked");
        check_others_are_kept(&settled, |line| line.ends_with("sweep") || line == "# one");
    }
}

#[test]
fn a_variable_is_edited_and_no_other_line_is() {
    let all = samples(SAMPLES, |rng| {
        let mut arguments = json!({ "name": "DIR", "user": "nobody" });
        let state = pick(rng, &["cron.env_present", "cron.env_absent"]);
        if state == "cron.env_present" {
            arguments["value"] = pick(rng, &["/a", "/b", "/new"]).into();
        }
        Sample { file: crontab(rng), state, arguments }
    });
    for settled in settle_through_link(all) {
        let lines = settled.lines();
        let managed = lines.iter().skip_while(|line| *line != MARKER);
        let last =
            managed.filter_map(|it| Some(it.replace(' ', "").strip_prefix("DIR=")?.to_owned()));
        settled.check(last.last().unwrap_or_default() == settled.sample.text("value"), "it is set");
        let is_absent = settled.sample.state == "cron.env_absent";
        check_others_are_kept(&settled, |line| {
            ["DIR=/a", "DIR = /b", "DIR=/b", "DIR=/new"].contains(&line)
                || (is_absent && line.is_empty())
        });
    }
}
