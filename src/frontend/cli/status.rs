//! `batonlog status`.

use super::{exit::Exit, input, session::Session};
use crate::{
    client::parse_moment,
    domain::{Moment, Name, error::Result},
    engine::ops::summary::Summarise,
    frontend::view,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog status
  batonlog status --since yesterday --project shop

For one task, use `batonlog task status`.")]
pub struct Args {
    /// Count what landed, and its cost, from this time or event on [default: 1d]
    #[arg(long, value_name = "SEQ|TIME", value_parser = parse_moment)]
    since: Option<Moment>,
    /// Only this project [default: every project]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// The most tasks to show in each list [default: 10]
    #[arg(long, value_name = "N", value_parser = input::page_size)]
    limit: Option<usize>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Self { since, project, limit } = self;
        let mut summary =
            session.read(&Summarise { agent: session.agent()?, project, since, limit })?;
        view::summary::word_commands(&mut summary, session);
        session.show(summary, view::summary::screen)
    }
}
