//! Revocation lists.

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail, error, map};
use salar_host::Host;
use x509_cert::certificate::Version;
use x509_cert::crl::{CertificateList, RevokedCert, TbsCertList};
use x509_cert::der::Decode;
use x509_cert::ext::Extension;
use x509_cert::serial_number::SerialNumber;

use super::certificate::{Certificate, days_from_now};
use super::document::Document;
use super::extensions::{self, OF_ENTRIES, OF_LISTS};
use super::fields::blame;
use super::inspect::number;
use super::key::PrivateKey;
use super::names::describe;
use super::pem::{Encoding, blocks, der, load, unfit};
use super::request::{moment, serial};
use super::signature::Signed;
use crate::support::arguments::given;

const NUMBER: &str = "cRLNumber";

/// Returns the content of a revocation list, and its signature.
pub fn read(bytes: &[u8]) -> Option<(TbsCertList, Signed)> {
    let block = blocks(bytes, "X509 CRL").into_iter().next()?;
    Some((CertificateList::from_der(&block).ok()?.tbs_cert_list, Signed::read(&block)?))
}

pub fn entries(list: &TbsCertList) -> &[RevokedCert] {
    list.revoked_certificates.as_deref().unwrap_or_default()
}

fn number_of(list: &TbsCertList) -> Option<u128> {
    let found =
        list.crl_extensions.iter().flatten().find(|it| it.extn_id.to_string() == OF_LISTS[1].2)?;
    u128::from_der(found.extn_value.as_bytes()).ok()
}

/// Keep a revocation list in a file. It is signed again when it is about to expire, or when its
/// entries, issuer or extensions differ. An entry keeps the date on which it was first listed.
#[derive(Arguments)]
#[arg(inert(text = "nothing is printed"))]
pub struct Revocations {
    /// The key that signs: an absolute path, PEM text or base64.
    signing_private_key: Value,
    /// The entries. Each has a `certificate` or a `serial_number`, and may have `not_after`,
    /// `revocation_date`, and `extensions` such as `CRLReason`.
    revoked: Vec<Map>,
    /// The issuer's certificate.
    signing_cert: Value,
    /// The passphrase of the key.
    signing_private_key_passphrase: Option<Str>,
    /// Also list certificates that have expired.
    #[arg(default)]
    include_expired: bool,
    /// The days until the next list is due.
    #[arg(default = 100)]
    days_valid: u32,
    /// `sha256`, `sha384` or `sha512`.
    #[arg(default = "sha256")]
    digest: Str,
    /// `pem` or `der`.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// The list's extensions. `cRLNumber: auto` counts up with each new list.
    #[arg(default)]
    extensions: Map,
    /// Sign it again when fewer days than this are left. Zero turns that off.
    #[arg(default = 30)]
    days_remaining: u32,
}

/// Reads an entry, which older trees write as one key over a list.
fn flattened(entry: &Map) -> Result<Map> {
    let Some((_, Value::List(parts))) = entry.only_entry() else { return Ok(entry.clone()) };
    let flat = Map::new();
    for part in parts.to_vec() {
        flat.update(&Map::from_value(part)?);
    }
    Ok(flat)
}

fn extensions_of(
    given: &Map,
    known: &[&str],
    issuer: &Certificate,
) -> Result<Option<Vec<Extension>>> {
    let mut all = Vec::new();
    for (name, value) in given.entries().iter() {
        let Some(kind) = known.iter().find(|it| it.eq_ignore_ascii_case(&name.to_str())) else {
            return Err(error!("there is no extension `{name}` here")
                .suggest(&name.to_str(), known.iter().copied()));
        };
        all.push(extensions::one(
            kind,
            value,
            issuer.body().subject_public_key_info(),
            Some(issuer),
        )?);
    }
    Ok(Some(all).filter(|all| !all.is_empty()))
}

impl Revocations {
    fn entry(
        &self,
        host: &Host,
        entry: &Map,
        issuer: &Certificate,
        old: &[RevokedCert],
    ) -> Result<Option<RevokedCert>> {
        let known = [
            "certificate",
            "serial_number",
            "not_after",
            "revocation_date",
            "extensions",
            "reason",
        ];
        if let Some(odd) = entry.keys().iter().find(|key| known.iter().all(|it| *key != it)) {
            return Err(error!("an entry has no `{odd}`").suggest(&odd.to_str(), known));
        }
        let (serial_number, end) = match (entry.get("certificate"), entry.get("serial_number")) {
            (Some(source), _) => {
                let found = Certificate::load(host, &source)?;
                (found.body().serial_number().clone(), Some(found.body().validity().not_after))
            }
            (None, None) => bail!("an entry needs a `certificate` or a `serial_number`"),
            (None, number) => (
                SerialNumber::new(&serial(number.as_ref())?).map_err(unfit)?,
                entry.get("not_after").map(|it| moment(Some(it), 0)).transpose()?,
            ),
        };
        if !self.include_expired && end.is_some_and(|it| it.to_unix_duration() < days_from_now(0)) {
            return Ok(None);
        }
        let revocation_date = match (
            entry.get("revocation_date"),
            old.iter().find(|it| it.serial_number == serial_number),
        ) {
            (None, Some(listed)) => listed.revocation_date,
            (date, _) => moment(date, 0)?,
        };
        let own = entry.get("extensions").map_or(Ok(Map::new()), Map::from_value)?.shallow_copy();
        own.update(&entry.get("reason").map(|it| ("CRLReason", it)).into_iter().collect());
        let crl_entry_extensions = extensions_of(&own, &OF_ENTRIES.map(|it| it.0), issuer)?;
        Ok(Some(RevokedCert { serial_number, revocation_date, crl_entry_extensions }))
    }

