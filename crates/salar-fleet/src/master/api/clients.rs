//! Runs one command, with the client that it names.

use std::collections::BTreeSet;

use salar_data::{Args, Map, Result, Value, bail, error, map};
use salar_engine::FromValue;

use super::Api;
use super::acl::Reach;
use super::login::User;
use super::message::{Fault, Outcome};
use crate::client::{Batch, Client, NoReturn, Options, Order, Returned};
use crate::daemon::spawn;
use crate::fields::Fields;
use crate::job::{Answer, Target, Work, pack_arguments, stamp, unpack_arguments, with_named};
use crate::runners::{Family, Run};

pub(super) const CLIENTS: [&str; 8] = [
    "local",
    "local_async",
    "local_batch",
    "local_subset",
    "runner",
    "runner_async",
    "wheel",
    "wheel_async",
];

const LOCAL_FIELDS: &[&str] = &[
    "arg",
    "batch",
    "batch_wait",
    "delimiter",
    "expr_form",
    "failhard",
    "full_return",
    "fun",
    "gather_job_timeout",
    "kwarg",
    "metadata",
    "subset",
    "tgt",
    "tgt_type",
    "timeout",
];

/// A command that has been read and allowed, and not yet run.
pub(super) enum Cleared {
    Local { order: Order, options: Options, waits: bool, full: bool },
    Master { family: Family, function: String, args: Args, user: String, waits: bool, full: bool },
}

fn forbidden(what: &str) -> Fault {
    Fault::new(401, format!("Authorization error occurred: this user may not {what}."))
}

/// `arg` and `kwarg` in the one form that is both checked and sent.
fn arguments(list: &Value, named: &Map) -> Args {
    public(with_named(unpack_arguments(list), named))
}

/// Without the names that a master or a minion fills in itself.
fn public(mut args: Args) -> Args {
    args.named.retain(|(name, _)| !name.starts_with("__"));
    args
}

impl Api {
    /// Takes `command` apart.
    pub(super) fn clear(&self, user: &User, command: &Map) -> Outcome<Cleared> {
        // A client that has a token may send its credentials as well, and they must go no further.
        command.edit(|fields| {
            fields.retain(|key, value| {
                !value.is_none()
                    && !["username", "password", "eauth", "token"].contains(&key.to_str().as_str())
            })
        });
        let client = command.remove("client").unwrap_or_default().to_string();
        if !CLIENTS.contains(&client.as_str()) {
            return Err(Fault::new(400, format!("Invalid client specified: '{client}'")));
        }
        if !self
            .master
            .opts()
            .raw("netapi_enable_clients")
            .one_or_many()
            .contains(&client.as_str().into())
        {
            return Err(Fault::new(
                400,
                format!(
                    "Client disabled: '{client}'. Add it to `netapi_enable_clients` on the master."
                ),
            ));
        }
        let (kind, variant) = client.split_once('_').unwrap_or((&client, ""));
        let (waits, full) =
            (variant != "async", command.field_or("full_return", false).map_err(Fault::bad)?);
        if kind == "local" {
            let (order, options) = self.read_local(user, command, variant).map_err(Fault::bad)?;
            return Ok(Cleared::Local { order: self.confine(user, order)?, options, waits, full });
        }
        let family = if kind == "runner" { Family::Runner } else { Family::Wheel };
        let [function, list, named, ..] = ["fun", "arg", "kwarg", "full_return", "http_timeout"]
            .map(|key| command.remove(key).unwrap_or_default());
        let function = function.to_string();
        // pepper sends a `timeout` with every command.
        let takes_timeout = |entry: &salar_engine::FunctionEntry| {
            (entry.signature.parameters)().iter().any(|one| one.name == "timeout")
        };
        (!family.registry().find_function(&function).is_some_and(takes_timeout))
            .then(|| command.remove("timeout"));
        let named = Option::<Map>::from_value(named)
            .map_err(|error| Fault::bad(error.context("`kwarg`")))?;
        command.update(&named.unwrap_or_default());
        let args = arguments(&list, command);
        if !user.rights.on_master(family, &function, &args) {
            return Err(forbidden(&format!("call the {kind} `{function}`")));
        }
        family.registry().function(&function).map_err(Fault::bad)?;
        Ok(Cleared::Master { family, function, args, user: user.name.clone(), waits, full })
    }

