//! A thousand light minions sign in and fetch their pillar, with and without encrypted values.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::Swarm;
use crate::Result;
use crate::rig::{Make, Rig};

const MINIONS: usize = 1000;
const VALUES: usize = 20;
/// What each value of the pillar says.
pub const VALUE: &str = "correct horse battery staple";
/// How long the next pillar may take.
const PATIENCE: Duration = Duration::from_secs(60);

/// A folder of keys, whose agent ends when this is dropped.
struct Keys(tempfile::TempDir);

impl Keys {
    fn new() -> Result<Self> {
        let keys = Self(tempfile::tempdir()?);
        keys.shell("chmod 700 \"$GNUPGHOME\"; gpg --batch --passphrase '' --quick-generate-key bench future-default")?;
        Ok(keys)
    }

    fn shell(&self, script: &str) -> Result<String> {
        let output = Command::new("sh")
            .args(["-ec", script, VALUE])
            .env("GNUPGHOME", self.0.path())
            .output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    fn encrypted_value(&self) -> Result<String> {
        self.shell("printf %s \"$0\" | gpg --batch --armor --encrypt --recipient bench")
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        // It may never have started.
        let _ = self.shell("gpgconf --kill gpg-agent");
    }
}

/// Returns how long the pillars took, and the master's CPU time for the sign-ins and the pillars.
fn fetch(make: Make, keys: &Keys, pillar: &str) -> Result<(Duration, Duration)> {
    let rig = Rig::new(make, &format!("gpg_keydir: {}\n", keys.0.path().display()))?;
    let mut swarm = Swarm::sign_in(rig, MINIONS)?;
    // The pillar comes only now, so that nothing has been decrypted for an earlier request.
    swarm.rig.write("pillar/top.sls", "base: {'*': [site]}")?;
    swarm.rig.write("pillar/site.sls", pillar)?;
    let started = Instant::now();
    swarm.inputs.iter_mut().try_for_each(|input| input.write_all(b"\n"))?;
    let news = swarm.news.get_mut().map_err(|_| "a thread failed")?;
    (0..MINIONS).try_for_each(|_| news.recv_timeout(PATIENCE).map(drop))?;
    Ok((started.elapsed(), swarm.master.cpu_time()? - swarm.cpu_at_start))
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    if super::allow(MINIONS)? < MINIONS {
        return Err("the master needs more open files; raise `ulimit -Hn`".into());
    }
    let keys = Keys::new()?;
    let pillar = |header: &str, value: &dyn Fn() -> Result<String>| {
        let lines = (0..VALUES).map(|number| Ok(format!("value{number}: {:?}\n", value()?)));
        Result::Ok(format!(
            "{header}name: {{{{ grains.id }}}}\n{}",
            lines.collect::<Result<String>>()?
        ))
    };
    let plain = pillar("", &|| Ok(VALUE.into()))?;
    let encrypted = pillar("#!jinja|yaml|gpg\n", &|| keys.encrypted_value())?;
    writeln!(out, "| 1,000 minions | Salt | salar | times faster |\n|---|--:|--:|--:|")?;
    let mut row = |work: &str, pillar: &str, pick: fn((Duration, Duration)) -> Duration| {
        let salar = pick(fetch(Make::Salar(salar), &keys, pillar)?);
        let salt = pick(fetch(Make::Salt(salt_call), &keys, pillar)?);
        Result::Ok(writeln!(
            out,
            "| {work} | {salt:.1?} | {salar:.1?} | {:.1} |",
            salt.div_duration_f64(salar)
        )?)
    };
    row("sign in and fetch pillar, in the master's CPU time", &plain, |(_, cpu)| cpu)?;
    row("fetch pillar with the same 20 gpg values", &encrypted, |(time, _)| time)
}
