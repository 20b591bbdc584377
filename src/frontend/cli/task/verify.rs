//! `task verify`.

use std::time::Duration;

use serde_json::json;

use super::{verdict::DeliveryOption, with::With};
use crate::{
    checkout::ScriptOptions,
    domain::error::Result,
    engine::ops::{Answer, task::Brief},
    frontend::{
        cli::{
            exit::Exit,
            input::{self, TaskName},
            output,
            sandbox::SandboxOption,
            session::Session,
        },
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task verify 12 --timeout 30m

THIS RUNS THE WORKER'S CODE. With no project file and no --sandbox, it has your permissions, so read
it first with `task diff`. It exits 1 if a check fails or cannot be run. Your checkout is not touched.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    scripts: Scripts,
    #[command(flatten)]
    delivery: DeliveryOption,
}

#[derive(clap::Args)]
pub struct Scripts {
    /// How long each check, and set-up, may take [default: the project file's, or 10m for a check and
    /// 30m for set-up]
    #[arg(long, value_name = "DURATION", value_parser = input::time_limit)]
    timeout: Option<Duration>,
    #[command(flatten)]
    sandbox: SandboxOption,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let mut caller = session.caller()?;
        let delivery = self.delivery.resolve(session, &self.task.name, &mut caller)?;
        let (judged, passed) = session.workspace().verify(
            caller,
            &self.task.name,
            delivery,
            &self.scripts.options(),
        )?;
        show(session, judged, passed, false)
    }
}

impl Scripts {
    pub fn options(&self) -> ScriptOptions<'static> {
        ScriptOptions {
            limit: self.timeout,
            sandbox: self.sandbox.mode,
            worktrees: None,
            tell: &output::note,
            is_cancelled: &|| false,
        }
    }
}

pub fn show(
    session: &Session,
    judged: Answer<Brief>,
    passed: bool,
    was_to_apply: bool,
) -> Result<Exit> {
    let reply = judged.map(|task| With { task, more: json!({"passed": passed}) });
    session.show(reply, |With { task, .. }: &With<Brief, _>, text| {
        view::outcome::checked(text, task, passed, was_to_apply)
    })?;
    Ok(Exit::after_check(passed))
}
