//! Finding the blocks of `file.blockreplace` by their markers.

use salar_data::{Result, bail};

use super::other_editors::OtherEditors;
use super::path::UserPath;
use super::words::{ends_whole, find_whole, has_whole};

/// These are the defaults of the arguments `marker_start` and `marker_end`.
pub const DEFAULT_START: &str = "#-- start managed zone --";
pub const DEFAULT_END: &str = "#-- end managed zone --";

/// `Markers` are the texts that mark the start and the end of a managed block.
pub struct Markers<'a> {
    pub start: &'a str,
    pub end: &'a str,
    others: &'a OtherEditors<'a>,
}

impl<'a> Markers<'a> {
    pub fn new(start: &'a str, end: &'a str, others: &'a OtherEditors<'a>) -> Result<Self> {
        let [start, end] = [start, end].map(|marker| marker.trim_end_matches(['\r', '\n']));
        if [start, end].iter().any(|marker| marker.trim().is_empty() || marker.contains('\n')) {
            bail!("`marker_start` and `marker_end` must each be one line of text");
        }
        Ok(Self { start, end, others })
    }

    /// Returns the `text` of `path` with `body` in each marked block, or `None` when there is none.
    pub fn refill(&self, path: &UserPath, text: &str, body: &str) -> Result<Option<String>> {
        // Where the marker is a line of its own, a longer line that holds it starts another block.
        let has_exact = text.lines().any(|line| self.is_exact_start(line));
        let is_start =
            |line: &str| if has_exact { self.is_exact_start(line) } else { self.holds_start(line) };
        let is_joined = !body.is_empty() && !body.ends_with('\n');
        let mut new = String::new();
        let mut is_found = false;
        // The number and the text of the line that opened the block.
        let mut opened: Option<(usize, &str)> = None;
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            let Some((start_number, start_line)) = opened else {
                opened = is_start(line).then_some((number, line));
                new += line;
                continue;
            };
            if let Some(at) = self.find_end(line, is_joined) {
                // A comment mark before the markers stays, though Salt drops it.
                let lead = line[..at].trim();
                let is_mark = !lead.is_empty() && start_line.trim_start().starts_with(lead);
                let end_line = if is_mark && !is_joined { line } else { &line[at..] };
                new.extend([body, end_line.trim_end_matches('\n'), "\n"]);
                (opened, is_found) = (None, true);
            } else if is_start(line) {
                // What follows a block that has lost its end is not the block's to replace.
                if number > start_number + 1 {
                    break;
                }
                opened = Some((number, line));
                new += line;
            }
        }
        if let Some((number, _)) = opened {
            bail!("the block that starts on line {number} of {path} has no end marker");
        }
        Ok(is_found.then_some(new))
    }

    fn is_exact_start(&self, line: &str) -> bool {
        line.trim() == self.start.trim() && line.contains(self.start)
    }

    /// Tells whether a line has the start marker, and not as a part of a longer marker.
    fn holds_start(&self, line: &str) -> bool {
        let is_longer = |marker: &str| {
            let marker = marker.trim_end_matches(['\r', '\n']);
            marker != self.start && marker.contains(self.start) && has_whole(line, marker)
        };
        has_whole(line, self.start)
            && !is_longer(self.end)
            && !self.others.markers().iter().any(|marker| is_longer(marker))
    }

    /// Returns where a line has the end marker, which `is_joined` lets follow the block's last
    /// word.
    fn find_end(&self, line: &str, is_joined: bool) -> Option<usize> {
        if self.start != self.end && self.start.contains(self.end) && has_whole(line, self.start) {
            return None;
        }
        if !is_joined {
            return find_whole(line, self.end);
        }
        let mut starts = line.match_indices(self.end).map(|(at, _)| at);
        starts.find(|at| ends_whole(line, *at..at + self.end.len()))
    }
}
