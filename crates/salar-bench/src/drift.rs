//! `salar watch` beside mgmt, on files that are edited behind their backs.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;
use crate::rig::{Daemon, until};

const FILES: usize = 100;
const EDITS: usize = 1000;
/// An edit that has lasted this long counts as missed.
const PATIENCE: Duration = Duration::from_secs(2);
const RIGHT: &str = "right\n";

struct Contender {
    name: &'static str,
    files: Vec<PathBuf>,
    daemon: Daemon,
    delays: Vec<Duration>,
}

fn is_right(file: &Path) -> bool {
    fs::read(file).is_ok_and(|it| it == RIGHT.as_bytes())
}

impl Contender {
    /// Writes `source`, with one `declaration` for each file, and starts the program that reads it.
    fn start(
        name: &'static str,
        mut command: Command,
        source: &Path,
        declaration: fn(&Path) -> String,
    ) -> Result<Self> {
        let folder = source.parent().ok_or("no folder")?.with_file_name(format!("{name}-files"));
        let files: Vec<_> = (0..FILES).map(|it| folder.join(it.to_string())).collect();
        fs::create_dir_all(&folder)?;
        fs::create_dir_all(source.parent().ok_or("no folder")?)?;
        fs::write(source, files.iter().map(|it| declaration(it)).collect::<String>())?;
        let daemon = Daemon::spawn(
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()),
        )?;
        until(&format!("{name} has made its files"), || Ok(files.iter().all(|it| is_right(it))))?;
        Ok(Self { name, files, daemon, delays: Vec::new() })
    }

    fn edit(&mut self, number: usize) -> Result<()> {
        let file = &self.files[number % FILES];
        // An append is one event, so neither program can repair half an edit.
        fs::File::options().append(true).open(file)?.write_all(b"wrong\n")?;
        let started = Instant::now();
        while !is_right(file) && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(50));
        }
        self.delays.push(started.elapsed());
        // What the program does after the repair must not fall on the next edit.
        std::thread::sleep(Duration::from_millis(25));
        Ok(())
    }
}

pub fn compare(salar: &Path, out: &mut impl Write) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (base, mut ours) = (folder.path(), Command::new(salar));
    ours.args(["watch", "files", "-C"]).arg(base).env("XDG_CACHE_HOME", base);
    let mut theirs = Command::new(std::env::var("LAB_MGMT")?);
    theirs.args(["run", "--no-network", "--no-pgp", "--prefix"]).arg(base.join("mgmt-state"));
    theirs.arg("lang").arg(base.join("mcl/main.mcl")).current_dir(base);
    let mut both = [
        Contender::start("mgmt", theirs, &base.join("mcl/main.mcl"), |file| {
            format!("file {file:?} {{\n  content => {RIGHT:?},\n  state => \"exists\",\n}}\n")
        })?,
        Contender::start("salar", ours, &base.join("salt/files.sls"), |file| {
            format!("{file:?}: {{file.managed: [contents: {RIGHT:?}]}}\n")
        })?,
    ];
    std::thread::sleep(Duration::from_secs(3));
    (0..EDITS).try_for_each(|number| both.iter_mut().try_for_each(|it| it.edit(number)))?;

    writeln!(
        out,
        "| {EDITS} edits of {FILES} files | repaired | median delay | 99th percentile | memory |"
    )?;
    writeln!(out, "|---|--:|--:|--:|--:|")?;
    for Contender { name, daemon, delays, .. } in &mut both {
        delays.sort();
        let (median, high) = (delays[EDITS / 2], delays[EDITS * 99 / 100]);
        let (repaired, memory) =
            (delays.partition_point(|it| *it < PATIENCE), daemon.memory_at_rest()?);
        writeln!(out, "| {name} | {repaired} | {median:.2?} | {high:.1?} | {memory:.1} MiB |")?;
    }
    Ok(())
}
