//! What an agent asks to do to a task.

use crate::domain::{
    artifact::Attached,
    criteria::{Grade, Sandbox},
    edit::Edit,
    merge_queue::Stage,
    names::{Agent, CommitId, EventId, TaskId},
    review::ReviewEnding,
    setback::{Obstacle, SentBack, Trouble},
    string_enum::string_enum,
    task::{Patch, State},
    time::Timestamp,
};

/// One agent's use of a verb on a task.
#[derive(Debug, Clone)]
pub struct Command {
    pub actor: Agent,
    pub verb: Verb,
    /// The fencing token that the holder passed, if any.
    pub claim: Option<EventId>,
    /// The delivery that the actor reviewed. The command is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    /// Act in the requester's place, or bypass the gate.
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
    /// Give the task and its attempt back, and keep the work so far. With `trouble`, that is because
    /// the agent's vendor cannot serve it now.
    Defer {
        trouble: Option<Trouble>,
        until: Option<Timestamp>,
        changes: Option<Patch>,
    },
    /// Ask a question whose answer offers the task again.
    Ask {
        changes: Option<Patch>,
    },
    Message,
    /// Say why the task waits.
    Note(Obstacle),
    /// `stage` goes by the verdicts that the reviewer counts.
    BeginReview {
        stage: Stage,
        lease_ms: i64,
    },
    RenewReview {
        claim: ReviewClaim,
        stage: Stage,
    },
    EndReview {
        claim: ReviewClaim,
        ending: ReviewEnding,
        obstacle: Option<Obstacle>,
    },
    /// Record the run of an agent that no other event records.
    RecordRun,
    Apply {
        commit: Option<CommitId>,
        tree: Option<String>,
        is_resolved: bool,
    },
    /// Close the task as applied on the actor's word. Nothing has merged the patch or looked for it.
    ReportApplied,
    /// Record whether the delivery meets some of the criteria.
    Verdict(Findings),
    Accept,
    Reject,
    Retry,
    /// Retry with the work so far in place, on a new base commit if one is given.
    Rework(Option<Rebased>),
    /// Retry a delivered task with its changes, if it has any, in place.
    RequestChanges,
    /// Let a delivery past the obstacle at which it waits for a person.
    LetThrough,
    /// A lander's `Rework`, which fails the task once it has had `rounds` of them.
    SendBack {
        why: SentBack,
        rounds: u32,
        rebased: Option<Rebased>,
    },
    /// Judge the gate, and freeze the task while its branch is moved.
    BeginLanding(NewLanding),
    /// End the landing of this commit, by what the branch shows.
    EndLanding {
        checked_commit: CommitId,
        is_on_branch: bool,
    },
    Cancel,
    Supersede {
        successor: Option<TaskId>,
    },
    Archive,
    Edit(Box<Edit>),
    /// Comment on lines of the delivery.
    Comment,
    /// Close a queue entry as completed, failed or cancelled. Any agent may do this.
    Settle(State),
}

/// The event that claimed a review.
#[derive(Debug, Clone, PartialEq)]
pub struct ReviewClaim {
    pub id: EventId,
    pub seq: u64,
}

/// A task's work, moved to a new base commit.
#[derive(Debug, Clone, PartialEq)]
pub struct Rebased {
    pub base_commit: CommitId,
    /// `None` if the work changes nothing there.
    pub patch: Option<Patch>,
}

/// The fields of a `Landing` that the lander gives.
#[derive(Debug, Clone, PartialEq)]
pub struct NewLanding {
    pub commit: Option<CommitId>,
    pub tree: String,
    pub checked_commit: CommitId,
    pub checked_tree: String,
    pub lease_ms: i64,
    pub is_let_through: bool,
}

/// A judge's findings for one delivery.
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
    /// The criterion's id as the judge wrote it, such as `AC1`.
    pub criterion: String,
    pub status: Grade,
    pub reason: Option<String>,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    /// The output of the criterion's check.
    pub output: Option<Attached>,
    pub sandbox: Option<Sandbox>,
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
/// A launched agent never gets its attempt back. Otherwise it could release the task and be
/// launched again without limit. Only the agent's own process knows that it was launched, so the
/// client calls this rule.
pub fn release_counts(has_failed: bool, is_launched: bool) -> bool {
    has_failed || is_launched
}
