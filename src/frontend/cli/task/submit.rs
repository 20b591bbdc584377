//! `task submit`.

use std::path::PathBuf;

use crate::{
    domain::{Content, error::Result},
    engine::ops::task::{Submit, TaskRecord},
    frontend::{
        cli::{
            exit::Exit,
            input::{self, ClaimOption, Note, TaskName},
            session::Session,
        },
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task submit 12 --note 'The redirect now keeps the query string'
  batonlog task submit 12 --patch-file fix.patch

The patch has every difference from the task's starting tree: commits, edits, and new files that are
not ignored. The checkout is not changed.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    note: Note,
    /// Send this diff instead, or stdin if it is -
    #[arg(long, value_name = "FILE")]
    patch_file: Option<PathBuf>,
    #[command(flatten)]
    claim: ClaimOption,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (caller, note, claim) = (session.caller()?, self.note.read()?, self.claim.get()?);
        let given =
            self.patch_file.map(|path| input::artifact("--patch-file", &path)).transpose()?;
        let op = Submit {
            task: self.task.name,
            claim,
            note,
            patch: Content::default(),
            tree: None,
            attachments: Vec::new(),
        };
        let (answer, changes) = session.workspace().submit(caller, op, given)?;
        session
            .show(answer, |task: &TaskRecord, text| view::outcome::submitted(text, task, &changes))
    }
}
