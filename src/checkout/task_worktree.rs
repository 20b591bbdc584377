//! Making a worktree of a task's starting tree.

use std::path::{Path, PathBuf};

use super::{
    git::{Applied, Repo, StartTree},
    scripts::ScriptOptions,
    workspace::{Workspace, with_task_number},
    worktrees::AgentWorktree,
};
use crate::{
    domain::{
        State, TaskStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    engine::ops::task::TaskRecord,
    process::interrupt,
    system::{RealPath, shell_word},
};

/// How many default paths a task has, for when the first ones hold the remains of worktrees.
const DEFAULT_PATHS: usize = 100;

impl Workspace<'_> {
    /// Makes the worktree in `dir`, or by default beside this checkout. Returns its path, and whether
    /// it is set up. If set-up fails, the worktree stays, and a warning says why.
    pub fn checkout(
        &self,
        task: &TaskRecord,
        dir: Option<PathBuf>,
        options: &ScriptOptions,
    ) -> Result<(PathBuf, bool)> {
        let (start, repo) = (self.required_start(task)?, self.required_repo()?);
        let dir = dir.unwrap_or_else(|| default_path(&repo, task, ""));
        self.add_worktree(task, (repo, start), dir, options)
    }

    /// Like `checkout`, with the delivered patch committed on top of the starting tree.
    pub fn checkout_delivered(
        &self,
        task: &TaskRecord,
        dir: Option<PathBuf>,
        options: &ScriptOptions,
    ) -> Result<(PathBuf, bool)> {
        let (patch, repo) = (self.delivered_patch(task)?.0, self.required_repo()?);
        let base = task.patch.as_ref().and_then(|patch| patch.base_commit.as_ref());
        let mut start =
            self.start_of_patch(task, base)?.map_or_else(|| self.required_start(task), Ok)?;
        start.applied.push(Applied {
            number: task.number,
            project: task.project.clone(),
            base: None,
            commit: None,
            patch,
            builds_on: (0..start.applied.len()).collect(),
        });
        let dir = dir.unwrap_or_else(|| default_path(&repo, task, "-delivered"));
        if Repo::is_usable_worktree(&dir) {
            let path = shell_word(&dir.to_string_lossy());
            return Err(Error::new(
                Code::AlreadyExists,
                format!("{} already exists, and may hold an earlier delivery", dir.display()),
                format!("Remove it with `git worktree remove {path}`, or name a new directory."),
            ));
        }
        self.add_worktree(task, (repo, start), dir, options)
    }

    fn add_worktree(
        &self,
        task: &TaskRecord,
        (repo, start): (Repo, StartTree),
        dir: PathBuf,
        options: &ScriptOptions,
    ) -> Result<(PathBuf, bool)> {
        let runner = self.script_runner(Some(&repo), options)?;
        let unusable = |cause| Error::io(format!("use {}", dir.display()), &cause);
        if !is_free(&dir) {
            let hint = phrase![
                if Repo::is_usable_worktree(&dir) { "Work there, or name" } else { "Name" },
                " a new directory: ",
                TaskStep::CheckoutElsewhere.on(task.number),
                "."
            ];
            return Err(Error::new(
                Code::AlreadyExists,
                format!("{} already exists", dir.display()),
                hint,
            ));
        }
        let absolute = std::path::absolute(&dir).map_err(unusable)?;
        let left_behind = repo.last_commit_of_deleted_worktree(&absolute)?;
        let made = AgentWorktree::at(&repo, absolute).make(self, &start, &runner);
        let set_up = made.map_err(with_task_number(task.number))?;
        interrupt::check()?;
        self.put_kept_changes(task, &dir, true)?;
        if let Err(error) = &set_up {
            let (why, hint) = (error.to_string(), &error.hint);
            let why = why.split_whitespace().collect::<Vec<_>>().join(" ");
            self.client.warn(format!("the worktree is not set up: {why}. {hint}"));
        }
        if let Some(commit) = left_behind {
            self.client.warn(format!(
                "an earlier worktree here was deleted, and no branch has its commits. \
                 `git merge {commit}` brings them into this one"
            ));
        }
        if task.state == State::Waiting {
            self.client.warn(
                "the task is still waiting, so this tree lacks the changes of the tasks that it is waiting for",
            );
        }
        for number in start.needs_in_other_repositories(&repo)? {
            self.client.warn(format!("the patch of task {number} is left out: its base commit is not part of this repository"));
        }
        Ok((dir.real_path().map_err(unusable)?, set_up.is_ok()))
    }

    /// The task's worktree at the default path, if it exists and is not the current checkout.
    pub fn worktree_beside(&self, task: &TaskRecord) -> Result<Option<PathBuf>> {
        let Some(repo) = self.repo()? else { return Ok(None) };
        let dir = default_path(&repo, task, "");
        Ok((dir != repo.top && Repo::is_usable_worktree(&dir)).then_some(dir))
    }
}

/// The first of the task's default paths that is free or holds a worktree. The remains of a broken
/// worktree are passed over and left alone, since they may hold work.
fn default_path(repo: &Repo, task: &TaskRecord, suffix: &str) -> PathBuf {
    let name = format!("{}-task-{}{suffix}", repo.name(), task.number);
    let first = repo.top.with_file_name(&name);
    let others =
        (2..=DEFAULT_PATHS).map(|number| repo.top.with_file_name(format!("{name}-{number}")));
    let mut paths = [first.clone()].into_iter().chain(others);
    paths.find(|dir| is_free(dir) || Repo::is_usable_worktree(dir)).unwrap_or(first)
}

fn is_free(dir: &Path) -> bool {
    dir.symlink_metadata().is_err()
        || dir.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
