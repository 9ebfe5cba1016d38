//! Puts the modules, the files and the configuration together.

use std::sync::Arc;

use salar_data::{Map, Result};
use salar_engine::{Local, Observer, Registry, Session, Setup, Upstream};
use salar_host::Host;

pub fn registry() -> Registry {
    Registry::new([salar_modules::MODULES, salar_incus::MODULES, salar_kube::MODULES].concat())
        .with_programs(salar_modules::PROGRAMS)
}

/// A session on this machine, with the roots that `opts` names.
pub fn local(host: Host, opts: Map, observer: Arc<dyn Observer>) -> Result<Session> {
    let upstream = Arc::new(Local::new(&host, &opts)?);
    Ok(with_upstream(host, opts, upstream, observer))
}

pub fn with_upstream(
    host: Host,
    opts: Map,
    upstream: Arc<dyn Upstream>,
    observer: Arc<dyn Observer>,
) -> Session {
    crate::config::settle_id(&host, &opts);
    Session::new(Setup { opts, registry: registry(), upstream, host, observer })
}
