//! `file.blockreplace`.

use serde_json::json;

use super::{Sample, TextFile, pick, samples, settle, some_of};

/// The markers of a block, where `*` is its name.
const MARKERS: [[&str; 2]; 5] = [
    ["# start *", "# end *"],
    ["# *", "# * end"],
    ["# * begins", "# *"],
    ["<!-- * -->", "<!-- /* -->"],
    ["# = *", "# = *"],
];

#[test]
fn a_block_is_kept_apart_from_blocks_with_similar_names() {
    let all = samples(250, |rng| {
        let markers = pick(rng, &MARKERS);
        let of = |name: &str| markers.map(|marker| marker.replace('*', name));
        let mut names = vec!["web1", "web10", "web1-old", "web1.example"];
        rng.shuffle(&mut names);
        let mut lines = some_of(rng, &["top", "# caf\u{e9}", ""], 3);
        for name in names.into_iter().take(rng.usize(..=4)) {
            let [start, end] = of(name);
            lines.extend([start, format!("{name}: old"), end]);
            lines.extend(some_of(rng, &["between", "  indented ", ""], 2));
        }
        let [start, end] = of("web1");
        let content = pick(rng, &["web1: old", "web1: a\n", "web1: a\nweb1: b"]);
        let mut arguments = json!({ "marker_start": start, "marker_end": end, "content": content });
        arguments[pick(rng, &["append_if_not_found", "prepend_if_not_found"])] = true.into();
        Sample { file: TextFile::new(rng, lines), state: "file.blockreplace", arguments }
    });
    for settled in settle(all) {
        let [start, content, end] =
            ["marker_start", "content", "marker_end"].map(|name| settled.sample.text(name).trim());
        let text = format!("\n{}\n", settled.lines().join("\n"));
        let block = format!("\n{start}\n{content}\n{end}\n");
        settled.check(text.matches(&block).count() == 1, "the block is there once");
        settled.keeps_lines_but(|line| line == start || line == end || line.starts_with("web1: "));
    }
}
