//! `task cancel` and `task archive`, which take several tasks.

use crate::{
    domain::{NextStep, error::Result},
    engine::ops::{
        WriteOp,
        task::{Archive, ArchiveSeveral, Cancel, CancelSeveral, Changed, Decision, Several},
    },
    frontend::{
        cli::{exit::Exit, input::Note, session::Session},
        view::{
            outcome::{Decided, decided},
            preview,
            task::GOAL_COLUMNS,
        },
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Each task's number, its id, or a unique prefix of its id. If one is refused, none is changed
    #[arg(value_name = "TASK", required = true)]
    tasks: Vec<String>,
    #[command(flatten)]
    note: Note,
    /// Act as if you were the requester; the log records the override
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn cancel(self, session: &Session) -> Result<Exit> {
        self.send(session, Cancel, CancelSeveral)
    }

    pub fn archive(self, session: &Session) -> Result<Exit> {
        self.send(session, Archive, ArchiveSeveral)
    }

    fn send<One: Decided, Many: WriteOp<Reply = Changed>>(
        self,
        session: &Session,
        one: fn(Decision) -> One,
        many: fn(Several) -> Many,
    ) -> Result<Exit> {
        let (tasks, note, force) = (self.tasks, self.note.read()?, self.force);
        if let [task] = &tasks[..] {
            let op = one(Decision { task: task.clone(), note, force });
            return session.show(session.write(&op)?, decided::<One>);
        }
        session.show(
            session.write(&many(Several { tasks, note, force }))?,
            |changed: &Changed, text| {
                for task in &changed.tasks {
                    let goal = preview(&task.goal, GOAL_COLUMNS);
                    text.line(format!("{} task {}: {goal}", One::DID, task.number));
                }
                text.next(NextStep::ListTasks);
            },
        )
    }
}
