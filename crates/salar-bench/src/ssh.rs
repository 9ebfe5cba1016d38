//! 100 files over SSH, beside salt-ssh and a bare login, on the sshd of a Debian container of the lab.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::container::{Container, incus};
use crate::measure::Cost;
use crate::rig::{Make, Rig, until};

const FILES: usize = 100;
const ROUNDS: usize = 31;

/// The command, in the network of the lab's containers.
fn in_lab(command: &Command) -> Result<Command> {
    let mut entering = Command::new("nsenter");
    entering.arg(format!("--net={}", std::env::var("LAB_INCUS_NETNS")?));
    entering.arg(command.get_program()).args(command.get_args());
    Ok(entering)
}

/// Lets `key` in. Gives the address and the host's key.
fn admit(Container(name): &Container, key: &Path) -> Result<(String, String)> {
    let mut generate = Command::new("ssh-keygen");
    generate.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(key);
    Cost::of(generate)?;
    let (public, place) = (format!("{}.pub", key.display()), "root/.ssh/authorized_keys");
    incus(&["file", "push", "--create-dirs", &public, &format!("{name}/{place}")])?;
    let ask = |script: &str| -> Result<String> {
        let said = Command::new("incus").args(["exec", name, "--", "sh", "-c", script]).output()?;
        Ok(String::from_utf8(said.stdout)?.trim().into())
    };
    let address = || ask("ip -4 -o address show eth0 | awk -F '[ /]+' '{print $4}'");
    until("the container has an address", || Ok(!address()?.is_empty()))?;
    Ok((address()?, ask("cat /etc/ssh/ssh_host_ed25519_key.pub")?))
}

/// Each file has a source of its own, and every other one is a template that reads pillar.
fn write_tree(rig: &Rig) -> Result<()> {
    rig.write("pillar/top.sls", "base: {'*': [site]}")?;
    rig.write("pillar/site.sls", "port: 8080")?;
    rig.write("states/top.sls", "base: {'*': [files]}")?;
    let mut states = String::new();
    for number in 0..FILES {
        let text =
            format!("port = {{{{ pillar.port }}}}\n{}", format!("key{number} = on\n").repeat(40));
        rig.write(&format!("states/files/{number}.conf"), &text)?;
        let template = if number % 2 == 0 { ", template: jinja" } else { "" };
        states += &format!(
            "/etc/bench/{number}.conf: {{file.managed: [source: 'salt://files/{number}.conf', makedirs: true, mode: '0644'{template}]}}\n"
        );
    }
    rig.write("states/files/init.sls", &states)
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let (container, folder) = (Container::boot("debian")?, tempfile::tempdir()?);
    let (key, known) = (folder.path().join("key"), folder.path().join("known_hosts"));
    let (address, host_key) = admit(&container, &key)?;
    std::fs::write(&known, format!("{address} {host_key}\n"))?;
    let prepare = |make, own: &str| -> Result<Rig> {
        let settings =
            format!("known_hosts_file: {}\nssh_priv: {}\n{own}", known.display(), key.display());
        let rig = Rig::new(make, &settings)?;
        rig.write("master/etc/roster", &format!("box: {{host: {address}, user: root}}"))?;
        write_tree(&rig).map(|()| rig)
    };
    let theirs = prepare(Make::Salt(salt_call), "ssh_log_file: /ssh.log\n")?;
    let ours = prepare(Make::Salar(salar), "")?;
    let apply = |rig: &Rig| in_lab(rig.command("salt-ssh", "master").args(["box", "state.apply"]));
    Cost::of(apply(&theirs)?)?;
    for rig in [&ours, &theirs] {
        let report = String::from_utf8(apply(rig)?.output()?.stdout)?;
        if !report.contains(&format!("Succeeded: {FILES}\n")) {
            return Err(format!("not every file was found right:\n{report}").into());
        }
    }

    let mut login = Command::new("ssh");
    login.arg("-i").arg(&key).arg(format!("-oUserKnownHostsFile={}", known.display()));
    login.args(["-l", "root", &address, "true"]);
    let (kept, floor) =
        Cost::in_turns(ROUNDS, || Cost::of(apply(&ours)?), || Cost::of(in_lab(&login)?))?;
    let floor = floor.time;
    let sent = Cost::over(5, || {
        incus(&["exec", &container.0, "--", "rm", "-r", "/var/lib/salar"])?;
        Cost::of(apply(&ours)?)
    })?;
    let salt = Cost::over(3, || Cost::of(apply(&theirs)?))?.time;
    writeln!(
        out,
        "| {FILES} files over SSH, nothing to change | salt-ssh | salar | times faster | `ssh HOST true` | times that |\n|---|--:|--:|--:|--:|--:|"
    )?;
    for (work, time) in
        [("the binary is there", kept.time), ("the binary is sent first", sent.time)]
    {
        let (faster, slower) = (salt.div_duration_f64(time), time.div_duration_f64(floor));
        writeln!(
            out,
            "| {work} | {salt:.1?} | {time:.0?} | {faster:.0} | {floor:.0?} | {slower:.2} |"
        )?;
    }
    Ok(())
}
