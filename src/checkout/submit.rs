//! Delivering a working tree, or a ready-made patch.

use super::{
    git::{self, Change},
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        Content,
        error::{Code, Result},
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{Submit, TaskRecord},
    },
    process::interrupt,
};

impl Workspace<'_> {
    /// Submits the `given` patch. Without one, it submits the difference between the task's
    /// starting tree and the working tree.
    pub fn submit(
        &self,
        mut caller: Caller,
        mut op: Submit,
        given: Option<Content>,
    ) -> Result<(Answer<TaskRecord>, Vec<Change>)> {
        caller.exclude_from_key(["tree"]);
        if given.is_none() {
            caller.exclude_from_key(["patch"]);
        }
        let task = self.task(&op.task)?;
        let changes = match given {
            Some(patch) => self.use_given_patch(&task, patch, &mut op),
            None if self.is_repeat(&caller, &op) => Ok(Vec::new()),
            None => self.capture(&task, &mut op),
        };
        let changes = changes.map_err(with_task_number(task.number))?;
        interrupt::check()?;
        Ok((self.client.write(&caller, &op)?, changes))
    }

    /// Whether a command with this key has already delivered. If so, the working tree no longer
    /// matters.
    fn is_repeat(&self, caller: &Caller, op: &Submit) -> bool {
        let dry_run = caller.in_mode(Mode::DryRun);
        caller.key.is_some() && self.client.write(&dry_run, op).is_ok_and(|answer| answer.replayed)
    }

    /// Makes a patch from the working tree, and puts it in `op`.
    fn capture(&self, task: &TaskRecord, op: &mut Submit) -> Result<Vec<Change>> {
        let (start, mut warnings) = (self.required_start(task)?, Vec::new());
        let captured = git::capture(&self.required_repo()?, &start, &mut warnings);
        self.client.warn_all(warnings);
        let captured = captured?;
        (op.patch, op.tree) = (Content(captured.patch), Some(captured.tree));
        Ok(captured.changes)
    }

    /// Checks a ready-made patch if the base commit is available, and puts it in `op`.
    fn use_given_patch(
        &self,
        task: &TaskRecord,
        patch: Content,
        op: &mut Submit,
    ) -> Result<Vec<Change>> {
        let repo = match self.repo() {
            Err(error) if error.code == Code::GitMissing => None,
            repo => repo?,
        };
        let checked = git::check_patch(repo.as_ref(), self.start_of(task)?.as_ref(), &patch.0)?;
        if checked.is_none() {
            self.client
                .warn("the task's base commit is not available here, so the patch was not checked");
        }
        let (tree, changes) = checked.unzip();
        (op.patch, op.tree) = (patch, tree);
        Ok(changes.unwrap_or_default())
    }
}
