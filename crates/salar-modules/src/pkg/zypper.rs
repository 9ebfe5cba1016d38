//! Packages on SUSE's systems.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use salar_data::{Map, Prerequisite, Result, Value, error};
use salar_host::{Host, HostMut, Output};

use super::dnf::{Dnf, parse};
use super::groups::Group;
use super::inventory::Inventory;
use super::lock::{run_when_unlocked, when_unlocked};
use super::manager::{Manager, Offer, Pick, Target};
use super::options::{Options, Repositories};
use super::packages::Packages;
use super::version::Order;
use crate::pkgrepo::{DnfRepos, RepoManager};
use crate::support::Program;
use crate::support::arguments::Operand;

/// With these statuses zypper has done its work, and says that updates or a restart are due.
const NOTICES: std::ops::RangeInclusive<i32> = 100..=103;
const NOT_FOUND: i32 = 104;

/// The package manager zypper. What concerns only rpm is as with dnf.
pub struct Zypper;

fn checked(output: Output) -> Result<String> {
    if output.success() || NOTICES.contains(&output.status) {
        return Ok(output.stdout_text().into());
    }
    // What cannot be resolved is explained on the standard output.
    Err(error!(
        "`zypper` failed with status {}: {}",
        output.status,
        [output.stderr_text().trim(), output.stdout_text().trim()].join("\n").trim()
    ))
}

fn ask(host: &Host, words: &[&str], from: &Repositories, names: &[&str]) -> Result<String> {
    let program = Program::new(["zypper", "--non-interactive", "--no-refresh"])
        .args(words)
        .option("--repo", from.fromrepo.as_ref())
        .args(names);
    match when_unlocked(|| program.query(host))? {
        output if output.status == NOT_FOUND => Ok(String::new()),
        output => checked(output),
    }
}

/// Returns the versions in a listing in XML, whose entries are elements of this name.
fn versions(cx: &Packages, listed: &str, element: &str) -> Result<super::inventory::Versions> {
    let line = |entry: &str| {
        let field =
            |name: &str| Some(entry.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0);
        let (epoch, version) =
            field("edition")?.split_once(':').unwrap_or(("0", field("edition")?));
        (field("repository") != Some("(System Packages)")).then_some(format!(
            "{} {epoch} {version} {}\n",
            field("name")?,
            field("arch")?
        ))
    };
    let entries = listed
        .split('<')
        .filter_map(|it| it.strip_prefix(element))
        .filter(|it| it.starts_with(' '));
    Ok(parse(&entries.filter_map(line).collect::<String>(), &cx.inventory()?.architecture))
}

fn change(
    cx: &Packages,
    host: &HostMut,
    words: &[&str],
    operands: Vec<String>,
    how: &Options,
) -> Result<()> {
    let start = ["zypper", "--non-interactive", "--quiet"]
        .into_iter()
        .chain(how.skip_verify.then_some("--no-gpg-checks"));
    let mut argv: Vec<_> = start.chain(words.iter().copied()).map(String::from).collect();
    if words[0] != "remove" {
        argv.push("--auto-agree-with-licenses".into());
        argv.extend(
            how.install_recommends
                .map(|it| if it { "--recommends" } else { "--no-recommends" }.into()),
        );
        argv.extend(how.downloadonly.then(|| "--download-only".into()));
        let option = if words[0] == "update" { "--repo" } else { "--from" };
        argv.extend(
            how.repositories.fromrepo.iter().flat_map(|it| [option.into(), it.to_string()]),
        );
    }
    argv.extend(operands);
    checked(run_when_unlocked(host, &cx.transaction_command(&argv, how))?).map(drop)
}

fn operand(host: &Host, Target { name, pick, .. }: &Target) -> String {
    match pick {
        Pick::Candidate => name.clone(),
        Pick::Version(version) => format!("{name}={version}"),
        Pick::File(path) => host.real_path(path).display().to_string(),
    }
}

