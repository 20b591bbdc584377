//! The review of a delivery by an agent: who may claim it, and how often it may come to nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    clock::Clock,
    lease::Lease,
    names::{Agent, EventId},
    task::{State, Task},
};

/// After this many reviews of one delivery have given no verdict, the task waits for a person.
pub const MOST_UNANSWERED: usize = 3;
/// The same, for reviews that never ended because their process was killed.
pub const MOST_ABANDONED: u32 = 10;

/// The claim of a review, a renewal of its lease, or its end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewStep {
    /// The event that claimed the review. Absent when this event is that one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<EventId>,
    /// Absent if the review has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// Present if the review has ended with no verdict, and no vendor or machine is to blame.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unanswered: bool,
    /// Present if the review has ended because its process was killed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
}

/// Whether the end of a review counts towards a bound.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReviewEnding {
    /// It gave a verdict, or was given back.
    Orderly,
    Unanswered,
    Abandoned,
}

/// The reviews of a task's latest delivery.
#[derive(Debug, Clone, Default)]
pub struct Reviews {
    /// The latest claim, until its review ends. It outlives its lease, so that a late verdict counts.
    pub hold: Option<ReviewHold>,
    /// The reviewer of each that gave no verdict.
    unanswered: Vec<Agent>,
    pub abandoned: u32,
}

#[derive(Debug, Clone)]
pub struct ReviewHold {
    pub reviewer: Agent,
    pub claim_seq: u64,
    pub lease: Lease,
}

impl Reviews {
    pub(super) fn add(&mut self, by: &Agent, seq: u64, step: ReviewStep) {
        let earlier = self.hold.take().map(|hold| hold.claim_seq);
        self.unanswered.extend(step.unanswered.then(|| by.clone()));
        self.abandoned += u32::from(step.abandoned || (step.claim.is_none() && earlier.is_some()));
        let claim_seq = step.claim.and(earlier).unwrap_or(seq);
        self.hold = step.lease.map(|lease| ReviewHold { reviewer: by.clone(), claim_seq, lease });
    }

    /// How long the other reviewers must leave the delivery alone.
    pub fn lease_left_ms(&self, clock: Clock) -> i64 {
        self.hold.as_ref().map_or(0, |hold| hold.lease.running_ms(clock))
    }

    /// A reviewer that has given no verdict may be broken. It must not use up the task's reviews while
    /// another, which has not tried yet, is there.
    pub fn are_left_to_others(
        &self,
        task: &Task,
        agent: &Agent,
        listeners: impl FnOnce() -> Vec<Agent>,
    ) -> bool {
        let is_untried = |other: &Agent| {
            task.invites_review_by(other)
                && task.reviewers.contains(other)
                && !self.unanswered.contains(other)
        };
        self.unanswered.contains(agent) && listeners().iter().any(is_untried)
    }

    pub fn are_exhausted(&self) -> bool {
        self.unanswered.len() >= MOST_UNANSWERED || self.abandoned >= MOST_ABANDONED
    }
}

impl Task {
    /// Whether `agent` may claim the review of the delivery, if it needs one. If no reviewer is named, only the
    /// requester and the lander may, because nobody else's reasons would reach the worker's brief.
    pub fn invites_review_by(&self, agent: &Agent) -> bool {
        let is_invited = match self.reviewers.is_empty() {
            true => self.judges().any(|judge| judge == agent) && self.holder() != Some(agent),
            false => self.reviewers_of(self.holder()).any(|reviewer| reviewer == agent),
        };
        is_invited && self.state == State::Ready && !self.archived
    }
}
