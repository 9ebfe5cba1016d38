//! The master's control socket. Only the master's own user can reach it.

use std::io::Write;
use std::net::Shutdown;

use salar_data::{Context, Result};

use super::Master;
use crate::access::Principal;
use crate::client::Request;
use crate::daemon::control::{self, Connection};
use crate::daemon::{Subscription, spawn};
use crate::note::note;

/// Serves one connection, which is one more subscriber of the bus. Replies share the queue of its
/// events, so that a client has seen every earlier event when a reply comes.
pub(super) fn serve_client(master: &Master, mut connection: Connection) -> Result<()> {
    let subscription = master.bus.subscribe(Vec::new());
    let mut stream = connection.stream().try_clone().context(|| "cannot keep the connection")?;
    let outgoing = subscription.clone();
    spawn("events", move || {
        while outgoing.next_frame().is_some_and(|frame| stream.write_all(&frame).is_ok()) {}
        // This fails only if the client has gone already.
        let _ = stream.shutdown(Shutdown::Both);
    })?;
    let ending = answer_requests(master, &mut connection, &subscription);
    subscription.close();
    // The writer may be stuck on a client that has stopped reading.
    let _ = connection.stream().shutdown(Shutdown::Both);
    ending
}

fn answer_requests(
    master: &Master,
    connection: &mut Connection,
    subscription: &Subscription,
) -> Result<()> {
    while let Ok(message) = connection.receive() {
        let request = Request::read(&message);
        // Its sender has given up on a stalled master, and has said that the job failed.
        if let Ok(Request::Publish(publication)) = &request
            && connection.is_abandoned()
        {
            let function = &publication.order.work.function;
            note!(Warn, "a job whose sender has gone was not published", function = function);
            break;
        }
        let outcome =
            request.and_then(|request| master.execute(&Principal::Operator, request, subscription));
        subscription.push_frame(control::frame(&control::reply(outcome))?.into());
    }
    Ok(())
}
