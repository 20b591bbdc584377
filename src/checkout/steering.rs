//! The small verbs that a checkout helps with: finding the task of a commit, editing a task's
//! criteria, and commenting on a delivery.

use super::{commit_message::credits, git::trailers, patch_files::PatchFile, workspace::Workspace};
use crate::{
    domain::{
        Moment, State, criteria,
        error::{Code, Error, Result},
        excerpt,
        request::NO_PROJECT,
    },
    engine::ops::{
        Answer, Caller,
        log::Describe,
        task::{Brief, Comment, Edit, Get, TaskRecord},
    },
};

impl Workspace<'_> {
    /// The task that `name` names, or else the one that the commit `name` came from. The log knows
    /// the commits that batonlog made. Any other is known by its trailers.
    pub fn brief(&self, name: &str, at: Option<Moment>) -> Result<Brief> {
        let get = |task: &str| self.client.get(&Get { task: task.to_owned(), at });
        let unknown = match get(name) {
            Err(error) if error.code == Code::NotFound => error,
            found => return found,
        };
        let Ok(Some(repo)) = self.repo() else { return Err(unknown) };
        let Some((commit, tasks)) = trailers::tasks_of(&repo, name)? else { return Err(unknown) };
        match (get(&commit), &tasks[..]) {
            (Err(error), [task]) if error.code == Code::NotFound => get(task),
            (Err(error), []) if error.code == Code::NotFound => Err(Error {
                message: format!("the commit {commit:.12} came from no task in this log").into(),
                ..error
            }),
            (Err(error), _) if error.code == Code::NotFound => Err(Error::new(
                Code::Ambiguous,
                format!(
                    "the commit {commit:.12} came from several tasks: {}",
                    tasks.iter().map(|id| excerpt(id)).collect::<Vec<_>>().join(", ")
                ),
                "Name one of them.",
            )
            .with("candidates", tasks)),
            (found, _) => found,
        }
    }

    /// New criteria are followed by the project's checks, as in a new task.
    pub fn edit(&self, caller: &Caller, mut op: Edit) -> Result<Answer<TaskRecord>> {
        if op.no_criteria == op.criteria.is_empty() {
            let (task, repo) = (self.task(&op.task)?, self.repo().ok().flatten());
            let settings = self.project_of(repo.as_ref())?.settings;
            let here = settings.project.or_else(|| repo?.name().parse().ok());
            if here.as_deref().unwrap_or(NO_PROJECT) == &*task.project {
                let checks: Vec<_> = settings.checks.into_iter().map(|check| check.run.0).collect();
                op.criteria =
                    criteria::with_project_checks(op.criteria, &checks, task.base_commit.is_some());
                op.no_criteria = op.criteria.is_empty();
            }
        }
        self.client.write(caller, &op)
    }

    /// Warns of a comment on a file that the delivery does not change, which is often a typo.
    pub fn comment(&self, caller: &Caller, op: &Comment) -> Result<Answer<TaskRecord>> {
        let answer = self.client.write(caller, op)?;
        if let Ok(patch) = self.delivered_patch(&answer.reply) {
            let files = PatchFile::all(&patch.0);
            for comment in
                op.comments.iter().filter(|it| files.iter().all(|file| file.path != it.path))
            {
                self.client
                    .warn(format!("the delivery does not change {}", excerpt(&comment.path)));
            }
        }
        Ok(answer)
    }

    /// The lines that tie a commit of the user's own to an applied task, and to the log as it is now.
    pub fn trailers(&self, task: &TaskRecord) -> Result<Vec<String>> {
        if task.state != State::Applied {
            let message =
                format!("task {} is {}, so no commit should name it", task.number, task.state);
            return Err(
                Error::new(Code::WrongState, message, "Apply it first.").with("state", task.state)
            );
        }
        Ok(trailers::lines(&credits(task), &task.id, &self.client.get(&Describe {})?))
    }
}
