//! `batonlog work`.

use std::{
    env,
    path::{Path, PathBuf},
};

use super::{
    exit::Exit, launch, pool::PoolOptions, runner_options::RunnerOptions, session::Session,
};
use crate::{
    domain::{Name, error::Result, request::NO_PROJECT},
    engine::ops::task::Offer,
    fleet::launch::{JobOrder, WorkDuty},
    system::RealPath,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog work --agent box-codex --runner codex --repo ~/shop --accept-from mac-claude --allow-edits
  batonlog work --agent tester --runner command --repo . --accept-from ci --queue --jobs 4 -- ./agent

WHOEVER IS NAMED IN --accept-from CAN MAKE THE AGENT ACT ON THIS MACHINE. Each task runs in a worktree
of its own, so the checkout is left alone.")]
pub struct Args {
    #[command(flatten)]
    pool: PoolOptions,
    /// Also run the queue entries that are for this checkout, or for no project
    #[arg(long)]
    queue: bool,
    #[command(flatten)]
    runner: RunnerOptions,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        self.pool.start(session, "work", &self.runner, |started| {
            let (launcher, worktrees) = (started.launcher, started.worktrees);
            let wanted = Offer {
                agent: launcher.agent.clone(),
                from_agent: self.pool.accept_from.clone(),
                project: started.project.clone(),
                among: self.pool.part.among.clone(),
                except: Vec::new(),
                queue_projects: if self.queue {
                    self.queue_projects(&worktrees.repo.top)
                } else {
                    Vec::new()
                },
            };
            let duty = WorkDuty::new(launcher, worktrees, wanted);
            started.serve(duty, "tasks", |JobOrder { number, claim, .. }, report| {
                launch::show(session, worktrees.attempt(launcher, number, claim)?.into(), report)
            })
        })
    }

    /// The project names that mean this checkout. A queue entry's project is a path as its creator
    /// wrote it, so it may or may not have symbolic links resolved.
    fn queue_projects(&self, top: &Path) -> Vec<Name> {
        let given = std::path::absolute(&self.pool.repo).unwrap_or_default().components().collect();
        let from_pwd = env::var_os("PWD")
            .map(|here| Path::new(&here).join(&self.pool.repo).components().collect::<PathBuf>());
        let is_here = |path: &PathBuf| path.real_path().ok() == self.pool.repo.real_path().ok();
        let paths = [top.to_owned(), given].into_iter().chain(from_pwd.filter(is_here));
        paths
            .filter_map(|path| path.to_str()?.parse().ok())
            .chain([Name::trusted(NO_PROJECT)])
            .collect()
    }
}
