use salar_data::{Arguments, Map, Result};
use salar_engine::{Outcome, Plan, State, Step, Verdict};
use salar_host::HostMut;

use super::environment::{Environment, Packages, answer, externally_managed};
use super::install::Install;
use super::requirement::Requirement;
use crate::credentials::redact;
use crate::fetch::Fetcher;
use crate::support::arguments::given;

/// Install Python packages. With `requirements` or `editable`, those are installed in place of `name`,
/// and pip runs every time. So it does for a path or an address that names no package, which is a
/// change when the installed files differ.
#[derive(Arguments)]
#[arg(inert(repo = "Salt disregards it too; use `editable`"))]
pub struct Installed {
    /// The package, with any versions, as in `django >= 4, < 5`; or its path or address.
    name: String,
    /// Several of them, in place of `name`. An empty list installs nothing.
    pkgs: Option<Vec<Requirement>>,
    #[arg(flatten)]
    environment: Environment,
    #[arg(flatten)]
    install: Install,
}

fn titles(packages: &[Requirement], separator: &str) -> String {
    packages.iter().map(|package| package.text.as_str()).collect::<Vec<_>>().join(separator)
}

impl Installed {
    fn says(&self, result: Verdict, comment: &str, packages: &[Requirement]) -> Outcome {
        let name = match self.pkgs.as_deref() {
            None | Some([]) => self.name.clone(),
            Some(several) => titles(several, ";"),
        };
        let comment = format!("{comment} {}", titles(packages, ", "));
        Outcome::new(result, redact(comment.trim_end())).named(redact(&name))
    }
}

impl State for Installed {
    /// The work holds what to install, and what was there.
    type Work = (Vec<Requirement>, Packages);

    fn lint(&self, cx: &Step) -> Result<()> {
        if !self.install.is_always_allowed() && self.environment.is_externally_managed(cx.host) {
            cx.warn(externally_managed());
        }
        Ok(())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (environment, install) = (&self.environment, &self.install);
        let runs_always = install.has_files() || !install.editable().is_empty();
        let wanted = match &self.pkgs {
            Some(several) => several.clone(),
            None if runs_always => Vec::new(),
            None => vec![Requirement::parse(&self.name).map_err(|error| cx.blame("name", error))?],
        };
        let packages = if wanted.is_empty() {
            Packages::new()
        } else {
            environment.packages(cx.host, given(&install.target))?
        };
        let mut due = Vec::new();
        for requirement in &wanted {
            if install.is_due(Fetcher::for_state(cx), environment, requirement, &packages)? {
                due.push(requirement.clone());
            }
        }
        if runs_always {
            let preview = self.says(Verdict::Pending, "pip would install what is missing", &[]);
            return Ok(Plan::change((due, packages), preview).unpredictable());
        }
        if wanted.is_empty() {
            return Ok(Plan::unchanged("The list of packages is empty"));
        }
        if due.is_empty() {
            return Ok(Plan::settled(self.says(Verdict::Success, "Already installed:", &wanted)));
        }
        let preview = self.says(Verdict::Pending, "Would install", &due);
        Ok(Plan::change((due, packages), preview).unpredictable())
    }

    fn apply(&self, (due, before): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let environment = &self.environment;
        let install = &self.install;
        let changes = Map::new();
        // pip installs an editable package again each time, so only its list shows a change.
        let frozen = || {
            if install.editable().is_empty() { Ok(Vec::new()) } else { environment.freeze(host) }
        };
        let was_frozen = frozen()?;
        let marks = || {
            if due.iter().all(|requirement| requirement.name.is_some()) {
                return Ok(None);
            }
            environment.marks(host, given(&install.target)).map(Some)
        };
        let old_marks = marks()?;
        let printed = answer(&install.run(Fetcher::for_state(cx), host, environment, &due)?)?;
        if install.has_files() && printed.contains("Successfully installed") {
            changes.insert("requirements", true);
        }
        if frozen()? != was_frozen {
            changes.insert("editable", true);
        }
        if due.is_empty() {
            return Ok(self
                .says(Verdict::Success, "The requirements are installed", &[])
                .changes(changes));
        }
        let after = environment.packages(host, given(&install.target))?;
        let files_differ = marks()? != old_marks;
        for requirement in &due {
            let (old, new) = (requirement.version_in(&before), requirement.version_in(&after));
            let key = match (&requirement.name, new) {
                (None, _) if files_differ || install.repeats() => {
                    format!("{}==???", redact(&requirement.text))
                }
                (Some(name), Some(version)) if old != new || install.repeats() => {
                    format!("{name}=={version}")
                }
                _ => continue,
            };
            changes.insert(key, "Installed");
        }
        Ok(self.says(Verdict::Success, "Installed", &due).changes(changes))
    }
}
