//! Where an unfinished task belongs in one agent's summary of the log.

use super::{
    diagnosis::Diagnosis,
    diagnosis_facts::Reason,
    names::Agent,
    task::{State, Task},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Attention {
    /// It is the agent's turn, or the task is the agent's own and is stuck.
    NeedsYou,
    /// It is stuck, and is another requester's.
    NeedsOthers,
    Running,
}

impl Attention {
    /// `None` for a task that only waits for its time to come.
    pub fn of(task: &Task, diagnosis: &Diagnosis, agent: &Agent) -> Option<Self> {
        let Diagnosis { reason, stuck, turn, .. } = diagnosis;
        let is_at_work = matches!(reason, Reason::InProgress | Reason::Landing) && !stuck;
        let is_awaited = task.awaited_reviewers().any(|reviewer| reviewer == agent);
        let has_turn = turn.as_ref() == Some(agent) || is_awaited;
        if is_at_work {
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
            Self::NeedsYou | Self::NeedsOthers => state != State::Claimed,
        }
    }
}
