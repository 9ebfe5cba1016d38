//! Distinguished names, and the general names that extensions hold.

use std::net::IpAddr;

use salar_data::{Map, Result, Str, Value, bail, error, hash};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::der::Tag;
use x509_cert::der::asn1::{Any, Ia5String, ObjectIdentifier as Oid, OctetString};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::{Name, RdnSequence, RelativeDistinguishedName};

use super::pem::unfit;

/// In the order that a name has them.
pub const ATTRIBUTES: [(&str, &str); 12] = [
    ("C", "2.5.4.6"),
    ("ST", "2.5.4.8"),
    ("L", "2.5.4.7"),
    ("STREET", "2.5.4.9"),
    ("O", "2.5.4.10"),
    ("OU", "2.5.4.11"),
    ("CN", "2.5.4.3"),
    ("MAIL", "1.2.840.113549.1.9.1"),
    ("SN", "2.5.4.4"),
    ("GN", "2.5.4.42"),
    ("UID", "0.9.2342.19200300.100.1.1"),
    ("SERIALNUMBER", "2.5.4.5"),
];

/// Parses an object identifier.
pub fn oid(text: &str) -> Result<Oid> {
    Oid::new(text).map_err(|_| error!("`{text}` is neither a known name nor an object identifier"))
}

/// Builds a name from RFC 4514 text, a list of its parts with the widest first, or a map of
/// attributes.
pub fn distinguished(value: &Value) -> Result<Name> {
    let (malformed, mut parts) =
        (|_| error!("`{value}` is not a distinguished name"), RdnSequence::default());
    match value {
        Value::Map(map) => {
            if let Some(odd) =
                map.keys().iter().find(|key| ATTRIBUTES.iter().all(|it| **key != it.0))
            {
                bail!("a name has no attribute `{odd}`");
            }
            for (key, number) in ATTRIBUTES {
                let Some(text) = map.get(key).map(|value| value.to_str()) else { continue };
                let tag = match key {
                    "C" if text.len() != 2 => bail!("`C` is a country's two letters, not `{text}`"),
                    "C" | "SERIALNUMBER" | "MAIL" if !text.is_ascii() => {
                        bail!("`{key}` must be ASCII")
                    }
                    "C" | "SERIALNUMBER" => Tag::PrintableString,
                    "MAIL" => Tag::Ia5String,
                    _ => Tag::Utf8String,
                };
                let value = Any::new(tag, text.as_bytes()).map_err(unfit)?;
                parts.push(
                    vec![AttributeTypeAndValue { oid: oid(number)?, value }]
                        .try_into()
                        .map_err(unfit)?,
                );
            }
        }
        Value::List(list) => {
            for part in list.to_vec() {
                parts.push(part.to_str().parse::<RelativeDistinguishedName>().map_err(malformed)?);
            }
        }
        text => return text.to_str().parse().map_err(malformed),
    }
    Ok(Name::hazmat_from_rdn_sequence(parts))
}

/// Returns RFC 4514 text as Salt writes it, which does not tell one type of string from another.
pub fn describe(name: &Name) -> String {
    let attribute = |attribute: &AttributeTypeAndValue| {
        let number = attribute.oid.to_string();
        let mut text = String::new();
        for character in String::from_utf8_lossy(attribute.value.value()).chars() {
            text.extend(
                "\\\"+,;<>".contains(character).then_some('\\').into_iter().chain([character]),
            );
        }
        let short = ATTRIBUTES[..7]
            .iter()
            .chain(&[ATTRIBUTES[10], ("DC", "0.9.2342.19200300.100.1.25")])
            .find(|it| it.1 == number)
            .map(|it| it.0);
        format!("{}={text}", short.unwrap_or(&number))
    };
    let mut parts: Vec<_> = name
        .iter_rdn()
        .map(|part| part.iter().map(attribute).collect::<Vec<_>>().join("+"))
        .collect();
    parts.reverse();
    parts.join(",")
}

