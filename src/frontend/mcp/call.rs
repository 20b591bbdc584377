//! The context of one tool call, and what the server remembers between calls.

use std::{
    cell::Cell,
    collections::HashMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use super::{settings::Settings, tool::Tool};
use crate::{
    client::{Client, Notice, Waiter},
    domain::{
        Agent, EventId,
        error::{Error, Result},
    },
    engine::ops::{Caller, WriteOp},
};

/// The default is under a minute, because several clients give up on a call after that.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(50);

pub struct Call<'a> {
    pub settings: &'a Settings,
    /// The tools that the server offers, which a hint may suggest.
    pub offered: Vec<&'a Tool>,
    /// The tool that was called.
    pub tool: &'a Tool,
    pub memory: &'a Memory,
    pub client: Client,
    /// Set by a tool to mark its normal text as an error result, as when a check fails.
    pub failed: Cell<bool>,
    cancellations: [CancellationToken; 2],
}

/// What this server has claimed, checked out and shown, by task number.
#[derive(Default)]
pub struct Memory(Mutex<HashMap<u64, Held>>);

#[derive(Default, Clone)]
pub struct Held {
    /// The fencing token. Sending it gets this server refused once another process has claimed the
    /// task.
    pub claim: Option<EventId>,
    pub worktree: Option<PathBuf>,
    /// The delivery whose patch this server last showed.
    pub shown_delivery: Option<EventId>,
}

impl<'a> Call<'a> {
    pub fn new(
        settings: &'a Settings,
        offered: Vec<&'a Tool>,
        tool: &'a Tool,
        memory: &'a Memory,
        cancellations: [CancellationToken; 2],
    ) -> Self {
        let client =
            Client::new(settings.location.clone(), None).masking_if_launched(settings.is_launched);
        Self { settings, offered, tool, memory, client, failed: Cell::new(false), cancellations }
    }

    pub fn caller(&self) -> Caller {
        Caller::new(self.settings.agent.clone(), None)
    }

    pub fn write<O: WriteOp>(&self, op: &O) -> Result<O::Reply> {
        self.write_as(&self.caller(), op)
    }

    /// Writes as `caller`, and adds the reply's warnings to the call's.
    pub fn write_as<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<O::Reply> {
        self.client.write(caller, op).map(|answer| self.client.keep_warnings(answer))
    }

    pub fn take_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for notice in self.client.take_notices() {
            let Notice::Warning(warning) = notice else { continue };
            let warning = warning.worded(self);
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellations.iter().any(CancellationToken::is_cancelled)
    }

    pub fn waiter(&self, listener: Option<&Agent>) -> Result<Waiter<'_>> {
        let mut waiter = self.client.waiter(listener)?;
        waiter.still_wanted =
            Box::new(|| if self.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) });
        Ok(waiter)
    }
}

impl Memory {
    pub fn note(&self, task: u64, change: impl FnOnce(&mut Held)) {
        change(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(task).or_default());
    }

    pub fn recall(&self, task: u64) -> Held {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&task)
            .cloned()
            .unwrap_or_default()
    }
}
