//! A hub's URL.

use std::{fmt, net::IpAddr};

use ureq::http::{self, Uri};

use crate::domain::error::{Error, Result};

/// A hub's URL, without a trailing slash.
#[derive(Clone)]
pub struct HubUrl {
    pub(super) text: String,
    pub(super) is_tls: bool,
    pub(super) is_loopback: bool,
}

impl HubUrl {
    pub fn parse(text: &str) -> Result<Self> {
        // The error does not quote the URL, since the URL may hold a credential.
        let invalid = || {
            Error::invalid(
                "the hub's URL cannot be read, or has a user, a query or a fragment",
                "Write https://HOST:PORT, and give the token with --token-file or BATONLOG_TOKEN.",
            )
        };
        let uri = text.parse::<Uri>().map_err(|_| invalid())?;
        let host = uri.host().unwrap_or_default();
        if host.is_empty() || uri.query().is_some() || text.contains(['@', '#']) {
            return Err(invalid());
        }
        let is_tls = uri.scheme() == Some(&http::uri::Scheme::HTTPS);
        Ok(Self {
            text: text.trim_end_matches('/').to_owned(),
            is_tls,
            is_loopback: is_loopback(host),
        })
    }
}

impl fmt::Display for HubUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Whether `host`, given without a port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
