//! The hub, which serves one log over HTTP to clients that have a token. It has no task rules of
//! its own.

mod auth;
mod board_assets;
mod body;
mod health;
mod interests;
mod json_weight;
mod listen;
mod logging;
mod mcp;
mod memory;
mod metrics;
mod openapi;
mod operations;
mod payload;
mod presence;
mod readers;
mod redactions;
mod reply;
mod request;
mod router;
mod routes;
mod settings;
mod shares;
mod sign_in;
mod state;
mod store_thread;
mod stream;
mod tail;
mod tokens;
mod transfer;
mod writer;

use std::{
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use self::state::Hub;
pub use self::{
    openapi::openapi,
    settings::{Owner, Settings},
};
use crate::{
    domain::{
        Name,
        error::{Error, Result},
    },
    process::interrupt,
};

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Issues tickets that sign the hub's owner in.
pub struct OwnerTickets {
    hub: Weak<Hub>,
    token: String,
}

impl OwnerTickets {
    pub fn issue(&self) -> Result<String> {
        let (hub, id) = (self.hub.upgrade(), Name::trusted(auth::OWNER_TOKEN_ID));
        Ok(hub.ok_or_else(Error::interrupted)?.ticket_for(id, self.token.clone())?.ticket)
    }
}

/// Serves until the process gets a signal. Once the hub accepts requests, `ready` is called with
/// its URL and, if it has an owner, a source of tickets that sign the owner in.
pub fn serve(
    settings: Settings,
    ready: impl FnOnce(&str, Option<OwnerTickets>) -> Result<()>,
) -> Result<()> {
    let _deferred_signals = interrupt::defer();
    // Leave one core for the writer thread.
    let workers = thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 8);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("start the hub", &cause))?;
    let listener = runtime.block_on(async { listen::Listener::bind(&settings) })?;
    let (hub, url) = (Arc::new(Hub::start(settings)?), listener.url.clone());
    hub.logger.write(
        "info",
        "listening",
        json!({"url": url, "store": hub.settings.location.name()}),
    );
    health::examine_at_start(&hub);
    let tickets = hub.owner_token()?.map(|token| OwnerTickets { hub: Arc::downgrade(&hub), token });
    ready(&url, tickets)?;

    let serving = runtime.spawn(listener.serve(hub.clone()));
    while interrupt::pending().is_none() && hub.tail.fatal_fault().is_none() {
        thread::sleep(SIGNAL_POLL_INTERVAL);
    }
    hub.logger.write("info", "stopping", Value::Null);
    hub.closing.cancel();
    hub.tail.end_streams();
    let _ = runtime.block_on(serving);
    hub.logger.write("info", "stopped", Value::Null);
    hub.logger.flush();
    runtime.shutdown_background();
    hub.tail.fatal_fault().map_or(Ok(()), Err)
}
