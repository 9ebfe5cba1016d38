//! The principals, and the checks that a master makes before it acts for one.

use std::collections::BTreeSet;
use std::sync::Arc;

use salar_config::Config;
use salar_data::{Args, Error, ErrorKind};

use super::grants::check_blacklist;
use super::{Rights, Scope};
use crate::MasterData;
use crate::client::{Order, Reveal};
use crate::fields::Fields;
use crate::job::Target;
use crate::runners::Family;
use crate::selection::Unknown;

/// The party on whose behalf a master publishes a job, calls a runner or shows its events.
#[derive(Clone)]
pub enum Principal {
    /// The master's own Unix user may do anything: through the control socket, or from inside a
    /// runner that was allowed as a whole.
    Operator,
    /// The reactor may do anything, because the operator wrote its files.
    Reactor,
    /// A user of the HTTP API may do what `external_auth` grants.
    ApiUser(Arc<User>),
    /// A minion may do what `peer` or `peer_run` grants.
    Minion { id: String, user: Arc<User> },
    /// Another user of the master's machine may do what `publisher_acl` grants.
    Colleague(Arc<User>),
    /// The user of a higher master may do what that master has sent with the job.
    Upstream(Arc<User>),
}

/// A user whose identity has been checked, and whose rights are limited.
pub struct User {
    pub name: String,
    /// The `eauth` backend or the setting that knows the user.
    pub backend: String,
    pub groups: Vec<String>,
    pub rights: Rights,
}

impl User {
    /// Gives a user the rights of the present configuration, not those of the time of the login.
    pub fn new(config: &Config, name: String, backend: String, groups: Vec<String>) -> Self {
        let rights = Rights::of(&config.api.external_auth.map(&backend), &name, &groups);
        Self { name, backend, groups, rights }
    }
}

/// The reason why a master did not allow something. An [`ErrorKind::Denied`] cannot tell the two
/// apart, since the system may also deny the master a file that the check needs.
#[derive(Debug)]
pub enum AccessError {
    /// The principal lacks the right. The text says which.
    Denied(String),
    /// The check could not be made.
    Failed(Error),
}

impl From<Error> for AccessError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<AccessError> for Error {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Denied(reason) => Self::new(reason).with_kind(ErrorKind::Denied),
            AccessError::Failed(error) => error,
        }
    }
}

impl Principal {
    /// The name under which the reactor's jobs are recorded.
    pub(crate) const REACTOR_NAME: &str = "Reactor";

