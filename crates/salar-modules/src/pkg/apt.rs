//! Packages on Debian and its relatives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use salar_data::{Args, Map, Prerequisite, Result, Value, bail, map};
use salar_engine::{Call, Caller};
use salar_host::{Host, HostMut};

use super::inventory::{Inventory, changes};
use super::lock::{run_when_unlocked, when_unlocked};
use super::manager::{Manager, Offer, Pick, Target};
use super::options::{Options, Repositories};
use super::packages::{Packages, Transaction};
use super::{dpkg, facts, version};
use crate::pkgrepo::{AptRepos, RepoManager};
use crate::support::Program;

/// Without this, apt takes an unknown name with a dot or a plus in it for a regular expression.
const LITERAL_NAMES: &str = "-oAPT::Cmd::Pattern-Only=true";

/// The package manager apt, with dpkg below it.
pub struct Apt;

fn release(from: &Repositories) -> Option<String> {
    from.fromrepo
        .as_deref()
        .filter(|it| !it.is_empty())
        .map(|it| format!("-oAPT::Default-Release={it}"))
}

fn query(host: &Host, words: &[&str], from: &Repositories, names: &[&str]) -> Result<String> {
    let release = release(from);
    let argv = words.iter().copied().chain([LITERAL_NAMES]).chain(release.as_deref());
    let output = Program::new(argv.chain(names.iter().copied())).query(host)?;
    let is_release_unknown = output.stderr_text().contains("APT::Default-Release");
    Program::stdout(&words.join(" "), output).map_err(|error| match from.fromrepo.as_deref() {
        Some(name) if is_release_unknown => {
            error.missing(Prerequisite::Repository(name.to_string()))
        }
        _ => error,
    })
}

fn apt_get(
    cx: &Packages,
    host: &HostMut,
    verb: &[&str],
    operands: Vec<String>,
    how: &Options,
) -> Result<()> {
    let flags = [
        (how.force_conf_new, "-oDPkg::Options::=--force-confnew"),
        (!how.force_conf_new, "-oDPkg::Options::=--force-confold"),
        (!how.force_conf_new, "-oDPkg::Options::=--force-confdef"),
        (how.force_yes, "--force-yes"),
        (how.allow_downgrades, "--allow-downgrades"),
        (how.skip_verify, "--allow-unauthenticated"),
        (how.only_upgrade, "--only-upgrade"),
        (how.downloadonly, "--download-only"),
        (how.install_recommends == Some(true), "--install-recommends"),
        (how.install_recommends == Some(false), "--no-install-recommends"),
    ];
    let argv: Vec<_> = ["apt-get", "-q", "-y", LITERAL_NAMES]
        .into_iter()
        .chain(flags.into_iter().filter_map(|(wanted, flag)| wanted.then_some(flag)))
        .chain(verb.iter().copied())
        .map(String::from)
        .chain(release(&how.repositories))
        .chain(operands)
        .collect();
    let unattended = |argv: &[String]| {
        cx.transaction_command(argv, how)
            .env("DEBIAN_FRONTEND", "noninteractive")
            .env("APT_LISTBUGS_FRONTEND", "none")
            .env("APT_LISTCHANGES_FRONTEND", "none")
            .env(if how.force_conf_new { "UCF_FORCE_CONFFNEW" } else { "UCF_FORCE_CONFFOLD" }, "1")
    };
    if dpkg::was_interrupted(host) {
        log::warn!("dpkg has not finished its last work, so that is configured first");
        let keep: &[_] = if how.force_conf_new {
            &["--force-confnew"]
        } else {
            &["--force-confold", "--force-confdef"]
        };
        let repair = [&["dpkg", "--configure", "--pending"], keep].concat();
        // What still cannot be configured is for apt to mend or to report.
        run_when_unlocked(
            host,
            &unattended(&repair.into_iter().map(String::from).collect::<Vec<_>>()),
        )?;
    }
    host.cancel().check()?;
    Program::stdout("apt-get", run_when_unlocked(host, &unattended(&argv))?).map(drop)
}

/// Returns the name and the rest of each line of a simulation that starts with `step`.
fn simulated<'a>(text: &'a str, step: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.lines().filter_map(move |line| line.strip_prefix(step)?.split_once(' '))
}

