//! `batonlog review`.

use super::{exit::Exit, pool::PoolOptions, runner_options::RunnerOptions, session::Session};
use crate::{
    domain::{criteria::Grade, error::Result},
    engine::ops::review::NextReview,
    fleet::{
        launch::JobOrder,
        review::{ReviewDuty, ReviewJob, ReviewOutcome},
    },
    frontend::view,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog review --agent box-claude --runner claude --repo ~/shop --accept-from mac-codex
  batonlog review --agent critic --runner command --repo . --accept-from ci --once -- ./reviewer

It takes the deliveries of the tasks that name this agent with --reviewer. The agent gets the task and
the diff, reads the delivered files in a worktree of its own, and can change nothing.
With --once it exits 0 after a PASS or a FAIL, 1 if the agent gave neither, 2 if there was nothing to
review or a limit ended the run, and 3 if the review stopped being wanted.")]
#[command(mut_args = for_review)]
pub struct Args {
    #[command(flatten)]
    pool: PoolOptions,
    #[command(flatten)]
    runner: RunnerOptions,
}

/// Hides the options that mean nothing here, and rewords the one that speaks of delivering.
fn for_review(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "allow_edits" | "allow_commands" | "read_only" => arg.hide(true),
        "run_checks" => arg.help("Run the task's checks first, and pay for no review if one fails"),
        _ => arg,
    }
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (pool, (runner, had_asked_for_more)) = (self.pool, self.runner.for_review());
        if had_asked_for_more {
            session.warn("a reviewer can change nothing, whatever the options allow");
        }
        pool.start(session, "review", &runner, |started| {
            let (launcher, worktrees) = (started.launcher, started.worktrees);
            let wanted = NextReview {
                agent: launcher.agent.clone(),
                from_agent: pool.accept_from.clone(),
                project: started.project.clone(),
                among: pool.part.among.clone(),
                except: Vec::new(),
                signers: launcher.vetting.signers.clone(),
            };
            let duty = ReviewDuty::new(launcher, worktrees, wanted);
            started.serve(
                duty,
                "deliveries to the tasks",
                |JobOrder { number, claim, .. }, report| {
                    let review = ReviewJob { launcher, worktrees, number, claim }.run()?;
                    let exit = match review.outcome {
                        ReviewOutcome::Judged => {
                            Exit::after_check(review.verdict != Some(Grade::Unknown))
                        }
                        ReviewOutcome::Deferred => Exit::NothingArrived,
                        ReviewOutcome::Interrupted => Exit::CheckFailed,
                        ReviewOutcome::Withdrawn => Exit::Refused,
                    };
                    report.show(session, review.into(), view::review::report).map(|()| exit)
                },
            )
        })
    }
}
