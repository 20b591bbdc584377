//! Where an unfinished task belongs in one agent's summary of the log.

use super::{
    criteria::{Gap, left_to_review},
    diagnosis::{Diagnosis, land_step},
    diagnosis_facts::Reason,
    names::Agent,
    next_step::{NextStep, TaskStep},
    task::{State, Task},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Attention {
    /// It is the agent's turn, or the task is the agent's own and is stuck.
    NeedsYou,
    /// It is stuck, and is another requester's.
    NeedsOthers,
    /// It is under way, or is paused until a known time.
    Running,
}

impl Attention {
    /// `None` for a task that only waits for its time to come.
    pub fn of(task: &Task, diagnosis: &Diagnosis, agent: &Agent) -> Option<Self> {
        let Diagnosis { reason, stuck, turn, .. } = diagnosis;
        let goes_on =
            matches!(reason, Reason::InProgress | Reason::Landing) || diagnosis.is_held_up();
        let is_awaited = task.awaited_reviewers().any(|reviewer| reviewer == agent);
        let has_turn = turn.as_ref() == Some(agent) || is_awaited;
        if goes_on && !stuck {
            Some(Self::Running)
        } else if has_turn || (*stuck && task.requester == *agent) {
            Some(Self::NeedsYou)
        } else if *stuck {
            Some(Self::NeedsOthers)
        } else {
            matches!(task.state, State::Ready | State::Blocked).then_some(Self::Running)
        }
    }

    /// Whether tasks in this state belong here as a matter of course.
    pub fn is_usual_in(self, state: State) -> bool {
        match self {
            Self::Running => matches!(state, State::Claimed | State::Ready),
            Self::NeedsYou | Self::NeedsOthers => !matches!(state, State::Claimed | State::Waiting),
        }
    }
}

/// If a delivery waits only for its lander, what anybody else can do about that is to start `land`.
/// The lander's own steps, such as `task apply`, would go round the merge queue.
pub fn point_to_lander(task: &Task, gaps: &[Gap], diagnosis: &mut Diagnosis, agent: &Agent) {
    if let Some(lander) = task.lander.as_ref().filter(|lander| *lander != agent)
        && diagnosis.reason == Reason::AwaitingReview
        && diagnosis.turn.as_ref() == Some(lander)
        && task.branch.is_some()
        && left_to_review(gaps).is_none()
    {
        diagnosis.next_step = Some(land_step(task, None, lander));
    }
}

/// In a list of many tasks, a ready-made `PASS` invites a verdict on work that nobody has read.
pub fn point_to_change(task: &Task, diagnosis: &mut Diagnosis) {
    if let Some(NextStep::OnTask { step: step @ TaskStep::Pass(_), .. }) = &mut diagnosis.next_step
    {
        *step = if task.patch.is_some() { TaskStep::ReadChange } else { TaskStep::Get };
    }
}
