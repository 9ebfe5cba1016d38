//! What a certificate should say. A signing policy overrides it key by key, so it is kept as a map.

use salar_data::yaml::Spelling;
use salar_data::{
    Args, Arguments, FromValue, Map, Parameter, Reader, Result, Role, Str, Value, bail, chance,
    error,
};
use salar_engine::Scope;
use salar_host::Host;
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{GeneralizedTime, UtcTime};
use x509_cert::der::{DateTime, Decode};
use x509_cert::ext::Extension;
use x509_cert::request::CertReq;
use x509_cert::time::Time;

use super::certificate::{Certificate, Draft, days_from_now};
use super::extensions::{self, hex};
use super::key::PrivateKey;
use super::names::{ATTRIBUTES, distinguished, oid};
use super::pem::{Encoding, blocks, load, unfit};

const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";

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
    ("basicConstraints", &[], "An extension, such as `critical, CA:true, pathlen:0`."),
    ("keyUsage", &[], "An extension, such as `critical, keyCertSign, cRLSign`."),
    ("extendedKeyUsage", &[], "An extension, such as `serverAuth, clientAuth`."),
    ("subjectKeyIdentifier", &[], "An extension, such as `hash`."),
    ("authorityKeyIdentifier", &[], "An extension, such as `keyid:always, issuer`."),
    ("issuerAltName", &[], "An extension, such as `URI:https://example.org`."),
    ("authorityInfoAccess", &[], "An extension, such as `OCSP;URI:http://example.org`."),
    ("subjectAltName", &[], "An extension, such as `DNS:example.org, IP:192.0.2.1`."),
    ("crlDistributionPoints", &[], "An extension, such as `URI:http://example.org/ca.crl`."),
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

pub struct Fields(Map);

impl Arguments for Fields {
    const DOC: &'static str = "";

    fn describe(out: &mut Vec<Parameter>) {
        let role = Role::Optional { default: "" };
        out.extend(FIELDS.iter().map(|&(name, aliases, doc)| Parameter {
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
        for (name, aliases, _) in FIELDS {
            if let Some(value) =
                reader.take_spelt::<Option<Value>>(name, aliases, spelling(name))?.flatten()
            {
                fields.insert(*name, value);
            }
        }
        Ok(Self(fields))
    }
}

#[derive(Arguments)]
#[arg(refuse(
    ca_server = "salar signs on this machine only",
    copypath = "copy the certificate with a `file.copy`",
    prepend_cn = "it belongs to `copypath`",
    pkcs12_passphrase = "salar has no PKCS #12",
    pkcs12_encryption_compat = "salar has no PKCS #12",
    pkcs12_friendlyname = "salar has no PKCS #12",
    certificatePolicies = "salar takes this extension only from a `csr`",
    policyConstraints = "salar takes this extension only from a `csr`",
    nsComment = "Salt lacks this extension too",
    nsCertType = "Salt lacks this extension too"
))]
pub struct Request {
    /// An entry of `x509_signing_policies`, in pillar or the configuration, which overrides these
    /// arguments.
    signing_policy: Option<Str>,
    /// `pem` or `der`.
    #[arg(default = "pem")]
    pub encoding: Encoding,
    /// Certificates to put after it, as its chain.
    append_certs: Vec<Value>,
    #[arg(flatten)]
    fields: Fields,
}

fn signing_request(bytes: &[u8]) -> Option<(PublicKey, Vec<Extension>)> {
    let info = CertReq::from_der(blocks(bytes, "REQUEST").first()?).ok()?.info;
    let asked =
        info.attributes.iter().find(|it| oid(EXTENSION_REQUEST).is_ok_and(|oid| oid == it.oid));
    let extensions =
        asked.and_then(|it| it.values.iter().next()).map(|it| it.decode_as()).transpose().ok()?;
    Some((info.public_key, extensions.unwrap_or_default()))
}

/// Returns the public key in a key of either kind, a certificate or a signing request.
pub fn public_key(bytes: &[u8], passphrase: Option<&str>) -> Result<PublicKey> {
    let found = (blocks(bytes, "PUBLIC KEY").first().and_then(|der| PublicKey::from_der(der).ok()))
        .or_else(|| Some(Certificate::read(bytes)?.0.body().subject_public_key_info().clone()))
        .or_else(|| Some(signing_request(bytes)?.0));
    found.map_or_else(|| Ok(PrivateKey::read(bytes, passphrase)?.0.public), Ok)
}

fn moment(given: Option<Value>, days: u32) -> Result<Time> {
    let moment = match given {
        Some(text) => format!("{}Z", text.to_str().replace(' ', "T"))
            .parse()
            .map_err(|_| error!("`{text}` is not `YYYY-MM-DD HH:MM:SS`"))?,
        None => DateTime::from_unix_duration(days_from_now(days)).map_err(unfit)?,
    };
    Ok(UtcTime::from_date_time(moment)
        .map_or_else(|_| GeneralizedTime::from_date_time(moment).into(), Time::from))
}

