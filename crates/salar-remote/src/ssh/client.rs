//! The `ssh` process.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Context, Result, bail, error, limits};

use super::{Settings, Ssh, askpass};
use crate::Process;

/// The outcome of a command line. `ssh` gives 255 for a failure of its own.
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A running `ssh` process.
struct Client {
    child: Child,
    _secrets: File,
}

impl Client {
    fn end(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.end();
    }
}

/// Quotes a path as the value of an option, which `ssh` splits at spaces and expands at `%`.
fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}

impl Settings {
    /// Returns the options for `ssh`. Of two values for an option, `ssh` takes the first.
    fn options(&self) -> Vec<String> {
        let mut options = self.ssh_options.clone();
        let mut add = |name: &str, value: Option<String>| {
            options.extend(value.map(|value| format!("{name}={value}")))
        };
        let when = |condition: bool, value: &str| condition.then(|| value.to_owned());
        add("Port", self.port.map(|port| port.to_string()));
        let key = self.key.as_deref().filter(|key| *key != "agent-forwarding");
        add("IdentityFile", key.map(quoted));
        add("IdentitiesOnly", when(self.identities_only, "yes"));
        add("StrictHostKeyChecking", when(self.ignore_host_keys || self.no_host_keys, "no"));
        add("UserKnownHostsFile", when(self.no_host_keys, "/dev/null"));
        add("UserKnownHostsFile", self.known_hosts_file.as_deref().map(quoted));
        add("ConnectTimeout", Some(self.timeout.as_secs_f64().ceil().min(1e6).to_string()));
        let interval = if self.keepalive { self.keepalive_interval } else { 0 };
        add("ServerAliveInterval", Some(interval.to_string()));
        add("ServerAliveCountMax", Some(self.keepalive_count_max.to_string()));
        // With no password to give, each attempt would count as a wrong one.
        for method in ["PasswordAuthentication", "KbdInteractiveAuthentication"] {
            add(method, when(self.passwd.is_none(), "no"));
        }
        // The process is killed when the run ends, so others must not depend on it.
        let fixed = ["NumberOfPasswordPrompts=1", "ControlMaster=no", "RemoteCommand=none"];
        options.extend(fixed.map(String::from));
        options
    }
}

impl Ssh {
    fn spawn(&self, line: &str, stdin: Stdio) -> Result<Client> {
        let (settings, mut ssh) = (&self.settings, Command::new("ssh"));
        ssh.args(settings.options().iter().flat_map(|option| ["-o", option]));
        ssh.args(settings.config_file.iter().flat_map(|file| ["-F", file]));
        ssh.args(settings.user.iter().flat_map(|user| ["-l", user]));
        let forwards = settings.remote_port_forwards.iter().flat_map(|all| all.split(','));
        ssh.args(forwards.flat_map(|forward| ["-R", forward]));
        ssh.args(["-T", "--", settings.host.trim_matches(['[', ']']), line]);
        // A proxy command would inherit them.
        ssh.env_remove("SALAR_SSH_PASSWD").env_remove("SALAR_SSH_PRIV_PASSWD");
        let [password, passphrase] =
            [&settings.passwd, &settings.priv_passwd].map(|it| it.as_deref().unwrap_or_default());
        let _secrets = askpass::offer(&mut ssh, password, passphrase)?;
        let child = ssh.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.context(|| "cannot run `ssh`");
        Ok(Client { child: child.map_err(|it| it.hint("install OpenSSH's client"))?, _secrets })
    }

    /// Starts a command line in the login shell.
    pub(super) fn start(&self, line: &str) -> Result<Process> {
        let mut client = self.spawn(line, Stdio::piped())?;
        let Child { stdin, stdout, stderr, .. } = &mut client.child;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (stdin.take(), stdout.take(), stderr.take())
        else {
            bail!("`ssh` has no pipes");
        };
        let client = Mutex::new(client);
        Ok(Process {
            stdin: Box::new(stdin),
            stdout: Box::new(stdout),
            stderr: Box::new(stderr),
            abort: Arc::new(move || client.lock().end()),
        })
    }

    /// Runs a command line in the login shell, with no agent and no sudo.
    pub fn run(&self, line: &str) -> Result<Output> {
        let mut client = self.spawn(line, Stdio::null())?;
        let (stdout, stderr) = (client.child.stdout.take(), client.child.stderr.take());
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stderr = std::thread::Builder::new().spawn_scoped(scope, || text(stderr));
            let stderr =
                stderr.context(|| "cannot start a thread").inspect_err(|_| client.end())?;
            let stdout = text(stdout).inspect_err(|_| client.end())?;
            let stderr = stderr.join().map_err(|_| error!("cannot read from `ssh`"))?;
            stderr.map(|stderr| (stdout, stderr))
        })?;
        let status = client.child.wait().context(|| "cannot wait for `ssh`")?;
        Ok(Output { status: status.code().unwrap_or(255), stdout, stderr })
    }
}

fn text(pipe: Option<impl Read>) -> Result<String> {
    let mut bytes = Vec::new();
    let read = pipe.map(|pipe| pipe.take(limits::TEXT as u64 + 1).read_to_end(&mut bytes));
    read.transpose().context(|| "cannot read from `ssh`")?;
    limits::check_text(bytes.len())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
