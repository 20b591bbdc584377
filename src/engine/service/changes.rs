//! Waiting for the log to change, and recording expiries at their deadlines meanwhile.

use std::time::{Duration, Instant};

use super::transactions::Service;
use crate::{
    domain::{
        Agent, engine_events,
        error::{Code, Error, Result},
    },
    engine::{
        db::{PresenceGuard, Subscription},
        store::Reader,
    },
};

/// One waiter's view of the log changing.
pub struct Changes<'a> {
    service: &'a Service,
    subscription: Box<dyn Subscription + 'a>,
    presence_guard: Box<dyn PresenceGuard + 'a>,
    seen_seq: u64,
    /// The next lease's deadline.
    look_by: Option<Instant>,
}

impl<'a> Changes<'a> {
    /// Starts waiting. `listener` counts as present until this is dropped.
    pub fn subscribe(service: &'a Service, listener: Option<&Agent>) -> Result<Self> {
        let (subscription, mut presence_guard) =
            (service.db.subscribe(), service.db.presence_guard());
        listener.iter().for_each(|agent| presence_guard.take(agent));
        let mut changes =
            Self { service, subscription, presence_guard, seen_seq: 0, look_by: None };
        changes.look()?;
        Ok(changes)
    }

    /// Waits a little, and by `until` at the latest. True if the log has grown since the last call.
    pub fn wait(&mut self, until: Option<Instant>) -> Result<bool> {
        let until = until.into_iter().chain(self.look_by).min();
        let longest =
            until.map_or(Duration::MAX, |until| until.saturating_duration_since(Instant::now()));
        self.presence_guard.show_life();
        self.subscription.wait(longest)?;
        self.look()
    }

    pub fn seen_seq(&self) -> u64 {
        self.seen_seq
    }

    /// Notes the log's head and its next deadline, first recording the expiries that are due.
    fn look(&mut self) -> Result<bool> {
        let mut deadlines = self.service.snapshot(Deadlines::of)?;
        if deadlines.due {
            match self.service.transaction(|_| true, |store| Deadlines::of(store)) {
                Ok(after) => deadlines = after,
                // Who cannot write can still wait, and leaves the expiry to somebody who can.
                Err(Error {
                    code: Code::ReadOnly | Code::NewerFormat | Code::DiskFull, ..
                }) => deadlines.next_ms = None,
                Err(fault) => return Err(fault),
            }
        }
        let next = deadlines.next_ms.map(|ms| Duration::from_millis(ms.max(1).unsigned_abs()));
        self.look_by = next.and_then(|next| Instant::now().checked_add(next));
        Ok(std::mem::replace(&mut self.seen_seq, deadlines.seq) != deadlines.seq)
    }
}

struct Deadlines {
    seq: u64,
    /// Whether the clock has something to record.
    due: bool,
    /// How long until it next will.
    next_ms: Option<i64>,
}

impl Deadlines {
    fn of(store: &Reader) -> Result<Self> {
        let (clock, tasks) = (store.clock, store.leases_to_check()?);
        let stated = store.next_deadline()?.map(|deadline| deadline.ms_since(clock.now));
        let running = tasks.iter().filter_map(|task| Some(task.lease()?.remaining_ms(clock)));
        Ok(Self {
            seq: store.head().last.seq,
            due: tasks.iter().any(|task| engine_events::on_clock(task, clock).is_some()),
            next_ms: running.chain(stated).min(),
        })
    }
}
