//! `--queue-for`: keeps a job until each of its minions is there.
//!
//! The job is never sent on the chance that a minion listens. The master asks the minion what it
//! runs, and on its answer marks the job as sent and then sends it. So no minion gets it twice.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use salar_data::hash::Algorithm;
use salar_data::target::Kind;
use salar_data::{Args, Map, Result, Value, bail, base64, error, map};

use super::Master;
use super::origin::Origin;
use crate::client::{Published, Purpose};
use crate::daemon::Service;
use crate::fields::{Fields, bytes_of};
use crate::job::{self, Target, Work};
use crate::note::note;
use crate::selection::Recipients;
use crate::wire::SecretKey;

const LONGEST_QUEUE: Duration = Duration::from_secs(366 * 24 * 3600);
/// The first and the longest pause between two questions to a minion that does not answer.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long news is gathered, so that one message serves many minions.
const GATHERING: Duration = Duration::from_millis(50);
/// How many seconds a minion may take to list a job that it has been sent.
const STARTING: f64 = 10.0;

/// When a minion is next asked whether it is there.
struct Turn {
    due: Instant,
    pause: Duration,
    /// An answer to a question from before this time says nothing about the present.
    since: f64,
}

impl Turn {
    fn now() -> Self {
        Self { due: Instant::now(), pause: FIRST_PAUSE, since: job::now() }
    }
}

/// A minion's answer: when it was asked, and the jobs that it runs.
type Answer = (f64, Vec<String>);

#[derive(Default)]
struct Board {
    /// The minions that a job waits for.
    turns: HashMap<String, Turn>,
    answers: HashMap<String, Answer>,
}

/// What the master's threads tell the [`Courier`].
#[derive(Default)]
pub(super) struct Queue {
    board: Mutex<Board>,
    changed: Condvar,
}

impl Queue {
    /// Has a minion asked at once if a job waits for it, because it has just shown itself.
    pub(super) fn wake_for(&self, id: &str) {
        if let Some(turn) = self.board.lock().turns.get_mut(id) {
            *turn = Turn::now();
            self.changed.notify_one();
        }
    }

    /// Takes a minion's answer. One in `minion_blackout` answers with an error, and is not ready.
    pub(super) fn hear(&self, id: &str, asked: f64, running: &Value) {
        let mut board = self.board.lock();
        if let Some(jobs) = running.as_list()
            && board.turns.get(id).is_some_and(|turn| turn.since <= asked)
        {
            let jids = jobs.items().iter().map(|job| job.raw("jid").to_string()).collect();
            board.answers.insert(id.into(), (asked, jids));
            self.changed.notify_one();
        }
    }

    /// Waits for answers, for a minion's turn or for `latest`. Returns the answers, and whom to ask.
    fn next(&self, latest: Instant) -> (HashMap<String, Answer>, Vec<String>) {
        let mut board = self.board.lock();
        if board.answers.is_empty() {
            let due = board.turns.values().map(|turn| turn.due).fold(latest, Instant::min);
            self.changed.wait_until(&mut board, due);
        }
        drop(board);
        std::thread::sleep(GATHERING);
        let (mut board, now) = (self.board.lock(), Instant::now());
        let mut asked = Vec::new();
        if board.turns.values().any(|turn| turn.due <= now) {
            for (id, turn) in board.turns.iter_mut().filter(|(_, it)| it.due <= now + it.pause / 4)
            {
                (turn.due, turn.pause) = (now + turn.pause, LONGEST_PAUSE.min(turn.pause * 2));
                asked.push(id.clone());
            }
        }
        (std::mem::take(&mut board.answers), asked)
    }
}

/// The service that sends queued jobs to the minions that are back.
pub(super) struct Courier(pub Arc<Master>);

impl Service for Courier {
    fn name(&self) -> &'static str {
        "queue"
    }

    fn run(&mut self) -> Result<()> {
        let (master, mut review) = (&self.0, Instant::now());
        loop {
            if review <= Instant::now() {
                master.review_queue()?;
                review = Instant::now() + LONGEST_PAUSE;
            }
            let (answers, asked) = master.queue.next(review);
            if !answers.is_empty() {
                master.deliver(answers)?;
                review = Instant::now();
            }
            master.call_roll(asked)?;
        }
    }
}

impl Master {
    /// Refuses to queue a job that the master could not bring to the right machines later.
    pub(super) fn check_queueable(
        &self,
        Recipients { target, matcher, .. }: &Recipients,
        published: &Published,
        purpose: Purpose,
        time: Duration,
    ) -> Result<()> {
        if time < Duration::from_secs(1) || time > LONGEST_QUEUE || purpose != Purpose::Job {
            bail!("a job can be queued for a second at least, and for 366 days at most");
        }
        if (matcher.reads_grains() || matcher.reads_pillar())
            && !self.config().master.minion_data_cache
        {
            bail!("a queued job can go by grains or pillar only with `minion_data_cache`");
        }
        if !published.managers.is_empty() || !self.data.resources(matcher).is_empty() {
            return Err(error!("a job cannot be queued for resources").hint("target only minions"));
        }
        if self.config().delegation.order_masters && target.kind != Kind::List {
            let error = error!("a job cannot be queued for the minions of a syndic");
            return Err(error.hint("list this master's own minions with -L"));
        }
        Ok(())
    }

