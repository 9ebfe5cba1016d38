//! `file.replace`.

use serde_json::json;

use super::{Sample, TextFile, pick, samples, settle, some_of};

const LINES: [&str; 9] = [
    "key=1",
    "key=1",
    "key=10",
    "key=old # caf\u{e9}",
    "  key=old",
    "#key=old",
    "key=\"a b\"",
    "other=1",
    "other=1",
];

/// A pattern, its replacement, and what some line must then hold.
const SUBSTITUTIONS: [[&str; 3]; 9] = [
    ["^key=.*$", "key=2", "key=2"],
    ["^key.*", r"key\t2", "key\t2"],
    ["^(key)=.*", r"\1=2", "key=2"],
    ["key=old", "key=new", "key=new"],
    ["^key=old$", "key=new", "key=new"],
    ["key=1", "key=10", "key=10"],
    ["^key=.*", "key=2\nkey_too=3", "key_too=3"],
    ["^key=1$", "# the key\nkey=1", "# the key"],
    ["^key=[0-9]+", "key=\u{20ac}", "key=\u{20ac}"],
];

#[test]
fn a_replacement_is_made_or_added_once() {
    let all = samples(400, |rng| {
        let lines = some_of(rng, &LINES, 5);
        let [pattern, repl, _] = pick(rng, &SUBSTITUTIONS);
        let mut arguments = json!({ "pattern": pattern, "repl": repl });
        arguments[pick(rng, &["append_if_not_found", "prepend_if_not_found"])] = true.into();
        if !pattern.starts_with('^') {
            arguments["flags"] = pick(rng, &[0, 2, 8]).into();
        }
        Sample { file: TextFile::with_comments(rng, lines), state: "file.replace", arguments }
    });
    for settled in settle(all) {
        let given = [settled.sample.text("pattern"), settled.sample.text("repl")];
        let [.., wanted] = SUBSTITUTIONS.into_iter().find(|it| it[..2] == given).unwrap();
        settled.check(settled.lines().iter().any(|it| it.contains(wanted)), "the text is there");
        settled.keeps_lines_but(|line| line.contains("key"));
    }
}

#[test]
fn a_pattern_that_matches_its_own_result_changes_a_line_once() {
    /// A pattern, its replacement, and what becomes of `key="a b"`.
    const GROWING: [[&str; 3]; 5] = [
        ["^(key=\".*)\"$", "\\1 quiet\"", "key=\"a b quiet\""],
        ["^(.*key=\".*)$", r"#\1", "#key=\"a b\""],
        ["^key=(\".*)$", r"key=(\1)", "key=(\"a b\")"],
        ["a b", "a b c", "key=\"a b c\""],
        ["^key=(.*\".*)$", r"key='\1'", "key='\"a b\"'"],
    ];
    let all = samples(100, |rng| {
        let lines = some_of(rng, &LINES[5..], 5);
        let [pattern, repl, _] = pick(rng, &GROWING);
        let arguments = json!({ "pattern": pattern, "repl": repl });
        Sample { file: TextFile::with_comments(rng, lines), state: "file.replace", arguments }
    });
    for settled in settle(all) {
        let pattern = settled.sample.text("pattern");
        let [.., wanted] = GROWING.into_iter().find(|it| it[0] == pattern).unwrap();
        let old = settled.sample.file.lines.iter().map(String::as_str);
        let expected: Vec<_> =
            old.map(|it| if it == "key=\"a b\"" { wanted } else { it }).collect();
        settled.check(settled.lines() == expected, "each line is changed once");
        settled.keeps_lines_but(|line| line.contains("key=") && line.contains('"'));
    }
}
