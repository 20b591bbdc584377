//! `batonlog replay`.

use super::{exit::Exit, input, session::Session};
use crate::{
    client::parse_moment,
    domain::{Moment, Name, error::Result},
    engine::ops::replay::Replay,
    frontend::view::replay::timeline,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog replay --task 12
  batonlog replay --project shop --since 2026-03-15 --until 2026-03-16
  batonlog replay --agent codex --until 1204

Here --agent is a filter: it selects the events that the agent wrote, or that were addressed to it by name.")]
pub struct Args {
    /// Only this task's events
    #[arg(long, value_name = "TASK")]
    task: Option<String>,
    /// Only this project's events
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// After this event, or from this time on, such as 1d, yesterday or 2026-03-15
    #[arg(long, value_name = "SEQ|TIME", value_parser = parse_moment)]
    since: Option<Moment>,
    /// Up to and including this event or time; a date alone means the start of that day
    #[arg(long, value_name = "SEQ|TIME", value_parser = parse_moment)]
    until: Option<Moment>,
    /// The most to show [default: 10000]
    #[arg(long, value_name = "N", value_parser = input::page_size)]
    limit: Option<usize>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Self { task, project, since, until, limit } = self;
        let agent = session.agent_option().cloned().or_else(|| session.writers().pop());
        session.show(session.read(&Replay { task, agent, project, since, until, limit })?, timeline)
    }
}
