//! Packages on Fedora, RHEL and their relatives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use salar_data::{ErrorKind, Map, Prerequisite, Result, Value, error, glob};
use salar_host::{Host, HostMut};

use super::groups::Group;
use super::inventory::{Inventory, Versions};
use super::lock::run_when_unlocked;
use super::manager::{Manager, Offer, Pick, Target};
use super::options::{Options, Repositories};
use super::packages::Packages;
use super::{facts, version};
use crate::pkgrepo::{DnfRepos, RepoManager};
use crate::support::Program;
use crate::support::arguments::Operand;

const FORMAT: &str = "--queryformat=%{name} %{epoch} %{version}-%{release} %{arch}\\n";
const ARCHITECTURES: &str =
    "noarch x86_64 x86_64_v2 i386 i486 i586 i686 aarch64 armv7hl ppc64le ppc64 s390x s390 riscv64";
/// How dnf 4 and dnf5 refuse to enable a repository that is not defined.
const UNKNOWN_REPOSITORY: [&str; 2] = ["Error: Unknown repo", "No matching repositories"];

/// The package manager dnf, in its versions 4 and 5, with rpm below it.
pub struct Dnf;

fn program(host: &Host) -> Option<&'static str> {
    Program::find(host, &["dnf", "dnf5"])
}

pub fn is_dnf5(host: &Host) -> bool {
    let path = program(host).and_then(|name| host.which(name));
    path.is_some_and(|path| host.real_path(path).ends_with("dnf5"))
}

/// Returns the patterns of `disablerepo`. dnf5 fails on one that matches nothing, which is as good
/// as disabled.
fn disabled<'a>(host: &Host, from: &'a Repositories) -> Result<Vec<&'a str>> {
    let mut patterns: Vec<_> = from.disablerepo.iter().flat_map(|it| it.split(',')).collect();
    if !patterns.is_empty() && is_dnf5(host) {
        let settings = Repositories { setopt: from.setopt.clone(), ..Repositories::default() };
        let table = query(host, &settings, &["repo", "list", "--all"])?;
        let ids: Vec<_> = table.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
        patterns.retain(|pattern| ids.iter().any(|id| glob::matches(pattern, id)));
    }
    Ok(patterns)
}

/// Returns the start of every dnf command.
fn dnf(host: &Host, from: &Repositories) -> Result<Vec<String>> {
    let program =
        program(host).ok_or_else(|| error!("dnf is not installed, and salar does not use yum"))?;
    let mut argv = vec![program.into(), "--quiet".into(), "--assumeyes".into()];
    match from.fromrepo.as_deref().filter(|only| !only.is_empty()) {
        Some(only) => argv.extend(["--disablerepo=*".into(), format!("--enablerepo={only}")]),
        None => {
            argv.extend(disabled(host, from)?.iter().map(|name| format!("--disablerepo={name}")));
            argv.extend(from.enablerepo.iter().map(|name| format!("--enablerepo={name}")));
        }
    }
    // dnf 4 knows only `all`, and dnf5 only `*`.
    argv.extend(from.disableexcludes.iter().map(|name| {
        format!("--setopt=disable_excludes={}", if &**name == "all" { "all,*" } else { name })
    }));
    argv.extend(from.setopt.iter().map(|setting| format!("--setopt={setting}")));
    Ok(argv)
}

fn ask(host: &Host, from: &Repositories, words: &[&str]) -> Result<salar_host::Output> {
    let output =
        Program::new(dnf(host, from)?.iter().map(String::as_str).chain(words.iter().copied()))
            .query(host)?;
    let is_unknown = |words: &&str| output.stderr_text().contains(words);
    if !output.success() && UNKNOWN_REPOSITORY.iter().any(is_unknown) {
        let enabled = from.enablerepo.first().map(|name| &**name);
        let name = from.fromrepo.as_deref().or(enabled).unwrap_or_default();
        return Err(
            Program::failure("dnf", &output).missing(Prerequisite::Repository(name.to_string()))
        );
    }
    Ok(output)
}

fn query(host: &Host, from: &Repositories, words: &[&str]) -> Result<String> {
    Program::stdout("dnf", ask(host, from, words)?)
}

