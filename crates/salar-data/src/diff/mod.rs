//! Unified diffs, with the hunks that Python's `difflib` chooses.

mod blocks;

use std::fmt::Write;
use std::ops::Range;

const CONTEXT: usize = 3;

/// Returns a unified diff, which is empty if the texts are equal. As in Python, a last line with no
/// line break gains none.
pub fn unified(old: &str, new: &str, from: &str, to: &str) -> String {
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    unified_lines(&lines(old), &lines(new), from, to)
}

/// Works like [`unified`], for lines that the caller has split, with whatever ends they have.
pub fn unified_lines(old: &[&str], new: &[&str], from: &str, to: &str) -> String {
    let changes = blocks::changes(old, new);
    if changes.is_empty() {
        return String::new();
    }
    let mut out = format!("--- {from}\n+++ {to}\n");
    for hunk in changes.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let before = CONTEXT.min(first.old.start);
        let after = CONTEXT.min(old.len() - last.old.end);
        let old_lines = header(first.old.start - before..last.old.end + after);
        let new_lines = header(first.new.start - before..last.new.end + after);
        _ = writeln!(out, "@@ -{old_lines} +{new_lines} @@");
        let mut show =
            |mark: &str, lines: &[&str]| out.extend(lines.iter().flat_map(|line| [mark, line]));
        let mut shown = first.old.start - before;
        for change in hunk {
            show(" ", &old[shown..change.old.start]);
            show("-", &old[change.old.clone()]);
            show("+", &new[change.new.clone()]);
            shown = change.old.end;
        }
        show(" ", &old[shown..shown + after]);
    }
    out
}

fn header(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        length => format!("{},{length}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_what_python_shows() {
        assert_eq!(unified("a\n", "a\n", "", ""), "");
        assert_eq!(unified("", "a\n", "x", "y"), "--- x\n+++ y\n@@ -0,0 +1 @@\n+a\n");
        assert_eq!(unified("a\nb", "a\nc", "", ""), "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b+c");
    }

    #[test]
    fn changes_share_a_hunk_up_to_six_lines_apart() {
        for (apart, hunks) in [(6, 1), (7, 2)] {
            let same: String = (0..apart).map(|line| format!("{line}\n")).collect();
            let diff = unified(&format!("a\n{same}b\n"), &format!("c\n{same}d\n"), "", "");
            assert_eq!(diff.matches("@@ -").count(), hunks);
        }
    }

    #[test]
    fn a_large_file_with_many_changes_keeps_an_exact_diff() {
        let line =
            |n: usize, mark: &str| format!("{n}{}\n", if n.is_multiple_of(2) { mark } else { "" });
        let [old, new] =
            ["", "x"].map(|mark| (0..100_000).map(|n| line(n, mark)).collect::<String>());
        assert_eq!(unified(&old, &new, "", "").matches("\n-").count(), 50_000);
    }
}
