//! The HTTP client for a remote: its address, its certificates and its timeouts.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use salar_data::{Context, Result, bail, error};
use salar_host::{Host, failure};
use salar_net::{
    ClientCertificate, ClientOptions, Endpoint, Proxy, Timeouts, Tls, Trust, Url, certificates_in,
    private_key_in,
};

use super::remotes::{Flavour, Remote};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A command's websockets have no timeout, so only keepalive probes find a server that is gone.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// Makes the client for `remote`, which may stay silent for `timeout`.
pub fn http_client(
    host: &Host,
    flavour: Flavour,
    remote: &Remote,
    timeout: Duration,
) -> Result<salar_net::Client> {
    let timeouts = Timeouts {
        connect: CONNECT_TIMEOUT,
        handshake: timeout,
        read_write: timeout,
        keepalive: Some(KEEPALIVE),
    };
    let options = ClientOptions { timeouts, health_check: Some("/".into()) };
    Ok(salar_net::Client::new(endpoint(host, flavour, remote)?, options))
}

fn endpoint(host: &Host, flavour: Flavour, remote: &Remote) -> Result<Endpoint> {
    if let Some(path) = remote.address.strip_prefix("unix:") {
        let path = path.strip_prefix("//").unwrap_or(path);
        return Ok(Endpoint::unix(if path.is_empty() {
            flavour.socket(host)
        } else {
            path.into()
        }));
    }
    let url = Url::parse(&remote.address).ok();
    let Some(url) = url.filter(|url| url.scheme == "https" && url.path == "/") else {
        bail!("the address of the remote `{}` is not unix:// or https://HOST:PORT", remote.name);
    };
    // As with `incus`, the environment's proxy is not for this machine's own addresses.
    let proxy = if url.is_loopback() { None } else { Proxy::select(host, &url, None, None)? };
    let tls = || Tls::new(url.host(), trust(host, remote)?, client_certificate(host, remote)?);
    Endpoint::tcp(&url, tls, proxy, || Trust::system(host))
}

/// Returns the rule for accepting a remote's certificate. A server's own certificate is self-signed
/// and need not name its address, so it is pinned.
fn trust(host: &Host, remote: &Remote) -> Result<Trust> {
    let Some(path) = remote.server_certificate(host) else { return Trust::system(host) };
    let first = |pem: &[u8]| certificates_in(pem)?.into_iter().next();
    let certificate = read_pem(host, &path, "certificate", first)?;
    Ok(Trust::Pinned { certificate, file: path.display().to_string() })
}

fn client_certificate(host: &Host, remote: &Remote) -> Result<Option<ClientCertificate>> {
    let Some((certificate, key)) = remote.identity(host) else { return Ok(None) };
    let chain = read_pem(host, &certificate, "certificate", certificates_in)?;
    let key = read_pem(host, &key, "unencrypted key", private_key_in)?;
    let pair = ClientCertificate::new(chain, key);
    pair.map(Some).context(|| format!("cannot use {} with its key", certificate.display()))
}

fn read_pem<T>(host: &Host, path: &Path, what: &str, parse: fn(&[u8]) -> Option<T>) -> Result<T> {
    let mut pem = Vec::new();
    host.open(path)?.read_to_end(&mut pem).map_err(|cause| failure("read", path, cause))?;
    parse(&pem).ok_or_else(|| error!("{} holds no {what}", path.display()))
}
