//! `task apply`.

use super::{
    requester::Judgement,
    verify::{self, Scripts},
};
use crate::{
    checkout::{ApplyOptions, ApplyResult},
    domain::{error::Result, request},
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
  batonlog task apply 12 --resolved HEAD

The patch is merged with the current branch and working tree. After a conflict, nothing is changed.")]
pub struct Args {
    #[command(flatten)]
    judgement: Judgement,
    /// Commit the patch, leaving your other edits out; commit hooks do not run
    #[arg(long)]
    commit: bool,
    /// Commit the patch with this message; the trailers are added to it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Change no file, and record that you have merged the patch by hand in this commit
    #[arg(long, value_name = "COMMIT", conflicts_with_all = ["commit", "message", "dry_run"])]
    resolved: Option<String>,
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
            commit: self.commit || self.message.is_some(),
            message: self.message.as_deref(),
            dry_run: self.dry_run,
            verify: self.verify.then_some(&options),
        };
        if let Some(message) = how.message {
            request::check_not_blank("the message", "message", message)?;
        }
        let applied = match &self.resolved {
            Some(commit) => {
                session.workspace().apply_resolved(caller, judgement, commit, how.verify)
            }
            None => session.workspace().apply(caller, judgement, &how),
        };
        match applied? {
            ApplyResult::Applied(answer) => session.show(answer, view::outcome::applied),
            ApplyResult::Replayed(answer) => session.show(answer, view::outcome::decided::<Apply>),
            ApplyResult::CheckFailed(judged) => verify::show(session, judged, false, true),
        }
    }
}
