//! `task verdict` and `task validate`.

use serde_json::json;

use super::with::With;
use crate::{
    domain::{EventId, criteria::Grade, error::Result},
    engine::ops::{
        Caller,
        task::{Diagnosed, NewFinding, Status, Verdict},
    },
    frontend::{
        cli::{
            exit::Exit,
            input::{Attachments, Note, TaskName},
            session::Session,
        },
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task verdict 12 --pass AC2 --fail AC3 --note 'The footer is unreadable' --attach dark.png

A verdict from the task's holder is recorded only as evidence. It does not count as a pass.
If the task names reviewers, only their verdicts and the requester's count. A check that has failed
on this delivery cannot be passed here: run it again with task verify.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// A criterion that the delivery meets, such as AC1 (repeatable)
    #[arg(long, value_name = "ID", value_delimiter = ',', required_unless_present_any = ["fail", "unknown"])]
    pass: Vec<String>,
    /// A criterion that the delivery does not meet (repeatable)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    fail: Vec<String>,
    /// A criterion that you could not judge (repeatable)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    unknown: Vec<String>,
    #[command(flatten)]
    note: Note,
    #[command(flatten)]
    attachments: Attachments,
    #[command(flatten)]
    delivery: DeliveryOption,
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task validate 12 && batonlog task apply 12

For a task with no criteria, nothing is proved, so the command exits 1.")]
pub struct Validate {
    #[command(flatten)]
    task: TaskName,
}

#[derive(clap::Args)]
pub struct DeliveryOption {
    /// The delivery that you reviewed; the command is refused if a newer one has arrived [default: the latest]
    #[arg(long, value_name = "EVENT")]
    delivery: Option<EventId>,
}

impl DeliveryOption {
    pub fn resolve(
        self,
        session: &Session,
        task: &str,
        caller: &mut Caller,
    ) -> Result<Option<EventId>> {
        session.workspace().pin_delivery(task, self.delivery, caller)
    }
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut caller = session.caller()?;
        let delivery = self.delivery.resolve(session, &self.task.name, &mut caller)?;
        let given =
            [(self.pass, Grade::Pass), (self.fail, Grade::Fail), (self.unknown, Grade::Unknown)];
        let findings = given
            .into_iter()
            .flat_map(|(ids, grade)| ids.into_iter().map(move |id| NewFinding::new(id, grade)))
            .collect();
        let (note, attachments) = (self.note.read()?, self.attachments.read()?);
        let op = Verdict {
            task: self.task.name,
            delivery,
            tree: None,
            merged: false,
            findings,
            note,
            attachments,
        };
        session.show(session.client.write(&caller, &op)?, view::outcome::judged)
    }
}

impl Validate {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Diagnosed { task, proof, .. } = session.read(&Status { task: self.task.name })?;
        let valid = proof.verdict_overall_status == Some(Grade::Pass);
        let reply = With { task: With { task, more: proof }, more: json!({"valid": valid}) };
        session.show(reply, |reply: &With<With<_, _>, _>, text| {
            view::read::validated(text, &reply.task.task, valid)
        })?;
        Ok(Exit::after_check(valid))
    }
}
