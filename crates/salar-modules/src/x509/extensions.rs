//! Extensions, from OpenSSL's configuration text or from lists and maps.

use salar_data::hash::Algorithm::Sha1;
use salar_data::{Map, Result, Value, bail, error, map};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{BitString, OctetString};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::crl::dp::DistributionPoint;
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, NameConstraints,
    SubjectKeyIdentifier,
};

use super::certificate::Certificate;
use super::names::{general, oid};
use super::pem::{der, unfit};

/// The argument, the name in `changes` where that differs, and the identifier; in Salt's order.
pub const KINDS: [(&str, &str, &str); 15] = [
    ("basicConstraints", "", "2.5.29.19"),
    ("keyUsage", "", "2.5.29.15"),
    ("extendedKeyUsage", "", "2.5.29.37"),
    ("subjectKeyIdentifier", "", "2.5.29.14"),
    ("authorityKeyIdentifier", "", "2.5.29.35"),
    ("issuerAltName", "", "2.5.29.18"),
    ("authorityInfoAccess", "", "1.3.6.1.5.5.7.1.1"),
    ("subjectAltName", "", "2.5.29.17"),
    ("crlDistributionPoints", "cRLDistributionPoints", "2.5.29.31"),
    ("certificatePolicies", "", "2.5.29.32"),
    ("policyConstraints", "", "2.5.29.36"),
    ("inhibitAnyPolicy", "", "2.5.29.54"),
    ("nameConstraints", "", "2.5.29.30"),
    ("noCheck", "OCSPNoCheck", "1.3.6.1.5.5.7.48.1.5"),
    ("tlsfeature", "TLSFeature", "1.3.6.1.5.5.7.1.24"),
];

/// The extensions that a signing request may not ask for.
const ISSUERS_OWN: [&str; 4] =
    ["authorityInfoAccess", "authorityKeyIdentifier", "issuerAltName", "crlDistributionPoints"];

/// In the order of their bits.
const USAGES: [&str; 9] = [
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
];

const PURPOSES: [(&str, &str); 16] = [
    ("serverAuth", "1.3.6.1.5.5.7.3.1"),
    ("clientAuth", "1.3.6.1.5.5.7.3.2"),
    ("codeSigning", "1.3.6.1.5.5.7.3.3"),
    ("emailProtection", "1.3.6.1.5.5.7.3.4"),
    ("timeStamping", "1.3.6.1.5.5.7.3.8"),
    ("OCSPSigning", "1.3.6.1.5.5.7.3.9"),
    ("ipsecIKE", "1.3.6.1.5.5.7.3.17"),
    ("pkInitKDC", "1.3.6.1.5.2.3.5"),
    ("msSmartcardLogin", "1.3.6.1.4.1.311.20.2.2"),
    ("msCodeInd", "1.3.6.1.4.1.311.2.1.21"),
    ("msCodeCom", "1.3.6.1.4.1.311.2.1.22"),
    ("msCTLSign", "1.3.6.1.4.1.311.10.3.1"),
    ("msEFS", "1.3.6.1.4.1.311.10.3.4"),
    ("OCSP", "1.3.6.1.5.5.7.48.1"),
    ("caIssuers", "1.3.6.1.5.5.7.48.2"),
    ("caRepository", "1.3.6.1.5.5.7.48.5"),
];

/// Returns whether a value is marked critical, and its items. A map's are written `key:value`.
fn items(value: &Value) -> (bool, Vec<String>) {
    fn flatten(value: &Value) -> Vec<String> {
        let entry = |(key, value): (&Value, &Value)| {
            flatten(value).iter().map(|it| format!("{key}:{it}")).collect::<Vec<_>>()
        };
        match value {
            Value::Map(map) => map.entries().iter().flat_map(entry).collect(),
            Value::List(list) => list.to_vec().iter().flat_map(flatten).collect(),
            Value::None => Vec::new(),
            other => vec![other.to_string()],
        }
    }
    let mut items = match value.as_str() {
        Some(text) => text
            .replacen("critical ", "critical,", 1)
            .split(',')
            .map(|it| it.trim().into())
            .collect(),
        None => flatten(value),
    };
    let is_critical = items.iter().any(|item| item == "critical" || item == "critical:True");
    items.retain(|item| !item.is_empty() && item.split(':').next() != Some("critical"));
    (is_critical, items)
}

