//! Checking a repository's commits against the log: `verify --git`.

use serde::Serialize;

use super::{
    git::{
        Repo,
        same_change::{ChangeComparer, DeliveredPatch},
        trailers::{Mark, Trailed},
    },
    workspace::Workspace,
};
use crate::{
    domain::{
        CommitId, State, TaskId,
        error::{Code, Result},
    },
    engine::ops::task::TaskRecord,
    process::interrupt,
};

#[derive(Default, Serialize)]
pub struct CommitAudit {
    /// How many commits hold exactly what this log has applied.
    pub matching: usize,
    /// How many are from other logs, such as a teammate's.
    pub of_other_logs: usize,
    pub problems: Vec<CommitProblem>,
}

#[derive(Serialize)]
pub struct CommitProblem {
    pub commit: CommitId,
    pub tasks: Vec<TaskId>,
    pub problem: String,
}

impl Workspace<'_> {
    /// Whether a trailer is about this log. One that names another is, if this log claims that very commit:
    /// the log has then been written again under a new id.
    pub fn is_own_mark(&self, log_id: &str, commit: &Trailed, mark: &Mark) -> bool {
        let claims_commit = |id: &TaskId| {
            self.task(id)
                .is_ok_and(|task| task.progress.applied_commit.as_ref() == Some(&commit.id))
        };
        mark.log_id.as_ref().is_none_or(|named| named == log_id)
            || mark.anchor.task.as_ref().is_some_and(claims_commit)
    }

    /// `commits` must have only this log's marks, and `has_others` says which had any more. If
    /// `needs_tasks` is set, a commit that this log cannot account for is a problem too.
    pub fn audit_commits(
        &self,
        repo: &Repo,
        commits: &[(Trailed, bool)],
        needs_tasks: bool,
    ) -> Result<CommitAudit> {
        let (mut audit, comparer) = (CommitAudit::default(), ChangeComparer::new(repo)?);
        for (commit, has_others) in commits {
            interrupt::check()?;
            let tasks: Vec<_> =
                commit.marks.iter().filter_map(|mark| mark.anchor.task.clone()).collect();
            audit.of_other_logs += usize::from(*has_others);
            let problem = match (&tasks[..], has_others) {
                ([_, ..], true) => Some(
                    "also names a task of another log, so it cannot be compared with this log's patches"
                        .to_owned(),
                ),
                ([], true) => needs_tasks.then(|| {
                    "names a task of another log, which this one cannot vouch for".to_owned()
                }),
                ([], false) => (needs_tasks && !comparer.is_plain_merge(commit)?)
                    .then(|| "came from no task".to_owned()),
                (tasks, false) => {
                    let difference = self.difference(&comparer, commit, tasks)?;
                    audit.matching += usize::from(difference.is_none());
                    difference
                }
            };
            audit.problems.extend(problem.map(|problem| CommitProblem {
                commit: commit.id.clone(),
                tasks,
                problem,
            }));
        }
        Ok(audit)
    }

    fn difference(
        &self,
        comparer: &ChangeComparer,
        commit: &Trailed,
        ids: &[TaskId],
    ) -> Result<Option<String>> {
        let mut tasks: Vec<TaskRecord> = Vec::new();
        for id in ids {
            match self.task(id) {
                Ok(task) if task.state == State::Applied => tasks.push(task),
                Ok(task) => {
                    return Ok(Some(format!(
                        "names task {}, which is {}",
                        task.number, task.state
                    )));
                }
                Err(error) if error.is_fault() => return Err(error),
                Err(_) => {
                    return Ok(Some(format!("names the task {id}, which the log does not have")));
                }
            }
        }
        if tasks.iter().all(|task| task.progress.applied_commit.as_ref() == Some(&commit.id)) {
            return Ok(None);
        }
        tasks.sort_by_key(|task| task.seq);
        let mut contents = Vec::new();
        for task in &tasks {
            match self.delivered_patch(task) {
                Err(error) if error.code == Code::Redacted => {
                    return Ok(Some(format!(
                        "was rewritten, and cannot be compared with the patch of task {}, which is redacted",
                        task.number
                    )));
                }
                content => contents.push(content?),
            }
        }
        let patches = tasks.iter().zip(&contents).map(|(task, content)| DeliveredPatch {
            bytes: &content.0,
            base: task
                .patch
                .as_ref()
                .and_then(|it| it.base_commit.as_ref())
                .or(task.base_commit.as_ref()),
            tree: task.patch.as_ref().and_then(|it| it.tree.as_deref()),
        });
        comparer.difference(commit, &patches.collect::<Vec<_>>())
    }
}
