//! Carrying a task's work over to its next attempt: moving it to a new base commit, and putting it into
//! the checkout where that attempt starts.

use std::{collections::HashSet, path::Path};

use super::{
    git::{Change, Delivery, Merges, MovedPatch, PatchEnds, Repo, StartTree, paths::list_paths},
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        CommitId, Content, Patch, TaskStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{Changes, NewBase, Rework, TaskRecord},
    },
};

impl Workspace<'_> {
    /// Retries a task on the newest commit of its branch, with its work in place.
    pub fn retry_on_tip(&self, mut caller: Caller, mut op: Rework) -> Result<Answer<TaskRecord>> {
        caller.exclude_from_key(["delivery", "rebased"]);
        caller.note_option("rebase", true);
        let task = self.task(&op.task)?;
        let base_commit = self.required_base(&task)?.clone();
        // The rules are asked first, because the rest may need the network.
        op.rebased = Some(NewBase { base_commit, changes: None, unmerged: Vec::new() });
        let allowed = self.client.write(&caller.in_mode(Mode::Preflight), &op)?;
        if allowed.replayed {
            return Ok(allowed);
        }
        let repo = self.required_repo()?;
        let merges = Merges::onto(&repo, self.newest_commit(&repo, &task)?)?;
        let kept = task.progress.kept.as_ref().map(|kept| &kept.fact.patch);
        let work = task.patch.as_ref().or(kept).map(|patch| self.ends_of(&merges, &task, patch));
        let work = work.transpose().map_err(with_task_number(task.number))?;
        op.rebased = Some(self.rebased(&merges, &task, work.as_ref().map(|(ends, _)| ends))?);
        op.delivery = task.delivery;
        self.client.write(&caller, &op)
    }

    /// The two trees that a patch of `task` is between, and what the first is made of.
    pub fn ends_of(
        &self,
        merges: &Merges,
        task: &TaskRecord,
        patch: &Patch,
    ) -> Result<(PatchEnds, Option<StartTree>)> {
        let start = self.start_of_patch(task, patch.base_commit.as_ref())?;
        let (bytes, tree) = (self.patch_bytes(task.number, patch)?.0, patch.tree.as_deref());
        Ok((merges.ends_of(&Delivery { start: start.as_ref(), patch: &bytes, tree })?, start))
    }

    /// The tip of `merges` as the task's base commit, with `work` moved there.
    pub fn rebased(
        &self,
        merges: &Merges,
        task: &TaskRecord,
        work: Option<&PatchEnds>,
    ) -> Result<NewBase> {
        let mut new =
            NewBase { base_commit: merges.tip.clone(), changes: None, unmerged: Vec::new() };
        if let Some(work) = work {
            let start = self.start_from(task, &merges.tip, true)?;
            let MovedPatch { patch, tree, unmerged } = merges.move_patch(work, &start)?;
            let changes = Changes { patch: Content(patch), tree: Some(tree), base_commit: None };
            (new.changes, new.unmerged) = (Some(changes), unmerged);
            // What did not merge the last time is still to be resolved.
            let earlier = task.progress.kept.iter().flat_map(|kept| &kept.files);
            new.unmerged.extend(earlier.filter(|_| task.patch.is_none()).cloned());
            new.unmerged.sort();
            new.unmerged.dedup();
        }
        Ok(new)
    }

    /// The files in which the tip of `merges` lacks what the task's needs have done.
    pub fn needs_missing_from(&self, merges: &Merges, task: &TaskRecord) -> Result<Vec<String>> {
        match merges.lacking_from(&self.start_from(task, &merges.tip, true)?) {
            // Later commits have rewritten those lines, so the checks must decide.
            Err(conflict) if conflict.is_refusal() => Ok(Vec::new()),
            files => files,
        }
    }

    /// Warns if a patch that is about to be delivered changes none of the files of the task's kept changes.
    pub(super) fn warn_if_kept_is_left_out(
        &self,
        task: &TaskRecord,
        changes: &[Change],
    ) -> Result<()> {
        let (Some(kept), Some(repo)) = (&task.progress.kept, self.repo()?) else { return Ok(()) };
        let paths = repo.paths_of_patch(&self.patch_bytes(task.number, &kept.fact.patch)?.0)?;
        let changed = HashSet::<_>::from_iter(changes.iter().map(|change| &change.path));
        if !changed.is_empty() && !paths.iter().any(|path| changed.contains(path)) {
            self.client.warn(phrase![
                "the task has kept changes, and this patch has none of them. If you need them, start from ",
                TaskStep::Checkout.on(task.number)
            ]);
        }
        Ok(())
    }

    /// Puts the task's kept changes, if it has any, into the checkout at `dir`, whose `HEAD` is the
    /// starting tree. In a worktree that batonlog has just made, they replace what set-up has left.
    pub fn put_kept_changes(
        &self,
        task: &TaskRecord,
        dir: &Path,
        is_fresh_worktree: bool,
    ) -> Result<()> {
        let Some(kept) = &task.progress.kept else { return Ok(()) };
        let repo = Repo::containing(dir)?.ok_or_else(|| Repo::missing(&dir.to_string_lossy()))?;
        let patch = self.patch_bytes(task.number, &kept.fact.patch)?;
        let submodules = repo.put_changes(&patch.0, is_fresh_worktree)?;
        if !submodules.is_empty() {
            self.client.warn(format!(
                "the kept changes point {} at another commit. Run `git submodule update` in {}",
                list_paths(&submodules),
                dir.display()
            ));
        }
        Ok(())
    }

    /// With `[land] remote`, the branch is fetched first.
    fn newest_commit(&self, repo: &Repo, task: &TaskRecord) -> Result<CommitId> {
        let remote = self.project_of(Some(repo))?.settings.land.remote;
        let tip = match (&task.branch, remote) {
            (None, _) => repo.head()?,
            (Some(branch), None) => repo.tip_of(branch)?,
            (Some(branch), Some(remote)) => match repo.remote(&remote)?.fetch_branch(branch)? {
                None => repo.tip_of(branch)?,
                fetched => fetched,
            },
        };
        tip.ok_or_else(|| {
            let branch = task.branch.as_deref().unwrap_or("HEAD");
            let message = format!(
                "this repository has no branch {branch}, which task {} is for",
                task.number
            );
            let hint = phrase![
                "Fetch it, or keep the task's base with ",
                TaskStep::Retry.on(task.number),
                "."
            ];
            Error::new(Code::BaseMissing, message, hint)
        })
    }
}
