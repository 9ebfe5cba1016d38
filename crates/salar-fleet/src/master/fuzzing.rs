//! For `salar-fuzz`: all that is read from a peer's message before a file or socket is needed.

use std::net::Ipv4Addr;

use salar_data::{Map, Result, Value, map};

use super::api::acl::Rights;
use super::api::message::Request;
use super::events::may_use;
use super::sign_in::{check_version, nonce_of};
use crate::fields::Fields;
use crate::job::{self, Answer, Target, Work};
use crate::keys::check_id;
use crate::resource::Share;
use crate::runners::Family;
use crate::wire::{Digest, PublicKey, SecretKey, fingerprint, pack};

/// Reads `load` as a sign-in, an event, a return and a job. `data` is a minion's grains and pillar.
pub fn read_load(load: &Value, data: &Map) {
    let text = |name| load.text(name).unwrap_or_default();
    let (token, pem) = (load.bytes("tok").unwrap_or_default(), text("pub"));
    let _ = (check_version(load), nonce_of(load), check_id(&text("id")));
    let _ = (load.field::<f64>("ts"), load.field::<std::time::Duration>("patience"));
    let _ = (SecretKey::parse(&token), Digest::parse(Digest::SIGNING, load.text("sig_algo")));
    let _ = fingerprint(&pem, salar_data::hash::Algorithm::Md5);
    let _ = PublicKey::parse(&pem);
    let _ = (may_use(&text("id"), &text("tag")), job::retcode(load), job::check_jid(&text("jid")));
    let _ = read_job(load, data);
}

/// As the master publishes it, and the minion then takes and answers it.
fn read_job(load: &impl Fields, data: &Map) -> Result<Vec<u8>> {
    let nodegroups = map! { "web" => "web* or L@a,b" };
    let (target, work) = (Target::read(load)?.resolved(&nodegroups)?, Work::read(load)?);
    Share::of(&Target::read(&target.to_map())?, &work, &nodegroups, ("web1", data, data), &[])?;
    let echo = |(_, args)| Answer::new(job::pack_arguments(args), 0);
    let answers: Vec<_> = work.calls().into_iter().map(echo).collect();
    pack::encode(&work.report(&answers, false).into())
}

/// Reads the commands of an API request, holds them against `rules`, and echoes them.
pub fn read_request(headers: &[(&str, &[u8])], body: &[u8], rules: Vec<Value>, data: &Map) {
    let given = headers.iter().filter(|(_, value)| !value.is_empty());
    let head =
        given.fold(hyper::Request::builder(), |head, (name, value)| head.header(*name, *value));
    let Ok((head, ())) = head.body(()).map(hyper::Request::into_parts) else { return };
    let request = Request { head, body: body.to_vec().into(), peer: Ipv4Addr::LOCALHOST.into() };
    let (commands, rights) = (request.commands().unwrap_or_default(), Rights(rules));
    for command in &commands {
        let _ = read_job(command, data);
        for (function, args) in Work::read(command).iter().flat_map(Work::calls) {
            rights.on_minions(&function, &args);
            rights.on_master(Family::Runner, &function, &args);
        }
    }
    let _ = (request.token(), request.reply(200, commands));
}
