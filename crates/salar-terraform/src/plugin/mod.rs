//! A plugin's life: the handshake on standard output, then gRPC on a private socket until told to end.

mod grpc;
mod tls;

use std::os::unix::process::parent_id;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
pub use grpc::{Refusal, Service, decode};
use salar_data::{Context, Result, bail, error};
use salar_host::Host;
use tokio::net::UnixListener;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

/// By this value of `TF_PLUGIN_MAGIC_COOKIE`, a plugin knows who started it. It is no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Serves Terraform until it ends the plugin. `announce` writes to standard output.
pub fn serve<S: Service>(host: &Host, service: S, announce: fn(&str) -> Result<()>) -> Result<()> {
    let version = S::VERSION;
    let identity = tls::Identity::new(&client_certificate::<S>(host)?)?;
    // Ctrl-C reaches the whole process group. Terraform then asks us to stop, and still needs the state.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())
        .context(|| "cannot handle Ctrl-C")?;
    let folder = host.scratch_dir()?;
    let socket = folder.path().join("plugin");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context(|| "cannot start the plugin")?.block_on(async {
        let listener = UnixListener::bind(&socket)
            .context(|| format!("cannot listen on {}", socket.display()))?;
        let end = Arc::new(Notify::new());
        let parent = parent_id();
        let certificate = base64::engine::general_purpose::STANDARD_NO_PAD.encode(&identity.own);
        announce(&format!("1|{version}|unix|{}|grpc|{certificate}\n", socket.display()))?;
        tokio::spawn(accept(listener, identity.acceptor, Arc::new(service), end.clone()));
        // A Terraform that is killed says no goodbye. A closed connection proves nothing: idle ones are reopened.
        let tick = Duration::from_millis(500);
        while tokio::time::timeout(tick, end.notified()).await.is_err() && parent_id() == parent {}
        Ok(())
    })
}

fn client_certificate<S: Service>(host: &Host) -> Result<String> {
    if host.env("TF_PLUGIN_MAGIC_COOKIE").as_deref() != Some(COOKIE) {
        return Err(error!("this is a plugin, which Terraform or OpenTofu starts")
            .hint("`salar terraform install` puts it where they look"));
    }
    let offered = host.env("PLUGIN_PROTOCOL_VERSIONS").unwrap_or_default();
    if !offered.split(',').any(|version| version == S::VERSION) {
        bail!("this Terraform does not speak version {} of the plugin protocol", S::VERSION);
    }
    host.env("PLUGIN_CLIENT_CERT").ok_or_else(|| {
        error!("the plugin works only with mutual TLS").hint("unset TF_DISABLE_PLUGIN_TLS")
    })
}

async fn accept<S: Service>(
    listener: UnixListener,
    acceptor: TlsAcceptor,
    service: Arc<S>,
    end: Arc<Notify>,
) {
    while let Ok((stream, _)) = listener.accept().await {
        let handshake = acceptor.accept(stream);
        let service = service.clone();
        let end = end.clone();
        tokio::spawn(async move {
            match handshake.await {
                Ok(stream) => drop(grpc::serve_connection(stream, service, end).await),
                Err(cause) => log::warn!("a client was refused: {cause}"),
            }
        });
    }
    end.notify_one();
}
