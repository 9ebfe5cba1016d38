//! The port that requests come in on. Sign-ins, pillar and the rest each have a queue and threads
//! of their own, so that a flood of one kind does not hold up the others.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_data::{Context, Result, Value, error};

use super::Master;
use super::metrics::Counter;
use super::requests::Request;
use super::slow_pillar::Overdue;
use crate::daemon::{BoundedQueue, Daemon, Service, catch_panic};
use crate::fields::Fields;
use crate::note::note;
use crate::wire::messages::{Message, SignInEnvelope};
use crate::wire::socket::{inproc, networked, plain, uninterrupted};
use crate::wire::{Address, BAD_LOAD};
use salar_data::pack;

/// The most values outside a sealed box, and the most bytes of a sign-in.
const ENVELOPE_VALUES: usize = 1000;
const SIGN_IN_BYTES: usize = 32 << 10;

/// ZeroMQ's identity of the connection that waits for a reply.
type Peer = Vec<u8>;

/// Deals with one item of a queue, and returns `None` once the queue is closed.
type Serve = fn(&Arc<Queues>, &Arc<Master>) -> Option<()>;

/// The requests that wait for a worker, and the way back for the replies.
struct Queues {
    sign_ins: BoundedQueue<(Peer, Instant, Value)>,
    sealed: BoundedQueue<(Peer, usize, Value)>,
    pillar: BoundedQueue<(Peer, Request)>,
    /// A runner may take long, and may wait for the answers to other requests.
    runners: BoundedQueue<(Peer, Request)>,
    /// The jobs of scripts on this machine, still encoded.
    scripts: BoundedQueue<(Peer, Vec<u8>)>,
    overdue: Overdue,
    replies: Mutex<zmq::Socket>,
    /// If scripts are served, the address that they may come from beside loopback.
    scripts_from: Option<Option<IpAddr>>,
}

/// Binds the request port, and starts the router and its workers.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>, address: &Address) -> Result<()> {
    let bind = || {
        let (port, inbox, outbox, name) = (
            networked(zmq::ROUTER, address, false)?,
            plain(zmq::PULL)?,
            plain(zmq::PUSH)?,
            inproc(),
        );
        // A minion asks one question at a time, so only a flood fills these.
        port.set_rcvhwm(2)?;
        port.set_sndhwm(4)?;
        port.set_backlog(8192)?;
        port.bind(&address.endpoint())?;
        inbox.set_rcvhwm(0)?;
        outbox.set_sndhwm(0)?;
        inbox.bind(&name)?;
        outbox.connect(&name)?;
        Ok::<_, zmq::Error>((port, inbox, outbox))
    };
    let (port, inbox, outbox) = bind().context(|| format!("cannot listen on {address}"))?;
    let queues = Arc::new(Queues {
        sign_ins: BoundedQueue::new(32 << 20),
        sealed: BoundedQueue::new(128 << 20),
        pillar: BoundedQueue::new(128 << 20),
        runners: BoundedQueue::new(32 << 20),
        scripts: BoundedQueue::new(64 << 20),
        overdue: Overdue::default(),
        replies: Mutex::new(outbox),
        scripts_from: master.config().delegation.local_client.then(|| address.host.parse().ok()),
    });
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let workers = master.config().master.worker_threads.clamp(1, 1000);
    let delegation = &master.config().delegation;
    let pools: [(&str, usize, Serve); 5] = [
        ("runner", if delegation.peer_run.is_empty() { 0 } else { workers }, Queues::run),
        ("script", delegation.local_client.into(), Queues::publish),
        ("sign-in", cores.min(8), Queues::sign_in),
        ("request", workers, Queues::request),
        ("pillar", workers, Queues::compile),
    ];
    for (name, count, serve) in pools {
        for _ in 0..count {
            let worker = Worker { name, serve, queues: queues.clone(), master: master.clone() };
            daemon.spawn(Box::new(worker))?;
        }
    }
    daemon.spawn(Box::new(Router { port, replies: inbox, queues }))
}

/// The service that sorts requests into the queues, and sends the workers' replies.
struct Router {
    port: zmq::Socket,
    replies: zmq::Socket,
    queues: Arc<Queues>,
}

impl Service for Router {
    fn name(&self) -> &'static str {
        "router"
    }

    fn run(&mut self) -> Result<()> {
        route(&self.port, &self.replies, &self.queues).context(|| "the request port failed")
    }
}

/// A service that answers the requests of one queue.
struct Worker {
    name: &'static str,
    serve: Serve,
    queues: Arc<Queues>,
    master: Arc<Master>,
}

impl Service for Worker {
    fn name(&self) -> &'static str {
        self.name
    }

    fn run(&mut self) -> Result<()> {
        while (self.serve)(&self.queues, &self.master).is_some() {}
        Ok(())
    }
}

fn route(port: &zmq::Socket, replies: &zmq::Socket, queues: &Queues) -> zmq::Result<()> {
    loop {
        // While the workers are behind, requests wait with their senders.
        let is_behind = queues.sealed.is_full() || queues.pillar.is_full();
        let wanted = if is_behind { zmq::PollEvents::empty() } else { zmq::POLLIN };
        let mut items = [replies.as_poll_item(zmq::POLLIN), port.as_poll_item(wanted)];
        uninterrupted(|| zmq::poll(&mut items, if wanted.is_empty() { 10 } else { -1 }))?;
        if items[0].is_readable() {
            let frames = uninterrupted(|| replies.recv_multipart(0))?;
            uninterrupted(|| port.send_multipart(&frames, 0))?;
        }
        if items[1].is_readable()
            && let Ok([peer, _, mut message]) = <[_; 3]>::try_from(receive(port)?)
        {
            queues.sort(peer.to_vec(), &mut message);
        }
    }
}

