//! For `salar-fuzz`: all that is read from a request before a file or a socket is needed.

use std::net::Ipv4Addr;

use salar_data::{Map, Value};
use salar_fleet::access::Rights;
use salar_fleet::job::Work;
use salar_fleet::master::fuzzing::read_job;
use salar_fleet::runners::Family;

use crate::message::Request;

/// Reads the commands of an API request, holds them against `rules`, and echoes them.
pub fn read_request(headers: &[(&str, &[u8])], body: &[u8], rules: Vec<Value>, data: &Map) {
    let given = headers.iter().filter(|(_, value)| !value.is_empty());
    let head =
        given.fold(hyper::Request::builder(), |head, (name, value)| head.header(*name, *value));
    let Ok((head, ())) = head.body(()).map(hyper::Request::into_parts) else { return };
    let peer = Ipv4Addr::LOCALHOST.into();
    let request = Request { head, segments: Vec::new(), body: body.to_vec().into(), peer };
    let commands = request.commands().unwrap_or_default();
    let rights = Rights(rules);
    for command in &commands {
        let _ = read_job(command, data);
        for (function, args) in Work::read(command).iter().flat_map(Work::calls) {
            rights.on_minions(&function, &args);
            rights.on_master(Family::Runner, &function, &args);
        }
    }
    let _ = (request.token(), request.reply(200, commands));
}
