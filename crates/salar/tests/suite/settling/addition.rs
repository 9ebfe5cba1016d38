//! `file.append` and `file.prepend`.

use serde_json::json;

use super::{Sample, TextFile, pick, samples, settle, some_of};

const LINES: [&str; 10] = [
    "umask 077",
    "#umask 077",
    "umask 0777",
    "  umask 077",
    "user1",
    "user10",
    "umask077",
    "a.c",
    "abc",
    "say \"it's\"",
];

#[test]
fn text_is_added_once_at_its_end_of_the_file() {
    let all = samples(200, |rng| {
        let lines = some_of(rng, &LINES, 6);
        let text = pick(rng, &["umask 077", "user1", "a.c", "say \"it's\"", "new (line"]);
        let state = pick(rng, &["file.append", "file.prepend"]);
        let mut arguments = json!({ "text": text });
        if state == "file.append" {
            arguments["ignore_whitespace"] = rng.bool().into();
        }
        Sample { file: TextFile::with_comments(rng, lines), state, arguments }
    });
    for settled in settle(all) {
        let (sample, lines) = (&settled.sample, settled.lines());
        let text = sample.text("text");
        let was_there = sample.file.lines.iter().any(|line| line.trim() == text);
        settled.check(settled.succeeded(), "the state succeeds");
        settled.check(settled.is_changed() != was_there, "the text is added unless it is there");
        let edge = if sample.state == "file.append" { lines.last() } else { lines.first() };
        settled.check(was_there || edge.unwrap() == text, "the text is at the edge");
        settled.keeps_lines_but(|line| !was_there && line == text);
    }
}
