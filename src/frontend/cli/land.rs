//! `land`.

use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, time::Duration};

use super::{
    exit::Exit, input, output, part::PartOptions, sandbox::SandboxOption, session::Session,
};
use crate::{
    checkout::{ScriptOptions, Workspace, git::Repo, project::Project},
    domain::{
        Agent, EventId, Name, Role,
        error::{Code, Result},
    },
    fleet::{
        land::{Fate, LandOptions, Lander, Outcome, Queue},
        launch,
    },
    frontend::view::{self, land::Summary},
    process::interrupt,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog land
  batonlog land --agent lander --accept-from mac-claude --follow
  batonlog land 12     # also lets task 12 through if it waits for you

It merges deliveries onto the branch in batches, runs the checks on the result, and moves the branch
only to a tree that has passed. What conflicts or fails goes back to its worker, with the reason.
THIS RUNS THE WORKERS' CODE, and the checks of whoever is named in --accept-from.
It exits 0 if all that was ready landed, 2 if nothing was ready, and otherwise 3.")]
pub struct Args {
    /// Only these tasks. Naming a task of your own lets it through if it waits for a person
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// The delivery that you reviewed; the command is refused if the task has a newer one
    #[arg(long, value_name = "EVENT", requires = "tasks")]
    delivery: Option<EventId>,
    /// A checkout of the repository [default: the current directory]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// The branch to land on [default: the one that is checked out]
    #[arg(long, value_name = "BRANCH")]
    branch: Option<Name>,
    /// A requester whose tasks you land as their lander (repeatable)
    #[arg(long, value_name = "AGENT")]
    accept_from: Vec<Agent>,
    /// Keep running, and land each delivery as it becomes ready
    #[arg(long)]
    follow: bool,
    /// The project whose tasks to land [default: the project file's, or the repository's name]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    #[command(flatten)]
    part: PartOptions,
    /// How long each check, and set-up, may take [default: the project file's, or 10m for a check and
    /// 30m for set-up]
    #[arg(long, value_name = "DURATION", value_parser = input::time_limit)]
    check_timeout: Option<Duration>,
    #[command(flatten)]
    sandbox: SandboxOption,
    /// How long other landers wait if this one is killed while it moves the branch
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = input::time_limit)]
    lease: Duration,
    /// Where to make worktrees [default: batonlog-worktrees in your data directory; on macOS, ~/.batonlog-worktrees]
    #[arg(long, value_name = "DIR")]
    worktrees: Option<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        launch::check_requesters(&self.accept_from)?;
        launch::check_lease(self.lease)?;
        session.refuse_key("land")?;
        let workspace = Workspace { dir: self.repo.clone(), ..session.workspace() };
        let repo = workspace.required_repo()?;
        let project =
            self.part.project(session, Some(&repo), false)?.with_sandbox(self.sandbox.mode);
        let land = &project.settings.land;
        let is_projects_lander = land.agent.is_some() && session.named_agent()? == land.agent;
        let token_file = land
            .token_file
            .as_ref()
            .filter(|_| is_projects_lander)
            .map(|file| project.resolve(file));
        let signing_key = session.named_agent()?.and_then(|agent| project.signing_key_of(&agent));
        let own = session.with_defaults(token_file, signing_key)?;
        self.land(own.as_ref().unwrap_or(session), &repo, &project)
    }

    fn land(&self, session: &Session, repo: &Repo, project: &Project) -> Result<Exit> {
        let agent = session.agent()?;
        if let Some(grant) = session.client.grant()? {
            grant.require(Role::Agent, "land").and_then(|()| grant.require_name(&agent))?;
        }
        interrupt::install_for_supervisor();
        output::never_wait_for_stderr();
        let scripts = &ScriptOptions {
            limit: self.check_timeout,
            sandbox: None,
            worktrees: self.worktrees.as_deref(),
            tell: &output::note,
            is_cancelled: &|| false,
        };
        let outcomes = RefCell::new(Outcomes::default());
        let report = &|outcome| {
            if !self.part.is_part {
                outcomes.borrow_mut().add(session, outcome, self.follow)
            }
        };
        let options = LandOptions {
            agent,
            accept_from: self.accept_from.clone(),
            project: self.project.clone(),
            branch: self.branch.clone(),
            lease_ms: i64::try_from(self.lease.as_millis()).unwrap_or(i64::MAX),
            scripts,
            report,
        };
        let mut lander = Lander::new(&session.client, repo, project, options)?;
        session.client.warn_all(Vec::from_iter(
            lander.vetting.doubt_about_writer(&session.client, &lander.wanted.agent)?,
        ));
        lander.take_only(&self.tasks, self.delivery.as_ref(), self.project.is_some())?;
        lander.wanted.among = self.part.among.clone();
        let wanted = &lander.wanted;
        if self.follow {
            let (idle, mut waiter) =
                (self.part.attend(session), session.waiter(Some(&wanted.agent))?);
            output::note(&format!(
                "{} is landing the tasks of {} on {}.",
                wanted.agent, wanted.project, wanted.branch
            ));
            return match Queue::new(&lander).follow(&mut waiter, &idle, &|| session.tell_notices())
            {
                // A signal is the normal way to end it, and the signal sets the exit code.
                Err(error) if error.code == Code::Interrupted => Ok(Exit::Done),
                followed => followed
                    .and_then(|()| lander.named_but_waiting(|_| false))
                    .map(|unlanded| if unlanded.is_empty() { Exit::Done } else { Exit::Refused }),
            };
        }
        let left = Queue::new(&lander).drain()?;
        let waiting =
            lander.named_but_waiting(|number| outcomes.borrow().last.contains_key(&number))?;
        waiting.into_iter().for_each(report);
        let tasks: Vec<_> = outcomes.take().last.into_values().collect();
        let exit = match tasks.iter().all(|it| it.outcome == Fate::Landed) {
            true => Exit::after_wait(!tasks.is_empty()),
            false => Exit::Refused,
        };
        let summary = Summary {
            project: &wanted.project,
            branch: &wanted.branch,
            tasks,
            awaiting_review: left.awaiting_review,
            unaccepted: left.unaccepted,
        };
        session.show(summary, view::land::summary).map(|_| exit)
    }
}

#[derive(Default)]
struct Outcomes {
    /// What last became of each task, for the summary.
    last: BTreeMap<u64, Outcome>,
    /// The event that says why each task waits, so that following the queue prints that only once.
    waiting: BTreeMap<u64, u64>,
}

impl Outcomes {
    fn add(&mut self, session: &Session, outcome: Outcome, is_following: bool) {
        let number = outcome.task.number;
        if !is_following {
            session.tell_notices();
            self.last.insert(number, outcome);
            return;
        }
        let why = outcome.task.progress.obstacle.as_ref().map(|it| it.seq);
        let before = match why {
            Some(why) => self.waiting.insert(number, why),
            None => self.waiting.remove(&number),
        };
        if why.is_none() || before != why {
            // If nobody reads the output, the waiter notices, and ends the command between two landings.
            let _ = session.deliver(outcome.into(), output::json_line, view::land::outcome);
        }
    }
}
