//! The master's control sockets: one that only its own user can reach, and one for the users of
//! `publisher_acl`.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use salar_data::{Context, Result};

use super::Master;
use crate::access::Principal;
use crate::client::Request;
use crate::daemon::control::{self, Connection, ControlSocket};
use crate::daemon::{Daemon, Subscription, Transient, host, own, spawn};
use crate::note::note;

/// Opens the socket that every user of the machine can reach, if `publisher_acl` names any.
pub(super) fn admit_users(daemon: &Daemon, master: &Arc<Master>) -> Result<Transient> {
    let config = master.config();
    if config.delegation.publisher_acl.is_empty() {
        return Ok(Transient::default());
    }
    let (folder, path) = (own(&config.process.sock_dir), control::path_for_users(config));
    folder.make_folder(folder.root(), Default::default())?;
    let socket = ControlSocket::bind(&path, master.clone(), serve_user)?;
    folder.chmod(&path, 0o666)?;
    if let Some(found) = folder.stat(folder.root())?.filter(|found| found.mode() & 0o011 != 0o011) {
        folder.chmod(folder.root(), found.mode() & 0o7777 | 0o011)?;
    }
    daemon.spawn(Box::new(socket)).map(|()| Transient(vec![path]))
}

/// Serves a user as whom the kernel knows the connection, whatever name the requests bear.
fn serve_user(master: &Master, connection: Connection) -> Result<()> {
    let user = host().user_by_id(connection.peer_uid()?);
    match user.and_then(|user| Ok(Principal::colleague(master.config(), &user.name)?)) {
        Ok(who) => serve(master, &who, connection),
        Err(refusal) => {
            note!(Warn, "a local user was refused", cause = refusal);
            connection.send(&control::reply(Err(refusal)))?;
            // The client reads the refusal only after it has sent its request.
            connection.is_ready(Duration::from_secs(2)).map(drop)
        }
    }
}

/// Serves the master's own user.
pub(super) fn serve_client(master: &Master, connection: Connection) -> Result<()> {
    serve(master, &Principal::Operator, connection)
}

/// Serves one connection, which is one more subscriber of the bus. Replies share the queue of its
/// events, so that a client has seen every earlier event when a reply comes.
fn serve(master: &Master, who: &Principal, mut connection: Connection) -> Result<()> {
    let subscription = master.bus.subscribe(Vec::new());
    let mut stream = connection.stream().try_clone().context(|| "cannot keep the connection")?;
    let outgoing = subscription.clone();
    spawn("events", move || {
        while outgoing.next_frame().is_some_and(|frame| stream.write_all(&frame).is_ok()) {}
        // This fails only if the client has gone already.
        let _ = stream.shutdown(Shutdown::Both);
    })?;
    let ending = answer_requests(master, who, &mut connection, &subscription);
    subscription.close();
    // The writer may be stuck on a client that has stopped reading.
    let _ = connection.stream().shutdown(Shutdown::Both);
    ending
}

fn answer_requests(
    master: &Master,
    who: &Principal,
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
        let outcome = request.and_then(|request| master.execute(who, request, subscription));
        subscription.push_frame(control::frame(&control::reply(outcome))?.into());
    }
    Ok(())
}
