//! Telling whether a task is stuck from a few of its fields.
//!
//! Reading a whole task takes ten times as long as reading these. They settle the cases that a log has in
//! bulk, and `urgency` decides the rest. The two must agree.

use super::{
    clock::Clock,
    diagnosis_facts::{Reason, STUCK_AFTER_MS},
    kind::Kind,
    task::{State, Task},
    time::Timestamp,
};

pub struct Glance {
    pub kind: Kind,
    pub state: State,
    pub is_archived: bool,
    pub is_in_an_inbox: bool,
    pub lease_end: Option<Timestamp>,
    pub request_seq: u64,
    pub turn_seq: u64,
    pub last_seq: u64,
}

pub enum Glanced {
    Moving,
    /// With the rank of its reason.
    Stuck(usize),
    Undecided,
}

/// A turn that began before this time has gone untaken for too long.
pub fn overdue_before(clock: Clock) -> Timestamp {
    clock.now.plus_ms(-STUCK_AFTER_MS)
}

impl Glance {
    pub fn of(task: &Task) -> Self {
        Self {
            kind: task.kind,
            state: task.state,
            is_archived: task.archived,
            is_in_an_inbox: task.turn().is_some(),
            lease_end: task.lease().map(|lease| lease.expires_at),
            request_seq: task.request_seq,
            turn_seq: task.turn_seq,
            last_seq: task.last_seq,
        }
    }

    /// `is_neglected` says that its turn is overdue, or that nobody who could take it is listening.
    pub fn verdict(&self, clock: Clock, is_neglected: impl Fn() -> bool) -> Glanced {
        let is_queued = self.kind.policy().is_queued;
        match self.state {
            _ if self.state.is_final() || self.is_archived => Glanced::Moving,
            State::Open | State::Failed if is_queued => Glanced::Moving,
            _ if is_queued || clock.behind_ms > 0 => Glanced::Undecided,
            State::Waiting if !self.is_in_an_inbox => Glanced::Moving,
            State::Claimed if self.lease_end.is_none_or(|end| end > clock.now) => Glanced::Moving,
            State::Claimed => Glanced::Stuck(Reason::LeaseExpired.rank()),
            State::Open if self.last_seq == self.request_seq && is_neglected() => {
                Glanced::Stuck(Reason::Unclaimed.rank())
            }
            State::Ready if self.last_seq == self.turn_seq && is_neglected() => {
                Glanced::Stuck(Reason::AwaitingReview.rank())
            }
            State::Waiting | State::Open | State::Ready | State::Blocked | State::Failed => {
                Glanced::Undecided
            }
            State::Applied | State::Completed | State::Cancelled | State::Superseded => {
                Glanced::Moving
            }
        }
    }
}
