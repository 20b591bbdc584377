//! Running an attempt in its own worktree, which is removed once the log holds its changes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{attempt::Attempt, changes::AgentDir, launcher::Launcher, report::LaunchReport};
use crate::{
    checkout::git::{Repo, StartTree},
    domain::{
        EventId,
        error::{Code, Error, Result},
    },
    engine::ops::task::{Get, TaskRecord},
    process::interrupt,
};

/// A repository, and the directory that its tasks' worktrees are made in.
pub struct Worktrees {
    pub repo: Repo,
    dir: PathBuf,
}

impl Worktrees {
    pub fn new(repo: Repo, dir: &Path) -> Result<Self> {
        let made = fs::create_dir_all(dir).and_then(|()| dir.canonicalize());
        let dir = made
            .map_err(|cause| Error::io(format!("keep worktrees in {}", dir.display()), &cause))?;
        Ok(Self { repo, dir })
    }

    /// The starting tree for a task's worktree. A task with no repository gets `HEAD`, so that the
    /// agent can read the code.
    pub(super) fn start_of(&self, launcher: &Launcher, task: &TaskRecord) -> Result<StartTree> {
        if let Some(start) = launcher.workspace(&self.repo.top).start_of(task)? {
            return Ok(start);
        }
        self.repo.head()?.map(StartTree::at).ok_or_else(|| {
            let message = format!("the repository at {} has no commit", self.repo.top.display());
            Error::new(Code::BaseMissing, message, "Commit something there.")
        })
    }

    /// Runs the agent, in a new worktree, on a task that is already claimed.
    pub fn attempt(
        &self,
        launcher: &Launcher,
        number: u64,
        claim: EventId,
    ) -> Result<LaunchReport> {
        let _defer_signals = interrupt::defer();
        let brief = launcher.client.get(&Get::now(number.to_string()))?;
        let unique = claim.get(claim.len().saturating_sub(6)..).unwrap_or_default().to_lowercase();
        let dir = self.dir.join(format!("{}-task-{number}-{unique}", self.repo.name()));
        let place = AgentDir { path: &dir, is_disposable: true };
        let report = Attempt::new(launcher, brief, claim).run(place, |task| {
            let start = self.start_of(launcher, task)?;
            self.repo.add_worktree(&start, &dir).map(|()| Some(start))
        });
        let is_safe_to_remove = match &report {
            Ok(report) => report.run.as_ref().is_some_and(|run| run.changes_in_log),
            Err(error) => error.code == Code::RunnerMissing,
        };
        if is_safe_to_remove {
            if let Err(error) = self.repo.remove_worktree(&dir) {
                launcher.client.warn(error.to_string());
            }
        } else if dir.exists() {
            launcher.client.warn(format!(
                "the worktree {} is kept, since it may hold changes that the log does not",
                dir.display()
            ));
        }
        report
    }
}
