//! `batonlog run`.

mod display;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use self::display::Display;
use super::{
    exit::Exit,
    input, output, plan,
    sandbox::SandboxOption,
    session::{KEY_VARIABLE, Session},
};
use crate::{
    checkout::{
        ScriptOptions, Workspace,
        project::{AgentRole, Project},
    },
    domain::{Name, error::Result},
    fleet::{
        launch,
        run::{self, Member, Post, Prepared, RunEnding, RunOptions, RunReport, Supervisor},
    },
    frontend::view,
    process::{JOB_SETTINGS_VARIABLE, PartCommand, interrupt},
    system::shell_word,
};

/// It would put colours into the lines that are read from a part.
const COLOUR_VARIABLE: &str = "CLICOLOR_FORCE";
/// A landing takes a moment, so its lease is never longer than this.
const LANDING_LEASE: Duration = Duration::from_secs(15);
const USUAL_TIMEOUT: Duration = Duration::from_secs(12 * 3600);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog run plan.md
  batonlog run plan.md --branch tonight    # leaves your own branch as it is
  batonlog run                             # goes on with your unfinished tasks

It starts a lander, and each agent of batonlog.toml:

  [[agent]]
  name = \"codex\"
  runner = \"codex\"
  roles = [\"work\", \"review\"]
  allow_edits = true

Ctrl-C keeps all work, and the same command goes on from there.
It exits 0 if every task has landed, and otherwise 3.")]
pub struct Args {
    /// The plan, in Markdown, TOML or JSON [default: your unfinished tasks of this project]
    #[arg(value_name = "PLAN")]
    plan: Option<PathBuf>,
    /// A checkout of the repository [default: the current directory]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// The branch to land on. If there is none of that name, it starts at HEAD [default: the one that
    /// is checked out]
    #[arg(long, value_name = "BRANCH")]
    branch: Option<Name>,
    /// Keep running when nothing can move, and also take the tasks that you create meanwhile
    #[arg(long)]
    follow: bool,
    /// Stop after this long, and keep all work [default: 12h, or no limit with --follow]
    #[arg(long, value_name = "DURATION", value_parser = input::time_limit)]
    timeout: Option<Duration>,
    /// Start although set-up or a check may fail on the branch as it is
    #[arg(long)]
    allow_red: bool,
    /// The plan's name [default: the name in the file, or the file's own]
    #[arg(long, requires = "plan")]
    name: Option<Name>,
    /// The project [default: the project file's, or the repository's name]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// Also print what the agents and the lander print, on stderr
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    sandbox: SandboxOption,
    /// How soon a task or a review is offered again if its process is killed
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = input::time_limit)]
    lease: Duration,
    /// Where to make worktrees [default: batonlog-worktrees in your data directory; on macOS, ~/.batonlog-worktrees]
    #[arg(long, value_name = "DIR")]
    worktrees: Option<PathBuf>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let began_at = Instant::now();
        session.refuse_key("run")?;
        launch::check_lease(self.lease)?;
        let workspace = Workspace { dir: self.repo.clone(), ..session.workspace() };
        let repo = workspace.required_repo()?;
        let project = workspace.project_of(Some(&repo))?.with_sandbox(self.sandbox.mode);
        let mut plan = self.plan.as_deref().map(plan::read).transpose()?;
        plan.iter_mut().for_each(|file| file.name = self.name.clone().or(file.name.take()));
        interrupt::install_for_supervisor();
        output::never_wait_for_stderr();
        let tell = |progress: &str| {
            session.tell_notices();
            output::note(progress);
        };
        let options = RunOptions {
            caller: session.agent()?,
            plan,
            project: self.project.clone(),
            branch: self.branch.clone(),
            follows: self.follow,
            allows_red: self.allow_red,
            scripts: &ScriptOptions {
                limit: None,
                sandbox: None,
                worktrees: self.worktrees.as_deref(),
                tell: &tell,
                is_cancelled: &|| false,
            },
        };
        let mut run = run::prepare(&session.client, &repo, &project, options)?;
        session.tell_notices();

        let _defer_signals = interrupt::defer();
        let ending = if run.members.is_empty() {
            RunEnding::Stuck
        } else {
            let commands =
                run.members.iter().map(|member| self.command_of(member, &run, &project, &repo.top));
            let commands = commands.collect::<Result<_>>()?;
            let mut display = Display::start(session, &run, self.verbose);
            let timeout = self.timeout.or((!self.follow).then_some(USUAL_TIMEOUT));
            Supervisor::new(&session.client, &mut run, commands, &mut display)?.run(timeout)?
        };
        let mut report = RunReport::of(&session.client, run, ending, began_at.elapsed())?;
        view::summary::word_each(
            report.tasks.iter_mut().filter_map(|it| it.diagnosis.as_mut()),
            session,
        );
        let exit = if report.outcome == RunEnding::Landed { Exit::Done } else { Exit::Refused };
        let again = self.words();
        let shown = session.deliver(report.into(), output::json_line, |report, text| {
            view::run::report(report, &again, text)
        });
        output::unless_unread(shown).map(|()| exit)
    }

    fn command_of(
        &self,
        member: &Member,
        run: &Prepared,
        project: &Project,
        repo: &Path,
    ) -> Result<PartCommand> {
        let (scope, file) = (&run.scope, project.file.as_ref());
        let lease = |most: Duration| format!("{}ms", self.lease.min(most).as_millis());
        let mut args = vec![OsString::from(match member.post {
            Post::Agent { role, .. } => role.as_str(),
            Post::Lander => "land",
        })];
        args.extend(["--part-of-run", "--json"].map(OsString::from));
        args.extend([
            option("agent", &*member.agent),
            option("accept-from", &*scope.requester),
            option("project", &*scope.project),
            option("tasks", scope.numbers()?.to_string()),
            option("repo", repo),
            option("branch", &*scope.branch),
        ]);
        args.extend(file.map(|file| option("config", &file.path)));
        args.extend(self.sandbox.mode.map(|mode| option("sandbox", mode.as_str())));
        args.extend(self.worktrees.as_ref().map(|dir| option("worktrees", dir)));
        match &member.post {
            Post::Lander => {
                args.extend(["--follow".into(), option("lease", lease(LANDING_LEASE))]);
            }
            Post::Agent { role, settings, args: for_runner } => {
                let (is_worker, jobs) =
                    (*role == AgentRole::Work, settings.jobs.map_or(1, |jobs| jobs.0));
                let switches = [
                    ("--allow-edits", settings.allow_edits),
                    ("--allow-commands", settings.allow_commands),
                    // So that no reviewer is paid to read work that fails its checks.
                    ("--run-checks", run.members.iter().any(|it| it.has_role(AgentRole::Review))),
                ];
                args.extend(
                    switches
                        .into_iter()
                        .filter(|(_, is_on)| is_worker && *is_on)
                        .map(|(name, _)| name.into()),
                );
                args.extend([
                    option("runner", &*settings.runner),
                    option("jobs", jobs.to_string()),
                    option("lease", lease(Duration::MAX)),
                ]);
                args.extend([OsString::from("--")].into_iter().chain(for_runner.iter().cloned()));
            }
        }
        let mut variables = member.location.variables();
        variables.extend(file.map(|file| (JOB_SETTINGS_VARIABLE, file.text.clone().into())));
        // An agent that has a token of its own must not find the requester's in its environment.
        variables
            .extend(member.location.signing_key.clone().map(|file| (KEY_VARIABLE, file.into())));
        let hidden: &[_] = match member.location.token_file {
            Some(_) => &[JOB_SETTINGS_VARIABLE, COLOUR_VARIABLE, KEY_VARIABLE, "BATONLOG_TOKEN"],
            None => &[JOB_SETTINGS_VARIABLE, COLOUR_VARIABLE, KEY_VARIABLE],
        };
        Ok(PartCommand { args, variables, hidden })
    }

    /// The words of the command that goes on with this run.
    fn words(&self) -> String {
        let path = |path: &PathBuf| path.to_string_lossy().into_owned();
        let name = |name: &Name| name.to_string();
        let options = [
            ("", self.plan.as_ref().map(path)),
            ("--name ", self.name.as_ref().map(name)),
            ("--repo ", self.repo.as_ref().map(path)),
            ("--branch ", self.branch.as_ref().map(name)),
            ("--project ", self.project.as_ref().map(name)),
            ("--sandbox ", self.sandbox.mode.map(|mode| mode.to_string())),
            ("--worktrees ", self.worktrees.as_ref().map(path)),
        ];
        let given = options
            .into_iter()
            .filter_map(|(option, value)| Some(format!(" {option}{}", shell_word(&value?))));
        let switches = [(" --follow", self.follow), (" --allow-red", self.allow_red)];
        let switches =
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned());
        "run".to_owned() + &given.chain(switches).collect::<String>()
    }
}

/// With `=`, a value that begins with a hyphen is not read as an option.
fn option(name: &str, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut option = OsString::from(format!("--{name}="));
    option.push(value);
    option
}
