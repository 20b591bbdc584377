//! What an agent asks to do to a task.

use crate::domain::{
    artifact::Attached,
    criteria::Grade,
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
    /// False for a hub's token that is not an admin's.
    pub may_force: bool,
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
    Verdict(Findings),
    Accept,
    Reject,
    Retry,
    Cancel,
    Supersede {
        successor: Option<TaskId>,
    },
    Archive,
    Edit {
        priority: i32,
    },
    /// Close a queue entry as completed, failed or cancelled, which anyone may.
    Settle(State),
}

/// What a judge found of a delivery.
#[derive(Debug, Clone, PartialEq)]
pub struct Findings {
    pub results: Vec<CriterionResult>,
    /// The reason for each result that gives none.
    pub note: String,
    /// The git tree that was checked, if that is not simply the delivered one.
    pub tree: Option<String>,
    /// Whether that tree is the patch merged with other changes.
    pub is_merged: bool,
    pub attachments: Vec<Attached>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CriterionResult {
    /// As the judge names it, such as `AC1`.
    pub criterion: String,
    pub status: Grade,
    pub reason: Option<String>,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    /// What its check printed.
    pub output: Option<Attached>,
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
        Self { actor, verb, claim: None, delivery: None, force: false, may_force: true }
    }
}

/// Whether a release uses up an attempt.
///
/// A launched agent never gets its attempt back. It has had its run, and could otherwise have any
/// number. Only the agent's own process knows that it was launched, so the client asks this.
pub fn release_counts(has_failed: bool, is_launched: bool) -> bool {
    has_failed || is_launched
}
