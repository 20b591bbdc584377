//! How a worker, a reviewer or a lander tells the `run` that started it that it has nothing to do.
//!
//! The report names the log's newest event at the time of looking. So `run` needs no rule of its own
//! about what each part would take: once all are idle at the latest event, nothing more will move.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use crate::{
    client::{Client, Waiter},
    domain::{Filter, error::Result},
    engine::ops::log::Describe,
};

/// One line of a part's stdout.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Idle {
    pub idle_at_seq: u64,
}

pub struct IdleReports<'a> {
    client: &'a Client,
    /// `None` unless `run` started this process.
    send: Option<&'a dyn Fn(Idle)>,
    reported_seq: Cell<Option<u64>>,
}

impl<'a> IdleReports<'a> {
    pub fn new(client: &'a Client, send: Option<&'a dyn Fn(Idle)>) -> Self {
        Self { client, send, reported_seq: Cell::new(None) }
    }

    /// Makes `waiter` sleep through the events that do not match, unless each must be reported on.
    pub fn narrow(&self, waiter: &mut Waiter, filter: &Filter) {
        if self.send.is_none() {
            waiter.narrow(filter);
        }
    }

    /// Calls `is_idle`, which looks at the log, and reports if it says so. Its argument says whether
    /// a report would follow, in which case it must not answer from memory.
    pub fn look(&self, is_idle: impl FnOnce(bool) -> Result<bool>) -> Result<()> {
        let Some(send) = self.send else { return is_idle(false).map(drop) };
        let seq = self.client.get(&Describe {})?.head.seq;
        let is_new = self.reported_seq.get() != Some(seq);
        let is_idle = is_idle(is_new)?;
        if is_idle && is_new {
            self.reported_seq.set(Some(seq));
            send(Idle { idle_at_seq: seq });
        }
        Ok(())
    }
}
