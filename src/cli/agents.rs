//! `batonlog agents`.

use super::{
    Exit,
    session::Session,
    view::{BOLD, DIM, GOOD, PLAIN, cell, header},
};
use crate::{
    error::Result,
    ops::agents::{Agents, List},
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog agents

An agent is listening while it runs `watch`, `inbox --wait` or `task next --wait`.")]
pub struct Args {}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        session.show(session.read(&List {})?, |Agents { agents }: &Agents, text| {
            if agents.is_empty() {
                text.line("No agent has been seen yet.");
                return text.next("inbox --wait");
            }
            let mut rows = vec![header(&["AGENT", "LISTENING", "LAST SEEN", "HOLDING"])];
            rows.extend(agents.iter().map(|agent| {
                vec![
                    cell(BOLD, &agent.name),
                    if agent.listening { cell(GOOD, "yes") } else { cell(DIM, "no") },
                    cell(
                        DIM,
                        if agent.listening {
                            "now".to_owned()
                        } else {
                            text.ago(agent.last_seen_at)
                        },
                    ),
                    cell(
                        PLAIN,
                        agent.holding.iter().map(|id| &**id).collect::<Vec<_>>().join(", "),
                    ),
                ]
            }));
            text.table(&rows, |_, _| ());
            text.next("task list --stuck");
        })
    }
}
