//! The forms in which trees write Docker's lists, maps, sizes and ports.

use salar_data::{FromValue, Map, Result, Str, Value, bail, error, list, map};

/// Reads a list, or text with commas.
pub fn items(value: &Value) -> Vec<Value> {
    value.as_str().map_or_else(
        || value.one_or_many(),
        |text| text.split(',').map(|it| it.trim().into()).collect(),
    )
}

pub fn texts(value: &Value) -> Vec<Str> {
    items(value).iter().map(Value::to_str).collect()
}

/// Reads a map, a list of maps, or items with a separator between each name and its value.
pub fn pairs(value: &Value, separator: char) -> Map {
    let one = |item: Value| match (item.as_map(), item.to_str()) {
        (Some(map), _) => map.entries().into_iter().collect(),
        (_, text) => vec![
            text.split_once(separator)
                .map_or((text.clone().into(), "".into()), |(name, it)| (name.into(), it.into())),
        ],
    };
    items(value).into_iter().flat_map(one).collect()
}

/// Reads [`pairs`] whose values are text.
pub fn named_texts(value: &Value, separator: char) -> Map {
    pairs(value, separator)
        .entries()
        .iter()
        .map(|(name, it)| (name.to_str(), if it.is_none() { "".into() } else { it.to_str() }))
        .collect()
}

/// Reads [`pairs`], and writes each with the separator.
pub fn joined(value: &Value, separator: char) -> Value {
    named_texts(value, separator)
        .entries()
        .iter()
        .map(|(name, it)| format!("{name}{separator}{it}"))
        .collect()
}

/// Reads a number of bytes, which may end in `k`, `m` or `g`.
pub fn bytes(value: &Value) -> Result<i64> {
    let text = value.to_str().to_lowercase();
    let number = text.trim_end_matches(['k', 'm', 'g', 'b']);
    let power = text[number.len()..].chars().next().and_then(|unit| "bkmg".find(unit)).unwrap_or(0);
    Ok((number.trim().parse::<f64>().map_err(|_| error!("`{value}` is not a size"))?
        * 1024f64.powi(power as i32)) as i64)
}

/// Returns each port of `80`, `53/udp` or `8000-8010`, with its protocol.
pub fn ports(text: &str) -> Result<Vec<String>> {
    let (range, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    match (first.parse::<u16>(), last.parse::<u16>()) {
        (Ok(first), Ok(last)) if first <= last => {
            Ok((first..=last).map(|port| format!("{port}/{}", protocol.to_lowercase())).collect())
        }
        _ => bail!("`{text}` is not a port or a range of ports"),
    }
}

/// Reads bindings such as `127.0.0.1:8080:80/tcp`, or a map from each inner port to its outer one.
pub fn bindings(value: &Value) -> Result<Map> {
    let spelt = |(inner, outer): (Value, Value)| {
        format!(
            "{}:{inner}",
            outer.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(":")
        )
    };
    let all = Map::new();
    for text in items(value).iter().flat_map(|it| {
        it.as_map().map_or_else(
            || vec![it.to_string()],
            |map| map.entries().into_iter().map(spelt).collect(),
        )
    }) {
        let mut parts = text.rsplitn(3, ':');
        let (inner, outer, address) = (
            ports(parts.next().unwrap_or_default())?,
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or_default(),
        );
        let outers = if outer.is_empty() || inner.len() == 1 {
            vec![outer.to_owned(); inner.len()]
        } else {
            ports(outer)?
        };
        if outers.len() != inner.len() {
            bail!("the two ranges of `{text}` differ in length");
        }
        for (inner, outer) in inner.into_iter().zip(outers) {
            let binding = map! { "HostIp" => address.trim_matches(['[', ']']), "HostPort" => outer.split('/').next() };
            all.insert(
                &inner,
                all.get(&inner)
                    .map(|it| it.one_or_many())
                    .unwrap_or_default()
                    .into_iter()
                    .chain([binding.into()])
                    .collect::<Value>(),
            );
        }
    }
    Ok(all)
}

/// Reads mounts such as `/srv:/data:ro`, or a map from each outer path to its `bind` and `mode`.
pub fn binds(value: &Value) -> Value {
    let spelt = |(outer, inner): (Value, Value)| match inner.get("bind") {
        Some(path) => format!(
            "{outer}:{path}:{}",
            inner.get("mode").unwrap_or(
                if inner.get("ro").is_some_and(|it| it.is_truthy()) { "ro" } else { "rw" }.into()
            )
        ),
        None => format!("{outer}:{inner}:rw"),
    };
    items(value)
        .iter()
        .flat_map(|it| {
            it.as_map().map_or_else(
                || vec![it.to_string()],
                |map| map.entries().into_iter().map(spelt).collect(),
            )
        })
        .collect()
}

pub fn restart_policy(value: &Value) -> Result<Value> {
    let text = if *value == Value::from(false) { "no".into() } else { value.to_str() };
    let (name, count) = text.split_once(':').unwrap_or((&text, "0"));
    Ok(if value.as_map().is_some() {
        value.clone()
    } else {
        map! { "Name" => name, "MaximumRetryCount" => u32::from_value(count.into())? }.into()
    })
}

pub fn ulimits(value: &Value) -> Result<Value> {
    let one = |(name, limits): (Value, Value)| {
        let limits = limits.to_str();
        let (soft, hard) = limits.split_once(':').unwrap_or((&limits, &limits));
        Ok(
            map! { "Name" => name, "Soft" => i64::from_value(soft.into())?, "Hard" => i64::from_value(hard.into())? },
        )
    };
    pairs(value, '=').entries().into_iter().map(one).collect()
}

pub fn devices(value: &Value) -> Value {
    let one = |text: &Str| {
        let parts: Vec<_> = text.split(':').collect();
        map! { "PathOnHost" => parts[0], "PathInContainer" => *parts.get(1).unwrap_or(&parts[0]), "CgroupPermissions" => *parts.get(2).unwrap_or(&"rwm") }
    };
    texts(value).iter().map(one).collect()
}

/// Reads limits such as `/dev/sda:1mb`, each under `key`.
pub fn device_limits(value: &Value, key: &str) -> Result<Value> {
    pairs(value, ':')
        .entries()
        .iter()
        .map(|(path, it)| Ok(map! { "Path" => path, key => bytes(it)? }))
        .collect()
}

/// Reads a health check, whose keys may be in lower case. Its times are in nanoseconds.
pub fn health_check(value: &Value) -> Result<Value> {
    let one = |(key, value): (Value, Value)| {
        let known = ["Test", "Interval", "Timeout", "Retries", "StartPeriod"].into_iter();
        match known.into_iter().find(|it| it.eq_ignore_ascii_case(&key.to_str().replace('_', ""))) {
            Some("Test") if value.as_str().is_some() => {
                Ok(("Test", list!["CMD-SHELL", value].into()))
            }
            Some(key) => Ok((key, value)),
            None => Err(error!("a health check has no `{key}`")),
        }
    };
    Ok(pairs(value, '=').entries().into_iter().map(one).collect::<Result<Map>>()?.into())
}
