//! Certificates, requests and revocation lists as data, under Salt's keys.

use salar_data::hash::{self, Algorithm};
use salar_data::{Map, Result, Value, map};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::crl::TbsCertList;
use x509_cert::der::asn1::{
    AnyRef, BitString, GeneralizedTime, ObjectIdentifier as Oid, OctetString,
};
use x509_cert::der::{DateTime, Decode, Tag, Tagged};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::certpolicy::{PolicyInformation, PolicyQualifierInfo};
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::crl::dp::{DistributionPoint, IssuingDistributionPoint, ReasonFlags};
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, NameConstraints, PolicyConstraints,
};
use x509_cert::name::Name;

use super::certificate::Certificate;
use super::csr::Csr;
use super::extensions::{PURPOSES, REVOCATIONS, USAGES, identifier, kinds};
use super::key::kind_of;
use super::names::{attributes, describe, shown};
use super::pem::{Encoding, der};
use super::signature::Signed;
use super::structured::{PRACTICE_STATEMENT, REASONS};

fn with_colons(bytes: &[u8]) -> String {
    bytes.chunks(1).map(hash::hex).collect::<Vec<_>>().join(":").to_uppercase()
}

/// Returns a serial number in hex, with colons.
pub fn number(bytes: &[u8]) -> String {
    with_colons(&bytes[bytes.iter().position(|byte| *byte != 0).unwrap_or(0)..])
}

fn time(moment: DateTime) -> String {
    moment.to_string().replace('T', " ").replace('Z', "")
}

fn names(names: &[GeneralName]) -> Value {
    names.iter().map(shown).collect()
}

fn purpose(oid: &Oid) -> String {
    let number = oid.to_string();
    PURPOSES.iter().find(|it| it.1 == number).map_or(number, |it| it.0.into())
}

fn place(name: Option<&DistributionPointName>) -> Map {
    let (full, relative) = match name {
        Some(DistributionPointName::FullName(full)) => (&full[..], None),
        Some(DistributionPointName::NameRelativeToCRLIssuer(it)) => (&[][..], Some(it.to_string())),
        None => (&[][..], None),
    };
    map! { "fullname" => names(full), "relativename" => relative }
}

fn reasons(flags: Option<ReasonFlags>) -> Value {
    let bits = flags.map_or(0, |it| it.bits());
    let mut all: Vec<_> =
        (0..REASONS.len()).filter(|at| bits >> at & 1 == 1).map(|at| REASONS[at]).collect();
    all.sort_unstable();
    all.into()
}

fn qualifier(info: &PolicyQualifierInfo) -> Option<Map> {
    let text = |any: &AnyRef| String::from_utf8_lossy(any.value()).into_owned();
    let content = AnyRef::from(info.qualifier.as_ref()?);
    if info.policy_qualifier_id.to_string() == PRACTICE_STATEMENT {
        return Some(map! { "practice_statement" => text(&content) });
    }
    let (references, texts): (Vec<_>, Vec<_>) = content
        .decode_as::<Vec<AnyRef>>()
        .ok()?
        .into_iter()
        .partition(|it| it.tag() == Tag::Sequence);
    let reference: Vec<AnyRef> =
        references.first().and_then(|it| it.decode_as().ok()).unwrap_or_default();
    // The first key is spelt as Salt spells it.
    Some(map! {
        "organizataion" => reference.first().map(text),
        "notice_numbers" => reference.get(1).and_then(|it| it.decode_as::<Vec<u64>>().ok()),
        "explicit_text" => texts.first().map(text),
    })
}

