//! `task submit`.

use std::path::PathBuf;

use crate::{
    checkout::{SubmitOptions, git::Choices},
    domain::error::Result,
    engine::ops::task::Submit,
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
  batonlog task submit 12 --dry-run --exclude notes.txt
  batonlog task submit 12 --patch-file fix.patch

The patch has your changes to the task's starting tree: commits, edits, and new files that are not
ignored. Commits that you pulled are left out, and so are old files that look like credentials.
The checkout is not changed.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    note: Note,
    /// Send this diff instead, or stdin if it is -
    #[arg(long, value_name = "FILE")]
    patch_file: Option<PathBuf>,
    /// Leave out this file, directory or git pathspec; may be repeated
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Also send this path, although it is ignored or would be left out or refused; may be repeated
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// Show what would be sent and what would be left out, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    claim: ClaimOption,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (caller, note, claim) = (session.caller()?, self.note.read()?, self.claim.get()?);
        let patch =
            self.patch_file.map(|path| input::artifact("--patch-file", &path)).transpose()?;
        let op = Submit { task: self.task.name, claim, note, ..Submit::default() };
        let choices =
            Choices { exclude: self.exclude, include: self.include, ..Choices::default() };
        let how = SubmitOptions { patch, choices, dry_run: self.dry_run };
        session.show(session.workspace().submit(caller, op, how)?, view::outcome::submitted)
    }
}
