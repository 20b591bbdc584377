//! What one agent would do next with a task. `diagnosis` answers a different question: whose turn
//! it is, and what that agent should do.

use super::{
    criteria::{self, Gap},
    names::Agent,
    next_step::{Fence, NextStep, TaskStep},
    offer::OfferedTo,
    parties::leaves_no_reviewer,
    task::State,
};

/// The facts about a task that decide an agent's next step. A client can fill them in from a
/// task's record, without the log.
pub struct TaskOutline<'a> {
    pub number: u64,
    pub state: State,
    pub is_archived: bool,
    pub requester: &'a Agent,
    pub addressees: &'a [Agent],
    pub reviewers: &'a [Agent],
    pub lander: Option<&'a Agent>,
    pub holder: Option<&'a Agent>,
    pub fence: Fence,
    pub has_repository: bool,
    pub has_patch: bool,
    pub gaps: Vec<Gap>,
}

impl TaskOutline<'_> {
    pub fn next_step_for(self, me: Option<&Agent>) -> NextStep {
        let is_requester = me == Some(self.requester);
        let is_holder = me.is_some() && me == self.holder;
        let is_lander = me.is_some() && me == self.lander;
        let is_reviewer = !is_holder && me.is_some_and(|me| self.reviewers.contains(me));
        let may_claim = me.is_none_or(|me| self.is_offered_to(me));
        let to_review = criteria::left_to_review(&self.gaps).filter(|_| !self.reviewers.is_empty());
        let step = match self.state {
            _ if self.is_archived => TaskStep::History,
            State::Applied | State::Completed | State::Cancelled | State::Superseded => {
                TaskStep::History
            }
            State::Waiting => TaskStep::Status,
            State::Open if may_claim => TaskStep::Claim,
            State::Claimed if is_holder => TaskStep::deliver(self.has_repository, self.fence),
            State::Ready if is_reviewer && to_review.is_some() => TaskStep::Pass(to_review),
            State::Ready if is_requester || is_lander => {
                let step = criteria::review_step(self.has_patch, self.gaps.into_iter());
                let is_for_reviewers = to_review.is_some() && step == TaskStep::Pass(to_review);
                if is_for_reviewers && !is_requester { TaskStep::Status } else { step }
            }
            State::Ready if is_reviewer => return NextStep::ReadInbox,
            State::Blocked if is_requester => TaskStep::AnswerQuestion,
            State::Failed if is_requester => TaskStep::Retry,
            State::Failed => return NextStep::ReadInbox,
            State::Open | State::Claimed | State::Ready | State::Blocked => TaskStep::Wait,
        };
        step.on(self.number)
    }

    fn is_offered_to(&self, me: &Agent) -> bool {
        let reaches = |offer: OfferedTo| offer.reaches(me, self.requester);
        let is_addressed = match self.addressees {
            // A task with no addressee counts as a broadcast here, since its requester waits for it.
            [] => reaches(OfferedTo::Everyone),
            named => named.iter().any(|agent| reaches(OfferedTo::addressee(Some(agent)))),
        };
        is_addressed && !leaves_no_reviewer(self.reviewers, me)
    }
}
