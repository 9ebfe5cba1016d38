//! From the arguments and a signing policy to a certificate that is ready to be signed.

use std::path::PathBuf;

use salar_data::{
    Args, Arguments, FromValue, Map, Reader, Result, Str, Value, bail, chance, error,
};
use salar_engine::Scope;
use salar_host::{Host, HostMut};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{GeneralizedTime, UtcTime};
use x509_cert::der::{DateTime, Decode};
use x509_cert::time::Time;

use super::bundle::Packing;
use super::certificate::{Certificate, Draft, days_from_now};
use super::csr::Csr;
use super::extensions::{self, date, hex};
use super::fields::{Fields, blame};
use super::key::PrivateKey;
use super::names::ATTRIBUTES;
use super::pem::{blocks, unfit};
use super::remote::Authority;

#[derive(Arguments)]
#[arg(refuse(
    nsComment = "Salt lacks this extension too",
    nsCertType = "Salt lacks this extension too"
))]
#[arg(inert(text = "nothing is printed", version = "it is always 3", serial_bits = "it is 152"))]
pub struct Request {
    /// An entry of `x509_signing_policies`, in pillar or the configuration, which overrides these
    /// arguments.
    signing_policy: Option<Str>,
    /// The minion that signs, under its own `signing_policy`. The master's `peer` must let this one call
    /// `x509.sign_remote_certificate` there.
    ca_server: Option<Str>,
    #[arg(flatten)]
    pub packing: Packing,
    #[arg(flatten)]
    fields: Fields<true>,
}

/// Returns the public key in a key of either kind, a certificate or a signing request.
pub fn public_key(bytes: &[u8], passphrase: Option<&str>) -> Result<PublicKey> {
    let found = (blocks(bytes, "PUBLIC KEY").first().and_then(|der| PublicKey::from_der(der).ok()))
        .or_else(|| {
            Some(Certificate::read(bytes, passphrase)?.0.body().subject_public_key_info().clone())
        })
        .or_else(|| Some(Csr::read(bytes)?.public_key));
    found.map_or_else(|| Ok(PrivateKey::read(bytes, passphrase)?.0.public), Ok)
}

/// Returns the given time, or else the one in so many days.
pub fn moment(given: Option<Value>, days: u32) -> Result<Time> {
    let moment = match given {
        Some(text) => date(&text.to_str())?,
        None => DateTime::from_unix_duration(days_from_now(days)).map_err(unfit)?,
    };
    Ok(UtcTime::from_date_time(moment)
        .map_or_else(|_| GeneralizedTime::from_date_time(moment).into(), Time::from))
}

/// Returns the bytes of the given serial number, or else of a random one.
pub fn serial(given: Option<&Value>) -> Result<Vec<u8>> {
    let bytes = match given {
        None => chance::entropy(19)?,
        Some(Value::Int(number)) => u128::try_from(*number).unwrap_or(0).to_be_bytes().into(),
        Some(text) => hex(&text.to_str())?,
    };
    if bytes.len() > 20 || bytes.iter().all(|byte| *byte == 0) {
        bail!("`serial_number` must be above zero, and at most 20 bytes long");
    }
    Ok(bytes)
}

/// Returns a signing policy of this machine, from pillar or else the configuration.
pub fn policy(scope: &Scope, name: &str) -> Result<Map> {
    let in_pillar = scope.pillar()?.get("x509_signing_policies").and_then(|all| all.get(name));
    let found = in_pillar.or_else(|| scope.settings().modules.x509_signing_policies.get(name));
    let policy = Map::new();
    for part in found.ok_or_else(|| error!("there is no signing policy `{name}`"))?.one_or_many() {
        policy.update(&Map::from_value(part)?);
    }
    Ok(policy)
}

impl Fields<true> {
    /// Returns the fields with those of a signing policy over them.
    pub fn under(&self, policy: &Map) -> Result<Self> {
        let (fields, policy) = (self.0.shallow_copy(), policy.shallow_copy());
        // It says who may ask from another machine.
        policy.remove("minions");
        let policy = Reader::parse::<Self>(Args::from_map(&policy));
        let Self(policy) = policy.map_err(|error| error.context("the signing policy"))?;
        let own =
            fields.remove("subject").filter(|_| !ATTRIBUTES.iter().any(|it| policy.contains(it.0)));
        let subject = match (own, policy.remove("subject")) {
            (Some(Value::Map(own)), Some(Value::Map(forced))) => {
                let merged = own.shallow_copy();
                merged.update(&forced);
                Some(merged.into())
            }
            (Some(Value::List(own)), Some(Value::List(forced))) => {
                Some([forced.to_vec(), own.to_vec()].concat().into())
            }
            (own, forced) => forced.or(own),
        };
        if policy.contains("days_valid") {
            fields.remove("not_after");
        }
        fields.update(&policy);
        fields.update(&subject.map(|subject| ("subject", subject)).into_iter().collect());
        Ok(Self(fields))
    }

