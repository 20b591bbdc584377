//! `task claim`, `next`, `renew` and `release`.

use crate::{
    domain::{Name, error::Result, parse_duration_ms},
    engine::ops::task::{self, Brief},
    frontend::{
        cli::{
            exit::Exit,
            input::{Attachments, ClaimOption, Note, TaskName, Waiting},
            session::Session,
        },
        view,
    },
    process,
};

#[derive(clap::Args)]
pub struct Lease {
    /// How long the claim lasts unless you renew it; the task is then offered again [default: 1h]
    #[arg(long = "lease", value_name = "DURATION", value_parser = parse_duration_ms)]
    pub ms: Option<i64>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task claim 12 --agent codex
  batonlog task claim task_fix_the_login --lease 3h

If several agents claim a task at once, one wins. The others exit 3 and are told who won.")]
pub struct Claim {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    lease: Lease,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task next --agent codex
  batonlog task next --project shop --wait --timeout 10m

The command claims the oldest task with the highest priority. With nothing to claim, it exits 2.")]
pub struct Next {
    /// Only tasks of this project
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    lease: Lease,
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog task renew 12 --lease 2h

Without --lease, the lease keeps its length. You can also renew an expired lease, unless
somebody has claimed the task since.")]
pub struct Renew {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    lease: Lease,
    #[command(flatten)]
    note: Note,
    #[command(flatten)]
    claim: ClaimOption,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  batonlog task release 12 --note 'Out of time; the cause is in auth.rs'"
)]
pub struct Release {
    #[command(flatten)]
    task: TaskName,
    /// Count your claim as a used attempt
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    note: Note,
    #[command(flatten)]
    attachments: Attachments,
    #[command(flatten)]
    claim: ClaimOption,
}

impl Claim {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let answer =
            session.write(&task::Claim { task: self.task.name, lease_ms: self.lease.ms })?;
        session.show(answer, |brief: &Brief, text| view::task::brief(text, brief))
    }
}

impl Next {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = task::Next { project: self.project, lease_ms: self.lease.ms };
        session.show(session.claim(&op, &self.waiting, true)?, |brief: &Brief, text| {
            view::task::brief(text, brief)
        })
    }
}

impl Renew {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (claim, note) = (self.claim.get()?, self.note.read()?);
        let answer = session.write(&task::Renew {
            task: self.task.name,
            claim,
            lease_ms: self.lease.ms,
            note,
        })?;
        session.show(answer, view::outcome::renewed)
    }
}

impl Release {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (claim, note) = (self.claim.get()?, self.note.read()?);
        let (failed, attachments) = (self.failed, self.attachments.read()?);
        let op =
            task::Release { task: self.task.name, claim, failed, note, attachments, run: None };
        let answer = session.write(&op.counted_if_launched(process::is_launched()))?;
        session.show(answer, view::outcome::released)
    }
}
