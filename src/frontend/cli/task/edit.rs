//! `task edit`.

use crate::{
    domain::{Usd, error::Result},
    engine::ops::task::{Edit, TaskRecord},
    frontend::{
        cli::{exit::Exit, input::TaskName, session::Session},
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task edit 12 --priority 5

The task's holder is told, and its history keeps the old value. The first edit upgrades the log to
format 2, which a batonlog that knows only format 1 can read but cannot write to.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    /// Tasks with a higher priority are claimed first
    #[arg(
        long,
        value_name = "N",
        allow_negative_numbers = true,
        required_unless_present = "budget_usd"
    )]
    priority: Option<i32>,
    /// No run of an agent starts on the task once its runs have cost this many US dollars
    #[arg(long, value_name = "AMOUNT")]
    budget_usd: Option<Usd>,
    /// Act as if you were the requester; the log records the override
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = Edit {
            task: self.task.name,
            priority: self.priority,
            budget_usd: self.budget_usd,
            force: self.force,
        };
        session.show(session.write(&op)?, |task: &TaskRecord, text| {
            if let Some(priority) = op.priority {
                text.line(format!("Task {} now has the priority {priority}.", task.number));
            }
            if let Some(budget) = op.budget_usd {
                text.line(format!("Task {} now has a budget of {budget}.", task.number));
            }
            view::task::next(text, task);
        })
    }
}
