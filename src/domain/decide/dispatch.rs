//! Choosing the rule for a verb.

use super::{
    command::{Command, Verb},
    guards::Case,
};
use crate::domain::{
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
    case.require_not_frozen()?;
    match &command.verb {
        Verb::Claim { lease_ms } => case.claim(*lease_ms),
        Verb::Renew { lease_ms } => case.renew(*lease_ms),
        Verb::Release { failed } => case.release(*failed),
        Verb::Submit { patch } => case.submit(patch.clone()),
        Verb::Report(outcome) => case.report(*outcome),
        Verb::Defer { trouble, until, changes } => case.defer(*trouble, *until, changes.clone()),
        Verb::Ask { changes } => case.ask(changes.clone()),
        Verb::Message => case.answer()?.map_or_else(|| Ok(case.message()), Ok),
        Verb::Note(obstacle) => case.note(obstacle),
        Verb::BeginReview { lease_ms, stage } => case.begin_review(*lease_ms, *stage),
        Verb::RenewReview { claim, stage } => case.renew_review(claim, *stage),
        Verb::EndReview { claim, ending, obstacle } => {
            case.end_review(claim, *ending, obstacle.as_ref())
        }
        Verb::RecordRun => case.record_run(),
        Verb::Apply { commit, tree, is_resolved } => {
            let mut event = case.apply(commit.clone(), tree.clone())?;
            event.detail.resolved = *is_resolved;
            Ok(event)
        }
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
        Verb::Retry => case.retry(false),
        Verb::Rework(rebased) => case.rework(rebased.as_ref()),
        Verb::RequestChanges => case.request_changes(),
        Verb::LetThrough => case.let_through(),
        Verb::SendBack { why, rounds, rebased } => case.send_back(why, *rounds, rebased.as_ref()),
        Verb::BeginLanding(landing) => case.begin_landing(landing),
        Verb::EndLanding { checked_commit, is_on_branch } => {
            case.end_landing(checked_commit, *is_on_branch)
        }
        Verb::Cancel => case.close("cancel", Effect::Cancelled, State::Cancelled),
        Verb::Supersede { successor } => {
            let mut event = case.close("supersede", Effect::Superseded, State::Superseded)?;
            event.body =
                successor.as_ref().map(|id| format!("Superseded by {id}.")).unwrap_or_default();
            event.detail.successor = successor.clone();
            Ok(event)
        }
        Verb::Edit(edit) => case.edit(edit),
        Verb::Comment => case.comment(),
        Verb::Archive => case.archive(),
        Verb::Settle(state) => case.settle(*state),
    }
}
