//! Keeping a claim alive while its agent works, and noticing when it is lost.

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, SystemTime},
};

use super::Launcher;
use crate::{
    client::Client,
    domain::{
        Effect, EventId, Filter, TaskId, Tenure,
        error::{Error, Result},
    },
    engine::ops::{
        Caller,
        task::{History, Renew, TaskRecord},
    },
};

/// The longest sleep between looks at the clock, which jumps when a laptop wakes.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// It works on a thread and a connection of its own, until it is finished or dropped.
pub struct Keeper(Arc<Mutex<Kept>>);

struct Kept {
    task: String,
    id: TaskId,
    claim: EventId,
    tenure: Tenure,
    /// The last of the task's events that `tenure` takes in.
    seen: EventId,
    is_over: bool,
    /// Why the lease could not be looked after, the last time that it could not.
    fault: Option<Error>,
}

impl Keeper {
    pub fn start(launcher: &Launcher, task: &TaskRecord, claim: &EventId) -> Result<Self> {
        let kept = Arc::new(Mutex::new(Kept {
            task: task.number.to_string(),
            id: task.id.clone(),
            claim: claim.clone(),
            tenure: Tenure::Held,
            seen: claim.clone(),
            is_over: false,
            fault: None,
        }));
        let (shared, location, caller) =
            (kept.clone(), launcher.client.location().clone(), launcher.caller());
        let half_lease = Duration::from_millis(launcher.lease_ms.unsigned_abs() / 2);
        let work = move || {
            let (client, mut renewed_at) = (Client::new(location, None), SystemTime::now());
            while let Err(fault) = keep(&client, &caller, &shared, half_lease, &mut renewed_at) {
                locked(&shared).fault = Some(fault);
                thread::sleep(LOOK_EVERY.min(half_lease));
                if locked(&shared).is_over {
                    break;
                }
            }
        };
        thread::Builder::new()
            .spawn(work)
            .map_err(|cause| Error::io("start renewing the lease", &cause))?;
        Ok(Self(kept))
    }

    pub fn is_lost(&self) -> bool {
        // A renewal that waits for the log must not hold up a time limit.
        self.0.try_lock().is_ok_and(|kept| kept.tenure.is_lost())
    }

    /// How the claim stands at this moment.
    pub fn look(&self, client: &Client) -> Result<Tenure> {
        locked(&self.0).look(client)
    }

    /// The same, after which nothing is renewed: a late renewal would take a released task back.
    pub fn finish(&self, client: &Client) -> Result<Tenure> {
        let mut kept = locked(&self.0);
        kept.is_over = true;
        if let Some(fault) = kept.fault.take() {
            client.warn(format!("for a time, the lease could not be looked after: {fault}"));
        }
        kept.look(client)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        locked(&self.0).is_over = true;
    }
}

impl Kept {
    fn look(&mut self, client: &Client) -> Result<Tenure> {
        let op = History {
            task: self.task.clone(),
            since_event_id: Some(self.seen.clone()),
            limit: None,
        };
        let history = client.read(&op)?.reply;
        for event in history.events {
            (self.tenure, self.seen) = (self.tenure.after(&self.claim, &event)?, event.id);
        }
        if history.has_more { self.look(client) } else { Ok(self.tenure) }
    }

    fn renew(&mut self, client: &Client, caller: &Caller) -> Result<()> {
        let op = Renew {
            task: self.task.clone(),
            claim: Some(self.claim.clone()),
            lease_ms: None,
            note: None,
        };
        match client.write(caller, &op) {
            // A queue entry, for one, cannot be taken back once its lease has run out.
            Err(refusal) if refusal.is_refusal() => {
                if self.look(client)?.is_owed() {
                    self.tenure = Tenure::Lost(Effect::Expired);
                }
                Ok(())
            }
            renewed => renewed.and_then(|_| self.look(client)).map(drop),
        }
    }
}

fn keep(
    client: &Client,
    caller: &Caller,
    kept: &Mutex<Kept>,
    half_lease: Duration,
    renewed_at: &mut SystemTime,
) -> Result<()> {
    let mut waiter = client.waiter(None)?;
    waiter.narrow(&Filter::of_task(&locked(kept).id));
    // A clock that has stepped back makes a renewal due too.
    let due_in = |renewed_at: &SystemTime| {
        half_lease.saturating_sub(renewed_at.elapsed().unwrap_or(half_lease))
    };
    loop {
        let longest =
            Some(due_in(renewed_at)).filter(|due_in| !due_in.is_zero()).unwrap_or(half_lease);
        let tend = || {
            let mut kept = locked(kept);
            if kept.is_over || kept.look(client)?.is_lost() {
                return Ok(ControlFlow::Break(true));
            } else if kept.tenure == Tenure::Lapsed
                || (kept.tenure == Tenure::Held && due_in(renewed_at).is_zero())
            {
                let asked_at = SystemTime::now();
                kept.renew(client, caller)?;
                *renewed_at = asked_at;
                return Ok(ControlFlow::Break(false));
            }
            Ok(ControlFlow::Continue(()))
        };
        if waiter.until(Some(longest.min(LOOK_EVERY)), tend)? == ControlFlow::Break(true) {
            return Ok(());
        }
    }
}

fn locked(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}
