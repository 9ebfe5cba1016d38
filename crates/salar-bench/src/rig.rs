//! A master and its minions on loopback, of Salt's make or of salar's.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::Result;

#[derive(Clone, Copy)]
pub enum Make<'a> {
    /// The binary.
    Salar(&'a Path),
    /// The path of `salt-call`.
    Salt(&'a Path),
}

/// A process and all that it starts, which end when this is dropped.
pub struct Daemon(Child);

impl Daemon {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Ok(Self(command.process_group(0).spawn()?))
    }

    pub fn pipes(&mut self) -> Option<(ChildStdin, ChildStdout)> {
        self.0.stdin.take().zip(self.0.stdout.take())
    }

    /// Long enough after its last job for it to have given back what it can.
    pub fn memory_at_rest(&self) -> Result<f64> {
        std::thread::sleep(Duration::from_secs(6));
        self.memory()
    }

    /// Returns the folder in `/proc` and the fields of `stat`, from the state on, of each process in its
    /// group and each of its children.
    fn family(&self) -> Result<Vec<(PathBuf, Vec<u64>)>> {
        let own = u64::from(self.0.id());
        let of = |process: PathBuf| {
            let stat = fs::read_to_string(process.join("stat")).ok()?;
            let fields: Vec<_> =
                stat.rsplit_once(") ")?.1.split(' ').map(|it| it.parse().unwrap_or(0)).collect();
            fields.get(1..3)?.contains(&own).then_some((process, fields))
        };
        Ok(fs::read_dir("/proc")?.flatten().filter_map(|entry| of(entry.path())).collect())
    }

    /// Returns the proportional set size of its processes, in MiB.
    pub fn memory(&self) -> Result<f64> {
        let of = |(process, _): (PathBuf, _)| {
            let totals = fs::read_to_string(process.join("smaps_rollup")).ok()?;
            totals.lines().find_map(|line| {
                line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse::<f64>().ok()
            })
        };
        Ok(self.family()?.into_iter().filter_map(of).sum::<f64>() / 1024.0)
    }

    /// Returns the CPU time of its processes so far, with that of their children that have ended.
    pub fn cpu_time(&self) -> Result<Duration> {
        let hundredths =
            self.family()?.iter().flat_map(|(_, it)| it.iter().skip(11).take(4)).sum::<u64>();
        Ok(Duration::from_millis(10 * hundredths))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let group = format!("-{}", self.0.id());
        // Nothing can be done if either fails.
        let _ = Command::new("bash").args(["-c", r#"kill -KILL -- "$0""#, &group]).status();
        let _ = self.0.wait();
    }
}

/// A port that nothing listens on, below those that the system gives to clients.
pub fn free_port(after: u16) -> Result<u16> {
    Ok((after + 1..32_000)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .ok_or("no port is free")?)
}

/// Its folder has `states/`, `pillar/`, and one for each daemon.
pub struct Rig<'a> {
    make: Make<'a>,
    pub port: u16,
    folder: TempDir,
}

impl<'a> Rig<'a> {
    /// `settings` are added to the master's. Nothing runs yet.
    pub fn new(make: Make<'a>, settings: &str) -> Result<Self> {
        let publish = free_port(25_000 + (std::process::id() % 5000) as u16)?;
        let rig = Self { make, port: free_port(publish)?, folder: tempfile::tempdir()? };
        let (base, port) = (rig.folder.path().display(), rig.port);
        let own = format!(
            "interface: 127.0.0.1\npublish_port: {publish}\nret_port: {port}\nauto_accept: True\nworker_threads: 3\n\
             file_roots: {{base: [{base}/states]}}\npillar_roots: {{base: [{base}/pillar]}}\n{settings}"
        );
        rig.configure("master", "master", &own)?;
        Ok(rig)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        fs::create_dir_all(self.path(name).parent().ok_or("no folder")?)?;
        Ok(fs::write(self.path(name), text)?)
    }

    fn configure(&self, name: &str, file: &str, settings: &str) -> Result<()> {
        let user = String::from_utf8(Command::new("id").arg("-un").output()?.stdout)?;
        let root = self.path(name);
        let common = format!(
            "root_dir: {}\nsock_dir: /sock\nenable_fqdns_grains: False\nuser: {user}",
            root.display()
        );
        self.write(&format!("{name}/etc/{file}"), &(common + settings))
    }

    /// `program` is one of Salt's names, and `name` the folder whose configuration it reads.
    pub fn command(&self, program: &str, name: &str) -> Command {
        let mut command = match self.make {
            Make::Salar(salar) => Command::new(salar),
            Make::Salt(salt_call) => Command::new(salt_call.with_file_name(program)),
        };
        if let Make::Salar(_) = self.make {
            command.arg(program.strip_prefix("salt-").unwrap_or("exec"));
        }
        command.arg("-c").arg(self.path(name).join("etc"));
        command
    }

    /// Each of salar's daemons runs a copy of its own, so that no page counts as shared.
    pub fn start(&self, program: &str, name: &str) -> Result<Daemon> {
        let mut command = self.command(program, name);
        if let Make::Salar(salar) = self.make {
            let copy = self.path(name).join("salar");
            fs::copy(salar, &copy)?;
            let words: Vec<_> = command.get_args().map(ToOwned::to_owned).collect();
            command = Command::new(copy);
            command.args(words);
        }
        let log = File::create(self.path(name).join(format!("{program}.log")))?;
        Daemon::spawn(command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log))
    }

    /// Returns once it answers.
    pub fn start_minion(&self, id: &str, settings: &str) -> Result<Daemon> {
        let own = format!(
            "id: {id}\nmaster: 127.0.0.1\nmaster_port: {}\nacceptance_wait_time: 1\n{settings}",
            self.port
        );
        self.configure(id, "minion", &own)?;
        let minion = self.start("salt-minion", id)?;
        until("the minion answers", || self.answers(id)).map(|()| minion)
    }

    pub fn answers(&self, id: &str) -> Result<bool> {
        // `salt` exits with 0 when its master is not up yet.
        let said = self.exec(&["-t", "2", "--out=txt", id, "test.ping"]).output()?.stdout;
        Ok(said.ends_with(b": True\n"))
    }

    pub fn exec(&self, words: &[&str]) -> Command {
        let mut command = self.command("salt", "master");
        command.args(words);
        command
    }
}

pub fn until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        if started.elapsed() > Duration::from_secs(180) {
            return Err(format!("gave up waiting until {what}").into());
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}