fn serial(given: Option<&Value>) -> Result<Vec<u8>> {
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

impl Request {
    /// Loads the certificates of `append_certs`, each in DER.
    pub fn chain(&self, host: &Host) -> Result<Vec<Vec<u8>>> {
        let all: Result<_> =
            self.append_certs.iter().map(|it| Ok(Certificate::load(host, it)?.der)).collect();
        all.map_err(|error| error.context("argument `append_certs`"))
    }

    fn under_policy(&self, scope: &Scope) -> Result<Map> {
        let fields = self.fields.0.shallow_copy();
        let Some(name) = &self.signing_policy else { return Ok(fields) };
        let in_pillar = scope.pillar()?.get("x509_signing_policies").and_then(|all| all.get(name));
        let found = in_pillar.or_else(|| scope.settings().modules.x509_signing_policies.get(name));
        let policy = Map::new();
        for part in
            found.ok_or_else(|| error!("there is no signing policy `{name}`"))?.one_or_many()
        {
            policy.update(&Map::from_value(part)?);
        }
        // It says who may ask from another machine.
        policy.remove("minions");
        let policy = Reader::parse::<Fields>(Args::from_map(&policy));
        let Fields(policy) =
            policy.map_err(|error| error.context(format_args!("signing policy `{name}`")))?;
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
        fields.update(&policy);
        fields.update(&subject.map(|subject| ("subject", subject)).into_iter().collect());
        Ok(fields)
    }

    /// Works out the certificate to sign, under the signing policy.
    pub fn draft(&self, scope: &Scope, host: &Host) -> Result<Draft> {
        let fields = self.under_policy(scope)?;
        let blame =
            |key: &str, error: salar_data::Error| error.context(format_args!("argument `{key}`"));
        let bytes = |key: &str| {
            fields.get(key).map(|it| load(host, &it).map_err(|error| blame(key, error))).transpose()
        };
        let private = |key: &str| -> Result<Option<PrivateKey>> {
            let passphrase = fields.get(&format!("{key}_passphrase")).map(|it| it.to_str());
            let read =
                bytes(key)?.map(|it| PrivateKey::read(&it, passphrase.as_deref())).transpose();
            Ok(read.map_err(|why| blame(key, why.into()))?.map(|(key, _)| key))
        };
        let signer = private("signing_private_key")?
            .ok_or_else(|| error!("argument `signing_private_key` is required"))?;
        let issuer = fields.get("signing_cert").map(|it| Certificate::load(host, &it));
        let issuer = issuer.transpose().map_err(|error| blame("signing_cert", error))?;
        let csr = bytes("csr")?
            .map(|it| signing_request(&it).ok_or_else(|| error!("`csr` is not a signing request")));
        let (asking, requested) = csr.transpose()?.unzip();
        let public_key = match &issuer {
            None => signer.public.clone(),
            Some(it)
                if it.body().subject_public_key_info().subject_public_key
                    != signer.public.subject_public_key =>
            {
                bail!("`signing_private_key` is not the key of `signing_cert`")
            }
            Some(_) => match (private("private_key")?, bytes("public_key")?) {
                (Some(key), _) => key.public,
                (_, Some(bytes)) => {
                    public_key(&bytes, None).map_err(|error| blame("public_key", error))?
                }
                _ => asking.ok_or_else(|| error!("give `private_key`, `public_key` or `csr`"))?,
            },
        };
        let attributes = || {
            ATTRIBUTES
                .iter()
                .filter_map(|(key, _)| Some((*key, fields.get(key)?)))
                .collect::<Map>()
                .into()
        };
        let days = fields
            .get("days_valid")
            .map_or(Ok(365), u32::from_value)
            .map_err(|error| blame("days_valid", error))?;
        let validity =
            [moment(fields.get("not_before"), 0)?, moment(fields.get("not_after"), days)?];
        let chosen_serial = fields.get("serial_number");
        let requested = requested.unwrap_or_default();
        let extensions = extensions::build(&fields, &requested, &public_key, issuer.as_ref())?;
        Ok(Draft {
            digest: fields.get("digest").map_or("sha256".into(), |it| it.to_str().to_lowercase()),
            serial: serial(chosen_serial.as_ref())?,
            subject: distinguished(&fields.get("subject").unwrap_or_else(attributes))?,
            left_out: extensions::left_out(&requested, &extensions)?,
            extensions,
            chosen_serial,
            validity,
            signer,
            issuer,
            public_key,
        })
    }
}
