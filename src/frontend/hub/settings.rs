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
    /// The origins whose pages may call it, besides its own.
    pub origins: Vec<String>,
    /// Whether requests that succeed are logged too.
    pub logs_requests: bool,
    /// Takes each line of the log.
    pub log: fn(&str),
    /// For a hub that serves one person's board, and logs only its faults.
    pub owner: Option<Owner>,
}

/// Whoever started the hub. They could open the store anyway, so they get a token that lasts as
/// long as this process and is kept nowhere.
pub struct Owner {
    pub agent: Agent,
    pub role: Role,
}
