//! The changes that an agent made to the files in its directory.

use std::{path::Path, time::SystemTime};

use super::launcher::Launcher;
use crate::{
    checkout::git::{self, CaptureOptions, Captured, Choices, LeftOut, Remarks, Repo, StartTree},
    domain::{
        error::{Code, Error, Result},
        hash,
    },
    engine::ops::task::TaskRecord,
};

/// The name of the attachment that holds the changes of an unfinished attempt.
pub const PARTIAL_PATCH: &str = "partial.patch";
/// The name that the log gives to the changes that the next attempt starts with.
pub const KEPT_PATCH: &str = "kept.patch";

/// The directory that an agent works in.
#[derive(Clone, Copy)]
pub struct AgentDir<'a> {
    pub path: &'a Path,
    /// Whether it is a worktree that was made for one attempt, and is removed afterwards.
    pub is_disposable: bool,
}

/// How the agent's directory differs from the starting tree.
pub struct AgentChanges {
    pub patch: AgentPatch,
    pub left_out: Vec<LeftOut>,
    /// Sentences about what may be the agent's work, and is not in the patch.
    pub missing_work: Vec<String>,
    /// Whether the directory is as the agent found it, with any kept changes.
    pub is_untouched: bool,
}

pub enum AgentPatch {
    /// There is no starting tree to compare the directory with.
    Unexamined,
    Unchanged,
    Changed(Captured),
    /// No patch could be made, for this reason.
    Uncaptured(Error),
}

impl AgentChanges {
    /// `task` is `None` for a launch that has no log. The agent was started at `started_at`.
    pub fn capture(
        launcher: &Launcher,
        task: Option<&TaskRecord>,
        dir: AgentDir,
        start: Option<&StartTree>,
        started_at: SystemTime,
    ) -> Self {
        let (workspace, mut remarks) = (launcher.workspace(dir.path), Remarks::default());
        let captured = start.map(|start| {
            let repo = own_checkout(workspace.repo()?, dir)?;
            workspace.with_capture_options(task, &Choices::default(), |options| {
                let claimed_at = options.claimed_at.or(Some(started_at));
                let is_disposable = dir.is_disposable;
                let options =
                    CaptureOptions { claimed_at, is_launched: true, is_disposable, ..options };
                git::capture(&repo, start, &options, &mut remarks)
            })
        });
        let missing_work = remarks.missing_work();
        let patch = match captured {
            None => AgentPatch::Unexamined,
            Some(Ok(captured)) => AgentPatch::Changed(captured),
            Some(Err(error)) if error.code == Code::EmptyPatch && missing_work.is_empty() => {
                AgentPatch::Unchanged
            }
            Some(Err(error)) => AgentPatch::Uncaptured(error),
        };
        launcher.client.warn_all(remarks.warnings());
        let kept = task.and_then(|task| task.progress.kept.as_ref()).map(|kept| &kept.fact.patch);
        let is_untouched = match (&patch, kept) {
            (AgentPatch::Changed(captured), Some(kept)) => {
                (kept.tree.is_some() && kept.tree == captured.tree)
                    || kept.sha256 == hash::sha256(&captured.patch)
            }
            (patch, _) => matches!(patch, AgentPatch::Unchanged | AgentPatch::Unexamined),
        };
        Self { patch, left_out: remarks.left_out(), missing_work, is_untouched }
    }

    /// For a run whose changes are thrown away.
    pub fn unexamined() -> Self {
        let (left_out, missing_work) = Default::default();
        Self { patch: AgentPatch::Unexamined, left_out, missing_work, is_untouched: true }
    }

    pub fn captured(&self) -> Option<&Captured> {
        if let AgentPatch::Changed(captured) = &self.patch { Some(captured) } else { None }
    }
}

/// If the agent has removed its worktree's `.git`, git finds any repository around the worktree, and
/// that one's changes are not the agent's.
fn own_checkout(found: Option<Repo>, dir: AgentDir) -> Result<Repo> {
    let is_own = |repo: &Repo| !dir.is_disposable || repo.top == dir.path && repo.is_linked();
    found.filter(is_own).ok_or_else(|| {
        let message =
            format!("{} is no longer a checkout of the task's repository", dir.path.display());
        Error::new(Code::NotACheckout, message, "Copy its files into one, and submit from there.")
    })
}
