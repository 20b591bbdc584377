//! `task accept`, `reject`, `retry`, `cancel` and `archive`.

use crate::{
    cli::{
        Exit,
        input::{Note, TaskName},
        session::Session,
        view,
    },
    domain::EventId,
    error::Result,
    ops::{
        Caller, WriteOp,
        task::{self, TaskRecord},
    },
};

#[derive(clap::Args)]
pub struct Decision {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    note: Note,
    /// Act in the requester's place; the log records it
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Judgement {
    #[command(flatten)]
    decision: Decision,
    /// The delivery that you looked at; refused if a newer one has arrived [default: the latest]
    #[arg(long, value_name = "EVENT")]
    delivery: Option<EventId>,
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

    /// Pins the delivery first: reading a note from stdin can take any time.
    pub fn request(self, session: &Session) -> Result<(Caller, task::Judgement)> {
        let (mut caller, mut delivery) = (session.caller()?, self.delivery);
        if delivery.is_none() {
            caller.inferred.push("delivery");
            delivery =
                session.read(&task::Get { task: self.decision.task.name.clone() })?.task.delivery;
        }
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
