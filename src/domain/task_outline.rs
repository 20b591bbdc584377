//! What one agent would do next with a task. `diagnosis` answers a different question: whose turn
//! it is, and what that agent should do.

use super::{
    criteria::{self, Gap},
    names::Agent,
    next_step::{Fence, NextStep, TaskStep},
    offer::OfferedTo,
    task::State,
};

/// The facts about a task that decide an agent's next step. A client can fill them in from a
/// task's record, without the log.
pub struct TaskOutline<'a> {
    pub number: u64,
    pub state: State,
    pub is_archived: bool,
    pub requester: &'a Agent,
    pub addressee: Option<&'a Agent>,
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
        // A task with no addressee counts as a broadcast here, since its requester waits for it.
        let addressee = self.addressee.cloned().unwrap_or_else(Agent::everyone);
        let may_claim =
            me.is_none_or(|me| OfferedTo::addressee(Some(&addressee)).reaches(me, self.requester));
        let step = match self.state {
            _ if self.is_archived => TaskStep::History,
            State::Applied | State::Completed | State::Cancelled | State::Superseded => {
                TaskStep::History
            }
            State::Waiting => TaskStep::Status,
            State::Open if may_claim => TaskStep::Claim,
            State::Claimed if is_holder => TaskStep::deliver(self.has_repository, self.fence),
            State::Ready if is_requester => {
                criteria::review_step(self.has_patch, self.gaps.into_iter())
            }
            State::Blocked if is_requester => TaskStep::AnswerQuestion,
            State::Failed if is_requester => TaskStep::Retry,
            State::Failed => return NextStep::ReadInbox,
            State::Open | State::Claimed | State::Ready | State::Blocked => TaskStep::Wait,
        };
        step.on(self.number)
    }
}
