//! Packages on Fedora, RHEL and their relatives. dnf itself waits for its lock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use salar_data::{Result, Value, error};
use salar_host::{Host, HostMut};

use super::inventory::{Inventory, Versions};
use super::manager::{Manager, Offer, Packages, Pick, Target};
use super::options::{Options, Repositories};
use super::version;
use crate::program::{complaint, stdout, untranslated};

const FORMAT: &str = "--queryformat=%{name} %{epoch} %{version}-%{release} %{arch}\\n";
const ARCHITECTURES: &str =
    "noarch x86_64 x86_64_v2 i386 i486 i586 i686 aarch64 armv7hl ppc64le ppc64 s390x s390 riscv64";

pub struct Dnf;

/// The start of every dnf command.
fn dnf(host: &Host, from: &Repositories) -> Result<Vec<String>> {
    let program = ["dnf", "dnf5"].into_iter().find(|name| host.which(name).is_some());
    let program =
        program.ok_or_else(|| error!("dnf is not installed, and salar does not use yum"))?;
    let mut argv = vec![program.into(), "--quiet".into(), "--assumeyes".into()];
    match from.fromrepo.as_deref().filter(|only| !only.is_empty()) {
        Some(only) => argv.extend(["--disablerepo=*".into(), format!("--enablerepo={only}")]),
        None => {
            argv.extend(from.disablerepo.iter().map(|name| format!("--disablerepo={name}")));
            argv.extend(from.enablerepo.iter().map(|name| format!("--enablerepo={name}")));
        }
    }
    argv.extend(from.disableexcludes.iter().map(|name| {
        format!("--setopt=disable_excludes={}", if &**name == "all" { "*" } else { name })
    }));
    argv.extend(from.setopt.iter().map(|setting| format!("--setopt={setting}")));
    Ok(argv)
}

fn ask(host: &Host, from: &Repositories, words: &[&str]) -> Result<salar_host::Output> {
    host.query(&untranslated(
        dnf(host, from)?.iter().map(String::as_str).chain(words.iter().copied()),
    ))
}

fn repoquery(cx: &Packages, from: &Repositories, words: &[&str]) -> Result<Versions> {
    let output = ask(cx.host, from, &[&["repoquery", FORMAT], words].concat())?;
    Ok(parse(&stdout("dnf repoquery", output)?, &cx.inventory()?.architecture))
}

fn change(
    cx: &Packages,
    host: &HostMut,
    verb: &str,
    operands: Vec<String>,
    how: &Options,
) -> Result<()> {
    let mut argv = dnf(host, &how.repositories)?;
    argv.extend(how.skip_verify.then(|| "--nogpgcheck".into()));
    argv.extend(
        how.install_recommends.map(|wanted| format!("--setopt=install_weak_deps={wanted}")),
    );
    argv.push(verb.into());
    argv.extend(how.downloadonly.then(|| "--downloadonly".into()));
    argv.extend(operands);
    stdout("dnf", host.run(&cx.transaction_command(&argv, how))?).map(drop)
}

fn split_architecture(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once('.').filter(|(_, last)| ARCHITECTURES.split(' ').any(|it| it == *last))
}

fn is_implied(architecture: &str, native: &str) -> bool {
    ["noarch", "(none)", native].contains(&architecture)
        || (architecture.starts_with("x86_64") && native.starts_with("x86_64"))
}

/// Reads lines in [`FORMAT`].
fn parse(text: &str, native: &str) -> Versions {
    let mut all = Versions::new();
    for line in text.lines() {
        let [name, epoch, version, architecture] = line.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let name = match architecture {
            "src" => continue,
            _ if is_implied(architecture, native) => name.into(),
            _ => format!("{name}.{architecture}"),
        };
        all.entry(name).or_default().push(match epoch {
            "(none)" | "0" => version.into(),
            _ => format!("{epoch}:{version}"),
        });
    }
    for versions in all.values_mut() {
        versions.sort_by(|a, b| version::rpm(a, b));
        versions.dedup();
    }
    all
}

fn operand(host: &Host, Target { name, pick, .. }: &Target) -> String {
    match (pick, split_architecture(name)) {
        (Pick::Candidate, _) => name.clone(),
        (Pick::Version(version), Some((name, architecture))) => {
            format!("{name}-{version}.{architecture}")
        }
        (Pick::Version(version), None) => format!("{name}-{version}"),
        (Pick::File(path), _) => host.real_path(path).display().to_string(),
    }
}

fn versionlock(host: &Host, words: &[&str]) -> Result<String> {
    let output = ask(host, &Repositories::default(), &[&["versionlock"], words].concat())?;
    if output.stderr_text().contains("No such command") {
        return Err(
            error!("dnf cannot hold packages").hint("install python3-dnf-plugin-versionlock")
        );
    }
    stdout("dnf versionlock", output)
}

impl Manager for Dnf {
    fn order(&self) -> version::Order {
        version::rpm
    }

