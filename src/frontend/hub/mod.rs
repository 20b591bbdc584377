//! The hub: one log, served over HTTP to those who have a token. It holds no rules of its own.

mod auth;
mod board_assets;
mod body;
mod listen;
mod logging;
mod mcp;
mod metrics;
mod openapi;
mod operations;
mod presence;
mod readers;
mod reply;
mod routes;
mod sign_in;
mod stream;
mod tail;
mod transfer;
mod writer;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, thread, time::Duration};

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub use self::openapi::openapi;
use crate::{
    client::{Client, Location},
    domain::{
        Agent, Role,
        error::{Error, Result},
    },
    process::interrupt,
};

const LOOK_FOR_SIGNAL_EVERY: Duration = Duration::from_millis(100);
const AFTER_PANIC: Duration = Duration::from_millis(100);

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

struct Hub {
    settings: Settings,
    operations: operations::Table,
    gate: auth::Gate,
    tickets: sign_in::Tickets,
    bodies: body::Budget,
    readers: readers::Readers,
    writer: writer::WriteQueue,
    tail: Arc<tail::Tail>,
    usher: presence::Usher,
    metrics: Arc<metrics::Metrics>,
    log: logging::Log,
    closing: CancellationToken,
}

/// Serves until a signal comes. `ready` hears the hub's URL once it takes requests, and the
/// ticket that signs its owner in.
pub fn serve(
    settings: Settings,
    ready: impl FnOnce(&str, Option<&str>) -> Result<()>,
) -> Result<()> {
    let _tidy = interrupt::defer();
    // One core is left to the thread that writes.
    let workers = thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 8);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("start the hub", &cause))?;
    let listener = runtime.block_on(async { listen::Listener::bind(&settings) })?;
    let (hub, url) = (Arc::new(Hub::start(settings)?), listener.url.clone());
    hub.log.note("info", "listening", json!({"url": url, "store": hub.settings.location.name()}));
    ready(&url, hub.owners_ticket()?.as_deref())?;

    let serving = runtime.spawn(listener.serve(hub.clone()));
    while interrupt::pending().is_none() && hub.tail.fatal_fault().is_none() {
        thread::sleep(LOOK_FOR_SIGNAL_EVERY);
    }
    hub.log.note("info", "stopping", Value::Null);
    hub.closing.cancel();
    hub.tail.end_streams();
    let _ = runtime.block_on(serving);
    hub.log.note("info", "stopped", Value::Null);
    hub.log.flush();
    runtime.shutdown_background();
    hub.tail.fatal_fault().map_or(Ok(()), Err)
}

impl Hub {
    fn start(settings: Settings) -> Result<Self> {
        let (location, log, metrics) = (
            &settings.location,
            logging::Log::start(settings.log, settings.owner.is_some()),
            Arc::<metrics::Metrics>::default(),
        );
        Ok(Self {
            operations: operations::Table::new(),
            gate: auth::Gate::default(),
            tickets: sign_in::Tickets::default(),
            bodies: body::Budget::default(),
            readers: readers::Readers::start(location),
            writer: writer::WriteQueue::start(location, metrics.clone()),
            tail: tail::Tail::start(location, log.clone())?,
            usher: presence::Usher::start(location),
            closing: CancellationToken::new(),
            metrics,
            log,
            settings,
        })
    }
}

/// Runs `work` on a thread with a connection of its own. After a panic it runs again, with a new one.
fn keep_running(location: &Location, mut work: impl FnMut(&Client) + Send + 'static) {
    let location = location.clone();
    let mut run = move || work(&Client::new(location.clone(), None));
    thread::spawn(move || {
        while std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut run)).is_err() {
            thread::sleep(AFTER_PANIC);
        }
    });
}
