//! The state that all of a hub's requests share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{
    body::MemoryBudget, logging::Logger, metrics::Metrics, presence::PresenceTracker,
    readers::Readers, settings::Settings, sign_in::TicketStore, tail::Tail, tokens::TokenCache,
    writer::WriteQueue,
};
use crate::domain::error::Result;

pub struct Hub {
    pub settings: Settings,
    pub tokens: TokenCache,
    pub tickets: TicketStore,
    pub bodies: MemoryBudget,
    pub readers: Readers,
    pub writer: WriteQueue,
    pub tail: Arc<Tail>,
    pub presence: PresenceTracker,
    pub metrics: Arc<Metrics>,
    pub logger: Logger,
    /// Cancelled when the hub begins to shut down.
    pub closing: CancellationToken,
}

impl Hub {
    /// Starts the hub's threads, and fails if the store cannot be read.
    pub fn start(settings: Settings) -> Result<Self> {
        let location = &settings.location;
        let logger = Logger::start(settings.log, settings.owner.is_some());
        let metrics = Arc::<Metrics>::default();
        Ok(Self {
            tokens: TokenCache::default(),
            tickets: TicketStore::default(),
            bodies: MemoryBudget::default(),
            readers: Readers::start(location),
            writer: WriteQueue::start(location, metrics.clone()),
            tail: Tail::start(location, logger.clone())?,
            presence: PresenceTracker::start(location),
            closing: CancellationToken::new(),
            metrics,
            logger,
            settings,
        })
    }
}
