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

/// One waiter's subscription to changes in the log.
pub struct Changes<'a> {
    service: &'a Service,
    subscription: Box<dyn Subscription + 'a>,
    presence_guard: Box<dyn PresenceGuard + 'a>,
    listener: Option<Agent>,
    seen_seq: u64,
    /// How far the clock was behind the log at the last look, if by much.
    pub clock_lag_ms: Option<i64>,
    /// The next lease's deadline, at which the log must be checked even if nothing was written.
    next_deadline: Option<Instant>,
}

impl<'a> Changes<'a> {
    /// Starts waiting. `listener` counts as present until this is dropped.
    pub fn subscribe(service: &'a Service, listener: Option<&Agent>) -> Result<Self> {
        let (subscription, mut presence_guard) =
            (service.db.subscribe(), service.db.presence_guard());
        if let Some(agent) = listener {
            presence_guard.take(agent);
        }
        let mut changes = Self {
            service,
            subscription,
            presence_guard,
            listener: listener.cloned(),
            seen_seq: 0,
            clock_lag_ms: None,
            next_deadline: None,
        };
        changes.refresh()?;
        Ok(changes)
    }

    /// Waits for a wake-up or the next poll, but no later than `until`. Returns whether the log has
    /// grown since the last call.
    pub fn wait(&mut self, until: Option<Instant>) -> Result<bool> {
        let until = until.into_iter().chain(self.next_deadline).min();
        let longest =
            until.map_or(Duration::MAX, |until| until.saturating_duration_since(Instant::now()));
        self.presence_guard.heartbeat();
        self.subscription.wait(longest)?;
        self.refresh()
    }

    /// Keeps waiting, but no longer counts the listener as present.
    pub fn stop_listening(&mut self) {
        if let Some(agent) = self.listener.take() {
            self.presence_guard.leave(&agent);
        }
    }

    pub fn seen_seq(&self) -> u64 {
        self.seen_seq
    }

    /// Records the expiries that are due, and notes the log's head and next deadline. Returns
    /// whether the head has moved.
    fn refresh(&mut self) -> Result<bool> {
        let mut deadlines = self.service.snapshot(Deadlines::of)?;
        if deadlines.due {
            match self.service.transaction(|_| true, |store| Deadlines::of(store)) {
                Ok(after) => deadlines = after,
                // A waiter that cannot write keeps waiting, and leaves the expiry to a process that
                // can.
                Err(Error {
                    code: Code::ReadOnly | Code::NewerFormat | Code::DiskFull, ..
                }) => deadlines.next_ms = None,
                Err(fault) => return Err(fault),
            }
        }
        self.clock_lag_ms = deadlines.clock_lag_ms;
        let next = deadlines.next_ms.map(|ms| Duration::from_millis(ms.max(1).unsigned_abs()));
        self.next_deadline = next.and_then(|next| Instant::now().checked_add(next));
        Ok(std::mem::replace(&mut self.seen_seq, deadlines.seq) != deadlines.seq)
    }
}

struct Deadlines {
    seq: u64,
    /// Whether a lease has expired or needs correcting.
    due: bool,
    /// The time until the next lease expires.
    next_ms: Option<i64>,
    clock_lag_ms: Option<i64>,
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
            clock_lag_ms: clock.notable_lag_ms(),
        })
    }
}
