use percent_encoding::percent_decode_str;
use salar_data::{Map, Result, Value, bail, cli, error, map};

/// Returns the settings in an `ssh://` address. An error never quotes it.
pub(super) fn parse(url: &str) -> Result<Map> {
    let Some(rest) = url.strip_prefix("ssh://") else { bail!("expected ssh://[USER@]HOST[:PORT]") };
    let decode = |text: &str| match percent_decode_str(text).decode_utf8() {
        Ok(text) => Ok(text.into_owned()),
        Err(_) => Err(error!("the address is not UTF-8")),
    };
    let exposed = || error!("an address must not hold a password, since others can read it");
    let (authority, query) = rest.split_once('?').unwrap_or((rest, ""));
    let authority = authority.trim_end_matches('/');
    let (user, place) = authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
    if user.is_some_and(|user| user.contains(':')) {
        return Err(exposed());
    }
    let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
        Some((host, port)) => (host, Some(port)),
        None => (place, None),
    };
    if host.contains('/') || host.contains(':') && !host.starts_with('[') {
        bail!("expected ssh://[USER@]HOST[:PORT], with an IPv6 address in brackets");
    }
    let settings = map! { "host" => decode(host.trim_matches(['[', ']']))? };
    if let Some(user) = user.map(decode).transpose()? {
        settings.insert("user", user);
    }
    if let Some(port) = port {
        settings.insert("port", port);
    }
    let mut options = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, "true"));
        match (decode(name)?.as_str(), decode(value)?) {
            ("passwd" | "priv_passwd", _) => return Err(exposed()),
            ("ssh_options", option) => options.push(Value::from(option)),
            (name, _) if settings.contains(name) => bail!("the address gives `{name}` twice"),
            (name, value) => drop(settings.insert(name, cli::parse_value(&value))),
        }
    }
    if !options.is_empty() {
        settings.insert("ssh_options", options);
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_settings() {
        for (url, expected) in [
            ("ssh://web", "{'host': 'web'}"),
            ("ssh://a%40b@[::1]:22/", "{'host': '::1', 'user': 'a@b', 'port': '22'}"),
            (
                "ssh://[::1]?sudo&no_host_keys=false&ssh_options=A=1&ssh_options=B=%26",
                "{'host': '::1', 'sudo': True, 'no_host_keys': False, 'ssh_options': ['A=1', 'B=&']}",
            ),
        ] {
            assert_eq!(Value::from(parse(url).unwrap()).to_string(), expected);
        }
        for url in ["web", "ssh://a:b@web", "ssh://web?passwd=b", "ssh://::1", "ssh://web/x"] {
            assert!(parse(url).is_err(), "{url}");
        }
    }
}
