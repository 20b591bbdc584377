//! The rules: whether an agent may use a verb on a task, and the event that records it.

mod command;
mod criteria_gate;
mod guards;
mod queue;
mod requester;
mod worker;

pub use self::command::{Command, Outcome, Verb};
use self::guards::Case;
use super::{
    effect::Effect,
    error::Result,
    event::Draft,
    lease::Clock,
    task::{State, Task},
};

/// The event that `command` appends, or the reason why it may not.
pub fn decide(task: &Task, command: &Command, clock: Clock) -> Result<Draft> {
    let case = Case { task, command, clock };
    match &command.verb {
        Verb::Claim { lease_ms } => case.claim(*lease_ms),
        Verb::Renew { lease_ms } => case.renew(*lease_ms),
        Verb::Release { failed } => case.release(*failed),
        Verb::Submit { patch } => case.submit(patch.clone()),
        Verb::Report(outcome) => case.report(*outcome),
        Verb::Message => Ok(case.message()),
        Verb::Apply { commit, tree } => case.apply(commit.clone(), tree.clone()),
        Verb::Verdict => case.give_verdict(),
        Verb::Accept => {
            case.gate("accept", case.decide_delivery("accept", Effect::Accepted, State::Completed)?)
        }
        Verb::Reject => case.decide_delivery("reject", Effect::Rejected, State::Failed),
        Verb::Retry => case.retry(),
        Verb::Cancel => case.close("cancel", Effect::Cancelled, State::Cancelled),
        Verb::Supersede { successor } => {
            let mut event = case.close("supersede", Effect::Superseded, State::Superseded)?;
            event.detail.successor = successor.clone();
            Ok(event)
        }
        Verb::Archive => case.archive(),
        Verb::Settle(state) => case.settle(*state),
    }
}