    /// Works out the list. `step` is what an automatic number grows by.
    fn draft(
        &self,
        host: &Host,
        old: Option<&TbsCertList>,
        step: u128,
    ) -> Result<(PrivateKey, TbsCertList)> {
        let key = load(host, &self.signing_private_key)
            .and_then(
                |it| Ok(PrivateKey::read(&it, given(&self.signing_private_key_passphrase))?.0),
            )
            .map_err(|error| blame("signing_private_key", error))?;
        let issuer = Certificate::load(host, &self.signing_cert)
            .map_err(|error| blame("signing_cert", error))?;
        issuer.check_signer(&key)?;
        let mut revoked = Vec::new();
        for entry in &self.revoked {
            let entry = self.entry(host, &flattened(entry)?, &issuer, old.map_or(&[], entries));
            revoked.extend(entry.map_err(|error| blame("revoked", error))?);
        }
        let own = self.extensions.shallow_copy();
        if own.get(NUMBER).is_some_and(|it| it == "auto") {
            own.insert(
                NUMBER,
                old.and_then(number_of).map_or(1, |it| it.saturating_add(step)).to_string(),
            );
        }
        let shared = ["authorityKeyIdentifier", "authorityInfoAccess", "issuerAltName"];
        let list = TbsCertList {
            version: Version::V2,
            signature: Decode::from_der(&key.signature_algorithm(&self.digest.to_lowercase())?)
                .map_err(unfit)?,
            issuer: issuer.body().subject().clone(),
            this_update: moment(None, 0)?,
            next_update: Some(moment(None, self.days_valid)?),
            revoked_certificates: Some(revoked).filter(|all| !all.is_empty()),
            crl_extensions: extensions_of(
                &own,
                &[&shared[..], &OF_LISTS.map(|it| it.0)].concat(),
                &issuer,
            )?,
        };
        Ok((key, list))
    }
}

fn compare_entries(old: &[RevokedCert], new: &[RevokedCert]) -> Option<Map> {
    let find = |all: &'_ [RevokedCert], one: &RevokedCert| {
        all.iter().find(|it| it.serial_number == one.serial_number).cloned()
    };
    let title = |it: &RevokedCert| number(it.serial_number.as_bytes());
    let differ = |old: RevokedCert, new: &RevokedCert| {
        let [before, after] =
            [&old, new].map(|it| it.crl_entry_extensions.clone().unwrap_or_default());
        old.revocation_date != new.revocation_date || extensions::compare(&before, &after).is_some()
    };
    let added: Value = new.iter().filter(|it| find(old, it).is_none()).map(title).collect();
    let changed: Value = new
        .iter()
        .filter(|it| find(old, it).is_some_and(|old| differ(old, it)))
        .map(title)
        .collect();
    let removed: Value = old.iter().filter(|it| find(new, it).is_none()).map(title).collect();
    let differs = added.is_truthy() || changed.is_truthy() || removed.is_truthy();
    differs.then(|| map! { "added" => added, "changed" => changed, "removed" => removed })
}

impl Document for Revocations {
    const NOUN: &'static str = "revocation list";
    const LABEL: &'static str = "X509 CRL";
    const SHORT: &'static str = "CRL";

    fn encoding(&self) -> Result<Encoding> {
        self.encoding.plain()
    }

    fn is_one(der: &[u8]) -> bool {
        read(der).is_some()
    }

    fn compare(&self, host: &Host, current: &[u8], changes: &Map) -> Result<()> {
        let Some((old, signed)) = read(current) else { return Ok(()) };
        let (key, new) = self.draft(host, Some(&old), 0)?;
        if !signed.has_digest(&self.digest.to_lowercase()) {
            changes.insert("digest", &self.digest);
        }
        let is_due = old
            .next_update
            .is_none_or(|it| it.to_unix_duration() < days_from_now(self.days_remaining));
        if self.days_remaining > 0 && is_due {
            changes.insert("expiration", true);
        }
        if describe(&old.issuer) != describe(&new.issuer) {
            changes.insert("issuer_name", describe(&new.issuer));
        }
        if !signed.is_by(&key.public) {
            changes.insert("public_key", true);
        }
        if let Some(found) = compare_entries(entries(&old), entries(&new)) {
            changes.insert("revocations", found);
        }
        if let Some(found) = extensions::compare(
            &old.crl_extensions.unwrap_or_default(),
            &new.crl_extensions.unwrap_or_default(),
        ) {
            changes.insert("extensions", found);
        }
        Ok(())
    }

    fn make(&self, host: &Host, current: Option<&[u8]>) -> Result<Vec<u8>> {
        let (key, list) = self.draft(host, current.and_then(read).map(|it| it.0).as_ref(), 1)?;
        key.seal(&self.digest.to_lowercase(), &der(&list)?)
    }
}
