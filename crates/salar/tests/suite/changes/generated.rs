//! Generated trees on generated folders, and runs that are killed.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::{assert_is, history, picture, undo};
use crate::scratch::{SALAR, Scratch};

const NAMES: [&str; 4] = ["a", "b.conf", "c d", "é"];
const CONTENTS: [&[u8]; 5] = [b"", b"one\ntwo\n", b"key = 1\r\n#off\r\n", b"\0\xff\xfe", b"one"];

struct Generator {
    rng: Rng,
    is_root: bool,
}

impl Generator {
    fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), is_root: salar_host::Host::new().uid() == 0 }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    /// There are few paths, so that states often meet each other and what is there.
    fn path(&mut self) -> String {
        let depth = self.pick(&[1, 1, 2, 2, 2, 3]);
        (0..depth).map(|_| self.pick(&NAMES)).collect::<Vec<_>>().join("/")
    }

    fn fill(&mut self, scratch: &Scratch) {
        for _ in 0..40 {
            let (path, other) = (scratch.path("root").join(self.path()), self.path());
            let kind = self.rng.u8(..10);
            let made = match kind {
                0..=3 => fs::create_dir(&path),
                4..=7 => {
                    fs::File::create_new(&path).and_then(|_| fs::write(&path, self.pick(&CONTENTS)))
                }
                8 => symlink(other, &path),
                _ => fs::hard_link(scratch.path("root").join(other), &path),
            };
            if made.is_err() {
                continue;
            }
            if self.is_root && self.rng.bool() {
                lchown(&path, Some(self.rng.u32(..3)), Some(self.pick(&[0, 1, 4321]))).unwrap();
            }
            if kind < 8 {
                let mode = self.pick(if kind < 4 {
                    &[0o755, 0o700, 0o2775]
                } else {
                    &[0o644, 0o600, 0o4755]
                });
                fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
            }
            if kind < 8 && self.rng.bool() {
                let flags = rustix::fs::XattrFlags::empty();
                rustix::fs::setxattr(&path, "user.note", self.pick(&CONTENTS), flags).unwrap();
            }
        }
    }

    fn state(&mut self) -> String {
        let (other, mode) = (format!("@ROOT@/{}", self.path()), self.pick(&[640, 700, 755]));
        let owner = if self.is_root { self.pick(&["", "user: daemon", "group: bin"]) } else { "" };
        let (function, arguments) = match self.rng.u8(..17) {
            0 | 1 => {
                ("managed", format!("contents: new {mode}, makedirs: True, mode: {mode}, {owner}"))
            }
            2 => ("managed", format!("replace: False, mode: {mode}, {owner}")),
            3 => ("managed", "contents: over, follow_symlinks: False".into()),
            4 => ("directory", format!("makedirs: True, force: True, mode: {}, {owner}", mode | 1)),
            5 => ("directory", format!("dir_mode: 750, file_mode: 640, recurse: [mode], {owner}")),
            6 => ("directory", "clean: True".into()),
            7 | 8 => ("absent", String::new()),
            9 => ("symlink", format!("target: {other}, force: True, makedirs: True, {owner}")),
            10 => ("hardlink", format!("target: {other}, force: True")),
            11 => ("append", "text: more".into()),
            12 => ("replace", "pattern: one, repl: three".into()),
            13 => ("rename", format!("source: {other}, force: True, makedirs: True")),
            14 => ("copy", format!("source: {other}, force: True, preserve: True")),
            15 => ("recurse", format!("source: 'salt://site', clean: {}", self.rng.bool())),
            _ => ("touch", "makedirs: True".into()),
        };
        format!("{{file.{function}: [name: '@ROOT@/{}', {arguments}]}}", self.path())
            .replace(", ]", "]")
    }

    /// Returns a filled folder, with a tree of this many states.
    fn scratch(&mut self, states: usize) -> Scratch {
        let mut tree = String::new();
        (0..states).for_each(|it| writeln!(tree, "s{it}: {}", self.state()).unwrap());
        let scratch = Scratch::with_main(&tree);
        scratch.write("states/site/a", "served").write("states/site/é/b.conf", "deeper");
        self.fill(&scratch);
        scratch
    }
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    let first = std::env::var("SALAR_SEED").map_or(0, |it| it.parse().unwrap());
    first..first + std::env::var("SALAR_SEEDS").map_or(count, |it| it.parse().unwrap())
}

#[test]
fn an_undo_brings_everything_back_and_can_be_undone() {
    let mut changed = 0;
    for seed in seeds(120) {
        let scratch = Generator::new(seed).scratch(if seed % 4 == 2 { 40 } else { 12 });
        let before = picture(&scratch);
        let applied = scratch.salar("apply -c conf main");
        let after = picture(&scratch);
        assert_ne!(applied.status, Some(101), "seed {seed}: {applied:?}");
        if after == before {
            continue;
        }
        changed += 1;
        let tree = scratch.read("states/main.sls");
        let planned = undo(&scratch, "--dry-run");
        assert_is(&scratch, &after, "a dry run changes nothing");
        for wanted in [&before, &after, &before] {
            let run = history(&scratch, "")[0]["run"].to_string();
            let undone = undo(&scratch, &run);
            let context =
                format!("seed {seed}, run {run}\n{tree}{}{}", undone.stdout, undone.stderr);
            assert_is(&scratch, wanted, &context);
            assert_eq!((planned.status, undone.status), (Some(0), Some(0)), "{context}");
        }
    }
    assert!(changed * 10 > seeds(120).count() * 9);
}

/// Kills a command once it has begun a run's log and some time has passed. Tells whether it still ran.
fn kill_during(scratch: &Scratch, line: &str, log: &str, delay: Duration) -> bool {
    let mut child =
        scratch.command(SALAR, line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let log = super::history_folder(scratch).join(log);
    while !log.exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

/// Goes on with new seeds until 200 kills have hit a run that was changing the folder.
fn after_kills(is_in_undo: bool) {
    let (mut kills, mut span) = (0, Duration::from_millis(20));
    for seed in seeds(5000) {
        let mut generator = Generator::new(seed);
        let scratch = generator.scratch(40);
        let (before, delay) = (picture(&scratch), span.mul_f64(generator.rng.f64()));
        let (mut start, started) = (before.clone(), Instant::now());
        let was_running = if is_in_undo {
            scratch.salar("apply -c conf main");
            start = picture(&scratch);
            kill_during(&scratch, "undo -c conf --yes", "2.run", delay)
        } else {
            kill_during(&scratch, "apply -c conf main", "1.run", delay)
        };
        // The delays follow the speed of the machine.
        span = span.mul_f64(if was_running { 1.02 } else { 0.9 }).min(started.elapsed() * 10);
        let now = picture(&scratch);
        if !was_running || now == start || now == before {
            continue;
        }
        let undone = undo(&scratch, "");
        let context = format!(
            "seed {seed}\n{}{}{}",
            scratch.read("states/main.sls"),
            undone.stdout,
            undone.stderr
        );
        assert_is(&scratch, &before, &context);
        assert_eq!(undone.status, Some(0), "{context}");
        kills += 1;
        if kills == 200 {
            return;
        }
    }
    panic!("only {kills} kills have hit");
}

#[test]
fn an_apply_that_is_killed_is_undone() {
    after_kills(false);
}

#[test]
fn an_undo_that_is_killed_is_completed() {
    after_kills(true);
}