    /// Returns the name under which the principal's jobs are recorded. An operator has none of
    /// its own, and names the user in each order.
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Operator => None,
            Self::Reactor => Some(Self::REACTOR_NAME),
            Self::ApiUser(user)
            | Self::Minion { user, .. }
            | Self::Colleague(user)
            | Self::Upstream(user) => Some(&user.name),
        }
    }

    /// Returns the principal's rights, or `None` if it may do anything.
    fn rights(&self) -> Option<&Rights> {
        match self {
            Self::Operator | Self::Reactor => None,
            Self::ApiUser(user)
            | Self::Minion { user, .. }
            | Self::Colleague(user)
            | Self::Upstream(user) => Some(&user.rights),
        }
    }

    /// Checks that the principal may do anything. `what` completes "may not".
    pub(crate) fn check_unlimited(&self, what: &str) -> Result<(), AccessError> {
        self.rights()
            .map_or(Ok(()), |_| Err(AccessError::Denied(format!("this user may not {what}"))))
    }

    /// Checks that the principal may publish a job, and returns the job that is to be sent.
    ///
    /// With rights on only some minions, the job goes to the very ids that were checked, because a
    /// minion decides for itself whether it has a grain.
    pub(crate) fn check_job(&self, data: &MasterData, order: Order) -> Result<Order, AccessError> {
        check_blacklist(&data.config, self.name().unwrap_or(&order.user), &order.work)?;
        let Some(rights) = self.rights() else { return Ok(order) };
        if order.reveal == Reveal::Everything && !matches!(self, Self::Upstream(_)) {
            self.check_unlimited("show secrets")?;
        }
        // They could name any file on the minion, which a returner then writes as root.
        if order.route.ret_kwargs.as_ref().is_some_and(|options| !options.is_empty()) {
            self.check_unlimited("give options to a returner")?;
        }
        // A pattern would let a sender who may not read pillar guess it, letter by letter.
        let (matcher, mut order) = (data.matcher(&order.target)?, order);
        let may_read = !matches!(rights.on_minions("pillar.items", &Args::new()), Scope::Within(_));
        let may_guess = matcher.reads_pillar() && !may_read && !matches!(self, Self::Upstream(_));
        if may_guess && matcher.has_pillar_pattern() && !matches!(self, Self::Minion { .. }) {
            let reason = "a pattern on pillar needs the right to `pillar.items` on every minion, so give the exact value";
            return Err(AccessError::Denied(reason.into()));
        }
        if may_guess {
            let exact = matcher.without_pillar_patterns()?;
            order.target = Target::list(data.minions(&exact, Unknown::Excluded)?);
        }
        // Such a sender must not hide from the job store what it has asked for.
        let order = Order { work: order.work.normalized(), secrets: Vec::new(), ..order };
        let mut checked: Option<BTreeSet<String>> = None;
        for (function, args) in order.work.calls() {
            let Scope::Within(targets) = rights.on_minions(&function, &args) else { continue };
            let mut selected = match checked.take() {
                Some(selected) => selected,
                None => data.recipients(&order.target, &order.work.ping())?.awaited,
            };
            let mut beyond = selected.clone();
            for target in &targets {
                let allowed = data.known(&Target::new(target, "compound")?)?;
                beyond.retain(|id| !allowed.contains(id));
            }
            // A refusal would confirm a guess at the pillar of a minion that is beyond the sender's rights.
            if may_guess {
                selected.retain(|id| !beyond.remove(id));
            }
            if targets.is_empty() || !beyond.is_empty() {
                let sender = match self {
                    Self::Minion { id, .. } => format!("by the setting `peer`, `{id}`"),
                    _ => "this user".into(),
                };
                return Err(AccessError::Denied(format!(
                    "{sender} may not call `{function}` in this way on that target"
                )));
            }
            checked = Some(selected);
        }
        Ok(match checked {
            Some(ids) => Order { target: Target::list(ids), ..order },
            None => order,
        })
    }

    /// Checks that the principal may call a runner or a wheel function with these arguments.
    pub fn check_runner(
        &self,
        family: Family,
        function: &str,
        args: &Args,
    ) -> Result<(), AccessError> {
        if self.rights().is_none_or(|rights| rights.on_master(family, function, args)) {
            return Ok(());
        }
        if let Self::Minion { id, .. } = self {
            let reason = format!("by the setting `peer_run`, `{id}` may not call `{function}`");
            return Err(AccessError::Denied(reason));
        }
        let family = family.name();
        Err(AccessError::Denied(format!("this user may not call the {family} `{function}`")))
    }

    /// Checks that the principal may read every event on the bus.
    pub(crate) fn check_events(&self) -> Result<(), AccessError> {
        // Whoever has every runner and the whole wheel can read all that the bus shows.
        let has_master = |rights: &Rights| rights.has("@runner") && rights.has("@wheel");
        if self.rights().is_none_or(|rights| rights.has("@events") || has_master(rights)) {
            return Ok(());
        }
        Err(AccessError::Denied("the event stream needs `@events`".into()))
    }

    /// Checks that the principal may post a webhook, for which any right is enough.
    pub fn check_webhook(&self) -> Result<(), AccessError> {
        if self.rights().is_none_or(|rights| !rights.0.is_empty()) {
            return Ok(());
        }
        Err(AccessError::Denied("this user has no rights".into()))
    }
}
