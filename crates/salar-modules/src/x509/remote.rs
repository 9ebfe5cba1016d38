//! Signing by another minion, through the master's `peer`: the side that asks, and the side that signs.

use salar_data::{
    Args, Arguments, FromValue, Map, Reader, Result, Str, Value, bail, base64, error, glob, map,
};
use salar_engine::{Call, Caller, Function, Scope};
use salar_host::Host;

use super::certificate::{Certificate, Draft};
use super::fields::Fields;
use super::pem::{Encoding, der, tidy};
use super::request::policy;

/// How many seconds the signer has to answer.
const PATIENCE: u32 = 60;

/// These name keys and folders of the machine that reads them, so they never go from one to another.
const LOCAL: [&str; 7] = [
    "copypath",
    "prepend_cn",
    "private_key",
    "private_key_passphrase",
    "signing_cert",
    "signing_private_key",
    "signing_private_key_passphrase",
];

fn without(fields: &Map, left_out: &[&str]) -> Map {
    let kept =
        fields.entries().into_iter().filter(|(key, _)| !left_out.contains(&key.to_str().as_str()));
    kept.collect()
}

fn pem(certificate: &[u8]) -> Value {
    Value::text_or_bytes(Encoding::Pem.write("CERTIFICATE", certificate))
}

/// The minion that signs, and the policy that it is asked to sign under.
pub struct Authority<'a> {
    pub server: &'a Str,
    pub policy: &'a Str,
}

impl Authority<'_> {
    #[expect(clippy::disallowed_methods, reason = "a peer's job changes nothing on this machine")]
    fn ask(&self, scope: &Scope, fields: Map, is_for_policy: bool) -> Result<Value> {
        let (server, arg) =
            (self.server, vec![Value::from(self.policy), fields.into(), is_for_policy.into()]);
        let args = Args::new().arg(server).arg("x509.sign_remote_certificate");
        let answers = Call::new(scope, scope.host(), Caller::State)
            .call("publish.publish", args.with("arg", arg).with("timeout", PATIENCE))?;
        let answer = match &Map::from_value(answers)?.entries().values().collect::<Vec<_>>()[..] {
            [] => bail!("`ca_server` {server} did not answer"),
            [one] => (*one).clone(),
            _ => bail!("`ca_server` {server} names several minions"),
        };
        let errors = answer.get("errors").unwrap_or_else(|| answer.clone()).one_or_many();
        let reasons: Vec<_> = errors.iter().map(Value::to_string).collect();
        let data = answer.get("data").filter(|it| !it.is_none() && reasons.is_empty());
        data.ok_or_else(|| error!("`ca_server` {server} refused: {}", reasons.join("; ")))
    }

    /// Returns the policy, without the signer's key.
    pub fn policy(&self, scope: &Scope, host: &Host) -> Result<Map> {
        let found = Map::from_value(self.ask(scope, Map::new(), true)?)?;
        let policy = without(&found, &LOCAL);
        if let Some(issuer) = found.get("signing_cert") {
            policy.insert("signing_cert", pem(&Certificate::load(host, &issuer)?.der));
        }
        Ok(policy)
    }

    /// Has the certificate signed. Of its key, only the public half leaves this machine.
    pub fn issue(
        &self,
        scope: &Scope,
        host: &Host,
        fields: &Fields<true>,
        draft: &Draft,
    ) -> Result<Vec<u8>> {
        let sent = without(&fields.0, &LOCAL);
        sent.insert("public_key", base64::encode(&der(&draft.public_key)?));
        if let Some(bytes) = fields.bytes(host, "csr")? {
            let is_text = Encoding::of(&bytes).is_text();
            sent.insert(
                "csr",
                if is_text {
                    tidy(&bytes, Some("CERTIFICATE REQUEST"))?
                } else {
                    base64::encode(&bytes)
                },
            );
        }
        let signed = Certificate::load(host, &self.ask(scope, sent, false)?)?;
        if *signed.body().subject_public_key_info() != draft.public_key {
            bail!("`ca_server` {} gave a certificate for another key", self.server);
        }
        Ok(signed.der)
    }
}

/// Sign a certificate for a peer whose state has `ca_server`. The result is under `data`, or the reasons under `errors`.
///
/// The policy's `minions` says who may ask: a glob of ids, or a compound target, for which the master's `peer_run` must allow `match.compound_matches`.
#[derive(Arguments)]
pub struct SignRemoteCertificate {
    /// An entry of `x509_signing_policies`, which must have `signing_private_key` and `signing_cert`.
    signing_policy: Str,
    /// What the certificate should say. The peer cannot name a file or a key of this machine.
    kwargs: Map,
    /// Only return the policy, without the signer's key.
    #[arg(default)]
    get_signing_policy_only: bool,
}

fn check_asker(cx: &Call, allowed: &str) -> Result<()> {
    let asker =
        cx.asker().ok_or_else(|| error!("the policy has `minions`, and no minion asked"))?;
    let is_allowed = if allowed.contains('@') {
        let args = Args::new().arg("match.compound_matches").with("arg", vec![allowed, asker]);
        cx.call("publish.runner", args)?.get("res").is_some_and(|it| it == asker.as_str())
    } else {
        glob::matches(allowed, asker)
    };
    if is_allowed { Ok(()) } else { Err(error!("the policy is not for the minion {asker}")) }
}

impl SignRemoteCertificate {
    /// Returns the fields that the peer may choose. Salt sends the other arguments of its state too.
    fn asked(&self) -> Result<Fields<true>> {
        let known =
            self.kwargs.entries().into_iter().filter(|(key, _)| Fields::<true>::has(&key.to_str()));
        let asked =
            Reader::parse::<Fields<true>>(Args::from_map(&without(&known.collect(), &LOCAL)))?;
        for key in ["csr", "public_key"] {
            if asked
                .0
                .get(key)
                .is_some_and(|it| it.as_str().is_some_and(|text| text.starts_with('/')))
            {
                bail!("`{key}` must be given as text, not as a path");
            }
        }
        Ok(asked)
    }

    fn answer(&self, cx: &Call) -> Result<Value> {
        let policy = policy(cx, &self.signing_policy)?;
        policy.remove("minions").map_or(Ok(()), |allowed| check_asker(cx, &allowed.to_str()))?;
        let issuer =
            policy.get("signing_cert").ok_or_else(|| error!("the policy has no `signing_cert`"))?;
        if self.get_signing_policy_only {
            let shown = without(&policy, &LOCAL);
            shown.insert("signing_cert", pem(&Certificate::load(cx.host, &issuer)?.der));
            return Ok(shown.into());
        }
        Ok(pem(&self.asked()?.under(&policy)?.draft(cx.host)?.issue(|| cx.host_mut())?))
    }
}

impl Function for SignRemoteCertificate {
    fn call(self, cx: &Call) -> Result<Value> {
        let answer = self.answer(cx);
        let errors: Vec<_> =
            answer.as_ref().err().iter().map(|it| it.message().to_string()).collect();
        Ok(map! { "data" => answer.ok(), "errors" => errors }.into())
    }
}

/// Return a signing policy, without the signer's key.
#[derive(Arguments)]
pub struct GetSigningPolicy {
    /// Its name.
    signing_policy: Str,
    /// The minion that has it. By default, this one.
    ca_server: Option<Str>,
}

impl Function for GetSigningPolicy {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Value::from(match &self.ca_server {
            Some(server) => {
                Authority { server, policy: &self.signing_policy }.policy(cx, cx.host)?
            }
            None => without(&policy(cx, &self.signing_policy)?, &LOCAL[5..]),
        }))
    }
}
