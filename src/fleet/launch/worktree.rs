//! An attempt in a worktree of its own, which goes once its changes are safe in the log.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{attempt::Attempt, launcher::Launcher, report::LaunchReport};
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

    /// What a task's worktree holds. One with no repository gets `HEAD`, to look at.
    pub(super) fn start_of(&self, launcher: &Launcher, task: &TaskRecord) -> Result<StartTree> {
        if let Some(start) = launcher.workspace(&self.repo.top).start_of(task)? {
            return Ok(start);
        }
        self.repo.head()?.map(StartTree::at).ok_or_else(|| {
            let message = format!("the repository at {} has no commit", self.repo.top.display());
            Error::new(Code::BaseMissing, message, "Commit something there.")
        })
    }

    /// Runs the agent on a task that it has claimed.
    pub fn attempt(
        &self,
        launcher: &Launcher,
        number: u64,
        claim: EventId,
    ) -> Result<LaunchReport> {
        let _tidy = interrupt::defer();
        let brief = launcher.client.get(&Get::now(number.to_string()))?;
        let unique = claim.get(claim.len().saturating_sub(6)..).unwrap_or_default().to_lowercase();
        let dir = self.dir.join(format!("{}-task-{number}-{unique}", self.repo.name()));
        let report = Attempt::new(launcher, brief, claim).run(&dir, |task| {
            let start = self.start_of(launcher, task)?;
            self.repo.add_worktree(&start, &dir).map(|()| Some(start))
        });
        let is_safe = match &report {
            Ok(report) => report.run.as_ref().is_some_and(|run| run.changes_in_log),
            Err(error) => error.code == Code::RunnerMissing,
        };
        match is_safe.then(|| self.repo.remove_worktree(&dir)) {
            Some(Err(error)) => launcher.client.warn(error.to_string()),
            None if dir.exists() => launcher.client.warn(format!(
                "the worktree {} is kept, since it may hold changes that the log does not",
                dir.display()
            )),
            _ => {}
        }
        report
    }
}
