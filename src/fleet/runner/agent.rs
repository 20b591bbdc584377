//! Running a headless agent. It is started without a shell, and its output is shown and recorded.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        Arc, Mutex,
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    acp::Acp,
    adapter::{Adapter, Input, Start},
    assignment::{Access, Assignment, is_session_id},
    claude::Claude,
    codex::Codex,
    command::{BUDGET_VARIABLE, PlainCommand, REPORT_VARIABLE},
    opencode::Opencode,
    run::{AgentRun, Conclusion},
    transcript::Transcript,
    vendor::Vendor,
};
use crate::{
    checkout::git::{REPOSITORY_VARIABLES, Repo},
    domain::{
        Name,
        error::{Code, Error, Result},
        hash,
        usage::Session,
    },
    process::{
        Dialogue, JOB_SETTINGS_VARIABLE, JOB_VARIABLE, LAUNCHED_VARIABLE, Limits, Pipes,
        READ_ONLY_VARIABLE, Sink, by_lines, find_program, hide_variables, locked, sandbox,
        supervise_dialogue,
    },
};

const LAST_SHOWN_WAIT: Duration = Duration::from_secs(1);
const GRACE: Duration = Duration::from_secs(3);
/// The default limit on silence, for a program that prints an event at each step.
const IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);
/// These describe whoever started the launcher, and would mislead the agent. The agent does not get
/// `REPOSITORY_VARIABLES` either.
const HIDDEN_VARIABLES: &[&str] = &[
    "BATONLOG_TASK",
    "BATONLOG_CLAIM",
    "BATONLOG_SIGNING_KEY",
    BUDGET_VARIABLE,
    JOB_VARIABLE,
    JOB_SETTINGS_VARIABLE,
    READ_ONLY_VARIABLE,
    REPORT_VARIABLE,
    "OLDPWD",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_*",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
];
/// Without this, Claude Code reads any file that the brief names as `@path`, and asks nobody. Every
/// runner gets it, because any of them may start Claude Code.
const NO_ATTACHMENTS_VARIABLE: &str = "CLAUDE_CODE_DISABLE_ATTACHMENTS";

/// An agent program, and how the user wants it run.
pub struct Runner {
    pub vendor: Vendor,
    pub access: Access,
    /// Whether an agent that asks for permission to run a command gets it.
    pub allows_commands: bool,
    /// How long the program may be silent, if the user gave a limit.
    pub idle_limit: Option<Duration>,
    /// A name to look for on PATH, or a path.
    program: OsString,
    args: Vec<OsString>,
}

impl Runner {
    /// For a runner of any program, the first of `args` is the program. It is not looked for yet,
    /// so that the caller can choose when to report that it is missing.
    pub fn new(vendor: Vendor, mut args: Vec<OsString>, access: Access) -> Result<Self> {
        if vendor.runs_any_program() && args.is_empty() {
            let hint = "End the command line with -- PROGRAM ARGS.";
            return Err(Error::new(
                Code::Usage,
                format!("--runner {vendor} needs a program"),
                hint,
            ));
        }
        let program =
            if vendor.runs_any_program() { args.remove(0) } else { vendor.as_str().into() };
        Ok(Self { vendor, access, allows_commands: false, idle_limit: None, program, args })
    }

    pub fn check_installed(&self) -> Result<()> {
        self.path().map(drop)
    }

