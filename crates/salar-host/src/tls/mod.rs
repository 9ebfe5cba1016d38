use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The cryptography of every TLS client and server in salar.
#[allow(deprecated, reason = "the provider that replaces ring has a far heavier build")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
