//! Extensions, from OpenSSL's configuration text or from lists and maps.

use salar_data::hash::Algorithm::Sha1;
use salar_data::{Map, Result, Value, bail, error, map};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{BitString, GeneralizedTime, OctetString};
use x509_cert::der::{DateTime, Tag};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, NameConstraints,
    PolicyConstraints, SubjectAltName, SubjectKeyIdentifier,
};

use super::certificate::Certificate;
use super::names::{general, oid};
use super::pem::{der, unfit, wrap};
use super::structured;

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

/// The extensions that only a revocation list has.
pub const OF_LISTS: [(&str, &str, &str); 4] = [
    ("issuingDistributionPoint", "", "2.5.29.28"),
    ("cRLNumber", "", "2.5.29.20"),
    ("deltaCRLIndicator", "", "2.5.29.27"),
    ("freshestCRL", "", "2.5.29.46"),
];

/// The extensions of one entry of a revocation list.
pub const OF_ENTRIES: [(&str, &str, &str); 3] = [
    ("certificateIssuer", "", "2.5.29.29"),
    ("CRLReason", "cRLReason", "2.5.29.21"),
    ("invalidityDate", "", "2.5.29.24"),
];

/// The reasons for a revocation, by their numbers.
pub const REVOCATIONS: [&str; 11] = [
    "unspecified",
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "",
    "removeFromCRL",
    "privilegeWithdrawn",
    "aACompromise",
];

/// Returns the extensions of every kind of document.
pub fn kinds() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    KINDS.into_iter().chain(OF_LISTS).chain(OF_ENTRIES)
}

/// The extensions that a signing request may not ask for.
pub const ISSUERS_OWN: [&str; 4] =
    ["authorityInfoAccess", "authorityKeyIdentifier", "issuerAltName", "crlDistributionPoints"];

/// In the order of their bits.
pub const USAGES: [&str; 9] = [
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

pub const PURPOSES: [(&str, &str); 16] = [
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

pub fn identifier(key: &PublicKey) -> Result<OctetString> {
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
    value: &Value,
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
        "issuerAltName" | "subjectAltName" | "certificateIssuer" => {
            let mut names = Vec::new();
            for item in items {
                if kind == "issuerAltName" && pair(item) == ("issuer", "copy") {
                    let found =
                        issuer.and_then(|it| it.body().get_extension::<SubjectAltName>().ok()?);
                    names.extend(
                        found
                            .ok_or_else(|| {
                                error!("`signing_cert` has no `subjectAltName` to copy")
                            })?
                            .1
                            .0,
                    );
                } else {
                    names.push(general(item)?);
                }
            }
            der(&names)
        }
        "authorityInfoAccess" => der(&each(items, |item| {
            let (method, place) = pair(item);
            Ok(AccessDescription {
                access_method: purpose(method)?,
                access_location: general(place)?,
            })
        })?),
        "crlDistributionPoints" | "freshestCRL" => {
            let points = match value {
                Value::Str(_) => {
                    items.iter().map(|it| it.trim_start_matches("fullname:").into()).collect()
                }
                other => other.one_or_many(),
            };
            let points =
                points.iter().filter(|it| **it != "critical").map(structured::distribution_point);
            der(&points.collect::<Result<Vec<_>>>()?)
        }
        "issuingDistributionPoint" => structured::issuing_point(value),
        "certificatePolicies" => match value.as_map().map(Map::entries) {
            None => der(&each(items, |item| structured::policy(item, &Value::None))?),
            Some(all) => {
                let all = all.iter().filter(|(key, _)| **key != "critical");
                der(&all
                    .map(|(key, it)| structured::policy(&key.to_str(), it))
                    .collect::<Result<Vec<_>>>()?)
            }
        },
        "policyConstraints" => {
            let mut found =
                PolicyConstraints { require_explicit_policy: None, inhibit_policy_mapping: None };
            for item in items {
                *match pair(item).0 {
                    "requireExplicitPolicy" => &mut found.require_explicit_policy,
                    "inhibitPolicyMapping" => &mut found.inhibit_policy_mapping,
                    _ => return Err(odd(item)),
                } = Some(pair(item).1.parse().map_err(|_| odd(item))?);
            }
            der(&found)
        }
        "inhibitAnyPolicy" | "cRLNumber" | "deltaCRLIndicator" => {
            let text = items.concat();
            der(&text.trim_start_matches("value:").parse::<u128>().map_err(|_| odd(&text))?)
        }
        "CRLReason" => {
            let number = REVOCATIONS.iter().position(|it| !it.is_empty() && *it == items.concat());
            wrap(Tag::Enumerated, &[&[number.ok_or_else(|| odd(&items.concat()))? as u8]])
        }
        "invalidityDate" => der(&GeneralizedTime::from_date_time(date(&items.concat())?)),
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

/// Builds the extension that has this name, which is one of [`kinds`].
pub fn one(
    kind: &str,
    value: &Value,
    subject: &PublicKey,
    issuer: Option<&Certificate>,
) -> Result<Extension> {
    let number = kinds().find(|it| it.0 == kind).map_or(kind, |it| it.2);
    let (critical, items) = items(value);
    let content = content(kind, value, &items, subject, issuer)
        .map_err(|it| it.context(format_args!("argument `{kind}`")))?;
    Ok(Extension {
        extn_id: oid(number)?,
        critical,
        extn_value: OctetString::new(content).map_err(unfit)?,
    })
}

/// Reads a time in UTC.
pub fn date(text: &str) -> Result<DateTime> {
    format!("{}Z", text.replace(' ', "T"))
        .parse()
        .map_err(|_| error!("`{text}` is not `YYYY-MM-DD HH:MM:SS`"))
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
            own.push(one(kind, &value, subject, issuer)?);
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
    let kind = kinds().find(|it| it.2 == number);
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
