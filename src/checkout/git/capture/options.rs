//! What a capture must know besides the checkout and the starting tree.

use std::time::SystemTime;

use super::selection::Choices;
use crate::domain::{CommitId, Credentials, error::Result};

pub struct CaptureOptions<'a> {
    pub choices: &'a Choices,
    /// The branch that the task is for.
    pub branch: Option<&'a str>,
    /// The tree that the task's kept changes give. batonlog has staged those, and not the worker.
    pub kept_tree: Option<&'a str>,
    pub requested_at: SystemTime,
    /// `None` if the delivery will itself be the claim.
    pub claimed_at: Option<SystemTime>,
    pub credentials: Credentials,
    /// Whether the log records that applying the task with this id made this commit.
    pub is_applied: &'a dyn Fn(&str, &CommitId) -> Result<bool>,
    /// Whether batonlog launched the agent.
    pub is_launched: bool,
    /// Whether the checkout is a worktree that was made for this attempt, and is about to be
    /// removed. All that it holds is then the agent's.
    pub is_disposable: bool,
}

impl CaptureOptions<'_> {
    /// A file that was last changed before this is not the worker's doing.
    pub(super) fn work_began_at(&self) -> SystemTime {
        self.claimed_at.unwrap_or(self.requested_at)
    }
}
