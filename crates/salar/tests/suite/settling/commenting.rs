//! `file.comment` and `file.uncomment`.

use serde_json::json;

use super::{Rng, Sample, TextFile, pick, samples, settle, some_of};

/// Lines with `#` for the comment mark.
const LINES: [&str; 9] = [
    "Forward yes",
    "    Forward no",
    "\tForward caf\u{e9}",
    "#Forward no",
    "# Forward no",
    "  #Forward yes",
    "X11Forward yes",
    "#X11Forward no",
    "Match guest",
];

fn sample(rng: &mut Rng, state: &'static str) -> Sample {
    let mark = pick(rng, &["#", ";", "//"]);
    let lines = some_of(rng, &LINES, 6).iter().map(|line| line.replace('#', mark)).collect();
    let regex = pick(rng, &["Forward", "(?i)forward", "Banner|Forward", r"Forward\s.*$"]);
    let arguments = json!({ "regex": regex, "char": mark });
    Sample { file: TextFile::with_comments(rng, lines), state, arguments }
}

/// Whether a line sets `Forward`, or would without its comment mark.
fn is_named(line: &str) -> bool {
    line.trim_start_matches([' ', '\t', '#', ';', '/']).starts_with("Forward")
}

#[test]
fn no_matching_line_stays_in_force() {
    for settled in settle(samples(200, |rng| sample(rng, "file.comment"))) {
        let (old, mark) = (&settled.sample.file.lines, settled.sample.text("char"));
        let comment = |line: &String| {
            let is_live = line.trim_start().starts_with("Forward");
            if is_live { format!("{mark}{line}") } else { line.clone() }
        };
        settled.check(old.iter().map(comment).eq(settled.lines()), "each line has one mark");
        settled.check(
            settled.succeeded() == old.iter().any(|it| is_named(it)),
            "it fails only if there is no line",
        );
        settled.keeps_lines_but(is_named);
    }
}

#[test]
fn no_matching_line_stays_a_comment() {
    for settled in settle(samples(200, |rng| sample(rng, "file.uncomment"))) {
        let (old, mark) = (&settled.sample.file.lines, settled.sample.text("char"));
        let uncomment =
            |line: &String| if is_named(line) { line.replacen(mark, "", 1) } else { line.clone() };
        settled.check(old.iter().map(uncomment).eq(settled.lines()), "only the marks are gone");
        settled.check(
            settled.succeeded() == old.iter().any(|it| is_named(it)),
            "it fails only if there is no line",
        );
        settled.keeps_lines_but(is_named);
    }
}