fn parse_policy(text: &str) -> BTreeMap<String, Offer> {
    let mut offers: Vec<(String, Offer)> = Vec::new();
    for line in text.lines() {
        let words: Vec<_> = line.split_whitespace().filter(|word| *word != "***").collect();
        match (&words[..], offers.last_mut()) {
            ([name], _) if !line.starts_with(' ') => {
                offers.push((name.trim_end_matches(':').into(), Offer::default()));
            }
            (["Candidate:", version], Some((_, offer))) if *version != "(none)" => {
                offer.candidate = Some((*version).into());
            }
            ([version, priority, ..], Some((_, offer)))
                if !version.ends_with(':') && priority.parse::<i32>().is_ok() =>
            {
                offer.versions.push((*version).into());
            }
            _ => {}
        }
    }
    offers.into_iter().collect()
}

impl Manager for Apt {
    fn repositories(&self) -> &'static dyn RepoManager {
        &AptRepos
    }

    fn order(&self) -> version::Order {
        version::debian
    }

    fn database(&self, _: &Host) -> Result<Vec<PathBuf>> {
        Ok(vec![dpkg::STATUS.into(), dpkg::JOURNAL.into()])
    }

    fn read(&self, cx: &Packages) -> Result<Inventory> {
        dpkg::read(cx.host)
    }

    fn plain_name<'a>(&self, name: &'a str, native: &str) -> &'a str {
        match name.rsplit_once(':') {
            Some((plain, architecture)) if [native, "all", "any"].contains(&architecture) => plain,
            _ => name,
        }
    }

    fn inspect(&self, host: &Host, file: &Path) -> Result<String> {
        let program = Program::new(["dpkg-deb", "--field"]).arg(file).arg("Version");
        Ok(program.read(host)?.trim().into())
    }

    fn facts(&self, host: &Host, names: &[String]) -> Result<Vec<Map>> {
        facts::from_dpkg(host, names)
    }

    fn refresh(&self, cx: &Packages, from: &Repositories, strict: bool) -> Result<Value> {
        let report = Map::new();
        let age = || cx.host.stat("/var/lib/apt/lists").ok()??.modified().ok()?.elapsed().ok();
        if from.cache_valid_time.is_some_and(|valid| age().is_some_and(|age| age < valid)) {
            return Ok(report.into());
        }
        let update = Program::new(["apt-get", "-q", "update"]).into_command();
        let output = when_unlocked(|| cx.host.refresh_package_index(&update))?;
        for (step, what) in
            Program::stdout("apt-get update", output)?.lines().filter_map(|it| it.split_once(' '))
        {
            match step.split(':').next() {
                Some("Get") => {
                    let sized = what.rsplit_once(" [").filter(|(_, size)| size.ends_with("B]"));
                    report.insert(sized.map_or(what, |(what, _)| what), true)
                }
                Some("Err") if strict => bail!("cannot refresh {what}"),
                Some("Ign" | "Err") => report.insert(what, false),
                Some("Hit") => report.insert(what, ()),
                _ => None,
            };
        }
        Ok(report.into())
    }

    fn offers(
        &self,
        cx: &Packages,
        names: &[&str],
        from: &Repositories,
    ) -> Result<BTreeMap<String, Offer>> {
        Ok(parse_policy(&query(cx.host, &["apt-cache", "-q", "policy"], from, names)?))
    }

    fn upgrades(
        &self,
        cx: &Packages,
        full: bool,
        from: &Repositories,
    ) -> Result<BTreeMap<String, String>> {
        let verb = if full { "dist-upgrade" } else { "upgrade" };
        let text = query(cx.host, &["apt-get", "--just-print", verb], from, &[])?;
        let version = |rest: &str| rest.trim_start_matches('(').split(' ').next().map(String::from);
        Ok(simulated(&text, "Conf ")
            .filter_map(|(name, rest)| Some((name.into(), version(rest)?)))
            .collect())
    }

    fn holds(&self, cx: &Packages) -> Result<BTreeSet<String>> {
        let inventory = cx.inventory()?;
        let held = inventory.selections.iter().filter(|(_, selection)| *selection == "hold");
        Ok(held.map(|(name, _)| name.clone()).collect())
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        let output = Program::new(["dpkg-query", "--search", "--", path]).query(host)?;
        let text = output.stdout_text();
        let line = text.lines().find(|line| !line.contains("diversion ")).unwrap_or_default();
        Ok(line.split(':').next().unwrap_or_default().into())
    }

    fn files(&self, host: &Host, name: &str) -> Result<String> {
        Program::new(["dpkg-query", "--listfiles", name]).read(host)
    }

    fn unneeded(&self, cx: &Packages) -> Result<Vec<String>> {
        let words = ["apt-get", "--just-print", "--no-purge", "autoremove"];
        let text = query(cx.host, &words, &Repositories::default(), &[])?;
        Ok(simulated(&text, "Remv ").map(|(name, _)| name.into()).collect())
    }

    fn show(&self, cx: &Packages, names: &[&str], refresh: bool) -> Result<String> {
        cx.refresh(Some(refresh), &Repositories::default())?;
        let words = ["apt-cache", "show"].into_iter().chain(names.iter().copied());
        // apt-cache fails when it knows none of the names, which is no error here.
        Ok(Program::new(words).query(cx.host)?.stdout_text().to_string())
    }

    fn previews_exact_version(&self) -> bool {
        true
    }

    fn prepare_install(&self, cx: &Packages, host: &HostMut, how: &Options) -> Result<()> {
        if let Some(answers) = &how.debconf {
            Call::changing(cx.scope, host, Caller::State)
                .call("debconf.set_file", Args::new().arg(answers))?;
        }
        Ok(())
    }

    fn install(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<()> {
        let (inventory, links) = (cx.inventory()?, host.scratch_dir()?);
        let operand = |Target { name, pick, .. }: &Target| {
            Ok(match pick {
                Pick::Candidate => name.clone(),
                Pick::Version(version) => format!("{name}={version}"),
                Pick::File(path) if path.extension().is_some_and(|it| it == "deb") => {
                    host.real_path(path).display().to_string()
                }
                // apt knows a package file by its suffix.
                Pick::File(path) => {
                    let link = links.path().join(format!("{}.deb", name.replace('/', "_")));
                    host.symlink(host.real_path(path), &link)?;
                    link.display().to_string()
                }
            })
        };
        for again in [false, true] {
            let batch: Vec<_> = targets.iter().filter(|target| target.again == again).collect();
            let mut verb = vec!["install"];
            verb.extend(again.then_some("--reinstall"));
            if batch.iter().any(|it| !matches!(it.pick, Pick::Candidate) && inventory.has(&it.name))
            {
                verb.push("--allow-downgrades");
            }
            if !batch.is_empty() {
                apt_get(
                    cx,
                    host,
                    &verb,
                    batch.into_iter().map(operand).collect::<Result<_>>()?,
                    how,
                )?;
            }
        }
        Ok(())
    }

    fn remove(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        purge: bool,
        how: &Options,
    ) -> Result<()> {
        let names = targets.iter().map(|target| target.name.clone()).collect();
        apt_get(cx, host, &[if purge { "purge" } else { "remove" }], names, how)
    }

    fn upgrade(
        &self,
        cx: &Packages,
        host: &HostMut,
        names: &[&str],
        full: bool,
        how: &Options,
    ) -> Result<()> {
        let verb: &[_] = match (names, full) {
            ([], true) => &["dist-upgrade"],
            ([], false) => &["upgrade"],
            _ => &["install", "--only-upgrade"],
        };
        apt_get(cx, host, verb, names.iter().map(|name| (*name).into()).collect(), how)
    }

    fn dependents(&self, cx: &Packages, names: &[String]) -> Result<Vec<String>> {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        // A hold is lifted before its package is removed.
        let words = ["apt-get", "--simulate", "--allow-change-held-packages", "remove"];
        let text = query(cx.host, &words, &Repositories::default(), &names)?;
        let native = &cx.inventory()?.architecture;
        Ok(simulated(&text, "Remv ")
            .map(|(name, _)| self.plain_name(name, native).into())
            .collect())
    }

    fn purge_changes(&self, done: &Transaction) -> Map {
        let removed = changes(&done.before.residual, &done.after.residual);
        map! { "removed" => removed, "installed" => done.changes.clone() }
    }

    fn set_hold(&self, host: &HostMut, names: &[&str], hold: bool) -> Result<()> {
        let words = ["apt-mark", LITERAL_NAMES, if hold { "hold" } else { "unhold" }];
        let command = Program::new(words.into_iter().chain(names.iter().copied())).into_command();
        Program::stdout("apt-mark", run_when_unlocked(host, &command)?).map(drop)
    }

    fn lifts_holds(&self, _: &Options) -> bool {
        true
    }

    fn hold_change(
        &self,
        before: &Inventory,
        name: &str,
        hold: bool,
    ) -> (Option<String>, &'static str) {
        (before.selection(name).map(String::from), if hold { "hold" } else { "install" })
    }

    fn release_comments(&self) -> (&'static str, &'static str) {
        ("already set not to be held", "no longer being held")
    }

    fn has_selections(&self) -> bool {
        true
    }

    fn cancel_purge(&self, host: &HostMut, names: &[String]) -> Result<()> {
        let lines: String = names.iter().map(|name| format!("{name} install\n")).collect();
        let command = Program::new(["dpkg", "--set-selections"]).stdin(lines).into_command();
        Program::stdout("dpkg", run_when_unlocked(host, &command)?).map(drop)
    }
}
