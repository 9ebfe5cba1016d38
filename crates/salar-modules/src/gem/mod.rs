use std::cmp::Ordering;

use salar_data::{Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Module, function, state};
use salar_host::Host;

use crate::credentials;
use crate::support::arguments::{Line, Operand, Word, given};
use crate::support::{Program, Steps, functions, states};

pub const MODULE: Module = Module::new("gem", "Ruby's packages, through `gem`.")
    .needs_program("gem")
    .functions(&[function::<List>("list").reads(), function::<SourcesList>("sources_list").reads()])
    .states(&[
        state::<Installed>("installed").strict(),
        state::<Removed>("removed").strict(),
        state::<Source<true>>("sources_add").strict(),
        state::<Source<false>>("sources_remove").strict(),
    ])
    .examples(include_str!("examples.sls"));

#[derive(Arguments)]
struct Gem {
    /// The version of Ruby that rbenv or RVM is to use.
    ruby: Option<Word>,
    /// The program. By default it is that of the user's rbenv or RVM, or else `gem`.
    gem_bin: Option<Operand>,
    /// The user to run it as.
    #[arg(alias = "runas")]
    user: Option<Str>,
}

impl Gem {
    fn program(&self, host: &Host, words: &[&str]) -> Result<Program> {
        let user = given(&self.user);
        let root = |name: &str| match user.filter(|it| *it != "root") {
            Some(user) => host.user(user).map(|it| format!("{}/.{name}", it.home)),
            None => Ok(format!("/usr/local/{name}")),
        };
        let (rvm, rbenv) = (root("rvm")? + "/bin/rvm", root("rbenv")?);
        let program = match (&self.gem_bin, self.ruby.as_deref()) {
            (Some(own), _) => Program::new([&**own]),
            (_, ruby) if host.is_file(&rvm) => {
                Program::new([&rvm, ruby.unwrap_or("default"), "do", "gem"])
            }
            (_, ruby) if host.is_file(format!("{rbenv}/bin/rbenv")) => {
                let program = Program::new([&format!("{rbenv}/bin/rbenv"), "exec", "gem"])
                    .env("RBENV_ROOT", rbenv);
                ruby.into_iter().fold(program, |it, ruby| it.env("RBENV_VERSION", ruby))
            }
            (_, Some(_)) => bail!("`ruby` needs rbenv or RVM, and neither is installed"),
            _ => Program::new(["gem"]),
        };
        Ok(program.args(words).env("LC_ALL", "C.UTF-8").runas(user))
    }

    /// Returns the versions of each gem, the newest first.
    fn list(&self, host: &Host) -> Result<Map> {
        let listed = self.program(host, &["list", "--local"])?.read(host)?;
        let gems = listed.lines().filter_map(|line| line.strip_suffix(')')?.split_once(" ("));
        Ok(gems.map(|(name, versions)| (name, versions.split(", ").collect::<Value>())).collect())
    }

    fn versions(&self, host: &Host, name: &str) -> Result<Vec<String>> {
        let all = self.list(host)?.get(name).map(|it| it.one_or_many()).unwrap_or_default();
        Ok(all
            .iter()
            .filter_map(|it| {
                it.as_str()?.trim_start_matches("default: ").split(' ').next().map(String::from)
            })
            .collect())
    }

    fn sources(&self, host: &Host) -> Result<Vec<String>> {
        Ok(self
            .program(host, &["sources"])?
            .read(host)?
            .lines()
            .filter(|it| it.contains("://"))
            .map(String::from)
            .collect())
    }
}

/// Orders two versions. A part with letters marks a version before the release.
fn compare(left: &[&str], right: &[&str]) -> Ordering {
    let part = |parts: &[&str], at: usize| {
        parts.get(at).map_or((Some(0), String::new()), |it| {
            it.parse::<u64>().map_or((None, (*it).into()), |it| (Some(it), String::new()))
        })
    };
    (0..left.len().max(right.len()))
        .map(|at| part(left, at).cmp(&part(right, at)))
        .find(|it| it.is_ne())
        .unwrap_or(Ordering::Equal)
}

fn satisfies(version: &str, requirement: &str) -> bool {
    let version: Vec<_> = version.split('.').collect();
    requirement.split(',').all(|one| {
        let bound = one.trim_start_matches(['<', '>', '=', '~', '!', ' ']);
        let (operator, bound) =
            (one[..one.len() - bound.len()].trim(), bound.trim().split('.').collect::<Vec<_>>());
        let (order, fixed) = (compare(&version, &bound), (bound.len() - 1).max(1));
        match operator {
            "~>" => {
                order.is_ge()
                    && compare(&version[..fixed.min(version.len())], &bound[..fixed]).is_eq()
            }
            "!=" => order.is_ne(),
            "" => order.is_eq(),
            _ => operator.contains(['<', '=', '>'][(order as i8 + 1) as usize]),
        }
    })
}

