//! `task launch` and `work`.

use std::{
    env,
    ffi::OsString,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{exit::Exit, input, output, sandbox::SandboxOption, session::Session};
use crate::{
    checkout::{Workspace, git::Repo, project::Project},
    domain::{
        Agent, Name, Role,
        error::{Code, Error, Result},
        limits,
        request::NO_PROJECT,
    },
    engine::ops::{Answer, task::Offer},
    fleet::{
        launch::{
            self, Budgets, Ended, JobOrder, LaunchReport, Launcher, Pool, TaskFile, TaskSpec,
            Worktrees,
        },
        runner::{Access, Runner, Show, Vendor},
    },
    frontend::view,
    process::{JOB_SETTINGS_VARIABLE, JOB_VARIABLE, Job, interrupt},
};

/// The size limit of a task file: a request's body, with room for JSON escapes and for the task's
/// record beside it.
const TASK_FILE_BYTES: usize = 16 * limits::BODY_BYTES;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task launch 12 --runner codex --workspace ~/shop --allow-edits
  batonlog task launch 12 --runner claude --workspace . --allow-edits -- --model opus
  batonlog task launch 12 --runner command --workspace . -- ./my-agent --quiet

It claims the task as its addressee, or with several as the one that --agent names. It gives the agent
the brief on stdin, and delivers its changes and its last message. The workspace must be a clean
checkout on the task's branch, at its base commit.
It exits 1 if the run failed, 2 if a vendor's limit or a budget ended it, and 3 if the task was
cancelled or lost meanwhile.")]
pub struct Launch {
    /// The task's number, its id, a unique prefix of its id, or the whole pasted line
    #[arg(value_name = "TASK", required_unless_present = "task_file")]
    task: Option<String>,
    /// Read the task's request from a JSON file. Unless a store is named, none is opened and
    /// nothing is recorded
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    task_file: Option<PathBuf>,
    /// The directory that the agent works in
    #[arg(long, value_name = "DIR")]
    workspace: PathBuf,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog work --agent box-codex --runner codex --repo ~/shop --accept-from mac-claude --allow-edits
  batonlog work --agent tester --runner command --repo . --accept-from ci --queue --jobs 4 -- ./agent

WHOEVER IS NAMED IN --accept-from CAN MAKE THE AGENT ACT ON THIS MACHINE. Each task runs in a worktree
of its own, so the checkout is left alone.")]
pub struct Work {
    /// A checkout of the repository that the tasks are for
    #[arg(long, value_name = "DIR")]
    repo: PathBuf,
    /// A requester whose tasks are run (repeatable)
    #[arg(long, value_name = "AGENT", required = true, num_args = 1..)]
    accept_from: Vec<Agent>,
    /// Only tasks of this project [default: the project file's]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// Also run the queue entries that are for this checkout, or for no project
    #[arg(long)]
    queue: bool,
    /// How many tasks to run at once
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
    /// Where to make worktrees [default: batonlog-worktrees in your data directory]
    #[arg(long, value_name = "DIR")]
    worktrees: Option<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Args)]
struct RunOptions {
    /// claude, codex, opencode, or for the program that follows --, command or acp
    #[arg(long)]
    runner: Vendor,
    /// Ask for the runner's narrowest mode in which it may edit files
    #[arg(long)]
    allow_edits: bool,
    /// With --runner acp, permit the commands that the agent asks to run. They have no sandbox
    #[arg(long)]
    allow_commands: bool,
    /// Let the agent change nothing, and send its last message as the answer
    #[arg(long, conflicts_with_all = ["allow_edits", "allow_commands"])]
    read_only: bool,
    /// Run the task's checks before delivering, and record them as evidence
    #[arg(long)]
    run_checks: bool,
    /// How long the agent may run
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = input::time_limit)]
    timeout: Duration,
    /// How long the agent may print nothing [default: 30m, or no limit for --runner command]
    #[arg(long, value_name = "DURATION", value_parser = input::time_limit)]
    idle_timeout: Option<Duration>,
    /// How long each check, and set-up, may take [default: the project file's, or 10m for a check and
    /// 30m for set-up]
    #[arg(long, value_name = "DURATION", value_parser = input::time_limit)]
    check_timeout: Option<Duration>,
    #[command(flatten)]
    sandbox: SandboxOption,
    /// How soon the task is offered again if this process is killed. The lease is renewed halfway
    /// through
    #[arg(long, value_name = "DURATION", default_value = "20m", value_parser = input::time_limit)]
    lease: Duration,
    /// More arguments for the runner
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

