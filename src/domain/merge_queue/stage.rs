//! Which tasks are in a merge queue, and where each stands there.

use crate::domain::{
    criteria::Standing,
    findings::KeptFindings,
    landing::Landing,
    names::{Agent, Name},
    string_enum::string_enum,
    task::{State, Task},
};

string_enum! {
    /// Where a ready task stands in the merge queue.
    Stage("a stage of the merge queue") {
        /// A lander is moving the branch, or was when it stopped.
        Landing = "landing",
        FailedReview = "failed_review",
        /// A check has failed, and the criteria without a command have passed.
        FailingCheck = "failing_check",
        /// A check has failed, and a criterion without a command still needs a verdict.
        FailingCheckUnreviewed = "failing_check_unreviewed",
        AwaitingReview = "awaiting_review",
        /// Only the checks stand between it and the branch.
        Reviewed = "reviewed",
    }
}

impl Task {
    /// The landing that keeps the task as it is until a lander has settled it.
    pub fn frozen_by(&self) -> Option<&Landing> {
        self.landing
            .as_ref()
            .filter(|landing| self.state == State::Ready && landing.lease.is_some())
    }

    /// Whether `agent` may land it on `branch`. An answer in words needs no branch.
    pub fn is_in_queue_of(&self, agent: &Agent, branch: &Name) -> bool {
        let is_for_branch = match self.base_commit {
            Some(_) => self.branch.as_ref() == Some(branch),
            None => self.patch.is_none(),
        };
        is_for_branch && (self.requester == *agent || self.is_lander(agent))
    }
}

impl Stage {
    pub fn of(task: &Task, findings: &KeptFindings) -> Self {
        let opinions = || findings.criteria(task).filter(|it| !it.is_check).map(|it| it.standing());
        let is_reviewed = opinions().all(|standing| standing == Standing::Passing);
        match (findings.criteria(task).any(|it| it.is_failing_check()), is_reviewed) {
            _ if task.frozen_by().is_some() => Self::Landing,
            _ if opinions().any(|standing| standing == Standing::Failing) => Self::FailedReview,
            (true, true) => Self::FailingCheck,
            (true, false) => Self::FailingCheckUnreviewed,
            (false, true) => Self::Reviewed,
            (false, false) => Self::AwaitingReview,
        }
    }
}

/// Why nothing vouches for a delivery, if nothing does. Such a one waits for a person.
///
/// A delivery with no patch passes every check that its branch passes, so only a verdict can show
/// that its task is done.
pub fn why_unchecked(
    checks: usize,
    opinions: usize,
    lacks_patch: bool,
    drops_kept_changes: bool,
) -> Option<&'static str> {
    match (checks, opinions) {
        _ if drops_kept_changes => Some(
            "It was answered without a patch, so landing it would drop the changes that it has kept.",
        ),
        (0, 0) => Some("It has neither a check nor a criterion, so nothing shows that it is done."),
        (_, 0) if lacks_patch => {
            Some("It was answered without a patch, and no reviewer has passed that answer.")
        }
        _ => None,
    }
}
