//! The options that say how an agent is run, which `task launch`, `work` and `review` share.

use std::{ffi::OsString, time::Duration};

use super::{input, output, sandbox::SandboxOption, session::Session};
use crate::{
    checkout::project::Project,
    domain::{
        Agent,
        error::{Code, Error, Result},
    },
    fleet::{
        launch::{self, Launcher},
        runner::{Access, Runner, Show, Vendor},
        vetting::Vetting,
    },
    process::interrupt,
};

#[derive(clap::Args)]
pub struct RunnerOptions {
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
    pub run_checks: bool,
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

impl RunnerOptions {
    /// The same options for a reviewer, which may change nothing. Also returns whether they had asked for more.
    pub fn for_review(self) -> (Self, bool) {
        let had_more = self.allow_edits || self.allow_commands;
        (Self { read_only: true, allow_edits: false, allow_commands: false, ..self }, had_more)
    }

    pub fn launcher<'a>(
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
        let signs = session.client.signing_key()?.is_some();
        Ok(Launcher {
            vetting: Vetting::new(&session.client, &project)?,
            hides_ssh_agent: signs || project.settings.land.signers.is_some(),
            client: &session.client,
            agent,
            runner: self.runner()?,
            limit: self.timeout,
            lease_ms: i64::try_from(self.lease.as_millis()).unwrap_or(i64::MAX),
            back_off_ms: 0,
            deferrals: None,
            project: project.with_sandbox(self.sandbox.mode),
            is_part_of_run: false,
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