states! {
    /// Install a gem, unless a version that fits is there.
    Installed(cx) {
        /// The gem.
        name: Word,
        #[arg(flatten)]
        gem: Gem,
        /// A version, or a requirement such as `~> 2.1`.
        version: Option<Line>,
        /// Make its pages for the browser.
        #[arg(default)]
        rdoc: bool,
        /// Make its pages for `ri`.
        #[arg(default)]
        ri: bool,
        /// Consider versions that are not yet released.
        #[arg(default)]
        pre_releases: bool,
        /// The address of an HTTP proxy.
        proxy: Option<Word>,
        /// The address of a further server of gems.
        source: Option<Word>,
    } => {
        if source.as_deref().is_some_and(credentials::are_in) {
            bail!("a login in `source` would be on the command line; put that source in the user's `.gemrc`");
        }
        let pages: Vec<_> = [rdoc.then_some("rdoc"), ri.then_some("ri")].into_iter().flatten().collect();
        let pages = if pages.is_empty() { "--no-document".into() } else { format!("--document={}", pages.join(",")) };
        let program = gem.program(cx.host, &["install", name, &pages])?.option("--version", given(version));
        let program = program.flag("--prerelease", *pre_releases).option("--source", source.as_ref());
        let program = proxy.iter().fold(program, |it, proxy| it.env("http_proxy", &**proxy).env("https_proxy", &**proxy));
        let is_there = gem.versions(cx.host, name)?.iter().any(|it| given(version).is_none_or(|wanted| satisfies(it, wanted)));
        Steps::new(format!("The gem {name}"), "installed").run(program).changes(map! { &**name => "Installed" }).when(!is_there).unpredictable()
    };

    /// Remove every version of a gem, with its programs.
    Removed(cx) {
        /// The gem.
        name: Word,
        #[arg(flatten)]
        gem: Gem,
    } => {
        let all = gem.list(cx.host)?.get(name).map(|it| it.one_or_many()).unwrap_or_default();
        if !all.is_empty() && all.iter().all(|it| it.to_str().starts_with("default: ")) {
            bail!("{name} is a part of Ruby, and cannot be removed");
        }
        let program = gem.program(cx.host, &["uninstall", name, "--all", "--executables", "--abort-on-dependent"])?;
        Steps::new(format!("The gem {name}"), "removed").run(program).changes(map! { &**name => "Removed" }).when(!all.is_empty())
    };

    /// Add a server of gems (`sources_add`), or remove one (`sources_remove`).
    Source<ADDS>(cx) {
        /// Its address.
        name: Word,
        #[arg(flatten)]
        gem: Gem,
    } => {
        let found = gem.sources(cx.host)?.into_iter().find(|it| it.trim_end_matches('/') == name.trim_end_matches('/'));
        Steps::new(format!("The source {name}"), if ADDS { "added" } else { "removed" })
            .run(gem.program(cx.host, &["sources", if ADDS { "--add" } else { "--remove" }, found.as_deref().unwrap_or(name)])?)
            .changes(map! { &**name => if ADDS { "Installed" } else { "Removed" } })
            .when(found.is_some() != ADDS)
    };
}

functions! {
    /// Return the versions of each installed gem.
    List(cx) {
        /// Only those whose names start with this.
        #[arg(default)]
        prefix: Str,
        #[arg(flatten)]
        gem: Gem,
    } => gem.list(cx.host)?.entries().into_iter().filter(|it| it.0.to_str().starts_with(&*prefix)).collect::<Map>();

    /// Return the addresses of the servers of gems.
    SourcesList(cx) {
        #[arg(flatten)]
        gem: Gem,
    } => gem.sources(cx.host)?;
}

#[cfg(test)]
mod tests {
    use super::satisfies;

    #[test]
    fn requirements_are_read_as_rubygems_reads_them() {
        assert!(
            ["2.1.3", "= 2.1.3.0", "~> 2.1", "~>2.1.0", ">= 2, < 3", "> 2.1.3.rc1", "!= 2"]
                .iter()
                .all(|it| satisfies("2.1.3", it))
        );
        assert!(
            ["2.1", "~> 2.0.1", "~> 3", "> 2.1.3", "<= 2.1.2", ">= 2.10"]
                .iter()
                .all(|it| !satisfies("2.1.3", it))
        );
    }
}
