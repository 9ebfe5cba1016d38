//! The `ini` states.

use serde_json::json;

use super::{Rng, Sample, Settled, TextFile, pick, samples, settle, some_of};

/// Each section but `[main]` has `other` in all its lines, so that they can be told apart.
fn file(rng: &mut Rng) -> TextFile {
    let mut lines = some_of(rng, &["top=other", "; other, caf\u{e9}", ""], 3);
    for _ in 0..rng.usize(..4) {
        let is_main = rng.bool();
        let name = if is_main { "main" } else { pick(rng, &["other", "main other"]) };
        lines.push(format!("[{name}]{}", pick(rng, &["", " ", " ; why", "# [x]"])));
        let margin = pick(rng, &["", "", "   ", "\t"]);
        let body: &[&str] = if is_main {
            &["port=1", "port = 2", "port   =  9", "port", "ports=1", "quick", "list = a\n*    b"]
        } else {
            &["port=other", "port = other ", "other", "!include other", "x = other\n*  other"]
        };
        for option in some_of(rng, body, 4) {
            lines.extend(some_of(rng, &["", "# other", "; port = other", "  # other"], 1));
            lines.extend(format!("*{option}").replace('*', margin).lines().map(String::from));
        }
    }
    TextFile::new(rng, lines)
}

fn is_port(line: &str) -> bool {
    line.split('=').next().unwrap().trim() == "port" && !line.contains("other")
}

/// The lines that are under a header `[main]`.
fn main_section(settled: &Settled) -> Vec<String> {
    let mut is_inside = false;
    let mut lines = settled.lines();
    lines.retain(|line| {
        if line.starts_with('[') {
            is_inside = line.starts_with("[main]");
        }
        is_inside
    });
    lines
}

#[test]
fn a_layout_that_is_asked_for_settles() {
    let all = samples(100, |rng| {
        let arguments = json!({ "sections": { "main": { "port": 9 } }, "no_spaces": rng.bool() });
        Sample { file: file(rng), state: "ini.options_present", arguments }
    });
    for settled in settle(all) {
        let last = main_section(&settled).into_iter().rfind(|line| is_port(line));
        settled.check(last.is_some_and(|line| line.ends_with('9')), "the option has its value");
    }
}

#[test]
fn an_option_is_set_and_no_other_line_changes() {
    let all = samples(300, |rng| {
        let arguments = json!({ "sections": { "main": { "port": 9 } } });
        Sample { file: file(rng), state: "ini.options_present", arguments }
    });
    for settled in settle(all) {
        let last = main_section(&settled).into_iter().rfind(|line| is_port(line));
        settled.check(last.is_some_and(|line| line.ends_with('9')), "the option has its value");
        let had_section = settled.sample.file.lines.iter().any(|line| line.starts_with("[main]"));
        let is_added = |line: &str| !had_section && (line.is_empty() || line == "[main]");
        settled.keeps_lines_but(|line| is_port(line) || is_added(line));
    }
}

#[test]
fn an_option_is_removed_and_no_other_line_changes() {
    let all = samples(300, |rng| {
        let arguments = json!({ "sections": { "main": ["port"] } });
        Sample { file: file(rng), state: "ini.options_absent", arguments }
    });
    for settled in settle(all) {
        settled.check(!settled.lines().iter().any(|line| is_port(line)), "the option is gone");
        settled.keeps_lines_but(is_port);
    }
}

#[test]
fn a_section_is_added_or_removed_and_no_other_changes() {
    let all = samples(300, |rng| {
        let state = pick(rng, &["ini.sections_present", "ini.sections_absent"]);
        Sample { file: file(rng), state, arguments: json!({ "sections": ["main"] }) }
    });
    for settled in settle(all) {
        let is_wanted = settled.sample.state == "ini.sections_present";
        settled.check(main_section(&settled).is_empty() != is_wanted, "the section is as declared");
        if is_wanted {
            settled.keeps_lines_but(|line| line.is_empty() || line == "[main]");
        } else {
            let is_comment = |line: &str| line.trim_start().starts_with(['#', ';']);
            settled.keeps_lines_but(|line| !line.contains("other") || is_comment(line));
            let is_left = |line: &String| line.is_empty() || line.contains("other");
            settled.check(settled.lines().iter().all(is_left), "its options are gone");
        }
    }
}