/// Returns the first value of each attribute that a name has.
pub fn attributes(name: &Name) -> Map {
    let first = |number: &str| {
        let mut all = name.iter_rdn().flat_map(|part| part.iter());
        all.find(|it| it.oid.to_string() == number)
            .map(|it| String::from_utf8_lossy(it.value.value()).into_owned())
    };
    ATTRIBUTES.iter().filter_map(|(key, number)| Some((*key, first(number)?))).collect()
}

pub fn common_name(name: &Name) -> Option<Str> {
    attributes(name).get("CN").map(|it| it.to_str())
}

/// Returns a general name as Salt shows it.
pub fn shown(name: &GeneralName) -> String {
    match name {
        GeneralName::DnsName(it) => format!("DNS:{it}"),
        GeneralName::Rfc822Name(it) => format!("mail:{it}"),
        GeneralName::UniformResourceIdentifier(it) => format!("URI:{it}"),
        GeneralName::RegisteredId(it) => format!("RID:{it}"),
        GeneralName::DirectoryName(it) => format!("dirName:{}", describe(it)),
        GeneralName::IpAddress(it) => {
            let bytes = it.as_bytes();
            let (address, mask) =
                bytes.split_at(if bytes.len() % 12 == 4 { bytes.len() } else { bytes.len() / 2 });
            let address: Vec<_> = match address.len() {
                4 => vec![address.iter().map(u8::to_string).collect::<Vec<_>>().join(".")],
                _ => address.chunks(2).map(hash::hex).collect(),
            };
            let length: u32 = mask.iter().map(|byte| byte.count_ones()).sum();
            let suffix = if mask.is_empty() { String::new() } else { format!("/{length}") };
            format!("IP:{}{suffix}", address.join(":"))
        }
        GeneralName::OtherName(it) => format!("otherName:{}", it.type_id),
        GeneralName::EdiPartyName(_) => "ediPartyName".into(),
    }
}

fn octets(text: &str) -> Option<Vec<u8>> {
    let (address, length) =
        text.split_once('/').map_or((text, None), |(it, length)| (it, Some(length)));
    let mut bytes = match address.parse().ok()? {
        IpAddr::V4(four) => four.octets().to_vec(),
        IpAddr::V6(six) => six.octets().to_vec(),
    };
    if let Some(length) = length {
        let as_mask = || Some(length.parse::<std::net::Ipv4Addr>().ok()?.to_bits().leading_ones());
        let (size, length) = (bytes.len(), length.parse::<u32>().ok().or_else(as_mask)?);
        let mask = !u128::MAX.checked_shr(length).unwrap_or(0);
        bytes.extend((length as usize <= size * 8).then_some(&mask.to_be_bytes()[..size])?);
    }
    Some(bytes)
}

/// Reads a general name from text such as `DNS:example.org`.
pub fn general(text: &str) -> Result<GeneralName> {
    let (kind, name) =
        text.split_once(':').map_or(("", text), |(kind, name)| (kind.trim(), name.trim()));
    let ascii = || {
        Ia5String::new(name)
            .map_err(|_| error!("`{name}` is not ASCII").hint("write its `xn--` form"))
    };
    Ok(match kind.to_lowercase().as_str() {
        "dns" if name.is_empty() || name.contains([' ', ',', ':']) => {
            bail!("`{name}` is not a DNS name")
        }
        "dns" => GeneralName::DnsName(ascii()?),
        "email" => GeneralName::Rfc822Name(ascii()?),
        "uri" => GeneralName::UniformResourceIdentifier(ascii()?),
        "rid" => GeneralName::RegisteredId(oid(name)?),
        "dirname" => GeneralName::DirectoryName(distinguished(&name.into())?),
        "ip" => {
            let bytes = octets(name).ok_or_else(|| error!("`{name}` is not an IP address"))?;
            GeneralName::IpAddress(OctetString::new(bytes).map_err(unfit)?)
        }
        _ => bail!(
            "`{text}` does not start with `DNS:`, `IP:`, `email:`, `URI:`, `RID:` or `dirName:`"
        ),
    })
}
