//! `peer` and `peer_run`: the jobs and runners that a minion asks for.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_data::{Args, Map, Result, Str, Value, bail, cli, map, pack};

use super::Master;
use crate::access::Principal;
use crate::client::{Order, Publication, Reveal};
use crate::fields::Fields;
use crate::job::{Target, Work, check_jid, pack_arguments, unpack_arguments};
use crate::patterns::matches_whole;
use crate::runners::Family;
use crate::selection::Unknown;
use crate::wire::messages::{GetPeerReturns, Message, PeerJob, PublishAsPeer, RunAsPeer};

/// How long, and up to how many bytes, returns are held for the minions that asked for them.
const HELD_FOR: Duration = Duration::from_secs(900);
const HELD_BYTES: usize = 64 << 20;

/// The true values of the returns that peers await, where the job store lacks them.
#[derive(Default)]
pub(super) struct Held(Mutex<Values>);

#[derive(Default)]
struct Values {
    /// The encoded values by job and minion, and so the oldest first.
    by_job: BTreeMap<(String, String), (Instant, Vec<u8>)>,
    bytes: usize,
}

impl Held {
    /// Holds a minion's first return for a job.
    pub(super) fn hold(&self, jid: &str, id: &str, value: &Value) -> Result<()> {
        let size = |packed: &[u8]| packed.len() + 256;
        let (key, packed) = ((jid.into(), id.into()), pack::encode(value)?);
        let Values { by_job, bytes } = &mut *self.0.lock();
        while let Some(oldest) = by_job.first_entry()
            && (*bytes > HELD_BYTES || oldest.get().0.elapsed() > HELD_FOR)
        {
            *bytes -= size(&oldest.remove().1);
        }
        by_job.entry(key).or_insert_with(|| {
            *bytes += size(&packed);
            (Instant::now(), packed)
        });
        Ok(())
    }

    fn get(&self, jid: &str, id: &str) -> Result<Option<Value>> {
        let held = self.0.lock();
        held.by_job
            .get(&(jid.into(), id.into()))
            .map(|(_, packed)| pack::decode(packed))
            .transpose()
    }
}

/// Reads a peer's arguments. As in Salt, each one that is text is read as on a command line.
fn arguments(list: &Value) -> Args {
    let parse = |value: Value| value.as_str().map(cli::parse_value).unwrap_or(value);
    let Args { positional, named } = unpack_arguments(list);
    Args { positional: positional.into_iter().map(parse).collect(), named }
}

/// Reads the work that a peer asks for. Several functions have commas between their names, and each
/// has its arguments in one text.
fn work(PublishAsPeer { function, arguments: list, .. }: &PublishAsPeer) -> Result<Work> {
    let names: Vec<_> = function.split(',').collect();
    if names.iter().any(|name| name.is_empty() || name.starts_with("publish.")) {
        bail!("a peer must name a function, and none of `publish`");
    }
    if names.len() == 1 {
        return Ok(Work::one(function, arguments(list)));
    }
    let words = |text: &Value| text.to_str().split_whitespace().map(Value::from).collect();
    let lists =
        list.one_or_many().iter().map(|text| pack_arguments(arguments(&words(text)))).collect();
    Ok(Work { function: names.into(), arguments: lists })
}

impl Master {
    /// Publishes a minion's job, if `peer` allows it.
    pub(super) fn publish_for_peer(&self, id: &str, load: &Map) -> Result<Value> {
        let request = PublishAsPeer::read(load)?;
        if request.returner.is_truthy() {
            bail!("a peer cannot name a returner");
        }
        let mut target = Target::read(load)?;
        let matcher = self.data.matcher(&target)?;
        // A pattern would let the minion guess the pillar of others, letter by letter.
        if matcher.reads_pillar() {
            let exact = matcher.without_pillar_patterns()?;
            target = Target::list(self.data.minions(&exact, Unknown::Excluded)?);
        }
        let order = Order { reveal: Reveal::Data, ..Order::new(target, work(&request)?) };
        let who = Principal::peer(self.config(), id);
        let published = self.publish(&who, Publication::new(order), None)?;
        let minions = published.minions.iter().map(Str::from).collect();
        Ok(PeerJob { jid: published.jid.map_or(0.into(), Value::from), minions }.into_value())
    }

    /// Gives a minion the returns that one of its own jobs has so far.
    pub(super) fn returns_for_peer(&self, id: &str, load: &Map) -> Result<Value> {
        let (GetPeerReturns { jid }, store) = (GetPeerReturns::read(load)?, self.data.store()?);
        check_jid(&jid)?;
        if store.job(&jid)?.is_none_or(|job| job.load.raw("id") != id) {
            bail!("`{id}` has not asked for the job {jid}");
        }
        let all = Map::new();
        for (minion, stored) in store.returns(&jid)?.entries().iter() {
            let whole = stored.get("return").filter(|_| !stored.flag("redacted"));
            let value =
                self.for_peers.get(&jid, &minion.to_str())?.or(whole).unwrap_or_else(|| {
                    "ERROR: the return was held up, and only its masked copy is left; ask again"
                        .into()
                });
            let one = map! { "ret" => value };
            if let Some(format) = stored.text("out") {
                one.insert("out", format);
            }
            all.insert(minion, one);
        }
        Ok(all.into())
    }

    /// Tells whether `peer_run` names a minion.
    pub(super) fn has_runners_for(&self, id: &str) -> bool {
        self.config().delegation.peer_run.keys().iter().any(|ids| matches_whole(&ids.to_str(), id))
    }

    /// Calls a runner for a minion, if `peer_run` allows it.
    pub(super) fn run_for_peer(&self, id: &str, load: &Map) -> Result<Value> {
        let RunAsPeer { function, arguments: list } = RunAsPeer::read(load)?;
        let who = Principal::peer_of_runners(self.config(), id);
        let run =
            self.begin_runner(&who, Family::Runner, &function, arguments(&list), Vec::new())?;
        Ok(run.finish().0?.value)
    }
}
