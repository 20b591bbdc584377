//! The cryptography that every TLS connection uses.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// The ring provider, which has no post-quantum key exchange. The provider that has one is a large
/// C library, which every command would carry although few use TLS.
#[expect(deprecated, reason = "rustls steers everyone to the post-quantum provider")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
