//! `task verify`.

use std::time::Duration;

use serde_json::json;

use super::{verdict::DeliveryOption, with::With};
use crate::{
    checkout::CheckOptions,
    domain::error::Result,
    engine::ops::{Answer, task::Brief},
    frontend::{
        cli::{
            exit::Exit,
            input::{self, TaskName},
            output,
            session::Session,
        },
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task verify 12 --timeout 30m

THIS RUNS THE WORKER'S CODE, with your permissions. Read it first with `task diff`.
It exits 1 if a check fails. Your checkout is not touched.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    limit: TimeLimit,
    #[command(flatten)]
    delivery: DeliveryOption,
}

#[derive(clap::Args)]
pub struct TimeLimit {
    /// How long each check may take
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = input::time_limit)]
    timeout: Duration,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut caller = session.caller()?;
        let delivery = self.delivery.resolve(session, &self.task.name, &mut caller)?;
        let (judged, passed) = session.workspace().verify(
            caller,
            &self.task.name,
            delivery,
            &self.limit.checking(),
        )?;
        show(session, judged, passed)
    }
}

impl TimeLimit {
    pub fn checking(&self) -> CheckOptions<'static> {
        CheckOptions { limit: self.timeout, tell: &output::note, is_cancelled: &|| false }
    }
}

pub fn show(session: &Session, judged: Answer<Brief>, passed: bool) -> Result<Exit> {
    let reply = judged.map(|task| With { task, more: json!({"passed": passed}) });
    session.show(reply, |With { task, .. }: &With<Brief, _>, text| {
        view::outcome::checked(text, task, passed)
    })?;
    Ok(Exit::after_check(passed))
}
