//! Asking and changing the kernel's tables, and saving them.

use std::path::PathBuf;

use bstr::ByteSlice;
use salar_data::regex::{Flags, Pattern};
use salar_data::{Args, Arguments, FromValue, Prerequisite, Result, Value, bail, error};
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use crate::support::arguments::Word;
use crate::support::{Program, TextFile};

/// A `Family` is IPv4 or IPv6, each of which has its own program.
#[derive(Clone, Copy, PartialEq)]
pub struct Family {
    is_six: bool,
}

impl FromValue for Family {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(name @ ("ipv4" | "ipv6")) => Ok(Self { is_six: name == "ipv6" }),
            _ => bail!("expected `ipv4` or `ipv6`"),
        }
    }
}

/// `Saving` says where to save the rules: nowhere, in the system's usual file, or at a path.
#[derive(Clone, Default, PartialEq)]
pub enum Saving {
    #[default]
    No,
    Usual,
    At(PathBuf),
}

impl FromValue for Saving {
    const KIND: &'static str = "boolean or path";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            _ if !value.is_truthy() => Ok(Self::No),
            None => Ok(Self::Usual),
            Some(path) if path.starts_with('/') => Ok(Self::At(path.into())),
            Some(_) => bail!("expected True, False or an absolute path"),
        }
    }
}

/// Returns the lines of a dump, without its dates and counters.
fn rule_lines(dump: &[u8]) -> Vec<&[u8]> {
    let lines = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    lines
        .filter_map(
            |line| if line.starts_with(b":") { line.split_str(" [").next() } else { Some(line) },
        )
        .collect()
}

impl Family {
    pub fn program(self) -> &'static str {
        if self.is_six { "ip6tables" } else { "iptables" }
    }

    fn file(self, scope: &Scope, saving: &Saving) -> Result<Option<PathBuf>> {
        match saving {
            Saving::No => return Ok(None),
            Saving::At(path) => return Ok(Some(path.clone())),
            Saving::Usual => {}
        }
        let (system, program) =
            (scope.grains()?.get("os_family").unwrap_or_default(), self.program());
        let path = match system.as_str().unwrap_or_default() {
            "Debian" => format!("/etc/iptables/rules.v{}", if self.is_six { 6 } else { 4 }),
            "RedHat" => format!("/etc/sysconfig/{program}"),
            "Arch" | "Void" => format!("/etc/iptables/{program}.rules"),
            "Gentoo" => format!("/var/lib/{program}/rules-save"),
            "Alpine" => format!("/etc/iptables/rules{}-save", if self.is_six { "6" } else { "" }),
            _ => return Err(error!("{system} has no usual file for the rules").hint("name one")),
        };
        Ok(Some(path.into()))
    }

    /// Returns all the tables, less the lines that match the `iptables.save_filters` setting.
    fn dump(self, scope: &Scope, host: &Host) -> Result<Vec<u8>> {
        let program = format!("{}-save", self.program());
        let dumped = Program::new([program.as_str()]).query(host)?;
        if !dumped.success() {
            return Err(Program::failure(&program, &dumped));
        }
        let filters = scope.query("config.option", Args::new().arg("iptables.save_filters"))?;
        let mut lines: Vec<_> = dumped.stdout.lines().collect();
        for filter in filters.one_or_many().iter().filter(|filter| filter.is_truthy()) {
            let filter = Pattern::new(&filter.to_str(), Flags::from_bits(0))?;
            lines.retain(|line| !matches!(filter.is_found(&line.to_str_lossy()), Ok(true)));
        }
        Ok([bstr::join("\n", lines), b"\n".into()].concat())
    }

    /// Tells whether the file differs from what the kernel has.
    pub fn is_unsaved(self, scope: &Scope, host: &Host, saving: &Saving) -> Result<bool> {
        let Some(file) = self.file(scope, saving)? else { return Ok(false) };
        Ok(rule_lines(&host.read(file)?.unwrap_or_default())
            != rule_lines(&self.dump(scope, host)?))
    }

    pub fn save(self, scope: &Scope, host: &HostMut, saving: &Saving) -> Result<Option<PathBuf>> {
        let Some(file) = self.file(scope, saving)? else { return Ok(None) };
        TextFile::replace(host, &file, self.dump(scope, host)?)?;
        Ok(Some(file))
    }
}

#[derive(Arguments, Clone)]
pub struct Table {
    /// The table.
    #[arg(default = "filter")]
    pub table: Word,
    /// `ipv4` or `ipv6`.
    #[arg(default = "ipv4")]
    pub family: Family,
}

impl Table {
    fn program(&self, action: &[&str], rule: &[String]) -> Program {
        let program = Program::new([self.family.program(), "--wait", "-t", &self.table]);
        rule.iter().fold(action.iter().fold(program, Program::arg), Program::arg)
    }

    /// Runs `iptables` or `ip6tables` on the table, with an action such as `-A` and a rule.
    pub fn run(&self, host: &HostMut, action: &[&str], rule: &[String]) -> Result<()> {
        host.will_change("firewall", self.family.program());
        self.program(action, rule).run(host)
    }

    fn list(&self, host: &Host) -> Result<String> {
        self.program(&["-S"], &[]).read(host)
    }

    /// Fails if the chain could not be deleted. A chain must be emptied before it is deleted, which
    /// would open it up if the deletion failed.
    pub fn ensure_deletable(&self, host: &Host, chain: &str) -> Result<()> {
        for line in self.list(host)?.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["-P", name, ..] if name == chain => bail!("the chain {chain} is built in"),
                ["-A", from, .., "-j" | "-g", to] if to == chain => {
                    bail!("a rule of {from} still leads to the chain {chain}")
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the lines that make a chain: one for itself, then one for each rule. There are none
    /// if the chain does not exist.
    fn listing(&self, host: &Host, chain: &str) -> Result<Vec<String>> {
        let listed = self.list(host)?;
        Ok(listed
            .lines()
            .filter(|line| line.split(' ').nth(1) == Some(chain))
            .map(String::from)
            .collect())
    }

    /// Returns a chain's policy, which is `-` for a chain of the user's own.
    pub fn policy(&self, host: &Host, chain: &str) -> Result<Option<String>> {
        Ok(self
            .listing(host, chain)?
            .first()
            .map(|line| line.split(' ').nth(2).unwrap_or("-").into()))
    }

    /// Tells whether a chain has a rule.
    pub fn holds(&self, host: &Host, chain: &str, rule: &[String]) -> Result<bool> {
        let output = self.program(&["-C", chain], rule).query(host)?;
        let lacks_target = ["does not exist", "Couldn't load target"];
        match output.status {
            0 | 1 => Ok(output.success()),
            2 if lacks_target.iter().any(|words| output.stderr_text().contains(words)) => Ok(false),
            // The rule may name a user or an IP set that an earlier command makes.
            _ => Err(Program::failure(self.family.program(), &output)
                .missing(Prerequisite::other("match", chain))),
        }
    }

    /// Inserts a rule. A negative position counts from the end, where -1 is before the last rule.
    pub fn insert(
        &self,
        host: &HostMut,
        chain: &str,
        position: i32,
        rule: &[String],
    ) -> Result<()> {
        let mut position = i64::from(position);
        if position < 0 {
            position = (self.listing(host, chain)?.len() as i64 + position).max(1);
        }
        self.run(host, &["-I", chain, &position.to_string()], rule)
    }
}
