//! `batonlog proof`, which always prints JSON.

use std::path::{Path, PathBuf};

use super::{exit::Exit, input, session::Session, task::verdict::DeliveryOption};
use crate::{
    compat::proof_loop::Folder,
    domain::{error::Result, limits::BODY_BYTES},
    engine::ops::task::{Get, Verdict},
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create a folder's missing files as placeholders
    #[command(after_help = "Example:\n  batonlog proof init --task-id login --task-file task.md")]
    Init(Init),
    /// Say which files a folder has, and which criteria do not pass
    #[command(after_help = "Example:\n  batonlog proof status --task-id login")]
    Status(Named),
    /// Check that a folder's files are well formed, and exit 1 if they are not
    #[command(after_help = "Example:\n  batonlog proof validate --task-id login --strict")]
    Validate(Validate),
    /// Attach a folder's files and results to a delivered task
    #[command(after_help = "\
Example:
  batonlog proof record 12 --task-id login

The task's holder records evidence.json, as evidence. Anyone else records verdict.json, as their own verdict.")]
    Record(Record),
}

#[derive(clap::Args)]
pub struct Named {
    /// The folder's name under .agent/tasks
    #[arg(long, value_name = "ID")]
    task_id: String,
    #[command(flatten)]
    root: Root,
}

#[derive(clap::Args)]
struct Root {
    /// Any directory in the repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo_root: PathBuf,
}

#[derive(clap::Args)]
pub struct Init {
    #[command(flatten)]
    folder: Named,
    /// The task's description, for spec.md
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task_text: Option<String>,
    /// Read the description from a file, or from stdin if it is -
    #[arg(long, value_name = "FILE")]
    task_file: Option<PathBuf>,
    /// Also overwrite the files that already exist
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Validate {
    #[command(flatten)]
    folder: Named,
    /// Also require an overall PASS, with the same criteria passing in both files
    #[arg(long)]
    strict: bool,
}

#[derive(clap::Args)]
pub struct Record {
    /// The task [default: the one whose id is --task-id]
    #[arg(required_unless_present = "task_id")]
    task: Option<String>,
    /// The folder's name under .agent/tasks [default: the task's id]
    #[arg(long, value_name = "ID")]
    task_id: Option<String>,
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    delivery: DeliveryOption,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Init(Init { folder, task_text, task_file, force }) => {
                let from_file = task_file
                    .map(|path| input::text_file("--task-file", &path, BODY_BYTES))
                    .transpose()?;
                let text = [task_text, from_file]
                    .into_iter()
                    .flatten()
                    .reduce(|first, second| first + "\n\n" + &second);
                session.show_json(folder.find()?.init(text.as_deref(), force)?.into())
            }
            Self::Status(folder) => session.show_json(folder.find()?.status().into()),
            Self::Validate(Validate { folder, strict }) => {
                let report = folder.find()?.validate(strict);
                let exit = Exit::after_check(report.more.valid);
                session.show_json(report.into()).map(|_| exit)
            }
            Self::Record(args) => args.run(session),
        }
    }
}

impl Named {
    fn find(&self) -> Result<Folder> {
        Folder::find(&self.root.repo_root, &self.task_id)
    }
}

impl Record {
    fn run(self, session: &Session) -> Result<Exit> {
        let (mut caller, name) =
            (session.caller()?, self.task.or_else(|| self.task_id.clone()).unwrap_or_default());
        let delivery = self.delivery.resolve(session, &name, &mut caller)?;
        let task = session.read(&Get::now(name.clone()))?.task;
        let folder =
            Folder::find(&self.root.repo_root, self.task_id.as_deref().unwrap_or(&task.id))?;
        let read_file = |path: &Path| input::artifact("the file", path);
        let found = folder.as_verdict(&task, &caller.agent, read_file, |it| session.warn(it))?;
        session
            .show_json(session.client.write(&caller, &Verdict { task: name, delivery, ..found })?)
    }
}
