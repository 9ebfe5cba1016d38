//! The functions with which a minion runs jobs on its peers, and runners on its master.

use std::time::{Duration, Instant};

use salar_data::{Arguments, Map, Result, Value, cli, error};
use salar_engine::{Call, Function, Module, function};
use salar_host::Cancel;

use crate::fields::Fields;
use crate::job::Target;
use crate::minion::line;
use crate::wire::messages::{GetPeerReturns, Message, PeerJob, PublishAsPeer, RunAsPeer};

pub const MODULE: Module =
    Module::new("publish", "Run functions on other minions, and runners on the master.").functions(
        &[
            function::<Publish<true>>("full_data").asks(),
            function::<Publish<false>>("publish").asks(),
            function::<Runner>("runner").asks(),
        ],
    );

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(300);

/// Returns `arg` as a list. Text is read as YAML, so that it may spell one.
fn as_list(arg: Value) -> Value {
    match arg.as_str().map(cli::parse_value).unwrap_or(arg) {
        Value::None => Vec::<Value>::new().into(),
        Value::List(items) | Value::Tuple(items) => items.to_vec().into(),
        one => vec![one].into(),
    }
}

/// Run a function on other minions, as the master's `peer` allows, and return each result by id.
/// `full_data` puts each under `ret`. A minion that has not returned in time is left out.
#[derive(Arguments)]
struct Publish<const FULL: bool> {
    /// The target expression. Pillar is compared exactly.
    tgt: Value,
    /// The function.
    fun: String,
    /// Its arguments: one, or a list. Text such as `key=value` is a named one.
    #[arg(default)]
    arg: Value,
    /// How the expression is read.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
    /// A returner for those minions. Only a Salt master takes one.
    #[arg(default)]
    returner: String,
    /// How long to wait for the returns.
    #[arg(default = 5)]
    timeout: Duration,
    /// The one of this minion's masters to ask. By default, that of the job.
    via_master: Option<String>,
}

impl<const FULL: bool> Function for Publish<FULL> {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.fun.starts_with("publish.") {
            return Err(error!("a peer cannot call `{}`", self.fun));
        }
        let channel = line::channel(cx, self.via_master.as_deref())?;
        let request = Target::new(self.tgt, &self.tgt_type)?.to_map();
        let (function, returner) = (self.fun.clone(), self.returner.into());
        request
            .update(&PublishAsPeer { function, arguments: as_list(self.arg), returner }.into_map());
        // It is sent only once, or the job might run twice.
        let reply = channel.request_once(&request).flatten()?;
        if reply.get("jid").is_none() {
            return Err(error!("the master does not let this minion call `{}` there", self.fun)
                .hint("allow it in the master's `peer`"));
        }
        let PeerJob { jid, minions } = PeerJob::read(&reply)?;
        if !jid.is_truthy() {
            return Ok(Map::new().into());
        }
        let question = GetPeerReturns { jid: jid.to_string() }.into_map();
        let (end, mut pause) = (Instant::now() + self.timeout, FIRST_PAUSE);
        let returns = loop {
            std::thread::sleep(pause.min(end.saturating_duration_since(Instant::now())));
            pause = LONGEST_PAUSE.min(pause * 2);
            if cx.cancel().is_cancelled() {
                return Err(Cancel::error());
            }
            let Value::Map(returns) = channel.request(&question)? else {
                return Err(error!("the master did not give the returns; its log has the cause"));
            };
            let silent: Vec<_> = minions.iter().filter(|id| !returns.contains(id)).collect();
            // A master that names nobody has sent the job to its syndics.
            if silent.is_empty() && !minions.is_empty() {
                break returns;
            }
            if Instant::now() >= end {
                for id in silent {
                    log::warn!("`{id}` did not return for `{}` in {:?}", self.fun, self.timeout);
                }
                break returns;
            }
        };
        let shown = |one: &Value| if FULL { one.clone() } else { one.raw("ret") };
        Ok(returns.entries().iter().map(|(id, one)| (id, shown(one))).collect::<Map>().into())
    }
}

/// Call a runner on the master, as its `peer_run` allows, and return the result.
#[derive(Arguments)]
#[arg(inert(timeout = "As in Salt, the runner may take as long as `request_channel_timeout`."))]
struct Runner {
    /// The runner, such as `manage.up`.
    fun: String,
    /// Its arguments: one, or a list. Text such as `key=value` is a named one.
    #[arg(default)]
    arg: Value,
}

impl Function for Runner {
    fn call(self, cx: &Call) -> Result<Value> {
        let channel = line::channel(cx, None)?;
        let request = RunAsPeer { function: self.fun.clone(), arguments: as_list(self.arg) };
        let reply = channel.request_once(&request.into_map()).flatten()?;
        if !channel.credentials()?.native && reply.as_map().is_some_and(Map::is_empty) {
            log::warn!(
                "`{}` returned nothing, which is also how a Salt master refuses: see its `peer_run`",
                self.fun
            );
        }
        Ok(reply)
    }
}
