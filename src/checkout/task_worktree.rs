//! Making a worktree of a task's starting tree.

use std::path::PathBuf;

use super::{
    git::Repo,
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        State, TaskStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    engine::ops::task::TaskRecord,
};

impl Workspace<'_> {
    /// Makes the worktree in `dir`, or by default beside this checkout, and returns its path.
    pub fn checkout(&self, task: &TaskRecord, dir: Option<PathBuf>) -> Result<PathBuf> {
        let (start, repo) = (self.required_start(task)?, self.required_repo()?);
        let dir = dir.unwrap_or_else(|| default_path(&repo, task));
        let unusable = |cause| Error::io(format!("use {}", dir.display()), &cause);
        if dir.exists() && dir.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
            let hint = phrase![
                "Work there, or name a new directory: ",
                TaskStep::CheckoutElsewhere.on(task.number),
                "."
            ];
            return Err(Error::new(
                Code::AlreadyExists,
                format!("{} already exists", dir.display()),
                hint,
            ));
        }
        repo.add_worktree(&start, &std::path::absolute(&dir).map_err(unusable)?)
            .map_err(with_task_number(task.number))?;
        if task.state == State::Waiting {
            self.client.warn(
                "the task is still waiting, so this tree lacks the changes of the tasks that it is waiting for",
            );
        }
        for number in start.needs_in_other_repositories(&repo)? {
            self.client.warn(format!("the patch of task {number} is left out: its base commit is not part of this repository"));
        }
        dir.canonicalize().map_err(unusable)
    }

    /// The task's worktree at the default path, if it exists and is not the current checkout.
    pub fn worktree_beside(&self, task: &TaskRecord) -> Result<Option<PathBuf>> {
        let Some(repo) = self.repo()? else { return Ok(None) };
        let dir = default_path(&repo, task);
        Ok((dir != repo.top && dir.join(".git").is_file()).then_some(dir))
    }
}

fn default_path(repo: &Repo, task: &TaskRecord) -> PathBuf {
    repo.top.with_file_name(format!("{}-task-{}", repo.name(), task.number))
}
