//! How a hub is reached.

use std::sync::Arc;

use super::{
    http::{Http, HttpSettings},
    transport::Transport,
};
use crate::domain::error::Result;

pub enum Endpoint {
    Http(HttpSettings),
    /// This process is the hub. `url` is the address by which its caller reached it.
    Hosted {
        url: String,
        transport: Arc<dyn Transport>,
    },
}

impl Endpoint {
    pub(super) fn url(&self) -> &str {
        match self {
            Self::Http(settings) => &settings.url.text,
            Self::Hosted { url, .. } => url,
        }
    }

    /// Fails if the token cannot be read, or would be sent unencrypted. It sends no request.
    pub(super) fn transport(&self) -> Result<Arc<dyn Transport>> {
        Ok(match self {
            Self::Http(settings) => Arc::new(Http::new(settings)?),
            Self::Hosted { transport, .. } => transport.clone(),
        })
    }
}