    fn database(&self, host: &Host) -> Result<Vec<PathBuf>> {
        let folder = stdout("rpm", host.query(&untranslated(["rpm", "--eval", "%_dbpath"]))?)?;
        let files = ["rpmdb.sqlite", "rpmdb.sqlite-wal", "Packages", "Packages.db"];
        Ok(files.map(|file| Path::new(folder.trim()).join(file)).into())
    }

    fn read(&self, cx: &Packages) -> Result<Inventory> {
        let architecture = cx.session.grains()?.get("cpuarch").unwrap_or_default().to_string();
        let command =
            untranslated(["rpm", "--query", "--all", "--nodigest", "--nosignature", FORMAT]);
        let installed = parse(&stdout("rpm", cx.host.query(&command)?)?, &architecture);
        Ok(Inventory { architecture, installed, ..Inventory::default() })
    }

    fn plain_name<'a>(&self, name: &'a str, native: &str) -> &'a str {
        split_architecture(name).filter(|(_, it)| is_implied(it, native)).map_or(name, |(it, _)| it)
    }

    fn inspect(&self, host: &Host, file: &Path) -> Result<String> {
        let command =
            untranslated(["rpm", "--query", "--nosignature", FORMAT, "--package"]).arg(file);
        let found =
            parse(&stdout("rpm", host.query(&command)?)?, "").into_values().flatten().next();
        found.ok_or_else(|| error!("{} is not a binary package", file.display()))
    }

    fn refresh(&self, cx: &Packages, from: &Repositories, _strict: bool) -> Result<Value> {
        let output = ask(cx.host, from, &["--refresh", "check-update"])?;
        match output.status {
            0 => Ok(Value::None),
            100 => Ok(true.into()),
            _ => Err(complaint("dnf check-update", &output)),
        }
    }

    fn offers(
        &self,
        cx: &Packages,
        names: &[&str],
        from: &Repositories,
    ) -> Result<BTreeMap<String, Offer>> {
        let offer = |mut versions: Vec<String>| {
            versions.reverse();
            Offer { candidate: versions.first().cloned(), versions }
        };
        Ok(repoquery(cx, from, names)?.into_iter().map(|(name, it)| (name, offer(it))).collect())
    }

    fn upgrades(
        &self,
        cx: &Packages,
        _full: bool,
        from: &Repositories,
    ) -> Result<BTreeMap<String, String>> {
        // `repoquery` does not heed version locks. Without the plugin there are none.
        let held = self.holds(cx).unwrap_or_default();
        let all = repoquery(cx, from, &["--upgrades"])?
            .into_iter()
            .filter(|(name, _)| !held.contains(name));
        Ok(all.filter_map(|(name, mut versions)| Some((name, versions.pop()?))).collect())
    }

    fn holds(&self, cx: &Packages) -> Result<BTreeSet<String>> {
        // dnf 5 labels the name; dnf 4 prints `name-epoch:version-release.*`.
        let name = |line: &str| match line.strip_prefix("Package name: ") {
            Some(name) => Some(name.to_owned()),
            None if line.contains([' ', '!']) => None,
            None => line.rsplitn(3, '-').nth(2).map(String::from),
        };
        Ok(versionlock(cx.host, &["list"])?.lines().filter_map(name).collect())
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        let output = host.query(&untranslated([
            "rpm",
            "--query",
            "--queryformat=%{name}\\n",
            "--file",
            "--",
            path,
        ]))?;
        let text = stdout("rpm", output).unwrap_or_default();
        Ok(text.lines().next().unwrap_or_default().into())
    }

    fn files(&self, host: &Host, name: &str) -> Result<String> {
        stdout("rpm", host.query(&untranslated(["rpm", "--query", "--list", name]))?)
    }

    fn unneeded(&self, cx: &Packages) -> Result<Vec<String>> {
        Ok(repoquery(cx, &Repositories::default(), &["--unneeded"])?.into_keys().collect())
    }

    fn install(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<()> {
        let inventory = cx.inventory()?;
        let verb_for = |target: &Target| match (&target.pick, inventory.has(&target.name)) {
            _ if target.again => "reinstall",
            (Pick::Candidate, true) => "upgrade",
            (_, false) if how.only_upgrade => "",
            _ => "install",
        };
        for verb in ["install", "upgrade", "reinstall"] {
            let batch = targets.iter().filter(|target| verb_for(target) == verb);
            let operands: Vec<_> = batch.map(|target| operand(host, target)).collect();
            if !operands.is_empty() {
                change(cx, host, verb, operands, how)?;
            }
        }
        Ok(())
    }

    fn remove(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        _purge: bool,
        how: &Options,
    ) -> Result<()> {
        change(
            cx,
            host,
            "remove",
            targets.iter().map(|target| operand(host, target)).collect(),
            how,
        )
    }

    fn upgrade(
        &self,
        cx: &Packages,
        host: &HostMut,
        names: &[&str],
        _full: bool,
        how: &Options,
    ) -> Result<()> {
        change(cx, host, "upgrade", names.iter().map(|name| (*name).into()).collect(), how)
    }

    fn set_hold(&self, host: &HostMut, names: &[&str], hold: bool) -> Result<()> {
        versionlock(host, &[&[if hold { "add" } else { "delete" }], names].concat()).map(drop)
    }
}