fn content(kind: &str, bytes: &[u8]) -> Option<Map> {
    let value: Value = match kind {
        "basicConstraints" => {
            let it = BasicConstraints::from_der(bytes).ok()?;
            return Some(
                map! { "ca" => it.ca, "pathlen" => it.path_len_constraint.map(u32::from) },
            );
        }
        "keyUsage" => {
            let bits = BitString::from_der(bytes).ok()?;
            return Some(
                USAGES.into_iter().zip(bits.bits().chain(std::iter::repeat(false))).collect(),
            );
        }
        "authorityKeyIdentifier" => {
            let it = AuthorityKeyIdentifier::from_der(bytes).ok()?;
            return Some(map! {
                "keyid" => it.key_identifier.map(|it| with_colons(it.as_bytes())),
                "issuer" => it.authority_cert_issuer.as_deref().map(names),
                "issuer_sn" => it.authority_cert_serial_number.map(|it| number(it.as_bytes())),
            });
        }
        "policyConstraints" => {
            let it = PolicyConstraints::from_der(bytes).ok()?;
            return Some(map! {
                "inhibitPolicyMapping" => it.inhibit_policy_mapping,
                "requireExplicitPolicy" => it.require_explicit_policy,
            });
        }
        "nameConstraints" => {
            let it = NameConstraints::from_der(bytes).ok()?;
            let bases = |trees: Option<Vec<GeneralSubtree>>| {
                trees.iter().flatten().map(|it| shown(&it.base)).collect::<Value>()
            };
            return Some(
                map! { "excluded" => bases(it.excluded_subtrees), "permitted" => bases(it.permitted_subtrees) },
            );
        }
        "issuingDistributionPoint" => {
            let it = IssuingDistributionPoint::from_der(bytes).ok()?;
            let all = place(it.distribution_point.as_ref());
            all.update(&map! {
                "onysomereasons" => reasons(it.only_some_reasons),
                "onlyuser" => it.only_contains_user_certs,
                "onlyCA" => it.only_contains_ca_certs,
                "onlyAA" => it.only_contains_attribute_certs,
                "indirectCRL" => it.indirect_crl,
            });
            return Some(all);
        }
        "extendedKeyUsage" => Vec::<Oid>::from_der(bytes).ok()?.iter().map(purpose).collect(),
        "subjectKeyIdentifier" => with_colons(OctetString::from_der(bytes).ok()?.as_bytes()).into(),
        "issuerAltName" | "subjectAltName" | "certificateIssuer" => {
            names(&Vec::from_der(bytes).ok()?)
        }
        "authorityInfoAccess" => {
            let one = |it: &AccessDescription| {
                map! { purpose(&it.access_method) => shown(&it.access_location).split_once(':').map(|it| it.1) }
            };
            Vec::from_der(bytes).ok()?.iter().map(one).collect()
        }
        "crlDistributionPoints" | "freshestCRL" => {
            let one = |it: &DistributionPoint| {
                let all = place(it.distribution_point.as_ref());
                all.insert("crlissuer", names(it.crl_issuer.as_deref().unwrap_or_default()));
                all.insert("reasons", reasons(it.reasons));
                all
            };
            Vec::from_der(bytes).ok()?.iter().map(one).collect()
        }
        "certificatePolicies" => {
            let one = |it: &PolicyInformation| {
                let all: Value =
                    it.policy_qualifiers.iter().flatten().filter_map(qualifier).collect();
                map! { it.policy_identifier.to_string() => all }
            };
            Vec::from_der(bytes).ok()?.iter().map(one).collect()
        }
        "noCheck" => true.into(),
        "tlsfeature" => {
            let name = |it: &u8| if *it == 5 { "status_request" } else { "status_request_v2" };
            Vec::from_der(bytes).ok()?.iter().map(name).collect()
        }
        "CRLReason" => (*REVOCATIONS.get(usize::from(*bytes.get(2)?))?).into(),
        "invalidityDate" => time(GeneralizedTime::from_der(bytes).ok()?.to_date_time()).into(),
        _ => i128::from_der(bytes).ok()?.into(),
    };
    Some(map! { "value" => value })
}

/// Returns the extensions that salar knows. One that cannot be read is given in hex.
fn extensions(all: &[Extension]) -> Map {
    let one = |it: &Extension| {
        let (kind, ..) = kinds().find(|kind| kind.2 == it.extn_id.to_string())?;
        let bytes = it.extn_value.as_bytes();
        let found = content(kind, bytes).unwrap_or_else(|| map! { "value" => with_colons(bytes) });
        found.insert("critical", it.critical);
        Some((kind, found))
    };
    all.iter().filter_map(one).collect()
}

fn add_name(all: &Map, key: &str, name: &Name) -> Result<()> {
    let mut start = Algorithm::Sha1.digest(&der(name)?)[..4].to_vec();
    start.reverse();
    all.insert(key, attributes(name));
    all.insert(format!("{key}_hash"), with_colons(&start));
    all.insert(format!("{key}_str"), describe(name));
    Ok(())
}

fn of_key(key: &PublicKey) -> Map {
    let (algo, size) = kind_of(key).unzip();
    map! { "key_size" => size.flatten(), "key_type" => algo }
}

pub fn public_key_in_pem(key: &PublicKey) -> Result<Value> {
    Ok(Value::text_or_bytes(Encoding::Pem.write("PUBLIC KEY", &der(key)?)))
}

pub fn certificate(it: &Certificate) -> Result<Map> {
    let (body, all) = (it.body(), of_key(it.body().subject_public_key_info()));
    let digests = [Algorithm::Sha1, Algorithm::Sha256, Algorithm::Md5];
    let fingerprints: Map =
        digests.map(|way| (way.name(), with_colons(&way.digest(&it.der)))).into_iter().collect();
    add_name(&all, "subject", body.subject())?;
    add_name(&all, "issuer", body.issuer())?;
    all.update(&map! {
        "version" => body.version() as u32 + 1,
        "serial_number" => number(body.serial_number().as_bytes()),
        "fingerprints" => fingerprints,
        "not_before" => time(body.validity().not_before.to_date_time()),
        "not_after" => time(body.validity().not_after.to_date_time()),
        "public_key" => public_key_in_pem(body.subject_public_key_info())?,
        "extensions" => extensions(body.extensions().map_or(&[], Vec::as_slice)),
        "signature_algorithm" => it.signed.algorithm(),
    });
    Ok(all)
}

pub fn request(it: &Csr) -> Result<Map> {
    let all = of_key(&it.public_key);
    add_name(&all, "subject", &it.subject)?;
    all.insert("public_key_hash", with_colons(identifier(&it.public_key)?.as_bytes()));
    all.insert("extensions", extensions(&it.extensions));
    Ok(all)
}

pub fn list(list: &TbsCertList, signed: &Signed) -> Map {
    let entries = super::crl::entries(list).iter().map(|it| {
        let entry = map! {
            "revocation_date" => time(it.revocation_date.to_date_time()),
            "extensions" => extensions(it.crl_entry_extensions.as_deref().unwrap_or_default()),
        };
        (number(it.serial_number.as_bytes()).replace(':', ""), entry)
    });
    map! {
        "issuer" => attributes(&list.issuer),
        "last_update" => time(list.this_update.to_date_time()),
        "next_update" => list.next_update.map(|it| time(it.to_date_time())),
        "revoked_certificates" => entries.collect::<Map>(),
        "extensions" => extensions(list.crl_extensions.as_deref().unwrap_or_default()),
        "signature_algorithm" => signed.algorithm(),
    }
}
