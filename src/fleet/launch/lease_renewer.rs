//! Keeping a claim alive while its agent works, and noticing when it is lost.

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, SystemTime},
};

use super::launcher::Launcher;
use crate::{
    client::Client,
    domain::{
        ClaimStatus, Effect, EventId, Filter, TaskId,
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
pub struct LeaseRenewer(Arc<Mutex<Renewal>>);

struct Renewal {
    task: String,
    id: TaskId,
    claim: EventId,
    claim_status: ClaimStatus,
    /// The last of the task's events that `claim_status` takes in.
    seen: EventId,
    is_over: bool,
    /// Why the lease could not be looked after, the last time that it could not.
    fault: Option<Error>,
}

impl LeaseRenewer {
    pub fn start(launcher: &Launcher, task: &TaskRecord, claim: &EventId) -> Result<Self> {
        let renewal = Arc::new(Mutex::new(Renewal {
            task: task.number.to_string(),
            id: task.id.clone(),
            claim: claim.clone(),
            claim_status: ClaimStatus::Held,
            seen: claim.clone(),
            is_over: false,
            fault: None,
        }));
        let (shared, location, caller) =
            (renewal.clone(), launcher.client.location().clone(), launcher.caller());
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
        Ok(Self(renewal))
    }

    pub fn is_lost(&self) -> bool {
        // A renewal that waits for the log must not hold up a time limit.
        self.0.try_lock().is_ok_and(|renewal| renewal.claim_status.is_lost())
    }

    /// How the claim stands at this moment.
    pub fn look(&self, client: &Client) -> Result<ClaimStatus> {
        locked(&self.0).look(client)
    }

    /// The same, after which nothing is renewed: a late renewal would take a released task back.
    pub fn finish(&self, client: &Client) -> Result<ClaimStatus> {
        let mut renewal = locked(&self.0);
        renewal.is_over = true;
        if let Some(fault) = renewal.fault.take() {
            client.warn(format!("for a time, the lease could not be looked after: {fault}"));
        }
        renewal.look(client)
    }
}

impl Drop for LeaseRenewer {
    fn drop(&mut self) {
        locked(&self.0).is_over = true;
    }
}

impl Renewal {
    fn look(&mut self, client: &Client) -> Result<ClaimStatus> {
        let op = History {
            task: self.task.clone(),
            since_event_id: Some(self.seen.clone()),
            limit: None,
        };
        let history = client.read(&op)?.reply;
        for event in history.events {
            (self.claim_status, self.seen) =
                (self.claim_status.after(&self.claim, &event)?, event.id);
        }
        if history.has_more { self.look(client) } else { Ok(self.claim_status) }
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
                    self.claim_status = ClaimStatus::Lost(Effect::Expired);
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
    renewal: &Mutex<Renewal>,
    half_lease: Duration,
    renewed_at: &mut SystemTime,
) -> Result<()> {
    let mut waiter = client.waiter(None)?;
    waiter.narrow(&Filter::of_task(&locked(renewal).id));
    // A clock that has stepped back makes a renewal due too.
    let due_in = |renewed_at: &SystemTime| {
        half_lease.saturating_sub(renewed_at.elapsed().unwrap_or(half_lease))
    };
    loop {
        let longest =
            Some(due_in(renewed_at)).filter(|due_in| !due_in.is_zero()).unwrap_or(half_lease);
        let tend = || {
            let mut renewal = locked(renewal);
            if renewal.is_over || renewal.look(client)?.is_lost() {
                return Ok(ControlFlow::Break(true));
            } else if renewal.claim_status == ClaimStatus::Lapsed
                || (renewal.claim_status == ClaimStatus::Held && due_in(renewed_at).is_zero())
            {
                let asked_at = SystemTime::now();
                renewal.renew(client, caller)?;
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

fn locked(renewal: &Mutex<Renewal>) -> MutexGuard<'_, Renewal> {
    renewal.lock().unwrap_or_else(PoisonError::into_inner)
}