fn pair(item: &str) -> (&str, &str) {
    item.split_once([':', ';']).map_or((item, ""), |(key, value)| (key.trim(), value.trim()))
}

fn each<T>(items: &[String], read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    items.iter().map(|item| read(item)).collect()
}

/// Decodes hexadecimal digits, which may have colons between them.
pub fn hex(text: &str) -> Result<Vec<u8>> {
    let digits = text.replace(':', "");
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len())
        .step_by(2)
        .map(byte)
        .collect::<Option<_>>()
        .ok_or_else(|| error!("`{text}` is not bytes in hex"))
}

fn identifier(key: &PublicKey) -> Result<OctetString> {
    OctetString::new(Sha1.digest(key.subject_public_key.raw_bytes())).map_err(unfit)
}

fn authority(
    items: &[String],
    subject: &PublicKey,
    issuer: Option<&Certificate>,
) -> Result<Vec<u8>> {
    let mut found = AuthorityKeyIdentifier::default();
    if let Some(odd) = items.iter().find(|item| !["keyid", "issuer"].contains(&pair(item).0)) {
        bail!("`{odd}` is neither `keyid` nor `issuer`");
    }
    let setting = |key| items.iter().map(|item| pair(item)).find(|it| it.0 == key).map(|it| it.1);
    let issuer = issuer.map(Certificate::body);
    if setting("keyid").is_some() {
        let stated = issuer.and_then(|it| it.get_extension::<SubjectKeyIdentifier>().ok()?);
        let key = issuer.map_or(subject, |it| it.subject_public_key_info());
        found.key_identifier = Some(stated.map_or_else(|| identifier(key), |(_, it)| Ok(it.0))?);
    }
    if setting("issuer").is_some_and(|when| when == "always" || found.key_identifier.is_none()) {
        let issuer = issuer.ok_or_else(|| error!("`issuer` needs a `signing_cert`"))?;
        found.authority_cert_issuer =
            Some(vec![GeneralName::DirectoryName(issuer.issuer().clone())]);
        found.authority_cert_serial_number = Some(issuer.serial_number().clone());
    }
    der(&found)
}

fn content(
    kind: &str,
    items: &[String],
    subject: &PublicKey,
    issuer: Option<&Certificate>,
) -> Result<Vec<u8>> {
    let purpose = |name: &str| oid(PURPOSES.iter().find(|it| it.0 == name).map_or(name, |it| it.1));
    let odd = |item: &str| error!("`{item}` has no meaning here");
    match kind {
        "basicConstraints" => {
            let mut constraints = BasicConstraints { ca: false, path_len_constraint: None };
            for item in items {
                match pair(&item.to_lowercase()) {
                    ("ca", flag @ ("true" | "false")) => constraints.ca = flag == "true",
                    ("pathlen", length) => {
                        constraints.path_len_constraint =
                            Some(length.parse().map_err(|_| odd(item))?)
                    }
                    _ => return Err(odd(item)),
                }
            }
            der(&constraints)
        }
        "keyUsage" => {
            let places = each(items, |item| {
                USAGES.iter().position(|it| *it == pair(item).0).ok_or_else(|| odd(item))
            })?;
            let bits = places.iter().fold(0u16, |bits, place| bits | 0x8000 >> place);
            let length = places.iter().max().map_or(0, |last| last + 1);
            let (bytes, unused) = (length.div_ceil(8), (8 - length % 8) % 8);
            der(&BitString::new(unused as u8, &bits.to_be_bytes()[..bytes]).map_err(unfit)?)
        }
        "extendedKeyUsage" => der(&each(items, purpose)?),
        "subjectKeyIdentifier" if items == ["hash"] => der(&identifier(subject)?),
        "subjectKeyIdentifier" => der(&OctetString::new(hex(&items.concat())?).map_err(unfit)?),
        "authorityKeyIdentifier" => authority(items, subject, issuer),
        "issuerAltName" | "subjectAltName" => der(&each(items, general)?),
        "authorityInfoAccess" => der(&each(items, |item| {
            let (method, place) = pair(item);
            Ok(AccessDescription {
                access_method: purpose(method)?,
                access_location: general(place)?,
            })
        })?),
        "crlDistributionPoints" => der(&each(items, |item| {
            let name = DistributionPointName::FullName(vec![general(
                item.trim_start_matches("fullname:"),
            )?]);
            Ok(DistributionPoint {
                distribution_point: Some(name),
                reasons: None,
                crl_issuer: None,
            })
        })?),
        "inhibitAnyPolicy" => {
            der(&items.concat().parse::<u32>().map_err(|_| odd(&items.concat()))?)
        }
        "nameConstraints" => {
            let mut constraints =
                NameConstraints { permitted_subtrees: None, excluded_subtrees: None };
            for item in items {
                let (trees, name) = match pair(item) {
                    ("permitted", name) => (&mut constraints.permitted_subtrees, name),
                    ("excluded", name) => (&mut constraints.excluded_subtrees, name),
                    _ => return Err(odd(item)),
                };
                trees.get_or_insert_default().push(GeneralSubtree {
                    base: general(name)?,
                    minimum: 0,
                    maximum: None,
                });
            }
            der(&constraints)
        }
        "noCheck" => der(&()),
        _ => der(&each(items, |item| match item {
            "status_request" => Ok(5u8),
            "status_request_v2" => Ok(17),
            _ => Err(odd(item)),
        })?),
    }
}