/// Returns the version of each of `offered` that dnf would pick. Unlike `repoquery`, `list` heeds
/// the priorities of repositories. `which` is `--available` or `--upgrades`.
fn preferred(
    cx: &Packages,
    from: &Repositories,
    which: &str,
    offered: &Versions,
) -> Result<BTreeMap<String, String>> {
    if offered.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut words = vec!["list", which];
    if !is_dnf5(cx.host) {
        // A package that is held still has a newer version.
        words.push("--disableplugin=versionlock");
    }
    words.extend(offered.keys().map(String::as_str));
    let output = ask(cx.host, from, &words)?;
    // A quiet dnf5 has no words for an empty list, and `repoquery` has just read the same repositories.
    if output.status == 1 && (is_dnf5(cx.host) || output.stderr_text().contains("No matching")) {
        return Ok(BTreeMap::new());
    }
    let (text, inventory) = (Program::stdout("dnf list", output)?, cx.inventory()?);
    // dnf 4 breaks a row whose name is long, so lines mean nothing.
    let cells: Vec<_> = text.split_whitespace().collect();
    let picked = |(name, version): (&&str, &&str)| {
        let name = Dnf.plain_name(name, &inventory.architecture);
        let version = offered.get(name)?.iter().find(|it| it == version)?;
        Some((name.to_owned(), version.clone()))
    };
    Ok(cells.iter().zip(cells.iter().skip(1)).filter_map(picked).collect())
}

fn repoquery(cx: &Packages, from: &Repositories, words: &[&str]) -> Result<Versions> {
    let output = ask(cx.host, from, &[&["repoquery", FORMAT], words].concat())?;
    Ok(parse(&Program::stdout("dnf repoquery", output)?, &cx.inventory()?.architecture))
}

fn change(
    cx: &Packages,
    host: &HostMut,
    verb: &[&str],
    operands: Vec<String>,
    how: &Options,
) -> Result<()> {
    let mut argv = dnf(host, &how.repositories)?;
    argv.extend(how.skip_verify.then(|| "--nogpgcheck".into()));
    argv.extend(
        how.install_recommends.map(|wanted| format!("--setopt=install_weak_deps={wanted}")),
    );
    argv.extend(verb.iter().map(|word| (*word).into()));
    argv.extend(how.downloadonly.then(|| "--downloadonly".into()));
    argv.extend(operands);
    Program::stdout("dnf", run_when_unlocked(host, &cx.transaction_command(&argv, how))?).map(drop)
}

fn split_architecture(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once('.').filter(|(_, last)| ARCHITECTURES.split(' ').any(|it| it == *last))
}

fn is_implied(architecture: &str, native: &str) -> bool {
    ["noarch", "(none)", native].contains(&architecture)
        || (architecture.starts_with("x86_64") && native.starts_with("x86_64"))
}

/// Reads lines in [`FORMAT`].
pub fn parse(text: &str, native: &str) -> Versions {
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
        return Err(error!("dnf cannot hold packages")
            .hint("install python3-dnf-plugin-versionlock")
            .with_kind(ErrorKind::Unsupported));
    }
    Program::stdout("dnf versionlock", output)
}

