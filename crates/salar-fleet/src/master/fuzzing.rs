//! For `salar-fuzz`: all that is read from a peer's message before a file or socket is needed.

use salar_config::{Config, Overrides, Role};
use salar_data::{Map, Result, Value, map};

use super::events::may_use;
use super::sign_in::{check_nonce, check_version};
use crate::fields::Fields;
use crate::job::{self, Answer, Target, Work};
use crate::keys::check_id;
use crate::resource::Share;
use crate::wire::messages::{Message, Proof, SignIn, SignInEnvelope};
use crate::wire::{Digest, PublicKey, SecretKey, fingerprint};
use salar_data::pack;

/// Reads `load` as a sign-in, an event, a return and a job. `data` is a minion's grains and pillar.
pub fn read_load(load: &Value, data: &Map) {
    let text = |name| load.text(name).unwrap_or_default();
    let (token, pem) = (load.bytes("tok").unwrap_or_default(), text("pub"));
    let _ = (
        check_version(&load.raw("version")),
        check_nonce(Some(&text("nonce"))),
        check_id(&text("id")),
    );
    let _ = (
        load.field::<f64>("ts"),
        SignInEnvelope::read(load),
        SignIn::read(load),
        Proof::read(load),
    );
    let _ = (SecretKey::parse(&token), Digest::parse(Digest::SIGNING, load.text("sig_algo")));
    let _ = fingerprint(&pem, salar_data::hash::Algorithm::Md5);
    let _ = PublicKey::parse(&pem);
    let _ = (may_use(&text("id"), &text("tag")), job::retcode(load), job::check_jid(&text("jid")));
    let _ = read_job(load, data);
}

/// Reads a job as the master publishes it, and as the minion then takes and answers it.
pub fn read_job(load: &impl Fields, data: &Map) -> Result<Vec<u8>> {
    let nodegroups = map! { "web" => "web* or L@a,b" };
    let (target, work) = (Target::read(load)?.resolved(&nodegroups)?, Work::read(load)?);
    Share::of(
        &Target::read(&target.to_map())?,
        &work,
        &nodegroups,
        ("web1", data, Some(data)),
        &[],
    )?;
    let echo = |(_, args)| Answer::new(job::pack_arguments(args), 0);
    let answers: Vec<_> = work.calls().into_iter().map(echo).collect();
    let config = Config::new(Role::Minion, &Overrides::new())?;
    pack::encode(&work.report(&answers, &config, &Default::default()).into())
}
