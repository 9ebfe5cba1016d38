//! Runs one command, with the client that it names.

use salar_data::{Args, FromValue, Map, Result, Value, bail, error, map};

use crate::Api;
use crate::message::{ApiError, Outcome};
use salar_fleet::access::Principal;
use salar_fleet::client::{Batch, Client, Handling, NoReturn, Options, Order, Returned, Reveal};
use salar_fleet::daemon::spawn;
use salar_fleet::fields::Fields;
use salar_fleet::job::{Answer, Target, Work, pack_arguments, stamp, unpack_arguments, with_named};
use salar_fleet::runners::Family;

/// The values that a command's `client` may have.
pub(crate) const CLIENTS: [&str; 8] = [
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
    "queue_for",
    "subset",
    "tgt",
    "tgt_type",
    "timeout",
];

/// A command that has been read and allowed, and not yet run.
pub(crate) struct Authorized {
    who: Principal,
    action: Action,
    /// The reply waits for the result.
    waits: bool,
    /// The reply has the status and the job id beside each value, as `full_return` asks.
    full: bool,
}

/// The action that a command runs.
enum Action {
    OnMinions { order: Box<Order>, options: Box<Options> },
    OnMaster { family: Family, function: String, args: Args },
}

/// Joins `arg` and `kwarg` into the one form that is both checked and sent.
fn arguments(list: &Value, named: &Map) -> Args {
    public(with_named(unpack_arguments(list), named))
}

/// Removes the named arguments that a master or a minion fills in itself.
fn public(mut args: Args) -> Args {
    args.named.retain(|(name, _)| !name.starts_with("__"));
    args
}

/// Reads the function and the arguments of a command for a runner or the wheel.
fn read_runner(family: Family, command: &Map) -> Result<(String, Args)> {
    let take = |key| command.remove(key).unwrap_or_default();
    let function = take("fun").to_string();
    let list = take("arg");
    let named =
        Option::<Map>::from_value(take("kwarg")).map_err(|error| error.context("`kwarg`"))?;
    command.remove("full_return");
    command.remove("http_timeout");
    // pepper sends a `timeout` with every command.
    let takes_timeout = |entry: &salar_engine::FunctionEntry| {
        (entry.signature.parameters)().iter().any(|one| one.name == "timeout")
    };
    if !family.registry().find_function(&function).is_some_and(takes_timeout) {
        command.remove("timeout");
    }
    command.update(&named.unwrap_or_default());
    Ok((function, arguments(&list, command)))
}

impl Api {
    /// Runs commands in turn, and returns the items of `return`. None runs unless all may.
    pub(crate) fn run_all(
        &self,
        commands: Vec<Map>,
        authorize: impl Fn(&Map) -> Outcome<Authorized>,
    ) -> Outcome<Vec<Value>> {
        let authorized = commands.iter().map(authorize).collect::<Outcome<Vec<_>>>()?;
        let mut returns = Vec::new();
        for command in authorized {
            returns.extend(self.run(command)?);
        }
        Ok(returns)
    }

    /// Checks and runs a command that gives one item.
    pub(crate) fn run_one(&self, who: &Principal, command: &Map) -> Outcome<Value> {
        Ok(self.run(self.authorize(who, command)?)?.pop().unwrap_or_default())
    }

    /// Reads a command, taking its map apart, and checks that the principal may run it.
    pub(crate) fn authorize(&self, who: &Principal, command: &Map) -> Outcome<Authorized> {
        // A client that has a token may send its credentials as well, and they must go no further.
        command.edit(|fields| {
            fields.retain(|key, value| {
                !value.is_none()
                    && !["username", "password", "eauth", "token"].contains(&key.to_str().as_str())
            })
        });
        let client = command.remove("client").unwrap_or_default().to_string();
        if !CLIENTS.contains(&client.as_str()) {
            return Err(ApiError::new(400, format!("Invalid client specified: '{client}'")));
        }
        if !self.master.config().api.netapi_enable_clients.contains(&client.as_str().into()) {
            return Err(ApiError::new(
                400,
                format!(
                    "Client disabled: '{client}'. Add it to `netapi_enable_clients` on the master."
                ),
            ));
        }
        let (kind, variant) = client.split_once('_').unwrap_or((&client, ""));
        let full = command.field_or("full_return", false).map_err(ApiError::bad)?;
        let action = if kind == "local" {
            let (order, options) = self.read_local(command, variant).map_err(ApiError::bad)?;
            Action::OnMinions {
                order: Box::new(self.master.authorize(who, order)?),
                options: Box::new(options),
            }
        } else {
            let family = if kind == "runner" { Family::Runner } else { Family::Wheel };
            let (function, args) = read_runner(family, command).map_err(ApiError::bad)?;
            who.check_runner(family, &function, &args)?;
            self.master.check_function(family, &function).map_err(ApiError::bad)?;
            Action::OnMaster { family, function, args }
        };
        Ok(Authorized { who: who.clone(), action, waits: variant != "async", full })
    }

    fn read_local(&self, command: &Map, variant: &str) -> Result<(Order, Options)> {
        if let Some((name, _)) = command.entries().iter().find(|(name, value)| {
            value.is_truthy() && !LOCAL_FIELDS.contains(&name.to_str().as_str())
        }) {
            return Err(error!("a command has no field `{name}`")
                .suggest(&name.to_str(), LOCAL_FIELDS.iter().copied()));
        }
        if !command.flag("tgt") {
            bail!("`tgt` is missing");
        }
        let mut work = Work::read(command)?;
        let named = command.field_or("kwarg", Map::new())?;
        work.arguments = match work.function.as_list() {
            None => pack_arguments(arguments(&work.arguments, &named)),
            Some(_) if named.is_empty() => {
                work.calls().into_iter().map(|(_, args)| pack_arguments(public(args))).collect()
            }
            Some(_) => bail!("`kwarg` cannot go with several functions"),
        };
        let usual = Options::new(self.master.config(), command.field("timeout")?);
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
        self.master.check_target(&target)?;
        // The master records the job under the principal's name.
        let user = String::new();
        let metadata = command.get("metadata");
        let handling = Handling { progress: false, queue_for: command.field("queue_for")? };
        let order = Order { user, metadata, handling, reveal: Reveal::Data, ..Order::new(target, work) };
        Ok((order, options))
    }

    /// Runs a command, and returns the items that it adds to `return`.
    fn run(&self, Authorized { who, action, waits, full }: Authorized) -> Result<Vec<Value>> {
        let (family, function, args) = match action {
            Action::OnMinions { order, options } => {
                return self.on_minions(who, &order, &options, waits, full);
            }
            Action::OnMaster { family, function, args } => (family, function, args),
        };
        let run = self.master.begin_runner(&who, family, &function, args, Vec::new())?;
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
        who: Principal,
        order: &Order,
        options: &Options,
        waits: bool,
        full: bool,
    ) -> Result<Vec<Value>> {
        let mut client = Client::in_process(&self.master, who)?;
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
