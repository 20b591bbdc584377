//! `task list`.

use crate::{
    cli::{
        Exit,
        input::Limit,
        session::Session,
        view::{self, PLAIN, Text, WARN, cell},
    },
    domain::{Agent, Moment, Name, State},
    error::Result,
    ops::task::{List, Listed, Tasks},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task list --state open --state claimed --project shop
  batonlog task list --stuck

It shows the newest tasks that match, oldest first.")]
pub struct Args {
    /// Only tasks in this state (repeatable)
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    states: Vec<State>,
    /// Only tasks of this project
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// Only tasks addressed to this agent
    #[arg(long, value_name = "NAME")]
    to_agent: Option<Agent>,
    /// Only tasks that will not move until somebody steps in, each with the reason
    #[arg(long)]
    stuck: bool,
    /// The tasks as they were just after this event, or at this time
    #[arg(long, value_name = "SEQ|TIME", conflicts_with = "stuck")]
    at: Option<Moment>,
    /// Draw what waits on what
    #[arg(long)]
    tree: bool,
    /// Archived tasks too
    #[arg(long, visible_alias = "all")]
    archived: bool,
    /// Only tasks with a lower number
    #[arg(long, value_name = "NUMBER")]
    before: Option<u64>,
    #[command(flatten)]
    limit: Limit,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = List {
            states: self.states,
            project: self.project,
            from_agent: session.writers(),
            to_agent: self.to_agent,
            stuck: self.stuck,
            archived: self.archived,
            at: self.at,
            before: self.before,
            limit: self.limit.size,
        };
        session.show(session.read(&op)?, |page: &Tasks, text| {
            let (Some(oldest), Some(newest)) = (page.tasks.first(), page.tasks.last()) else {
                text.line(if self.stuck { "No task is stuck." } else { "No tasks." });
                return text.next("task create --help");
            };
            if self.tree {
                super::tree::draw(text, &page.tasks)
            } else {
                table(text, &page.tasks)
            }
            if page.has_more {
                text.more(format!("Add --before {} for older ones.", oldest.task.number));
            }
            text.next(&format!(
                "task {} {}",
                if self.stuck { "status" } else { "get" },
                newest.task.number
            ));
        })
    }
}

fn table(text: &mut Text, tasks: &[Listed]) {
    view::task::table(
        text,
        "",
        tasks.iter().map(|listed| (cell(PLAIN, ""), &listed.task)),
        |place, text| {
            if let Some(diagnosis) = &tasks[place].diagnosis {
                text.styled(WARN, format!("    {}", diagnosis.explanation));
            }
        },
    );
}
