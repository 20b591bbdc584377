//! `task get`, `status`, `history`, `wait` and `handoff`.

use serde_json::json;

use super::with::With;
use crate::{
    client::parse_moment,
    domain::{EventId, Moment, State, error::Result},
    engine::ops::{
        event_read::Events,
        task::{self, Brief},
    },
    frontend::{
        cli::{
            exit::Exit,
            input::{self, TaskName, Timeout},
            session::Session,
        },
        view::{self, Audience},
    },
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  batonlog task get 12\n  batonlog task get task_fix_the_login --json\n  batonlog task get HEAD"
)]
pub struct Get {
    #[command(flatten)]
    task: TaskName,
    /// The task as it was just after this event, or at this time
    #[arg(long, value_name = "SEQ|TIME", value_parser = parse_moment)]
    at: Option<Moment>,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  batonlog task status 12\n\nIt exits 0 for any task that exists."
)]
pub struct Status {
    #[command(flatten)]
    task: TaskName,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  batonlog task history 12")]
pub struct History {
    #[command(flatten)]
    task: TaskName,
    /// Only events after this one
    #[arg(long, value_name = "EVENT")]
    since_event_id: Option<EventId>,
    /// The most to show [default: 10000]
    #[arg(long, value_name = "N", value_parser = input::page_size)]
    limit: Option<usize>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task wait 12 --timeout 30m && batonlog task diff 12
  batonlog task wait 12 --state claimed

The command returns once the task is ready, blocked, failed or closed, or has lost its holder. If you
hold the task, it returns once the requester has answered you or judged your delivery.")]
pub struct Wait {
    #[command(flatten)]
    task: TaskName,
    /// Wait for this state instead, or for a final one (repeatable)
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    states: Vec<State>,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  batonlog task handoff 12 | pbcopy")]
pub struct Handoff {
    #[command(flatten)]
    task: TaskName,
}

impl Get {
    pub fn run(self, session: &Session) -> Result<Exit> {
        session.show(session.workspace().brief(&self.task.name, self.at)?, |brief: &Brief, text| {
            view::task::describe(text, brief);
            match self.at {
                Some(_) => text.next_in_shell(&format!("task history {}", brief.task.number)),
                None => view::task::next(text, &brief.task),
            }
        })
    }
}

impl Status {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut status = session.read(&task::Status { task: self.task.name })?;
        status.diagnosis.finish(&|agent, step| session.command_for(agent, step));
        session.show(status, view::read::status)
    }
}

impl History {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let task = session.read(&task::Get::now(self.task.name.clone()))?.task;
        let op = task::History {
            task: self.task.name,
            since_event_id: self.since_event_id,
            limit: self.limit,
        };
        session.show(session.read(&op)?, |history: &Events, text| {
            view::read::history(text, &task, history)
        })
    }
}

impl Wait {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let _limit = session.client.time_limit(self.timeout.after);
        let op = session.client.poll_from_now(self.task.name, session.agent()?, self.states)?;
        let polled = session.waiter(None)?.for_task(&op, self.timeout.after)?;
        let exit = Exit::after_wait(!polled.timed_out);
        session.show(polled, view::read::polled).map(|_| exit)
    }
}

impl Handoff {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let task = session.read(&task::Get::now(self.task.name))?.task;
        let line = view::task::handoff(session, &task);
        session.show(With { task, more: json!({"handoff": line}) }, |_: &With<_, _>, text| {
            text.line(&line)
        })
    }
}
