//! What became of a delivery in the merge queue.

use serde::Serialize;

use crate::{
    domain::{CommitId, string_enum},
    engine::ops::task::TaskRecord,
};

/// This is also what `notify` gets.
#[derive(Serialize)]
pub struct Outcome {
    pub outcome: Fate,
    /// The cause of sending it back, or what `task status` gives as the reason for its waiting.
    pub reason: Option<String>,
    /// A few sentences for a person.
    pub text: String,
    /// The task's own commit, if it has landed and changed anything.
    pub commit: Option<CommitId>,
    #[serde(flatten)]
    pub task: TaskRecord,
}

string_enum! {
    Fate("an outcome") {
        Landed = "landed",
        SentBack = "sent_back",
        /// It would have been sent back once too often.
        Failed = "failed",
        /// Its checks pass, but it may not land yet.
        Checked = "checked",
        Waiting = "waiting",
    }
}

impl Outcome {
    pub(super) fn new(outcome: Fate, reason: Option<&str>, text: String, task: TaskRecord) -> Self {
        let commit = task.progress.applied_commit.clone();
        Self { outcome, reason: reason.map(str::to_owned), text, commit, task }
    }
}