/// Builds the extensions that `arguments` has, and then the others of a signing request.
pub fn build(
    arguments: &Map,
    requested: &[Extension],
    subject: &PublicKey,
    issuer: Option<&Certificate>,
) -> Result<Vec<Extension>> {
    let mut own = Vec::new();
    let mut copied = Vec::new();
    for (kind, _, number) in KINDS {
        let extn_id = oid(number)?;
        if let Some(value) = arguments.get(kind) {
            let (critical, items) = items(&value);
            let content = content(kind, &items, subject, issuer)
                .map_err(|it| it.context(format_args!("argument `{kind}`")))?;
            own.push(Extension {
                extn_id,
                critical,
                extn_value: OctetString::new(content).map_err(unfit)?,
            });
        } else if !ISSUERS_OWN.contains(&kind) {
            copied.extend(requested.iter().find(|it| it.extn_id == extn_id).cloned());
        }
    }
    Ok([own, copied].concat())
}

/// Names each extension that a signing request asks for and that `granted` lacks. To leave out a
/// critical one would lift a limit that the applicant has set, so that is an error.
pub fn left_out(requested: &[Extension], granted: &[Extension]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for asked in requested.iter().filter(|it| !has(granted, it)) {
        if asked.critical {
            bail!(
                "`csr` asks for the critical extension {}, which salar does not copy",
                title(asked)
            );
        }
        names.push(title(asked));
    }
    Ok(names)
}

fn has(all: &[Extension], one: &Extension) -> bool {
    all.iter().any(|it| it.extn_id == one.extn_id)
}

/// Returns the name of an extension in `changes`, or else its number.
fn title(extension: &Extension) -> String {
    let number = extension.extn_id.to_string();
    let kind = KINDS.iter().find(|it| it.2 == number);
    kind.map_or(number, |it| if it.1.is_empty() { it.0 } else { it.1 }.into())
}

/// Returns how the extensions differ, as Salt's `changes`, if they do.
pub fn compare(old: &[Extension], new: &[Extension]) -> Option<Map> {
    let added: Value = new.iter().filter(|it| !has(old, it)).map(title).collect();
    let changed: Value =
        new.iter().filter(|it| has(old, it) && !old.contains(it)).map(title).collect();
    let removed: Value = old.iter().filter(|it| !has(new, it)).map(title).collect();
    let differs = added.is_truthy() || changed.is_truthy() || removed.is_truthy();
    differs.then(|| map! { "added" => added, "changed" => changed, "removed" => removed })
}
