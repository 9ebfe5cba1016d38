//! Cuts output that is too long down to its head and its tail.

use std::collections::VecDeque;

use crate::limits::Budget;
use crate::{Map, Result, Value};

/// How far from a cut a line break is looked for. Cutting there leaves no half of a secret.
const LINE: usize = 4096;

/// A buffer that keeps the first and the last bytes of a stream, in bounded memory.
pub struct Clipped {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    limit: usize,
    dropped: u64,
}

impl Clipped {
    /// Makes a buffer that keeps at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), limit, dropped: 0 }
    }

    /// Adds bytes at the end.
    pub fn push(&mut self, bytes: &[u8]) {
        let room = self.limit.div_ceil(2) - self.head.len();
        let (first, rest) = bytes.split_at(room.min(bytes.len()));
        self.head.extend_from_slice(first);
        let excess = (self.tail.len() + rest.len()).saturating_sub(self.limit / 2);
        let of_tail = excess.min(self.tail.len());
        self.tail.drain(..of_tail);
        self.tail.extend(&rest[excess - of_tail..]);
        self.dropped += excess as u64;
    }

    /// Tells whether any bytes were dropped.
    pub fn is_cut(&self) -> bool {
        self.dropped > 0
    }

    /// Returns what was kept, with a line that says how much is missing in the middle.
    pub fn finish(self) -> Vec<u8> {
        let Self { mut head, mut tail, dropped, .. } = self;
        if dropped > 0 {
            let is_break = |byte: &u8| *byte == b'\n';
            let of_head = head.iter().rev().take(LINE).position(is_break).unwrap_or(0);
            let of_tail = tail.iter().take(LINE).position(is_break).map_or(0, |at| at + 1);
            let of_tail = if of_tail == tail.len() { 0 } else { of_tail };
            head.truncate(head.len() - of_head);
            head.pop_if(|byte| is_break(byte));
            tail.drain(..of_tail);
            let missing = dropped + (of_head + of_tail) as u64;
            head.extend(format!("\n[... {missing} bytes are left out ...]\n").bytes());
        }
        head.extend(tail);
        head
    }
}

/// Returns a copy of a value whose texts take about `room` bytes at most. Only the longest are cut,
/// so that one noisy part costs the others nothing.
pub fn to_fit(value: &Value, room: usize) -> Result<Value> {
    let mut lengths = Vec::new();
    with_texts(value, &mut Budget::default(), &mut |text, bytes| {
        lengths.push(bytes.len());
        text.clone()
    })?;
    let total = |limit: usize| lengths.iter().map(|length| limit.min(*length)).sum::<usize>();
    let mut limits = std::iter::successors(Some(room), |limit| Some(limit / 2));
    let limit = limits.find(|limit| *limit <= 256 || total(*limit) <= room).unwrap_or(room);
    with_texts(value, &mut Budget::default(), &mut |text, bytes| {
        if bytes.len() <= limit {
            return text.clone();
        }
        let mut clipped = Clipped::new(limit);
        clipped.push(bytes);
        String::from_utf8_lossy(&clipped.finish()).as_ref().into()
    })
}

fn with_texts(
    value: &Value,
    budget: &mut Budget,
    change: &mut dyn FnMut(&Value, &[u8]) -> Value,
) -> Result<Value> {
    match value {
        Value::Str(text) => Ok(change(value, text.as_bytes())),
        Value::Bytes(bytes) => Ok(change(value, bytes)),
        Value::List(list) | Value::Tuple(list) => budget.within(list.len(), |budget| {
            list.items().iter().map(|item| with_texts(item, budget, change)).collect()
        }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            let entries = map.entries();
            let copies = entries.iter().map(|(key, it)| Ok((key, with_texts(it, budget, change)?)));
            copies.collect::<Result<Map>>().map(Value::Map)
        }),
        other => Ok(other.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn whole_lines_of_the_head_and_the_tail_stay() {
        let text: String = (0..1000).map(|number| format!("line {number}\n")).collect();
        for piece in [1, 7, 100_000] {
            let mut clipped = Clipped::new(40);
            text.as_bytes().chunks(piece).for_each(|bytes| clipped.push(bytes));
            let kept = String::from_utf8(clipped.finish()).unwrap();
            assert_eq!(
                kept,
                "line 0\nline 1\n[... 8858 bytes are left out ...]\nline 998\nline 999\n"
            );
        }
    }

    #[test]
    fn output_of_exactly_the_limit_is_whole() {
        let mut clipped = Clipped::new(5);
        clipped.push(b"12345");
        assert_eq!(clipped.finish(), b"12345");
    }

    #[test]
    fn only_the_longest_texts_are_cut() {
        let whole = map! { "noisy" => "x".repeat(100_000), "quiet" => "y".repeat(900) };
        let fitted = to_fit(&whole.clone().into(), 4000).unwrap();
        assert_eq!(fitted.get("quiet"), whole.get("quiet"));
        assert!(fitted.to_string().len() < 4000);
    }
}
