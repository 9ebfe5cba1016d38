//! The beacon `cert_info`.

use std::net::IpAddr;

use salar_data::{
    Arguments, Context, FromValue, Map, Result, Value, bail, base64, error, hash, map, time,
};
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::asn1::ObjectIdentifier;
use x509_cert::der::{Decode, Tag, Tagged};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAltName,
    SubjectKeyIdentifier,
};
use x509_cert::name::Name;

use super::{Beacon, NewJob};
use crate::daemon::host;
use crate::fields::Fields;
use crate::job::now;
use crate::note::note;

/// OpenSSL's names for the identifiers that certificates usually hold.
const NAMES: &[(&str, &str)] = &[
    ("0.9.2342.19200300.100.1.25", "DC"),
    ("1.2.840.10045.4.3.2", "ecdsa-with-SHA256"),
    ("1.2.840.10045.4.3.3", "ecdsa-with-SHA384"),
    ("1.2.840.10045.4.3.4", "ecdsa-with-SHA512"),
    ("1.2.840.113549.1.1.5", "sha1WithRSAEncryption"),
    ("1.2.840.113549.1.1.10", "rsassaPss"),
    ("1.2.840.113549.1.1.11", "sha256WithRSAEncryption"),
    ("1.2.840.113549.1.1.12", "sha384WithRSAEncryption"),
    ("1.2.840.113549.1.1.13", "sha512WithRSAEncryption"),
    ("1.2.840.113549.1.9.1", "emailAddress"),
    ("1.3.6.1.5.5.7.1.1", "authorityInfoAccess"),
    ("1.3.6.1.5.5.7.3.1", "TLS Web Server Authentication"),
    ("1.3.6.1.5.5.7.3.2", "TLS Web Client Authentication"),
    ("1.3.101.112", "ED25519"),
    ("2.5.4.3", "CN"),
    ("2.5.4.5", "serialNumber"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("2.5.29.14", "subjectKeyIdentifier"),
    ("2.5.29.15", "keyUsage"),
    ("2.5.29.17", "subjectAltName"),
    ("2.5.29.19", "basicConstraints"),
    ("2.5.29.31", "crlDistributionPoints"),
    ("2.5.29.32", "certificatePolicies"),
    ("2.5.29.35", "authorityKeyIdentifier"),
    ("2.5.29.37", "extendedKeyUsage"),
];

/// The uses of a key, in the order of their bits.
const USES: [&str; 9] = [
    "Digital Signature",
    "Non Repudiation",
    "Key Encipherment",
    "Data Encipherment",
    "Key Agreement",
    "Certificate Sign",
    "CRL Sign",
    "Encipher Only",
    "Decipher Only",
];

/// Report the certificates that expire soon, as a list under `certificates`.
#[derive(Arguments)]
pub(super) struct Certificates {
    /// Files in PEM. One may have `notify_days` of its own, as in `PATH: {notify_days: 10}`.
    files: Vec<Watched>,
    /// Report a certificate this many days ahead. Below zero, always.
    #[arg(default = 45)]
    notify_days: i64,
}

/// A file, with its own `notify_days` if it has any.
struct Watched(String, Option<i64>);

impl FromValue for Watched {
    const KIND: &'static str = "any";

    fn from_value(value: Value) -> Result<Self> {
        let (path, options) =
            value.as_map().and_then(Map::only_entry).unwrap_or((value, Value::None));
        Ok(Self(String::from_value(path)?, options.field("notify_days")?))
    }
}

fn name_of(identifier: ObjectIdentifier) -> String {
    let dotted = identifier.to_string();
    NAMES.iter().find(|(it, _)| *it == dotted).map_or(dotted, |(_, name)| (*name).into())
}

/// Returns a name as text and as a map.
fn parts_of(name: &Name) -> (String, Map) {
    let text = |value: &x509_cert::der::Any| match value.tag() {
        Tag::BmpString => {
            let units: Vec<_> =
                value.value().as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
            String::from_utf16_lossy(&units)
        }
        _ => String::from_utf8_lossy(value.value()).into(),
    };
    let parts: Vec<_> = name.iter().map(|part| (name_of(part.oid), text(&part.value))).collect();
    let quoted: Vec<_> = parts.iter().map(|(key, value)| format!("{key}=\"{value}\"")).collect();
    (quoted.join(","), parts.into_iter().collect())
}

fn with_colons(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| hash::hex(&[*byte]).to_uppercase()).collect::<Vec<_>>().join(":")
}

fn alternative(name: &GeneralName) -> Option<String> {
    Some(match name {
        GeneralName::DnsName(name) => format!("DNS:{name}"),
        GeneralName::Rfc822Name(address) => format!("email:{address}"),
        GeneralName::UniformResourceIdentifier(address) => format!("URI:{address}"),
        GeneralName::IpAddress(bytes) => {
            let short = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            format!(
                "IP Address:{}",
                short.or_else(|_| <[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from)).ok()?
            )
        }
        _ => return None,
    })
}

