//! IP and MAC addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use salar_data::net::{self, Network};
use salar_data::{Args, Map, Result, Value, bail, error};
use salar_jinja::objects::Generator;
use salar_jinja::python::{self, Operator, bind, expect_str, given, members};
use salar_jinja::{Filter, State, limits};

use super::plain;

const BOTH: &[u32] = &[4, 6];

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "is_ip" => |_, value, args| is_address(&value, args, BOTH),
        "is_ipv4" => |_, value, args| is_address(&value, args, &[4]),
        "is_ipv6" => |_, value, args| is_address(&value, args, &[6]),
        "ipaddr" => |_, value, args| addresses(&value, args, BOTH),
        "ipv4" => |_, value, args| addresses(&value, args, &[4]),
        "ipv6" => |_, value, args| addresses(&value, args, &[6]),
        "ip_host" => {
            |_, value, args| describe(&value, args, |network| Ok(network.to_string().into()))
        }
        "network_size" => |_, value, args| {
            describe(&value, args, |network| {
                Operator::Power.apply(&2.into(), &network.host_bits().into())
            })
        },
        "network_hosts" => |_, value, args| {
            describe(&value, args, |network| {
                limits::check_list(2usize.saturating_pow(network.host_bits()))?;
                Ok(network.network().hosts().map(net::format_address).collect())
            })
        },
        "ipwrap" => |_, value, args| {
            plain(&value, args, |value| {
                Ok(value.as_list().map_or_else(
                    || bracketed(value),
                    |list| list.items().iter().map(bracketed).collect(),
                ))
            })
        },
        "filter_by_networks" => by_networks,
        "mac_str_to_bytes" => {
            |_, value, args| plain(&value, args, |text| mac_bytes(expect_str(text)?))
        }
        _ => return None,
    })
}

/// An address, with its prefix if it was written with one.
struct Address {
    network: Network,
    text: String,
}

fn parse(value: &Value) -> Option<Address> {
    let address = match value {
        Value::Str(text) if text.contains('/') => {
            return Network::parse(text)
                .map(|network| Address { network, text: network.to_string() });
        }
        Value::Str(text) => net::parse_address(text)?,
        number => match u128::try_from(number.as_int()?).ok()? {
            small @ ..=0xffff_ffff => IpAddr::from(Ipv4Addr::from(small as u32)),
            large => Ipv6Addr::from(large).into(),
        },
    };
    let network = Network::from(address);
    let zone = value.as_str().and_then(|text| text.get(text.find('%')?..)).unwrap_or("");
    Some(Address { network, text: net::format_address(address) + zone })
}

type Condition = fn(Network) -> bool;

/// Tests that an address must all pass, from `private,loopback` and the like.
fn conditions(options: Option<Value>) -> Result<Vec<Condition>> {
    let options = options.filter(Value::is_truthy).unwrap_or_else(|| "".into());
    let names = expect_str(&options)?.split(',').map(str::trim).filter(|name| !name.is_empty());
    let condition = |name| -> Result<Condition> {
        Ok(match name {
            "global" | "public" => |address| !address.is_private(),
            "private" => Network::is_private,
            "link-local" | "linklocal" | "link_local" | "ll" => Network::is_link_local,
            "site-local" | "site_local" | "sl" => Network::is_site_local,
            "loopback" | "lo" => Network::is_loopback,
            "multicast" => Network::is_multicast,
            "reserved" => Network::is_reserved,
            "unspecified" => Network::is_unspecified,
            _ => return Err(salar_data::error!("`{name}` is not a kind of address")),
        })
    };
    names.map(condition).collect()
}

/// Returns the valid addresses among `values`, in the order of `versions`.
fn select(values: &[Value], options: Option<Value>, versions: &[u32]) -> Result<Vec<Address>> {
    let conditions = conditions(options)?;
    let is_wanted = |Address { network, .. }: &Address| {
        versions.contains(&network.version())
            && conditions.iter().all(|holds| holds(network.address().into()))
    };
    let mut found: Vec<_> = values.iter().filter_map(parse).filter(is_wanted).collect();
    found.sort_by_key(|address| address.network.version());
    Ok(found)
}

