//! `salar impact` for a thousand minions, beside Salt compiling both revisions for each.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::local::Contender;
use crate::measure::Cost;
use crate::{Result, tree};

const MINIONS: usize = 1000;
const STATES: usize = 100;

fn git(base: &Path, words: &str) -> Result<Cost> {
    let mut command = Command::new("git");
    command
        .args(["-c", "user.name=bench", "-c", "user.email=bench@example.org"])
        .args(words.split(' '))
        .current_dir(base);
    Cost::of(command)
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let base = folder.path();
    tree::write(base, STATES)?;
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 1 };
    let own: serde_json::Value = serde_json::from_slice(
        &ours.command(base, "grains.items").arg("--out=json").output()?.stdout,
    )?;
    let minions: serde_json::Map<_, _> =
        (0..MINIONS).map(|it| (format!("web{it}"), own["local"].clone())).collect();
    fs::write(base.join("grains.json"), serde_json::to_vec(&minions)?)?;
    ["init -q", "add states pillar", "commit -qm tree"]
        .into_iter()
        .try_for_each(|it| git(base, it).map(drop))?;
    let theirs = Contender { program: salt_call, subcommand: None, runs: 5 };
    let old = theirs.repeat(base, "state.show_lowstate")?;
    // Every SLS changes, so no work can be skipped.
    for entry in fs::read_dir(base.join("states/apps"))?.flatten() {
        let id = entry.file_name().to_string_lossy().replace('.', "-");
        writeln!(fs::File::options().append(true).open(entry.path())?, "\nnew-{id}: test.nop")?;
    }
    let new = theirs.repeat(base, "state.show_lowstate")?;
    let impact = || {
        let mut command = Command::new(salar);
        command
            .args(["impact", "--grains", "grains.json"])
            .current_dir(base)
            .env("XDG_CACHE_HOME", base);
        command
    };
    let said = String::from_utf8(impact().output()?.stdout)?;
    if !said.ends_with(&format!("differs for {MINIONS} of {MINIONS} minions.\n")) {
        return Err(format!("salar has said: {said}").into());
    }
    let (ours, theirs) =
        (Cost::over(5, || Cost::of(impact()))?, (old.time + new.time) * MINIONS as u32);
    writeln!(
        out,
        "| {STATES} states, two revisions | Salt | salar | times faster |\n|---|--:|--:|--:|"
    )?;
    Ok(writeln!(
        out,
        "| {MINIONS} minions | {theirs:.0?} | {ours} | {:.0} |",
        theirs.div_duration_f64(ours.time)
    )?)
}