    pub fn name(&self) -> String {
        Path::new(&self.program).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The name under which the log records its runs.
    pub fn logged_name(&self) -> Name {
        self.name().parse().unwrap_or_else(|_| Name::trusted(self.vendor.as_str()))
    }

    /// Nothing that the agent started outlives this call.
    pub fn run(&self, mut assignment: Assignment) -> Result<AgentRun> {
        let program = self.path()?;
        // Showing output blocks while nobody reads our stderr. It has its own thread, so that
        // recording goes on.
        let ((to_show, shown), (showing, all_shown)) =
            (mpsc::channel::<String>(), mpsc::channel::<()>());
        let show = std::mem::replace(&mut assignment.show, Box::new(|_| ()));
        thread::spawn(move || {
            shown.iter().filter(|lines| !lines.is_empty()).for_each(|lines| show(&lines));
            drop(showing);
        });
        let session = assignment.session.as_ref().filter(|it| self.can_resume(it, assignment.dir));
        let run = match self.run_once(&program, &assignment, session, &to_show) {
            // The session may have been deleted, or be on another machine.
            Ok((run, false))
                if run.is_resumed && matches!(run.conclusion, Conclusion::Failed(_)) =>
            {
                let _ = to_show.send("[The session was not resumed. Starting a new one.]".into());
                self.run_once(&program, &assignment, None, &to_show)
            }
            run => run,
        };
        drop(to_show);
        let _ = all_shown.recv_timeout(LAST_SHOWN_WAIT);
        run.map(|(run, _)| run).map_err(|cause| {
            let message = format!("could not start {}: {cause}", program.display());
            Error::new(Code::RunnerMissing, message, "Check that it runs by hand.")
        })
    }

    /// A read-only run never resumes, so that it cannot inherit a session's permissions.
    fn can_resume(&self, session: &Session, dir: &Path) -> bool {
        self.access != Access::ReadOnly
            && is_session_id(&session.id)
            && adapter_for(self.vendor).can_resume(session.directory == digest_of(dir))
    }

    /// Also returns whether the model answered at all.
    fn run_once(
        &self,
        program: &Path,
        assignment: &Assignment,
        session: Option<&Session>,
        to_show: &Sender<String>,
    ) -> io::Result<(AgentRun, bool)> {
        let (temp, dir) = (tempfile::Builder::new().prefix("batonlog-").tempdir()?, assignment.dir);
        let brief = match session {
            Some(_) => format!("{}\n\n{}", resuming_notice(dir), assignment.brief),
            None => assignment.brief.clone(),
        };
        let start = Start {
            program,
            args: &self.args,
            dir,
            brief: &brief,
            access: self.access,
            allows_commands: self.allows_commands,
            schema: assignment.schema,
            session,
            budget_usd: assignment.budget_usd,
            temp: temp.path().to_owned(),
        };
        let (mut adapter, mut warnings) = (adapter_for(self.vendor), Vec::new());
        let mut command = self.command(program, assignment, &mut warnings);
        let (input, more_input) = match adapter.start(&mut command, &start)? {
            Input::Whole(text) => (text.into_bytes(), None),
            Input::Messages(messages) => (Vec::new(), Some(messages)),
        };
        let transcript = Transcript::new(self.vendor, adapter, assignment.credentials.clone());
        let transcript = Arc::new(Mutex::new(transcript));
        let [stdout, stderr] = [true, false].map(|is_stdout| sink(&transcript, to_show, is_stdout));
        let usual_limit = if self.vendor == Vendor::Command { Duration::MAX } else { IDLE_LIMIT };
        let (ending, duration) = supervise_dialogue(
            command,
            Pipes { input, stdout, stderr: Some(stderr) },
            &Limits { time: assignment.limit, grace: GRACE, is_stopped: assignment.is_stopped },
            Dialogue {
                more_input,
                is_idle: &|| locked(&transcript).is_idle(self.idle_limit.unwrap_or(usual_limit)),
                ask_to_stop: &|| locked(&transcript).ask_to_stop(),
            },
        )?;

        let mut transcript = locked(&transcript);
        let (conclusion, rest) = transcript.finish(ending);
        let _ = to_show.send(rest);
        let findings = &transcript.findings;
        let spent = findings.spent_in_all();
        let id = findings.session_id.as_deref().filter(|_| self.access != Access::ReadOnly);
        let earlier = session.filter(|session| id == Some(&*session.id));
        let totals = earlier.map_or(spent, |earlier| earlier.totals.plus(spent));
        let session_of = |id| Session {
            id: Name::trusted(id),
            totals,
            directory: digest_of(dir),
            has_changes: false,
        };
        warnings.extend(findings.warnings.clone());
        let run = AgentRun {
            runner: self.logged_name(),
            conclusion,
            ending,
            duration,
            output: transcript.output.to_bytes(),
            tail: transcript.tail.to_text(),
            last_message: transcript.last_message(),
            denied_tools: findings.denied.clone(),
            spent,
            model: findings.model.clone(),
            budget_usd: assignment.budget_usd,
            day_budget_usd: None,
            session: id.map(session_of),
            is_resumed: session.is_some(),
            warnings,
        };
        Ok((run, findings.has_progress))
    }

    fn command(
        &self,
        program: &Path,
        assignment: &Assignment,
        warnings: &mut Vec<String>,
    ) -> Command {
        let (dir, is_read_only) = (assignment.dir, self.access == Access::ReadOnly);
        let mut command = Command::new(program);
        // Such a program has no read-only mode that can be relied on.
        if is_read_only && self.vendor.runs_any_program() {
            match sandbox::keeping_read_only(program, &dirs_of_checkout(dir)) {
                Some(confined) => command = confined,
                None => warnings.push(format!(
                    "nothing stops {} from writing, because that needs bubblewrap; a run that \
                     changes its directory fails",
                    self.name()
                )),
            }
        }
        hide_variables(&mut command, HIDDEN_VARIABLES);
        hide_variables(&mut command, REPOSITORY_VARIABLES);
        if assignment.hides_ssh_agent {
            hide_variables(&mut command, &["SSH_AUTH_SOCK", "SSH_AGENT_PID"]);
        }
        // opencode takes its directory from PWD.
        command.current_dir(dir).env("PWD", dir).envs(assignment.variables.iter().cloned());
        command.env(LAUNCHED_VARIABLE, "1").env(NO_ATTACHMENTS_VARIABLE, "1");
        command.envs(is_read_only.then_some((READ_ONLY_VARIABLE, "1")));
        command
    }

    fn path(&self) -> Result<PathBuf> {
        find_program(&self.program).ok_or_else(|| missing(&self.program))
    }
}

pub fn adapter_for(vendor: Vendor) -> Box<dyn Adapter> {
    match vendor {
        Vendor::Claude => Box::<Claude>::default(),
        Vendor::Codex => Box::<Codex>::default(),
        Vendor::Opencode => Box::<Opencode>::default(),
        Vendor::Command => Box::<PlainCommand>::default(),
        Vendor::Acp => Box::<Acp>::default(),
    }
}

fn sink(transcript: &Arc<Mutex<Transcript>>, to_show: &Sender<String>, is_stdout: bool) -> Sink {
    let (transcript, reading, to_show) = (transcript.clone(), transcript.clone(), to_show.clone());
    let mut read = by_lines(move |lines| {
        let readable = locked(&reading).add(lines, is_stdout);
        if !readable.is_empty() {
            let _ = to_show.send(readable);
        }
    });
    // Part of a line is a sign of life too.
    Box::new(move |bytes| {
        locked(&transcript).printed_at = Instant::now();
        read(bytes);
    })
}

/// `dir`, its repository, and the checkout that it is a worktree of.
fn dirs_of_checkout(dir: &Path) -> Vec<PathBuf> {
    match Repo::containing(dir) {
        Ok(Some(repo)) => vec![repo.origin().checkout, repo.common_dir, repo.top],
        _ => vec![dir.to_owned()],
    }
}

fn digest_of(dir: &Path) -> Name {
    Name::trusted(&hash::sha256(dir.as_os_str().as_encoded_bytes())[..16])
}

fn resuming_notice(dir: &Path) -> String {
    format!(
        "You are going on with a task that you worked on earlier. Your working directory is now {}, \
         so do not use any earlier one. Here is the task as it stands, with all that was said since.",
        dir.display()
    )
}

fn missing(name: &OsStr) -> Error {
    let message = format!("the runner {} is not installed, or is not executable", name.display());
    Error::new(
        Code::RunnerMissing,
        message,
        "Install it and put it on PATH, or give another --runner.",
    )
}
