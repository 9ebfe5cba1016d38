//! The port that requests come in on. Sign-ins, pillar and the rest each have a queue and threads
//! of their own, so that a flood of one kind does not hold up the others.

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
    overdue: Overdue,
    replies: Mutex<zmq::Socket>,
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
        overdue: Overdue::default(),
        replies: Mutex::new(outbox),
    });
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let workers = master.config().master.worker_threads.clamp(1, 1000);
    let pools: [(&str, usize, Serve); 3] = [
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
        let wanted = if queues.sealed.is_full() { zmq::PollEvents::empty() } else { zmq::POLLIN };
        let mut items = [replies.as_poll_item(zmq::POLLIN), port.as_poll_item(wanted)];
        uninterrupted(|| zmq::poll(&mut items, if wanted.is_empty() { 10 } else { -1 }))?;
        if items[0].is_readable() {
            let frames = uninterrupted(|| replies.recv_multipart(0))?;
            uninterrupted(|| port.send_multipart(&frames, 0))?;
        }
        if items[1].is_readable()
            && let Ok([peer, _, message]) =
                <[_; 3]>::try_from(uninterrupted(|| port.recv_multipart(0))?)
        {
            queues.sort(peer, &message);
        }
    }
}

impl Queues {
    fn sort(&self, peer: Peer, message: &[u8]) {
        let envelope = pack::decode_at_most(message, ENVELOPE_VALUES).unwrap_or_default();
        let size = message.len();
        let taken = match envelope.raw("enc").as_str() {
            Some("aes") => self.sealed.offer(size, (peer, size, envelope)),
            // Signing in is the one thing that needs no key.
            Some("clear")
                if size <= SIGN_IN_BYTES && envelope.raw("load").raw("cmd") == "_auth" =>
            {
                self.sign_ins.offer(size, (peer, Instant::now(), envelope))
            }
            _ => return self.answer(&peer, || Err(error!("it is neither a sign-in nor sealed"))),
        };
        if !taken {
            note!(Debug, "the master is too busy for a sign-in");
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
            Ok(request) if master.is_slow(&request) => {
                if !self.pillar.offer(size, (peer, request)) {
                    note!(Warn, "the master is too busy to compile pillar");
                }
            }
            request => self.answer(&peer, || master.answer(&request?)),
        }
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
