//! Editing the text of the `grains` file, so that its comments and its other grains stay as they are.

use bstr::ByteSlice;
use salar_data::{Map, Result, Source, Value, map, yaml};

use crate::file::merging::{is_same, lacking, merged};
use crate::support::lines::{Lines, Revision, split_comment};

/// The lines of one grain, from its key to the last line of its value.
struct Block {
    key: Value,
    lines: std::ops::Range<usize>,
}

fn style() -> yaml::Style {
    yaml::Style { layout: yaml::Layout::Block, ..Default::default() }
}

/// Writes grains as YAML, in Salt's layout.
pub fn dump(grains: Map) -> Result<String> {
    yaml::dump(&grains.into(), &style())
}

fn load(bytes: &[u8]) -> Option<Value> {
    yaml::load(&Source::sensitive("grains", bytes.to_str_lossy().into_owned())).ok()
}

fn is_blank_or_comment(line: &[u8]) -> bool {
    split_comment(line).0.trim_ascii().is_empty()
}

/// Returns the grains that start a line, and can be read by themselves.
fn blocks(lines: &[&[u8]]) -> Vec<Block> {
    let mut ranges: Vec<std::ops::Range<usize>> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if is_blank_or_comment(line) || line.starts_with(b"---") {
            continue;
        }
        let continues = line.starts_with(b" ") || line.starts_with(b"- ") || *line == b"-";
        match ranges.last_mut().filter(|_| continues) {
            Some(range) => range.end = index + 1,
            None => ranges.push(index..index + 1),
        }
    }
    let block = |range: std::ops::Range<usize>| {
        let grain = load(&bstr::join("\n", &lines[range.clone()]))?;
        let key = grain.as_map()?.entries().iter().next()?.0.clone();
        Some(Block { key, lines: range })
    };
    ranges.into_iter().filter_map(block).collect()
}

/// Returns the `lines` of a grain that is a map with only its new and changed keys written, or
/// `None` where that does not give `new`, as when a key is to go.
fn amended(lines: &[&[u8]], key: &Value, new: &Value) -> Option<Vec<u8>> {
    let text = String::from_utf8(bstr::join("\n", lines)).ok()? + "\n";
    let (old, new) = (load(text.as_bytes())?, map! { key => new.as_map()?.clone() });
    let changes = lacking(old.as_map()?, &new);
    let whole = merged(old.as_map()?, &changes);
    let text = yaml::Draft::parse(&text).ok()?.amend(&changes, &whole, &style()).ok()?;
    let is_right = is_same(&load(text.as_bytes())?, &new.into());
    is_right.then(|| text.strip_suffix('\n').unwrap_or(&text).into())
}

/// Returns the lines of `new`, with the comments that `old` has on and between its lines.
fn with_comments(new: &str, mut old: &[&[u8]]) -> Vec<u8> {
    let mut merged: Vec<Vec<u8>> = Vec::new();
    let comments = |lines: &[&[u8]]| -> Vec<Vec<u8>> {
        lines.iter().filter(|line| is_blank_or_comment(line)).map(|line| line.to_vec()).collect()
    };
    for (index, line) in new.lines().enumerate() {
        // The first line has the grain's name, whatever else has changed in it.
        let read = load(line.as_bytes());
        let is_it = |old: &&[u8]| {
            index == 0
                || split_comment(old).0.trim_ascii() == line.trim().as_bytes()
                || (read.is_some() && load(old) == read)
        };
        let Some(place) = old.iter().position(is_it) else {
            merged.push(line.into());
            continue;
        };
        merged.extend(comments(&old[..place]));
        merged.push([line.as_bytes(), split_comment(old[place]).1].concat());
        old = &old[place + 1..];
    }
    merged.extend(comments(old));
    bstr::join("\n", merged)
}

/// Returns `file` with its grains changed from `old` to `new`, or `None` for a layout in which one
/// grain cannot be changed alone, such as one that is all in braces.
pub fn revise(file: &Lines, old: &Map, new: &Map) -> Result<Option<Lines>> {
    let lines: Vec<_> = file.iter().collect();
    let mut revisions: Vec<_> = lines.iter().map(|_| Revision::Keep).collect();
    for Block { key, lines: range } in &blocks(&lines) {
        let spelt =
            |grains: &Map| grains.lookup(key).map(|it| dump(map! { key => it })).transpose();
        let text = spelt(new)?;
        if text == spelt(old)? {
            continue;
        }
        revisions[range.clone()].fill_with(|| Revision::Remove);
        if let Some(text) = text {
            let own = &lines[range.clone()];
            let in_place = new.lookup(key).and_then(|value| amended(own, key, &value));
            revisions[range.start] =
                Revision::Replace(in_place.unwrap_or_else(|| with_comments(&text, own)));
        }
    }
    let mut revised = file.clone();
    revised.revise(|index, _| std::mem::replace(&mut revisions[index], Revision::Keep));
    for (key, value) in new.entries().iter().filter(|(key, _)| old.lookup(key).is_none()) {
        dump(map! { key => value })?.lines().for_each(|line| revised.push(line));
    }
    let read = load(revised.as_bytes());
    let is_right =
        read.is_some_and(|it| it == Value::Map(new.clone()) || (it.is_none() && new.is_empty()));
    Ok(is_right.then_some(revised))
}