impl Manager for Dnf {
    fn repositories(&self) -> &'static dyn RepoManager {
        &DnfRepos { needs_refresh: false }
    }

    fn order(&self) -> version::Order {
        version::rpm
    }

    fn database(&self, host: &Host) -> Result<Vec<PathBuf>> {
        let folder = Program::new(["rpm", "--eval", "%_dbpath"]).read(host)?;
        let files = ["rpmdb.sqlite", "rpmdb.sqlite-wal", "Packages", "Packages.db"];
        Ok(files.map(|file| Path::new(folder.trim()).join(file)).into())
    }

    fn read(&self, cx: &Packages) -> Result<Inventory> {
        let architecture = cx.scope.grains()?.get("cpuarch").unwrap_or_default().to_string();
        let rpm = Program::new(["rpm", "--query", "--all", "--nodigest", "--nosignature", FORMAT]);
        let installed = parse(&rpm.read(cx.host)?, &architecture);
        Ok(Inventory { architecture, installed, ..Inventory::default() })
    }

    fn plain_name<'a>(&self, name: &'a str, native: &str) -> &'a str {
        split_architecture(name).filter(|(_, it)| is_implied(it, native)).map_or(name, |(it, _)| it)
    }

    fn inspect(&self, host: &Host, file: &Path) -> Result<String> {
        let rpm = Program::new(["rpm", "--query", "--nosignature", FORMAT, "--package"]).arg(file);
        let found = parse(&rpm.read(host)?, "").into_values().flatten().next();
        found.ok_or_else(|| error!("{} is not a binary package", file.display()))
    }

    fn facts(&self, host: &Host, names: &[String]) -> Result<Vec<Map>> {
        facts::from_rpm(host, names)
    }

    fn refresh(&self, cx: &Packages, from: &Repositories, _strict: bool) -> Result<Value> {
        let output = ask(cx.host, from, &["--refresh", "check-update"])?;
        match output.status {
            0 => Ok(Value::None),
            100 => Ok(true.into()),
            _ => Err(Program::failure("dnf check-update", &output)),
        }
    }

    fn offers(
        &self,
        cx: &Packages,
        names: &[&str],
        from: &Repositories,
    ) -> Result<BTreeMap<String, Offer>> {
        let (all, inventory) = (repoquery(cx, from, names)?, cx.inventory()?);
        // Priorities cannot matter where there is nothing to choose, or the highest is installed.
        let is_open = |name: &String, versions: &[String]| {
            let installed = inventory.versions(name);
            let has_highest = versions.last().is_some_and(|it| installed.contains(it));
            !has_highest && (versions.len() > 1 || !installed.is_empty())
        };
        let mut open = all.clone();
        open.retain(|name, versions| is_open(name, versions));
        let mut preferred = preferred(cx, from, "--available", &open)?;
        let offer = |(name, mut versions): (String, Vec<String>)| {
            versions.reverse();
            let candidate = match preferred.remove(&name) {
                None if open.contains_key(&name) && inventory.has(&name) => {
                    inventory.versions(&name).last().cloned()
                }
                picked => picked.or_else(|| versions.first().cloned()),
            };
            (name, Offer { candidate, versions })
        };
        Ok(all.into_iter().map(offer).collect())
    }

    fn upgrades(
        &self,
        cx: &Packages,
        _full: bool,
        from: &Repositories,
    ) -> Result<BTreeMap<String, String>> {
        // `repoquery` does not heed version locks. Without the plugin there are none.
        let held = self.holds(cx).unwrap_or_default();
        let mut all = repoquery(cx, from, &["--upgrades"])?;
        all.retain(|name, _| !held.contains(name));
        preferred(cx, from, "--upgrades", &all)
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
        let output =
            Program::new(["rpm", "--query", "--queryformat=%{name}\\n", "--file", "--", path])
                .query(host)?;
        let text = Program::stdout("rpm", output).unwrap_or_default();
        Ok(text.lines().next().unwrap_or_default().into())
    }

    fn files(&self, host: &Host, name: &str) -> Result<String> {
        Program::new(["rpm", "--query", "--list", name]).read(host)
    }

    fn unneeded(&self, cx: &Packages) -> Result<Vec<String>> {
        Ok(repoquery(cx, &Repositories::default(), &["--unneeded"])?.into_keys().collect())
    }

    fn group(&self, host: &Host, name: &str, from: &Repositories) -> Result<Group> {
        let plain = Operand::new(name.trim_start_matches(['@', '^']))?;
        let kinds: &[_] = if is_dnf5(host) { &["group", "environment"] } else { &["group"] };
        for kind in kinds {
            let group = Group::parse(&query(host, from, &[kind, "info", &plain])?);
            if group.title().is_some() {
                return Ok(group);
            }
        }
        Err(error!("no repository has the group `{plain}`")
            .missing(Prerequisite::Package(name.to_string())))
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
                // As in Salt, a package replaces one that conflicts with it, as curl does curl-minimal.
                let replacing: &[_] =
                    if verb == "install" { &["--best", "--allowerasing"] } else { &[] };
                change(cx, host, &[&[verb], replacing].concat(), operands, how)?;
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
            &["remove"],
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
        change(cx, host, &["upgrade"], names.iter().map(|name| (*name).into()).collect(), how)
    }

    fn set_hold(&self, host: &HostMut, names: &[&str], hold: bool) -> Result<()> {
        versionlock(host, &[&[if hold { "add" } else { "delete" }], names].concat()).map(drop)
    }

    fn lifts_holds(&self, how: &Options) -> bool {
        how.update_holds
    }

    fn hold_change(&self, _: &Inventory, _: &str, hold: bool) -> (Option<String>, &'static str) {
        if hold { (Some(String::new()), "hold") } else { (Some("hold".into()), "") }
    }

    fn release_comments(&self) -> (&'static str, &'static str) {
        ("not being held", "no longer held")
    }
}
