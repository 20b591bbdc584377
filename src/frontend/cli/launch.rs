//! `task launch`.

use std::path::{Path, PathBuf};

use super::{exit::Exit, input, pool::Report, runner_options::RunnerOptions, session::Session};
use crate::{
    checkout::Workspace,
    domain::{error::Result, limits},
    engine::ops::Answer,
    fleet::launch::{self, Ended, LaunchReport, TaskFile, TaskSpec},
    frontend::view,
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
    options: RunnerOptions,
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
                    Report::Alone,
                );
            }
            None => session.workspace().task(self.task.as_deref().unwrap_or_default())?,
        };
        show(
            session,
            launcher(&TaskSpec::from(&task))?.launch(&task, &self.workspace, session.key())?,
            Report::Alone,
        )
    }
}

fn read_task_file(path: &Path) -> Result<TaskFile> {
    let text = input::text_file("--task-file", path, TASK_FILE_BYTES)?;
    TaskFile::parse(&text).map_err(|error| error.about(format!("--task-file {}", path.display())))
}

pub fn show(session: &Session, answer: Answer<LaunchReport>, report: Report) -> Result<Exit> {
    let exit = match &answer.reply.run {
        Some(run) if run.outcome == Ended::Withdrawn => Exit::Refused,
        Some(run) if run.outcome == Ended::Deferred => Exit::NothingArrived,
        Some(run) if run.outcome == Ended::Asked => Exit::Done,
        Some(run) => {
            // In a run, the lander sends such a delivery back, and the worker need not pause.
            let has_failed_check = run.checks_passed == Some(false) && report != Report::Unwanted;
            Exit::after_check(run.outcome.is_success() && !has_failed_check)
        }
        None => Exit::Done,
    };
    report.show(session, answer, view::launch::report).map(|()| exit)
}
