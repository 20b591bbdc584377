//! `task diff`.

use super::With;
use crate::{
    cli::{
        Exit,
        input::TaskName,
        output,
        session::Session,
        view::{self, BAD, BOLD, BUSY, GOOD, PLAIN},
    },
    domain::{Content, Patch, hash},
    error::{Code, Error, Result},
    ops::{
        artifact,
        task::{Get, TaskRecord},
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task diff 12
  batonlog task diff 12 | git apply --stat

Into a pipe or a file, it writes the patch's exact bytes.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let task = session.read(&Get::now(self.task.name))?.task;
        let patch = delivered_patch(session, &task)?;
        if session.json {
            return session.show_json(With { task, more: patch }.into());
        }
        output::unless_unread(output::content(&patch.0, coloured)).map(|()| Exit::Done)
    }
}

/// The bytes of the task's patch, checked against the digest that was delivered.
pub fn delivered_patch(session: &Session, task: &TaskRecord) -> Result<Content> {
    let number = task.number;
    let patch = task.patch.as_ref().ok_or_else(|| {
        let message = format!("task {number} is {} and has no patch", task.state);
        Error::new(
            Code::NoPatch,
            message,
            format!("See what has been said with `batonlog task get {number}`."),
        )
    })?;
    patch_bytes(session, number, patch)
}

pub fn patch_bytes(session: &Session, number: u64, patch: &Patch) -> Result<Content> {
    let content = session.read(&artifact::Get { artifact_id: patch.artifact_id.clone() })?.content;
    if hash::sha256(&content.0) != patch.sha256 {
        return Err(Error::damaged(format!(
            "the patch of task {number} is not the one that was delivered"
        )));
    }
    Ok(content)
}

fn coloured(patch: &str) -> String {
    let line = |line: &str| {
        let style = match line.as_bytes() {
            _ if line.starts_with("diff ") => BOLD,
            [b'@', b'@', ..] => BUSY,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            _ => PLAIN,
        };
        format!("{style}{}{style:#}\n", view::indented(line, "").trim_end_matches('\n'))
    };
    patch.split_terminator('\n').map(line).collect()
}
