//! The rules: whether an agent may use a verb on a task, and the event that records it.

mod command;
mod create;
mod criteria_gate;
mod guards;
mod queue;
mod requester;
mod verdict;
mod worker;

use self::guards::Case;
pub use self::{
    command::{Command, CriterionResult, Findings, Outcome, Verb, release_counts},
    create::{Creation, RequestText, TaskRequest, adopt_raw_request, check_chain},
    criteria_gate::closing_warnings,
    verdict::verdict_warnings,
};
use super::{
    access::Role,
    clock::Clock,
    effect::Effect,
    error::Result,
    event::Draft,
    phrase::option,
    task::{State, Task},
    task_history::TaskHistory,
};

/// The event that `command` appends, or the reason why it may not.
pub fn decide(
    history: &dyn TaskHistory,
    task: &Task,
    command: &Command,
    clock: Clock,
) -> Result<Draft> {
    if command.force && !command.may_force {
        return Err(Role::Admin.needed_for(option("force")));
    }
    let case = Case { history, task, command, clock };
    match &command.verb {
        Verb::Claim { lease_ms } => case.claim(*lease_ms),
        Verb::Renew { lease_ms } => case.renew(*lease_ms),
        Verb::Release { failed } => case.release(*failed),
        Verb::Submit { patch } => case.submit(patch.clone()),
        Verb::Report(outcome) => case.report(*outcome),
        Verb::Message => Ok(case.message()),
        Verb::Apply { commit, tree } => case.apply(commit.clone(), tree.clone()),
        Verb::ReportApplied => {
            let mut event = case.apply(None, None)?;
            event.detail.unchecked = true;
            Ok(event)
        }
        Verb::Verdict(findings) => case.give_verdict(findings),
        Verb::Accept => {
            case.gate("accept", case.decide_delivery("accept", Effect::Accepted, State::Completed)?)
        }
        Verb::Reject => case.decide_delivery("reject", Effect::Rejected, State::Failed),
        Verb::Retry => case.retry(),
        Verb::Cancel => case.close("cancel", Effect::Cancelled, State::Cancelled),
        Verb::Supersede { successor } => {
            let mut event = case.close("supersede", Effect::Superseded, State::Superseded)?;
            event.body =
                successor.as_ref().map(|id| format!("Superseded by {id}.")).unwrap_or_default();
            event.detail.successor = successor.clone();
            Ok(event)
        }
        Verb::Edit { priority } => case.edit(*priority),
        Verb::Archive => case.archive(),
        Verb::Settle(state) => case.settle(*state),
    }
}
