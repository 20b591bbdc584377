//! `task checkout`.

use std::path::PathBuf;

use serde_json::json;

use super::with::With;
use crate::{
    domain::error::Result,
    engine::ops::task::TaskRecord,
    frontend::{
        cli::{exit::Exit, input::TaskName, session::Session},
        view,
    },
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
        let workspace = session.workspace();
        let task = workspace.task(&self.task.name)?;
        let path = workspace.checkout(&task, self.dir)?.display().to_string();
        session.show(
            With { task, more: json!({"path": path}) },
            |With { task, .. }: &With<TaskRecord, _>, text| {
                view::outcome::checked_out(text, task, &path)
            },
        )
    }
}
