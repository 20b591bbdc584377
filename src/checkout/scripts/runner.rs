//! Running one script: with a time limit, no input, and a bound on its output.

use std::{
    path::Path,
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{
    advice::advice,
    confinement::{Purpose, Site, policy},
    secret_places::AGENT_VARIABLES,
};
use crate::{
    checkout::{
        git::{REPOSITORY_VARIABLES, TempDir},
        project::{Project, SandboxMode},
    },
    client::Client,
    domain::{
        Credentials,
        criteria::Sandbox,
        error::{Code, Error, Result},
        excerpt,
    },
    process::{
        BoundedOutput, Ending, Limits, Pipes, by_lines, hide_variables, interrupt, locked,
        sandbox::{self, Found, STARTED},
        supervise,
    },
    system::shell,
};

const KEPT_START_BYTES: usize = 32 << 10;
const KEPT_END_BYTES: usize = 96 << 10;
/// A script runs the worker's code. So it gets none of the variables that open the log, and nothing
/// that points to the user's repository: neither `OLDPWD` nor `REPOSITORY_VARIABLES`.
const HIDDEN_VARIABLES: &[&str] = &["BATONLOG_*", "PGPASSWORD", "PGPASSFILE", "OLDPWD"];

/// How checks and set-up are run.
#[derive(Clone, Copy)]
pub struct ScriptOptions<'a> {
    /// The time limit for each script, if the user gave one.
    pub limit: Option<Duration>,
    /// The mode that takes the place of the project file's.
    pub sandbox: Option<SandboxMode>,
    /// Where reusable worktrees are, if not in the default place.
    pub worktrees: Option<&'a Path>,
    /// Receives progress messages: what is about to run, and each result.
    pub tell: &'a dyn Fn(&str),
    pub is_cancelled: &'a dyn Fn() -> bool,
}

pub struct ScriptRunner<'a> {
    client: &'a Client,
    pub project: Project,
    pub options: &'a ScriptOptions<'a>,
    credentials: Credentials,
}

pub struct Run {
    pub ending: Ending,
    pub duration: Duration,
    /// The script, and then its stdout and stderr merged, with credentials masked. Of long output, only
    /// the start and the end are kept.
    pub log: Vec<u8>,
    /// How it ended, and the setting that would help if there is one.
    pub summary: String,
}

impl<'a> ScriptRunner<'a> {
    pub fn new(client: &'a Client, project: Project, options: &'a ScriptOptions<'a>) -> Self {
        let project = project.with_sandbox(options.sandbox);
        Self { client, project, options, credentials: client.location().credentials() }
    }

    /// The sandbox that scripts run in.
    pub fn sandbox(&self) -> Sandbox {
        match self.project.sandbox_mode() {
            SandboxMode::Off => Sandbox::Absent,
            SandboxMode::Auto | SandboxMode::Required => sandbox::find().sandbox,
        }
    }

    /// Runs `script` in the system's shell. Nothing that it started outlives this call. The error
    /// `command_failed` means that the script could not be run.
    pub fn run(&self, script: &str, site: &Site, purpose: Purpose, limit: Duration) -> Result<Run> {
        let (script, temp) = (&script.replace("\r\n", "\n"), TempDir::new("check")?);
        let mut command = self.command(script, site, purpose, temp.path())?;
        hide_variables(&mut command, HIDDEN_VARIABLES);
        hide_variables(&mut command, REPOSITORY_VARIABLES);
        let output = Arc::new(Mutex::new(BoundedOutput::new(KEPT_START_BYTES, KEPT_END_BYTES)));
        let (shared_output, credentials) = (output.clone(), self.credentials.clone());
        let stdout = by_lines(move |lines| locked(&shared_output).add(&credentials.mask(lines)));
        let is_stopped = self.options.is_cancelled;
        let limits = Limits { time: limit, grace: Duration::ZERO, is_stopped };
        let (ending, duration) =
            supervise(command, Pipes { input: Vec::new(), stdout, stderr: None }, &limits)
                .map_err(|cause| not_run(format!("its shell could not be started: {cause}")))?;
        interrupt::check()?;
        if is_stopped() {
            return Err(Error::interrupted());
        }
        let (sandbox, output) = (self.sandbox(), locked(&output).to_bytes());
        let output = match sandbox {
            Sandbox::Absent => output,
            _ => without_announcement(output, sandbox)?,
        };
        let has_network = purpose == Purpose::SetUp || self.project.settings.sandbox.network;
        let advice =
            advice(ending, &String::from_utf8_lossy(&output), purpose, sandbox, has_network);
        let summary = format!("{}{advice}", ending.describe(duration));
        Ok(Run {
            ending,
            duration,
            log: [format!("$ {script}\n").as_bytes(), &output].concat(),
            summary,
        })
    }

