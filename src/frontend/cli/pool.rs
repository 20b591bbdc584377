//! What `work` and `review` share: their options, and running as a pool or as one of its jobs.

use std::{env, num::NonZeroUsize, path::PathBuf, time::Duration};

use super::{
    exit::Exit, input, output, part::PartOptions, runner_options::RunnerOptions, session::Session,
};
use crate::{
    checkout::Workspace,
    domain::{
        Agent, Name, Role,
        error::{Code, Result},
    },
    engine::ops::Answer,
    fleet::launch::{self, Budgets, Duty, JobOrder, Launcher, Pool, Worktrees},
    frontend::view::Text,
    process::{JOB_VARIABLE, Job},
};

#[derive(clap::Args)]
pub struct PoolOptions {
    /// A checkout of the repository that the tasks are for
    #[arg(long, value_name = "DIR")]
    pub repo: PathBuf,
    /// A requester whose tasks are taken (repeatable)
    #[arg(long, value_name = "AGENT", required = true, num_args = 1..)]
    pub accept_from: Vec<Agent>,
    /// Only tasks of this project [default: the project file's]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    #[command(flatten)]
    pub part: PartOptions,
    /// Leave the tasks for other branches alone
    #[arg(long, value_name = "BRANCH")]
    branch: Option<Name>,
    /// How many tasks to take at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Take at most one task, and exit 2 if there is none
    #[arg(long)]
    once: bool,
    /// Fetch a task's base commit from its branch's remote if the checkout lacks it; [land] remote does
    /// that too
    #[arg(long)]
    fetch: bool,
    /// How long to pause when the vendor cannot serve the agent and does not say when it can. Each
    /// further pause is four times as long, and the fifth such run ends the command
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = input::time_limit)]
    back_off: Duration,
    /// Where to make worktrees [default: batonlog-worktrees in your data directory; on macOS, ~/.batonlog-worktrees]
    #[arg(long, value_name = "DIR")]
    worktrees: Option<PathBuf>,
}

/// A pool or a job that has passed its checks, and can start.
pub struct Started<'a> {
    pub launcher: &'a Launcher<'a>,
    pub worktrees: &'a Worktrees,
    pub project: Option<Name>,
    session: &'a Session,
    options: &'a PoolOptions,
    /// The name of the command.
    command: &'a str,
    job: Option<JobOrder>,
}

/// Where a job's report goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Report {
    /// It is the command's only reply.
    Alone,
    OneOfMany,
    /// `run` shows the log's events instead.
    Unwanted,
}

impl PoolOptions {
    pub fn start(
        &self,
        session: &Session,
        command: &str,
        runner: &RunnerOptions,
        serve: impl FnOnce(Started) -> Result<Exit>,
    ) -> Result<Exit> {
        launch::check_requesters(&self.accept_from)?;
        session.refuse_key(command)?;
        let job = env::var(JOB_VARIABLE).ok().and_then(|which| JobOrder::parse(&which));
        let stop_request = job.is_some().then(Job::stop_request);
        let is_stopped = || stop_request.as_ref().is_some_and(|is_asked| is_asked());
        let repo =
            Workspace { dir: Some(self.repo.clone()), ..session.workspace() }.required_repo();
        let project = self.part.project(session, repo.as_ref().ok(), job.is_some())?;
        let agent = session.agent()?;
        let own = session.with_defaults(None, project.signing_key_of(&agent))?;
        let session = own.as_ref().unwrap_or(session);
        let launcher = runner.launcher(session, agent, project, &is_stopped)?;
        let launcher = &Launcher {
            hides_ssh_agent: launcher.hides_ssh_agent || self.part.is_part,
            worktrees: self.worktrees.clone(),
            deferrals: job.as_ref().map(|job| job.deferrals),
            back_off_ms: i64::try_from(self.back_off.as_millis()).unwrap_or(i64::MAX),
            is_part_of_run: self.part.is_part,
            ..launcher
        };
        launcher.runner.check_installed()?;
        Budgets::new(launcher).check_runner()?;
        let dir =
            self.worktrees.clone().unwrap_or_else(|| session.client.location().worktrees_dir());
        let worktrees = &Worktrees::new(repo?, &dir, self.fetch)?;
        let project = self.project.clone().or_else(|| launcher.project.settings.project.clone());
        serve(Started { launcher, worktrees, project, session, options: self, command, job })
    }
}

impl Started<'_> {
    /// `awaited` is what the pool waits for, as a plural noun.
    pub fn serve(
        &self,
        duty: impl Duty,
        awaited: &str,
        do_job: impl FnOnce(JobOrder, Report) -> Result<Exit>,
    ) -> Result<Exit> {
        let Self { launcher, session, options, .. } = self;
        if let Some(order) = self.job.clone() {
            session.client.location().skip_mount_warning();
            return do_job(
                order,
                if options.part.is_part { Report::Unwanted } else { Report::OneOfMany },
            );
        }
        let agent = &launcher.agent;
        if let Some(grant) = session.client.grant()? {
            grant.require(Role::Agent, self.command).and_then(|()| grant.require_name(agent))?;
        }
        session
            .client
            .warn_all(Vec::from_iter(launcher.vetting.doubt_about_writer(&session.client, agent)?));
        let mut pool = Pool::new(launcher, duty);
        pool.only_branch = options.branch.clone();
        if options.once {
            return pool.once(|order| do_job(order, Report::Alone));
        }
        let (idle, mut waiter) = (options.part.attend(session), session.waiter(Some(agent))?);
        let of_project = self.project.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
        let from: Vec<_> = options.accept_from.iter().map(|agent| &**agent).collect();
        output::note(&format!(
            "{agent} is waiting for {awaited}{of_project} from {}.",
            from.join(", ")
        ));
        match pool.run(&mut waiter, options.jobs.get(), &idle, &|| session.tell_notices()) {
            // A signal is the normal way to end a pool, and the signal sets the exit code.
            Err(error) if error.code != Code::Interrupted => Err(error),
            _ => Ok(Exit::Done),
        }
    }
}

impl Report {
    pub fn show<T: serde::Serialize>(
        self,
        session: &Session,
        answer: Answer<T>,
        view: fn(&T, &mut Text),
    ) -> Result<()> {
        let as_json = match self {
            Self::Alone => output::json,
            Self::OneOfMany => output::json_line,
            Self::Unwanted => |_: &_| Ok(()),
        };
        output::unless_unread(session.deliver(answer, as_json, view))
    }
}
