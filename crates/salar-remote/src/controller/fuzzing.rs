//! For `salar-fuzz`: both ends' reading of what comes down the pipe.

use std::cell::RefCell;
use std::io::{empty, sink};
use std::sync::Arc;
use std::time::Duration;

use salar_data::{Error, Map, Result, Str, Value};
use salar_engine::Scope;

use super::connection::Connection;
use super::relay;
use super::serving::Serving;
use crate::Process;
use crate::message::Message;

fn to_nowhere() -> Result<Connection> {
    let (stdin, stdout, stderr) = (Box::new(sink()), Box::new(empty()), Box::new(empty()));
    let process = Process { stdin, stdout, stderr, abort: Arc::new(|| ()) };
    Connection::new(process, Duration::from_secs(3600))
}

/// Takes each message for a question, for news, for a reply and for a call. Gives the errors.
pub fn read_stream(scope: &Scope, mut stream: &[u8]) -> Vec<Error> {
    thread_local!(static REPLIES: RefCell<Result<Connection>> = RefCell::new(to_nowhere()));
    let (serving, mut errors) = (Serving::new(scope, "web1"), Vec::new());
    while let Ok(message) = Message::receive(&mut stream) {
        let answer =
            |to: &mut Result<Connection>| serving.answer(&message, to.as_mut().ok()?).err();
        let faults = [
            REPLIES.with_borrow_mut(answer),
            relay(&serving, &message).err(),
            message.outcome().err(),
            message.field::<Vec<Value>>("args").and(message.field::<Map>("kwargs")).err(),
            message.field::<Vec<Str>>("secrets").and(message.field::<bool>("cleanup")).err(),
        ];
        errors.extend(faults.into_iter().flatten());
    }
    errors
}
