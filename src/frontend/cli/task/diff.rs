//! `task diff`.

use std::io::{self, IsTerminal};

use serde_json::json;

use super::with::With;
use crate::{
    checkout::patch_files::{PatchFile, current_subdirectory},
    domain::{Content, error::Result},
    engine::ops::task::{Get, TaskRecord},
    frontend::{
        cli::{exit::Exit, input::TaskName, output, pager, session::Session},
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task diff 12 --stat
  batonlog task diff 12 -- src ':!package-lock.json'
  batonlog task diff 12 | git apply --check

A terminal gets colours and a pager: BATONLOG_PAGER, PAGER or less. When stdout is a pipe or a file,
the command writes the patch's exact bytes.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// Only these files, directories or globs; one that begins with :! is left out
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// List the files, with the number of lines added and removed in each
    #[arg(long)]
    stat: bool,
    /// Print to the terminal directly
    #[arg(long)]
    no_pager: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let task = session.read(&Get::now(self.task.name))?.task;
        let mut patch = session.workspace().delivered_patch(&task)?;
        let files =
            PatchFile::choose(PatchFile::all(&patch.0), &self.paths, &current_subdirectory())?;
        if self.stat {
            let reply = With { task, more: json!({"files": files}) };
            return session.show(reply, |With { task, .. }: &With<TaskRecord, _>, text| {
                view::diff::stat(text, &files, usize::MAX);
                text.next_in_shell(&format!("task diff {}", task.number));
            });
        }
        if !self.paths.is_empty() {
            let parts: Vec<_> = files.iter().map(|file| &patch.0[file.bytes.clone()]).collect();
            patch = Content(parts.concat());
        }
        if session.json {
            let more = With { task: patch, more: json!({"files": files}) };
            return session.show_json(With { task, more }.into());
        }
        let shown = match self.no_pager || !io::stdout().is_terminal() {
            true => output::content(&patch.0, view::diff::coloured),
            false => pager::styled(&view::diff::coloured(&String::from_utf8_lossy(&patch.0))),
        };
        output::unless_unread(shown).map(|()| Exit::Done)
    }
}
