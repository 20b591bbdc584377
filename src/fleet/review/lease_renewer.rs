//! Keeping the claim of a review alive, and noticing when the review is no longer wanted.

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, SystemTime},
};

use crate::{
    client::Client,
    domain::{
        EventId, Filter, TaskId,
        error::{Error, Result},
    },
    engine::ops::{
        Caller,
        review::RenewReview,
        task::{Get, TaskRecord},
    },
    fleet::launch::Launcher,
    process::locked,
};

/// The longest sleep between checks of the clock, which jumps when a laptop wakes.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

/// Renews the lease from its own thread and connection, until it is dropped.
pub struct LeaseRenewer(Arc<Mutex<bool>>);

struct Renewal {
    op: RenewReview,
    id: TaskId,
    caller: Caller,
    half_lease: Duration,
    renewed_at: SystemTime,
    /// The task's last event with an effect, when the review was last known to be wanted.
    seen_seq: u64,
    is_over: Arc<Mutex<bool>>,
}

impl LeaseRenewer {
    pub fn start(launcher: &Launcher, task: &TaskRecord, claim: &EventId) -> Result<Self> {
        let (is_over, location) =
            (Arc::<Mutex<bool>>::default(), launcher.client.location().clone());
        let mut renewing = Renewal {
            op: renewal(launcher, task, claim),
            seen_seq: task.seq,
            id: task.id.clone(),
            caller: launcher.caller(),
            half_lease: Duration::from_millis(launcher.lease_ms.unsigned_abs() / 2),
            renewed_at: SystemTime::now(),
            is_over: is_over.clone(),
        };
        let work = move || {
            let client = Client::new(location, None);
            while renewing.keep_renewing(&client).is_err() && !*locked(&renewing.is_over) {
                thread::sleep(LONGEST_SLEEP.min(renewing.half_lease));
            }
        };
        let started = thread::Builder::new().spawn(work);
        started
            .map(|_| Self(is_over))
            .map_err(|cause| Error::io("start renewing the lease", &cause))
    }

    pub fn is_lost(&self) -> bool {
        *locked(&self.0)
    }
}

pub fn renewal(launcher: &Launcher, task: &TaskRecord, claim: &EventId) -> RenewReview {
    RenewReview {
        task: task.number.to_string(),
        claim: claim.clone(),
        signers: launcher.vetting.signers.clone(),
    }
}

impl Drop for LeaseRenewer {
    fn drop(&mut self) {
        *locked(&self.0) = true;
    }
}

impl Renewal {
    fn keep_renewing(&mut self, client: &Client) -> Result<()> {
        let mut waiter = client.waiter(None)?;
        waiter.narrow(&Filter::of_task(&self.id));
        let longest = LONGEST_SLEEP.min(self.half_lease / 2);
        while waiter.until(Some(longest), || self.renew_if_due(client))?.is_continue() {}
        *locked(&self.is_over) = true;
        Ok(())
    }

    /// If the task has moved, a renewal tells whether the review is still wanted.
    fn renew_if_due(&mut self, client: &Client) -> Result<ControlFlow<()>> {
        if *locked(&self.is_over) {
            return Ok(ControlFlow::Break(()));
        }
        let task = client.read(&Get::now(self.op.task.clone()))?.reply.task;
        let is_fresh = self.renewed_at.elapsed().is_ok_and(|age| age < self.half_lease);
        if is_fresh
            && task.seq == self.seen_seq
            && task.progress.review.is_some_and(|review| review.claim == self.op.claim)
        {
            return Ok(ControlFlow::Continue(()));
        }
        let asked_at = SystemTime::now();
        match client.write(&self.caller, &self.op) {
            Err(refusal) if refusal.is_refusal() => return Ok(ControlFlow::Break(())),
            renewed => renewed.map(|_| (self.renewed_at, self.seen_seq) = (asked_at, task.seq))?,
        }
        Ok(ControlFlow::Continue(()))
    }
}
