//! The extensions whose values are nested: distribution points and policies.

use salar_data::{FromValue, Result, Value, bail, error};
use x509_cert::der::asn1::{Any, Ia5String};
use x509_cert::der::{Decode, Tag};
use x509_cert::ext::pkix::certpolicy::{PolicyInformation, PolicyQualifierInfo};
use x509_cert::ext::pkix::crl::dp::{DistributionPoint, IssuingDistributionPoint, ReasonFlags};
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};

use super::names::{general, oid};
use super::pem::{der, unfit, wrap};

/// The reasons that a distribution point can be limited to, in the order of their bits.
pub const REASONS: [&str; 9] = [
    "unused",
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "privilegeWithdrawn",
    "aACompromise",
];
pub const PRACTICE_STATEMENT: &str = "1.3.6.1.5.5.7.2.1";
const USER_NOTICE: &str = "1.3.6.1.5.5.7.2.2";

fn check_keys(value: &Value, known: &[&str]) -> Result<()> {
    let map = value.as_map().ok_or_else(|| error!("expected a map, found {}", value.kind()))?;
    match map.keys().iter().find(|key| known.iter().all(|it| *key != it)) {
        Some(odd) => {
            Err(error!("`{odd}` has no meaning here").suggest(&odd.to_str(), known.iter().copied()))
        }
        None => Ok(()),
    }
}

fn names(value: Option<Value>) -> Result<Option<Vec<GeneralName>>> {
    value
        .map(|it| it.one_or_many().iter().map(|name| general(&name.to_str())).collect())
        .transpose()
}

fn place(point: &Value) -> Result<Option<DistributionPointName>> {
    Ok(match (names(point.get("fullname"))?, point.get("relativename")) {
        (Some(_), Some(_)) => bail!("give only one of `fullname` and `relativename`"),
        (_, Some(name)) => Some(DistributionPointName::NameRelativeToCRLIssuer(
            name.to_str().parse().map_err(unfit)?,
        )),
        (full, None) => full.map(DistributionPointName::FullName),
    })
}

fn reasons(value: Option<Value>) -> Result<Option<ReasonFlags>> {
    let Some(value) = value else { return Ok(None) };
    let mut bits = 0;
    for reason in value.one_or_many() {
        let place = REASONS.iter().position(|it| reason == *it);
        bits |= 1 << place.ok_or_else(|| error!("there is no reason `{reason}`"))?;
    }
    Ok(Some(ReasonFlags::new_truncated(bits)))
}

/// Reads one distribution point: a general name, or a map.
pub fn distribution_point(point: &Value) -> Result<DistributionPoint> {
    if let Some(name) = point.as_str() {
        let name = DistributionPointName::FullName(vec![general(name)?]);
        return Ok(DistributionPoint {
            distribution_point: Some(name),
            reasons: None,
            crl_issuer: None,
        });
    }
    check_keys(point, &["fullname", "relativename", "crlissuer", "reasons"])?;
    Ok(DistributionPoint {
        distribution_point: place(point)?,
        reasons: reasons(point.get("reasons"))?,
        crl_issuer: names(point.get("crlissuer"))?,
    })
}

pub fn issuing_point(point: &Value) -> Result<Vec<u8>> {
    let known = [
        "critical",
        "fullname",
        "relativename",
        "onlysomereasons",
        "onlyuser",
        "onlyCA",
        "onlyAA",
        "indirectCRL",
    ];
    check_keys(point, &known)?;
    let is_on = |key| point.get(key).map_or(Ok(false), bool::from_value);
    der(&IssuingDistributionPoint {
        distribution_point: place(point)?,
        only_contains_user_certs: is_on("onlyuser")?,
        only_contains_ca_certs: is_on("onlyCA")?,
        only_some_reasons: reasons(point.get("onlysomereasons"))?,
        indirect_crl: is_on("indirectCRL")?,
        only_contains_attribute_certs: is_on("onlyAA")?,
    })
}

/// Reads the address of a practice statement, or a map that is a notice to users.
fn qualifier(value: &Value) -> Result<PolicyQualifierInfo> {
    let text = |key| value.get(key).map(|it| der(&it.to_string())).transpose();
    let (kind, content) = if let Some(address) = value.as_str() {
        (PRACTICE_STATEMENT, der(&Ia5String::new(address).map_err(unfit)?)?)
    } else {
        check_keys(value, &["organization", "noticeNumbers", "text"])?;
        let reference = match (text("organization")?, value.get("noticeNumbers")) {
            (Some(name), Some(numbers)) => {
                wrap(Tag::Sequence, &[&name, &der(&Vec::<u64>::from_value(numbers)?)?])?
            }
            (None, None) => Vec::new(),
            _ => bail!("`organization` and `noticeNumbers` go together"),
        };
        (USER_NOTICE, wrap(Tag::Sequence, &[&reference, &text("text")?.unwrap_or_default()])?)
    };
    Ok(PolicyQualifierInfo {
        policy_qualifier_id: oid(kind)?,
        qualifier: Some(Any::from_der(&content).map_err(unfit)?),
    })
}

pub fn policy(number: &str, qualifiers: &Value) -> Result<PolicyInformation> {
    let each = || qualifiers.one_or_many().iter().map(qualifier).collect();
    Ok(PolicyInformation {
        policy_identifier: oid(number)?,
        policy_qualifiers: qualifiers.is_truthy().then(each).transpose()?,
    })
}