impl Launch {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let launcher = |spec: &TaskSpec| {
            let given = session.is_agent_given().then(|| session.agent()).transpose()?;
            let agent = launch::agent_for(spec, given, session.named_agent()?)?;
            // Whatever is wrong with the workspace is reported later, in the order that scripts rely on.
            let workspace = Workspace { dir: Some(self.workspace.clone()), ..session.workspace() };
            let project = workspace.project_of(workspace.repo().ok().flatten().as_ref())?;
            self.options.launcher(session, agent, project, &|| false)
        };
        let task = match self.task_file.as_deref().map(read_task_file).transpose()? {
            Some(file) if session.is_store_named() => file.task_in(&session.client)?,
            Some(file) => {
                let mut warnings = Vec::new();
                let spec = file.into_spec(&mut warnings)?;
                if self.options.run_checks {
                    warnings.push("with no store, --run-checks has no effect".to_owned());
                }
                warnings.into_iter().for_each(|warning| session.warn(warning));
                return show(
                    session,
                    launcher(&spec)?.launch_unrecorded(&spec, &self.workspace)?.into(),
                    false,
                );
            }
            None => session.workspace().task(self.task.as_deref().unwrap_or_default())?,
        };
        show(
            session,
            launcher(&TaskSpec::from(&task))?.launch(&task, &self.workspace, session.key())?,
            false,
        )
    }
}

impl Work {
    pub fn run(self, session: &Session) -> Result<Exit> {
        self.check(session)?;
        let job = env::var(JOB_VARIABLE).ok().and_then(|which| JobOrder::parse(&which));
        let stop_request = job.is_some().then(Job::stop_request);
        let is_stopped = || stop_request.as_ref().is_some_and(|is_asked| is_asked());
        let repo =
            Workspace { dir: Some(self.repo.clone()), ..session.workspace() }.required_repo();
        let project = project_of_work(session, repo.as_ref().ok(), job.is_some())?;
        let launcher = self.options.launcher(session, session.agent()?, project, &is_stopped)?;
        let deferrals = job.as_ref().map(|job| job.deferrals);
        let back_off_ms = i64::try_from(self.back_off.as_millis()).unwrap_or(i64::MAX);
        let launcher =
            Launcher { worktrees: self.worktrees.clone(), deferrals, back_off_ms, ..launcher };
        launcher.runner.check_installed()?;
        Budgets::new(&launcher).check_runner()?;
        let repo = repo?;
        let wanted = Offer {
            agent: launcher.agent.clone(),
            from_agent: self.accept_from.clone(),
            project: self.project.clone().or_else(|| launcher.project.settings.project.clone()),
            except: Vec::new(),
            queue_projects: if self.queue { self.queue_projects(&repo.top) } else { Vec::new() },
        };
        let dir =
            self.worktrees.clone().unwrap_or_else(|| session.client.location().worktrees_dir());
        let worktrees = Worktrees::new(repo, &dir, self.fetch)?;
        if let Some(JobOrder { number, claim, .. }) = job {
            session.client.location().skip_mount_warning();
            return show(session, worktrees.attempt(&launcher, number, claim)?.into(), true);
        }
        if let Some(grant) = session.client.grant()? {
            grant
                .require(Role::Agent, "work")
                .and_then(|()| grant.require_name(&launcher.agent))?;
        }
        let of_project = wanted.project.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
        let pool = Pool::new(&launcher, &worktrees, wanted);
        if self.once {
            return show(session, pool.once()?.into(), false);
        }
        let mut waiter = session.waiter(Some(&launcher.agent))?;
        let from: Vec<_> = self.accept_from.iter().map(|agent| &**agent).collect();
        let (agent, from) = (&launcher.agent, from.join(", "));
        output::note(&format!("{agent} is waiting for tasks{of_project} from {from}."));
        match pool.run(&mut waiter, self.jobs.get(), &|| session.tell_notices()) {
            // A signal is the normal way to end `work`, and the signal sets the exit code.
            Err(error) if error.code != Code::Interrupted => Err(error),
            _ => Ok(Exit::Done),
        }
    }

