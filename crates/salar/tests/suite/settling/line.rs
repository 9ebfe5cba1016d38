//! `file.line`, in each of its modes.

use serde_json::json;

use super::{Sample, TextFile, pick, samples, settle, some_of};

const LINES: [&str; 12] = [
    "user1",
    "user1",
    "user10",
    "  user1 admin ",
    "user1-old",
    "superuser1",
    "10.0.0.1 db",
    "10.0.0.10 web",
    "10.0.011",
    "[main]",
    "a || b",
    "port = 1",
];

#[test]
fn content_deletes_the_lines_that_have_it_as_whole_words() {
    let all = samples(150, |rng| {
        let lines = some_of(rng, &LINES, 8);
        let content = pick(rng, &["user1", "user1\n", "10.0.0.1", "[main]", "a || b"]);
        let arguments = json!({ "mode": "delete", "content": content });
        Sample { file: TextFile::with_comments(rng, lines), state: "file.line", arguments }
    });
    for settled in settle(all) {
        let content = format!(" {} ", settled.sample.text("content").trim());
        let is_named = |line: &str| format!(" {line} ").contains(&content);
        settled.check(settled.succeeded(), "the state succeeds");
        settled.check(!settled.lines().iter().any(|line| is_named(line)), "the lines are gone");
        settled.keeps_lines_but(is_named);
    }
}

#[test]
fn a_pattern_deletes_or_replaces_all_that_it_would_over_many_runs() {
    let all = samples(150, |rng| {
        let lines = some_of(rng, &LINES, 8);
        let mode = pick(rng, &["delete", "replace"]);
        let arguments = json!({ "mode": mode, "match": r"^\s*user\d", "content": "nobody" });
        Sample { file: TextFile::with_comments(rng, lines), state: "file.line", arguments }
    });
    for settled in settle(all) {
        let is_named = |line: &str| line.trim_start().starts_with("user");
        let (old, new) = (&settled.sample.file.lines, settled.lines());
        settled.check(!new.iter().any(|line| is_named(line)), "no line matches any more");
        let is_replacing = settled.sample.text("mode") == "replace";
        settled.check(!is_replacing || old.len() == new.len(), "each line has its replacement");
        settled.keeps_lines_but(|line| is_named(line) || line.trim() == "nobody");
    }
}

#[test]
fn a_replacement_spares_longer_words() {
    let all = samples(150, |rng| {
        let lines = some_of(rng, &LINES, 8);
        let arguments = match rng.u8(..3) {
            0 => json!({ "mode": "replace", "content": "user1" }),
            1 => json!({ "mode": "replace", "match": "user1", "content": "user1 guest" }),
            _ => json!({ "mode": "replace", "match": "^user1", "content": "# who\nuser1 guest\n" }),
        };
        Sample { file: TextFile::with_comments(rng, lines), state: "file.line", arguments }
    });
    for settled in settle(all) {
        settled.check(settled.succeeded(), "the state succeeds");
        settled.keeps_lines_but(|line| line == "# who" || line.split(' ').any(|it| it == "user1"));
    }
}

#[test]
fn a_line_is_put_once_beside_its_anchor() {
    let all = samples(250, |rng| {
        let mut lines = some_of(rng, &LINES, 5);
        let place = rng.usize(..=lines.len());
        let margin = pick(rng, &["", "  ", "\t"]);
        lines.splice(place..place, [format!("{margin}first "), "second".to_owned()]);
        let content = pick(rng, &["new", "first_child", "not second", "new\nnewer"]);
        let mode = pick(rng, &["ensure", "insert"]);
        let mut arguments = json!({ "mode": mode, "content": content, "indent": rng.bool() });
        let anchors = rng.u8(1..4);
        if anchors != 1 {
            arguments["after"] = "first".into();
        }
        if anchors != 2 {
            arguments["before"] = "second".into();
        }
        Sample { file: TextFile::new(rng, lines), state: "file.line", arguments }
    });
    for settled in settle(all) {
        let content = settled.sample.text("content");
        let lines: Vec<_> = settled.lines().iter().map(|line| line.trim().to_owned()).collect();
        let wanted = format!("first\n{content}\nsecond");
        settled.check(lines.join("\n").contains(&wanted), "the line is between the anchors");
        settled.keeps_lines_but(|line| content.lines().any(|own| own == line.trim()));
    }
}

#[test]
fn an_empty_line_is_put_once_after_its_anchor() {
    let all = samples(40, |rng| {
        let mut lines = some_of(rng, &["", "other"], 2);
        lines.insert(0, "first".to_owned());
        let arguments = json!({ "mode": "ensure", "after": "first", "content": "" });
        Sample { file: TextFile::new(rng, lines), state: "file.line", arguments }
    });
    for settled in settle(all) {
        settled.check(settled.lines().get(1).is_some_and(String::is_empty), "the line is there");
        settled.keeps_lines_but(str::is_empty);
    }
}

#[test]
fn a_line_is_put_once_at_an_edge() {
    let all = samples(150, |rng| {
        let lines = some_of(rng, &LINES, 4);
        let (location, content) = (pick(rng, &["start", "end"]), pick(rng, &["user1", "new\n"]));
        let arguments = json!({ "mode": "insert", "location": location, "content": content });
        Sample { file: TextFile::with_comments(rng, lines), state: "file.line", arguments }
    });
    for settled in settle(all) {
        let (content, mut lines) = (settled.sample.text("content").trim(), settled.lines());
        lines.retain(|line| !line.trim().is_empty());
        let edge =
            if settled.sample.text("location") == "end" { lines.last() } else { lines.first() };
        settled.check(edge.is_some_and(|line| line.trim() == content), "the line is at the edge");
        // As Salt does, the state puts an empty line before one that it adds at the end.
        settled.keeps_lines_but(|line| line.is_empty() || line.trim() == content);
    }
}
