//! `task list`.

use crate::{
    client::parse_moment,
    domain::{Agent, Moment, Name, State, error::Result, phrase::Wording},
    engine::ops::task::{List, Tasks},
    frontend::{
        cli::{exit::Exit, input::Limit, session::Session},
        view::{self, command_line::BareCommands},
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task list --state open --state claimed --project shop
  batonlog task list --search 'login redirect' --since 7d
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
    /// Only tasks with this tag; a plan's tasks have its name (repeatable, and all must match)
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<Name>,
    /// Only tasks that have all of these words, or their beginnings, in a goal, criterion, note or result
    #[arg(long, value_name = "WORDS", num_args = 1..)]
    search: Vec<String>,
    /// Only tasks that have had an event since this one or this time, such as 1d or yesterday
    #[arg(long, value_name = "SEQ|TIME", value_parser = parse_moment)]
    since: Option<Moment>,
    /// Only tasks that are stuck until somebody acts, each with the reason
    #[arg(long)]
    stuck: bool,
    /// The tasks as they were just after this event, or at this time
    #[arg(long, value_name = "SEQ|TIME", value_parser = parse_moment, conflicts_with = "stuck")]
    at: Option<Moment>,
    /// Draw the tasks as a tree of dependencies
    #[arg(long)]
    tree: bool,
    /// Include archived tasks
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
            tags: self.tags,
            search: (!self.search.is_empty()).then(|| self.search.join(" ")),
            since: self.since,
            archived: self.archived,
            at: self.at,
            before: self.before,
            limit: self.limit.size,
        };
        let draw = if self.tree { view::tree::draw } else { view::read::table };
        let mut page = session.read(&op)?;
        for diagnosis in page.tasks.iter_mut().filter_map(|task| task.diagnosis.as_mut()) {
            diagnosis.finish(&|_, step| BareCommands.step(step));
        }
        session.show(page, |page: &Tasks, text| view::read::list(text, page, &op, draw))
    }
}
