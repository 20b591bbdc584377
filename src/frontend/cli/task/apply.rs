//! `task apply`.

use super::{
    requester::Judgement,
    verify::{self, Scripts},
};
use crate::{
    checkout::{ApplyOptions, ApplyResult},
    domain::error::Result,
    engine::ops::task::Apply,
    frontend::{
        cli::{exit::Exit, session::Session},
        view,
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task apply 12 --dry-run
  batonlog task apply 12 --verify --commit

The patch is merged with the current branch and working tree. After a conflict, nothing is changed.")]
pub struct Args {
    #[command(flatten)]
    judgement: Judgement,
    /// Commit the patch, leaving your other edits out; commit hooks do not run
    #[arg(long)]
    commit: bool,
    /// First run the task's checks on the merged result, which runs the worker's code
    #[arg(long, conflicts_with = "dry_run")]
    verify: bool,
    #[command(flatten)]
    scripts: Scripts,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (caller, judgement) = self.judgement.request(session)?;
        let options = self.scripts.options();
        let how = ApplyOptions {
            commit: self.commit,
            dry_run: self.dry_run,
            verify: self.verify.then_some(&options),
        };
        match session.workspace().apply(caller, judgement, &how)? {
            ApplyResult::Applied(answer) => session.show(answer, view::outcome::applied),
            ApplyResult::Replayed(answer) => session.show(answer, view::outcome::decided::<Apply>),
            ApplyResult::CheckFailed(judged) => verify::show(session, judged, false),
        }
    }
}