    /// Works out the certificate to sign.
    pub fn draft(&self, host: &Host) -> Result<Draft> {
        let fields = &self.0;
        let signer = self.private_key(host, "signing_private_key")?;
        let issuer = fields.get("signing_cert").map(|it| Certificate::load(host, &it));
        let issuer = issuer.transpose().map_err(|error| blame("signing_cert", error))?;
        let csr = self
            .bytes(host, "csr")?
            .map(|it| Csr::read(&it).ok_or_else(|| error!("`csr` is not a signing request")));
        let (asking, requested) = csr.transpose()?.map(|it| (it.public_key, it.extensions)).unzip();
        if let Some((issuer, signer)) = issuer.as_ref().zip(signer.as_ref()) {
            issuer.check_signer(signer)?;
        }
        let key = match issuer {
            Some(_) => self.private_key(host, "private_key")?,
            None => Some(
                signer
                    .clone()
                    .ok_or_else(|| error!("argument `signing_private_key` is required"))?,
            ),
        };
        let public_key = match &key {
            Some(key) => key.public.clone(),
            None => match self.bytes(host, "public_key")? {
                Some(bytes) => {
                    public_key(&bytes, None).map_err(|error| blame("public_key", error))?
                }
                None => {
                    asking.ok_or_else(|| error!("give `private_key`, `public_key` or `csr`"))?
                }
            },
        };
        let days = fields.get("days_valid").map_or(Ok(365), u32::from_value);
        let days = days.map_err(|error| blame("days_valid", error))?;
        let chosen_serial = fields.get("serial_number");
        let requested = requested.unwrap_or_default();
        let extensions = extensions::build(fields, &requested, &public_key, issuer.as_ref())?;
        let copy = fields.get("copypath").map(PathBuf::from_value).transpose()?;
        Ok(Draft {
            digest: self.digest(),
            serial: serial(chosen_serial.as_ref())?,
            subject: self.subject()?,
            left_out: extensions::left_out(&requested, &extensions)?,
            validity: [
                moment(fields.get("not_before"), 0)?,
                moment(fields.get("not_after"), days)?,
            ],
            copy: copy.map(|folder| (folder, fields.is_on("prepend_cn"))),
            extensions,
            chosen_serial,
            signer,
            key,
            issuer,
            public_key,
        })
    }
}

impl Request {
    fn authority(&self) -> Result<Option<Authority<'_>>> {
        match (&self.ca_server, &self.signing_policy) {
            (Some(_), None) => bail!("`ca_server` needs a `signing_policy`"),
            (server, policy) => Ok(server
                .as_ref()
                .zip(policy.as_ref())
                .map(|(server, policy)| Authority { server, policy })),
        }
    }

    /// Signs a draft, here or on the `ca_server`.
    pub fn issue(
        &self,
        scope: &Scope,
        draft: &Draft,
        host: impl FnOnce() -> Result<HostMut>,
    ) -> Result<Vec<u8>> {
        match self.authority()? {
            Some(authority) => authority.issue(scope, &*host()?, &self.fields, draft),
            None => draft.issue(host),
        }
    }

    /// Works out the certificate to sign, under the signing policy.
    pub fn draft(&self, scope: &Scope, host: &Host) -> Result<Draft> {
        if let Some(authority) = self.authority()? {
            let fields = self.fields.under(&authority.policy(scope, host)?)?;
            fields.0.remove("signing_private_key");
            return fields.draft(host);
        }

        let policy = self.signing_policy.as_ref().map(|name| policy(scope, name)).transpose()?;
        let draft = self.fields.under(&policy.unwrap_or_default())?.draft(host)?;
        let signer = draft
            .signer
            .as_ref()
            .ok_or_else(|| error!("argument `signing_private_key` is required"))?;
        signer.signature_algorithm(&draft.digest)?;
        Ok(draft)
    }
}