/// Describes an extension as OpenSSL does, or else gives its bytes.
fn extension(extension: &Extension) -> Map {
    let (name, bytes) = (name_of(extension.extn_id), extension.extn_value.as_bytes());
    let described = || {
        let parts: Vec<String> = match name.as_str() {
            "authorityKeyIdentifier" => vec![with_colons(
                AuthorityKeyIdentifier::from_der(bytes).ok()?.key_identifier?.as_bytes(),
            )],
            "basicConstraints" => {
                let BasicConstraints { ca, path_len_constraint } =
                    BasicConstraints::from_der(bytes).ok()?;
                let authority = if ca { "CA:TRUE" } else { "CA:FALSE" };
                [authority.into()]
                    .into_iter()
                    .chain(path_len_constraint.map(|it| format!("pathlen:{it}")))
                    .collect()
            }
            "extendedKeyUsage" => {
                ExtendedKeyUsage::from_der(bytes).ok()?.0.into_iter().map(name_of).collect()
            }
            "keyUsage" => {
                let bits = KeyUsage::from_der(bytes).ok()?.0.bits();
                USES.iter()
                    .enumerate()
                    .filter(|(bit, _)| bits >> bit & 1 == 1)
                    .map(|(_, it)| (*it).into())
                    .collect()
            }
            "subjectAltName" => SubjectAltName::from_der(bytes)
                .ok()?
                .0
                .iter()
                .map(alternative)
                .collect::<Option<_>>()?,
            "subjectKeyIdentifier" => {
                vec![with_colons(SubjectKeyIdentifier::from_der(bytes).ok()?.0.as_bytes())]
            }
            _ => return None,
        };
        Some(parts.join(", "))
    };
    map! { "ext_name" => &name, "ext_data" => described().unwrap_or_else(|| with_colons(bytes)) }
}

/// Returns a serial number, as decimal text if it is too large for a message.
fn serial(bytes: &[u8]) -> Value {
    let number = rsa::BoxedUint::from_be_slice_vartime(bytes).to_string_radix_vartime(10);
    number.parse::<u64>().map_or_else(|_| number.into(), Value::from)
}

/// Describes the first certificate of a file, or returns `None` if it lasts for more than `days`.
fn describe(path: &str, days: i64) -> Result<Option<Map>> {
    let text = host().read_lossy(path)?.ok_or_else(|| error!("there is no such file"))?;
    let block = text
        .split_once("-----BEGIN CERTIFICATE-----")
        .and_then(|(_, rest)| rest.split_once("-----END"));
    let der = base64::decode(block.ok_or_else(|| error!("it holds no certificate in PEM"))?.0)?;
    let certificate = CertificateInner::<Raw>::from_der(&der)
        .map_err(|cause| error!("it is damaged: {cause}"))?;
    let body = certificate.tbs_certificate();
    let [start, end] = [body.validity().not_before, body.validity().not_after]
        .map(|it| it.to_unix_duration().as_secs_f64());
    if days >= 0 && ((end - now()) / 86_400.0).floor() > days as f64 {
        return Ok(None);
    }

    let described = map! {
        "cert_path" => path,
        "serial_number" => serial(body.serial_number().as_bytes()),
        "signature_algorithm" => name_of(certificate.signature_algorithm().oid),
        "version" => body.version() as u32,
        "extensions" => body.extensions().into_iter().flatten().map(extension).collect::<Value>(),
        "has_expired" => end < now(),
    };
    for (key, name) in [("issuer", body.issuer()), ("subject", body.subject())] {
        let (text, parts) = parts_of(name);
        described.update(&map! { key => text, format!("{key}_dict") => parts });
    }
    for (key, seconds) in [("notBefore", start), ("notAfter", end)] {
        let moment = time::from_timestamp_utc(seconds).context(|| format!("`{key}`"))?;
        described.insert(key, time::strftime(&moment, "%Y-%m-%d %H:%M:%SZ")?);
        described.insert(format!("{key}_raw"), time::strftime(&moment, "%Y%m%d%H%M%SZ")?);
    }
    Ok(Some(described))
}

impl Beacon for Certificates {
    /// The files that could not be read at the last poll, which have been logged.
    type Memory = Vec<String>;

    fn check(&self) -> Result<()> {
        if self.files.is_empty() {
            bail!("`files` names no certificate");
        }
        Ok(())
    }

    fn poll(&self, unreadable: &mut Vec<String>, _: NewJob) -> Result<Vec<Map>> {
        let (logged, mut found) = (std::mem::take(unreadable), Vec::new());
        for Watched(path, days) in &self.files {
            match describe(path, days.unwrap_or(self.notify_days)) {
                Ok(described) => found.extend(described),
                Err(error) => {
                    if !logged.contains(path) {
                        note!(
                            Error,
                            "a watched certificate cannot be read",
                            file = path,
                            cause = error
                        );
                    }
                    unreadable.push(path.clone());
                }
            }
        }
        Ok(Vec::from_iter((!found.is_empty()).then(|| map! { "certificates" => found })))
    }
}
