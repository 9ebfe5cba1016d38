//! `file.serialize` with `merge_if_exists`.

use serde_json::{Value, json};

use super::{Rng, Sample, TextFile, pick, samples, settle};

/// Spellings that a loader and a dumper would not give back.
const SCALARS: [&str; 10] = [
    "2020-01-02",
    "2020-01-02T03:04:05Z",
    "0644",
    "1.10",
    "12:30",
    "yes",
    "0x1F",
    "'1e3'",
    "123456789012345678901234567890123456789012",
    "[1,  2.50]",
];

fn sample(file: TextFile, serializer: &str, dataset: Value) -> Sample {
    let arguments =
        json!({ "serializer": serializer, "dataset": dataset, "merge_if_exists": true });
    Sample { file, state: "file.serialize", arguments }
}

/// Entries that the dataset does not name, each with `kept` in all its lines.
fn bystanders(rng: &mut Rng, margin: &str, name: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for number in 0..rng.usize(..3) {
        let value = match rng.u8(..6) {
            0 => "|\n*  kept # text\n*kept_after_*: 1".replace("_*", &format!("_{name}{number}")),
            1 => "\n*- kept\n*-   kept too".to_owned(),
            _ => pick(rng, &SCALARS).to_owned() + pick(rng, &["", "  # caf\u{e9}"]),
        };
        let entry = format!("*kept_{name}{number}: {value}").replace('*', margin);
        lines.extend(entry.lines().map(String::from));
    }
    lines
}

#[test]
fn a_merge_into_yaml_with_comments_changes_only_the_lines_of_its_keys() {
    let all = samples(300, |rng| {
        let mut lines = vec!["# kept".to_owned()];
        lines.extend(bystanders(rng, "", "a"));
        let margin = pick(rng, &["  ", "    "]);
        let port = pick(
            rng,
            &["port: 9", "port:   1 # why", "port:", "port: [1]", "'port': true", "x: 1"],
        );
        match rng.u8(..4) {
            0 => {}
            1 => lines
                .push(pick(rng, &["web: {}", "web: {port: 1}", "web: { x: 1, }", "web: ~"]).into()),
            _ => {
                lines.push("web:".to_owned());
                lines.extend(bystanders(rng, margin, "b"));
                lines.push(format!("{margin}{port}"));
                lines.extend(bystanders(rng, margin, "c"));
            }
        }
        lines.extend(bystanders(rng, "", "d"));
        let value = pick(rng, &["9", "\"two\\nlines\"", "[1, {\"a\": null}]", "\"yes\"", "1"]);
        let value: Value = serde_json::from_str(value).unwrap();
        sample(
            TextFile::new(rng, lines),
            "yaml",
            json!({ "web": { "port": value }, "new": "0644" }),
        )
    });
    for settled in settle(all) {
        let lines = settled.lines();
        settled.check(settled.succeeded(), "the state succeeds");
        settled.check(lines.iter().any(|line| line == "new: '0644'"), "the new key is there");
        let has_remark = |lines: &[String]| lines.iter().any(|line| line.ends_with("# why"));
        settled
            .check(has_remark(&lines) == has_remark(&settled.sample.file.lines), "a remark stays");
        settled.keeps_lines_but(|line| !line.contains("kept"));
    }
}

#[test]
fn a_merge_keeps_the_spelling_of_other_values() {
    const NUMBERS: [&str; 5] = ["1.10", "1e3", "-0", "0.1234567890123456789012", SCALARS[8]];
    let all = samples(100, |rng| {
        let dataset = json!({ "added": { "on": true } });
        if rng.bool() {
            let lines = vec![format!("kept: {}", pick(rng, &SCALARS)), "added: {'on': 1}".into()];
            sample(TextFile::new(rng, lines), "yaml", dataset)
        } else {
            let lines =
                vec!["{".into(), format!("  \"kept\": {}", pick(rng, &NUMBERS)), "}".into()];
            sample(TextFile::new(rng, lines), "json", dataset)
        }
    });
    for settled in settle(all) {
        let kept = settled.sample.file.lines.iter().find(|line| line.contains("kept")).unwrap();
        settled.check(settled.lines().contains(kept), "the other value is spelt as it was");
        settled.check(settled.lines().concat().contains(": true"), "the new value is there");
    }
}

#[test]
fn a_merge_into_an_ini_file_with_comments_changes_only_the_lines_of_its_keys() {
    let all = samples(100, |rng| {
        let mut lines = vec!["; kept".to_owned()];
        for section in ["[kept]", "[web]", "[kept too]"] {
            if rng.bool() {
                lines.push(section.to_owned());
                for line in ["Kept: 1", "kept_list = a\n  kept", "# kept", "kept-flag", "Port=1"] {
                    if rng.bool() && (section == "[web]" || line != "Port=1") {
                        lines.extend(line.lines().map(String::from));
                    }
                }
            }
        }
        sample(TextFile::new(rng, lines), "configparser", json!({ "web": { "PORT": 9 } }))
    });
    for settled in settle(all) {
        let is_set = |line: &String| line == "Port=9" || line == "port = 9";
        settled.check(settled.lines().iter().any(is_set), "the option has its value");
        settled.keeps_lines_but(|line| !line.to_lowercase().contains("kept"));
    }
}