    fn check(&self, session: &Session) -> Result<()> {
        launch::check_requesters(&self.accept_from)?;
        if session.key().is_some() {
            return Err(Error::new(
                Code::Usage,
                "work makes many writes, so it takes no --key",
                "Leave it out.",
            ));
        }
        Ok(())
    }

    /// The project names that mean this checkout. A queue entry's project is a path as its creator
    /// wrote it, so it may or may not have symbolic links resolved.
    fn queue_projects(&self, top: &Path) -> Vec<Name> {
        let given = std::path::absolute(&self.repo).unwrap_or_default().components().collect();
        let from_pwd = env::var_os("PWD")
            .map(|here| Path::new(&here).join(&self.repo).components().collect::<PathBuf>());
        let is_here = |path: &PathBuf| path.canonicalize().ok() == self.repo.canonicalize().ok();
        let paths = [top.to_owned(), given].into_iter().chain(from_pwd.filter(is_here));
        paths
            .filter_map(|path| path.to_str()?.parse().ok())
            .chain([Name::trusted(NO_PROJECT)])
            .collect()
    }
}

impl RunOptions {
    fn launcher<'a>(
        &self,
        session: &'a Session,
        agent: Agent,
        project: Project,
        is_stopped: &'a dyn Fn() -> bool,
    ) -> Result<Launcher<'a>> {
        launch::check_runner_fits(&agent, self.runner)?;
        launch::check_lease(self.lease)?;
        interrupt::install_for_supervisor();
        output::never_wait_for_stderr();
        Ok(Launcher {
            client: &session.client,
            agent,
            runner: self.runner()?,
            limit: self.timeout,
            lease_ms: i64::try_from(self.lease.as_millis()).unwrap_or(i64::MAX),
            back_off_ms: 0,
            deferrals: None,
            project: project.with_sandbox(self.sandbox.mode),
            runs_checks: self.run_checks,
            script_limit: self.check_timeout,
            worktrees: None,
            tell: &output::note,
            show: |label| -> Show { Box::new(move |lines| output::relay(&label, lines)) },
            is_stopped,
        })
    }

    fn runner(&self) -> Result<Runner> {
        if self.allow_commands && self.runner != Vendor::Acp {
            let hint = "Leave it out. Other runners take their own options for that, after --.";
            return Err(Error::new(Code::Usage, "--allow-commands is only for --runner acp", hint));
        }
        let access = match (self.read_only, self.allow_edits) {
            (true, _) => Access::ReadOnly,
            (false, true) => Access::Edits,
            (false, false) => Access::Default,
        };
        let mut runner = Runner::new(self.runner, self.args.clone(), access)?;
        (runner.allows_commands, runner.idle_limit) = (self.allow_commands, self.idle_timeout);
        Ok(runner)
    }
}

/// The file is read once, so a job gets the text from its parent.
fn project_of_work(session: &Session, repo: Option<&Repo>, is_job: bool) -> Result<Project> {
    if !is_job {
        return session.read_config().and_then(|()| session.workspace().project_of(repo));
    }
    let path = session.config_path().or_else(|| repo.map(Project::path_in));
    match path.zip(env::var(JOB_SETTINGS_VARIABLE).ok()) {
        Some((path, text)) => Project::parse(path, text),
        None => Ok(Project::default()),
    }
}

fn read_task_file(path: &Path) -> Result<TaskFile> {
    let text = input::text_file("--task-file", path, TASK_FILE_BYTES)?;
    TaskFile::parse(&text).map_err(|error| error.about(format!("--task-file {}", path.display())))
}

fn show(session: &Session, answer: Answer<LaunchReport>, is_one_of_many: bool) -> Result<Exit> {
    let exit = match &answer.reply.run {
        Some(run) if run.outcome == Ended::Withdrawn => Exit::Refused,
        Some(run) if run.outcome == Ended::Deferred => Exit::NothingArrived,
        Some(run) if run.outcome == Ended::Asked => Exit::Done,
        Some(run) => {
            Exit::after_check(run.outcome.is_success() && run.checks_passed != Some(false))
        }
        None => Exit::Done,
    };
    let as_json = if is_one_of_many { output::json_line } else { output::json };
    output::unless_unread(session.deliver(answer, as_json, view::launch::report)).map(|()| exit)
}
