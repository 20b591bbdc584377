//! How a hub is configured.

use std::{net::SocketAddr, path::PathBuf};

use crate::{
    client::Location,
    domain::{Agent, Role},
};

pub struct Settings {
    pub location: Location,
    pub address: SocketAddr,
    /// The PEM files of the certificate chain and of its key.
    pub tls: Option<[PathBuf; 2]>,
    /// The origins whose web pages may call the hub, besides the hub's own.
    pub origins: Vec<String>,
    /// Whether requests that succeed are logged too.
    pub logs_requests: bool,
    /// Writes one line of the hub's operational log.
    pub log: fn(&str),
    /// Set when the hub only serves one person's board. Such a hub logs only errors.
    pub owner: Option<Owner>,
}

/// The user who started the hub. That user can already open the store, so they get a token that
/// lasts as long as this process and is never stored.
pub struct Owner {
    pub agent: Agent,
    pub role: Role,
}
