use serde_json::json;

use super::{SAMPLES, fields, settle_through_link, system_file};
use crate::settling::{Sample, pick, samples, some_of};

/// Returns each address with each of its names.
fn pairs(lines: &[String]) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for line in lines {
        if let [address, names @ ..] = &fields(line)[..] {
            all.extend(names.iter().map(|name| (address.to_string(), name.to_string())));
        }
    }
    all.sort();
    all.dedup();
    all
}

#[test]
fn a_host_name_is_edited_and_the_other_lines_stay() {
    let lines = [
        "10.0.0.1 db",
        "  10.0.0.1\tdb2   db  db.example # caf\u{e9}",
        "10.0.0.1 other#tight",
        "10.0.0.1",
        "10.0.0.10    db10 ",
        "10.0.0.2 db web  # moved",
        "#10.0.0.1 db",
        "::1\tlocalhost   ip6-localhost",
    ];
    let all = samples(SAMPLES, |rng| {
        let choices = [
            ("host.present", json!({ "name": "db", "ip": "10.0.0.1", "clean": rng.bool() })),
            ("host.present", json!({ "name": "db", "ip": "10.0.0.1", "comment": "new" })),
            ("host.absent", json!({ "name": "db", "ip": "10.0.0.1" })),
            ("host.only", json!({ "name": "10.0.0.1", "hostnames": ["db"] })),
        ];
        let (state, arguments) = rng.choice(choices).unwrap();
        let lines = some_of(rng, &lines, 6);
        Sample { file: system_file(rng, lines), state, arguments }
    });
    for settled in settle_through_link(all) {
        let (sample, cleans) = (&settled.sample, settled.sample.arguments["clean"] == true);
        let mut wanted = sample.file.lines.clone();
        if sample.state != "host.absent" {
            wanted.push("10.0.0.1 db".into());
        }
        let mut wanted = pairs(&wanted);
        wanted.retain(|(address, name)| {
            match (sample.state, address == "10.0.0.1", name == "db") {
                ("host.absent", true, true) | ("host.only", true, false) => false,
                (_, false, true) => !cleans,
                _ => true,
            }
        });
        settled.check(pairs(&settled.lines()) == wanted, "each address has its names");
        settled.keeps_lines_but(|line| match fields(line).first() {
            Some(&"10.0.0.1") => true,
            Some(&"10.0.0.2") => cleans,
            _ => false,
        });
        let count =
            |lines: &[String]| lines.iter().filter(|it| it.ends_with("# caf\u{e9}")).count();
        let may_go = sample.state == "host.only" || !sample.text("comment").is_empty();
        let are_kept = count(&sample.file.lines) == count(&settled.lines());
        settled.check(may_go || are_kept, "an edited line keeps its comment");
    }
}

#[test]
fn an_alias_is_edited_and_the_other_lines_stay() {
    let entries = [
        "www: root",
        "www:\tann  # caf\u{e9}",
        "www: ann,\n  # away\n\tours",
        "www2:     root ",
        "staff:ann,\n\tbob",
        "#www: old",
        "caf\u{e9}: root",
    ];
    let all = samples(SAMPLES, |rng| {
        let (state, arguments) = match pick(rng, &["root", "ann", ""]) {
            "" => ("alias.absent", json!({ "name": "www" })),
            target => ("alias.present", json!({ "name": "www", "target": target })),
        };
        let lines = some_of(rng, &entries, 5).join("\n").lines().map(String::from).collect();
        Sample { file: system_file(rng, lines), state, arguments }
    });
    for settled in settle_through_link(all) {
        let is_ours = |line: &str| line.starts_with("www:") || line == "\tours";
        let (lines, target) = (settled.lines(), settled.sample.text("target"));
        let ours: Vec<_> = lines.iter().filter(|line| is_ours(line)).map(|it| fields(it)).collect();
        settled.check(ours.is_empty() == target.is_empty(), "the alias is there if it is wanted");
        settled.check(ours.iter().all(|it| *it == ["www:", target]), "it has only its target");
        settled.keeps_lines_but(is_ours);
    }
}
