//! The editors of the system's own files.

mod cron;
mod fstab;
mod keys;
mod names;
mod sysctl;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::files::BOM;
use super::{Rng, Sample, Settled, TextFile, settle_in};
use crate::scratch::{CONFIGURATION, Scratch};

const SAMPLES: u64 = 200;

/// Makes a file with comments. It has no byte order mark, which the system's programs do not read.
fn system_file(rng: &mut Rng, lines: Vec<String>) -> TextFile {
    loop {
        let file = TextFile::with_comments(rng, lines.clone());
        if !file.bytes().starts_with(BOM) {
            return file;
        }
    }
}

/// Settles states that have no argument for their file. The settings and a stand-in for `crontab`
/// name a link, which a guard points at each sample's file in its turn, in a dry run too.
fn settle_through_link(mut samples: Vec<Sample>) -> Vec<Settled> {
    let scratch = Scratch::new();
    let settings = "hosts.file: @BASE@/link\naliases.file: @BASE@/link\n";
    scratch.write("conf/minion", &format!("{CONFIGURATION}{settings}"));
    let crontab = "case $* in *-l) exec cat @BASE@/link ;; *) exec cat >@BASE@/link ;; esac";
    for (name, script) in [("bin/crontab", crontab), ("bin/newaliases", "")] {
        scratch.write(name, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    for sample in &mut samples {
        sample.arguments["onlyif"] = "ln -sfn @FILE@ @BASE@/link".into();
    }
    settle_in(scratch, samples)
}

/// Returns the words of a line, up to its comment.
fn fields(line: &str) -> Vec<&str> {
    line.split('#').next().unwrap_or_default().split_ascii_whitespace().collect()
}
