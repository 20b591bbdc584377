//! The rules: whether an agent may use a verb on a task, and the event that records it.

mod criteria_gate;
mod guards;
mod queue;
mod requester;
mod worker;

use super::{
    detail::Effect,
    error::Result,
    event::Draft,
    lease::Clock,
    names::{Agent, CommitId, EventId, TaskId},
    string_enum::string_enum,
    task::{Patch, State, Task},
};

/// What an agent asks to do to a task.
#[derive(Debug, Clone)]
pub struct Command {
    pub actor: Agent,
    pub verb: Verb,
    /// The fencing token that a holder's verb was given.
    pub claim: Option<EventId>,
    /// The delivery that a judgement looked at.
    pub delivery: Option<EventId>,
    /// Act in the requester's place, or pass a gate.
    pub force: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verb {
    Claim {
        lease_ms: Option<i64>,
    },
    Renew {
        lease_ms: Option<i64>,
    },
    Release {
        failed: bool,
    },
    Submit {
        patch: Option<Patch>,
    },
    Report(Outcome),
    Message,
    Apply {
        commit: Option<CommitId>,
        tree: Option<String>,
    },
    /// Say of some criteria whether the delivery meets them.
    Verdict,
    Accept,
    Reject,
    Retry,
    Cancel,
    Supersede {
        successor: Option<TaskId>,
    },
    Archive,
    /// Close a queue entry as completed, failed or cancelled, which anyone may.
    Settle(State),
}

string_enum! {
    /// How a holder says that its work ended.
    Outcome("a status that a reply can have") {
        Ready = "ready",
        Blocked = "blocked",
        Failed = "failed",
    }
}

impl Command {
    pub fn new(actor: Agent, verb: Verb) -> Self {
        Self { actor, verb, claim: None, delivery: None, force: false }
    }
}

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

struct Case<'a> {
    task: &'a Task,
    command: &'a Command,
    clock: Clock,
}
