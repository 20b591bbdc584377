//! `task retry`.

use super::requester::Decision;
use crate::{
    domain::error::Result,
    engine::ops::task::{self, Retry, Rework},
    frontend::{
        cli::{exit::Exit, session::Session},
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task retry 12 --note 'The flaky test is fixed now'
  batonlog task retry 12 --keep --note 'Good, but it needs a test'
  batonlog task retry 12 --rebase

The task gets all its attempts and rounds again. Without --keep or --rebase, it starts from nothing.")]
pub struct Args {
    #[command(flatten)]
    decision: Decision,
    /// Start the next attempt with the delivered changes in place
    #[arg(long)]
    keep: bool,
    /// Like --keep, on the branch's newest commit; what does not merge is marked for the worker to resolve
    #[arg(long)]
    rebase: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (caller, decision) = (session.caller()?, self.decision.request()?);
        let rework = |task::Decision { task, note, force }| Rework {
            task,
            note,
            force,
            delivery: None,
            rebased: None,
        };
        let answer = match (self.rebase, self.keep) {
            (true, _) => session.workspace().retry_on_tip(caller, rework(decision))?,
            (false, true) => session.client.write(&caller, &rework(decision))?,
            (false, false) => session.client.write(&caller, &Retry(decision))?,
        };
        session.show(answer, view::outcome::decided::<Retry>)
    }
}
