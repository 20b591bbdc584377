//! Running an attempt in its own worktree, which is removed or reused once the log holds its changes.

use std::path::{Path, PathBuf};

use super::{attempt::Attempt, changes::AgentDir, launcher::Launcher, report::LaunchReport};
use crate::{
    checkout::{
        git::{Repo, StartTree},
        worktrees::{AgentWorktree, Work, plain_name, root_dir},
    },
    domain::{
        EventId, State,
        error::{Code, Error, Result},
    },
    engine::ops::task::{Get, TaskRecord},
    process::interrupt,
};

/// A repository, and the directory that its tasks' worktrees are made in.
pub struct Worktrees {
    pub repo: Repo,
    pub dir: PathBuf,
    /// Whether a missing base commit is fetched from its branch's remote.
    pub fetches: bool,
}

impl Worktrees {
    pub fn new(repo: Repo, dir: &Path, fetches: bool) -> Result<Self> {
        Ok(Self { repo, dir: root_dir(dir)?, fetches })
    }

    /// The starting tree for a task's worktree. A task with no repository gets `HEAD`, so that the
    /// agent can read the code.
    pub(in crate::fleet) fn start_of(
        &self,
        launcher: &Launcher,
        task: &TaskRecord,
    ) -> Result<StartTree> {
        if let Some(start) = launcher.workspace(&self.repo.top).start_of(task)? {
            return Ok(start);
        }
        self.repo.head()?.map(StartTree::at).ok_or_else(|| {
            let message = format!("the repository at {} has no commit", self.repo.top.display());
            Error::new(Code::BaseMissing, message, "Commit something there.")
        })
    }

    /// Runs the agent, in a worktree of its own, on a task that is already claimed.
    pub fn attempt(
        &self,
        launcher: &Launcher,
        number: u64,
        claim: EventId,
    ) -> Result<LaunchReport> {
        let _defer_signals = interrupt::defer();
        let brief = launcher.client.get(&Get::now(number.to_string()))?;
        let mut worktree = self
            .choose(launcher, number, &claim)
            .inspect_err(|error| launcher.give_back(number, &claim, error))?;
        let (dir, workspace) = (worktree.path.clone(), launcher.workspace(&self.repo.top));
        let place = AgentDir { path: &dir, is_disposable: true };
        let report = Attempt::new(launcher, brief, claim).run(place, |task, options| {
            let (start, runner) =
                (self.start_of(launcher, task)?, workspace.script_runner(None, options)?);
            worktree.make(&workspace, &start, &runner)??;
            workspace.put_kept_changes(task, &dir, true).map(|()| Some(start))
        });
        let is_safe_to_release = match &report {
            Ok(report) => report.run.as_ref().is_some_and(|run| run.changes_in_log),
            Err(error) => error.code == Code::RunnerMissing || !worktree.is_made(),
        };
        if is_safe_to_release {
            let task = report.as_ref().ok().and_then(|report| report.task.as_ref());
            let delivered = task.filter(|it| it.state == State::Ready || it.state.is_final());
            if let Err(error) = worktree.release(delivered.map(Work::of)) {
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

    /// Worktrees are reused only for a project that has a file.
    fn choose(
        &self,
        launcher: &Launcher,
        number: u64,
        claim: &EventId,
    ) -> Result<AgentWorktree<'_>> {
        if launcher.project.file.is_some() {
            return AgentWorktree::reused(&self.repo, &self.dir);
        }
        let unique = claim.get(claim.len().saturating_sub(6)..).unwrap_or_default().to_lowercase();
        let name = format!("{}-task-{number}-{unique}", plain_name(&self.repo.name()));
        Ok(AgentWorktree::at(&self.repo, self.dir.join(name)))
    }
}
