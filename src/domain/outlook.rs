//! Whether a task may still move with no person's help, once a run's own agents have nothing to do.

use super::{
    diagnosis_facts::{Reason, Timing, facts_of, held_up},
    names::Agent,
    setback::ObstacleKind,
    task::{State, Task},
    work_so_far::WorkSoFar,
};

/// The agent that a run should wait for, if there is one: it has a live lease, or it is its turn and it
/// listens. `others` are the listening agents that are no part of the run. A budget is never waited for.
pub fn awaited_agent(
    task: &Task,
    so_far: &WorkSoFar,
    timing: Timing,
    others: &[Agent],
) -> Option<Agent> {
    if task.state == State::Ready && so_far.reviews.lease_left_ms(timing.clock) > 0 {
        return so_far.reviews.hold.as_ref().map(|hold| hold.reviewer.clone());
    }
    // One agent's limit does not stop another, and an agent that has given up no longer listens.
    let obstacle = so_far.obstacle.as_ref().map(|it| &it.fact);
    let facts = facts_of(
        task,
        obstacle.filter(|it| it.reason != ObstacleKind::VendorLimit),
        timing,
        Some(others),
    );
    let may_move = match facts.reason {
        // An expiry is about to be recorded, which may offer the task again.
        Reason::InProgress | Reason::LeaseExpired => task.lease().is_some() || facts.listening,
        Reason::Landing => !facts.stuck,
        Reason::Unclaimed | Reason::Answered | Reason::AwaitingReview => facts.listening,
        held_up!()
        | Reason::WaitingOnNeeds
        | Reason::NeedCannotBeMet
        | Reason::Queued
        | Reason::NobodyListening
        | Reason::AwaitingAnswer
        | Reason::Failed
        | Reason::AttemptsExhausted
        | Reason::Rejected
        | Reason::RoundsExhausted
        | Reason::Finished => false,
    };
    facts.turn.filter(|_| may_move)
}