    /// Fails if a sandbox is required and there is none.
    pub fn require_sandbox(&self) -> Result<()> {
        if self.project.sandbox_mode() == SandboxMode::Required && self.sandbox() == Sandbox::Absent
        {
            let why = sandbox::find().why_no_better.join(", and ");
            return Err(not_run(format!("a sandbox is required, but {why}")));
        }
        Ok(())
    }

    fn command(&self, script: &str, site: &Site, purpose: Purpose, temp: &Path) -> Result<Command> {
        self.require_sandbox()?;
        if self.project.sandbox_mode() != SandboxMode::Off && self.sandbox() != Sandbox::Bubblewrap
        {
            self.client.warn(describe_sandbox(sandbox::find()));
        }
        if self.sandbox() == Sandbox::Absent {
            let mut command = shell(script);
            command.current_dir(site.dir);
            return Ok(command);
        }
        let policy = policy(self.client.location(), &self.project, site, purpose, temp);
        let mut command = policy
            .and_then(|policy| sandbox::confine(sandbox::find(), script, &policy))
            .map_err(|cause| not_run(format!("the sandbox could not be made: {cause}")))?;
        let variables = self.credentials.variables();
        hide_variables(&mut command, &variables.iter().map(String::as_str).collect::<Vec<_>>());
        hide_variables(&mut command, AGENT_VARIABLES);
        // Git refuses to run if one of a numbered list of settings is missing.
        if variables.iter().any(|name| name.starts_with("GIT_CONFIG_VALUE_")) {
            command.env_remove("GIT_CONFIG_COUNT");
        }
        Ok(command)
    }
}

impl Run {
    pub fn has_passed(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// Says which sandbox this machine has, and what that leaves open.
pub fn describe_sandbox(found: &Found) -> String {
    let why = found.why_no_better.join(", and ");
    match found.sandbox {
        Sandbox::Bubblewrap => "checks and set-up run in bubblewrap".to_owned(),
        Sandbox::Landlock => {
            let loopback = match found.has_own_loopback {
                true => "",
                false => ". With no network, they cannot reach their own servers either",
            };
            format!(
                "{why}, so checks and set-up run under Landlock, where they can still {}{loopback}",
                found.leaves_open.join(", ")
            )
        }
        Sandbox::Absent => format!("{why}, so checks and set-up run with no sandbox"),
    }
}

/// The sandbox may warn before the script starts. A script cannot take the announcement back, so it
/// cannot pass its own failure off as the sandbox's.
fn without_announcement(mut output: Vec<u8>, sandbox: Sandbox) -> Result<Vec<u8>> {
    match output.windows(STARTED.len()).position(|bytes| bytes == STARTED.as_bytes()) {
        Some(at) => {
            output.drain(at..at + STARTED.len());
            Ok(output)
        }
        None => {
            let complaint = String::from_utf8_lossy(&output);
            let complaint = complaint.lines().next().map_or_else(|| excerpt(""), str::to_owned);
            Err(not_run(format!("{sandbox} did not start it: {complaint}")))
        }
    }
}

fn not_run(why: String) -> Error {
    let hint = "Install bubblewrap, or change [sandbox] in batonlog.toml.";
    Error::new(Code::CommandFailed, why, hint)
}
