//! A state does not act on a misreading of its tree.

mod arguments;
mod guards;
mod names;
mod typed_text;

use crate::scratch::{Ran, Scratch};

const APPLY: &str = "--out json state.apply main";

/// A tree of one state, `it`, which makes `root/ran` if it runs. `more` starts on line 4.
fn touching(more: &str) -> Scratch {
    Scratch::with_main(&format!("it:\n  cmd.run:\n    - name: touch @ROOT@/ran\n    - {more}\n"))
}

fn has_run(scratch: &Scratch) -> bool {
    scratch.path("root/ran").exists()
}

/// The run fails with nothing changed, and `check` names the cause and the line.
#[track_caller]
fn is_refused(scratch: &Scratch, cause: &str, line: usize) -> Ran {
    let before = std::fs::read_dir(scratch.path("root")).unwrap().count();
    let ran = scratch.call(APPLY);
    ran.exits(1).says(cause);
    assert_eq!(std::fs::read_dir(scratch.path("root")).unwrap().count(), before, "{ran:?}");
    scratch.salar("check -c conf main").exits(1).says(cause).says(&format!("main.sls:{line}:"));
    ran
}
