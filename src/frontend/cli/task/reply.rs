//! `task reply`.

use crate::{
    domain::{Outcome, error::Result},
    engine::ops::task::{Reply, TaskRecord},
    frontend::{
        cli::{
            exit::Exit,
            input::{Attachments, ClaimOption, TaskName, text_option},
            session::Session,
        },
        view,
    },
};

text_option!(Note, "note", "What to say", required = true);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task reply 12 --status blocked --note 'Which page should it go to?'
  batonlog task reply 12 --note 'The dashboard'
  batonlog task reply 12 --status ready --note-file answer.md --attach profile.svg")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// ready, blocked or failed, from the holder; without it, the reply is a plain message
    #[arg(long)]
    status: Option<Outcome>,
    #[command(flatten)]
    note: Note,
    #[command(flatten)]
    attachments: Attachments,
    #[command(flatten)]
    claim: ClaimOption,
    /// Answer the holder as if you were the requester; the log records the override
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = Reply {
            run: None,
            task: self.task.name,
            claim: self.claim.get()?,
            status: self.status,
            note: self.note.read()?.unwrap_or_default(),
            attachments: self.attachments.read()?,
            force: self.force,
        };
        session.show(session.write(&op)?, |task: &TaskRecord, text| {
            view::outcome::replied(text, task, self.status.is_some())
        })
    }
}
