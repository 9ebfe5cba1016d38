//! What a certificate or a request should say. A signing policy overrides it key by key, so it is kept as a map.

use salar_data::yaml::Spelling;
use salar_data::{Arguments, Error, Map, Parameter, Reader, Result, Role, Value};
use salar_host::Host;
use x509_cert::name::Name;

use super::extensions::{ISSUERS_OWN, KINDS};
use super::key::PrivateKey;
use super::names::{ATTRIBUTES, distinguished};
use super::pem::load;

/// Each argument's name, older names and description.
const FIELDS: &[(&str, &[&str], &str)] = &[
    (
        "signing_private_key",
        &[],
        "The key that signs. This and the other keys and certificates are each an absolute path, PEM text or base64.",
    ),
    ("signing_private_key_passphrase", &[], "Its passphrase."),
    (
        "signing_cert",
        &[],
        "The issuer's certificate. Without one, the certificate is for the signing key itself.",
    ),
    ("private_key", &[], "The key that the certificate is for."),
    ("private_key_passphrase", &[], "Its passphrase."),
    ("public_key", &[], "In place of `private_key`, its public half."),
    ("csr", &[], "In place of either, a signing request, whose extensions fill the gaps."),
    ("digest", &["algorithm"], "`sha256`, the default, `sha384` or `sha512`."),
    ("serial_number", &[], "A number, or bytes in hex. By default it is random."),
    (
        "not_before",
        &[],
        "When a new certificate starts, as `YYYY-MM-DD HH:MM:SS` in UTC. By default, now.",
    ),
    ("not_after", &[], "When it ends."),
    ("days_valid", &[], "In place of `not_after`, its days from now: 365 by default."),
    (
        "subject",
        &[],
        "The whole subject, as RFC 4514 text, a list of its parts or a map, in place of `CN` and the like.",
    ),
    ("C", &[], "The subject's country."),
    ("ST", &["stateOrProvinceName"], "The subject's state or province."),
    ("L", &["localityName"], "The subject's locality."),
    ("STREET", &[], "The subject's street."),
    ("O", &["organizationName"], "The subject's organisation."),
    ("OU", &["organizationUnitName"], "The subject's unit."),
    ("CN", &["commonName"], "The subject's common name."),
    ("MAIL", &["Email", "emailAddress"], "The subject's mail address."),
    ("SN", &["surname"], "The subject's surname."),
    ("GN", &["givenName"], "The subject's given name."),
    ("UID", &[], "The subject's user id."),
    ("SERIALNUMBER", &["serialNumber"], "The subject's own serial number."),
    ("copypath", &[], "A folder in which the signer keeps a copy, named after the serial number."),
    ("prepend_cn", &[], "Start that name with the common name."),
    ("basicConstraints", &[], "An extension, such as `critical, CA:true, pathlen:0`."),
    ("keyUsage", &[], "An extension, such as `critical, keyCertSign, cRLSign`."),
    ("extendedKeyUsage", &[], "An extension, such as `serverAuth, clientAuth`."),
    ("subjectKeyIdentifier", &[], "An extension, such as `hash`."),
    ("authorityKeyIdentifier", &[], "An extension, such as `keyid:always, issuer`."),
    ("issuerAltName", &[], "An extension, such as `URI:https://example.org`."),
    ("authorityInfoAccess", &[], "An extension, such as `OCSP;URI:http://example.org`."),
    ("subjectAltName", &[], "An extension, such as `DNS:example.org, IP:192.0.2.1`."),
    ("crlDistributionPoints", &[], "An extension, such as `URI:http://example.org/ca.crl`."),
    (
        "certificatePolicies",
        &[],
        "An extension, such as `1.2.4.5`, or a map of policies and their qualifiers.",
    ),
    ("policyConstraints", &[], "An extension, such as `requireExplicitPolicy:3`."),
    ("inhibitAnyPolicy", &[], "An extension, such as `1`."),
    ("nameConstraints", &[], "An extension, such as `permitted;DNS:example.org`."),
    ("noCheck", &[], "An extension, such as `True`."),
    ("tlsfeature", &[], "An extension, such as `status_request`."),
];

/// Tells how YAML reads a field. Passphrases and the parts of a subject are text, so that `C: NO`
/// is Norway.
fn spelling(field: &str) -> Spelling {
    let is_text = field.ends_with("passphrase")
        || field == "subject"
        || ATTRIBUTES.iter().any(|(attribute, _)| *attribute == field);
    if is_text { Spelling::Text } else { Spelling::Yaml }
}

/// Tells whether a signing request has this field. The others are for its signer to choose.
fn is_applicants(field: &str) -> bool {
    ["private_key", "private_key_passphrase", "digest", "subject"].contains(&field)
        || ATTRIBUTES.iter().any(|it| it.0 == field)
        || KINDS.iter().any(|it| it.0 == field) && !ISSUERS_OWN.contains(&field)
}

/// The fields of a certificate, or only those of a signing request.
pub struct Fields<const ARE_ALL: bool>(pub Map);

impl<const ARE_ALL: bool> Fields<ARE_ALL> {
    fn table()
    -> impl Iterator<Item = &'static (&'static str, &'static [&'static str], &'static str)> {
        FIELDS.iter().filter(|it| ARE_ALL || is_applicants(it.0))
    }

        pub fn has(name: &str) -> bool {
        Self::table().any(|(own, aliases, _)| *own == name || aliases.contains(&name))
    }

    /// Returns the bytes of the file or the text that a field names.
    pub fn bytes(&self, host: &Host, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(key).map(|it| load(host, &it).map_err(|error| blame(key, error))).transpose()
    }

    pub fn private_key(&self, host: &Host, key: &str) -> Result<Option<PrivateKey>> {
        let passphrase = self.0.get(&format!("{key}_passphrase")).map(|it| it.to_str());
        let read = self.bytes(host, key)?.map(|it| PrivateKey::read(&it, passphrase.as_deref()));
        Ok(read.transpose().map_err(|why| blame(key, why.into()))?.map(|(key, _)| key))
    }

    pub fn subject(&self) -> Result<Name> {
        let attributes = ATTRIBUTES.iter().filter_map(|(key, _)| Some((*key, self.0.get(key)?)));
        distinguished(&self.0.get("subject").unwrap_or_else(|| attributes.collect::<Map>().into()))
    }

    pub fn digest(&self) -> String {
        self.0.get("digest").map_or("sha256".into(), |it| it.to_str().to_lowercase())
    }
}

/// Says which argument an error is about.
pub fn blame(key: &str, error: Error) -> Error {
    error.context(format_args!("argument `{key}`"))
}

impl<const ARE_ALL: bool> Arguments for Fields<ARE_ALL> {
    const DOC: &'static str = "";

    fn describe(out: &mut Vec<Parameter>) {
        let role = Role::Optional { default: "" };
        out.extend(Self::table().map(|&(name, aliases, doc)| Parameter {
            is_secret: false,
            name,
            aliases,
            doc,
            kind: "any",
            spelling: spelling(name),
            role,
        }));
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let fields = Map::new();
        for (name, aliases, _) in Self::table() {
            if let Some(value) =
                reader.take_spelt::<Option<Value>>(name, aliases, spelling(name))?.flatten()
            {
                fields.insert(*name, value);
            }
        }
        Ok(Self(fields))
    }
}
