//! A delivery on its way to a branch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    clock::Clock,
    lease::Lease,
    names::{Agent, CommitId},
};

/// A lander's notice that it is about to move a branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Landing {
    pub lander: Agent,
    /// The task's own commit. Null if the task changes nothing on the branch.
    pub commit: Option<CommitId>,
    /// The branch's tree once it has this task, and those before it in the batch.
    pub tree: String,
    /// The commit that the branch is moved to, which has the whole batch.
    pub checked_commit: CommitId,
    /// That commit's tree, on which the checks ran.
    pub checked_tree: String,
    /// Null once the landing has been released. It stays on record, because a slow push can still
    /// arrive after that.
    pub lease: Option<Lease>,
}

impl Landing {
    /// How long the other landers leave it alone.
    pub fn remaining_ms(&self, clock: Clock) -> i64 {
        // No landing is lost or doubled by a lease that ends early.
        self.lease.map_or(0, |lease| lease.running_ms(clock))
    }
}

/// What a lander is checking on a branch. It is a notice for people, and no rule rests on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Checking {
    /// The numbers of the tasks that are merged onto the tip. With none, the lander has stopped checking.
    pub tasks: Vec<u64>,
}
