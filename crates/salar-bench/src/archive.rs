//! `archive.extracted` beside `tar` and `sync`.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::local::Contender;
use crate::measure::Cost;
use crate::tree::Folder;

const FILES: usize = 1000;

pub fn compare(salar: &Path, out: &mut impl Write) -> Result<()> {
    let folder = Folder::new("")?;
    let shell = |script: &str| {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(folder.path());
        Cost::of(command)
    };
    (0..FILES).try_for_each(|n| folder.put(&format!("files/{n}"), &format!("{n}\n").repeat(50)))?;
    folder.main(["@ROOT@: {archive.extracted: [source: 'salt://files.tar']}".into()])?;
    shell("tar -cf states/files.tar files")?;
    // The last result is moved aside, as in `local`, and nothing else is left to be synced.
    let clear = || shell("mv root \"$(mktemp -d -p .)\"; mkdir root; sync");
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 21 };
    let (salar, tar) = Cost::in_turns(
        ours.runs,
        || clear().and_then(|_| Cost::of(ours.command(folder.path(), "state.apply"))),
        || {
            shell("diff -r files root/files")
                .and_then(|_| clear())
                .and_then(|_| shell("tar -C root -xf states/files.tar; sync"))
        },
    )?;
    writeln!(out, "| work | `tar` and `sync` | salar | times that |\n|---|--:|--:|--:|")?;
    let (tar, salar) = (tar.time, salar.time);
    Ok(writeln!(
        out,
        "| an archive of 1,000 small files | {tar:.1?} | {salar:.1?} | {:.2} |",
        salar.div_duration_f64(tar)
    )?)
}