    /// Returns the key that seals queued jobs and rollouts, whose arguments may hold secrets. Only the master's
    /// private key leads to it.
    pub(super) fn queue_key(&self) -> Result<SecretKey> {
        let bytes = Algorithm::Sha512.hmac(self.key.pem()?.as_bytes(), b"salar queued jobs v1");
        SecretKey::parse(base64::encode(&bytes[..56]).as_bytes())
    }

    /// Keeps a job for its minions, and has them asked at once.
    pub(super) fn enqueue(&self, load: &Map, minions: &[String], time: Duration) -> Result<()> {
        let sealed = self.queue_key()?.seal("", &load.clone().into())?;
        let expires = job::now() + time.as_secs_f64();
        self.data.store()?.queue(&load.raw("jid").to_str(), sealed, minions, expires)?;
        self.queue.board.lock().turns.extend(minions.iter().map(|id| (id.clone(), Turn::now())));
        self.queue.changed.notify_one();
        Ok(())
    }

    /// Drops what has expired, and reads whom jobs wait for. Another master may share the store.
    fn review_queue(&self) -> Result<()> {
        let (store, begun) = (self.data.store()?, job::now());
        for place in store.expire_queue()? {
            note!(Warn, "a queued job has expired unsent", jid = place.jid, id = place.id);
            let tag = format!("salt/job/{}/expired/{}", place.jid, place.id);
            self.bus.fire(&tag, map! { "jid" => place.jid, "id" => place.id });
        }
        let ids = store.queued_ids()?;
        let turns = &mut self.queue.board.lock().turns;
        let mut before = std::mem::take(turns);
        for id in ids {
            turns.insert(id.clone(), before.remove(&id).unwrap_or_else(Turn::now));
        }
        // A job may have been queued since the store was read.
        turns.extend(before.into_iter().filter(|(_, turn)| turn.since >= begun));
        Ok(())
    }

    /// Asks minions what they run. Neither the question nor the answers are stored or announced.
    fn call_roll(&self, ids: Vec<String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let (target, work) = (Target::list(ids), Work::one("saltutil.running", Args::new()));
        let load = target.to_map();
        load.update(&map! { "fun" => work.function, "arg" => work.arguments, "ret" => "", "user" => "queue", "jid" => job::new_jid()? });
        let origin = Origin::RollCall(job::now());
        self.recent.add_published(&load, self.data.matcher(&target)?, origin, true);
        self.publisher.send(&load, &self.key)
    }

    /// Sends each minion that has answered its oldest job, unless it still runs the one before.
    fn deliver(&self, answers: HashMap<String, Answer>) -> Result<()> {
        let (store, mut next) = (self.data.store()?, BTreeMap::<_, Vec<_>>::new());
        for (id, (asked, running)) in answers {
            for place in store.queued_for(&id)? {
                match place.sent {
                    Some(sent) if running.contains(&place.jid) || asked < sent + STARTING => break,
                    Some(_) => store.unqueue(&place.jid, &id)?,
                    None if place.expires <= job::now() => {}
                    None => {
                        next.entry(place.jid).or_default().push(id);
                        break;
                    }
                }
            }
        }
        for (jid, ids) in next {
            if let Err(error) = self.send_queued(&jid, ids) {
                note!(Error, "a queued job was not sent", jid = jid, cause = error);
            }
        }
        Ok(())
    }

    fn send_queued(&self, jid: &str, ids: Vec<String>) -> Result<()> {
        let store = self.data.store()?;
        let Some(sealed) = store.queued_job(jid)? else { return Ok(()) };
        let Some(Value::Map(load)) =
            self.queue_key()?.open("", bytes_of(&sealed).unwrap_or_default())?
        else {
            bail!("a master with another key has queued it");
        };
        let user = load.raw("user").to_str();
        if let Err(refusal) =
            crate::access::check_blacklist(self.config(), &user, &Work::read(&load)?)
        {
            ids.iter().try_for_each(|id| store.unqueue(jid, id))?;
            return Err(refusal.into());
        }
        // The job goes to ids, so the master must hold the target against the data that they have now.
        let (matcher, mut selected) = (self.data.matcher(&Target::read(&load)?)?, Vec::new());
        for id in ids {
            match self.data.selects(&matcher, &id)? {
                Some(true) => selected.push(id),
                Some(false) => {
                    note!(Info, "a queued job no longer selects a minion", jid = jid, id = id);
                    store.unqueue(jid, &id)?;
                }
                None => {}
            }
        }
        let claimed = store.claim_queued(jid, selected)?;
        if claimed.is_empty() {
            return Ok(());
        }
        note!(Info, "a queued job is sent", jid = jid, minions = claimed.len());
        load.update(&Target::list(claimed).to_map());
        self.recent.add_published(&load, matcher, Origin::Queue, false);
        self.publisher.send(&load, &self.key)
    }
}
