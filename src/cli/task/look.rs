//! `task get`, `status`, `history`, `wait` and `handoff`.

use std::ops::ControlFlow;

use serde_json::json;

use super::With;
use crate::{
    cli::{
        Exit,
        input::{self, TaskName, Timeout},
        session::Session,
        view::{self, GOOD, WARN},
    },
    domain::{EventId, Moment, State},
    error::Result,
    ops::{
        event_read::Events,
        log::Describe,
        task::{self, Brief, Diagnosed, Polled},
    },
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  batonlog task get 12\n  batonlog task get task_fix_the_login --json"
)]
pub struct Get {
    #[command(flatten)]
    task: TaskName,
    /// The task as it was just after this event, or at this time
    #[arg(long, value_name = "SEQ|TIME")]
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

It returns once the task is ready, blocked, failed or closed, or has lost its holder. For the holder,
it returns once the requester has answered or judged.")]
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
        session.show(
            session.read(&task::Get { task: self.task.name, at: self.at })?,
            |brief: &Brief, text| {
                view::task::describe(text, brief);
                match self.at {
                    Some(_) => text.next(&format!("task history {}", brief.task.number)),
                    None => view::task::next(text, &brief.task),
                }
            },
        )
    }
}

impl Status {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut status = session.read(&task::Status { task: self.task.name })?;
        let diagnosis = &mut status.diagnosis;
        let words = diagnosis.next.as_deref().and_then(|command| command.strip_prefix("batonlog "));
        diagnosis.next =
            words.map(|words| session.command_for(diagnosis.next_agent.as_ref(), words));
        session.show(status, |Diagnosed { task, diagnosis, .. }: &Diagnosed, text| {
            let (style, stuck) = if diagnosis.stuck { (WARN, ", and stuck") } else { (GOOD, "") };
            text.line(format!(
                "Task {}: {}",
                task.number,
                view::preview(&task.goal, view::task::GOAL_COLUMNS)
            ));
            text.styled(style, format!("It is {}{stuck}.", task.state));
            text.line(&diagnosis.explanation);
            if let Some(turn) = &diagnosis.turn {
                let who = if turn.is_everyone() { "any agent" } else { turn };
                text.line(format!(
                    "Whose turn: {who} ({})",
                    if diagnosis.listening { "listening" } else { "not listening" }
                ));
            }
            view::criteria::table(text, &task.criteria);
            match &diagnosis.next {
                Some(command) => text.next_command(command),
                None => text.next(&format!("task history {}", task.number)),
            }
        })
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
            text.heading(format!("Task {} ({}) is {}.", task.number, task.id, task.state));
            view::event::timeline(text, &history.events);
            if let Some(last) = history.events.last().filter(|_| history.has_more) {
                text.more(format!("Add --since-event-id {} for the rest.", last.id));
            }
            if task.state.is_final() || task.archived {
                text.next("inbox")
            } else {
                view::task::next(text, &task)
            }
        })
    }
}

impl Wait {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let since_seq = session.read(&Describe {})?.head.seq;
        let mut op = task::Poll {
            task: self.task.name,
            agent: session.agent()?,
            since_seq,
            states: self.states,
        };
        // By its number from here on: a prefix may stop being unique while it waits.
        op.task = format!("#{}", session.read(&op)?.brief.task.number);
        let outcome = session.waiter(None)?.until(self.timeout.after, || {
            let polled = session.read(&op)?;
            Ok(if polled.timed_out {
                ControlFlow::Continue(polled)
            } else {
                ControlFlow::Break(polled)
            })
        });
        let (ControlFlow::Break(polled) | ControlFlow::Continue(polled)) = outcome?;
        let exit = Exit::after_wait(!polled.timed_out);
        session.show(polled, |Polled { brief, timed_out }: &Polled, text| {
            if *timed_out {
                text.line(format!("Task {} is still {}.", brief.task.number, brief.task.state));
                return text.next(&format!("task status {}", brief.task.number));
            }
            view::task::describe(text, brief);
            view::task::next(text, &brief.task);
        })?;
        Ok(exit)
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
