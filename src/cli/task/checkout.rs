//! `task checkout`.

use std::path::PathBuf;

use serde_json::json;

use super::{With, naming, required_start};
use crate::{
    cli::{Exit, input::TaskName, session::Session, view},
    domain::{State, shell_word},
    error::{Code, Error, Result},
    git::Repo,
    ops::task::{Get, TaskRecord},
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task checkout 12 ../shop-login

Run it in any checkout of the task's repository. Remove the worktree with `git worktree remove`.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// Where to put the worktree [default: REPOSITORY-task-NUMBER, beside this checkout]
    dir: Option<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let task = session.read(&Get::now(self.task.name))?.task;
        let (start, repo) = (required_start(session, &task)?, Repo::required()?);
        let dir = self.dir.unwrap_or_else(|| {
            repo.top.with_file_name(format!("{}-task-{}", repo.name(), task.number))
        });
        let unusable = |cause| Error::io(format!("use {}", dir.display()), &cause);
        if dir.exists() && dir.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
            let hint = format!(
                "Work there, or name a new directory: `batonlog task checkout {} DIR`.",
                task.number
            );
            return Err(Error::new(
                Code::AlreadyExists,
                format!("{} already exists", dir.display()),
                hint,
            ));
        }
        repo.add_worktree(&start, &std::path::absolute(&dir).map_err(unusable)?)
            .map_err(naming(task.number))?;
        if task.state == State::Waiting {
            session.warn(
                "the task is still waiting, so this tree lacks what its unmet needs will bring",
            );
        }
        for number in start.elsewhere(&repo)? {
            session.warn(format!("the patch of task {number} is left out: its base commit is no part of this repository"));
        }
        let path = dir.canonicalize().map_err(unusable)?.display().to_string();
        session.show(
            With { task, more: json!({"path": path}) },
            |With { task, .. }: &With<TaskRecord, _>, text| {
                text.line(format!(
                    "Checked out the starting tree of task {} in {path}",
                    task.number
                ));
                text.line(format!("Go there with: cd {}", shell_word(&path)));
                view::task::next(text, task);
            },
        )
    }
}
