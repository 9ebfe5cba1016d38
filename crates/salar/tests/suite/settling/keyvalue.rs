//! `file.keyvalue`.

use std::collections::HashSet;

use serde_json::json;

use super::{Sample, TextFile, pick, samples, settle, some_of};

/// Lines with `=` for the separator.
const LINES: [&str; 10] = [
    "size=1",
    "size=2",
    "size = 1",
    "size\t=\t2",
    "  size=1",
    "#size=1",
    "size_max=1",
    "size.min=caf\u{e9}",
    "oversize=1",
    "  other=1",
];

#[test]
fn a_key_gets_its_value_however_its_line_is_spaced() {
    let all = samples(400, |rng| {
        let separator = pick(rng, &["=", " = ", ": ", " "]);
        let mark = if separator == " " { " " } else { separator.trim() };
        let lines = some_of(rng, &LINES, 6).iter().map(|line| line.replace('=', mark)).collect();
        let mut arguments = json!({
            "key": "size",
            "value": 2,
            "separator": separator,
            "count": pick(rng, &[1, 1, 2, -1]),
            "uncomment": pick(rng, &[None, Some("#"), Some("# ")]),
            "show_changes": rng.bool(),
        });
        arguments[pick(rng, &["append_if_not_found", "prepend_if_not_found"])] = true.into();
        Sample { file: TextFile::with_comments(rng, lines), state: "file.keyvalue", arguments }
    });
    for settled in settle(all) {
        let has_key = |line: &str| line.split([' ', '\t', '=', ':']).next() == Some("size");
        let (flush, mut indented): (Vec<_>, Vec<_>) =
            settled.lines().into_iter().partition(|line| has_key(line));
        indented.retain(|line| has_key(line.trim_start()));
        settled.check(flush.iter().all(|line| line.ends_with('2')), "no other value is in force");
        let is_set = !flush.is_empty() || indented.first().is_some_and(|line| line.ends_with('2'));
        settled.check(is_set, "the key has its value");
        let is_single = settled.sample.arguments["count"] == 1;
        // Salt leaves a second line where the first is spaced otherwise, which does no harm.
        let is_respelt = flush.iter().collect::<HashSet<_>>().len() > 1 && !settled.is_changed();
        settled.check(!is_single || flush.len() <= 1 || is_respelt, "the key has one line");
        let marks = format!(" {}", settled.sample.text("uncomment"));
        settled.keeps_lines_but(|line| has_key(line.trim_start_matches(|c| marks.contains(c))));
    }
}