/// Returns the items of a list, or else nothing.
fn many(value: &Value) -> Result<Option<Vec<Value>>> {
    let is_list = salar_jinja::objects::usable(value)?.as_list().is_some()
        || value.as_object::<Generator>().is_some();
    is_list.then(|| members(value)).transpose()
}

fn is_address(value: &Value, args: Args, versions: &[u32]) -> Result<Value> {
    let ([], [options]) = bind(args, [], ["options"])?;
    let value = salar_jinja::objects::usable(value)?;
    Ok((!select(std::slice::from_ref(value), options, versions)?.is_empty()).into())
}

/// Returns what `show` makes of each valid address of a list, or of one address given as text.
fn each(
    value: &Value,
    options: Option<Value>,
    versions: &[u32],
    show: impl Fn(Address) -> Result<Value>,
) -> Result<Value> {
    match many(value)? {
        Some(values) => select(&values, options, versions)?.into_iter().map(show).collect(),
        None if value.as_str().is_none() => Ok(Value::None),
        None => select(std::slice::from_ref(value), options, versions)?
            .pop()
            .map_or(Ok(Value::None), show),
    }
}

fn addresses(value: &Value, args: Args, versions: &[u32]) -> Result<Value> {
    let ([], [options]) = bind(args, [], ["options"])?;
    each(value, options, versions, |address| Ok(address.text.into()))
}

fn describe(value: &Value, args: Args, show: fn(Network) -> Result<Value>) -> Result<Value> {
    let ([], [options, version]) = bind(args, [], ["options", "version"])?;
    let versions = match version.filter(Value::is_truthy).map(|version| version.as_int()) {
        None => BOTH,
        Some(Some(4)) => &[4],
        Some(Some(6)) => &[6],
        Some(_) => bail!("the version must be 4 or 6"),
    };
    let described = each(value, options, versions, |address| show(address.network))?;
    Ok(if described.as_list().is_some_and(|list| list.is_empty()) {
        Value::None
    } else {
        described
    })
}

fn bracketed(value: &Value) -> Value {
    let address = parse(value).filter(|address| address.network.version() == 6);
    address.map_or_else(|| value.clone(), |address| format!("[{}]", address.text).into())
}

fn by_networks(_: &mut State, values: Value, args: Args) -> Result<Value> {
    let ([networks], []) = bind(args, ["networks"], [])?;
    let Some(networks) = given(Some(networks)) else { return Ok(values) };
    let network = |value: &Value| {
        Network::parse_strict(expect_str(value)?)
            .ok_or_else(|| error!("`{value}` is not a network, or has host bits set"))
    };
    let networks = members(&networks)?.iter().map(network).collect::<Result<Vec<_>>>()?;
    let select = |values: &Value| {
        let mut found = Vec::new();
        for value in members(values)? {
            let address = net::parse_address(python::expect_str(&value)?);
            let address = address.ok_or_else(|| error!("`{value}` is not an IP address"))?;
            found.extend(
                networks.iter().filter(|network| network.contains(address)).map(|_| value.clone()),
            );
        }
        Ok(Value::from(found))
    };
    let Value::Map(map) = &values else { return select(&values) };
    map.entries()
        .iter()
        .map(|(name, values)| Ok((name, select(values)?)))
        .collect::<Result<Map>>()
        .map(Value::Map)
}

fn mac_bytes(text: &str) -> Result<Value> {
    let separator = text.chars().nth(2).filter(|_| text.len() == 17);
    let digits = text.replace(|c| Some(c) == separator, "");
    match u64::from_str_radix(&digits, 16) {
        Ok(number) if digits.len() == 12 => Ok(Value::bytes(&number.to_be_bytes()[2..])),
        _ => bail!("the text is not a MAC address"),
    }
}
