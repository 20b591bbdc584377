//! `batonlog redact`.

use super::{exit::Exit, input::text_option, session::Session};
use crate::{
    domain::{Name, error::Result},
    engine::ops::{
        Mode,
        redact::{Redact, Redaction},
    },
    frontend::view,
    process::interrupt,
};

text_option!(Note, "note", "The reason, which stays in the log", required = true);

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog redact evt_01JQ3V8Z6K4T9W2X5Y7B1C0DEF --note 'An API key was pasted'

This cannot be undone. Earlier exports and backups still hold the content, so change a leaked secret too.")]
pub struct Args {
    /// The id of an event, whose body, metadata and artifacts are erased; or of one artifact
    id: Name,
    #[command(flatten)]
    note: Note,
    /// Leave the event's artifacts, such as its patch, as they are
    #[arg(long)]
    keep_artifacts: bool,
    /// Erase what another agent wrote; the log records the override
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = Redact {
            id: self.id,
            note: self.note.read()?.unwrap_or_default(),
            keep_artifacts: self.keep_artifacts,
            force: self.force,
        };
        session.bar.busy("Rewriting the store");
        // Stopping half way would leave the content in the store's files. A second signal still does.
        let _finish_first = interrupt::defer();
        let answer = session.write(&op).inspect_err(|_| {
            // A hub may have recorded the redaction even though it failed to rewrite the store. If so,
            // update this machine's copies of results now.
            let earlier = session
                .caller()
                .and_then(|caller| session.client.write(&caller.in_mode(Mode::DryRun), &op));
            let _ = earlier
                .and_then(|earlier| session.client.refresh_result_files(&earlier.reply.results));
        })?;
        session.client.refresh_result_files(&answer.reply.results)?;
        session.show(answer, |redaction: &Redaction, text| {
            view::event::list(text, std::slice::from_ref(&redaction.event));
            text.line(match session.client.location().directory() {
                Some(_) => "It is gone from every file of this store. Earlier exports and backups still hold it.",
                None => "It is gone from the log. Earlier exports and backups still hold it, and so may its database's own logs and other machines' copies.",
            });
            text.next_in_shell("verify");
        })
    }
}