    fn read_local(&self, user: &User, command: &Map, variant: &str) -> Result<(Order, Options)> {
        if let Some((name, _)) = command.entries().iter().find(|(name, value)| {
            value.is_truthy() && !LOCAL_FIELDS.contains(&name.to_str().as_str())
        }) {
            return Err(error!("a command has no field `{name}`")
                .suggest(&name.to_str(), LOCAL_FIELDS.iter().copied()));
        }
        if !command.flag("tgt") {
            bail!("`tgt` is missing");
        }
        let (mut work, named) = (Work::read(command)?, command.field_or("kwarg", Map::new())?);
        work.arguments = match work.function.as_list() {
            None => pack_arguments(arguments(&work.arguments, &named)),
            Some(_) if named.is_empty() => {
                work.calls().into_iter().map(|(_, args)| pack_arguments(public(args))).collect()
            }
            Some(_) => bail!("`kwarg` cannot go with several functions"),
        };
        let usual = Options::new(self.master.opts(), command.field("timeout")?)?;
        let batch = command
            .field::<Option<String>>("batch")?
            .or_else(|| (variant == "batch").then(|| "10%".into()));
        let options = Options {
            gather: command.field::<Option<_>>("gather_job_timeout")?.or(usual.gather),
            batch: batch.as_deref().map(Batch::parse).transpose()?,
            batch_wait: command.field_or("batch_wait", usual.batch_wait)?,
            failhard: command.field_or("failhard", false)?,
            subset: command.field::<Option<_>>("subset")?.or((variant == "subset").then_some(3)),
            ..usual
        };
        if variant == "async" && (options.batch.is_some() || options.subset.is_some()) {
            bail!("`local_async` takes no `batch` and no `subset`");
        }
        let target = Target::read(command)?;
        self.master.data.matcher(&target)?;
        Ok((
            Order { target, work, user: user.name.clone(), metadata: command.get("metadata") },
            options,
        ))
    }

    /// For a user with rights on only some minions, the job goes to the very ids that were checked:
    /// a minion decides for itself whether it has a grain.
    fn confine(&self, user: &User, order: Order) -> Outcome<Order> {
        let ids = |target: Target| -> Result<BTreeSet<String>> {
            let ping = Order { target, work: order.work.ping(), ..order.clone() };
            Ok(Client::connect(self.master.opts())?.preview(&ping)?.minions.into_iter().collect())
        };
        let mut wanted = None;
        for (function, args) in order.work.calls() {
            let Reach::Within(targets) = user.rights.on_minions(&function, &args) else { continue };
            let mut beyond = match &wanted {
                Some(wanted) => BTreeSet::clone(wanted),
                None => wanted.insert(ids(order.target.clone())?).clone(),
            };
            for matcher in &targets {
                let allowed = self.master.data.known(&Target::new(matcher, "compound")?)?;
                beyond.retain(|id| !allowed.contains(id));
            }
            if targets.is_empty() || !beyond.is_empty() {
                return Err(forbidden(&format!("call `{function}` in this way on that target")));
            }
        }
        Ok(Order { target: wanted.map_or(order.target.clone(), Target::list), ..order })
    }

    /// The items that it adds to `return`.
    pub(super) fn perform(&self, cleared: Cleared) -> Result<Vec<Value>> {
        let (family, function, args, user, waits, full) = match cleared {
            Cleared::Local { order, options, waits, full } => {
                return self.on_minions(&order, &options, waits, full);
            }
            Cleared::Master { family, function, args, user, waits, full } => {
                (family, function, args, user, waits, full)
            }
        };
        let run = Run::begin(
            self.master.data.session(&self.master.platform)?,
            family,
            &function,
            args,
            &user,
        )?;
        let tag = run.tag.clone();
        if !waits {
            let started = map! { "tag" => tag, "jid" => &run.jid };
            return spawn("runner", move || drop(run.finish())).map(|()| vec![started.into()]);
        }
        let (outcome, data) = run.finish();
        data.remove("retcode");
        Ok(vec![match family {
            Family::Wheel => {
                data.remove("fun_args");
                data.insert("tag", &tag);
                map! { "tag" => tag, "data" => data }.into()
            }
            Family::Runner if full => {
                data.insert("_stamp", stamp()?);
                map! { "data" => data, "tag" => tag + "/ret" }.into()
            }
            Family::Runner => outcome.unwrap_or_else(Answer::failure).value,
        }])
    }

    fn on_minions(
        &self,
        order: &Order,
        options: &Options,
        waits: bool,
        full: bool,
    ) -> Result<Vec<Value>> {
        let mut client = Client::connect(self.master.opts())?;
        if !waits {
            let published = client.publish(order)?;
            return Ok(vec![
                published
                    .jid
                    .map(|jid| map! { "jid" => jid, "minions" => published.minions })
                    .unwrap_or_default()
                    .into(),
            ]);
        }
        let mut returns = client.collect(order, options)?;
        if returns.iter().all(|one| one.no_return == Some(NoReturn::Unknown)) {
            returns.clear();
        }
        let entry = |Returned { id, jid, value, retcode, out, no_return }: Returned| {
            let whole = map! { "ret" => &value, "retcode" => retcode, "jid" => jid.filter(|_| no_return.is_none()), "out" => out };
            whole.edit(|fields| fields.retain(|key, value| *key == "ret" || !value.is_none()));
            (id, if full { whole.into() } else { value })
        };
        let entries = returns.into_iter().map(entry);
        Ok(match options.batch {
            Some(_) => entries.map(|(id, value)| map! { id => value }.into()).collect(),
            None => vec![entries.collect::<Map>().into()],
        })
    }
}
