//! Each token's share of the hub, so that no client can use all of it.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use tokio::sync::Semaphore;

use crate::domain::{
    Name,
    error::{Code, Error, Result},
};

/// The fact of an error that is answered with 429. Its value goes into `Retry-After`.
pub const RETRY_AFTER_FACT: &str = "retry_after_s";
/// The reply to a write cannot be refused, so it may take a token past its share of transfers. At this
/// many, all of the token's requests are refused.
const MOST_TRANSFERS_WITH_WRITES: usize = 64;

/// What a token may have only so many of at once. Past that it is refused.
#[derive(Clone, Copy)]
pub enum Load {
    Request,
    Stream,
    /// A request or a reply that is kept in a temporary file.
    Transfer,
    Export,
}

#[derive(Default)]
pub struct Shares(Mutex<HashMap<Name, Arc<Share>>>);

/// A token waits for one of its own turns before it joins a queue that all tokens share. So it never has
/// more than that many jobs ahead of another token's.
pub struct Share {
    counts: [AtomicUsize; 4],
    pub read_turns: Semaphore,
    pub upload_turn: Semaphore,
    pub bulk_turn: Semaphore,
    pub large_call_turn: Semaphore,
}

/// One of a token's loads, until this is dropped.
pub struct Slot(Arc<Share>, Load);

impl Load {
    /// How many a token may have, and what they are called.
    fn limit(self) -> (usize, &'static str) {
        match self {
            Self::Request => (256, "requests"),
            Self::Stream => (1024, "streams"),
            Self::Transfer => (16, "large transfers"),
            Self::Export => (2, "exports"),
        }
    }
}

impl Shares {
    pub fn of(&self, token: &Name) -> Arc<Share> {
        let mut shares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(share) = shares.get(token) {
            return share.clone();
        }
        let share = Share {
            counts: Default::default(),
            read_turns: Semaphore::new(2),
            upload_turn: Semaphore::new(1),
            bulk_turn: Semaphore::new(1),
            large_call_turn: Semaphore::new(1),
        };
        shares.entry(token.clone()).or_insert(Arc::new(share)).clone()
    }
}

impl Share {
    pub fn take(self: &Arc<Self>, load: Load) -> Result<Slot> {
        let slot = self.charge(load);
        let count = |load| self.counts[load as usize].load(Relaxed);
        let over = match load {
            _ if count(load) > load.limit().0 => load,
            _ if count(Load::Transfer) > MOST_TRANSFERS_WITH_WRITES => Load::Transfer,
            _ => return Ok(slot),
        };
        let (most, what) = over.limit();
        Err(busy(format!(
            "the token has {most} {what} under way, which is all of its share of the hub"
        )))
    }

    /// As `take`, for a load that cannot be refused.
    pub fn charge(self: &Arc<Self>, load: Load) -> Slot {
        self.counts[load as usize].fetch_add(1, Relaxed);
        Slot(self.clone(), load)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.counts[self.1 as usize].fetch_sub(1, Relaxed);
    }
}

/// It has the code `unreachable`, which a waiting client of any version takes as a reason to try again.
pub fn busy(message: String) -> Error {
    let hint =
        "Nothing was written. Try again once some have ended, and give each agent its own token.";
    Error::new(Code::Unreachable, message, hint).with(RETRY_AFTER_FACT, 1)
}
