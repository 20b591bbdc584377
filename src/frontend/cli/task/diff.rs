//! `task diff`.

use super::with::With;
use crate::{
    domain::error::Result,
    engine::ops::task::Get,
    frontend::{
        cli::{exit::Exit, input::TaskName, output, session::Session},
        view::{self, BAD, BOLD, BUSY, GOOD, PLAIN},
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task diff 12
  batonlog task diff 12 | git apply --stat

When stdout is a pipe or a file, the command writes the patch's exact bytes.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let task = session.read(&Get::now(self.task.name))?.task;
        let patch = session.workspace().delivered_patch(&task)?;
        if session.json {
            return session.show_json(With { task, more: patch }.into());
        }
        output::unless_unread(output::content(&patch.0, coloured)).map(|()| Exit::Done)
    }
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
