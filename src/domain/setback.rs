//! What keeps a task from landing: an obstacle that it waits at, or the cause of its being sent back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{names::CommitId, string_enum::string_enum, task_field::TaskField, time::Timestamp};

string_enum! {
    /// Why a task waits, although nothing is wrong with the work on it.
    ObstacleKind("an obstacle") {
        ProtectedPath = "protected_path",
        Unchecked = "unchecked",
        BranchFailing = "branch_failing",
        BranchBlocked = "branch_blocked",
        CheckNotRun = "check_not_run",
        ReviewNotGiven = "review_not_given",
        BaseUnavailable = "base_unavailable",
        VendorLimit = "vendor_limit",
        OverBudget = "over_budget",
        Unsigned = "unsigned",
    }
}

string_enum! {
    /// What went wrong at an agent's vendor.
    Trouble("a vendor's trouble") { Limit = "limit", Outage = "outage", SignedOut = "signed_out" }
}

string_enum! {
    /// Why a lander sent a delivery back.
    Cause("a cause of sending a task back") {
        Conflict = "conflict",
        /// One of the task's or the project's checks failed, or set-up did.
        CheckFailed = "check_failed",
        /// A check of the tasks in `with_tasks` failed.
        BrokeOtherTask = "broke_other_task",
        ReviewFailed = "review_failed",
    }
}

/// An obstacle stands until its task next moves, an edit may have removed its cause, or another
/// takes its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    pub reason: ObstacleKind,
    /// The branch's tip when the obstacle was met, or the base commit that is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    /// When it ends by itself, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SentBack {
    pub cause: Cause,
    /// The numbers of the landed tasks that the delivery clashed with, or was checked together with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with_tasks: Vec<u64>,
    /// The same, for the commits that are no task's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with_commits: Vec<CommitId>,
}

impl ObstacleKind {
    /// Whether the requester can let a delivery past it.
    pub fn waits_for_person(self) -> bool {
        matches!(self, Self::ProtectedPath | Self::Unchecked)
    }
}

impl Obstacle {
    pub fn new(reason: ObstacleKind, commit: Option<CommitId>) -> Self {
        Self { reason, commit, trouble: None, until: None }
    }

    pub fn of_vendor(trouble: Trouble, until: Option<Timestamp>) -> Self {
        Self { trouble: Some(trouble), until, ..Self::new(ObstacleKind::VendorLimit, None) }
    }

    /// Whether a reviewer would meet it, if its task has a delivery.
    pub fn holds_up_review(&self) -> bool {
        use ObstacleKind::*;
        matches!(self.reason, ReviewNotGiven | VendorLimit | OverBudget)
    }

    /// Whether this, with its note, says nothing new. A branch can be blocked by one thing after another,
    /// and the other notes differ only in such details as how long a run took.
    pub fn repeats(&self, note: &str, known: &Self, known_summary: &str) -> bool {
        self == known
            && (self.reason != ObstacleKind::BranchBlocked || summary_of(note) == known_summary)
    }

    /// Whether an edit of these fields is sure to leave its cause in place.
    pub fn outlasts_edit_of(&self, fields: &[TaskField]) -> bool {
        use TaskField::*;
        fields.iter().all(|field| match field {
            Priority | MaxAttempts | Tags => true,
            Budget => self.reason != ObstacleKind::OverBudget,
            Goal | Done | Criteria | Addressees | Needs | Reviewers | Lander => false,
        })
    }

    pub fn stands_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

impl SentBack {
    /// The worker could not have known of a task that landed after its base.
    pub fn costs_round(&self) -> bool {
        self.cause != Cause::Conflict || self.with_tasks.is_empty()
    }
}

/// The first paragraph of a note, on one line. The rest of such a note is a command's output.
pub fn summary_of(note: &str) -> String {
    const MOST_BYTES: usize = 2000;
    let first = note.trim().split("\n\n").next().unwrap_or_default();
    first[..first.floor_char_boundary(MOST_BYTES)].replace('\n', " ")
}
