//! Recording that a delivery was merged by hand.

use std::collections::HashSet;

use super::{
    apply::{AppliedTask, ApplyResult, checked_merges},
    checks::has_checks,
    git::{Change, Merges, Repo},
    scripts::ScriptOptions,
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        CommitId, TaskStep,
        error::{Code, Error, Result},
        excerpt,
        phrase::phrase,
    },
    engine::ops::{
        Caller, Mode,
        task::{Apply, Judgement, TaskRecord},
    },
};

impl Workspace<'_> {
    /// Closes the task as applied in the commit that `name` names. No file is changed. With `verify`, the
    /// checks run on that commit first.
    pub fn apply_resolved(
        &self,
        mut caller: Caller,
        judgement: Judgement,
        name: &str,
        verify: Option<&ScriptOptions>,
    ) -> Result<ApplyResult> {
        caller.exclude_from_key(["tree"]);
        caller.note_option("verify", verify.is_some());
        let repo = self.required_repo()?;
        let commit = repo.commit_named(name)?.ok_or_else(|| {
            let message = format!("this repository has no commit {}", excerpt(name));
            Error::new(Code::NotFound, message, "Commit the merge, and name that commit, or HEAD.")
        })?;
        let mut op =
            Apply { commit: Some(commit.clone()), resolved: true, ..Apply::new(judgement) };
        match self.client.write(&caller.in_mode(Mode::Preflight), &op) {
            Ok(earlier) if earlier.replayed => return Ok(ApplyResult::Replayed(earlier)),
            // The checks may have passed on this very commit, or be about to.
            Err(refusal) if refusal.code != Code::CriteriaNotMet => return Err(refusal),
            _ => {}
        }
        let task = self.task(&op.decision.task)?;
        let merges = Merges::onto(&repo, commit.clone())?;
        let files =
            self.require_merge_of(&repo, &merges, &task).map_err(with_task_number(task.number))?;
        let tree = merges.to_check(&merges.tip_tree);
        let verify = verify.filter(|_| has_checks(&task));
        if let Some(options) = verify
            && let Some(failed) = self.check_merge(&caller, &op, &task, &tree, options)?
        {
            return Ok(ApplyResult::CheckFailed(failed));
        }
        let is_checked = verify.is_some() || checked_merges(&task).any(|it| it == tree.tree);
        op.tree = (is_checked || self.client.signing_key()?.is_some()).then_some(tree.tree);
        let answer = self.client.write(&caller, &op)?;
        Ok(ApplyResult::Applied(answer.map(|task| AppliedTask {
            trailers: Vec::new(),
            task,
            files,
            commit: Some(commit),
            dry_run: false,
        })))
    }

    /// Refuses a commit that cannot be the merge, and returns the changes that it has made to the files
    /// of the patch.
    fn require_merge_of(
        &self,
        repo: &Repo,
        merges: &Merges,
        task: &TaskRecord,
    ) -> Result<Vec<Change>> {
        let commit = &merges.tip;
        let refusal = |problem: String| {
            let hint = phrase![
                "Merge what ",
                TaskStep::Get.on(task.number),
                " shows into the branch, and name the commit that has it."
            ];
            Error::new(
                Code::Conflict,
                format!("commit {commit:.12} {problem}; nothing was recorded"),
                hint,
            )
        };
        let branch_tip =
            task.branch.as_ref().map(|branch| repo.tip_of(branch)).transpose()?.flatten();
        let has_it = |tip: &CommitId| repo.contains(tip, commit).unwrap_or(false);
        if !branch_tip.iter().chain(&repo.head()?).any(has_it) {
            return Err(refusal(
                "is neither in this checkout's history nor on the task's branch".into(),
            ));
        }
        let patch = self.required_patch(task)?;
        let base = patch.base_commit.as_ref().or(task.base_commit.as_ref());
        if base.map(|base| repo.contains(base, commit)).transpose()? == Some(true) {
            return Err(refusal("is older than the delivery".into()));
        }
        let (ends, _) = self.ends_of(merges, task, patch)?;
        let delivered = merges.changes(&ends.from, &ends.to)?;
        let delivered: HashSet<_> = delivered.iter().map(|change| &change.path).collect();
        let mut made = merges.changes(&ends.from, &merges.tip_tree)?;
        made.retain(|change| delivered.contains(&change.path));
        let own_commit =
            repo.commits_since(&[], commit, &[], 1)?.pop().filter(|it| it.id == *commit);
        if let Some(other) =
            own_commit.map(|it| it.task).filter(|id| !id.is_empty() && *id != *task.id)
        {
            return Err(refusal(format!("is that of the task {other}")));
        } else if made.is_empty() {
            return Err(refusal("has no change to any file of the patch".into()));
        }
        Ok(made)
    }
}
