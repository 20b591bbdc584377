//! Naming the tasks and commits that a branch has gained since a delivery's base.

use super::{git::Repo, workspace::Workspace};
use crate::{
    domain::{CommitId, error::Result},
    engine::ops::task::TaskRecord,
};

const MOST_COMMITS: usize = 10;

/// Newest first.
#[derive(Default)]
pub struct Clash {
    /// Each task's number and commit.
    pub tasks: Vec<(u64, CommitId)>,
    /// The commits that are no task's.
    pub commits: Vec<CommitId>,
}

impl Workspace<'_> {
    /// What `tip` has that the task's delivery did not start from. If there are `paths`, only what
    /// changed them.
    pub fn clash(
        &self,
        repo: &Repo,
        task: &TaskRecord,
        tip: &CommitId,
        paths: &[String],
    ) -> Result<Clash> {
        let later_base = task.patch.as_ref().and_then(|patch| patch.base_commit.as_ref());
        let bases: Vec<_> = task.base_commit.iter().chain(later_base).collect();
        let mut clash = Clash::default();
        if bases.is_empty() {
            return Ok(clash);
        }
        for commit in repo.commits_since(&bases, tip, paths, MOST_COMMITS)? {
            // A trailer may name a task of another log, or have been copied from another commit.
            let named = (!commit.task.is_empty()).then(|| self.task(&commit.task));
            match named {
                Some(Ok(other)) if other.progress.applied_commit.as_ref() == Some(&commit.id) => {
                    clash.tasks.push((other.number, commit.id));
                }
                Some(Err(fault)) if fault.is_fault() => return Err(fault),
                _ => clash.commits.push(commit.id),
            }
        }
        Ok(clash)
    }
}

impl Clash {
    /// Such as "task 3 (commit 1a2b3c4d5e6f) and commit 0f1e2d3c4b5a". `None` if there is nothing.
    pub fn in_words(&self) -> Option<String> {
        let tasks =
            self.tasks.iter().map(|(number, id)| format!("task {number} (commit {id:.12})"));
        let mut all: Vec<_> =
            tasks.chain(self.commits.iter().map(|id| format!("commit {id:.12}"))).collect();
        let last = all.pop()?;
        Some(if all.is_empty() { last } else { format!("{} and {last}", all.join(", ")) })
    }
}
