//! `task accept`, `reject`, `retry`, `cancel` and `archive`.

use super::verdict::Pin;
use crate::{
    cli::{
        Exit,
        input::{Note, TaskName},
        session::Session,
    },
    error::Result,
    ops::{
        Caller, WriteOp,
        task::{self, TaskRecord},
    },
    view,
};

#[derive(clap::Args)]
pub struct Decision {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    note: Note,
    /// Act in the requester's place, or past unmet criteria or needs; the log records it
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Judgement {
    #[command(flatten)]
    decision: Decision,
    #[command(flatten)]
    delivery: Pin,
}

impl Decision {
    pub fn retry(self, session: &Session) -> Result<Exit> {
        send(session, &session.caller()?, &task::Retry(self.request()?), "Reopened")
    }

    pub fn cancel(self, session: &Session) -> Result<Exit> {
        send(session, &session.caller()?, &task::Cancel(self.request()?), "Cancelled")
    }

    pub fn archive(self, session: &Session) -> Result<Exit> {
        send(session, &session.caller()?, &task::Archive(self.request()?), "Archived")
    }

    fn request(self) -> Result<task::Decision> {
        Ok(task::Decision { note: self.note.read()?, task: self.task.name, force: self.force })
    }
}

impl Judgement {
    pub fn accept(self, session: &Session) -> Result<Exit> {
        let (caller, judgement) = self.request(session)?;
        send(session, &caller, &task::Accept(judgement), "Accepted")
    }

    pub fn reject(self, session: &Session) -> Result<Exit> {
        let (caller, judgement) = self.request(session)?;
        send(session, &caller, &task::Reject(judgement), "Rejected the delivery to")
    }

    pub fn request(self, session: &Session) -> Result<(Caller, task::Judgement)> {
        let mut caller = session.caller()?;
        let delivery = self.delivery.resolve(session, &self.decision.task.name, &mut caller)?;
        Ok((caller, task::Judgement { decision: self.decision.request()?, delivery }))
    }
}

fn send(
    session: &Session,
    caller: &Caller,
    op: &impl WriteOp<Reply = TaskRecord>,
    what: &str,
) -> Result<Exit> {
    session.show(session.client.write(caller, op)?, |task: &TaskRecord, text| {
        view::task::moved(text, task, what)
    })
}
