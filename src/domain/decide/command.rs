//! What an agent asks to do to a task.

use crate::domain::{
    names::{Agent, CommitId, EventId, TaskId},
    string_enum::string_enum,
    task::{Patch, State},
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
