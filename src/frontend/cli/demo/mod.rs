//! `batonlog demo`: real commands between real processes, in a scratch repository and store.

mod fleet;
mod hand_off;
mod stage;
mod stand_in;

use serde_json::json;

use self::{stage::Stage, stand_in::Part};
use super::{exit::Exit, session::Session};
use crate::{domain::error::Result, system::shell_word};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog demo
  batonlog demo --fleet

The demo does not touch your stores or repositories. It keeps its scratch files for you to look at.")]
pub struct Args {
    /// Show a whole plan being written, reviewed and landed, by stand-ins that need no model
    #[arg(long)]
    fleet: bool,
    /// Act as one of those stand-ins
    #[arg(long, hide = true, conflicts_with = "fleet")]
    stand_in: Option<Part>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        if let Some(part) = self.stand_in {
            return stand_in::act(part);
        }
        let stage = Stage::new(session)?;
        let (checkouts, next) = match self.fleet {
            true => fleet::play(&stage).map(|()| ("the checkout", "task list"))?,
            false => hand_off::play(&stage).map(|()| ("both checkouts", "event list"))?,
        };
        let store = stage.store().display().to_string();
        let summary = json!({"dir": stage.dir.display().to_string(), "store": store, "commands": stage.commands});
        session.show(summary, |_: &serde_json::Value, text| {
            text.line("");
            text.line(format!("The store and {checkouts} are left in {}", stage.dir.display()));
            text.next_command(&format!("batonlog {next} --store {}", shell_word(&store)));
        })
    }
}