impl Manager for Zypper {
    fn repositories(&self) -> &'static dyn RepoManager {
        &DnfRepos { needs_refresh: true }
    }

    fn order(&self) -> Order {
        Dnf.order()
    }

    fn database(&self, host: &Host) -> Result<Vec<PathBuf>> {
        Dnf.database(host)
    }

    fn read(&self, cx: &Packages) -> Result<Inventory> {
        Dnf.read(cx)
    }

    fn plain_name<'a>(&self, name: &'a str, native: &str) -> &'a str {
        Dnf.plain_name(name, native)
    }

    fn inspect(&self, host: &Host, file: &Path) -> Result<String> {
        Dnf.inspect(host, file)
    }

    fn facts(&self, host: &Host, names: &[String]) -> Result<Vec<Map>> {
        Dnf.facts(host, names)
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        Dnf.owner(host, path)
    }

    fn files(&self, host: &Host, name: &str) -> Result<String> {
        Dnf.files(host, name)
    }

    fn refresh(&self, cx: &Packages, _: &Repositories, _strict: bool) -> Result<Value> {
        let all = self.repositories().list(cx.host, None)?.entries();
        let is_on = |repo: &Value, key, usual| repo.get(key).map_or(usual, |it| it == "1");
        let enabled = || all.iter().filter(|it| is_on(it.1, "enabled", true));
        let report = Map::new();
        for trusts in [true, false] {
            let ids: Vec<_> = enabled()
                .filter(|it| is_on(it.1, "gpgautoimport", false) == trusts)
                .map(|it| it.0.to_string())
                .collect();
            if !ids.is_empty() {
                let program = Program::new(["zypper", "--non-interactive"])
                    .flag("--gpg-auto-import-keys", trusts)
                    .args(["refresh", "--"]);
                let command = program.args(&ids).into_command();
                let said = checked(when_unlocked(|| cx.host.refresh_package_index(&command))?)?;
                report.update(
                    &enabled()
                        .filter(|it| ids.contains(&it.0.to_string()))
                        .map(|(id, repo)| {
                            let title = repo.get("name").unwrap_or(id.clone());
                            (title.clone(), !said.contains(&format!("'{title}' is up to date")))
                        })
                        .collect(),
                );
            }
        }
        Ok(report.into())
    }

    fn offers(
        &self,
        cx: &Packages,
        names: &[&str],
        from: &Repositories,
    ) -> Result<BTreeMap<String, Offer>> {
        let listed = ask(
            cx.host,
            &["--xmlout", "search", "--details", "--match-exact", "--type", "package"],
            from,
            names,
        )?;
        let all = versions(cx, &listed, "solvable")?;
        // Only `info` heeds the priorities of repositories.
        let open: Vec<_> = all.iter().filter(|it| it.1.len() > 1).map(|it| it.0.as_str()).collect();
        let described =
            if open.is_empty() { String::new() } else { ask(cx.host, &["info"], from, &open)? };
        let facts: Vec<_> = described
            .lines()
            .filter_map(|line| line.split_once(" : "))
            .map(|(key, it)| (key.trim(), it.trim()))
            .collect();
        let picked = |name: &str| {
            facts
                .iter()
                .skip_while(|it| **it != ("Name", name))
                .find(|it| it.0 == "Version")
                .map(|it| it.1.to_owned())
        };
        let offer = |(name, mut versions): (String, Vec<String>)| {
            versions.reverse();
            let candidate = picked(&name).or_else(|| versions.first().cloned());
            (name, Offer { candidate, versions })
        };
        Ok(all.iter().map(|(name, it)| offer((name.clone(), it.clone()))).collect())
    }

    fn upgrades(
        &self,
        cx: &Packages,
        _full: bool,
        from: &Repositories,
    ) -> Result<BTreeMap<String, String>> {
        let all = versions(cx, &ask(cx.host, &["--xmlout", "list-updates"], from, &[])?, "update")?;
        Ok(all
            .into_iter()
            .filter_map(|(name, mut versions)| Some((name, versions.pop()?)))
            .collect())
    }

    fn unneeded(&self, cx: &Packages) -> Result<Vec<String>> {
        let table = ask(cx.host, &["packages", "--unneeded"], &Repositories::default(), &[])?;
        let names = table
            .lines()
            .filter(|it| it.starts_with('i'))
            .filter_map(|line| Some(line.split('|').nth(2)?.trim().to_owned()));
        Ok(names.collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// A pattern stands for a group. Its one package requires all the others.
    fn group(&self, host: &Host, name: &str, from: &Repositories) -> Result<Group> {
        let capability =
            format!("pattern() = {}", Operand::new(name.trim_start_matches(['@', '^']))?);
        let listed = ask(
            host,
            &["--xmlout", "search", "--provides", "--match-exact", "--type", "package"],
            from,
            &[&capability],
        )?;
        let found = listed
            .split_once("<solvable ")
            .and_then(|it| it.1.split_once(" name=\"")?.1.split_once('"'));
        let missing = || {
            error!("no repository has the pattern `{name}`")
                .missing(Prerequisite::Package(name.into()))
        };
        Ok(Group::parse(&format!(
            "Group: {name}\nMandatory Packages: {}",
            found.ok_or_else(missing)?.0
        )))
    }

    fn install(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<()> {
        let inventory = cx.inventory()?;
        for (again, option) in [(false, "--oldpackage"), (true, "--force")] {
            let batch = targets
                .iter()
                .filter(|it| it.again == again && (!how.only_upgrade || inventory.has(&it.name)));
            let operands: Vec<_> = batch.map(|it| operand(host, it)).collect();
            if !operands.is_empty() {
                change(cx, host, &["install", option], operands, how)?;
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
        change(cx, host, &["remove"], targets.iter().map(|it| operand(host, it)).collect(), how)
    }

    fn upgrade(
        &self,
        cx: &Packages,
        host: &HostMut,
        names: &[&str],
        full: bool,
        how: &Options,
    ) -> Result<()> {
        let verb = if full && names.is_empty() { "dist-upgrade" } else { "update" };
        change(cx, host, &[verb], names.iter().map(|it| (*it).into()).collect(), how)
    }

    fn holds(&self, cx: &Packages) -> Result<BTreeSet<String>> {
        let locks = cx.host.read_lossy("/etc/zypp/locks")?.unwrap_or_default();
        Ok(locks
            .lines()
            .filter_map(|line| line.strip_prefix("solvable_name:"))
            .map(|it| it.trim().into())
            .collect())
    }

    fn set_hold(&self, host: &HostMut, names: &[&str], hold: bool) -> Result<()> {
        let program = Program::new([
            "zypper",
            "--non-interactive",
            if hold { "addlock" } else { "removelock" },
        ])
        .args(names);
        checked(run_when_unlocked(host, &program.into_command())?).map(drop)
    }

    fn lifts_holds(&self, how: &Options) -> bool {
        how.update_holds
    }

    fn hold_change(
        &self,
        before: &Inventory,
        name: &str,
        hold: bool,
    ) -> (Option<String>, &'static str) {
        Dnf.hold_change(before, name, hold)
    }

    fn release_comments(&self) -> (&'static str, &'static str) {
        Dnf.release_comments()
    }
}
