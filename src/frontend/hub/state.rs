//! The state that all of a hub's requests share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{
    logging::Logger, memory::MemoryBudget, metrics::Metrics, presence::PresenceTracker,
    readers::Readers, settings::Settings, shares::Shares, sign_in::TicketStore, tail::Tail,
    tokens::TokenCache, writer::WriteQueue,
};
use crate::domain::error::Result;

pub struct Hub {
    pub settings: Settings,
    pub tokens: TokenCache,
    pub tickets: TicketStore,
    pub shares: Shares,
    pub memory: MemoryBudget,
    /// MCP's tools hold their request while they call the other routes, and then those routes' replies. With
    /// one budget for all three, they could wait for each other for ever.
    pub mcp_requests: MemoryBudget,
    pub mcp_replies: MemoryBudget,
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
            shares: Shares::default(),
            memory: MemoryBudget::new(256),
            mcp_requests: MemoryBudget::new(96),
            mcp_replies: MemoryBudget::new(64),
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
