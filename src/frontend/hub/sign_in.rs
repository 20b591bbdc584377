//! Signing a browser in with a link. The link holds a ticket, which works once and expires in ten
//! minutes.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    domain::{
        Name, NextStep,
        error::{Code, Error, Result},
        hash,
        phrase::phrase,
    },
    engine::ops::token::random_hex,
};

const LIFE: Duration = Duration::from_secs(10 * 60);
/// The most unused tickets for one token. Issuing another removes the oldest.
const MOST_UNUSED: usize = 16;

/// The unused tickets, by their SHA-256.
#[derive(Default)]
pub struct TicketStore(Mutex<HashMap<String, Unused>>);

struct Unused {
    token_id: Name,
    credentials: Credentials,
    issued_at: Instant,
}

#[derive(Serialize, JsonSchema)]
pub struct Ticket {
    /// Put it in the board's link, as `/#ticket=…`.
    pub ticket: String,
}

/// The credentials that a browser gets in exchange for a ticket.
#[derive(Serialize)]
pub struct Credentials {
    pub token: String,
    /// The options that a command needs to reach the store. `None` if the store is the hub's own
    /// URL.
    pub store_options: Option<String>,
}

impl TicketStore {
    pub fn issue(&self, token_id: Name, credentials: Credentials) -> Result<Ticket> {
        let (ticket, mut unused) = (random_hex::<24>()?, self.unused());
        let own: Vec<_> = unused.iter().filter(|(_, it)| it.token_id == token_id).collect();
        if own.len() >= MOST_UNUSED
            && let Some((oldest, _)) = own.iter().min_by_key(|(_, it)| it.issued_at)
        {
            let oldest = (*oldest).clone();
            unused.remove(&oldest);
        }
        unused.insert(
            hash::sha256(ticket.as_bytes()),
            Unused { token_id, credentials, issued_at: Instant::now() },
        );
        Ok(Ticket { ticket })
    }

    pub fn redeem(&self, ticket: &str) -> Result<Credentials> {
        self.unused().remove(&hash::sha256(ticket.as_bytes())).map(|it| it.credentials).ok_or_else(
            || {
                let message = "this link has been used, or is more than ten minutes old";
                Error::new(
                    Code::Unauthorized,
                    message,
                    phrase!["Run ", NextStep::OpenBoard, " again for a new one."],
                )
            },
        )
    }

    fn unused(&self) -> MutexGuard<'_, HashMap<String, Unused>> {
        let mut unused = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        unused.retain(|_, it| it.issued_at.elapsed() < LIFE);
        unused
    }
}
