use std::sync::Arc;

use salar_data::{Result, Source};
use salar_host::Host;

use crate::FileServer;

pub(super) struct Sources {
    server: Arc<dyn FileServer>,
    host: Host,
}

impl Sources {
    pub(super) fn new(server: Arc<dyn FileServer>, host: &Host) -> Self {
        Self { server, host: host.clone() }
    }

    pub(super) fn server(&self) -> &dyn FileServer {
        self.server.as_ref()
    }

    pub(super) fn get(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        let Some(file) = self.server.fetch(saltenv, path)? else { return Ok(None) };
        Ok(self.host.read(&file)?.map(|bytes| Source::new(path, String::from_utf8_lossy(&bytes))))
    }
}
