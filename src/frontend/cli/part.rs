//! What `work`, `review` and `land` do differently when `run` has started them.

use std::env;

use super::{output, session::Session};
use crate::{
    checkout::{git::Repo, project::Project},
    domain::{TaskNumbers, error::Result},
    fleet::idle::{Idle, IdleReports},
    process::{JOB_SETTINGS_VARIABLE, Part},
};

#[derive(clap::Args)]
pub struct PartOptions {
    /// Only the tasks with these numbers, such as 3-10,14
    #[arg(long = "tasks", id = "task_numbers", value_name = "NUMBERS")]
    pub among: Option<TaskNumbers>,
    /// Stop when stdin closes, and print only errors and reports of being idle
    #[arg(long = "part-of-run", hide = true)]
    pub is_part: bool,
}

impl PartOptions {
    /// Call it once, in the process that `run` has started.
    pub fn attend<'a>(&self, session: &'a Session) -> IdleReports<'a> {
        fn send(idle: Idle) {
            // If `run` is gone, this process is about to stop.
            let _ = output::json_line(&idle);
        }
        if self.is_part {
            Part::stop_when_asked();
        }
        IdleReports::new(&session.client, self.is_part.then_some(&send))
    }

    /// The file is read once, so a part or a job gets the text from its parent.
    pub fn project(&self, session: &Session, repo: Option<&Repo>, is_job: bool) -> Result<Project> {
        if !is_job && !self.is_part {
            return session.read_config().and_then(|()| session.workspace().project_of(repo));
        }
        let path = session.config_path().or_else(|| repo.map(Project::path_in));
        match path.zip(env::var(JOB_SETTINGS_VARIABLE).ok()) {
            Some((path, text)) => Project::parse(path, text),
            None => Ok(Project::default()),
        }
    }
}
