//! Keeping a claim alive while its agent works, and noticing when it is lost.

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex},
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
    process::locked,
};

/// The longest sleep between checks of the clock, which jumps when a laptop wakes.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

/// Renews a lease from its own thread and connection, until it is finished or dropped.
pub struct LeaseRenewer(Arc<Mutex<Renewal>>);

struct Renewal {
    task: String,
    id: TaskId,
    claim: EventId,
    claim_status: ClaimStatus,
    /// The last of the task's events that `claim_status` reflects.
    seen: EventId,
    is_finished: bool,
    /// The most recent error from checking or renewing the lease.
    last_error: Option<Error>,
}

impl LeaseRenewer {
    pub fn start(launcher: &Launcher, task: &TaskRecord, claim: &EventId) -> Result<Self> {
        let renewal = Arc::new(Mutex::new(Renewal {
            task: task.number.to_string(),
            id: task.id.clone(),
            claim: claim.clone(),
            claim_status: ClaimStatus::Held,
            seen: claim.clone(),
            is_finished: false,
            last_error: None,
        }));
        let (shared, location, caller) =
            (renewal.clone(), launcher.client.location().clone(), launcher.caller());
        let half_lease = Duration::from_millis(launcher.lease_ms.unsigned_abs() / 2);
        let work = move || {
            let (client, mut renewed_at) = (Client::new(location, None), SystemTime::now());
            while let Err(last_error) =
                keep_renewing(&client, &caller, &shared, half_lease, &mut renewed_at)
            {
                locked(&shared).last_error = Some(last_error);
                thread::sleep(LONGEST_SLEEP.min(half_lease));
                if locked(&shared).is_finished {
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
        // `try_lock`, because a renewal that is waiting for the log must not delay the agent's time
        // limit.
        self.0.try_lock().is_ok_and(|renewal| renewal.claim_status.is_lost())
    }

    /// Reads the task's new events, and returns the claim's current status.
    pub fn refresh(&self, client: &Client) -> Result<ClaimStatus> {
        locked(&self.0).refresh(client)
    }

    /// Stops renewing, and returns the claim's current status. Call this before releasing the task,
    /// because a late renewal would claim it again.
    pub fn finish(&self, client: &Client) -> Result<ClaimStatus> {
        let mut renewal = locked(&self.0);
        renewal.is_finished = true;
        if let Some(last_error) = renewal.last_error.take() {
            client.warn(format!(
                "for a time, the lease could not be checked or renewed: {last_error}"
            ));
        }
        renewal.refresh(client)
    }
}

impl Drop for LeaseRenewer {
    fn drop(&mut self) {
        locked(&self.0).is_finished = true;
    }
}

impl Renewal {
    fn refresh(&mut self, client: &Client) -> Result<ClaimStatus> {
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
        if history.has_more { self.refresh(client) } else { Ok(self.claim_status) }
    }

    fn renew(&mut self, client: &Client, caller: &Caller) -> Result<()> {
        let op = Renew {
            task: self.task.clone(),
            claim: Some(self.claim.clone()),
            lease_ms: None,
            note: None,
        };
        match client.write(caller, &op) {
            // Some claims, such as that on a queue entry, cannot be renewed once the lease has
            // expired.
            Err(refusal) if refusal.is_refusal() => {
                if self.refresh(client)?.is_owed() {
                    self.claim_status = ClaimStatus::Lost(Effect::Expired);
                }
                Ok(())
            }
            renewed => renewed.and_then(|_| self.refresh(client)).map(drop),
        }
    }
}

/// Renews the lease at half its length, and at once if it has lapsed. Returns when the claim is
/// lost or the renewer is finished.
fn keep_renewing(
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
        let longest = match due_in(renewed_at) {
            Duration::ZERO => half_lease,
            remaining => remaining,
        };
        let renew_if_due = || {
            let mut renewal = locked(renewal);
            if renewal.is_finished || renewal.refresh(client)?.is_lost() {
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
        if waiter.until(Some(longest.min(LONGEST_SLEEP)), renew_if_due)? == ControlFlow::Break(true)
        {
            return Ok(());
        }
    }
}