/// Returns the frames of the next message. Unlike plain bytes, each knows where it has come from.
fn receive(port: &zmq::Socket) -> zmq::Result<Vec<zmq::Message>> {
    let mut frames: Vec<zmq::Message> = Vec::new();
    while frames.last().is_none_or(zmq::Message::get_more) {
        frames.push(uninterrupted(|| port.recv_msg(0))?);
    }
    Ok(frames)
}

impl Queues {
    /// Tells whether a message has come from this machine, and scripts are served.
    fn may_be_of_script(&self, message: &mut zmq::Message) -> bool {
        let source = message.gets("Peer-Address").and_then(|text| text.parse::<IpAddr>().ok());
        let both = self.scripts_from.zip(source.map(|source| source.to_canonical()));
        both.is_some_and(|(own, source)| source.is_loopback() || own == Some(source))
    }

    fn sort(&self, peer: Peer, message: &mut zmq::Message) {
        let envelope = pack::decode_at_most(message, ENVELOPE_VALUES).unwrap_or_default();
        let size = message.len();
        // A script's job may have more values than were read.
        let is_job = envelope.is_none() || envelope.raw("load").raw("cmd") == "publish";
        let taken = match envelope.raw("enc").as_str() {
            Some("aes") => self.sealed.offer(size, (peer, size, envelope)),
            // Signing in is the one thing that needs no key.
            Some("clear")
                if size <= SIGN_IN_BYTES && envelope.raw("load").raw("cmd") == "_auth" =>
            {
                self.sign_ins.offer(size, (peer, Instant::now(), envelope))
            }
            _ if is_job && self.may_be_of_script(message) => {
                self.scripts.offer(size, (peer, message.to_vec()))
            }
            _ => return self.answer(&peer, || Err(error!("it is neither a sign-in nor sealed"))),
        };
        if !taken {
            note!(Debug, "the master is too busy for a sign-in or a script");
        }
    }

    fn sign_in(self: &Arc<Self>, master: &Arc<Master>) -> Option<()> {
        let (peer, arrived, envelope) = self.sign_ins.take()?;
        let Ok(envelope) = SignInEnvelope::read(&envelope) else { return Some(()) };
        // Work for a minion that has given up would only keep the others waiting until they do too.
        if arrived.elapsed() < envelope.timeout.unwrap_or(Duration::from_secs(5)) {
            master.count(Counter::SignIn);
            self.answer(&peer, || master.sign_in(&envelope));
        }
        Some(())
    }

    fn request(self: &Arc<Self>, master: &Arc<Master>) -> Option<()> {
        let (peer, size, envelope) = self.sealed.take()?;
        let opened = catch_panic(|| master.open_request(&envelope));
        master.count(if opened.is_ok() { Counter::Request } else { Counter::Refusal });
        match opened {
            Ok(request) if master.is_slow(&request) => self.pillar.force(size, (peer, request)),
            Ok(request)
                if request.command == "minion_runner" && master.has_runners_for(&request.id) =>
            {
                if !self.runners.offer(size, (peer, request)) {
                    note!(Warn, "the master is too busy for a peer's runner");
                }
            }
            Ok(request)
                if ["_minion_event", "_return", "_syndic_return"].contains(&&*request.command) =>
            {
                master.bus.let_reactor_catch_up();
                self.answer(&peer, || master.answer(&request))
            }
            request => self.answer(&peer, || master.answer(&request?)),
        }
        Some(())
    }

    fn run(self: &Arc<Self>, master: &Arc<Master>) -> Option<()> {
        let (peer, request) = self.runners.take()?;
        self.answer(&peer, || master.answer(&request));
        Some(())
    }

    fn publish(self: &Arc<Self>, master: &Arc<Master>) -> Option<()> {
        let (peer, message) = self.scripts.take()?;
        self.answer(&peer, || master.publish_for_script(&message));
        Some(())
    }

    fn compile(self: &Arc<Self>, master: &Arc<Master>) -> Option<()> {
        let (peer, request) = self.pillar.take()?;
        let whose = format!("{}\0{}", request.id, request.load.raw("resource"));
        if self.overdue.is_full(&whose) {
            self.answer(&peer, || master.refuse_pillar(&request));
            return Some(());
        }
        let (queues, master) = (self.clone(), master.clone());
        let compile = move || queues.answer(&peer, || master.answer_pillar(&request));
        if let Err(error) = self.overdue.run(whose, compile) {
            note!(Error, "a request for pillar was dropped", cause = error);
        }
        Some(())
    }

    /// Sends a reply. Whatever the fault, the peer learns only that its request was bad.
    fn answer(&self, peer: &[u8], reply: impl FnOnce() -> Result<Value>) {
        let reply = catch_panic(|| pack::encode(&reply()?)).or_else(|error| {
            note!(Info, "a request was refused", cause = error);
            pack::encode(&BAD_LOAD.into())
        });
        let (frames, replies) =
            ([peer, &[], &reply.unwrap_or_default()].map(Vec::from), self.replies.lock());
        if let Err(error) = uninterrupted(|| replies.send_multipart(&frames, 0)) {
            note!(Error, "a reply was dropped", cause = error);
        }
    }
}
