use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::crontab;
use crate::fetch::{Fetcher, Variables, Verification};
use crate::file::Content;
use crate::support::arguments::{Account, given};

/// Make a user's whole crontab the content of a file.
#[derive(Arguments)]
#[arg(refuse(backup = "the report has a diff from the old crontab"))]
pub struct File {
    /// The source, as for `file.managed`.
    name: Value,
    #[arg(flatten)]
    verification: Verification,
    /// Whose crontab it is.
    #[arg(default = "root")]
    user: Account,
    /// Render the source with this engine, such as `jinja`.
    template: Option<Str>,
    #[arg(flatten)]
    variables: Variables,
    /// Replace a crontab that the user has already.
    #[arg(default = true)]
    replace: bool,
    /// Further variables for the template.
    #[arg(extra)]
    extra: Map,
}

impl File {
    fn content(&self, cx: &Step) -> Result<Vec<u8>> {
        self.verification.content(
            &Fetcher::for_state(cx),
            &self.name,
            given(&self.template),
            |source| {
                let offered = map! { "source" => source, "user" => &*self.user };
                offered.update(&self.extra);
                self.variables.over(offered)
            },
        )
    }
}

impl State for File {
    /// The old crontab and the new.
    type Work = (Vec<u8>, Vec<u8>);
    const EDITS: bool = true;

    fn uses(&self, _: &str) -> bool {
        self.template.is_some()
    }

    fn expects(&self, extra: &str, cx: &Step) -> bool {
        let sources = self.name.one_or_many();
        Fetcher::for_state(cx).has_variable(sources.iter().filter_map(Value::as_str), extra)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (user, old) = (&self.user, crontab::peek(cx.host, &self.user)?);
        if !self.replace && !old.trim_ascii().is_empty() {
            return Ok(Plan::unchanged(format!(
                "{user} has a crontab, which is not to be replaced"
            )));
        }
        let mut new = self.content(cx)?;
        // `crontab` refuses a last line that has no line break.
        if !new.is_empty() && !new.ends_with(b"\n") {
            new.push(b'\n');
        }
        if new == old {
            return Ok(Plan::unchanged(format!("The crontab of {user} is as it should be")));
        }
        Ok(Plan::change(
            (old, new),
            Outcome::pending(format!("The crontab of {user} would be replaced")),
        ))
    }

    fn apply(&self, (old, new): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        // Salt shows an empty crontab as one blank line.
        let old = Content::Bytes(if old.is_empty() { "\n".into() } else { old });
        let diff = Content::Bytes(new.clone()).diff_from(host, &old)?;
        crontab::install(host, &self.user, new)?;
        let (changes, user) = (map! { "diff" => diff }, host.user(&self.user)?);
        // Salt reports that it gave its own copy to the user.
        if user.uid != host.uid() {
            changes.insert("user", &user.name);
        }
        if let Some(group) = host.group_by_id(user.gid).ok().filter(|it| it.gid != host.gid()) {
            changes.insert("group", &group.name);
        }
        Ok(Outcome::success(format!("The crontab of {} was replaced", self.user)).changes(changes))
    }
}
