//! `task accept` and `task reject`, and the options of the requester's verbs.

use super::verdict::DeliveryOption;
use crate::{
    domain::error::Result,
    engine::ops::{Caller, task},
    frontend::{
        cli::{
            exit::Exit,
            input::{Note, TaskName},
            session::Session,
        },
        view::outcome::{Decided, decided},
    },
};

#[derive(clap::Args)]
pub struct Decision {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    note: Note,
    /// Act as if you were the requester, or ignore unmet criteria or dependencies; the log records the override
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Judgement {
    #[command(flatten)]
    decision: Decision,
    #[command(flatten)]
    delivery: DeliveryOption,
}

impl Decision {
    pub fn request(self) -> Result<task::Decision> {
        Ok(task::Decision { note: self.note.read()?, task: self.task.name, force: self.force })
    }
}

impl Judgement {
    pub fn accept(self, session: &Session) -> Result<Exit> {
        let (caller, judgement) = self.request(session)?;
        send(session, &caller, &task::Accept(judgement))
    }

    pub fn reject(self, session: &Session) -> Result<Exit> {
        let (caller, judgement) = self.request(session)?;
        send(session, &caller, &task::Reject(judgement))
    }

    pub fn request(self, session: &Session) -> Result<(Caller, task::Judgement)> {
        let mut caller = session.caller()?;
        let delivery = self.delivery.resolve(session, &self.decision.task.name, &mut caller)?;
        Ok((caller, task::Judgement { decision: self.decision.request()?, delivery }))
    }
}

fn send<O: Decided>(session: &Session, caller: &Caller, op: &O) -> Result<Exit> {
    session.show(session.client.write(caller, op)?, decided::<O>)
}
