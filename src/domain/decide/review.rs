//! Claiming the review of a delivery under a lease, so that two reviewers never pay for the same one.

use super::{command::ReviewClaim, guards::Case};
use crate::domain::{
    drafts,
    error::{Code, Error, Result},
    event::Draft,
    event_type::EventType,
    lease::Lease,
    merge_queue::Stage,
    next_step::TaskStep,
    phrase::phrase,
    review::{ReviewEnding, ReviewStep},
    setback::Obstacle,
};

impl Case<'_> {
    pub(super) fn begin_review(&self, lease_ms: i64, stage: Stage) -> Result<Draft> {
        self.require_latest_delivery()?;
        self.require_review_wanted(stage)?;
        let reviews = self.history.work_so_far(self.task)?.reviews;
        if let Some(hold) = reviews.hold.as_ref().filter(|_| reviews.lease_left_ms(self.clock) > 0)
        {
            let message = format!("{} is reviewing task {}", hold.reviewer, self.task.number);
            return Err(self.review_refused(Code::AlreadyClaimed, message));
        } else if reviews.are_exhausted() {
            let message = format!("task {} waits for a person's review", self.task.number);
            return Err(self.review_refused(Code::WrongState, message));
        }
        Ok(self.review_step(None, Some(lease_ms), ReviewEnding::Orderly))
    }

    pub(super) fn renew_review(&self, claim: &ReviewClaim, stage: Stage) -> Result<Draft> {
        let lease = self.require_review(claim)?;
        self.require_review_wanted(stage)?;
        Ok(self.review_step(Some(claim), Some(lease.lease_ms), ReviewEnding::Orderly))
    }

    pub(super) fn end_review(
        &self,
        claim: &ReviewClaim,
        ending: ReviewEnding,
        obstacle: Option<&Obstacle>,
    ) -> Result<Draft> {
        self.require_review(claim)?;
        let mut event = self.review_step(Some(claim), None, ending);
        event.detail.obstacle = obstacle.cloned();
        Ok(event)
    }

    fn require_review_wanted(&self, stage: Stage) -> Result<()> {
        let (task, actor) = (self.task, &self.command.actor);
        let is_wanted = task.invites_review_by(actor) && stage == Stage::AwaitingReview;
        if is_wanted {
            return Ok(());
        }
        let message = format!("task {} does not wait for a review by {actor}", task.number);
        Err(self.review_refused(Code::WrongState, message))
    }

    /// The lease of the actor's review. A new delivery, a new goal or a later claim ends a review.
    fn require_review(&self, claim: &ReviewClaim) -> Result<Lease> {
        let hold = self.history.work_so_far(self.task)?.reviews.hold;
        let own = hold.filter(|it| it.claim_seq == claim.seq && it.reviewer == self.command.actor);
        own.map(|hold| hold.lease).ok_or_else(|| {
            let message = format!("that review of task {} is over", self.task.number);
            self.review_refused(Code::StaleClaim, message)
        })
    }

    fn review_step(
        &self,
        claim: Option<&ReviewClaim>,
        lease_ms: Option<i64>,
        ending: ReviewEnding,
    ) -> Draft {
        let mut event = drafts::about(self.task, EventType::REVIEW, &self.command.actor);
        let lease = lease_ms.map(|lease_ms| Lease::starting(lease_ms, self.clock));
        let claim = claim.map(|claim| claim.id.clone());
        let (unanswered, abandoned) =
            (ending == ReviewEnding::Unanswered, ending == ReviewEnding::Abandoned);
        event.detail.review = Some(ReviewStep { claim, lease, unanswered, abandoned });
        event.detail.delivery = self.task.delivery.clone();
        event
    }

    fn review_refused(&self, code: Code, message: String) -> Error {
        let hint =
            phrase!["See whose turn it is with ", TaskStep::Status.on(self.task.number), "."];
        Error::new(code, message, hint)
    }
}
