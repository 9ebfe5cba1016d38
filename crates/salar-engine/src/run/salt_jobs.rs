//! Keeps salar's runs and Salt's apart. Salt has no lock: it lists each job in a file of its `proc`
//! folder, and refuses a state run while such a file names a living process.

use std::path::PathBuf;

use salar_data::{Result, map, pack, time};
use salar_host::{Command, Conversation, Host, OwnFiles, Process};

/// The name of salar's own entry.
const ENTRY: &str = "salar";

/// Returns the process of a state run of Salt's that is under way.
pub(super) fn state_run(host: &Host, folders: &[PathBuf]) -> Option<u32> {
    let entries = folders.iter().flat_map(|folder| host.read_dir(folder).unwrap_or_default());
    entries.filter(|entry| entry.name() != ENTRY).find_map(|entry| {
        let job = pack::decode(&host.read(&entry.path).ok()??).ok()?;
        let functions = job.get("fun")?.one_or_many();
        let pid = u32::try_from(job.get("pid")?.as_int()?).ok()?;
        // An entry outlasts a job that was killed, whose id another process may have by now.
        let line = host.read_lossy(format!("/proc/{pid}/cmdline")).ok()??;
        let is_alive =
            Process::find(pid).is_some() && line.contains("salt") && pid != std::process::id();
        (is_alive && functions.iter().any(|name| name.to_str().starts_with("state.")))
            .then_some(pid)
    })
}

/// An entry in Salt's list of jobs, which stays until it is dropped.
pub(super) struct Entry {
    file: OwnFiles,
    /// Salt believes only an entry whose process has `salt` in its command line. This one ends when
    /// salar does, however that happens.
    _process: Conversation,
}

impl Entry {
    /// Lists a state run in a folder of Salt's.
    pub(super) fn add(host: &Host, folder: PathBuf) -> Result<Self> {
        let process = host.converse(&Command::shell("read _").arg("salar-keeps-salt-out"))?;
        let jid = time::strftime(&time::now_utc(), "%Y%m%d%H%M%S%f")?;
        let job = map! { "fun" => "state.apply", "jid" => jid, "pid" => process.id() };
        let file = OwnFiles::new(host, folder.join(ENTRY));
        file.write_transient(file.root(), &pack::encode(&job.into())?)?;
        Ok(Self { file, _process: process })
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // Salt removes an entry whose process has ended.
        let _ = self.file.remove(self.file.root());
    }
}
