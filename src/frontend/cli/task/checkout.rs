//! `task checkout`.

use std::path::PathBuf;

use serde_json::json;

use super::{verify::Scripts, with::With};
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
Examples:
  batonlog task checkout 12 ../shop-login
  batonlog task checkout 12 --delivered

Run it in any checkout of the task's repository. Remove the worktree with `git worktree remove`.
If the project's set-up fails, it exits 1, and the worktree stays.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// Where to put the worktree [default: REPOSITORY-task-NUMBER, beside this checkout]
    dir: Option<PathBuf>,
    /// Check out what was delivered, to read it or try it. The project's set-up then runs on the
    /// worker's code
    #[arg(long)]
    delivered: bool,
    #[command(flatten)]
    scripts: Scripts,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let workspace = session.workspace();
        let task = workspace.task(&self.task.name)?;
        let (path, is_set_up) = match self.delivered {
            true => workspace.checkout_delivered(&task, self.dir, &self.scripts.options())?,
            false => workspace.checkout(&task, self.dir, &self.scripts.options())?,
        };
        let path = path.display().to_string();
        session.show(
            With { task, more: json!({"path": path}) },
            |With { task, .. }: &With<TaskRecord, _>, text| {
                view::outcome::checked_out(text, task, &path, self.delivered)
            },
        )?;
        Ok(Exit::after_check(is_set_up))
    }
}
