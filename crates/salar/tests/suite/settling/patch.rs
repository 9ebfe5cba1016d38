//! `file.patch`, with the system's `patch`.

use serde_json::json;
use similar::TextDiff;

use super::{Sample, TextFile, pick, samples, settle};
use crate::scratch::Scratch;

#[test]
fn a_patch_is_applied_once_to_a_file_that_repeats_itself() {
    let patches = Scratch::new();
    let all = samples(60, |rng| {
        let stanza = ["server {", "  listen 80", "  root /srv", "}", ""];
        let old: Vec<_> = stanza.repeat(rng.usize(1..4)).into_iter().map(String::from).collect();
        let mut new = old.clone();
        let place = rng.usize(..old.len());
        if rng.bool() {
            new[place] = "  changed".to_owned();
        } else {
            new.insert(place, "  added".to_owned());
        }
        let [before, after] = [&old, &new].map(|lines| lines.join("\n") + "\n");
        let diff = TextDiff::from_lines(&before, &after);
        let patch =
            diff.unified_diff().context_radius(pick(rng, &[0, 1, 3])).header("a", "b").to_string();
        let name = format!("root/{}", rng.u64(..));
        patches.write(&format!("{name}.patch"), &patch).write(&format!("{name}.wanted"), &after);
        let arguments = json!({ "source": patches.path(&format!("{name}.patch")) });
        Sample { file: TextFile::plain(old), state: "file.patch", arguments }
    });
    for settled in settle(all) {
        let wanted = std::fs::read(settled.sample.text("source").replace(".patch", ".wanted"));
        settled.check(settled.after == wanted.unwrap(), "the file is what the patch makes of it");
    }
}
