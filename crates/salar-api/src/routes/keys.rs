//! The routes of minion keys: `/keys`.

use salar_data::{Context, Value, map};
use salar_fleet::fields::Fields;

use crate::Api;
use crate::message::{ApiError, Outcome, Request, Response, respond, with_header};

/// `GET /keys` lists the keys, and `GET /keys/ID` gives a fingerprint.
pub(super) fn show(api: &Api, request: &Request) -> Outcome<Response> {
    let command = match request.item() {
        Some(id) => map! { "client" => "wheel", "fun" => "key.finger", "match" => id },
        None => map! { "client" => "wheel", "fun" => "key.list_all" },
    };
    let event = api.run_one(&api.session(request)?, &command)?;
    request.reply(200, map! { "return" => event.raw("data").raw("return") })
}

/// `POST /keys` makes and accepts a pair, and returns it as a tar. The files are empty if the id
/// has a key and `force` is not set.
pub(super) fn create(api: &Api, request: &Request) -> Outcome<Response> {
    let command = request.commands()?.into_iter().next().unwrap_or_default();
    let who = api.by_command(request, &command)?;
    let id = command.remove("mid");
    command.update(&map! { "client" => "wheel", "fun" => "key.gen_accept", "id_" => id });
    let data = api.run_one(&who, &command)?.raw("data");
    if !data.flag("success") {
        return Err(ApiError::new(400, data.raw("return").to_string()));
    }
    let archive = pack(&data.raw("return")).context(|| "cannot pack the keys")?;
    let response = respond(200, "application/x-tar", archive);
    Ok(with_header(response, "content-disposition", "attachment; filename=\"saltkeys.tar\""))
}

fn pack(pair: &Value) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, field, mode) in [("minion.pub", "pub", 0o644), ("minion.pem", "priv", 0o600)] {
        let text = pair.text(field).unwrap_or_default();
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, name, text.as_bytes())?;
    }
    archive.into_inner()
}
