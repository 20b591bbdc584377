//! `batonlog agents`.

use super::{exit::Exit, session::Session};
use crate::{domain::error::Result, engine::ops::agents::List, frontend::view};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog agents

An agent is listening while it runs `watch`, `inbox --wait` or `task next --wait`. A worker whose
vendor cannot serve it is shown as paused.")]
pub struct Args {}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        session.show(session.read(&List {})?, view::agents::list)
    }
}
