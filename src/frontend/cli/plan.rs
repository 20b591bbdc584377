//! `batonlog plan`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{exit::Exit, input, session::Session, task::place};
use crate::{
    checkout::plan::{self, PlanFile},
    domain::{
        Name,
        error::{Code, Error, Result},
        limits::PLAN_BYTES,
    },
    engine::ops::{Mode, task::Planned},
    frontend::view,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog plan cart.md --dry-run
  batonlog plan cart.md

In Markdown, each unticked item of a list is a task. Nested items may set name, done, to, needs,
check, criterion, reviewer and priority:

  - [ ] Add the cart's table
    - name: schema
  - [ ] Add the endpoint
    - needs: schema
    - check: npm test -- api

Run it again after changing the file. It adds what is new, and edits what nobody has claimed.")]
pub struct Args {
    /// The plan, or - for stdin
    file: PathBuf,
    /// The plan's name, which tags its tasks [default: the name in the file, or the file's own]
    #[arg(long)]
    name: Option<Name>,
    #[command(flatten)]
    place: place::Options,
    /// Draw the graph of the tasks, and append nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Reply {
    #[serde(flatten)]
    planned: Planned,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut file = read(&self.file)?;
        file.name = self.name.or(file.name);
        let caller =
            session.caller()?.in_mode(if self.dry_run { Mode::DryRun } else { Mode::Write });
        let answer = session.workspace().run_plan_file(caller, file, self.place.into())?;
        let reply = answer.map(|planned| Reply { planned, dry_run: self.dry_run });
        session.show(reply, |reply: &Reply, text| {
            view::plan::report(text, &reply.planned, reply.dry_run)
        })
    }
}

pub fn read(path: &Path) -> Result<PlanFile> {
    let text =
        input::text_file("the plan", path, PLAN_BYTES).map_err(|error| match error.code {
            Code::TooLarge => Error { hint: "Split it into several plans.".into(), ..error },
            _ => error,
        })?;
    plan::read(path, &text)
}
