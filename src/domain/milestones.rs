//! How far a task has come on its way to the branch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    criteria::Standing,
    findings::KeptFindings,
    string_enum::string_enum,
    task::{State, Task},
};

string_enum! {
    Mark("the standing of a milestone") {
        Pending = "pending",
        Active = "active",
        Passed = "passed",
        Failed = "failed",
        /// The task has nothing of this kind to pass.
        NotNeeded = "not_needed",
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Milestones {
    pub written: Mark,
    pub checked: Mark,
    pub reviewed: Mark,
    pub landed: Mark,
}

/// What is being done to a delivery now.
#[derive(Clone, Copy)]
pub struct Activity {
    pub is_being_checked: bool,
    pub is_being_reviewed: bool,
}

impl Milestones {
    pub fn of(task: &Task, findings: &KeptFindings, activity: Activity) -> Self {
        let judged = |of_checks: bool, is_active: bool| {
            let standings = || {
                findings
                    .criteria(task)
                    .filter(|it| it.is_check == of_checks)
                    .map(|it| it.standing())
            };
            if is_active && task.state == State::Ready {
                Mark::Active
            } else if standings().next().is_none() {
                Mark::NotNeeded
            } else if standings().any(|it| it == Standing::Failing) {
                Mark::Failed
            } else if standings().all(|it| it == Standing::Passing) {
                Mark::Passed
            } else {
                Mark::Pending
            }
        };
        let written = match task.state {
            State::Ready | State::Applied | State::Completed => Mark::Passed,
            State::Claimed => Mark::Active,
            State::Failed if task.delivery.is_some() => Mark::Passed,
            State::Failed => Mark::Failed,
            State::Waiting
            | State::Open
            | State::Blocked
            | State::Cancelled
            | State::Superseded => Mark::Pending,
        };
        let landed = match (task.state.is_done(), task.frozen_by()) {
            (true, _) => Mark::Passed,
            (false, Some(_)) => Mark::Active,
            (false, None) if task.state == State::Failed && written == Mark::Passed => Mark::Failed,
            (false, None) => Mark::Pending,
        };
        // A lander has checked the tree that it lands, whatever the criteria say of the delivered one.
        let checked = match judged(true, activity.is_being_checked) {
            Mark::Active | Mark::Pending if task.frozen_by().is_some() => Mark::Passed,
            mark @ (Mark::Pending
            | Mark::Active
            | Mark::Passed
            | Mark::Failed
            | Mark::NotNeeded) => mark,
        };
        Self { written, checked, reviewed: judged(false, activity.is_being_reviewed), landed }
    }
}
