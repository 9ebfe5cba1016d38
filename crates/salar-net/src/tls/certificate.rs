//! A server's certificate, in the form that webpki takes.
//!
//! OpenSSL accepts three things that webpki does not: a version 1 certificate, a name that is only
//! in the subject's CN, and a server whose certificate says that it is an authority. `openssl req`
//! and `openssl x509` make all three by default. Such a certificate is restated, so that webpki
//! still makes every check, and holds the CN against the name constraints of the authorities.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use rustls::pki_types::CertificateDer;
use x509_cert::Version;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::asn1::{Any, Ia5String, OctetString};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::{self, Decode, Encode, Tag, TagNumber};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};

/// The serial number, the algorithm, the issuer, the validity, the subject and the key.
const REQUIRED_FIELDS: usize = 6;

/// A server's certificate, rewritten into a form that webpki accepts.
pub struct Restated {
    /// The certificate for webpki. Its signature is still that of `signed`.
    pub der: CertificateDer<'static>,
    /// The part of `der` that webpki takes to be signed.
    pub body: Vec<u8>,
    /// The part of the server's own certificate that its issuer signed.
    pub signed: Vec<u8>,
    /// The seconds since 1970 in which the certificate is valid.
    pub validity: RangeInclusive<u64>,
}

impl Restated {
    pub fn new(presented: &[u8]) -> der::Result<Self> {
        let certificate = CertificateInner::<Raw>::from_der(presented)?;
        let content = certificate.tbs_certificate();
        let mut extensions = content.extensions().cloned().unwrap_or_default();
        extensions.retain(|extension| extension.extn_id != BasicConstraints::OID);

        let mut names = match content.get_extension::<SubjectAltName>()? {
            Some((_, names)) => names.0,
            None => Vec::new(),
        };
        let is_host = |name: &GeneralName| {
            matches!(name, GeneralName::DnsName(_) | GeneralName::IpAddress(_))
        };
        if !names.iter().any(is_host)
            && let Some(common_name) = content.subject().common_name()?
            && let Some(host) = host_name(&common_name.value())
        {
            names.push(host);
            extensions.retain(|extension| extension.extn_id != SubjectAltName::OID);
            extensions.push(Extension {
                extn_id: SubjectAltName::OID,
                critical: false,
                extn_value: OctetString::new(SubjectAltName(names).to_der()?)?,
            });
        }

        let mut parts = Vec::<Any>::from_der(presented)?;
        let body = parts.first_mut().ok_or(der::ErrorKind::Failed)?;
        let signed = body.to_der()?;
        let old_fields = Vec::<Any>::from_der(&signed)?.into_iter();
        let mut fields = vec![tagged(0, &Version::V3)?];
        fields.extend(old_fields.filter(|field| !is_tagged(field)).take(REQUIRED_FIELDS));
        fields.push(tagged(3, &extensions)?);
        *body = Any::encode_from(&fields)?;

        let validity = content.validity();
        let [from, until] =
            [validity.not_before, validity.not_after].map(|it| it.to_unix_duration().as_secs());
        let body = fields.to_der()?;
        let der = parts.to_der()?.into();
        Ok(Self { der, body, signed, validity: from..=until })
    }
}

fn host_name(common_name: &str) -> Option<GeneralName> {
    if let Ok(address) = common_name.parse::<IpAddr>() {
        let octets = match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        return OctetString::new(octets).ok().map(GeneralName::IpAddress);
    }
    Ia5String::new(common_name).ok().map(GeneralName::DnsName)
}

fn tagged(number: u32, value: &impl Encode) -> der::Result<Any> {
    Any::new(Tag::ContextSpecific { constructed: true, number: TagNumber(number) }, value.to_der()?)
}

fn is_tagged(field: &Any) -> bool {
    der::Tagged::tag(field).is_context_specific()
}
